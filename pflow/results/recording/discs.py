"""The weights of the mean density over a disc that does not reach through walls.

The mean round patch d is Σᵢ wᵢ nᵢ / Σᵢ wᵢ Aᵢ, in persons/m², where patch i holds nᵢ persons on
Aᵢ m². Its weight is the share of it that lies within the disc's radius R (m):

    wᵢ = clip(½ − (rᵢ − R) / √Aᵢ, 0, 1),    rᵢ = max(straight line, shortest path / `DETOUR`)

Both distances are between the patches' centres, and the path goes from neighbour to neighbour.
"""

import math
from typing import NamedTuple

import numpy as np

from pflow.arrays import Floats, Index, Ints
from pflow.kernels.jit import bare_kernel, kernel, part
from pflow.kernels.threads import chunk

DETOUR = 1.25
"""By how much a path along edges may exceed the straight line without counting as a detour."""

_BYTE = 255


class Discs(NamedTuple):
    """The weights as a sparse matrix with a row for each disc, in two bytes for each entry.

    Row d is `terms[first[d]:first[d + 1]]`. A term is (step, 255 w): its patch is that of the
    term before plus `step`, from `lowest[d]` up to `highest[d]`. A gap of over 255 patches is
    bridged by terms with w = 0, whose step counts 255 times. `total[d]` is Σ 255 w A, in m².
    """

    first: Ints
    lowest: Ints
    highest: Ints
    terms: Ints
    total: Floats


@kernel
def discs_round(
    first: Ints, linked: Ints, centre: Floats, area: Floats, radius: float, begin: int, end: int
) -> tuple[Ints, Ints, Ints, Ints, Floats]:
    """The fields of `Discs` for patches `begin:end`; `first` and `linked` list neighbours."""
    starts, lowest = np.zeros(end - begin + 1, np.uint32), np.empty(end - begin, np.uint32)
    highest = np.empty(end - begin, np.uint32)
    terms, size, total = np.empty((40 * (end - begin), 2), np.uint8), 0, np.zeros(end - begin)
    listed, found = np.zeros(len(area), np.uint32), np.empty(len(area) + 1, np.int64)
    distances = np.empty((len(found), 3))
    for disc in range(end - begin):
        count = _search(first, linked, centre, area, radius, begin + disc, listed, found, distances)
        inside = 0
        for at in range(1, count + 1):  # an insertion sort, by patch, of those with a share
            i, listed[found[at]] = found[at], 0
            distance = max(distances[at, _STRAIGHT], distances[at, _WALK] / DETOUR)
            beyond = (distance - radius) / math.sqrt(area[i])
            share = round(min(0.5 - beyond, 1.0) * _BYTE)
            if share > 0:
                total[disc] += share * area[i]
                hole, inside = inside, inside + 1
                while hole > 0 and found[hole - 1] > i << 8:
                    found[hole], hole = found[hole - 1], hole - 1
                found[hole] = i << 8 | share
        last = lowest[disc] = found[0] >> 8
        most = size + 2 * inside + len(area) // _BYTE**2
        if most > len(terms):
            terms = np.concatenate((terms, np.empty((most, 2), np.uint8)))
        for at in range(inside):
            step, last = (found[at] >> 8) - last, found[at] >> 8
            while step > _BYTE:
                terms[size, 0], terms[size, 1] = min(step // _BYTE, _BYTE), 0
                step, size = step - terms[size, 0] * _BYTE, size + 1
            terms[size, 0], terms[size, 1] = step, found[at] & _BYTE
            size += 1
        starts[disc + 1], highest[disc] = size, last
    return starts, lowest, highest, terms[:size].copy(), total


_STRAIGHT, _WALK, _EXPANDED = range(3)
"""Columns of `distances` (m): the straight line, the best path, and the path when last expanded."""


@part
def _search(
    first: Ints,
    linked: Ints,
    centre: Floats,
    area: Floats,
    radius: float,
    middle: int,
    listed: Ints,
    found: Ints,
    distances: Floats,
) -> int:
    """Find the shortest paths from `middle` to the patches near it, and return their number.

    The patches go in `found[1:]` and the lengths in the same rows of `distances`. `listed` gives
    each patch's row, or 0. A patch is expanded again whenever its path gets shorter.
    """
    found[1], listed[middle], count = middle, 1, 1
    distances[1, _STRAIGHT], distances[1, _WALK], distances[1, _EXPANDED] = 0.0, 0.0, np.inf
    at = 1
    while at <= count:
        i, walk, again = np.uint64(found[at]), distances[at, _WALK], at + 1
        reach = radius + math.sqrt(area[i]) / 2
        if (
            walk < min(distances[at, _EXPANDED], DETOUR * reach)
            and distances[at, _STRAIGHT] < reach
        ):
            distances[at, _EXPANDED] = walk
            for link in range(first[i], first[i + 1]):
                j = linked[link]
                if listed[j] == 0:
                    count += 1
                    found[count], listed[j] = j, count
                    distances[count, _STRAIGHT] = _distance(centre, np.uint64(middle), j)
                    distances[count, _WALK] = distances[count, _EXPANDED] = np.inf
                other, path = listed[j], walk + _distance(centre, i, j)
                if path < distances[other, _WALK] - 1e-9:
                    distances[other, _WALK], again = path, min(again, other)
        at = again
    return count


@part
def _distance(centre: Floats, a: Index, b: Index) -> float:
    return math.sqrt((centre[a, 0] - centre[b, 0]) ** 2 + (centre[a, 1] - centre[b, 1]) ** 2)


@bare_kernel
def average(discs: Discs, persons: Floats, changes: Ints, mean: Floats) -> None:
    """Into `mean`, the persons/m² in each disc, from the `persons` in each patch.

    `changes[i]` counts the patches before i that have changed. A disc with none keeps its mean.
    """
    for disc in range(len(discs.total)):
        if changes[discs.lowest[disc]] == changes[discs.highest[disc] + np.uint64(1)]:
            continue
        patch, weighted = np.uint64(discs.lowest[disc]), 0.0
        for index in chunk(discs.first[disc], discs.first[disc + 1]):
            step, share = discs.terms[index, 0], discs.terms[index, 1]
            patch += np.uint64(step) * np.uint64(1 if share else _BYTE)
            weighted += np.float64(share) * persons[patch]
        mean[disc] = weighted / discs.total[disc]
