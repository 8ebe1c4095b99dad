"""The wait at each connection: the people ahead over its capacity.

Everyone who walks is in the queue of the next connection on their route. If S(W) is the time that
it needs for all of them who are within a walk of W seconds, then a second of that walk takes

    m = max(1, dS/dW)

seconds, so that the travel time at the back of a queue is at least S. m is the same all along a
line of equal W. It therefore turns no one within a queue, and only moves the watersheds between
queues. It follows the crowd with a lag of a few seconds, so that no one dithers.

Before a connection with a low `capacity` of its own, even one row of people is a long wait. That
part of S is a *toll*, a jump of T on its line, so that the front row too may turn away. It is
charged only while the connection is busy.
"""

import math
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from pflow.arrays import Floats, Index, Ints, Mask
from pflow.fem.operators import Graph
from pflow.kernels.jit import bare_kernel, kernel, part
from pflow.network import Environment, Network
from pflow.network.environment import OpenState
from pflow.routing.lining_up import LONGEST_WALK, Places, Slope, line_up, lines_of
from pflow.routing.onward import Rooms
from pflow.routing.route import Route
from pflow.routing.walking import WalkingLaw, headways

RENEWAL = 2.0
"""s between two counts of the queues. Each takes m half way to its new value, in the logarithm."""

FIRST_COUNTS = 4
"""Before anyone sets off, so that the first routes have settled."""

REACH = 0.75
"""m along the route to either side, or one cell, over which people are spread.

Those within twice that of a toll count towards it, the more the nearer.
"""

LOW_FLOW = 1.0
"""Persons/m/s. Above that, one row of people is a wait of a few seconds, and needs no toll."""

DOUBT = 10.0
"""s. At an open connection that no one uses, one person goes uncounted, and another after each such
time. Otherwise the last few could shy for ever from a queue that is only themselves."""

_IDLE = 0.5
"""s without work after which a connection is no longer busy."""

_BANDS = math.ceil(math.sqrt(LONGEST_WALK))
"""Of the walk W. Band b begins at b² seconds, as a far-off crowd need not be counted finely."""

_TOLL = _BANDS
"""The column after the bands."""


