"""Head counts and crossings, from the densities and the fluxes."""

import numpy as np
import shapely
from scipy.sparse import csr_array, vstack

from pflow.arrays import Floats, Mask
from pflow.continuum.arrivals import Crowds, Sources
from pflow.continuum.interfaces import Ports
from pflow.continuum.streams import Streams
from pflow.continuum.sums import Weights, add_product, add_sums, matrix_of, weights_of
from pflow.kernels.jit import kernel
from pflow.model import Counts
from pflow.network import Network
from pflow.plan.place import Place
from pflow.routing import Journeys
from pflow.routing.lifts import Lifts

_STEP_ASIDE = 1e-3
"""m from a line at which to ask whether a crowd stands on that side."""


class Tally:
    """Adds up what passes each connection, and counts who is where.

    Of the net persons L and R who have stepped onto a line from its left and its right, (L − R)/2
    have crossed it: stepping on is one half, and stepping off the other. Those who start in its
    cells have stepped on from their own side. Those who leave the floor on the line, or come onto
    it there, make their other half in the direction in which their leg crosses.
    """

    def __init__(
        self, network: Network, streams: Streams, crowds: Crowds, sources: Sources, ports: Ports
    ) -> None:
        self._streams, self._crowds, self._sources = streams, crowds, sources
        building, operators, mesh = network.building, network.operators, network.mesh
        connections, edges = len(building.connections), len(network.graph.ends)
        self._to_legs = np.eye(len(streams.journeys.legs))[streams.leg]
        self._is_exit = np.array([connection.kind == "exit" for connection in building.connections])
        stacked = vstack([port[:connections] for port in ports], format="csr")
        self._by_edges = weights_of(stacked[:, :edges])
        self._by_inlets = weights_of(stacked[:, edges:])
        self._onto = np.zeros((stacked.shape[0], len(streams.journeys.legs)))
        """(ports × connections, legs) net persons who have stepped on by the edges."""
        starting = np.zeros((2, connections, len(crowds.people)))
        if lines := building.of_kind("line", "door"):
            density = crowds.density.tocsr()
            for index, line in lines.items():
                starting[:, index] = _starting_on(network, line, density)
        self._starting = weights_of(csr_array(starting.reshape(2 * connections, -1)))

        transfers, legs = streams.transfers, self._onto.shape[1]
        leg, entries = streams.leg[transfers.stream], []
        for index in building.of_kind("line", "door") if len(leg) else ():
            is_target = streams.journeys.is_target[leg, index]
            own = np.flatnonzero(is_target & np.isin(transfers.node, network.nodes_of[index]))
            entries.append((index * legs + leg[own], own, 1 / streams.space[transfers.stream[own]]))
        self._visits = matrix_of(entries, (connections * legs, len(leg)))
        """Times those handed on at each transfer, who has ended each leg at each line."""

        first = mesh.level.searchsorted(range(len(building.levels) + 1)).astype(np.uint32)
        node = np.asarray(mesh.node, np.int32).view(np.uint32)
        self._levels = Weights(first, node, operators.point_area)
        in_zones = [
            (index, nodes, share * operators.area[nodes])
            for index, (nodes, share) in enumerate(network.zones.values())
        ]
        self._zones = weights_of(matrix_of(in_zones, (len(in_zones), operators.nodes)))
        # Until they set off, people are counted by their exact shapes and not by the mesh.
        on_level = np.equal.outer(range(len(building.levels)), [c.level for c in building.crowds])
        self._on_levels = weights_of(csr_array(on_level * crowds.people))
        self._in_zones = weights_of(building.people_in_zones)

    def add(self, moved: Floats) -> None:
        """Book what has `moved` along each edge in one interval, as it is transported."""
        add_sums(self._by_edges, moved, self._streams.leg, self._streams.space, self._onto)

    def _present(self, areas: Weights, at_start: Weights, density: Floats) -> Floats:
        """(places, groups) persons, with those of the (places, crowds) `at_start` who wait."""
        present = np.zeros((len(areas.first) - 1, self._crowds.waiting.shape[1]))
        if len(present):
            if self._crowds.is_anyone_waiting:
                add_product(at_start, self._crowds.waiting, present)
            add_sums(areas, density, self._streams.group, self._streams.space, present)
        return present

    def remaining(self, density: Floats, lifts: Lifts) -> list[float]:
        """(groups + 1,) persons who have not left, by group and in all."""
        levels = self._present(self._levels, self._on_levels, density)
        if lifts:
            levels[0] += lifts.riding.sum(axis=0)
        groups: list[float] = (levels.sum(axis=0) + self._sources.outside).tolist()
        return [*groups, sum(groups)]

    def counts(self, time: float, density: Floats, busy: Floats, lifts: Lifts) -> Counts:
        crowds, sources, journeys = self._crowds, self._sources, self._streams.journeys
        onto = self._onto.copy()
        if len(self._starting.column):
            started = crowds.started[:, None] * crowds.first_leg
            add_product(self._starting, started, onto[: len(onto) // 2])
        if len(self._by_inlets.column):
            add_product(self._by_inlets, sources.taken(self._to_legs), onto)
        crossed, backward = _crossed(onto.reshape(len(Ports._fields), len(busy), -1), self._is_exit)
        if self._visits.nnz:
            visits = (self._visits @ self._streams.transfers.handed_at).reshape(crossed.shape)
            both_ways = np.maximum(visits / 2 - abs(crossed), 0)
            crossed += _turning_back(crossed, journeys)
            backward = np.maximum(-crossed, 0) + both_ways
        crossed, backward = crossed @ journeys.to_groups, backward @ journeys.to_groups
        if lifts:
            crossed, backward = crossed + lifts.carried, backward + np.maximum(-lifts.carried, 0)
        return Counts(
            levels=self._present(self._levels, self._on_levels, density),
            waiting=crowds.not_due(time),
            outside=sources.outside,
            crossed=crossed,
            backward=backward,
            busy=busy,
            riding=lifts.riding if lifts else crossed[:0],
            zones=self._present(self._zones, self._in_zones, density),
        )


def _turning_back(crossed: Floats, journeys: Journeys) -> Floats:
    """(connections, legs) the other halves of those who go to a line and turn back on it."""
    reached = crossed * journeys.is_target.T
    handed = reached @ journeys.onward
    turned = np.divide(-crossed, handed, out=np.zeros_like(handed), where=abs(handed) > 1e-9)
    turned = turned.clip(0, 1)
    return np.asarray(reached * (turned @ journeys.onward.T) - turned * handed)


@kernel
def _crossed(onto: Floats, is_exit: Mask) -> tuple[Floats, Floats]:
    """(connections, legs) net and backward, from those who have stepped `onto` each by a port."""
    crossed, backward = np.empty_like(onto[0]), np.empty_like(onto[0])
    for c in range(len(crossed)):
        for g in range(len(crossed[c])):
            left, right, ends, inlets = onto[0, c, g], onto[1, c, g], onto[2, c, g], onto[3, c, g]
            direction = (left - right) / max(abs(left) + abs(right), 1e-12)
            across = (left - right + direction * (abs(ends) + inlets)) / 2
            crossed[c, g] = -ends if is_exit[c] else across
            backward[c, g] = max(-crossed[c, g], 0.0)
    return crossed, backward


def _starting_on(network: Network, line: Place, density: csr_array) -> Floats:
    """(2, crowds) the persons who are put in the cells of `line` but stand to its left or right.

    The `density` is (nodes, crowds).
    """
    mesh = network.mesh
    pairs = mesh.edges_on(line)
    tail, head = mesh.points[pairs[:, 0]], mesh.points[pairs[:, 1]]
    length = np.hypot(*(head - tail).T)
    aside = _STEP_ASIDE * (head - tail)[:, ::-1] * (-1, 1) / length[:, None]
    nodes, which = np.unique(mesh.node[pairs].ravel(), return_inverse=True)
    persons = network.graph.area[nodes, None] * density[nodes].toarray()
    starting = np.zeros((2, density.shape[1]))
    for index in np.flatnonzero(persons.any(axis=0)):
        shape = network.building.crowds[index].shape
        beside = (shapely.intersects_xy(shape, *((tail + head) / 2 + s * aside).T) for s in (1, -1))
        sides = np.array([np.bincount(which, np.repeat(length * there, 2)) for there in beside])
        starting[:, index] = sides / np.maximum(sides.sum(axis=0), 1e-12) @ persons[:, index]
    return starting
