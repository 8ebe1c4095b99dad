"""The walking direction as the transport reads it: a weight w_ij on each face between two cells."""

import math

import numpy as np

from pflow.arrays import Floats, Index, Ints, Mask
from pflow.continuum.active_set import FOLLOWED
from pflow.continuum.blocks import Blocks, check_widths, each_block
from pflow.continuum.state import TOTAL, State
from pflow.eikonal.solver import Part
from pflow.eikonal.stencil import may_step
from pflow.fem.operators import Graph
from pflow.kernels.jit import bare_kernel, part
from pflow.kernels.lanes import at, filled, largest, put, summed
from pflow.kernels.threads import chunk

TWO_WAY = 0.25
"""The share of a crowd that must meet others for routes to take it as a two-way crowd in full.

A route cost that varied with the mix up to an even one would feed back on that mix.
"""

CROSSING_FLOW = 0.85
"""The share of the peak flow at which streams that cross level off together.

It is what measured crowds keep where they have to turn a corner, and about what a stream keeps
against a few who come the other way.
"""


@bare_kernel
def face_weights(
    graph: Graph,
    solved: Part,
    shut: Ints,
    valve: Ints,
    lost_stand: bool,
    state: State,
    followers: Ints,
    begin: int,
    end: int,
) -> None:
    """w_ij = k_ij (T_i − T_j) / |∇T| in m where T is `solved`, with |∇T| from the uphill end.

    Also sets where the `followers` diffuse. Those who have no way do not, if the `lost_stand`.
    """
    time = solved.time
    for i in chunk(begin, end):
        for half_edge in range(graph.first[i], graph.first[i + np.uint64(solved.nodes[i])]):
            j, e = graph.neighbour[half_edge], graph.edge[half_edge]
            if graph.sign[half_edge] < 0 or not solved.nodes[j]:
                continue
            w, drop = 0.0, time[i] - time[j]
            uphill, downhill = (i, j) if drop > 0 else (j, i)
            if abs(drop) < np.inf and may_step(shut, uphill, downhill) and drop * valve[e] >= 0:
                most = graph.length[e]
                w = graph.conductance[e] * min(max(drop / solved.slope[uphill], -most), most)
            stands = lost_stand and min(time[i], time[j]) == np.inf
            is_free = graph.conductance[e] > 0 and shut[i] == shut[j] and not stands
            for k in followers:
                state.face[e, k], state.is_free[e, k] = w, is_free


@bare_kernel
def outlet_weights(graph: Graph, width: Floats, face: Floats, followers: Ints) -> None:
    """An outlet in use is as wide as its share of the exit, or as the faces that lead to it.

    People converge on an exit's jambs, whose own share of the `width` (m) would hold them up. The
    exit as a whole is held to its capacity.
    """
    inner = len(graph.ends) - len(width)
    for e in range(inner, len(graph.ends)):
        i, inflow = graph.ends[e, 0], 0.0
        face[e, followers[0]] = w = 0.0
        if width[e - inner] > 0:
            for half_edge in range(graph.first[i], graph.first[i + 1]):
                inflow += max(
                    -graph.sign[half_edge] * face[graph.edge[half_edge], followers[0]], 0.0
                )
            w = max(width[e - inner], inflow)
        for k in followers:
            face[e, k] = w


@bare_kernel
def meet(
    graph: Graph, state: State, blocks: Blocks, active: Mask, two_way: Floats, begin: int, end: int
) -> None:
    """Set how far each node's crowd is a `two_way` one, and its `State.peak_share`.

    In a thin crowd no one is in anyone's way.
    """
    check_widths(blocks)
    for i in chunk(begin, end):
        two_way[i], state.peak_share[i] = 0.0, 1.0
        if state.cell[i, TOTAL] > FOLLOWED and active[i]:
            for k in range(state.density.shape[1]):
                state.start[i, k] = state.density[i, k]
            for b in each_block(blocks):
                put(blocks.density, (i, b), at(blocks.start, (i, b)))
            two_way[i] = min(_meeting(graph, state, blocks, i) / TWO_WAY, 1.0)
            crossing = 0.0 if graph.is_seam[i] else _crossing(graph, blocks, i)
            state.peak_share[i] = 1 - (1 - CROSSING_FLOW) * min(crossing / TWO_WAY, 1.0)


@part
def _meeting(graph: Graph, state: State, blocks: Blocks, i: Index) -> float:
    """The share of the crowd at node i that meets others head-on."""
    meeting = passing = 0.0
    for half_edge in range(graph.first[i], graph.first[i + 1]):
        ahead = back = widest = filled(blocks.density, 0)
        for b in each_block(blocks):
            w, density = at(blocks.face, (graph.edge[half_edge], b)), at(blocks.density, (i, b))
            ahead, back = ahead + max(w, 0) * density, back - min(w, 0) * density
            widest = max(widest, max(w, 0 - w))
        meeting += 2 * min(summed(ahead), summed(back))
        passing += largest(widest)
    return float(meeting / (passing * state.cell[i, TOTAL] + 1e-12))


@part
def _crossing(graph: Graph, blocks: Blocks, i: Index) -> float:
    """1 − |Σ ρ_k exp(2iθ_k)| / Σ ρ_k at node i, with θ_k the headings.

    That is 0 along one axis, in either direction, and 1 for equal streams at right angles.
    """
    real = imaginary = walking = filled(blocks.density, 0)
    for b in each_block(blocks):
        x = y = filled(blocks.density, 0)
        for half_edge in range(graph.first[i], graph.first[i + 1]):
            e = graph.edge[half_edge]
            w = at(blocks.face, (e, b))
            x, y = x + w * graph.vector[e, 0], y + w * graph.vector[e, 1]
        weight = at(blocks.density, (i, b)) / max(x * x + y * y, 1e-30)
        real, imaginary = real + weight * (x * x - y * y), imaginary + weight * x * y * 2
        walking += weight * (x * x + y * y)
    aligned = math.sqrt(np.float64(summed(real)) ** 2 + np.float64(summed(imaginary)) ** 2)
    return 0.0 if summed(walking) < 1e-9 else max(1 - aligned / summed(walking), 0.0)
