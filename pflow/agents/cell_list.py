"""Cell lists: what is near a point, at a cost that does not depend on the size of the site.

Square cells are hashed into a table in proportion to its contents. Neighbouring cells of a row
stay neighbours in the table, so a row is scanned in one go.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from pflow.agents.structs import BODY, GONE, Structs
from pflow.arrays import Floats, Ints, distinct
from pflow.kernels.jit import bare_kernel, part

SPAN = 1.75
"""People's cells are this many to the reach of their forces. Most then look at four rows."""

_ROOMY = 2**16
"""Up to so many buckets are spent on keeping far things out of a cell's bucket."""

BATCH = 8
"""Bodies are looked up so many at a time."""

_NOWHERE = 1e12
"""m"""

_RUN_ON = math.ceil(2 * SPAN) + 2
"""More than the cells of a row that are within reach of a point, however that is rounded."""


@part
def bucket(level: Any, column: Any, row: Any, buckets: int) -> Any:
    """The place of a cell in a table of `buckets`, a power of two."""
    return (column + row * (np.int64(0.618034 * buckets) | 1) + level * 7_919_003) & (buckets - 1)


def _table_size(entries: int) -> int:
    return max(128, 1 << int(entries).bit_length())


class Bins(NamedTuple):
    """Things that do not move: bucket b holds `items[start[b] : start[b + 1]]`."""

    start: Ints
    items: Ints
    size: float

    @staticmethod
    def of_boxes(low: Floats, high: Floats, level: Ints, item: Ints, size: float) -> "Bins":
        """Enter each `item` in every cell of side `size` (m) that its box meets."""
        first = np.floor(low / size).astype(np.int64)
        shape = np.floor(high / size).astype(np.int64) - first + 1
        count = shape.prod(axis=1)
        box = np.repeat(np.arange(len(count)), count)
        row, column = np.divmod(np.arange(len(box)) - (count.cumsum() - count)[box], shape[box, 0])
        buckets = _table_size(min(8 * len(box), max(len(box) // 2, _ROOMY)))
        key = getattr(bucket, "py_func", bucket)(
            level[box].astype(np.int64), first[box, 0] + column, first[box, 1] + row, buckets
        )
        entries = distinct(key << 32 | item[box])
        start = np.append(0, np.bincount(entries >> 32, minlength=buckets).cumsum())
        return Bins(start.astype(np.int32), (entries & 0xFFFFFFFF).astype(np.int32), float(size))


@part
def binned(bins: Bins, level: int, x: float, y: float) -> tuple[int, int]:
    """The range of `bins.items` that holds everything entered at a point."""
    b = bucket(level, math.floor(x / bins.size), math.floor(y / bins.size), len(bins.start) - 1)
    return bins.start[b], bins.start[b + 1]


class CellList(NamedTuple):
    """Everyone's body at one moment, and last the body of no one, which is nowhere.

    Bucket b holds the rows `order[start[b] : start[b + 1]]`. `start` runs on round the table's end,
    and `order` ends in a `BATCH` of no one.
    """

    start: Ints
    order: Ints
    bodies: Structs
    size: float

    @staticmethod
    def of(walkers: Structs, reach: float) -> "CellList":
        count = len(walkers)
        start = np.zeros(_table_size(2 * count) + _RUN_ON, np.uint32)
        order, bodies = np.empty(count + BATCH, np.uint32), np.empty(count + 1, BODY)
        cells = CellList(start, order, bodies, reach / SPAN)
        _sort(walkers, *cells)
        return cells


@bare_kernel
def _sort(walkers: Structs, start: Ints, order: Ints, bodies: Structs, size: float) -> None:
    """A counting sort. Its passes are kept apart so that none waits for the memory of another."""
    buckets, count = len(start) - _RUN_ON, len(walkers)
    for row in range(count):
        body, w = bodies[row], walkers[row]
        body.x, body.y, body.vx, body.vy, body.ex, body.ey = w.x, w.y, w.vx, w.vy, w.ex, w.ey
        body.radius, body.desired, body.impatience = w.radius, w.desired, w.impatience
        body.level, body.state, body.group = -1 if w.is_served else w.level, w.state, w.group
        body.bucket = bucket(w.level, math.floor(w.x / size), math.floor(w.y / size), buckets)
    for row in range(count):
        start[np.uint32(bodies[row].bucket)] += 1
    total = 0
    for b in range(buckets):
        start[b] = total = total + start[b]
    for row in range(count):
        key = np.uint32(bodies[row].bucket)
        start[key] -= 1
        order[start[key]] = row
    for b in range(_RUN_ON):
        start[buckets + b] = start[b] + count
    for k in range(BATCH):
        order[count + k] = count
    body = bodies[count]
    body.vx = body.vy = body.ex = body.ey = body.radius = body.desired = body.impatience = 0.0
    body.x, body.y, body.level, body.state, body.group = _NOWHERE, _NOWHERE, -1, GONE, 0


@part
def rows_round(cells: CellList, y: float, radius: float) -> range:
    """The rows of cells within `radius` (m) of a point, which is at most the reach."""
    return range(math.floor((y - radius) / cells.size), math.floor((y + radius) / cells.size) + 1)


@part
def row_of(cells: CellList, level: int, x: float, row: int, radius: float) -> tuple[Any, Any]:
    """The part of `order` for a `row` of cells, within `radius` (m) of x; it may wrap round."""
    first, last = math.floor((x - radius) / cells.size), math.floor((x + radius) / cells.size)
    b = bucket(level, first, row, len(cells.start) - _RUN_ON)
    begin, end = cells.start[np.uint64(b)], cells.start[np.uint64(b + last - first + 1)]
    return np.int64(begin), np.int64(end)


@bare_kernel
def elbow_room(cells: CellList, level: int, spots: Floats, ignored: int, room: Floats) -> None:
    """Lower `room` to each spot's distance (m) from the nearest body not in the state `ignored`."""
    for s in range(len(spots)):
        x, y, reach = spots[s, 0], spots[s, 1], SPAN * cells.size
        for row in rows_round(cells, y, reach):
            first, last = row_of(cells, level, x, row, reach)
            for k in range(first, last):
                other = cells.bodies[cells.order[k % (len(cells.bodies) - 1)]]
                if other.level == level and other.state != ignored:
                    room[s] = min(room[s], math.sqrt((other.x - x) ** 2 + (other.y - y) ** 2))
