"""The nodes that an interval has to compute: those that people can get to before it ends."""

from typing import NamedTuple

import numpy as np

from pflow.arrays import Floats, Ints, Mask
from pflow.continuum.state import TOTAL, WAITING, State
from pflow.fem.operators import Graph
from pflow.kernels.jit import kernel
from pflow.kernels.threads import chunk

FOLLOWED = 0.02
"""Persons/m² on one route from which it answers a change in the crowd around them at once."""


class Presence(NamedTuple):
    """Where people are at the start of an interval."""

    total: Floats
    """(nodes,) ρ."""
    peopled: Mask
    """(nodes,) where more than a trace walks, or is fed in."""
    followed: Mask
    """(routes, nodes) where a route is `FOLLOWED`."""
    is_walked: Mask
    """(routes,) whether more than a trace is on it anywhere."""
    active: Mask

    @staticmethod
    def empty(routes: int, active: Mask) -> "Presence":
        followed = np.zeros((routes, len(active)), bool)
        return Presence(np.empty(len(active)), ~active, followed, np.zeros(routes, bool), active)


@kernel
def active_set(
    graph: Graph,
    state: State,
    route: Ints,
    time: Floats,
    fed: Ints,
    faint: float,
    downhill: float,
    uphill: float,
    found: Presence,
) -> int:
    """Mark the nodes within reach of walkers or of a node being `fed`, and count them.

    The reach (m) is `uphill` where the travel `time` of every route rises, and else `downhill`.
    Densities below `faint` stay where they are until others come by. Each stream has its `route`.
    """
    density, cell, active = state.density, state.cell, found.active
    nodes, on_route = len(density), np.zeros(len(time))
    queue, left, size = np.empty(nodes, np.uint32), np.empty(nodes), 0
    for i in chunk(0, nodes):
        walking = 0.0
        for k in range(density.shape[1]):
            walking += density[i, k]
        found.total[i] = cell[i, TOTAL] = walking + cell[i, WAITING]
        found.peopled[i] = walking > faint
        if walking > faint:
            for k in range(density.shape[1]):
                on_route[route[k]] += density[i, k]
            for r in range(len(time)):
                found.followed[r, i] = on_route[r] > FOLLOWED
                found.is_walked[r] |= on_route[r] > faint / len(time)
                on_route[r] = 0.0
    for i in fed:
        found.peopled[i] = True
    for i in chunk(0, nodes):
        queue[size], left[size], active[i] = i, 1.0, found.peopled[i]
        size += active[i]
    head = 0
    while head < size:
        i = queue[head]
        for half_edge in range(
            graph.first[i], graph.first[i + 1] if left[head] > 0 else graph.first[i]
        ):
            j = graph.neighbour[half_edge]
            if not active[j]:
                reach = uphill
                for r in range(len(time)):
                    if time[r, j] <= time[r, i]:
                        reach = downhill
                active[j] = True
                queue[size], left[size] = (
                    j,
                    left[head] - graph.length[graph.edge[half_edge]] / reach,
                )
                size += 1
        head += 1
    return size
