"""The regularised Eikonal equation |∇T|² − δ ΔT = 1/f², for T = −δ ln Ψ.

At node i, with s_i = |∇T| taken upwind within the triangles and Δ the P1 Laplacian,

    s_i² + (δ/m_i) Σ_j k_ij (T_i − T_j) = 1/f_i².

Fast marching solves this in order of T. The neighbours with a greater T are not known by then, so
their part of the sum, the *uphill term*, is taken from the pass before.
The fixed point is monotone for any δ ≥ 0, and exact for a plane wave.

Upwind differences add a viscosity of their own, of about half a cell's walk. An *exact* solve takes
that back where the mesh resolves the length δ f, and is there of second order.

Where δ f spans tens of cells the passes would never settle, so the linear form is solved instead.
"""

import math
from copy import copy
from typing import NamedTuple

import numpy as np

from pflow.arrays import Floats, Index, Ints, Mask
from pflow.eikonal.linear import solve_linear
from pflow.eikonal.marching import Boundary, Pass, march
from pflow.eikonal.stencil import Stencil, may_step
from pflow.eikonal.subdomains import halved, undivided
from pflow.fem.operators import Graph, Operators
from pflow.kernels.jit import bare_kernel, part
from pflow.kernels.threads import ThreadPool, chunk

_RELAXATION = 0.6
"""The share of a change in the uphill term that one pass takes over.

A ripple across the walking direction comes back reversed, so it must be damped.
"""

_FEWEST_PASSES, _PASSES_PER_CELL, _MOST_PASSES = 3, 8, 20_000
"""For a solve from cold. Each pass carries the viscous term one cell upwind, and that term reaches
about δ f; so the passes grow with δ f over the size of a cell."""

_TOLERANCE = 1e-5
"""The share of the longest time by which a pass may still change T, once that has settled."""

_LINEAR_FROM = 20
"""Cells that δ f spans, over half of the mesh, from which Ψ is solved for directly.

Round an obstacle the passes settle well at 24 cells, slowly at 40, and swing for ever at 80.
"""

_HALVES_LAST = 64
"""Passes after which the mesh is halved anew, as the crowd has moved."""


class Part(NamedTuple):
    """T (s) and |∇T| (s/m), as far as they hold at some `nodes`."""

    nodes: Mask
    time: Floats
    slope: Floats


