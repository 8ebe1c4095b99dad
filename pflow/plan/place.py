"""Shapes that know which level of a building they are on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from pflow.arrays import Floats, Ints


@dataclass(frozen=True, kw_only=True)
class Place:
    """A shape on one of `Building.levels`, in local metres and within the walkable area."""

    level: int
    shape: BaseGeometry


class Profile(NamedTuple):
    """An uneven crowd on a mesh."""

    density: Floats
    """(points,) persons/m²."""
    corners: Floats
    """(t, 3, 2) of the triangles that hold anyone."""
    persons: Floats
    """(t, 3) those that each corner's hat function puts in each."""


@dataclass(frozen=True, kw_only=True)
class Occupancy(Place):
    """A crowd of `people` in an area, or at the points of a MultiPoint.

    An uneven one has NaN `people` until it has met the mesh, and from then on a `profile`.
    """

    people: float
    profile: Profile | None = field(default=None, repr=False, compare=False)

    def people_in(self, place: Place) -> float:
        """By their exact shapes."""
        share = share_within(self, place)
        if self.profile is None or not 0 < share < 1:
            return self.people * share
        triangles = shapely.polygons(self.profile.corners)
        shapely.prepare(place.shape)
        within = shapely.covers(place.shape, triangles) * 1.0
        cut = shapely.overlaps(place.shape, triangles) | shapely.within(place.shape, triangles)
        within[cut] = shapely.area(triangles[cut] & place.shape) / shapely.area(triangles[cut])
        return float(self.profile.persons.sum(axis=1) @ within)


def meeting(places: Sequence[Place], others: Sequence[Place]) -> Ints:
    """The (2, pairs) indices of those of `places` and of `others` that have a point in common."""
    tree = shapely.STRtree([other.shape for other in others])
    pairs = tree.query(np.array([place.shape for place in places], object), "intersects")
    return np.asarray(pairs[:, [places[i].level == others[j].level for i, j in pairs.T]])


def share_within(part: Place, place: Place) -> float:
    """How much of an area, a line or some positions lies in `place`."""
    if part.level != place.level or not part.shape.intersects(place.shape):
        return 0.0
    if shapely.get_dimensions(part.shape) == 0:
        return float(shapely.intersects(place.shape, shapely.get_parts(part.shape)).mean())
    size = shapely.area if part.shape.area else shapely.length
    return float(size(part.shape.intersection(place.shape)) / size(part.shape))
