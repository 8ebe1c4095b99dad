"""Whether people can get from where they start to their exits."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from pflow.plan.building import Building
from pflow.plan.connection import BACKWARD, FORWARD
from pflow.plan.geometry import TOUCH, areas, parts, spot
from pflow.plan.place import Place
from pflow.plan.room_names import some_of
from pflow.scenario.base import Location

Part = tuple[int, int]
"""A level, and the number of a connected piece of it."""


def is_pocket(piece: BaseGeometry) -> bool:
    """Whether a sealed piece of floor is no room, but a gap between obstacles or within a wall."""
    return bool(piece.area < 2 or piece.buffer(-0.3).is_empty)


class Reachability:
    """Which pieces of the floors lead to which exits, with every door, stair and lift open."""

    def __init__(self, building: Building) -> None:
        self.pieces = [parts(level.walkable, 2) for level in building.levels]
        self._areas: dict[tuple[Part, ...], BaseGeometry] = {}
        self._pockets: dict[Part, bool] = {}
        self._trees = [shapely.STRtree(pieces) for pieces in self.pieces]
        feeders: dict[Part, set[Part]] = defaultdict(set)
        self.landings: set[Part] = set()
        for stair in building.stairs.values():
            top, foot = (self.under(end)[0] for end in stair.ends)
            self.landings |= {top, foot}
            if stair.allows(FORWARD):
                feeders[foot].add(top)
            if stair.allows(BACKWARD):
                feeders[top].add(foot)
        for stops in building.stops_of.values():
            base, *upper = (self.under(building.connections[stop]) for stop in stops)
            for part in base:
                feeders[part].update(*upper)
        self.exits: dict[Part, set[str]] = defaultdict(set)
        for name, way_out in building.exits.items():
            front = self.under(way_out)
            while front:
                if name not in self.exits[part := front.pop()]:
                    self.exits[part].add(name)
                    front += feeders[part]

    def under(self, place: Place) -> list[Part]:
        """The pieces that hold some of `place`."""
        probes = shapely.get_parts(place.shape)
        if shapely.get_dimensions(place.shape) == 2:
            probes = shapely.point_on_surface(probes[shapely.area(probes) > 1e-9])
        found = self._trees[place.level].query(probes, "dwithin", 2 * TOUCH)[1]
        return [(place.level, int(piece)) for piece in np.unique(found)]

    def area(self, chosen: list[Part]) -> BaseGeometry:
        if (key := tuple(chosen)) not in self._areas:
            self._areas[key] = areas([self.pieces[level][piece] for level, piece in chosen])
        return self._areas[key]

    def pockets(self, chosen: list[Part]) -> list[Part]:
        """Those of some pieces that are no rooms."""
        for part in chosen:
            if part not in self._pockets:
                self._pockets[part] = is_pocket(self.area([part]))
        return [part for part in chosen if self._pockets[part]]

    def sealed(self, level: int) -> list[Part]:
        """The pieces of a level from which no exit can be reached."""
        return [(level, i) for i in range(len(self.pieces[level])) if not self.exits[level, i]]


def starts(building: Building) -> Iterator[tuple[Location, str, Place]]:
    """Each crowd and source that has people: its key, its group and its place."""
    scenario = building.scenario
    for index, (crowd, place) in enumerate(zip(scenario.crowds, building.crowds, strict=True)):
        if place.people:
            yield ("crowds", index), scenario.group_of(crowd), place
    for index, (source, at) in enumerate(zip(scenario.sources, building.sources, strict=True)):
        if source.people:
            yield ("sources", index), scenario.group_of(source), at


def stranded(
    building: Building, reachability: Reachability
) -> Iterator[tuple[Location, str, Place]]:
    """Each crowd and source of which some cannot get out: its key, its group, and where."""
    for key, group, place in starts(building):
        wanted = building.scenario.exits_of(group)
        if cut_off := [
            part for part in reachability.under(place) if not reachability.exits[part] & wanted
        ]:
            shape = place.shape.intersection(reachability.area(cut_off))
            yield key, group, Place(level=place.level, shape=shape or place.shape)


def no_way_out(
    building: Building, found: list[tuple[Location, str, Place]]
) -> Iterator[tuple[Location, str]]:
    """The `stranded` in words, with the rooms of one crowd on one floor together."""
    scenario = building.scenario
    together = defaultdict[tuple[Location, str, int], list[tuple[str | None, Place]]](list)
    for key, group, place in found:
        origin = scenario.crowds[int(key[1])].origin if key[0] == "crowds" else None
        own = ("crowds", origin.crowd) if origin else key
        together[own, group, place.level].append((origin.room if origin else None, place))
    served = {
        end.level for way in building.of_kind("exit", "stair", "lift").values() for end in way.ends
    }
    for (key, group, level), places in together.items():
        exits = sorted(scenario.exits_of(group))
        named = ", ".join(map(repr, exits[:6])) + (", ..." if exits[6:] else "")
        where = f"at {building.where(level, spot(places[0][1].shape))}"
        remedy = "give them an area that leaves that part out, or make it an obstacle"
        if rooms := [room for room, _ in places if room]:
            where = f"in room{'s' * len(rooms[1:2])} {some_of(rooms)}, {where},"
            remedy = f'if no one is there, as in a shaft, add without = ["{rooms[0]}"]'
        remedy = f"; draw its door, stair or exit, or {remedy}"
        if level not in served:
            remedy = (
                f", as floor {building.levels[level].name!r} has no stair and no exit; add "
                "[stairs.NAME] from it, or keep people off it"
            )
        yield (
            key,
            f"people of group {group!r} {where} have no way to their exits ({named}){remedy}. "
            "pflow check draws it",
        )
