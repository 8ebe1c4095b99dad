"""∂ρ_k/∂t − ε Δρ_k + ∇·(ρ_k u_k) = 0 over one interval.

A MUSCL-Hancock scheme in which each cell has a time step of its own (Osher and Sanders 1983).
Whatever leaves one cell enters another. A step has five stages:

1. *admit* people from sources, *hand on* those who have reached a target, and *serve* others;
2. *collect* the new densities from what has crossed each cell's faces;
3. *reconstruct* each density within its cell, half a step ahead;
4. work out the *fluxes* across the faces;
5. *throttle* those of each gate to its capacity.
"""

import numpy as np

from pflow.arrays import Floats, Index, Span
from pflow.continuum.blocks import (
    D_DX,
    D_DY,
    HIGH,
    LOW,
    MID,
    SPARE_ROWS,
    Blocks,
    check_widths,
    each_block,
    read,
    reading,
)
from pflow.continuum.capacity import Gates
from pflow.continuum.flux import TINY, fluxes
from pflow.continuum.single_file import SingleFile
from pflow.continuum.state import (
    CEILING,
    DEEPEST,
    EDGES,
    FACTOR,
    GATES,
    IN_RATE,
    NODES,
    OUT_RATE,
    ROOM,
    TOTAL,
    WAITING,
    Inlets,
    Schedule,
    Service,
    State,
    law_of,
)
from pflow.continuum.streams import SPEED, SUPPLY, Laws, Transfers, evaluate
from pflow.continuum.throttling import throttle
from pflow.fem.operators import Graph
from pflow.kernels.jit import bare_kernel, part
from pflow.kernels.lanes import Block, at, filled, lane, lanes_in, largest, put, summed, where
from pflow.kernels.stages import Barrier, span_of, takes_piece
from pflow.kernels.threads import ThreadPool

PIECE = 400
"""The fewest nodes × blocks that are worth another thread's while in one stage."""

SHARED_WORK = 20_000
"""The fewest steps of nodes × blocks for which another thread is woken."""

ABSENT = 1e-14
"""Persons/m² that are only rounding. A stream that is thinner than this in a cell stays put."""

_SAFELY = 1 - 1e-5
"""Of its content that a cell may give, as single precision could round all of it up."""

_DOUBLING = 2 ** np.arange(DEEPEST + 1)


def advance(
    graph: Graph,
    laws: Laws,
    gates: Gates,
    file: SingleFile,
    inlets: Inlets,
    transfers: Transfers,
    service: Service,
    state: State,
    blocks: Blocks,
    schedule: Schedule,
    steps: int,
    pool: ThreadPool,
) -> None:
    """Take `steps` of the longest time step. No sum is split, so threads do not change it."""
    work = steps * blocks.flux.shape[1] * _node_steps(schedule) if pool.threads > 1 else 0
    given = graph, laws, gates, file, inlets, transfers, service, state, blocks, schedule, steps
    state.moved.fill(0)
    blocks.flux.view(np.uint8).fill(0)
    pool.run(pool.threads, _ticks, *given, share=work >= SHARED_WORK)


def _node_steps(schedule: Schedule) -> int:
    """The steps that all the nodes take within one of the longest."""
    due = schedule.due[NODES]
    return int(due[0] + due[1:] @ _DOUBLING)


