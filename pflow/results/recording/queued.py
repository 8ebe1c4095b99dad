"""Which passages carried a queue. A plan has too many for all of them to be reported."""

from collections import deque
from pathlib import Path

import numpy as np

from pflow.arrays import Floats
from pflow.model import Counts
from pflow.plan.building import Building
from pflow.results.recording.spool import Spool
from pflow.scenario import Scenario

SPELL, FULL = 10.0, 0.8
"""A passage has carried a queue once it has passed that share of its capacity for so long (s)."""


def counts_both_ways(scenario: Scenario) -> bool:
    """Whether people of one group may cross a line both ways, so that its net count hides them."""
    return scenario.has_journeys or any(group.prefers for group in scenario.groups.values())


class QueuedPassages:
    """Keeps the counts of the passages of `building`, but for the mouths of named connections."""

    def __init__(self, building: Building, folder: Path | None) -> None:
        passages = {i: c for i, c in building.of_kind("passage").items() if c.part_of is None}
        self._ids, self._columns = (
            np.array(list(passages), int),
            [c.column for c in passages.values()],
        )
        self._kinds = 1 + counts_both_ways(building.scenario)
        """The net counts, and perhaps the backward ones."""
        self._groups = len(building.scenario.groups)
        self._crossed = Spool("f4", (self._kinds, len(passages), self._groups), folder)
        self._busy: deque[tuple[float, Floats]] = deque()
        self._has_queued = np.zeros(len(passages), bool)

    def add(self, time: float, counts: Counts) -> None:
        if not len(self._ids):
            return
        kinds = (counts.crossed, counts.backward)[: self._kinds]
        self._crossed.extend([each.take(self._ids, axis=0) for each in kinds])
        self._busy.append((time, busy := counts.busy.take(self._ids)))
        while time - self._busy[0][0] >= SPELL:
            since, before = self._busy.popleft()
            self._has_queued |= busy - before >= FULL * (time - since)

    def counts(self, rows: int, waited_at: set[str]) -> tuple[list[str], Floats]:
        """Their columns, and the first `rows` of their (times, columns, groups) net counts.

        Those that people have `waited_at` are among them, however few they passed.
        """
        queued = np.flatnonzero(self._has_queued | np.isin(self._columns, list(waited_at)))
        persons = np.empty((rows, self._kinds, len(queued), self._groups))
        for times, crossed in self._crossed.chunks(rows) if len(queued) else ():
            persons[times] = crossed[:, :, queued]
        columns = [
            f"{kind}{self._columns[i]}" for kind in ("", "backward.")[: self._kinds] for i in queued
        ]
        return columns, persons.reshape(rows, len(columns), self._groups)
