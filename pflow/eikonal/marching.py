"""One pass of fast marching: nodes take their final time in order, each from those before it."""

import math
from typing import Any, NamedTuple

import numpy as np

from pflow.arrays import Floats, Index, Ints, Mask
from pflow.eikonal.stencil import Stencil, may_step
from pflow.eikonal.subdomains import HALVES, INTERFACE, Subdomains
from pflow.fem.operators import Graph, offset
from pflow.kernels.jit import bare_kernel, kernel, part
from pflow.kernels.stages import Barrier, piece_of, takes_piece
from pflow.kernels.threads import ThreadPool

_TRIAL, _VISCOSITY, _DRAG, _LOAD, _BASE, _HEIGHT, _SIDEWAYS = range(7)
"""The row of a node on the front: its time so far, δ/m, its equation s² + drag·T = load, and its
best plane so far, T = base + height·u with s² = sideways + u²."""

_AHEAD, _BEHIND = 0, 1
"""The rows that stand for every node that the front has yet to reach, and that it has passed."""

_START, _SIZE, _USED, _ARRIVED = range(4)
"""What is counted for a subdomain: where its rows begin, how many are in its heap and how many ever
were, and the wanted nodes that it has passed."""

_UNTIL, _MISSING, _LAST_STAGE = range(3)
"""What holds for a round: the time to march to, the wanted nodes yet to pass, and the end."""


class Boundary(NamedTuple):
    """Where a march begins: at each `node`, T is at most its `time` (s)."""

    node: Ints
    time: Floats


class Pass(NamedTuple):
    """One pass's givens at the nodes, and its results `time` (s) and `slope` (s/m)."""

    least_delta: float
    raised: Floats
    stretch: Floats
    toll: Floats
    slowness: Floats
    uphill_term: Floats
    shut: Ints
    wanted: Mask
    is_confined: bool
    """To the nodes `wanted`, as if the others were walls."""
    time: Floats
    slope: Floats


class _Front(NamedTuple):
    """The nodes that have a time which may still fall. Each has a row, in its subdomain's heap.

    Rows are used again, so only as many are ever touched as the front is long.
    """

    subdomain: Ints
    row_of: Ints
    node_of: Ints
    rows: Floats
    heap: Ints
    key: Floats
    place: Ints
    counts: Ints
    round: Floats


def march(
    graph: Graph,
    stencil: Stencil,
    subdomains: Subdomains,
    given: Pass,
    boundary: Boundary,
    pool: ThreadPool,
) -> None:
    """March from the `boundary` until every node that is wanted has its time, or none is left."""
    front = _Front(subdomains.subdomain, *_room(len(graph.area), len(subdomains.sizes)))
    is_parted = subdomains.window < np.inf
    pool.run(HALVES, _march, graph, stencil, subdomains, given, boundary, front, share=is_parted)


@part
def _rise(rows: Floats, row: Index, base: float, height: float, sideways: float) -> float:
    """The u of a plane that meets the node's equation, or 0 if none rises."""
    drag = rows[row, _DRAG]
    half = drag * height / 2
    return math.sqrt(half * half + max(rows[row, _LOAD] - drag * base - sideways, 0.0)) - half


@part
def _keep(rows: Floats, row: Index, base: float, height: float, sideways: float) -> None:
    rows[row, _BASE], rows[row, _HEIGHT], rows[row, _SIDEWAYS] = base, height, sideways


@part
def _along_edge(rows: Floats, row: Index, now: float, conductance: float, length: float) -> float:
    """The node's time once it feels the drag of a neighbour at T = `now`, or walks to it."""
    rows[row, _DRAG] += rows[row, _VISCOSITY] * conductance
    rows[row, _LOAD] += rows[row, _VISCOSITY] * conductance * now
    best = rows[row, _TRIAL]
    if best < np.inf:
        base, height = rows[row, _BASE], rows[row, _HEIGHT]
        best = min(best, base + height * _rise(rows, row, base, height, rows[row, _SIDEWAYS]))
    straight = now + length * _rise(rows, row, now, length, 0.0)
    if straight < best:
        _keep(rows, row, now, length, 0.0)
    return min(straight, best)


@part
def _across_triangle(
    graph: Graph,
    rows: Floats,
    row: Index,
    best: float,
    to_i: tuple[float, float],
    to_b: Index,
    at_a: float,
    at_b: float,
) -> float:
    """The lesser of `best` and the time of node i by a ray that passes between a and b."""
    (x, y), (bx, by), inverse = to_i, offset(graph, to_b), 1.0 / graph.length[graph.edge[to_b]]
    ahead, height = (x * bx + y * by) * inverse, abs(x * by - y * bx) * inverse
    along = (at_b - at_a) * inverse
    base = at_a + along * ahead
    rise = _rise(rows, row, base, height, along * along)
    if 0 <= (ahead * rise - height * along) * inverse < rise and base + height * rise < best:
        _keep(rows, row, base, height, along * along)
        return base + height * rise
    return best


