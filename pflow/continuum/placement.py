"""Crowds as nodal densities, with their exact head counts."""

from functools import cache

import numpy as np
import shapely
from scipy.sparse import csc_array, diags_array
from shapely.geometry.base import BaseGeometry

from pflow.arrays import Floats, Ints, Mask
from pflow.errors import InputError
from pflow.fem.operators import Graph
from pflow.fem.spreading import Spreader
from pflow.kernels.jit import kernel
from pflow.network import Network
from pflow.plan.place import Occupancy


def place_crowds(network: Network, in_doors: Mask, on_lines: Mask) -> csc_array:
    """(nodes, crowds) persons/m², together nowhere above the jam density.

    No one starts on the nodes `in_doors`, and no single person is spread across those `on_lines`.
    """
    scenario, graph = network.scenario, network.graph
    spreader = cache(lambda: Spreader(network.operators))

    def at_positions(level: int, shape: BaseGeometry, barred: Mask) -> tuple[Ints, Floats]:
        """Some nodes and the persons in their cells, for one at each point of `shape`."""
        positions, spread = shapely.get_coordinates(shape), spreader()
        triangle, spread.gain = (
            network.mesh.locate(level, positions)[0],
            ~barred[network.mesh.node] * 1.0,
        )
        density = spread(positions, triangle, 0 * triangle, 1, np.ones((len(positions), 1)))
        persons = network.operators.to_nodes(density[0, :, 0] * network.operators.point_area)
        return np.flatnonzero(persons), persons[persons != 0]

    rows = [np.empty(0, int)]
    amounts: list[Floats] = [np.empty(0)]
    for crowd in network.building.crowds:
        if crowd.people == 0:
            nodes, persons = rows[0], amounts[0]
        elif crowd.shape.area == 0:
            nodes, persons = at_positions(crowd.level, crowd.shape, on_lines)
        else:
            nodes, persons = _over_area(network, crowd, in_doors)
            if not persons.any():
                middle = crowd.shape.representative_point()
                nodes, one = at_positions(crowd.level, middle, in_doors)
                persons = crowd.people * one
        rows.append(nodes[persons != 0])
        amounts.append(persons[persons != 0])
    first = np.cumsum([len(row) for row in rows], dtype=np.int32)
    shape = len(graph.area), len(scenario.crowds)
    placed = csc_array(
        (np.concatenate(amounts), np.concatenate(rows, dtype=np.int32), first), shape
    )
    placed = _within_jam(network, placed, in_doors)
    placed.data /= graph.area[placed.indices]
    return placed


def summing_order(by_crowd: csc_array) -> Ints:
    """The order in which to add up (nodes, crowds) amounts: by their size, and not as listed.

    Routes can blow up a difference in rounding.
    """
    return np.argsort(by_crowd.sum(axis=0))


def _within_jam(network: Network, persons: csc_array, barred: Mask) -> csc_array:
    """(nodes, crowds) `persons`, with those who overfill a cell moved to the nearest with room.

    The crowds in such a cell give way alike, so their order has no say.
    """
    scenario, area = network.scenario, network.graph.area
    jams = (scenario.groups[scenario.group_of(c)].diagram.jam_density for c in scenario.crowds)
    space = np.array([scenario.groups[scenario.group_of(c)].space for c in scenario.crowds], float)
    order = summing_order(persons)
    jam, total = max(jams, default=0.0), persons[:, order] @ space[order]
    if (total <= jam * area * (1 + 1e-14)).all():
        return persons
    origin, goal, moved, stuck = _pour(network.graph, jam * area - total, barred)
    if stuck >= 0:
        index = int(persons[[stuck]].argmax())
        raise InputError(
            f"{scenario.crowds[index].label(index)}: {network.building.crowds[index].people:g} "
            f"people do not fit at the jam density of {jam:g} per m²; "
            "use fewer, or a diagram that allows more"
        )
    shares = csc_array((moved / total[origin], (goal, origin)), (len(area),) * 2)
    return csc_array((diags_array(1 - shares.sum(axis=0)) + shares) @ persons)


def _over_area(network: Network, crowd: Occupancy, barred: Mask) -> tuple[Ints, Floats]:
    """Some nodes, and the persons in their cells."""
    operators = network.operators
    if crowd.profile is None:
        nodes, share = operators.cover(crowd)
    else:
        nodes = np.arange(len(barred))
        share = operators.to_nodes(crowd.profile.density * operators.point_area) / operators.area
    share, area = share * ~barred[nodes], network.graph.area[nodes]
    return nodes, crowd.people * share * area / (share @ area) if share.any() else share


@kernel
def _pour(graph: Graph, room: Floats, barred: Mask) -> tuple[Ints, Ints, Floats, int]:
    """Move persons from each node with negative `room` to the nearest nodes that have some.

    Returns each move's origin, goal and persons, and a node whose excess fits nowhere, or −1.
    """
    nodes, stuck = len(barred), -1
    seen, queue = np.zeros(nodes, np.int64), np.empty(nodes, np.int64)
    origins, goals, moved = [], [], []
    for origin in range(nodes):
        excess, queue[0], seen[origin] = -room[origin], origin, origin + 1
        head, size = 0, 1
        while head < size and excess > 1e-14:
            i = queue[head]
            taken = min(excess, room[i])
            if taken > 0:
                origins.append(origin)
                goals.append(i)
                moved.append(taken)
                room[i], excess = room[i] - taken, excess - taken
            for half_edge in range(graph.first[i], graph.first[i + 1]):
                j = graph.neighbour[half_edge]
                if seen[j] <= origin and not barred[j]:
                    queue[size], seen[j] = j, origin + 1
                    size += 1
            head += 1
        if excess > 1e-10:
            stuck = origin
    return np.array(origins), np.array(goals), np.array(moved), stuck
