"""The triangle mesh of a whole building."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import shapely
from scipy.spatial import KDTree
from shapely.geometry.base import BaseGeometry

from pflow.arrays import Floats, Ints, Mask, distinct
from pflow.plan.geometry import TOUCH, Walls, along, cross, dot, foot, norm, sample, segments_of
from pflow.plan.place import Place
from pflow.triangles import edge_keys, edges_of, sides

_BATCH = 2**13
"""Triangles that are worked on at once, to bound the memory."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Mesh:
    """Delaunay triangles on every level, with no angle above 90° opposite a wall.

    `points` (n, 2) are in each level's local metres, and `triangles` (t, 3) run counter-clockwise.
    `level` (n,) indexes `Building.levels`. Where a stair meets a floor each has its own points, and
    `node` (n,) gives both the same unknown; nodes are numbered 0, 1, ... so that neighbours are
    close in memory. `size` (m) is the edge length in open space. `walkable` is each level's
    area; it only speeds up `integrals`.
    """

    points: Floats
    triangles: Ints
    level: Ints
    node: Ints
    size: float
    walkable: tuple[BaseGeometry, ...] = field(default=(), repr=False)

    def edges_on(self, line: Place) -> Ints:
        """The (e, 2) pairs of points whose edges make up `line`, each along its direction."""
        segments, triangles = segments_of(line.shape), self.triangles[self.triangles_near(line)]
        edges = edges_of(distinct(edge_keys(sides(triangles))))
        ends = self.points[edges]
        tree = shapely.STRtree(shapely.points(ends.mean(axis=1)))
        segment, edge = tree.query(shapely.linestrings(segments), "dwithin", 2 * TOUCH)
        step, direction = along(ends[edge]), along(segments[segment])
        is_along = abs(cross(step, direction)) < 4 * TOUCH * (norm(direction) + norm(step))
        ahead = dot(ends[edge].mean(axis=1) - segments[segment, 0], direction)
        order = np.lexsort((ahead, segment))
        order = order[is_along[order]]
        order = order[np.sort(np.unique(edge[order], return_index=True)[1])]
        found = edges[edge[order]]
        return np.where(dot(step, direction)[order, None] > 0, found, found[:, ::-1])

    def triangles_near(self, line: Place) -> Ints:
        """Some triangles, among them all that touch `line`."""
        return distinct(self._patch(line.level).near(segments_of(line.shape))[1])

    def triangles_round(self, area: Place) -> Ints:
        """Some triangles, among them all that touch `area`."""
        patch = self._patch(area.level)
        return patch.triangles[patch.round(area.shape, 1.001 * patch.reach)]

    def integrals(self, area: Place) -> tuple[Ints, Floats]:
        """The points whose hat function φ meets `area`, and ∫ φ over the area for each, in m²."""
        patch, shape = self._patch(area.level), area.shape
        shapely.prepare(shape)
        outline = segments_of(shape)
        if self.walkable:
            outline = outline[~patch.walls.cover(outline)]
        segment, near = patch.near(outline)
        cut = distinct(near[_cuts(outline[segment], self.points[self.triangles[near]])])
        near = patch.round(shape, 0.0)
        whole = patch.triangles[near[shapely.intersects_xy(shape, *patch.centres[near].T)]]
        whole = whole[cut.searchsorted(whole) == cut.searchsorted(whole, "right")]
        # The weights are kept only for the span of points that these triangles have.
        corners = self.triangles[cut], self.triangles[whole]
        first = min(each.min(initial=len(self.points)) for each in corners)
        weights = np.zeros(max(first, *(each.max(initial=0) for each in corners)) + 1 - first)
        if len(cut):
            pieces = shapely.intersection(shapely.polygons(self.points[corners[0]]), shape)
            is_real = (size := shapely.area(pieces)) > 0
            centroids = shapely.get_coordinates(shapely.centroid(pieces[is_real]))
            shares = _barycentric(self.points[corners[0][is_real]], centroids).clip(0)
            np.add.at(weights, corners[0][is_real] - first, shares * size[is_real, None])
        for begin in range(0, len(whole), _BATCH):
            a, b, c = self.points[(some := corners[1][begin : begin + _BATCH]).T]
            np.add.at(weights, some.ravel() - first, (cross(b - a, c - a) / 6).repeat(3))
        points = np.flatnonzero(weights > 0)
        return points + first, weights[points]

    def locate(self, level: int, positions: Floats) -> tuple[Ints, Floats]:
        """The triangle at or nearest to each of (p, 2) `positions`, and (p, 3) barycentrics."""
        patch = self._patch(level)
        positions = np.asarray(positions, dtype=float).reshape(-1, 2)
        found = np.zeros(len(positions), dtype=int)
        lost = np.arange(len(positions))
        for tries in (1, 8):
            _, near = patch.tree.query(positions[lost], k=range(1, tries + 1))
            near = patch.triangles[near.clip(max=len(patch.triangles) - 1)]
            corners = self.points[self.triangles[near]]
            depth = _barycentric(corners, positions[lost, None]).min(axis=2)
            found[lost] = near[np.arange(len(lost)), depth.argmax(axis=1)]
            lost = lost[depth.max(axis=1) < -1e-9]
        if len(lost):
            found[lost] = patch.triangles[patch.shapes.nearest(shapely.points(positions[lost]))]
            rims = self.points[self.triangles[found[lost]][:, [[0, 1], [1, 2], [2, 0]]]]
            feet = foot(positions[lost, None], rims)
            nearest = feet[np.arange(len(lost)), norm(feet - positions[lost, None]).argmin(axis=1)]
            is_outside = _barycentric(rims[:, :, 0], positions[lost]).min(axis=1) < 0
            positions = positions.copy()
            positions[lost[is_outside]] = nearest[is_outside]
        shares = _barycentric(self.points[self.triangles[found]], positions).clip(0)
        return found, shares / shares.sum(axis=1, keepdims=True)

    def drop_index(self) -> None:
        """Free what the searches above have built. The next one builds it anew."""
        self._patches.clear()

    @cached_property
    def _patches(self) -> dict[int, "_Patch"]:
        return {}

    def _patch(self, level: int) -> "_Patch":
        if level not in self._patches:
            self._patches[level] = _Patch(self, level)
        return self._patches[level]


