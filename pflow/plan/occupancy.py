"""Where the crowds stand, and whether there is room for them."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import shapely

from pflow.arrays import Floats
from pflow.errors import InputError
from pflow.plan.building import Building
from pflow.plan.fixtures import Placer
from pflow.plan.geometry import areas, norm, parts, spot
from pflow.plan.place import Occupancy
from pflow.plan.reachability import Reachability
from pflow.plan.snapping import WELD
from pflow.scenario import Crowd
from pflow.scenario.base import MOST_PEOPLE, Location


def occupy(
    crowd: Crowd, placer: Placer, building: Building, reachability: Reachability
) -> Occupancy:
    """The crowd on the walkable part of its area, outside the exits.

    Only a `count` without an area keeps out of sealed rooms, as it loses no one by that. Any other
    crowd stays in them, and is then refused as having no way out.
    """
    level, walls = placer.level, placer.walls
    if crowd.positions is not None:
        points = placer.floor_plan.transform.to_local(np.reshape(crowd.positions, (-1, 2)))
        outside = np.flatnonzero(~walls.contain(points))
        edge = walls.nearest(np.nan_to_num(points[outside], posinf=1e9, neginf=-1e9))[1]
        if len(lost := outside[~(norm(edge - points[outside]) < WELD)]):
            more = f" and {len(lost) - 1} more are" if len(lost) > 1 else " is"
            raise InputError(
                f"position {lost[0]}, {crowd.positions[lost[0]]},{more} outside the walkable area"
            )
        points[outside] = edge
        group = building.scenario.groups[building.scenario.group_of(crowd)]
        _check_spacing(points, group.diagram.jam_density / group.space, placer)
        return Occupancy(level=level, shape=shapely.multipoints(points), people=float(len(points)))
    sealed = reachability.sealed(level)
    area = walls.area if crowd.area is None else placer.area(crowd.area)
    if crowd.area is not None or crowd.density:
        sealed = reachability.pockets(sealed)
    empty = [
        way_out.area
        for way_out in building.exits.values()
        if way_out.level == level
        and way_out.area
        and not building.scenario.exits[way_out.name].assigned_only
    ]
    for unused in (reachability.area(sealed), shapely.union_all(empty)):
        if not unused.is_empty and (rest := areas(area.difference(unused))).area > area.area / 2:
            area = rest
    if callable(crowd.density):
        return Occupancy(level=level, shape=area, people=math.nan)
    people = crowd.count if crowd.count is not None else (crowd.density or 0) * area.area
    if people > MOST_PEOPLE:
        raise InputError(f"has more than the limit of {MOST_PEOPLE:,} people; check the units")
    return Occupancy(level=level, shape=area, people=people)


def _check_spacing(points: Floats, jam_density: float, placer: Placer) -> None:
    """Refuse a heap of positions. A square of 4 m² may catch half as many again by chance."""
    square = np.floor(points / 2) @ [1.0, 2.0**26]
    _, first, count = np.unique(square, return_index=True, return_counts=True)
    if count.max(initial=0) > 1.5 * 4 * jam_density:
        at = placer.floor_plan.transform.spell(points[first[count.argmax()]])
        raise InputError(
            f"{count.max():,} positions lie within 4 m² at {at}, above the jam density of "
            f"{jam_density:g} per m²; spread them out, and give them in the plan's units"
        )


def overcrowded(building: Building) -> Iterator[tuple[Location, str]]:
    """Crowds that are denser than their jam density, alone or where they overlap."""
    scenario = building.scenario
    spread: dict[int, list[tuple[int, Occupancy, float, float]]] = defaultdict(list)
    for index, (crowd, place) in enumerate(zip(scenario.crowds, building.crowds, strict=True)):
        if not place.shape.area or not place.people > 0:
            continue
        group = scenario.groups[scenario.group_of(crowd)]
        jam, density = group.diagram.jam_density, group.space * place.people / place.shape.area
        if density <= jam * (1 + 1e-9):
            spread[place.level].append((index, place, density, jam))
            continue
        yield (
            ("crowds", crowd.number(index)),
            f"{place.people:,.0f} people on {place.shape.area:,.1f} m²{crowd.in_room} are "
            f"{density / group.space:.2f} per m², above the jam density of {jam / group.space:g}; "
            "give fewer people or a larger area",
        )
    for level, crowds in spread.items():
        indices, places, densities, jams = map(np.array, zip(*crowds, strict=True))
        if densities.sum() <= jams.min():
            continue
        shapes = [place.shape for place in places]
        cells = parts(shapely.polygonize([shapely.union_all(shapely.boundary(shapes))]), 2)
        cells = cells[shapely.area(cells) > 0.01 * shapely.length(cells)]
        crowd, cell = shapely.STRtree(shapely.point_on_surface(cells)).query(shapes, "contains")
        total = np.bincount(cell, densities[crowd], len(cells))
        excess = total[cell] / jams[crowd]
        if excess.max(initial=0) > 1 + 1e-9:
            worst = cell[excess.argmax()]
            first, *others = indices[crowd[cell == worst]].tolist()
            yield (
                ("crowds", scenario.crowds[first].number(first)),
                f"together with {', '.join(scenario.crowds[i].label(i) for i in others)} it has "
                f"{total[worst]:.2f} people per m² at {building.where(level, spot(cells[worst]))}, "
                f"above the jam density of {jams[crowd[excess.argmax()]]:g}; thin or part them",
            )
