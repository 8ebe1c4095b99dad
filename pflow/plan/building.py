"""A scenario's geometry as understood: read, repaired, in metres and near the origin."""

import math
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from shapely.geometry.base import BaseGeometry

from pflow.arrays import Floats
from pflow.errors import import_extra
from pflow.plan.approach import room_beside
from pflow.plan.connection import Connection
from pflow.plan.place import Occupancy, Place, meeting
from pflow.scenario import Door, Scenario, Stair
from pflow.triangles import Triangles

Severity = Literal["repair", "warning", "remark"]


@cache
def _projection(longitude: float, latitude: float) -> Any:
    pyproj = import_extra("pyproj", extra="geo", purpose="A plan in degrees")
    return pyproj.Proj(proj="tmerc", lon_0=longitude, lat_0=latitude, ellps="WGS84")


@dataclass(frozen=True, kw_only=True)
class Transform:
    """The map from a level's local metres back to the user's coordinates.

    With `degrees` those are longitude and latitude, and the local ones are a transverse Mercator
    projection about `origin`. `stretch` is the matrix that takes the metres of a map projection
    to metres on the ground, if the two differ.
    """

    origin: tuple[float, float] = (0.0, 0.0)
    metres_per_unit: float = 1.0
    degrees: bool = False
    stretch: tuple[tuple[float, ...], ...] | None = None

    @property
    def aspect(self) -> float:
        """The length of a unit of y over that of a unit of x, for undistorted plots."""
        if self.stretch:
            return math.hypot(*self.stretch[1]) / math.hypot(*self.stretch[0])
        return float(1 / np.cos(np.radians(self.origin[1]))) if self.degrees else 1.0

    def to_user(self, points: Floats) -> Floats:
        """Local (n, 2) metres as the coordinates in which the plan was drawn."""
        if self.degrees:
            return np.stack(_projection(*self.origin)(*np.transpose(points), inverse=True), axis=-1)
        if self.stretch:
            points = points @ np.linalg.inv(self.stretch)
        return points / self.metres_per_unit + np.array(self.origin)

    def to_local(self, points: Floats) -> Floats:
        if self.degrees:
            return np.stack(_projection(*self.origin)(*np.transpose(points)), axis=-1)
        metres = (points - np.array(self.origin)) * self.metres_per_unit
        return metres @ np.array(self.stretch) if self.stretch else metres

    def spell(self, point: Any) -> str:
        """A local point as the user would write it."""
        digits = 6 if self.degrees else max(0, round(2 + np.log10(self.metres_per_unit)))
        x, y = self.to_user(np.asarray(point, dtype=float)).round(digits) + 0.0
        return f"({x:.{digits}f}, {y:.{digits}f})"


class Note(NamedTuple):
    """Something that was changed in a plan, or that its user should know.

    `position` is in the local metres of `level`; `Building.spell` words the whole note.
    """

    kind: Severity
    text: str
    position: tuple[float, float] | None = None
    level: int | None = None


@dataclass(frozen=True, kw_only=True)
class Level:
    """A floor, or a stair laid flat as the strip (0, 0)-(width, length) with its foot at y = 0.

    `drawn_mesh` is the user's own mesh, if the floor came as one. `set_aside` holds the parts that
    were left out of `walkable` because they have no people and no exit. `grain` is that of its
    `Walls`.
    """

    name: str
    walkable: BaseGeometry
    transform: Transform
    is_stair: bool = False
    grain: float = 1.0
    drawn_mesh: Triangles | None = field(default=None, repr=False)
    set_aside: BaseGeometry | None = field(default=None, repr=False)


