"""The building over time.

*Events* change where people can go: a connection opens or shuts, and routes are solved anew.
*Fields* change how they fare there: smoke thickens, and routes follow at their next renewal.
"""

import math
from bisect import bisect_right
from typing import Any, NamedTuple, Protocol

import numpy as np
import shapely
from scipy.spatial import KDTree
from shapely.geometry.base import BaseGeometry

from pflow.arrays import Floats, Ints, Mask
from pflow.network.atmosphere import Atmosphere
from pflow.network.network import Network
from pflow.plan.geometry import TOUCH, spot
from pflow.scenario.fire import speed_in_smoke

APPROACH = 0.5
"""m before and behind a connection within which a slow zone sets its flow: a step, and more than
half of a usual wall."""

MEMORY = 30.0
"""s for which a place is shunned after it was untenable, so that no one dithers at a flicker."""

LONGEST_VIGIL = 7200.0
"""s. A run goes on for trapped people while their air gives a dose of 1 within this."""


class Air(NamedTuple):
    """What a fire does to those at the nodes, between two changes of the fields."""

    dose_rate: Floats
    """1/s"""
    is_untenable: Mask
    is_harmful: bool
    """Whether it does anything, anywhere."""
    is_shunned: Mask | None
    """The very same object while that does not change, and `None` while nothing is."""


class OpenState(NamedTuple):
    """What is open between two events."""

    is_open: Mask
    """(connections,)"""
    opens: Floats
    """(connections,) when (s) each opens next: 0 if it is open, and infinity if it never will."""
    shut: Mask
    """(nodes,) in a connection that is shut: people may leave these but not enter."""


class Field(Protocol):
    """Something that acts on the speed at some `sites`, and has new values at `changes` (s).

    The sites are numbered through the nodes, and on through the connections.
    """

    sites: Ints
    changes: list[float]
    least_slowing: Floats | float

    def slowing(self, time: float) -> Floats:
        """What the time to walk a metre is multiplied by at each of the sites, at `time` (s)."""


class ZoneField:
    """The `speed_factor` and the smoke of the zone `name`.

    A cell that lies partly in it is walked part after part, so times add up. The parts of a
    connection's width are passed side by side, so flows do. A slow zone that ends at an opening
    slows it as one over it does.
    """

    def __init__(self, network: Network, name: str) -> None:
        self._zone, area = network.scenario.zones[name], network.building.zones[name]
        nodes, self._of_cell = network.zones[name]
        ends = [
            (index, end.shape)
            for index, connection in enumerate(network.building.connections)
            for end in connection.ends
            if end.level == area.level
        ]
        ids, lines = np.array([i for i, _ in ends], int), np.array([s for _, s in ends], object)
        is_near = shapely.dwithin(area.shape, lines, 2 * APPROACH)
        ids, lines = ids[is_near], lines[is_near]
        share = np.zeros((2, len(network.building.connections)))
        np.maximum.at(share[0], ids, _share_in(area.shape, lines))
        share[1], walkable = share[0], network.building.levels[area.level].walkable
        for side in () if network.scenario.solver.is_plain else (APPROACH, -APPROACH):
            beside = shapely.intersection(shapely.offset_curve(lines, side), walkable)
            np.maximum.at(share[1], ids, _share_in(area.shape, beside))
        met = np.flatnonzero(share[1] > 1e-3)
        self._of_width, self._of_approach = share[:, met]
        self.sites = np.append(nodes, network.operators.nodes + met)
        self.changes = self._zone.changes
        self.least_slowing = np.min([self.slowing(time) for time in (0.0, *self.changes)], axis=0)

    def slowing(self, time: float) -> Floats:
        factor = self._zone.factor(time)
        in_cells = 1 + self._of_cell * (1 / factor - 1)
        share = self._of_approach if factor < 1 else self._of_width
        return np.append(in_cells, 1 / (1 + share * (factor - 1)))


