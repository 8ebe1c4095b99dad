"""When those who wait for a train may go to its doors."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pflow.arrays import Floats
from pflow.plan.building import Building
from pflow.scenario.solver import NO_ONE


class Stop(NamedTuple):
    """A `train` that `arrives` and `leaves` (s), and its persons.

    Those `left_behind` were on the platform for it when it left. `all_alighted` (s) is `None` until
    that has happened, which may be after it was due to leave.
    """

    train: str
    arrives: float
    leaves: float
    alighted: float
    boarded: float
    left_behind: float
    all_alighted: float | None


class Boarding:
    """People alight first. Then as many are called as the train has room for.

    Whoever has not got to a door when it leaves waits for the next. `arrived` gives the (sources,)
    persons who have come by a time (s), as the model has them: agents are whole.
    """

    def __init__(self, building: Building, name: str, arrived: Callable[[float], Floats]) -> None:
        scenario = building.scenario
        self._name, self._train = name, scenario.trains[name]
        self._rules = scenario.exits[name]
        self._ids = [i for i, source in enumerate(scenario.sources) if source.name == name]
        self._arrived = arrived
        self.stops: list[Stop] = []
        """Of the trains that have left."""
        self._called = self._alighted = 0.0
        self._all_alighted: float | None = None

    @property
    def _arrives(self) -> float:
        arrives, gone = self._train.arrives, len(self.stops)
        return arrives[gone] if gone < len(arrives) else math.inf

    @property
    def _leaves(self) -> float:
        return self._arrives + self._train.dwell

    def is_in(self, time: float) -> bool:
        """Whether a train has come by `time` (s) that is not yet known to be empty and gone."""
        return time >= self._arrives or any(stop.all_alighted is None for stop in self.stops[-1:])

    def _brought(self, time: float) -> float:
        """The persons who have come to the doors by `time` (s), with all on a train that is in.

        Those are all who come before it leaves.
        """
        time = max(time, self._leaves) if time >= self._arrives else time
        return float(self._arrived(time)[self._ids].sum())

    def so_far(self, time: float) -> list[Stop]:
        """The `stops`, and that of a train which is still in at `time` (s) with no one waiting."""
        if time < self._arrives:
            return self.stops
        persons = self._brought(time) - self._alighted, self._called, 0.0
        return [
            *self.stops,
            Stop(self._name, self._arrives, self._leaves, *_tidy(persons), self._all_alighted),
        ]

    def has_left(self, time: float, waiting: float, on_their_way: float) -> bool:
        """Whether a train has just left at `time` (s), without some persons who were called."""
        leaves = self._leaves
        if time < leaves - 1e-9:
            return False
        brought, boarded = self._brought(leaves), max(self._called - on_their_way, 0.0)
        persons = brought - self._alighted, boarded, waiting + on_their_way
        self.stops.append(
            Stop(self._name, self._arrives, leaves, *_tidy(persons), self._all_alighted)
        )
        self._called, self._alighted, self._all_alighted = 0.0, brought, None
        return True

    def call(
        self, time: float, waiting: float, admitted: Callable[[], Floats], *, whole: bool = False
    ) -> float:
        """How many of those `waiting` set off now. `admitted` gives those in by each source."""
        is_alighting = self._all_alighted is None and self.is_in(time)
        if is_alighting and self._brought(time) - np.sum(admitted()[self._ids]) < NO_ONE:
            self.stops = [s._replace(all_alighted=s.all_alighted or time) for s in self.stops]
            self._all_alighted = time if time >= self._arrives else None
        if self._all_alighted is None or not self._rules.is_open(time):
            return 0.0
        room = math.inf if self._train.room is None else math.floor(self._train.room)
        called = max(min(waiting, room - self._called), 0.0)
        called = math.floor(called) if whole else called
        self._called += called
        return called


def _tidy(persons: tuple[float, float, float]) -> tuple[float, float, float]:
    """Without the traces that the continuum leaves."""
    alighted, boarded, left_behind = (round(float(each), 3) for each in persons)
    return alighted, boarded, left_behind
