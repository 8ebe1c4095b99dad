"""The queue at each opening: how many waited, and for how long.

A queue is counted as in queueing theory, by those who would be through if nothing held them up.
That is Q = Σ (1 − v/v₀) over the people in it, whatever their density, and ∫ Q dt is all the time
that they lose.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pflow.arrays import Floats, Ints
from pflow.results.recording.catchments import NOWHERE, SOMEONE, Catchments
from pflow.results.recording.observer import Moment, Setup
from pflow.results.recording.spool import Spool
from pflow.scenario.solver import NO_ONE

INTERVAL = 4.0
"""s between two looks at the queues."""

FULL = 0.9
"""An opening that passes this share of its capacity is what holds up those before it."""

SHORTEST_WAIT, LONGEST_LULL = 3.0, 6.0
"""s. Where no one loses as much there is no queue, and a queue goes on through such a lull."""


@dataclass(frozen=True, kw_only=True)
class Queue:
    """Those who waited at a `place`, which is named as in `flows`, or is "source.NUMBER".

    Between `start` and `end` (s), `waited` persons joined the queue, and it held at most `people`
    at once. A wait (s) is the time that someone loses. `longest_wait` is for people who keep their
    turn. In an unfinished run, the waits are those so far.
    """

    place: str
    start: float
    end: float
    people: float
    waited: float
    mean_wait: float
    longest_wait: float


def queue_at(place: str, times: Floats, queued: Floats, passed: Floats, end: float) -> Queue | None:
    """From the persons `queued`, and `passed` so far, at those `times` (s) with a queue.

    Whoever joins at t is through when `queued` more have passed, and at the latest at the `end`.
    """
    spells = []
    lulls = np.flatnonzero(np.diff(times) > LONGEST_LULL + INTERVAL) + 1
    for t, q, c in np.split(np.array([times, queued, passed]), lulls, axis=1):
        close = min(t[-1] + INTERVAL / 2, end)
        longest = (np.interp(c + q, [*c, c[-1] + q[-1]], [*t, close]) - t).max()
        if longest >= SHORTEST_WAIT and q.max() >= NO_ONE:
            waited = max(c[-1] - c[0] + q[-1], q.max())
            spells.append(
                (t[0] - INTERVAL / 2, close, q.max(), waited, q.sum() * INTERVAL, longest)
            )
    if not spells:
        return None
    starts, ends, people, waited, lost, longest = np.array(spells).T
    mean = float(lost.sum() / waited.sum())
    return Queue(
        place=place,
        start=max(float(starts[0]), 0.0),
        end=float(ends[-1]),
        people=float(people.max()),
        waited=float(waited.sum()),
        mean_wait=mean,
        longest_wait=max(float(longest.max()), mean),
    )


class Queueing:
    """Shares out those who are held up among the openings, and those outside a source too."""

    def __init__(self, setup: Setup) -> None:
        self._model, self._building = model, building = setup.model, setup.building
        self._places = [connection.column for connection in building.connections]
        names = [f"source.{s.name or index}" for index, s in enumerate(building.scenario.sources)]
        self._places += dict.fromkeys(names)
        self._place_of = np.array([self._places.index(name) for name in names], int)
        """(sources,) those of one name have one queue."""
        self._desks = [
            index
            for index, door in building.of_kind("door").items()
            if door.service and model.journeys.is_target[:, index].any()
        ]
        self._rows, self._time = Spool(float, (4,), setup.folder), 0.0
        self._passed, self._credit = np.zeros((2, len(building.connections)))
        self._had_head, self._counts = np.zeros(len(building.connections), bool), model.counts()

    @cached_property
    def _catchments(self) -> Catchments:
        return Catchments(self._model.network)

    @cached_property
    def _mouths(self) -> list[tuple[int, Ints]]:
        """The route and the nodes of each source."""
        operators, scenario = self._model.network.operators, self._building.scenario
        journeys, groups = self._model.journeys, list(scenario.groups)
        return [
            (
                journeys.route[journeys.first[groups.index(scenario.group_of(source))]],
                (operators.cover if place.shape.area else operators.widths)(place)[0],
            )
            for source, place in zip(scenario.sources, self._building.sources, strict=True)
        ]

    def add(self, moment: Moment) -> None:
        """Look at the queues, if it is time to."""
        if moment.time % INTERVAL:
            return
        model, was, self._counts, self._time = (
            moment.model,
            self._counts,
            moment.counts,
            moment.time,
        )
        backward = moment.counts.backward - was.backward
        forward = moment.counts.crossed - was.crossed + backward
        self._passed += (abs(forward) + abs(backward)).sum(axis=1)
        for desk in self._desks:  # from which people may turn back
            to, fro = (
                (moment.counts.crossed + moment.counts.backward)[desk],
                moment.counts.backward[desk],
            )
            self._passed[desk] = np.maximum(to, fro).sum()
        # Whole people pass in fits, so an opening keeps some credit for the seconds that they took.
        busy = moment.counts.busy - was.busy
        most = np.maximum(np.maximum(self._credit, busy), INTERVAL)
        self._credit = np.clip(self._credit + busy - FULL * INTERVAL, 0, most)

        held, arrived, admitted = model.held_up(), model.arrived(), model.admitted()
        outside = np.where(arrived - admitted > 1, arrived - admitted, 0)  # one may be stepping in
        if held.sum() + outside.sum() < SOMEONE:
            self._had_head[:] = False
            return
        queued = self._share_out(held, outside)
        at = np.flatnonzero(queued >= SOMEONE)
        passed = np.bincount(self._place_of, admitted, len(self._places)).astype(float)
        passed[: len(self._passed)] = self._passed
        if len(at):
            self._rows.extend(np.column_stack([at, 0 * at + moment.time, queued[at], passed[at]]))

    def _share_out(self, held: Floats, outside: Floats) -> Floats:
        """(places,) those `held` on each route and node, and those `outside` each source."""
        openings, routes = len(self._passed), self._model.routes
        is_open = self._model.environment.openings(self._time).is_open
        is_open = is_open & ~self._model.network.is_lift if self._building.stops_of else is_open
        mouths = [(source, *self._mouths[source]) for source in np.flatnonzero(outside)]
        for _, route, nodes in mouths:
            held[route, nodes] += 1e-12  # so that the way from there is followed
        queued, heads = np.zeros(len(self._places)), np.zeros(openings)
        for index, persons in enumerate(held):
            if not len(at := np.flatnonzero(persons > 0)):
                continue
            awaited, head = self._catchments.follow(
                routes[index], persons, self._credit > 0, is_open, self._had_head
            )
            queued += np.bincount(awaited[at] + 1, persons[at], len(queued) + 1)[1:]
            heads += head
            for source, _, nodes in (mouth for mouth in mouths if mouth[1] == index):
                places = np.where(awaited[nodes] == NOWHERE, self._place_of[source], awaited[nodes])
                np.add.at(queued, places, outside[source] / len(nodes))
        self._had_head = heads >= SOMEONE
        return queued

    def queues(self, end: float) -> tuple[Queue, ...]:
        """Until the `end` (s) of the run so far, in order of their start."""
        rows = self._rows.read(0, len(self._rows))
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
        found = (
            queue_at(self._places[int(own[0, 0])], own[:, 1], own[:, 2], own[:, 3], end)
            for own in np.split(rows, np.flatnonzero(np.diff(rows[:, 0])) + 1)
            if len(own)
        )
        return tuple(sorted(filter(None, found), key=lambda queue: (queue.start, queue.place)))
