"""Where the points of a mesh go: the size wanted at each place, and points at that spacing."""

from typing import Any

import numpy as np
import shapely
from scipy import sparse
from scipy.spatial import KDTree
from shapely.geometry.base import BaseGeometry

from pflow.arrays import Floats, Mask
from pflow.mesh.delaunay import Skeleton, cotangents
from pflow.plan.geometry import Walls, along, left_of, norm, point_at, ranks, sample, segments_of
from pflow.triangles import Triangles, sides

GROWTH = 0.25
"""Metres of edge length gained per metre away from a fine spot."""

Lines = tuple[tuple[BaseGeometry, float], ...]
"""Lines, each with the edge length (m) wanted on it."""

_HEXAGON = np.array([[1, 0], [0, 1], [-1, 1], [-1, 0], [0, -1], [1, -1]])


class Sizes:
    """The edge length (m) wanted at any point: `fine` on `segments`, growing to `coarse`."""

    def __init__(self, coarse: float, segments: Floats, fine: Floats) -> None:
        self.coarse = coarse
        matters = fine < coarse
        spots, owner = sample(segments[matters], fine[matters])
        fine = fine[matters][owner]
        self.finest = float(fine.min(initial=coarse))
        grade = np.floor(2 * np.log2(coarse / fine) + 0.01)
        self._grades = [(KDTree(spots[grade == g]), fine[grade == g]) for g in np.unique(grade)]
        self._grades.reverse()  # the finest first, which spares the others some points

    def __call__(self, points: Floats, most: float = np.inf) -> Floats:
        """Sizes above the `most` (m) are given as that."""
        size = np.full(len(points), most := min(self.coarse, most))
        for tree, fine in self._grades:
            if len(at := np.flatnonzero(size > fine.min())):
                reach = (most - fine.min()) / GROWTH + fine.max()
                distance, spot = tree.query(points[at], distance_upper_bound=reach)
                there = fine[spot.clip(max=len(fine) - 1)]
                grown = there + GROWTH * np.maximum(distance - there / 2, 0)
                size[at] = np.minimum(size[at], grown)
        return size


def sizes_round(skeleton: Skeleton, lines: Lines, passages: Lines, size: float) -> Sizes:
    """For a floor whose open space has cells of some `size` (m)."""
    # Small details are approached by long thin triangles, which cost far less than tiny ones.
    segments = [skeleton.segments, shapely.get_coordinates([s for s, _ in passages])]
    fine: list[Any] = [
        np.maximum(2 * norm(along(skeleton.segments)), size / 2),
        [s for _, s in passages],
    ]
    for shape, step in lines:
        segments.append(segments_of(shape))
        fine.append(np.full(len(segments[-1]), step))
    spots = np.concatenate([np.reshape(part, (-1, 2, 2)) for part in segments])
    return Sizes(size, spots, np.concatenate(fine))


def divided(skeleton: Skeleton, sizes: Sizes, whole: Mask | bool = False) -> Skeleton:
    """The skeleton with its edges, but for the `whole` ones, cut to the wanted size."""
    segments = skeleton.segments
    length = norm(along(segments))
    steps = np.ceil(length / max(sizes.finest, sizes.coarse / 6) * 1.01).astype(int)
    edge, rank = ranks(steps)
    cells = (length / steps)[edge] / sizes(point_at(segments[edge], (rank + 0.5) / steps[edge]))
    total = np.bincount(edge, cells)
    count = np.where(whole, 1, np.ceil(total - 0.2137).clip(1)).astype(int)
    cut, number = ranks(count - 1)
    wanted = (np.cumsum(total) - total)[cut] + (number + 1) * (total / count)[cut]
    reached = np.interp(wanted, np.append(0, np.cumsum(cells)), np.arange(len(cells) + 1))
    return skeleton.split(cut, (reached - (np.cumsum(steps) - steps)[cut]) / steps[cut])


def _axis(walls: Walls, marks: Floats, centre: Floats) -> Floats:
    """A direction that turns with the plan: along most of its walls, and the longer way."""
    step = along(walls.segments) @ np.array([1, 1j])
    offsets = (np.concatenate([walls.segments[:, 0], marks]) - centre) @ np.array([1, 1j])
    squareness = (step**4 / abs(step) ** 2).sum()
    if abs(squareness) < 1e-3 * (abs(step) ** 2).sum():
        squareness = offsets.sum() ** 4
    direction = np.exp(1j * np.angle(squareness) / 4)
    if ((offsets / direction) ** 2).real.sum() < 0:
        direction *= 1j
    return np.array([direction.real, direction.imag])