class Queues:
    """For people who walk by `laws`, each along the one of `routes` that is given in `route_of`."""

    def __init__(
        self,
        network: Network,
        environment: Environment,
        routes: Sequence[Route],
        laws: Sequence[WalkingLaw],
        route_of: Ints,
    ) -> None:
        self._network, self._environment, self._routes = network, environment, routes
        self._followers = [np.flatnonzero(route_of == r) for r in range(len(routes))]
        self._flows = np.array([law.specific_flows() for law in laws])
        self._places: dict[int, tuple[int, Places]] = {}
        self._factor: Floats | None = None
        self._openings: OpenState | None = None
        self._sharing = environment.sharing
        self._rooms, self._counted_at = Rooms(network), 0.0
        self._busy: Floats = np.zeros(len(network.building.connections))
        self._busy_until: Floats = self._busy
        self._used_at = np.zeros_like(self._busy)
        self._lines, self._toll_nodes = lines_of(network), _toll_nodes(network)
        keys = [network.building.connections[index].key for index in network.interfaces]
        self._rank = np.argsort(np.argsort(keys, kind="stable"))
        """(interfaces,) settles a tie, so that the order in which they are listed does not."""
        services = (network.building.connections[index].service for index in network.interfaces)
        self._service = [service.mean if service else 0.0 for service in services]
        self._has_toll = np.isin(np.arange(len(network.interfaces)), list(self._toll_nodes))
        self._tolls_on_lines = sorted(
            self._toll_nodes.keys() - network.landings, key=self._rank.item
        )
        self._next = 0.0 if any(route.weighs_waits for route in routes) else math.inf

    def is_due(self, time: float) -> bool:
        return time >= self._next

    def settle(self, walking: Floats, density: Floats, solve: Callable[[Route], None]) -> None:
        """Count those who are `walking` from the start, and `solve` the routes, by turns."""
        for turn in range(FIRST_COUNTS if self.is_due(0.0) and walking.any() else 0):
            self.count(0.0, walking, density, self._busy, at_once=turn == 0)
            for route in self._routes:
                solve(route)

    def count(
        self, time: float, walking: Floats, density: Floats, busy: Floats, *, at_once: bool = False
    ) -> None:
        """Renew each route's m at `time` (s), for the (nodes, laws) persons/m² who are `walking`.

        People are ahead at a connection whatever their route, and from whichever side. The total
        `density` shows where a queue breaks, and `busy` is that of the model's `Counts`.
        """
        network, routes = self._network, self._routes
        self._next = (math.floor(time / RENEWAL + 1e-6) + 1) * RENEWAL - 1e-6
        self._follow_environment(time)
        is_busy, idle = self._follow_work(time, busy)
        is_charged = self._has_toll & is_busy

        def of_route(index: int) -> tuple[Slope, Places, Floats]:
            route, followers = routes[index], self._followers[index]
            eikonal = route.eikonal
            slope = Slope(eikonal.time, eikonal.slope, route.per_walk(), route.shut, network.valve)
            places = self._line_up(index, slope, density)
            needed = np.zeros((len(self._has_toll), _BANDS + 1))
            costs = self._headway, is_charged
            _add_up(route.graph, slope, places, walking, followers, *costs, needed)
            return slope, places, needed

        lined_up = network.pool.map(of_route, len(routes), share=len(walking) > 2000)
        needed = reduce(np.add, (each for _, _, each in lined_up))
        ignored = np.where(idle > 0, 1 + idle / DOUBT, 0.0) * self._longest_headway
        needed *= np.maximum(1 - ignored / (needed.sum(axis=1) + 1e-9), 0.0)[:, None]
        uptake = 1.0 if at_once else 0.5
        for route, (slope, places, _) in zip(routes, lined_up, strict=True):
            if route.weighs_waits:
                _stretch(route.graph, slope, places, needed, at_once)
                if self._toll_nodes:
                    route.eikonal.toll *= 1 - uptake
                for index, nodes in self._toll_nodes.items():
                    route.eikonal.toll[nodes] += uptake * (
                        needed[index, _TOLL] + self._service[index]
                    )

    def _line_up(self, index: int, slope: Slope, density: Floats) -> Places:
        """Along one route. They stay as they are until that is solved again."""
        route = self._routes[index]
        solves, places = self._places.get(index, (-1, None))
        if places is None or solves != route.solves:
            places = Places(np.empty(len(density), np.int32), np.empty(len(density), np.float32))
            is_thin = density < route.leg.law.diagram.critical_density
            ahead = route.goals, self._rank, self._least_headway[index]
            line_up(route.graph, self._lines, slope, *ahead, is_thin, places)
            for interface in self._tolls_on_lines:
                on_line = self._toll_nodes[interface]
                places.queue[on_line], places.walk[on_line] = 2 * interface + 1, 0.0
            self._places[index] = route.solves, places
        return places

    def _follow_work(self, time: float, busy: Floats) -> tuple[Mask, Floats]:
        """(interfaces,) whether each is busy, and for how long (s) it has been open in vain."""
        worked, is_shut = busy - self._busy, ~self._environment.openings(time).is_open
        self._busy_until = np.maximum(self._busy_until, self._counted_at) + worked
        self._counted_at, self._busy = time, busy.copy()
        is_busy = ((self._busy_until > time - _IDLE) & (busy > 0)) | self._network.is_lift
        self._used_at[is_busy | is_shut | (worked > 0)] = time
        return is_busy[self._network.interfaces], (time - self._used_at)[self._network.interfaces]

    def _follow_environment(self, time: float) -> None:
        """Set the (laws, ways) seconds that one person takes, as far as the ways on allow."""
        network, environment = self._network, self._environment
        factor, openings = environment.capacity_factor(time), environment.openings(time)
        sharing, was = environment.sharing, self._sharing
        if factor is self._factor and openings is self._openings and sharing is was:
            return
        self._sharing, self._places = sharing, {}
        own = headways(network.building, self._flows * factor[:, None]) * sharing[:, None]
        own = own[:, network.interfaces].reshape(len(own), -1)
        if openings is not self._openings:
            self._held_back = np.empty_like(own)
            for route, followers in zip(self._routes, self._followers, strict=True):
                least = own[followers].min(axis=0)
                self._held_back[followers] = self._rooms.holding_back(
                    route.targets, route.leg.barred, least, time
                )
        self._factor, self._openings, self._headway = factor, openings, own * self._held_back
        self._longest_headway = self._headway.max(axis=0).reshape(-1, 2).max(axis=1)
        untied = self._headway * (1 + 1e-9 * self._rank.repeat(2))
        self._least_headway = [untied[followers].min(axis=0) for followers in self._followers]