def _share_in(zone: BaseGeometry, lines: Any) -> Floats:
    within = shapely.length(shapely.intersection(lines, zone.buffer(TOUCH)))
    return np.asarray(within / np.maximum(shapely.length(lines), TOUCH))


class SmokeField:
    """The smoke of FDS, of functions and on stairs. A connection has that at its middle."""

    least_slowing: Floats | float = 1.0

    def __init__(self, network: Network, atmosphere: Atmosphere) -> None:
        self._atmosphere, self.changes = atmosphere, atmosphere.changes
        mesh, ways = network.mesh, network.building.connections
        tree = KDTree(np.column_stack([mesh.points, 1e6 * mesh.level]))
        ends = [(*spot(end.shape), 1e6 * end.level) for way in ways for end in (way.ends * 2)[:2]]
        self._ends = mesh.node[tree.query(ends)[1]].reshape(-1, 2)
        self.sites: Ints = np.arange(network.operators.nodes + len(ways))

    def slowing(self, time: float) -> Floats:
        smoke = self._atmosphere.field("extinction", _middle(time), with_zone_fields=False)
        return np.asarray(1 / speed_in_smoke(np.append(smoke, smoke[self._ends].max(axis=1))))


def _middle(time: float) -> float:
    """What is sampled holds for a whole second, as it is in the middle of that."""
    return max(math.floor(time + 1e-6) + 0.5, time)


def fields_of(network: Network, atmosphere: Atmosphere) -> list[Field]:
    """Every field that the scenario asks for."""
    zones = network.scenario.zones
    fields: list[Field] = [ZoneField(network, name) for name in zones if zones[name].changes]
    return [*fields, SmokeField(network, atmosphere)] if atmosphere.has_other_smoke else fields


