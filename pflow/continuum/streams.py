"""Streams: the densities that are transported, one for each leg and speed of a group.

A stream's density is that of its persons times the `space` that each takes, so that ρ is their sum.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pflow.arrays import Floats, Ints, Mask
from pflow.continuum.speed_classes import speed_classes
from pflow.diagrams import Diagram
from pflow.kernels.jit import bare_kernel, part
from pflow.kernels.threads import chunk
from pflow.network import Network
from pflow.routing import Journeys
from pflow.routing.standing import StandingRoom
from pflow.routing.walking import SAMPLES, WalkingLaw, entries_per_density, look_up, sample
from pflow.scenario import Solver

FASTEST_WAVE = 2
"""The speed of a backward wave is taken as at most so many times the free speed.

It sets the time step, and a diagram that ends in a cliff would make that zero. Where the true wave
is faster, the room in a cell limits what enters it.
"""

_ALL_BUT, _SLACK, _SHORT = 0.99, 0.45, 0.1
"""A free flow has at least the first share of the free speed, and at most the second of the peak
flow, so that it could not fill a cell in one step. The third is the length (m) of a short edge."""

_CACHED = 256
"""Nodes whose densities stay in the fastest cache while their streams are read in turn."""

SPEED, DEMAND, SUPPLY = 0, 1, 2
"""The rows that a diagram has in `Laws.tables`."""

ROW, SPEED_FACTOR, CELLS, PEAK, CRITICAL, JAM, FREE, BACK = range(8)
"""Columns of `Laws.constants`: the diagram's first row in the tables, the factor on them, and their
entries per person/m²; the peak flow (persons/m/s); the critical and jam densities (persons/m²); and
the fastest forward and backward waves (m/s)."""


class Laws(NamedTuple):
    """How each stream walks on each terrain, as the kernels read it."""

    route: Ints
    """(streams,) the route that each follows."""
    constants: Floats
    """(streams × terrains, 8)."""
    tables: Floats
    """f, and the rising and falling parts of ρ f, over 0 ≤ ρ ≤ ρ_jam."""
    flows_freely: Floats
    """(streams × terrains,) the total density (persons/m²) below which no one is in the way."""
    diffusion_limit: bool
    two_way_flow: float
    """Persons/m/s, or 0 without the counterflow rule."""
    overtaking_ends: float
    """Persons/m² below which no stream holds up a faster one in the open; infinite if none is."""


@part
def evaluate(laws: Laws, law: int, table: int, density: float) -> float:
    """The speed, demand or supply at `density` under one row of `laws.constants`."""
    row, position = (
        np.uint64(laws.constants[law, ROW] + table),
        density * laws.constants[law, CELLS],
    )
    return look_up(laws.tables, row, position) * laws.constants[law, SPEED_FACTOR]


class Transfers(NamedTuple):
    """Where people are handed on: at each `node`, from a `stream` to those of their next legs."""

    node: Ints
    stream: Ints
    share: Floats
    """(streams, streams) of those who leave one, that joins another."""
    is_open: Mask
    """Whether each is in use at the moment."""
    handed: Floats
    """(streams,) who have been handed on so far, times their `space`."""
    handed_at: Floats
    """The same at each."""


class Streams:
    """The streams of the `journeys` in a `network`. Those of one speed follow one another."""

    def __init__(
        self, network: Network, journeys: Journeys, rooms: dict[tuple[str, bool], StandingRoom]
    ) -> None:
        scenario, self.journeys = network.scenario, journeys
        rows: dict[Diagram, int] = {}
        legs, shares, speeds, constants, free = [], [], [], [], []
        self.walking_laws: list[WalkingLaw] = []
        groups = list(scenario.groups.items())
        for index in dict.fromkeys(journeys.group):
            name, group = groups[index]
            classes = speed_classes(group, network.building.head_count(name))
            for kind, (share, speed, cohort) in enumerate(classes):
                for leg in np.flatnonzero(journeys.group == index):
                    law = journeys.legs[leg].law
                    law = replace(
                        law, free_speed=speed * (law.free_speed / group.free_speed), cohort=cohort
                    )
                    self.walking_laws.append(law)
                    legs.append(leg)
                    shares.append(share * journeys.entry[leg])
                    speeds.append(kind)
                    constants += [
                        [3 * rows.setdefault(diagram, len(rows)), *_constants(law, terrain)]
                        for terrain, diagram in enumerate(law.diagrams)
                    ]
                    free += [
                        _flows_freely(diagram, factor, scenario.solver)
                        for diagram, factor in zip(law.diagrams, law.flow_factors, strict=True)
                    ]

        self.leg: Ints = np.array(legs)
        self.group: Ints = journeys.group[self.leg]
        is_new = (np.diff(speeds, prepend=-1) != 0) | (np.diff(self.group, prepend=-1) != 0)
        self.kind: Ints = is_new.cumsum() - 1
        """(streams,) the same for the legs of one group and speed."""
        self.share: Floats = np.array(shares)
        """(streams,) the part of its group that begins in each."""
        self.to_groups: Floats = np.eye(len(scenario.groups))[self.group]
        """(streams, groups) sums streams into their groups."""
        self.space: Floats = np.array([law.space for law in self.walking_laws])
        self._is_weighted = bool((self.space != 1).any())
        paces = {(law.diagram, law.free_speed) for law in self.walking_laws}
        holds_up = scenario.solver.diffusion_limit and len(paces) > 1
        self.laws = Laws(
            route=journeys.route[self.leg].astype(np.uint32),
            constants=np.array(constants),
            tables=np.vstack([_tables(diagram) for diagram in rows]),
            flows_freely=np.array(free),
            diffusion_limit=scenario.solver.diffusion_limit,
            two_way_flow=scenario.solver.two_way_flow * scenario.solver.counterflow,
            overtaking_ends=min(diagram.critical_density for diagram in rows)
            if holds_up
            else np.inf,
        )
        self.transfers = self._transfers(network, rooms, np.equal.outer(speeds, speeds))

    def _transfers(
        self, network: Network, rooms: dict[tuple[str, bool], StandingRoom], is_same_speed: Mask
    ) -> Transfers:
        journeys = self.journeys
        share = journeys.onward[np.ix_(self.leg, self.leg)] * is_same_speed
        ends = {
            leg: np.union1d(
                network.nodes_in([*walk.targets, *walk.areas]),
                rooms[walk.joins].nodes if walk.joins else np.empty(0, int),
            )
            for leg, walk in enumerate(journeys.legs)
            if journeys.onward[leg].any()
        }
        pairs = [(node, k) for k, leg in enumerate(self.leg) for node in ends.get(leg, ())]
        node, stream = np.array(pairs, np.uint32).reshape(-1, 2).T.copy()
        return Transfers(
            node, stream, share, np.ones(len(node), bool), np.zeros(len(share)), np.zeros(len(node))
        )

    def persons(self, amounts: Floats) -> Floats:
        """(..., streams) densities or fluxes as they are transported, in persons."""
        return amounts / self.space if self._is_weighted else amounts

    def taken_up(self, persons: Floats) -> Floats:
        """The reverse of `persons`."""
        return persons * self.space if self._is_weighted else persons

    def law(self, terrains: list[Ints]) -> Ints:
        """(nodes, streams) the row of the constants that holds, on each route's terrain."""
        terrain = np.column_stack(terrains)[:, self.laws.route]
        return terrain + np.arange(len(self.group), dtype=np.uint32) * (
            len(self.laws.constants) // len(self.group)
        )

    def speeds(self, terrains: list[Ints], density: Floats) -> Floats:
        """(nodes, groups) the mean f_k(ρ), m/s, at the total `density`."""
        speeds = np.empty((len(density), len(self.group)))
        _speeds(self.laws, self.law(terrains), density, speeds)
        speeds *= self.share
        return speeds @ self.to_groups


