"""Head counts over time, under the column names of counts.csv, and their observer."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from pflow.arrays import Floats
from pflow.errors import InputError, PflowError, suggest
from pflow.model import UNLIKELY, Counts
from pflow.plan.building import Building
from pflow.results.recording.clearing import Clearance, PlaceClearing, of_connection
from pflow.results.recording.observer import Moment, Observer, SampleSchedule, Setup
from pflow.results.recording.queued import QueuedPassages, counts_both_ways
from pflow.results.recording.queues import Queueing
from pflow.results.recording.spool import Spool

INSIDE = ("floor", "on_stair", "in_lift")
"""The kinds of column that count those in the building."""


def count_names(building: Building) -> list[str]:
    """The name of each row of `stacked`."""
    both_ways = counts_both_ways(building.scenario)
    names = [
        *(f"{'on_stair' if level.is_stair else 'floor'}.{level.name}" for level in building.levels),
        *(f"in_lift.{name}" for name in building.stops_of),
        "waiting",
        "outside",
        *(connection.column for connection in building.named),
        *(f"zone.{name}" for name in building.zones),
        *(f"backward.{way.column}" for way in building.named if both_ways),
    ]
    groups = building.scenario.groups
    columns = Counter([*names, *(f"{name}.{group}" for name in names for group in groups)])
    column, uses = columns.most_common(1)[0]
    if uses > 1 and len(groups) > 1:
        raise InputError(
            f"two counts would share the column {column!r}; take the dot out of a name"
        )
    return names


def stacked(counts: Counts, named: int, *, both_ways: bool) -> Floats:
    """One moment's counts as (rows, groups), with those of the `named` first connections."""
    crossed = counts.crossed[:named]
    totals = counts.waiting[None], counts.outside[None]
    backward = counts.backward[: named * both_ways]
    return np.concatenate([counts.levels, counts.riding, *totals, crossed, counts.zones, backward])


class CountTable(Mapping[str, Floats]):
    """Persons at each `time` (s), by column; `pandas.DataFrame(dict(counts))` makes a table of it.

    `inside`, `waiting` (inside, not started), `outside` (yet to enter), `zone.NAME`, `floor.NAME`,
    `on_stair.NAME` and `in_lift.NAME` are those present. `exit.NAME`, `line.NAME` (lines and
    doors), `stair.NAME` (downwards), `lift.NAME_FLOOR` (into the car) and `passage.NAME` (if it
    carried a queue) are cumulative and net.
    So is `added`, which a run has if `set_density` changed its head count.
    With journeys or `prefers`, `backward.line.NAME` and the like count those who passed backward.
    Append `.GROUP` for one group's share.
    """

    def __init__(self, times: Floats, names: list[str], groups: list[str], persons: Floats) -> None:
        self.times, self.names, self.groups = times, names, groups
        self.persons = persons
        """(times, names, groups)."""

    def total(self, *kinds: str) -> Floats:
        """(times, groups): the sum over every column of some `kinds`, such as "exit"."""
        rows = [name.partition(".")[0] in kinds for name in self.names]
        return self.persons[:, rows].sum(axis=1)

    def each_way(self, column: str) -> tuple[Floats, Floats]:
        """(times, groups) persons who have passed a connection forward, and backward."""
        names, other = self.names, f"backward.{column}"
        net = self.persons[:, names.index(column)]
        backward = self.persons[:, names.index(other)] if other in names else np.maximum(-net, 0)
        return net + backward, backward

    @property
    def remaining(self) -> Floats:
        """(times, groups): those inside or yet to enter."""
        return self.total(*INSIDE, "outside")

    @property
    def accounted(self) -> Floats:
        """(times,): those inside, yet to enter or to be added, and out. They must be everyone."""
        added = self.total("added").sum(axis=1)
        return self.total(*INSIDE, "outside", "exit").sum(axis=1) + added[-1] - added

    @cached_property
    def _columns(self) -> dict[str, Floats]:
        order = (
            "exit",
            "line",
            "zone",
            "stair",
            "lift",
            "passage",
            *INSIDE,
            "waiting",
            "outside",
            "added",
            "backward",
        )
        rows = sorted(enumerate(self.names), key=lambda row: order.index(row[1].partition(".")[0]))
        by_group = {"inside": self.total(*INSIDE)}
        by_group |= {name: self.persons[:, row] for row, name in rows}
        columns = {"time": self.times} | {name: n.sum(axis=1) for name, n in by_group.items()}
        for index, group in enumerate(self.groups if len(self.groups) > 1 else ()):
            columns |= {f"{name}.{group}": n[:, index] for name, n in by_group.items()}
        return columns

    def __getitem__(self, column: str) -> Floats:
        if column not in self._columns:
            raise KeyError(f"there is no column {column!r}; {suggest(str(column), self._columns)}")
        return self._columns[column]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        return f"<{len(self.times)} rows of {', '.join(self)}>"