class Eikonal:
    """The time (s) from every node to the nearest target, kept from one solve to the next."""

    def __init__(
        self,
        operators: Operators,
        graph: Graph,
        stencil: Stencil,
        pool: ThreadPool,
        *,
        delta: float,
        is_exact: bool = False,
    ) -> None:
        self._operators, self._graph, self._stencil = operators, graph, stencil
        self._pool, self.delta, self._is_exact = pool, delta, is_exact
        self._cell = math.sqrt(np.median(graph.area))
        nodes = len(graph.area)
        self._subdomains, self._passes = undivided(nodes), 0
        self.raised: Floats = np.zeros(nodes, np.float32)
        """s; holds in place of δ at the nodes where it is more."""
        self.stretch: Floats = np.ones(nodes, np.float32)
        """m, by which both 1/f and δ are multiplied. Where it is even, that multiplies T."""
        self.toll: Floats = np.zeros(nodes, np.float32)
        """s by which T jumps at a node."""
        self.time: Floats = np.full(nodes, np.inf)
        self.slope: Floats = np.ones(nodes)
        """|∇T|, s/m."""
        self._uphill_term = np.zeros(nodes)
        self._last_pass: tuple[Floats, Floats] = self.time, self.slope

    def fork(self) -> "Eikonal":
        """A copy that can be solved further without touching this one."""
        twin = copy(self)
        twin.time, twin.slope = self.time.copy(), self.slope.copy()
        twin._last_pass = twin.time, twin.slope
        twin._uphill_term, twin.raised = self._uphill_term.copy(), np.zeros_like(self.raised)
        twin.stretch, twin.toll = self.stretch.copy(), self.toll.copy()
        return twin

    def iterate(self, slowness: Floats, boundary: Boundary, shut: Ints, wanted: Mask) -> None:
        """One pass for `slowness` 1/f (s/m), as far as the last of the nodes `wanted`.

        It leaves T infinite beyond. `shut` grades the nodes for `may_step`.
        """
        self._passes += 1
        if self._passes % _HALVES_LAST == 0:
            self._subdomains = halved(
                self._operators, self._graph, self._stencil, self.time, slowness
            )
        self._relax(shut, _RELAXATION)
        self._march(self.delta, slowness, boundary, shut, wanted)

    def iterate_within(self, slowness: Floats, boundary: Boundary, shut: Ints, nodes: Mask) -> Part:
        """One pass, as if there were only these `nodes`. `time` and `slope` stay as they are."""
        self._relax(shut, _RELAXATION)
        self._march(self.delta, slowness, boundary, shut, nodes, is_confined=True)
        return Part(nodes, *self._last_pass)

    def solve_directly(self, slowness: Floats, boundary: Boundary, shut: Ints) -> bool:
        """Solve the linear form, if δ f is that long and there are no waits; whether it did."""
        most = self.cells_of_reach(1.0) / _LINEAR_FROM  # of the slowness
        if np.count_nonzero(slowness < most) <= len(slowness) / 2:
            return False
        has_waits = boundary.time.any() or self.toll.any() or (self.stretch != 1).any()
        if has_waits or self.raised.max() > self.delta:
            return False
        found = solve_linear(self._graph, self._stencil, slowness, boundary.node, shut, self.delta)
        if found is not None:
            self.time[:], self.slope[:] = found
            self._last_pass = self.time, self.slope
            self._relax(shut, 1.0)
        return found is not None

    def _relax(self, shut: Ints, share: float) -> None:
        if self.delta:
            known = self._graph, *self._last_pass, self.stretch, self.toll, shut
            resolved = self.delta * self._is_exact
            self._pool.split(
                len(shut), _renew_uphill_term, *known, resolved, share, self._uphill_term
            )

    def _march(
        self,
        delta: float,
        slowness: Floats,
        boundary: Boundary,
        shut: Ints,
        wanted: Mask,
        is_confined: bool = False,
    ) -> None:
        time, slope = np.empty((2, len(shut))) if is_confined else (self.time, self.slope)
        self._last_pass = time, slope
        terms = delta, self.raised, self.stretch, self.toll, slowness, self._uphill_term
        given = Pass(*terms, shut, wanted, is_confined, time, slope)
        march(self._graph, self._stencil, self._subdomains, given, boundary, self._pool)

    def solve(self, slowness: Floats, boundary: Boundary, shut: Ints) -> None:
        """Iterate everywhere until T has settled."""
        everywhere = np.ones(len(shut), bool)
        self.raised[:] = 0
        self._march(0.0, slowness, boundary, shut, everywhere)
        self._subdomains = halved(self._operators, self._graph, self._stencil, self.time, slowness)
        self._relax(shut, 1.0)
        self.converge(slowness, boundary, shut)

    def converge(self, slowness: Floats, boundary: Boundary, shut: Ints) -> None:
        """Iterate from the last pass, which was of every node, until T has settled."""
        everywhere, reached = np.ones(len(shut), bool), np.isfinite(self.time)
        if self.delta == 0 or not reached.any() or self.solve_directly(slowness, boundary, shut):
            return
        cells = self.cells_of_reach(1 / slowness[reached].min())
        # A pass mends a share of the error, the smaller the more cells the viscous term spans.
        tolerance = _TOLERANCE / (1 + self._is_exact * cells)
        for _ in range(min(_FEWEST_PASSES + int(_PASSES_PER_CELL * cells), _MOST_PASSES)):
            before = self.time[reached]
            self.iterate(slowness, boundary, shut, everywhere)
            if np.abs(self.time[reached] - before).max() < tolerance * before.max():
                break

    def passes_to_keep_up(self, speed: float) -> int:
        """The passes for each new slowness, as one carries the viscous term only one cell.

        They are odd. Each reverses the error in a ripple, and an even number damps it too little.
        """
        return 1 + 2 * int(self.cells_of_reach(speed) / 3)

    def cells_of_reach(self, speed: float) -> float:
        """The length δ f over which the viscous term acts at some `speed` (m/s), in cells."""
        return self.delta * speed / self._cell


@bare_kernel
def _renew_uphill_term(
    graph: Graph,
    time: Floats,
    slope: Floats,
    stretch: Floats,
    toll: Floats,
    shut: Ints,
    delta: float,
    share: float,
    uphill_term: Floats,
    begin: int,
    end: int,
) -> None:
    """Move towards (1/m_i) Σ_j k_ij max(T_j − T_i, 0), where T is known all round the node.

    It is kept per unit of the `stretch`, so that it follows a change in that at once. With a
    `delta` (s), it also has what the upwind s² exceeds the central |∇T|² by, over δ.
    """
    for i in chunk(begin, end):
        if time[i] < np.inf:
            uphill = 0.0
            for half_edge in range(graph.first[i], graph.first[i + 1]):
                j = graph.neighbour[half_edge]
                if may_step(shut, i, j):
                    rise = max(time[j] - toll[j] - time[i], 0.0)
                    uphill += graph.conductance[graph.edge[half_edge]] * rise
            if uphill < np.inf:
                uphill /= graph.area[i] * stretch[i]
                if delta > 0 and not graph.is_seam[i]:
                    uphill += _upwind_excess(graph, time, slope[i], shut, delta, i) / delta
                uphill_term[i] += share * (uphill - uphill_term[i])


@part
def _upwind_excess(
    graph: Graph, time: Floats, slope: float, shut: Ints, delta: float, i: Index
) -> float:
    """s² − |∇T|² at node i, faded out as T changes by more than δ from one node to the next."""
    d_dx = d_dy = steepest = 0.0
    for half_edge in range(graph.first[i], graph.first[i + 1]):
        j, e = graph.neighbour[half_edge], graph.edge[half_edge]
        if shut[i] != shut[j]:
            return 0.0
        rise, side = time[j] - time[i], np.uint8(graph.sign[half_edge] < 0)
        d_dx += graph.gradient[e, side, 0] * rise
        d_dy += graph.gradient[e, side, 1] * rise
        steepest = max(steepest, abs(rise))
    return (slope**2 - d_dx**2 - d_dy**2) * (delta / max(steepest, delta)) ** 2