@part
def _sift_up(front: _Front, start: Index, row: Index, time: float) -> None:
    heap, key, place = front.heap, front.key, front.place
    hole, one = np.uint64(place[row]), np.uint64(1)
    while key[start + (hole >> one)] > time:
        above = start + (hole >> one)
        heap[start + hole], key[start + hole] = heap[above], key[above]
        place[heap[above]] = hole
        hole >>= one
    heap[start + hole], key[start + hole], place[row] = row, time, hole


@part
def _pop(front: _Front, subdomain: Index) -> Index:
    """Take the earliest row off a subdomain's binary heap, leaving it past the end to be reused."""
    heap, key, place, one = front.heap, front.key, front.place, np.uint64(1)
    start, end = front.counts[subdomain, _START], front.counts[subdomain, _SIZE]
    first, last, time = heap[start + one], heap[start + end], key[start + end]
    key[start + end] = np.inf
    hole, child = one, one + one
    while child < end:
        child += np.uint64(key[start + child + one] < key[start + child])
        heap[start + hole], key[start + hole] = heap[start + child], key[start + child]
        place[heap[start + hole]] = hole
        hole, child = child, child + child
    place[last] = hole
    _sift_up(front, start, last, time)
    heap[start + end], key[start + end], front.counts[subdomain, _SIZE] = first, np.inf, end - one
    return first


@part
def _earliest(front: _Front, subdomain: Index) -> float:
    return front.key[front.counts[subdomain, _START] + np.uint64(1)]


@part
def _enter(front: _Front, given: Pass, area: Floats, i: Index) -> None:
    """Give node i a row."""
    counts, subdomain, rows = front.counts, front.subdomain[i], front.rows
    size = counts[subdomain, _SIZE] = counts[subdomain, _SIZE] + np.uint64(1)
    at = counts[subdomain, _START] + size
    if size > counts[subdomain, _USED]:
        front.heap[at], counts[subdomain, _USED] = at, size
    row, m = front.heap[at], given.stretch[i]
    delta = m * max(given.least_delta, given.raised[i])
    front.row_of[i], front.node_of[row], front.place[row] = row, i, size
    rows[row, _TRIAL], rows[row, _VISCOSITY] = np.inf, delta / area[i]
    rows[row, _DRAG], rows[row, _LOAD] = 0.0, (m * given.slowness[i]) ** 2
    rows[row, _LOAD] += delta * m * given.uphill_term[i]


@part
def _lower(front: _Front, given: Pass, i: Index, best: float, now: float) -> None:
    row = front.row_of[i]
    if best < front.rows[row, _TRIAL]:
        front.rows[row, _TRIAL] = best = max(best, now * (1 + 1e-12))
        _sift_up(front, front.counts[front.subdomain[i], _START], row, best + given.toll[i])


@kernel
def _room(nodes: int, subdomains: int) -> tuple[Any, ...]:
    """The arrays of a `_Front`. NumPy would ask for huge pages, of which little would be used."""
    size = nodes + 4 * subdomains
    return (
        np.empty(nodes, np.uint32),
        np.empty(size, np.uint32),
        np.empty((size, 7)),
        np.empty(size, np.uint32),
        np.empty(size),
        np.empty(size, np.uint32),
        np.zeros((subdomains, 16), np.uint64),  # a cache line apart
        np.zeros(3),
    )


@part
def _start(
    front: _Front, area: Floats, subdomains: Subdomains, given: Pass, boundary: Boundary
) -> None:
    front.rows[_AHEAD, _TRIAL], front.rows[_BEHIND, _TRIAL] = np.inf, -np.inf
    start = 4
    for subdomain in range(len(subdomains.sizes)):
        front.counts[subdomain, _START], front.key[start], front.key[start + 1] = (
            start,
            -np.inf,
            np.inf,
        )
        start += subdomains.sizes[subdomain] + 2
    missing = 0
    for i in range(len(area)):
        given.time[i] = np.inf
        front.row_of[i] = _BEHIND if given.is_confined & (not given.wanted[i]) else _AHEAD
        missing += given.wanted[i]
    front.round[_MISSING], front.round[_LAST_STAGE] = missing, np.inf
    for n in range(len(boundary.node)):
        i, time = boundary.node[n], boundary.time[n]
        if time < front.rows[front.row_of[i], _TRIAL]:
            if front.row_of[i] == _AHEAD:
                _enter(front, given, area, i)
            front.rows[front.row_of[i], _LOAD] = (given.stretch[i] * given.slowness[i]) ** 2
            _keep(front.rows, front.row_of[i], time, 0.0, 0.0)
            _lower(front, given, i, time, 0.0)


