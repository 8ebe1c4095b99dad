"""First come, first served, for kinds of people that a density would mix."""

from bisect import bisect_left

import numpy as np

from pflow.arrays import Floats


class Turns:
    """The order in which some `kinds` of people have joined one queue."""

    def __init__(self, kinds: int) -> None:
        self._joined: list[Floats] = [np.zeros(kinds)]
        self._totals = [0.0]

    def add(self, joined: Floats) -> None:
        """Note the (kinds,) persons who have `joined` so far."""
        if (total := float(joined.sum())) > self._totals[-1]:
            self._joined.append(joined.copy())
            self._totals.append(total)

    def first(self, persons: float) -> Floats:
        """How many of each kind are among the first so many `persons` who joined."""
        if (n := bisect_left(self._totals, persons, 1)) == len(self._totals):
            return self._joined[-1]
        share = (persons - self._totals[n - 1]) / (self._totals[n] - self._totals[n - 1])
        return self._joined[n - 1] + share * (self._joined[n] - self._joined[n - 1])
