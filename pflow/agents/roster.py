"""Everyone in a run of agents: drawn, placed or lined up, and kept in one array."""

import numpy as np

from pflow.agents.access import Access
from pflow.agents.arrivals import Entrance, Threshold, in_turn
from pflow.agents.itinerary import first_legs
from pflow.agents.layout import Layout
from pflow.agents.placement import place, scatter
from pflow.agents.population import Population, shares
from pflow.agents.rounding import arrival_times, head_counts, locked_in
from pflow.agents.structs import CACHE_LINE, GONE, WAITING, WALKER, Structs
from pflow.arrays import Floats, Ints
from pflow.kernels.jit import bare_kernel
from pflow.model import Trips, Walkers
from pflow.plan.building import Building
from pflow.routing import Journeys

_SPOTS_PER_METRE, _SPOTS = 50, (500, 50_000)
"""The spots at which a source's people may appear: for each m or m² of it, and the fewest and most.

With that many, any gap that a body fits into has one.
"""


def _aligned(rows: Structs) -> Structs:
    """A copy that begins on a cache line."""
    memory = np.empty(rows.nbytes + CACHE_LINE, np.uint8)
    copy = memory[-memory.ctypes.data % CACHE_LINE :][: rows.nbytes]
    copy[:] = rows.view(np.uint8)
    return copy.view(WALKER)


class Roster:
    """The crowds in their places, and the others before the `entrances` at which they are `due`.

    `rows` has room for everyone. The first `size` of them are the `walkers`, who are on the floor.
    """

    def __init__(
        self,
        building: Building,
        journeys: Journeys,
        population: Population,
        access: Access,
        layout: Layout,
        rng: np.random.Generator,
    ) -> None:
        scenario = building.scenario
        self.entrances: list[Entrance] = []
        crowds = []
        heads = head_counts(building, cut_off := locked_in(building))
        for crowd, where, count in zip(scenario.crowds, building.crowds, heads, strict=True):
            rows = population.draw(scenario.group_of(crowd), int(count), where.level, rng)
            delays = crowd.premovement.quantile(shares(rng, len(rows)))
            rows["timer"], rows["state"] = scenario.alarm_time(crowd) + delays, WAITING
            crowds.append(rows)
        place(building, crowds, access, layout, rng, cut_off)
        self.due = arrival_times(building, rng)
        queue = {index: own[0] for own in building.source_queues.values() for index in own}
        for index, times in enumerate(in_turn(building, self.due)):
            door, group = building.sources[index], scenario.group_of(scenario.sources[index])
            rows = population.draw(group, len(times), door.level, rng)
            rows["timer"] = times
            if len(rows):
                size = door.shape.area or door.shape.length
                count = int(np.clip(_SPOTS_PER_METRE * size, *_SPOTS))
                spots = scatter(f"sources[{index}]", group, door, count, access, rng)
                threshold = Threshold(building, door, spots, layout.walls.segments)
                self.entrances.append(Entrance(rows, spots, threshold, queue[index], rng))
        self.size = sum(map(len, crowds))
        self.changes = 0
        """How often someone was added or removed."""
        everyone = [np.zeros(0, WALKER), *crowds, *(e.outside for e in self.entrances)]
        self.rows = rows = _aligned(np.concatenate(everyone))
        legs = np.empty(len(rows), int)
        legs[rows["id"]] = rows["leg"] = first_legs(journeys, rows["group"], rng)
        for entrance in self.entrances:
            entrance.outside["leg"] = legs[entrance.outside["id"]]
        order = np.argsort(rows["id"])
        source = np.repeat(np.arange(-1, len(self.due)), [self.size, *map(len, self.due)])
        start = np.concatenate([rows["timer"][order[: self.size]], *self.due])
        end, persons = np.full(len(rows), np.inf), np.ones(len(rows))
        self.trips = Trips(source, rows["group"][order], start, end, persons)

    def arrived(self, time: float) -> Floats:
        """(sources,) the persons who have come to each by `time` (s)."""
        return np.array([due.searchsorted(time, "right") for due in self.due], float)

    @property
    def walkers(self) -> Structs:
        return self.rows[: self.size]

    def reorder(self, order: Ints) -> None:
        """Put the walkers in a new `order` of their rows."""
        whole = self.walkers.view(f"V{WALKER.itemsize}")  # copied at once, and not field by field
        whole[:] = whole[order]

    def present(self, since: float) -> Walkers:
        """Those who have not left, by id, at `since` s into their proposed step."""
        rows = self.walkers
        ints, floats = np.empty((3, len(rows)), np.int32), np.empty((2, len(rows), 2))
        size = _list(rows, np.full(len(self.rows), -1, np.int32), since, ints, floats)
        return Walkers(*ints[:, :size], *floats[:, :size])

    def remove(self, row: int) -> None:
        self.size, self.changes = self.size - 1, self.changes + 1
        self.rows[row] = self.rows[self.size]

    def add(self, new: Structs) -> None:
        """Everyone looks again, as someone may have appeared right before them."""
        self.rows[self.size : self.size + len(new)] = new
        self.size, self.changes = self.size + len(new), self.changes + 1
        self.walkers["coasts"] = 0


@bare_kernel
def _list(walkers: Structs, row_of: Ints, since: float, ints: Ints, floats: Floats) -> int:
    for row in range(len(walkers)):
        if walkers[row].state != GONE:
            row_of[walkers[row].id] = row
    n = 0
    for row in row_of:
        if row >= 0:
            w = walkers[row]
            time = 0.0 if w.crossing else since
            ints[0, n], ints[1, n], ints[2, n] = w.id, w.group, w.level
            floats[0, n, 0], floats[0, n, 1] = w.x + time * w.vx, w.y + time * w.vy
            floats[1, n, 0], floats[1, n, 1] = w.vx, w.vy
            n += 1
    return n