@bare_kernel
def _march(
    graph: Graph,
    stencil: Stencil,
    subdomains: Subdomains,
    given: Pass,
    boundary: Boundary,
    front: _Front,
    barrier: Barrier,
) -> None:
    """By turns the interface, and both halves side by side up to the interface's next time."""
    # The compiler learns the arrays' widths from this, and finds their entries faster.
    assert front.rows.shape[1] == 7 and front.counts.shape[1] == 16
    assert graph.vector.shape[1] == stencil.beside.shape[1] == stencil.far.shape[1] == 2
    while takes_piece(barrier, 1):
        _start(front, graph.area, subdomains, given, boundary)
    stage = 0
    while stage < front.round[_LAST_STAGE]:
        stage += 1
        pieces = 1 if stage % 2 else HALVES
        while takes_piece(barrier, pieces):
            half, missing, arrived = piece_of(barrier), front.round[_MISSING], 0
            if pieces == 1:
                missing -= front.counts[0, _ARRIVED] + front.counts[1, _ARRIVED]
            while arrived < missing:
                subdomain = _next_subdomain(front, half if pieces > 1 else INTERFACE)
                if subdomain < 0:
                    break
                node = _pass_one(graph, stencil, given, front, np.uint64(subdomain))
                arrived += given.wanted[node]
            if pieces == 1:
                _end_round(front, subdomains.window, missing - arrived, stage)
            else:
                front.counts[half, _ARRIVED] = arrived


@part
def _next_subdomain(front: _Front, turn: int) -> int:
    """The subdomain whose earliest node is due in a half's or the interface's `turn`, or −1."""
    if turn < INTERFACE:
        until = min(front.round[_UNTIL], _earliest(front, INTERFACE + turn))
        return turn if _earliest(front, turn) < until else -1
    subdomain = INTERFACE + (_earliest(front, INTERFACE + 1) < _earliest(front, INTERFACE))
    time = _earliest(front, subdomain)
    return (
        subdomain if time < np.inf and time <= min(_earliest(front, 0), _earliest(front, 1)) else -1
    )


@part
def _end_round(front: _Front, window: float, missing: float, stage: int) -> None:
    now = min(_earliest(front, 0), _earliest(front, 1))
    interface = min(_earliest(front, INTERFACE), _earliest(front, INTERFACE + 1))
    front.round[_UNTIL], front.round[_MISSING] = min(now + window, interface), missing
    if missing == 0 or now == np.inf:
        front.round[_LAST_STAGE] = stage


@part
def _pass_one(
    graph: Graph, stencil: Stencil, given: Pass, front: _Front, subdomain: Index
) -> Index:
    """Fix the time of a subdomain's earliest node a, lower its neighbours', and return a."""
    rows, row_of, time, shut = front.rows, front.row_of, given.time, given.shut
    now, row = _earliest(front, subdomain), _pop(front, subdomain)
    a = front.node_of[row]
    time[a], row_of[a] = now, _BEHIND
    given.slope[a] = math.sqrt(max(rows[row, _LOAD] - rows[row, _DRAG] * rows[row, _TRIAL], 1e-12))

    for half_edge in range(graph.first[a], graph.first[a + 1]):
        i = graph.neighbour[half_edge]
        best = rows[row_of[i], _TRIAL]
        if best <= now or not may_step(shut, i, a):
            continue
        if stencil.is_link[half_edge]:
            if best == np.inf:
                _enter(front, given, graph.area, i)
            e = graph.edge[half_edge]
            best = _along_edge(rows, row_of[i], now, graph.conductance[e], graph.length[e])
        for hand in range(2):
            to_b = np.uint64(np.int64(half_edge) + stencil.beside[half_edge, hand])
            b = graph.neighbour[to_b]
            if time[b] < np.inf and best < np.inf and may_step(shut, i, b):
                to_i = offset(graph, half_edge)
                best = _across_triangle(graph, rows, row_of[i], best, to_i, to_b, now, time[b])
        _lower(front, given, i, best, now)

    for w in range(stencil.far_first[a], stencil.far_first[a + 1]):
        to_b, onward = stencil.far[w, 0], stencil.far[w, 1]
        b, i = graph.neighbour[to_b], graph.neighbour[onward]
        best = rows[row_of[i], _TRIAL]
        if (
            now < best < np.inf
            and time[b] < np.inf
            and may_step(shut, i, a)
            and may_step(shut, i, b)
        ):
            (x, y), (dx, dy) = offset(graph, to_b), offset(graph, onward)
            to_i = x + dx, y + dy
            best = _across_triangle(graph, rows, row_of[i], best, to_i, to_b, now, time[b])
            _lower(front, given, i, best, now)
    return a