@bare_kernel
def _ticks(
    graph: Graph,
    laws: Laws,
    gates: Gates,
    file: SingleFile,
    inlets: Inlets,
    transfers: Transfers,
    service: Service,
    state: State,
    blocks: Blocks,
    schedule: Schedule,
    steps: int,
    barrier: Barrier,
) -> None:
    """At each tick of the shortest step, whatever is due ends one step and begins the next."""
    check_widths(blocks)
    assert graph.ends.shape[1] == graph.vector.shape[1] == 2
    assert graph.gradient.shape[1] == graph.gradient.shape[2] == 2 and state.cell.shape[1] == 8
    due = schedule.due
    spare = np.uint32(len(blocks.flux) - SPARE_ROWS * (barrier.thread + 1))
    joining = min(len(inlets.node) + len(transfers.node) + len(service.node), 1)
    deepest = 0
    while due[EDGES, deepest + 1]:
        deepest += 1
    for tick in range((steps << deepest) + 1):
        depth = _depth_due(tick, deepest)
        nodes, gated = due[NODES, depth], due[GATES, depth]
        pieces = max(min(nodes * blocks.flux.shape[1] // PIECE, barrier.threads), 1)

        while tick > 0 and takes_piece(barrier, joining):
            _serve(graph, service, state, schedule, depth)
            _admit(graph, laws, inlets, state, schedule, depth)
            _hand_on(graph, transfers, state, schedule, depth)
        if tick == steps << deepest:
            while takes_piece(barrier, pieces):
                _close(
                    graph, state, blocks, schedule, _due(schedule, NODES, depth, barrier, pieces)
                )
            return
        while takes_piece(barrier, pieces):
            _collect(
                graph, file, state, blocks, schedule, _due(schedule, NODES, depth, barrier, pieces)
            )
        while takes_piece(barrier, pieces):
            _reconstruct(
                graph, state, blocks, schedule, _due(schedule, NODES, depth, barrier, pieces)
            )
        while takes_piece(barrier, pieces):
            span = _due(schedule, EDGES, depth, barrier, pieces)
            fluxes(graph, laws, gates, file, state, blocks, schedule, spare, span)
        while takes_piece(barrier, min(gated, 1)):
            throttle(
                graph, gates, inlets, blocks, schedule, _due(schedule, GATES, depth, barrier, 1)
            )


@part
def _due(schedule: Schedule, kind: int, depth: int, barrier: Barrier, pieces: int) -> Span:
    """This thread's piece of the list of nodes, edges or gates that are due at a `depth`."""
    first, last = span_of(barrier, pieces, schedule.due[kind, depth])
    begin = np.uint64(schedule.begin[kind, depth])
    return begin + first, begin + last


@part
def _depth_due(tick: int, deepest: int) -> int:
    """The least depth whose steps end at `tick`. Those of every greater depth end then too."""
    depth = deepest
    while depth > 0 and (tick >> (deepest - depth)) & 1 == 0:
        depth -= 1
    return depth


@part
def _density(graph: Graph, start: Floats, moved: Floats, i: Index, k: Index) -> Block:
    """ρ_k from what has crossed the node's edges, for a stream or a block of them."""
    left = filled(moved, 0)
    for half_edge in range(graph.first[i], graph.first[i + 1]):
        left += at(moved, (graph.edge[half_edge], k)) * graph.sign[half_edge]
    density = at(start, (i, k)) - left * (1 / graph.area[i])
    return where(density > TINY, density, 0)  # less is rounding


@part
def _collect(
    graph: Graph, file: SingleFile, state: State, blocks: Blocks, schedule: Schedule, span: Span
) -> None:
    """End a step: the new densities, and their speeds."""
    for index in range(span[0], span[1]):
        i, walking = schedule.nodes[index], filled(blocks.moved, 0)
        for b in each_block(blocks):
            density = _density(graph, blocks.start, blocks.moved, i, b)
            put(blocks.density, (i, b), density)
            walking += density
        state.cell[i, TOTAL] = total = state.cell[i, WAITING] + summed(walking)
        place = reading(blocks, state.ground[i], total, state.cell[i, FACTOR])
        for b in each_block(blocks):
            speed = read(blocks, place, b, SPEED)
            if lanes_in(blocks.speed) > 1:
                speed = min(speed, at(blocks.speed_limit, (file.row[i], b)))
            put(blocks.speed, (i, b), speed)


@part
def _close(graph: Graph, state: State, blocks: Blocks, schedule: Schedule, span: Span) -> None:
    """End the interval: the densities, in full precision."""
    lanes, streams = lanes_in(blocks.moved), state.density.shape[1]
    for index in range(span[0], span[1]):
        i = schedule.nodes[index]
        for b in each_block(blocks):
            density, first = _density(graph, blocks.start, blocks.moved, i, b), np.int64(b) * lanes
            for n in range(min(lanes, streams - first)):
                state.density[i, np.uint64(first + n)] = lane(density, n)


@part
def _reconstruct(
    graph: Graph, state: State, blocks: Blocks, schedule: Schedule, span: Span
) -> None:
    """Begin a step: each density's gradient, its value half a step ahead, and its bounds."""
    density, speed, cell, profile = blocks.density, blocks.speed, state.cell, blocks.profile
    for index in range(span[0], span[1]):
        i = schedule.nodes[index]
        step, half = schedule.dt[schedule.node_depth[i]], 0.0 if graph.is_seam[i] else 0.5
        for b in each_block(blocks):
            own, own_speed = at(density, (i, b)), at(speed, (i, b))
            if largest(own) < ABSENT:
                put(profile, (i, b, LOW), 0)
                put(profile, (i, b, HIGH), 0)
                continue
            d_dx = d_dy = gain = above = below = filled(density, 0)
            for half_edge in range(graph.first[i], graph.first[i + 1]):
                j, e, sign = (
                    graph.neighbour[half_edge],
                    graph.edge[half_edge],
                    graph.sign[half_edge],
                )
                rise, side = at(density, (j, b)) - own, np.uint8(sign < 0)
                d_dx += rise * graph.gradient[e, side, 0]
                d_dy += rise * graph.gradient[e, side, 1]
                above, below = max(above, rise), min(below, rise)
                flows = own * own_speed + at(density, (j, b)) * at(speed, (j, b))
                gain += rise * state.diffusivity[e] - at(blocks.face, (e, b)) * flows * 0.5 * sign
            # No new extremum, and no more at the faces than the cell can give in this step.
            play, most = min(above, 0 - below), _SAFELY / max(cell[i, OUT_RATE] * step, 0.5)
            put(profile, (i, b, MID), own + gain * (step / (2 * graph.area[i])))
            put(profile, (i, b, D_DX), d_dx * half)
            put(profile, (i, b, D_DY), d_dy * half)
            put(profile, (i, b, LOW), where(own > ABSENT, own - play, 0))
            put(profile, (i, b, HIGH), where(own > ABSENT, min(own + play, own * most), 0))
        room = max(cell[i, CEILING] - cell[i, TOTAL], 0.0)
        cell[i, ROOM] = room / (cell[i, IN_RATE] * step + TINY)


@part
def _room(graph: Graph, state: State, i: int) -> float:
    """The persons who still fit into a cell."""
    room = state.cell[i, CEILING] - state.cell[i, WAITING]
    for k in range(state.density.shape[1]):
        room -= _density(graph, state.start, state.moved, i, k)
    return float(max(room, 0.0) * graph.area[i])


@part
def _admit(
    graph: Graph, laws: Laws, inlets: Inlets, state: State, schedule: Schedule, depth: int
) -> None:
    """Let in what the sources offer, as far as the supply and the room in each cell allow."""
    cell = state.cell
    for n in range(len(inlets.node)):
        i, k = inlets.node[n], inlets.stream[n]
        if inlets.offer[n] > 0 and schedule.node_depth[i] >= depth:
            supply = evaluate(laws, law_of(state, i, k), SUPPLY, cell[i, TOTAL]) * cell[i, FACTOR]
            inlets.rate[n] = min(inlets.offer[n], inlets.width[n] * supply)
            rate = inlets.rate[n] * inlets.granted[n]
            persons = min(rate * schedule.dt[schedule.node_depth[i]], _room(graph, state, i))
            state.start[i, k] += persons / graph.area[i]
            inlets.taken[n] += persons


@part
def _hand_on(
    graph: Graph, transfers: Transfers, state: State, schedule: Schedule, depth: int
) -> None:
    """Move whoever has reached a target into the streams of their next legs, where they stand."""
    for n in range(len(transfers.node)):
        i, k = transfers.node[n], transfers.stream[n]
        if transfers.is_open[n] and schedule.active[i] and schedule.node_depth[i] >= depth:
            arrived = _density(graph, state.start, state.moved, i, k)
            if arrived > 0:
                state.start[i, k] -= arrived
                for onward in range(len(transfers.handed)):
                    state.start[i, onward] += arrived * transfers.share[k, onward]
                transfers.handed[k] += arrived * graph.area[i]
                transfers.handed_at[n] += arrived * graph.area[i]


@part
def _serve(graph: Graph, service: Service, state: State, schedule: Schedule, depth: int) -> None:
    """Take out whoever has stepped off a service point's line, and put back those who are done."""
    for is_done in (False, True):
        for n in range(len(service.node)):
            i = service.node[n]
            if not schedule.active[i] or schedule.node_depth[i] < depth:
                continue
            for k in range(service.held.shape[1]):
                if is_done:
                    done = service.rate[n, k] * schedule.dt[schedule.node_depth[i]]
                    persons = -min(done, service.held[n, k], _room(graph, state, i))
                else:
                    moved = service.sign[n] * state.moved[service.edge[n], k]
                    there = _density(graph, state.start, state.moved, i, k) * graph.area[i]
                    persons = min(max(moved - service.booked[n, k], 0.0), there)
                    service.booked[n, k] = moved
                    service.taken[n, k] += persons
                state.start[i, k] -= persons / graph.area[i]
                service.held[n, k] += persons
