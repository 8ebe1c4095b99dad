"""Which opening each of those who are held up is waiting for, by following their route."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from pflow.arrays import Floats, Index, Ints, Mask
from pflow.fem.operators import Graph
from pflow.kernels.jit import bare_kernel, part
from pflow.network import Network
from pflow.routing import Route
from pflow.routing.lining_up import downhill

NEAR, SOMEONE = 2.0, 0.3
"""An opening has the *head* of a queue if within so many m before it so many persons are held."""

NOWHERE, _UNSEEN = -1, -2


class Catchments:
    """The openings of `network` as its edges and nodes have them."""

    def __init__(self, network: Network) -> None:
        self._network, connections = network, network.building.connections
        short = np.int16 if len(connections) < 2**15 else np.int32
        self._opening: Ints = np.full(len(network.graph.ends), NOWHERE, short)
        self._halves = np.zeros(len(network.graph.ends), np.int8)
        """(edges,) stepping forward onto a line is one half of a crossing, and off it the other."""
        both = (network.cuts[0] + network.cuts[1]).tocsr()
        for index in reversed(range(len(connections))):  # the named ones have the last word
            if connections[index].kind in ("door", "passage") and not connections[index].part_of:
                row = slice(both.indptr[index], both.indptr[index + 1])
                self._opening[both.indices[row]] = index
                self._halves[both.indices[row]] = both.data[row].round()
        for index, ends in network.stair_ends.items():
            for end in ends:
                self._opening[end.edges], self._halves[end.edges] = index, 2
        self._doors, self._stops = (set(network.building.of_kind(k)) for k in ("door", "lift"))
        self._desks = [i for i, way in network.building.of_kind("door").items() if way.service]
        self._nearest: tuple[Mask | None, Ints] = None, np.empty(0, int)

    def follow(
        self, route: Route, held: Floats, is_full: Mask, is_open: Mask, had_head: Mask
    ) -> tuple[Ints, Floats]:
        """The opening that those `held` at each node wait for, and the persons at each one's head.

        It is the first on their way that has a head and `is_full` or shut, or else the last that
        has a head. `had_head` tells of the queues of all routes a moment ago. Those who have no way
        wait for the nearest that is shut.
        """
        network, ends_at = self._network, np.full(len(held), NOWHERE, np.int32)
        ends_at[network.outlet_node] = network.outlet_exit
        stops = self._stops and self._stops & set(route.goals.connection.tolist())
        for index in (*route.targets & self._doors, *stops):
            ends_at[network.nodes_of[index]] = index
        ways = network.graph, network.valve, self._opening, self._halves, ends_at
        time = route.travel_time
        awaited, heads = np.full(len(held), NOWHERE, np.int32), np.zeros(len(is_full))
        scratch = np.empty((6, len(held)), np.int32), np.empty(len(held))
        scratch[0][0] = _UNSEEN
        given = time, route.shut, held, is_full | ~is_open, had_head
        _follow(*ways, *given, *scratch, awaited, heads)
        for index in self._desks:  # on whose line people still wait
            awaited[network.nodes_of[index]] = index
        if not is_open.all() and (is_trapped := np.isinf(time) & (held > 0)).any():
            awaited[is_trapped] = self._nearest_shut(is_open)[is_trapped]
        return awaited, heads

    def _nearest_shut(self, is_open: Mask) -> Ints:
        """(nodes,) by the walk along edges."""
        if self._nearest[0] is not is_open:
            network, ends = self._network, self._network.operators.ends
            opening = np.full(network.operators.nodes, NOWHERE)
            for index in np.flatnonzero(~is_open).tolist():
                opening[network.nodes_of[index]] = index
            walks = csr_array((network.graph.length[: len(ends)], ends.T), opening.shape * 2)
            shut = np.flatnonzero(opening != NOWHERE)
            *_, found = dijkstra(
                walks, directed=False, indices=shut, return_predecessors=True, min_only=True
            )
            self._nearest = is_open, np.where(found < 0, NOWHERE, opening[found.clip(0)])
        return self._nearest[1]


@part
def _downhill(graph: Graph, valve: Ints, time: Floats, grade: Ints, i: int) -> Index:
    """The half-edge by which T falls most steeply; into what is shut only if there is no other."""
    if time[i] < np.inf:
        for attempt in range(2):
            found = downhill(graph, valve, time, grade, i, attempt > 0)
            if found != NOWHERE:
                return np.int64(found)
    return np.int64(NOWHERE)


@bare_kernel
def _follow(
    graph: Graph,
    valve: Ints,
    opening: Ints,
    halves: Ints,
    exit_at: Ints,
    time: Floats,
    grade: Ints,
    held: Floats,
    is_full: Mask,
    had_head: Mask,
    scratch: Ints,
    distance: Floats,
    awaited: Ints,
    head: Floats,
) -> None:
    nodes, way, order, size = len(held), scratch[0], scratch[1], 0
    for origin in range(nodes):  # list the nodes on the paths, each after the one that it leads to
        i, begin = origin, size
        while held[origin] > 0 and way[i] == _UNSEEN:
            way[i], order[size] = _downhill(graph, valve, time, grade, i), i
            i, size = i if way[i] == NOWHERE else int(np.int64(graph.neighbour[way[i]])), size + 1
        for k in range((size - begin) // 2):
            order[begin + k], order[size - 1 - k] = order[size - 1 - k], order[begin + k]

    # What each step crosses; the next opening and the distance to it; a crossing half made.
    crosses, ahead, line, made = scratch[2], scratch[3], scratch[4], scratch[5]
    for i in order[:size]:
        crosses[i], ahead[i], distance[i], line[i], made[i] = (
            exit_at[i],
            exit_at[i],
            0.0,
            NOWHERE,
            0,
        )
        if way[i] != NOWHERE:
            j, e = graph.neighbour[way[i]], graph.edge[way[i]]
            crosses[i], ahead[i], distance[i] = NOWHERE, ahead[j], distance[j] + graph.length[e]
            line[i] = opening[e] if halves[e] else line[j]
            made[i] = halves[e] * graph.sign[way[i]] + made[j] * (line[j] == line[i])
            if abs(made[i]) >= 2:
                crosses[i], ahead[i], distance[i], made[i] = line[i], line[i], 0.0, 0
        if ahead[i] != NOWHERE and distance[i] < NEAR:
            head[ahead[i]] += held[i]

    for i in order[:size]:
        awaited[i], o = (
            NOWHERE if way[i] == NOWHERE else awaited[graph.neighbour[way[i]]],
            crosses[i],
        )
        if (
            o != NOWHERE
            and (had_head[o] or head[o] >= SOMEONE)
            and (is_full[o] or awaited[i] == NOWHERE)
        ):
            awaited[i] = o