class CountObserver(Observer):
    """Keeps the head counts, clearance times and queues, and checks that no one is lost."""

    samples_the_end = True

    def start(self, setup: Setup) -> SampleSchedule:
        scenario = setup.building.scenario
        self._model, self._groups = setup.model, list(scenario.groups)
        self._has_individuals = setup.model.walkers() is not None
        # A group that is still arriving at the end time is never out, however few are left.
        fed = {scenario.group_of(source) for source in scenario.sources if source.is_endless}
        self._is_endless = [*(name in fed for name in self._groups), bool(fed)]
        self._building, self._names = setup.building, count_names(setup.building)
        self._both_ways = counts_both_ways(scenario)
        self._passages = QueuedPassages(setup.building, setup.folder)
        self._persons = Spool(float, (len(self._names), len(self._groups)), setup.folder)
        self._queueing, self._clearing = Queueing(setup), None
        if setup.building.zones or setup.building.levels[1:]:
            self._clearing = PlaceClearing(setup.building, setup.model.visits(), setup.folder)
        self._times: list[float] = []
        self._people = {0: setup.model.people}
        """By the first row that has them."""
        return SampleSchedule(*setup.count_intervals)

    def sample(self, moment: Moment) -> None:
        self._cleared = moment.model.cleared.copy()
        counts = moment.counts
        if moment.model.people is not self._people[max(self._people)]:
            self._people[len(self._times)] = moment.model.people
        if self._clearing:
            self._clearing.add(counts, moment.model.visits())
        self._persons.extend(stacked(counts, len(self._building.named), both_ways=self._both_ways))
        self._passages.add(moment.time, counts)
        self._queueing.add(moment)
        self._times.append(moment.time)

    def finish(self) -> dict[str, Any]:
        queues = self._queueing.queues(self._times[-1])
        passages, through = self._passages.counts(len(self._times), {q.place for q in queues})
        columns, names = [self._persons.read(0, len(self._times)), through], self._names + passages
        sizes = np.array(list(self._people.values()))
        if len(sizes) > 1:
            rows = np.diff([*self._people, len(self._times)])
            columns.append((sizes - sizes[0]).repeat(rows, axis=0)[:, None])
            names.append("added")
        counts = CountTable(np.array(self._times, float), names, self._groups, np.hstack(columns))
        people, found = float(sizes[-1].sum()), float(counts.accounted[-1])
        if not abs(found - people) <= 1e-6 * max(people, 1):
            raise PflowError(
                f"{found:g} of {people:g} people are accounted for at {self._times[-1]:g} s; "
                "this is a fault in pflow, so please report it with the scenario"
            )
        left, cleared = counts.remaining[-1], np.where(self._is_endless, np.nan, self._cleared)
        return {
            "counts": counts,
            "group_sizes": tuple(map(float, sizes[-1])),
            "cleared": tuple(
                None if math.isnan(time) or persons >= UNLIKELY else time
                for time, persons in zip(cleared.tolist(), [*left, left.sum()], strict=True)
            ),
            "clearances": self._clearances(counts),
            "queues": queues,
        }

    def _clearances(self, counts: CountTable) -> dict[str, Clearance]:
        times, remaining, building = counts.times, counts.remaining.sum(axis=1), self._building
        places = self._names[: len(building.levels)] + [f"zone.{name}" for name in building.zones]
        below = self._model.empty_below
        if self._clearing:
            found = dict(
                zip(places, self._clearing.clearances(times, remaining, below), strict=True)
            )
        else:
            found = {places[0]: Clearance.of(times, remaining, below)}
        if self._has_individuals:
            found = {place: clear.at_next_count(times) for place, clear in found.items()}
        columns = {connection.column for connection in building.connections}
        for row, name in enumerate(counts.names):
            if name in columns:
                crossed = counts.persons[:, row]
                if f"backward.{name}" in counts.names:
                    crossed = np.hstack(counts.each_way(name))
                found[name] = of_connection(times, crossed, remaining, below)
        return found