class Environment:
    """The state of `network` at any time.

    Its methods give the very same object for as long as nothing changes, so a
    model can tell with `is` whether it has anything to take over.
    """

    def __init__(self, network: Network) -> None:
        self._connections, self._nodes = network.building.connections, network.operators.nodes
        self._timed = [c.rules for c in self._connections if c.rules.changes]
        self._is_exit = np.array([connection.kind == "exit" for connection in self._connections])
        self._barred_by = {
            index: network.nodes_of[index]
            for index, connection in enumerate(self._connections)
            if connection.rules.changes
            and (connection.kind == "stair" or network.lies_on_floor(connection))
        }
        self.in_barrier: Mask = np.zeros(self._nodes, bool)
        """(nodes,) on a line across a floor that not everyone may step off freely, at all times."""
        for index, way in enumerate(self._connections):
            if way.kind not in ("stair", "lift") and (
                index in self._barred_by or way.is_restricted or way.service
            ):
                self.in_barrier[network.nodes_of[index]] = True
        self._is_full = np.zeros(len(self._connections), bool)
        self._period, self._openings = (0.0, self._event_after(0.0)), self._open_state(0.0)

        self.ride: Floats = np.zeros(len(self._connections))
        """(connections,) the s from each stop of a lift to its bottom, with the wait for a car."""
        self.sharing: Floats = np.ones(len(self._connections))
        """(connections,) the stops among which the lift of each is shared at the moment."""

        self.atmosphere = atmosphere = Atmosphere(network.building, network.operators)
        self._fields, self._stairs = fields_of(network, atmosphere), list(network.stair_ends)
        self._changes = sorted({*atmosphere.changes}.union(*(f.changes for f in self._fields)))
        self._factors: tuple[int, Floats, Floats] | None = None
        self._air: tuple[Any, Air] | None = None
        self._failed_at = np.full(self._nodes * bool(atmosphere), -np.inf)
        least = np.ones(self._nodes + len(self._connections))
        for field in self._fields:
            least[field.sites] *= field.least_slowing
        self.highest_speed_factor = float(1 / least[: self._nodes].min())
        """No place is ever walked faster than this many times the usual speed."""
        self.last_change = max(
            [0.0, *(t for rules in self._timed for t in rules.changes), *self._changes]
        )
        """s; from then on nothing opens, shuts or changes, but by timetables that repeat."""

    def openings(self, time: float) -> OpenState:
        """What is open at `time` (s)."""
        if not self._period[0] <= time < self._period[1]:
            self._period, self._openings = (time, self._event_after(time)), self._open_state(time)
        return self._openings

    def shut(self, refuge: int, time: float) -> None:
        """An event that no timetable has: a `refuge` is full at `time` (s)."""
        self._is_full[refuge] = True
        self._period, self._openings = (time, self._event_after(time)), self._open_state(time)

    def _event_after(self, time: float) -> float:
        return min((rules.next_change(time) for rules in self._timed), default=math.inf)

    def _open_state(self, time: float) -> OpenState:
        is_open = np.array([connection.rules.is_open(time) for connection in self._connections])
        shut = np.zeros(self._nodes, bool)
        for index in self._barred_by.keys() - np.flatnonzero(is_open):
            shut[self._barred_by[index]] = True
        for index in self._barred_by.keys() & np.flatnonzero(is_open & self._is_exit):
            shut[self._barred_by[index]] = False  # it may share its line with a shut one
        opens = [connection.rules.open_from(time) for connection in self._connections]
        next_open = np.where(self._is_full, np.inf, np.where(is_open, 0.0, opens))
        return OpenState(is_open & ~self._is_full, next_open, shut)

    def air(self, time: float) -> Air:
        """That of the `atmosphere` at `time` (s), which must not go back."""
        atmosphere, period = self.atmosphere, (bisect_right(self._changes, time), time // 1)
        if self._air is None or self._air[0] != period:
            moment = min(_middle(time), np.nextafter(self.next_field_change(time), 0))
            rate, is_untenable = atmosphere.dose_rate(moment), atmosphere.is_beyond_limits(moment)
            is_untenable |= (atmosphere.dose_reached <= moment) & (rate > 0)
            self._failed_at[is_untenable] = time
            recent, shunned = self._failed_at > time - MEMORY, self._air and self._air[1].is_shunned
            if shunned is None or (recent != shunned).any():
                shunned = recent if recent.any() else None
            is_harmful = bool(rate.any() or is_untenable.any())
            self._air = period, Air(rate, is_untenable, is_harmful, shunned)
        return self._air[1]

    def at_risk(self, time: float, able: Floats) -> float:
        """Those of the (nodes,) `able` persons whom the fire may yet fell where they are."""
        is_deadly = self.air(time).dose_rate * LONGEST_VIGIL > 1
        return float(able @ is_deadly) if time < self.atmosphere.end else 0.0

    def speed_factor(self, time: float) -> Floats:
        """(nodes,) what the fields together multiply speeds by at `time` (s)."""
        return self._factors_at(time)[1]

    def capacity_factor(self, time: float) -> Floats:
        """(connections,) what they multiply the flow that each width allows by, at `time` (s).

        A stair is slowed with the slower of its landings, and never sped up.
        """
        return self._factors_at(time)[2]

    def _factors_at(self, time: float) -> tuple[int, Floats, Floats]:
        period = bisect_right(self._changes, time)
        if self._factors is None or self._factors[0] != period:
            slowing = np.ones(self._nodes + len(self._connections))
            for field in self._fields:
                slowing[field.sites] *= field.slowing(time)
            at_nodes, at_connections = np.split(1 / slowing, [self._nodes])
            at_connections[self._stairs] = np.minimum(at_connections[self._stairs], 1)
            self._factors = period, at_nodes, at_connections
        return self._factors

    def next_event(self, time: float) -> float:
        """The first time (s) after `time` at which a connection opens or shuts, or infinity."""
        self.openings(time)
        return self._period[1]

    def next_field_change(self, time: float) -> float:
        """The first time (s) after `time` at which a field has new values, or infinity."""
        return next_after(time, self._changes)


def next_after(time: float, times: list[float]) -> float:
    """The first of the sorted `times` that comes after `time`, or infinity."""
    following = bisect_right(times, time)
    return times[following] if following < len(times) else math.inf
