"""Plane geometry on arrays of points (n, 2) and segments (s, 2, 2), and the bridge to shapely."""

from functools import cached_property
from typing import Any

import numpy as np
import shapely
from scipy.spatial import KDTree
from shapely.geometry.base import BaseGeometry

from pflow.arrays import Floats, Ints

TOUCH = 1e-6
"""Metres; things nearer than this coincide."""

_SINGLE = {shapely.Point: 0, shapely.LineString: 1, shapely.LinearRing: 1, shapely.Polygon: 2}
"""The dimension of each type of shape that has no parts."""


def norm(vectors: Floats) -> Floats:
    return np.hypot(vectors[..., 0], vectors[..., 1])


def dot(u: Floats, v: Floats) -> Floats:
    return u[..., 0] * v[..., 0] + u[..., 1] * v[..., 1]


def cross(u: Floats, v: Floats) -> Floats:
    return u[..., 0] * v[..., 1] - u[..., 1] * v[..., 0]


def along(segments: Floats) -> Floats:
    """The vector from each segment's start to its end."""
    return segments[..., 1, :] - segments[..., 0, :]


def unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(norm(vectors), 1e-300)[..., None]


def left_of(vectors: Floats) -> Floats:
    """The vectors turned a quarter counter-clockwise."""
    return vectors[..., ::-1] * np.array([-1.0, 1.0])


def fraction(points: Floats, segments: Floats) -> Floats:
    """Where each point projects on its segment's line: 0 at the start, 1 at the end."""
    step = along(segments)
    return dot(points - segments[..., 0, :], step) / np.maximum(dot(step, step), 1e-300)


def point_at(segments: Floats, fractions: Floats) -> Floats:
    return segments[..., 0, :] + fractions[..., None] * along(segments)


def foot(points: Floats, segments: Floats) -> Floats:
    """The point of each segment that is nearest to its point."""
    return point_at(segments, fraction(points, segments).clip(0, 1))


def ranks(counts: Ints) -> tuple[Ints, Ints]:
    """Each index repeated by its count, and the number of each repeat.

    >>> ranks(np.array([2, 0, 1]))
    (array([0, 0, 2]), array([0, 1, 0]))
    """
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def sample(segments: Floats, spacing: Floats | float) -> tuple[Floats, Ints]:
    """The middles of equal steps of at most `spacing` along the segments, and their segments."""
    steps = np.ceil(norm(along(segments)) / spacing - 1e-5).clip(1).astype(int)
    owner, rank = ranks(steps)
    return point_at(segments[owner], (rank + 0.5) / steps[owner]), owner


def parts(shape: Any, dimension: int) -> Any:
    """The single points (0), lines (1) or polygons (2) in shapes, however deeply nested."""
    found = np.array(shape, dtype=object, ndmin=1)
    if type(shape) in _SINGLE:
        return found[: _SINGLE[type(shape)] == dimension and not shape.is_empty]
    while (shapely.get_type_id(found) > 3).any():
        found = shapely.get_parts(found)
    return found[(shapely.get_dimensions(found) == dimension) & ~shapely.is_empty(found)]


def areas(shape: Any) -> BaseGeometry:
    """The polygons of `shape` as one geometry, with the inside to the left of every edge."""
    found = parts(shape, 2)
    return shapely.orient_polygons(found[0] if len(found) == 1 else shapely.MultiPolygon([*found]))


def largest(shape: Any) -> BaseGeometry:
    """The largest of the polygons in `shape`."""
    return max(parts(shape, 2), key=shapely.area)


def first_of_near(count: int, pairs: Ints) -> Ints:
    """For each of so many points, the first of those with which (p, 2) rising `pairs` join it."""
    first = np.arange(count)
    np.minimum.at(first, pairs[:, 1], pairs[:, 0])
    return first[first]