def _barycentric(corners: Floats, points: Floats) -> Floats:
    spokes = corners - points[..., None, :]
    areas = cross(spokes[..., [1, 2, 0], :], spokes[..., [2, 0, 1], :])
    return areas / areas.sum(axis=-1, keepdims=True)


def _cuts(segments: Floats, corners: Floats) -> Mask:
    """Whether each segment runs through the inside of its triangle, which has (n, 3, 2) `corners`.

    It does unless its own line, or that of a side, has the two on either hand.
    """
    corners = corners + 1e-9 * (corners.mean(axis=1, keepdims=True) - corners)
    start, end = segments[:, :1], segments[:, 1:]
    leftwards, steps = cross(end - start, corners - start), corners[:, [1, 2, 0]] - corners
    is_beyond = (cross(steps, start - corners) < 0) & (cross(steps, end - corners) < 0)
    return np.asarray((leftwards >= 0).any(1) & (leftwards <= 0).any(1) & ~is_beyond.any(1))


class _Patch:
    """The triangles of one level, indexed for searches."""

    def __init__(self, mesh: Mesh, level: int) -> None:
        self.triangles = np.flatnonzero(mesh.level[mesh.triangles[:, 0]] == level)
        self._points, self._all = mesh.points, mesh.triangles
        corners = mesh.triangles[self.triangles].T
        self._area = mesh.walkable[level] if mesh.walkable else None
        self.centres = np.zeros((len(self.triangles), 2))
        for corner in corners:
            self.centres += mesh.points[corner]
        self.centres /= 3
        self.reach = float(max(norm(mesh.points[c] - self.centres).max() for c in corners))

    @cached_property
    def tree(self) -> Any:
        return KDTree(self.centres, 32, balanced_tree=False, compact_nodes=False)

    @cached_property
    def shapes(self) -> Any:
        return shapely.STRtree(shapely.polygons(self._points[self._all[self.triangles]]))

    @cached_property
    def walls(self) -> Walls:
        return Walls(self._area)

    @cached_property
    def _by_x(self) -> tuple[Ints, Floats]:
        order = np.argsort(self.centres[:, 0])
        return order, self.centres[order, 0]

    def round(self, shape: BaseGeometry, margin: float) -> Ints:
        """Its own triangles whose centres lie within a `margin` (m) of the box round `shape`."""
        (order, x), (west, south, east, north) = self._by_x, shape.bounds
        some = order[x.searchsorted(west - margin) : x.searchsorted(east + margin, "right")]
        y = self.centres[some, 1]
        return np.sort(some[(y >= south - margin) & (y <= north + margin)])

    def near(self, segments: Floats) -> tuple[Ints, Ints]:
        """Pairs of one of `segments` and a triangle of the mesh, among them all that touch."""
        if not len(segments):
            return self.triangles[:0], self.triangles[:0]
        spots, segment = sample(segments, self.reach)
        hits = self.tree.query_ball_point(spots, 1.5 * self.reach, return_sorted=False)
        found = np.fromiter(chain.from_iterable(hits), int)
        return segment.repeat(list(map(len, hits))), self.triangles[found]
