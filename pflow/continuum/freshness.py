"""Where a route has to be solved again: nowhere, only on its followers' swath, or everywhere.

Between two *looks* at the whole building, a route heeds only the nodes where it is followed.
T there rests on the nodes downhill of them, their *swath*: a small part of a large building.
"""

import math
from typing import NamedTuple

import numpy as np

from pflow.arrays import Floats, Ints, Mask
from pflow.fem.operators import Graph
from pflow.kernels.jit import bare_kernel, kernel
from pflow.kernels.threads import chunk
from pflow.routing.route import Givens, Route

SAME_COST = 0.03
"""The share by which the cost m/f of a metre may change at any one node."""

SAME_TIME = 0.05
"""s by which a wait or a toll may change; and, at a look, a walk through all the followed cells."""

LEFT_OVER = 0.4
"""The share of a change that is taken to be left for the next pass, as the viscous term lags."""

MOST_OF_IT = 0.7
"""A swath with this share of the nodes that have a T saves too little, so all are solved for."""

_DUE = 1 / SAME_COST
"""The change that counts for most, in times what is let go: that of a cost which has doubled."""


class _Solved(NamedTuple):
    """What all of a route was last solved for. The `waits` are at its goals and its tolls."""

    cost: Floats
    goals: Ints
    waits: Floats
    shut: Ints
    wanted: Mask


class Freshness:
    """Of one `route`. Changes are measured in times what is let go, so 1 calls for a solve."""

    def __init__(self, route: Route) -> None:
        self._route = route
        self._all: _Solved | None = None
        self._cost: Floats
        """At the last solve, of all or of the swath."""
        self._swath: Mask
        self._left_on_swath = self._left_in_all = 0.0

    def due(self, givens: Givens, peopled: Mask, followed: Mask, is_look: bool) -> Mask | None:
        """The nodes to solve for: none, the swath of those `followed`, or `givens.wanted` itself.

        All are due if T is lacking at a node that is `peopled`. Until then the swath only grows, so
        that the route never leads out of it.
        """
        (slowness, boundary, shut, wanted), was = givens, self._all
        graph, eikonal = self._route.graph, self._route.eikonal
        waits = np.concatenate((boundary.time, eikonal.toll[eikonal.toll > 0]))
        on_swath = in_all = _DUE
        if was and was.shut is shut and was.goals is boundary.node and len(waits) == len(was.waits):
            now = graph.area, eikonal.time, slowness, eikonal.stretch
            most, walk = _change(*now, self._cost, followed)
            on_swath = max(most, walk * is_look) + self._left_on_swath
            in_all = is_look and _change(*now, was.cost, wanted | True)[0] + self._left_in_all
            in_all += _is_new(waits, was.waits, eikonal.time, peopled, was.wanted)
        if max(on_swath, in_all) < 1:
            return None
        self._cost = np.multiply(slowness, eikonal.stretch, dtype=np.float32)
        self._left_on_swath = LEFT_OVER * min(on_swath, _DUE)
        is_local = in_all < 1 and self._route.passes == 1  # else the viscous term reaches far
        if is_local and _add_swath(graph, eikonal.time, followed, self._swath) < MOST_OF_IT:
            return self._swath
        self._all = _Solved(self._cost, boundary.node, waits, shut, wanted.copy())
        self._swath, self._left_in_all = np.zeros_like(wanted), LEFT_OVER * min(in_all, _DUE)
        return wanted


@bare_kernel
def _change(
    area: Floats, time: Floats, slowness: Floats, stretch: Floats, old_cost: Floats, heeded: Mask
) -> tuple[float, float]:
    """In the cost at any one of the nodes `heeded`, and in the time to cross all their cells."""
    share = seconds = 0.0
    for i in chunk(0, len(time)):
        if heeded[i] and time[i] < np.inf:
            change = abs(slowness[i] * stretch[i] - old_cost[i])
            share, seconds = max(share, change / old_cost[i]), seconds + change * math.sqrt(area[i])
    return share / SAME_COST, seconds / SAME_TIME


@bare_kernel
def _is_new(waits: Floats, old_waits: Floats, time: Floats, needed: Mask, was_wanted: Mask) -> bool:
    """Whether a wait has changed, or T is `needed` where the last march did not get to."""
    is_new = False
    for n in range(len(waits)):
        is_new |= waits[n] != old_waits[n] and abs(waits[n] - old_waits[n]) > SAME_TIME
    for i in chunk(0, len(time)):
        is_new |= (time[i] == np.inf) & (needed[i] > was_wanted[i])
    return is_new


@kernel
def _add_swath(graph: Graph, time: Floats, followed: Mask, swath: Mask) -> float:
    """Add the nodes `followed`, their neighbours, and all downhill of those.

    Gives the swath's share of the nodes that have a T.
    """
    stack, size, inside, reached = np.empty(len(time), np.uint32), 0, 0, 0
    for i in chunk(0, len(time)):
        is_reached = time[i] < np.inf
        swath[i] |= followed[i] & is_reached
        stack[size], size = i, size + (followed[i] & is_reached)
        inside, reached = inside + swath[i], reached + is_reached
    while size:
        size -= 1
        i = stack[size]
        for half_edge in range(graph.first[i], graph.first[i + 1]):
            j = graph.neighbour[half_edge]
            if not swath[j] and (time[j] <= time[i] or followed[i]) and time[j] < np.inf:
                swath[j], stack[size], size, inside = True, j, size + 1, inside + 1
    return inside / max(reached, 1)