@bare_kernel
def add_by_group(density: Floats, group: Ints, space: Floats, node: Ints, sums: Floats) -> None:
    """Add the persons/m² of a (nodes, streams) `density` to the (groups, points) `sums`."""
    for begin in range(0, len(node), _CACHED):
        for k in range(len(group)):
            own, each = np.uint64(group[k]), 1 / space[k]
            for point in chunk(begin, min(begin + _CACHED, len(node))):
                sums[own, point] += density[np.uint32(node[point]), k] * each


@bare_kernel
def _speeds(laws: Laws, law: Ints, density: Floats, speeds: Floats) -> None:
    for i in range(speeds.shape[0]):
        for k in range(speeds.shape[1]):
            speeds[i, k] = evaluate(laws, law[i, k], SPEED, density[i])


def _flows_freely(diagram: Diagram, factor: float, solver: Solver) -> float:
    """The density up to which the speed is all but the free one, and no limit on the flow acts.

    Diffusion over `_SHORT` then fits into what the walking leaves of the peak flow.
    """
    density, speed = sample(diagram)
    most = min(_SLACK * diagram.capacity, solver.two_way_flow or np.inf)
    is_free = (speed >= _ALL_BUT * speed[0]) & (density * speed <= most)
    is_free &= solver.epsilon * density <= _SHORT * (1 - _SLACK) * diagram.capacity * factor
    return float(density[is_free.argmin() - 1]) * (not solver.is_plain)


def _tables(diagram: Diagram) -> Floats:
    density, speed = sample(diagram)
    flow = density * speed
    return np.array([speed, np.maximum.accumulate(flow), np.maximum.accumulate(flow[::-1])[::-1]])


def _constants(law: WalkingLaw, terrain: int) -> list[float]:
    """A row of `Laws.constants`, from `SPEED_FACTOR` on."""
    diagram, factor = law.diagrams[terrain], law.speed_factors[terrain]
    density, speed = sample(diagram)
    flow, jam = (density * speed)[: SAMPLES - 1], diagram.jam_density
    back = min((flow / (jam - density[: SAMPLES - 1])).max(), FASTEST_WAVE * diagram.free_speed)
    peak, critical = flow.max() * law.flow_factors[terrain], density[flow.argmax()]
    waves = factor * speed[0], factor * back
    return [factor, entries_per_density(diagram), peak, critical, jam, *waves]