def _toll_nodes(network: Network) -> dict[int, Ints]:
    """Those of each interface with a low capacity of its own: its line, or a stair's first step."""
    connections, landings = network.building.connections, network.landings
    return {
        index: np.setdiff1d(network.graph.ends[landings[index].edges], landings[index].nodes)
        if index in landings
        else network.nodes_of[index]
        for index, connection in enumerate(network.interfaces)
        if connections[connection].limit < LOW_FLOW * connections[connection].width
        or connections[connection].service
    }


@part
def _reach(graph: Graph, route: Slope, walk: float, i: Index) -> float:
    """`REACH` at node i in seconds of walking, and at least half of the band there."""
    metres = max(REACH, math.sqrt(graph.area[i]))
    return float(max(metres * route.slope[i] / route.stretch[i], math.sqrt(walk)))


@part
def _band(walk: float) -> int:
    return min(int(math.sqrt(max(walk, 0.0))), _BANDS - 1)


@part
def _share(band: int, walk: float, reach: float) -> float:
    """Of the span within `reach` of `walk` (s) that lies in a band, once folded at the head."""
    begin, end = float(band) ** 2, (band + 1.0) ** 2
    within = min(walk + reach, end) - max(walk - reach, begin)
    return (within + max(min(reach - walk, end) - begin, 0.0)) / (2 * reach)


@bare_kernel
def _add_up(
    graph: Graph,
    route: Slope,
    places: Places,
    walking: Floats,
    followers: Ints,
    headway: Floats,
    has_toll: Mask,
    needed: Floats,
) -> None:
    """Add the seconds that each connection needs for the `followers` in each band."""
    for i in range(len(walking)):
        queue, seconds = places.queue[i], 0.0
        if queue < 0:
            continue
        for k in followers:
            seconds += graph.area[i] * walking[i, k] * headway[k, queue]
        if seconds > 1e-6:
            walk, row = float(places.walk[i]), queue // 2
            reach = _reach(graph, route, walk, i)
            if has_toll[row]:
                toll, walk = seconds * max(1 - walk / (2 * reach), 0.0), max(walk - reach, 0.0)
                needed[row, _TOLL], seconds = needed[row, _TOLL] + toll, seconds - toll
            for band in range(_band(walk - reach), _band(walk + reach) + 1):
                needed[row, band] += seconds * _share(band, walk, reach)


@kernel
def _stretch(graph: Graph, route: Slope, places: Places, needed: Floats, at_once: bool) -> None:
    excess, is_queued = np.empty((len(needed), _BANDS)), np.zeros(len(needed), np.bool_)
    for row in range(len(needed)):
        for band in range(_BANDS):
            excess[row, band] = max(needed[row, band] / (2 * band + 1) - 1, 0.0)
            is_queued[row] |= excess[row, band] > 0
    for i in range(len(places.queue)):
        m, row = 1.0, places.queue[i] // 2
        if row >= 0 and is_queued[row]:
            cell = math.sqrt(graph.area[i]) * route.slope[i] / route.stretch[i]
            walk = max(places.walk[i] - cell / 2, 0.0)
            reach = max(math.sqrt(walk), cell / 2)
            # It is read at W + √W, or the last would count only half of those beside them.
            behind, rate = walk + math.sqrt(walk), 1 + 0.5 / math.sqrt(max(walk, reach / 2))
            for band in range(_band(behind - reach), _band(behind + reach) + 1):
                m += rate * excess[row, band] * _share(band, behind, reach)
        if m != route.stretch[i]:
            route.stretch[i] = m if at_once else math.sqrt(route.stretch[i] * m)