def lattice(
    walls: Walls, skeleton: Skeleton, sizes: Sizes, marks: Floats
) -> tuple[Floats, Floats, Floats]:
    """Points of nested triangular lattices, each as fine as wanted, clear of the skeleton.

    The lattices are tied to the plan's centroid and axis, so they move and turn with it. The
    points come in three sets: those near the skeleton, a fringe round them, and all the rest.
    """
    centre = np.array(walls.area.centroid.coords[0])
    axis = _axis(walls, marks, centre)
    basis = np.array([axis, axis / 2 + left_of(axis) * np.sqrt(0.75)])
    segments = skeleton.segments
    lengths = norm(along(segments))
    on_edges, edge = sample(segments, lengths / 5)
    edges = KDTree(on_edges)
    radius = norm(skeleton.points - centre).max()
    halvings = max(0, int(np.ceil(np.log2(radius / sizes.coarse / 8))))
    spacing = sizes.coarse * 2.0**halvings
    cells = np.mgrid[-11:12, -11:12].reshape(2, -1).T
    is_new = np.ones(len(cells), dtype=bool)
    found = []
    while len(cells):
        points = centre + spacing * cells @ basis
        bound = 1.2 * spacing + sizes.coarse / 6
        inside = walls.contain(points)
        if spacing <= sizes.coarse:
            size = sizes(points, most=spacing * 1.41)
            is_wanted, stays = size < spacing * 1.41, size < spacing * (0.705 + 0.6 * GROWTH)
            is_wanted &= is_new & inside
            at = np.flatnonzero(is_wanted | stays & ~inside)
            distance, nearest = edges.query(points[at], distance_upper_bound=bound)
            wall_step = lengths[edge[nearest.clip(max=len(edge) - 1)]]
            is_wanted[at] &= distance > 0.577 * np.maximum(size[at], wall_step)
            found.append(points[is_wanted])
        else:
            stays, at = np.ones(len(points), bool), np.flatnonzero(~inside)
            distance, _ = edges.query(points[at], distance_upper_bound=bound)
        stays[at] &= inside[at] | (distance < bound)
        cells = 2 * cells[stays]
        if spacing / 2 * 1.41 <= sizes.finest:
            break
        around = (cells[:, None] + _HEXAGON).reshape(-1, 2)
        _, once = np.unique(around[:, 0] * 2**32 + around[:, 1], return_index=True)
        is_new = np.arange(len(cells) + len(once)) >= (len(cells) if found else 0)
        cells, spacing = np.concatenate([cells, around[once]]), spacing / 2
    points = np.concatenate(found) if found else np.empty((0, 2))
    depth = edges.query(points, distance_upper_bound=9 * sizes.coarse)[0] / sizes.coarse
    return points[depth < 6.1], points[(depth >= 6.1) & (depth < 8.1)], points[depth >= 8.1]


def smoothed(mesh: Triangles, count: int, walls: Walls) -> Floats:
    """The last `count` points, each drawn towards the middle of its neighbours."""
    edges, total = sides(mesh.triangles), len(mesh.points)
    fixed = total - count
    cot = cotangents(mesh.points[mesh.triangles], mesh.points[edges])
    weights = sparse.csr_array((cot.ravel(), tuple(edges.reshape(-1, 2).T)), shape=(total, total))
    # A diagonal of no weight could as well be the other one, so it has no say.
    links = ((weights + weights.T)[fixed:] > 1e-3).astype(float)
    degree = links.sum(axis=1)[:, None]
    points = mesh.points.copy()
    for _ in range(4):
        points[fixed:] += 0.8 * (links @ points - degree * points[fixed:]) / np.maximum(degree, 1)
    moved = fixed + np.flatnonzero(norm(points - mesh.points)[fixed:] > 1e-4)
    strayed = moved[~walls.contain(points[moved])]
    points[strayed] = mesh.points[strayed]
    return points[fixed:]
