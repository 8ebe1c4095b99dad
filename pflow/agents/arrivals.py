"""People who arrive from a source, and queue outside until there is room for their body."""

import math

import numpy as np
import shapely

from pflow.agents.cell_list import SPAN, CellList, elbow_room
from pflow.agents.meters import ON, Meters, has_turn, pay
from pflow.agents.structs import GONE, Structs
from pflow.arrays import Floats, Ints, Mask
from pflow.plan.building import Building
from pflow.plan.place import Place, meeting

_TRIES, _MOST_TRIES = 12, 2000
"""Spots that each newcomer looks at in one step, and all of them together, to bound its cost."""

_OVERTAKEN = 1.0
"""s. Of the sources in one place, no one comes in before another who was due so much earlier."""

_ON = 1e-4
"""What is nearer than this (m) to a line lies on it."""

_BESIDE, _ROOM_BESIDE = 0.5, 0.05
"""People fan out from a line if this far (m) past its ends there is so much floor (m²)."""


def in_turn(building: Building, due: list[Floats]) -> list[Floats]:
    """When (s) those `due` at each source may come in, once all ahead on its line have.

    A line passes its width times the peak flow, however many sources lie on it.
    """
    scenario, queues = building.scenario, building.source_queues
    on_line = {place: own for place, own in queues.items() if not place.shape.area}
    peak_flow = [scenario.groups[scenario.group_of(each)].capacity for each in scenario.sources]
    lines, turns = list(on_line), list(due)
    one, meets = meeting(lines, lines)
    for n, line in enumerate(lines):
        if not _can_fan_out(building, line):
            continue
        near, sources, headways = line.shape.buffer(_ON), [], []
        for other in (lines[index] for index in meets[one == n]):
            share = (other.shape & near).length / other.shape.length
            sources += on_line[other]
            headways += [share / (peak_flow[s] * line.shape.length) for s in on_line[other]]
        counts, times = [len(due[s]) for s in sources], np.concatenate([due[s] for s in sources])
        order = np.argsort(times, kind="stable")
        ahead = np.append(0, np.repeat(headways, counts)[order].cumsum())[:-1]
        times[order] = np.maximum.accumulate(times[order] - ahead) + ahead
        by_source = dict(zip(sources, np.split(times, np.cumsum(counts)[:-1]), strict=True))
        for index in on_line[line]:
            turns[index] = by_source[index]
    return turns


def _can_fan_out(building: Building, line: Place) -> bool:
    """Otherwise it spans a corridor, and people's bodies set the limit, as they do in an area."""
    beside = line.shape.buffer(_BESIDE) - line.shape.buffer(_BESIDE, cap_style="flat")
    return bool((beside & building.levels[line.level].walkable).area > _ROOM_BESIDE)


class Threshold:
    """Those of the `segments` of connections that lie on a `source`'s line, before its `spots`."""

    def __init__(self, building: Building, source: Place, spots: Floats, segments: Structs) -> None:
        lines = [
            index
            for index, connection in building.of_kind("exit", "line", "door", "passage").items()
            if connection.area is None and not source.shape.area
        ]
        s = segments[np.isin(segments["connection"], lines) & (segments["level"] == source.level)]
        start, tangent = np.c_[s["x"], s["y"]], np.c_[s["tx"], s["ty"]]
        shapes = shapely.linestrings(np.stack([start, start + s["length"][:, None] * tangent], 1))
        shared = shapely.intersection(shapes, source.shape.buffer(_ON))
        on = shapely.length(shared) > 100 * _ON
        self._source, self._segments, self._shapes = source.shape, s[on], shapes[on]
        outline = building.levels[source.level].walkable.boundary
        self._on_wall = outline.distance(shapely.centroid(shared[on])) < _ON
        self._exits = building.of_kind("exit")
        self.ways_in: list[tuple[int, Mask]] = [
            (int(segment["connection"]), entered)
            for segment, entered in zip(self._segments, self._entered_by(spots), strict=True)
        ]
        """Each segment's connection, and which of the spots are reached through it."""

    def _entered_by(self, spots: Floats) -> list[Mask]:
        if not len(self._segments):
            return []
        entry = shapely.get_point(shapely.shortest_line(self._source, shapely.points(spots)), 0)
        return [shape.distance(entry) < _ON for shape in self._shapes]

    def count(self, new: Structs, tally: Ints) -> None:
        """Add to the (connections, legs) `tally` those who appear with the line behind them.

        An exit counts only those who leave.
        """
        entries = self._entered_by(np.c_[new["x"], new["y"]])
        for s, entered, on_wall in zip(self._segments, entries, self._on_wall, strict=True):
            is_left = (new["y"] - s["y"]) * s["tx"] - (new["x"] - s["x"]) * s["ty"] >= 0
            heads_left = new["ey"] * s["tx"] - new["ex"] * s["ty"] >= 0
            past = entered & (on_wall | (is_left == heads_left))
            if s["connection"] not in self._exits:
                np.add.at(tally[s["connection"]], new["leg"][past], 1 - 2 * is_left[past])


class Entrance:
    """The people of one source, due at their `timer`, and the `spots` at which they may appear.

    Those that have the same number for their `queue` are in one place.
    """

    def __init__(
        self,
        people: Structs,
        spots: Floats,
        threshold: Threshold,
        queue: int,
        rng: np.random.Generator,
    ) -> None:
        self.queue = queue
        self.outside, self.threshold, self._spots, self._rng = people, threshold, spots, rng

    @property
    def next_due(self) -> float:
        return float(self.outside["timer"][0]) if len(self.outside) else math.inf

    def admit(
        self, time: float, due_by: float, cells: CellList, meters: Meters, spacing: float
    ) -> Structs:
        """Those `due_by` some time who find a spot `spacing` (m) clear of everyone at `time` (s).

        Each takes the roomiest spot, and comes with their gap to the nearest body in `overlap`,
        as a negative number. A spot behind a connection needs a turn at its meter.
        """
        due = int(np.searchsorted(self.outside["timer"][: len(self._spots)], due_by, side="right"))
        tried = self._rng.integers(len(self._spots), size=min(due * _TRIES, _MOST_TRIES))
        spots = self._spots[tried]
        body, room = 2 * self.outside["radius"][0], np.full(len(spots), SPAN * cells.size)
        elbow_room(cells, int(self.outside["level"][0]), spots, GONE, room)
        count = 0
        while count < due and room[best := room.argmax()] >= body + spacing:
            person = self.outside[count]
            ways = [way for way in self.threshold.ways_in if way[1][tried[best]]]
            if shut := [
                on for way, on in ways if not has_turn(person, meters, way, ON, False, time)
            ]:
                room[shut[0][tried]] = -np.inf
                continue
            (person["x"], person["y"]), person["overlap"] = spots[best], body - room[best]
            for way, _ in ways:
                pay(person, meters, way, ON, False, time)
            room, count = np.minimum(room, np.hypot(*(spots - spots[best]).T)), count + 1
        admitted, self.outside = self.outside[:count], self.outside[count:]
        return admitted


def next_in(entrances: list[Entrance], time: float) -> list[tuple[Entrance, float]]:
    """Those with someone at the head of a queue at `time` (s), and by when (s) these were due."""
    heads = sorted((due, n) for n, each in enumerate(entrances) if (due := each.next_due) <= time)
    first, found = dict[int, float](), []
    for due, n in heads:
        if due <= (due_by := first.setdefault(entrances[n].queue, due) + _OVERTAKEN):
            found.append((entrances[n], min(due_by, time)))
    return found