def segments_of(shape: Any) -> Floats:
    """The straight pieces of the rings and the lines in `shape`, in order."""
    lines = parts(shape, 1)
    if len(polygons := parts(shape, 2)):
        lines = np.concatenate([shapely.get_rings(polygons), lines])
    points, line = shapely.get_coordinates(lines, return_index=True)
    real = (line[1:] == line[:-1]) & (points[1:] != points[:-1]).any(axis=1)
    return points[real.nonzero()[0][:, None] + (0, 1)]


def joined(segments: Floats) -> BaseGeometry:
    """Segments as the fewest lines that keep their direction."""
    return shapely.line_merge(shapely.MultiLineString(list(segments)), directed=True)


def paths_of(lines: Any) -> Any:
    """The separate pieces of `lines`: all that meet end to end are one, whichever way they run."""
    return parts(shapely.line_merge(shapely.multilinestrings(parts(lines, 1))), 1)


def squares(centres: Floats, reach: Floats | float) -> Any:
    """Shapely boxes that extend `reach` each way from `centres`."""
    x, y = centres.T
    return shapely.box(x - reach, y - reach, x + reach, y + reach)


def spot(shape: BaseGeometry) -> tuple[float, float]:
    """A point on `shape`, by which to tell the user where it is."""
    is_line = shapely.get_dimensions(shape) == 1 and shape.geom_type != "GeometryCollection"
    point = shape.interpolate(0.5, normalized=True) if is_line else shape.representative_point()
    return point.x, point.y


class Walls:
    """The edges of an area, with the area to their left, indexed for searches.

    Whatever is fitted to them has its tolerances multiplied by their `grain`.
    """

    def __init__(self, area: BaseGeometry, grain: float = 1.0) -> None:
        self.area, self.grain = areas(area), grain
        shapely.prepare(self.area)
        self.segments = segments_of(self.area)
        self.headings, self.lengths = unit(along(self.segments)), norm(along(self.segments))
        self.tree = shapely.STRtree(shapely.linestrings(self.segments))

    def contain(self, points: Floats) -> Any:
        return shapely.contains_xy(self.area, points[..., 0], points[..., 1])

    def near(self, shapes: Any, distance: Floats | float) -> Ints:
        """The indices of shapes and of walls, for each pair within `distance`."""
        return self.tree.query(shapes, predicate="dwithin", distance=distance)

    def clear(self, points: Floats, radius: Floats | float) -> Any:
        """Whether no wall comes within `radius` of each point."""
        return ~shapely.dwithin(self.outline, shapely.points(points), radius)

    def cover(self, segments: Floats) -> Any:
        """Whether each segment lies on a single wall."""
        segment, wall = self.tree.query(squares(segments.mean(axis=1), TOUCH))
        ends = segments[segment]
        lies_on = norm(ends - foot(ends, self.segments[wall, None])).max(axis=1) < TOUCH
        return np.bincount(segment[lies_on], minlength=len(segments)) > 0

    def may_be_clear(self, points: Floats, radius: Floats) -> Any:
        """A quicker `clear` that looks at the corners alone."""
        return self._corners.query(points)[0] > radius

    @cached_property
    def _corners(self) -> Any:
        return KDTree(self.segments[:, 0])

    def nearest(self, points: Floats) -> tuple[Ints, Floats]:
        """The nearest wall to each point, and the nearest point on it."""
        wall = self.tree.nearest(shapely.points(points))
        return wall, foot(points, self.segments[wall])

    @cached_property
    def outline(self) -> BaseGeometry:
        outline = self.area.boundary
        shapely.prepare(outline)
        return outline

    @cached_property
    def previous(self) -> Ints:
        """The wall that ends where each wall starts."""
        rings = shapely.remove_repeated_points(shapely.get_rings(parts(self.area, 2)))
        counts = shapely.get_num_coordinates(rings) - 1
        ring, rank = ranks(counts)
        return np.arange(len(ring)) - 1 + counts[ring] * (rank == 0)
