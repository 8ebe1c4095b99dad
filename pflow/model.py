"""What a crowd model offers to the run that drives it. Both models keep to this."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from pflow.arrays import Floats, Ints
from pflow.kernels.threads import ThreadPool
from pflow.network import Environment, Network
from pflow.routing import Journeys, Route
from pflow.routing.boarding import Boarding

UNLIKELY = 0.05
"""Where fewer persons than this are expected, there is no one with a probability of 95%."""

TRACE = 0.01
"""A run goes on until fewer persons than this remain."""

HELD_UP = 0.5
"""Whoever gets on at less than this share of their own free speed is held up."""


class Counts(NamedTuple):
    """Persons at one moment. The last axis is the group; rows follow the building's order."""

    levels: Floats
    """(levels, groups): present on each floor and stair, walking or waiting."""
    waiting: Floats
    """(groups,): present, but not started yet."""
    outside: Floats
    """(groups,): still to arrive, or queueing at a source."""
    crossed: Floats
    """(connections, groups): net passages forward. A stair is counted at its foot."""
    backward: Floats
    """(connections, groups): passages backward. Within one leg, those to and fro cancel, but
    for those who end it there."""
    zones: Floats
    """(zones, groups): present."""
    busy: Floats
    """(connections,): the seconds that those who passed took of each, at its capacity."""
    riding: Floats
    """(lifts, groups): in their cars."""


class Harm(NamedTuple):
    """What a fire has done so far; (nodes, groups) but for the last."""

    exposed: Floats
    """The persons who were first in untenable air there."""
    seconds: Floats
    """That all of them together spent in it."""
    incapacitated: Floats
    """The persons who lie there."""
    highest_dose: float


class Visits(NamedTuple):
    """What tells when the places are clear: the levels, and then the zones. In persons."""

    place: Ints
    """(ways,) which place each way leads into."""
    entered: Floats
    """(ways,) net, so far. Whoever comes in by one way and leaves by another stays counted."""
    inside: Floats
    """(zones,) present."""
    well_inside: Floats
    """(zones,) the same, without those whom the mesh cannot tell from people just outside."""
    unstarted: Floats
    """(zones,) those of a continuous crowd who have not started, by its exact shape."""


class Fields(NamedTuple):
    """Each group's fields at the points of the mesh."""

    density: Floats
    """(groups, points), persons/m²."""
    travel_time: Floats
    """(groups, points), s to the exit; infinite where none can be reached."""
    velocity: Floats
    """(groups, points, 2), m/s."""
    route_density: Floats
    """(points,) the total density that `travel_time` was solved for, persons/m²."""
    delta: Floats
    """(groups, points) the δ of the routes that people follow, s."""


class Trips(NamedTuple):
    """Everyone's way from start to end: individuals, or samples that stand for some `persons`."""

    source: Ints
    """Where they came in, or −1 for those who were there."""
    group: Ints
    start: Floats
    """When they came to their source, or started to walk, s."""
    end: Floats
    """When they were out, s; infinite if they are not."""
    persons: Floats


class Whereabouts(NamedTuple):
    """Individuals, or samples that stand for some `persons`, with their origin as in `Trips`."""

    source: Ints
    group: Ints
    node: Ints
    """The nearest, or −1 for those who are not on the floor."""
    persons: Floats


class Walkers(NamedTuple):
    """The individuals who are inside at one moment."""

    id: Ints
    group: Ints
    level: Ints
    position: Floats
    """(walkers, 2), local metres."""
    velocity: Floats
    """(walkers, 2), m/s."""


class Model(Protocol):
    """Built as `Model(building, mesh, seed=..., threads=...)`, which refuses what cannot run."""

    time: float
    """Seconds since ignition."""
    people: Floats
    """(groups,): everyone who takes part, including those yet to arrive."""
    cleared: Floats
    """(groups + 1,): when each group, and last everyone, fell under `empty_below`, or NaN."""
    empty_below: float
    """Persons."""
    stalled: bool
    """People remain, and no one else will ever get out."""
    parameters: dict[str, Any]
    """Every setting that the model chose or used, as JSON data."""
    point_area: Floats
    """(points,) the floor that each point of the mesh stands for, m²."""
    pool: ThreadPool
    """The run's threads."""
    network: Network
    environment: Environment
    journeys: Journeys
    trains: dict[str, Boarding]

    @property
    def routes(self) -> Sequence[Route]:
        """Those of `journeys.routed`, as people follow them now."""

    def advance(self, until: float) -> None:
        """Run to exactly `until` (s)."""

    def counts(self) -> Counts: ...

    def visits(self) -> Visits: ...

    def arrived(self) -> Floats:
        """(sources,) the persons who have come to each."""

    def admitted(self) -> Floats:
        """(sources,) the persons who have come in by each."""

    def trips(self) -> Trips:
        """Only for a scenario that has sources or journeys."""

    def whereabouts(self) -> Whereabouts:
        """Only where there are `trips`."""

    def standing(self) -> Floats | None:
        """(points,) what those who are at a stay or a service add to the total density."""

    def harm(self) -> Harm | None:
        """Only for a scenario that has a fire. It may be `None` until that has done any."""

    def held_up(self) -> Floats:
        """(routes, nodes), Σ (1 − v/v₀) over the persons who are `HELD_UP`, at a speed v."""

    def progress(self) -> Floats:
        """(2, points): the persons/m² who want to walk, and that times their speed in m/s."""

    def density(self) -> Floats:
        """(groups, points), persons/m². Cheap; Σ density × `point_area` is the number present."""

    def set_density(self, density: Floats, group: int) -> None:
        """Give a group the (points,) `density`, and count the difference among its `people`."""

    def fields(self) -> Fields:
        """Dearer than `density`, as routes are completed; asking never changes the run."""

    def walkers(self) -> Walkers | None:
        """`None` for a model without individuals."""
