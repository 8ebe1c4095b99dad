"""People who are held for a time of some distribution, from the moment that each came."""

import numpy as np

from pflow.arrays import Floats
from pflow.scenario.delay import Delay, outcomes


class Lag:
    """Holds so many `kinds` of people for a `delay`."""

    def __init__(self, delay: Delay, kinds: int) -> None:
        times, shares = outcomes(delay)
        # E[min(D, t)], whose slope is the share that is still held after t.
        self._knots = np.append(0, times)
        held = 1 - np.append(0, shares.cumsum()[:-1])
        self._spent = np.append(0, (held * np.diff(self._knots)).cumsum())
        self._spans, self._persons = np.empty((0, 2)), np.empty((0, kinds))

    def add(self, start: float, end: float, persons: Floats) -> None:
        """Take in (kinds,) `persons`, who came evenly from `start` to `end` (s)."""
        if len(self._spans) and self._spans[0, 1] + self._knots[-1] <= start:  # the oldest
            is_kept = self._spans[:, 1] + self._knots[-1] > start
            self._spans, self._persons = self._spans[is_kept], self._persons[is_kept]
        if persons.any() and end > start:
            self._spans = np.concatenate([self._spans, [(start, end)]])
            self._persons = np.concatenate([self._persons, persons[None]])

    def still_held(self, start: Floats | float, end: Floats | float, time: float) -> Floats:
        """The share of those who came from `start` to `end` that is held at `time` (s)."""
        since_start, since_end = np.interp([time - start, time - end], self._knots, self._spent)
        return np.asarray(np.minimum(np.maximum((since_start - since_end) / (end - start), 0), 1))

    def held(self, time: float) -> Floats:
        """(kinds,) persons at `time` (s), which is after they all came."""
        if not len(self._spans):
            return np.zeros(self._persons.shape[1])
        return np.asarray(
            self.still_held(self._spans[:, 0], self._spans[:, 1], time) @ self._persons
        )