@dataclass(frozen=True, kw_only=True)
class Building:
    """The shapes of a scenario, under the same names and in the same order.

    `scenario` includes the exits and crowds that were drawn in the plan file. `levels` are the
    floors, then the stairs. `connections` are listed kind by kind, in the order of `KINDS`, with
    the passages narrowest first. A connection's place in that table is its *id*, by which the
    models and the counts know it. `notes` list the repairs and warnings.
    """

    scenario: Scenario
    levels: tuple[Level, ...]
    connections: tuple[Connection, ...]
    zones: dict[str, Place]
    crowds: tuple[Occupancy, ...]
    sources: tuple[Place, ...]
    notes: tuple[Note, ...] = ()

    def of_kind(self, *kinds: str) -> dict[int, Connection]:
        """The connections of some `kinds`, by id."""
        if kinds not in self._of_kinds:
            self._of_kinds[kinds] = {
                i: c for i, c in enumerate(self.connections) if c.kind in kinds
            }
        return self._of_kinds[kinds].copy()

    @cached_property
    def _of_kinds(self) -> dict[tuple[str, ...], dict[int, Connection]]:
        return {}

    def _by_name(self, kind: str) -> dict[str, Connection]:
        return {connection.name: connection for connection in self.of_kind(kind).values()}

    @cached_property
    def exits(self) -> dict[str, Connection]:
        return self._by_name("exit")

    @cached_property
    def lines(self) -> dict[str, Connection]:
        return self._by_name("line")

    @cached_property
    def doors(self) -> dict[str, Connection]:
        return self._by_name("door")

    @cached_property
    def stairs(self) -> dict[str, Connection]:
        return self._by_name("stair")

    @cached_property
    def stops_of(self) -> dict[str, list[int]]:
        """The ids of each lift's stops. It unloads at the first."""
        found: dict[str, list[int]] = {}
        for index, stop in self.of_kind("lift").items():
            found.setdefault(str(stop.of_lift), []).append(index)
        return found

    @cached_property
    def refuges(self) -> dict[int, int]:
        """The persons that each holds, by its id."""
        exits = self.of_kind("exit").items()
        return {i: holds for i, way in exits if (holds := getattr(way.rules, "holds", None))}

    def head_count(self, group: str | None = None) -> float:
        """Everyone, or all of a `group`, who is there at the start or arrives."""
        scenario = self.scenario
        crowds = zip(scenario.crowds, self.crowds, strict=False)  # a fault leaves some unplaced
        people = [(scenario.group_of(crowd), place.people) for crowd, place in crowds]
        people += [(scenario.group_of(source), source.people) for source in scenario.sources]
        return sum(count for own, count in people if group in (None, own))

    @cached_property
    def source_queues(self) -> dict[Place, list[int]]:
        """The sources in each place, whose people wait outside in one queue."""
        found: dict[Place, list[int]] = {}
        for index, source in enumerate(self.sources):
            place = Place(level=source.level, shape=source.shape.normalize())
            found.setdefault(place, []).append(index)
        return found

    @cached_property
    def people_in_zones(self) -> csr_array:
        """(zones, crowds) persons at the start, by their exact shapes."""
        zones = list(self.zones.values())
        pairs = meeting(zones, self.crowds)
        people = [self.crowds[crowd].people_in(zones[zone]) for zone, crowd in pairs.T]
        return csr_array((people, tuple(pairs)), (len(zones), len(self.crowds)), float)

    def admits(self, way: Connection, group: str) -> bool:
        """Whether a `group` may, and can, pass a `way`."""
        own, rules = self.scenario.groups[group], way.rules
        if isinstance(rules, Stair):
            return own.stairs or rules.kind == "ramp"
        if way.of_lift:
            lift = self.scenario.lifts[way.of_lift]
            return own.space <= lift.holds and group in (lift.groups or [group])
        return not isinstance(rules, Door) or group in (rules.groups or [group])

    @cached_property
    def passages(self) -> tuple[Connection, ...]:
        return tuple(self.of_kind("passage").values())

    @cached_property
    def named(self) -> tuple[Connection, ...]:
        """The connections that the scenario names: all but the passages, which come last."""
        return self.connections[: len(self.connections) - len(self.passages)]

    @cached_property
    def room_beside(self) -> Floats:
        """(connections,) how much wider (m) than each the floor is on both its sides."""
        return room_beside(self.connections, [level.walkable for level in self.levels])

    @property
    def warnings(self) -> list[str]:
        """The notes that may make a result wrong, each as a line of text."""
        return [self.spell(note) for note in self.notes if note.kind == "warning"]

    def where(self, level: int, point: Any) -> str:
        """A local point in the user's coordinates, with its level if there are several."""
        on = f" on {self.levels[level].name}" if len(self.levels) > 1 else ""
        return self.levels[level].transform.spell(point) + on

    def spell(self, note: Note) -> str:
        """A note as one line of text."""
        if note.level is None:
            return note.text
        if note.position is not None:
            return f"{note.text} at {self.where(note.level, note.position)}"
        return f"{self.levels[note.level].name}: {note.text}" if self.levels[1:] else note.text
