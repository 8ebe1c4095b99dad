"""Local time steps: each cell halves the longest step as often as it needs to be stable."""

import math

import numpy as np

from pflow.arrays import Floats, Ints, Mask
from pflow.continuum.blocks import Blocks, check_widths, each_block
from pflow.continuum.capacity import Gates, edges_of, push_on
from pflow.continuum.state import (
    BACKWARD,
    CEILING,
    DEEPEST,
    FACTOR,
    IN_RATE,
    OUT_RATE,
    Schedule,
    State,
)
from pflow.continuum.streams import BACK, FREE, JAM
from pflow.fem.operators import Graph
from pflow.kernels.jit import bare_kernel, kernel, part
from pflow.kernels.lanes import at, filled, largest
from pflow.kernels.threads import CHUNK, ThreadPool, chunk

COURANT = 0.8
"""The most of its content that a cell may lose in one step at first order."""

_IDLE = 255
"""The depth of a node, edge or gate that is not at work."""


def local_time_steps(
    graph: Graph,
    gates: Gates,
    state: State,
    blocks: Blocks,
    schedule: Schedule,
    interval: float,
    pool: ThreadPool,
) -> tuple[Schedule, int]:
    """The `schedule` with a stable step for every active node, and the steps at depth 0."""
    nodes, edges = len(graph.area), len(graph.ends)
    needed = np.empty(nodes, np.uint32)
    pool.split(nodes, _rates, graph, gates, state, blocks, schedule.active, interval, needed)
    steps = _node_depths(needed, interval, schedule.node_depth, schedule.dt)
    pool.split(edges, _edge_depths, graph.ends, schedule.node_depth, schedule.edge_depth)
    _gate_depths(gates, schedule.edge_depth, schedule.gate_depth)
    depths = schedule.node_depth, schedule.edge_depth, schedule.gate_depth
    kinds = list(zip(depths, schedule.begin, schedule.due, strict=True))
    lists = pool.map(lambda k: _by_depth(*kinds[k]), 3, share=nodes > 2 * CHUNK)
    return schedule._replace(nodes=lists[0], edges=lists[1], gates=lists[2]), steps


@bare_kernel
def _rates(
    graph: Graph,
    gates: Gates,
    state: State,
    blocks: Blocks,
    active: Mask,
    interval: float,
    needed: Ints,
    begin: int,
    end: int,
) -> None:
    """How fast each cell can empty and fill, and the steps `needed` for that; 0 if it is idle."""
    check_widths(blocks)
    cell = state.cell
    for i in chunk(begin, end):
        needed[i] = 0
        if not active[i]:
            continue
        for k in range(state.density.shape[1]):
            state.start[i, k] = state.density[i, k]
        inward = diffusivity = forward = 0.0
        for half_edge in range(graph.first[i], graph.first[i + 1]):
            e, widest = graph.edge[half_edge], filled(blocks.flux, 0)
            for b in each_block(blocks):
                widest = max(widest, at(blocks.face, (e, b)) * -graph.sign[half_edge])
            inward += largest(widest) * push_on(gates, e)
            diffusivity += state.diffusivity[e]
        ground = state.ground[i]
        for b in each_block(blocks):
            outward = filled(blocks.flux, 0)
            for half_edge in range(graph.first[i], graph.first[i + 1]):
                outward += max(
                    at(blocks.face, (graph.edge[half_edge], b)) * graph.sign[half_edge], 0
                )
            forward = max(forward, largest(at(blocks.constants, (ground, b, FREE)) * outward))
        cell[i, CEILING] = blocks.grounds[ground, JAM]
        cell[i, BACKWARD] = blocks.grounds[ground, BACK] * cell[i, FACTOR]
        cell[i, OUT_RATE] = (forward * cell[i, FACTOR] + diffusivity) / graph.area[i]
        cell[i, IN_RATE] = (cell[i, BACKWARD] * inward + diffusivity) / graph.area[i]
        steps = max(cell[i, OUT_RATE], cell[i, IN_RATE]) * interval / COURANT
        needed[i] = math.ceil(min(max(steps, 1.0), 2.0**31))


@part
def _depth(needed: int, steps: int) -> int:
    depth = 0
    while steps << depth < needed and depth < DEEPEST:
        depth += 1
    return depth


@kernel
def _node_depths(needed: Ints, interval: float, depth: Ints, dt: Floats) -> int:
    """Steps double with depth, so choose the odd number at depth 0 that wastes least."""
    needs = np.zeros(257, np.int64)
    for need in needed:
        if need:
            needs[min(need, len(needs) - 1)] += 1
    steps, least = 1, np.inf
    for odd in range(1, 17, 2):
        work = 0.0
        for need in range(1, len(needs)):
            work += needs[need] * (odd << _depth(need, odd)) if needs[need] else 0
        if work < least:
            steps, least = odd, work
    for d in range(len(dt)):
        dt[d] = interval / (steps << d)
    for i in range(len(needed)):
        depth[i] = _depth(needed[i], steps) if needed[i] else _IDLE
    return steps


@bare_kernel
def _edge_depths(ends: Ints, node_depth: Ints, depth: Ints, begin: int, end: int) -> None:
    """An edge steps with its deeper end."""
    for e in chunk(begin, end):
        depth[e] = max(node_depth[ends[e, 0]], node_depth[ends[e, 1]])


@kernel
def _gate_depths(gates: Gates, edge_depth: Ints, depth: Ints) -> None:
    """A gate sums its edges at one moment, so they all take one depth. Gates may share edges."""
    deepened = True
    while deepened:
        deepened = False
        for g in range(len(depth)):
            deepest = -1
            for index in edges_of(gates, g):
                if edge_depth[gates.column[index]] != _IDLE:
                    deepest = max(deepest, edge_depth[gates.column[index]])
            depth[g] = deepest if deepest >= 0 else _IDLE
            for index in edges_of(gates, g):
                if edge_depth[gates.column[index]] < deepest:
                    edge_depth[gates.column[index]], deepened = deepest, True


@kernel
def _by_depth(depth: Ints, begin: Ints, due: Ints) -> Ints:
    """For each depth, list the items at work that are at least so deep; see `Schedule`.

    Each item is written to the end of a list, which grows only if it belongs there. A branch
    would often be mispredicted.
    """
    count = np.zeros(_IDLE + 1, np.int64)
    for d in depth:
        count[d] += 1
    due[-1] = begin[0] = 0
    for d in range(len(due) - 2, -1, -1):
        due[d] = due[d + 1] + count[d]
    for d in range(1, len(due)):  # a depth that adds nothing to the next shares its list
        begin[d] = begin[d - 1] + due[d - 1] * (count[d - 1] > 0)
    order, size = np.empty(begin[-1] + 1, np.uint32), np.uint64(0)
    for item in range(len(depth)):
        order[size] = item
        size += np.uint64(depth[item] != _IDLE)
    for d in range(1, len(due)):
        for index in chunk(begin[d - 1], begin[d]):
            order[size] = item = order[index]
            size += np.uint64(depth[np.uint64(item)] >= d)
    return order
