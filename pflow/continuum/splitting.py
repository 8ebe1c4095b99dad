"""The operator splitting: routes from the densities, then the densities along the routes.

Each interval (1) lets people start and arrive, (2) solves every route's Eikonal equation for the
present density, and (3) moves the densities along the routes, which are held until its end.
"""

import math
from typing import Any

import numpy as np

from pflow.arrays import Floats
from pflow.continuum.active_set import Presence, active_set
from pflow.continuum.arrivals import Crowds, Sources
from pflow.continuum.blocks import allocate_blocks, laws_in_blocks
from pflow.continuum.capacity import gates, set_push
from pflow.continuum.counting import Tally
from pflow.continuum.directions import Directions
from pflow.continuum.doses import Doses
from pflow.continuum.emptying import Emptying
from pflow.continuum.faces import meet
from pflow.continuum.fields import show_routes
from pflow.continuum.interfaces import ports
from pflow.continuum.local_steps import local_time_steps
from pflow.continuum.pace import Stops, at_shut, held_up, progress
from pflow.continuum.placement import place_crowds
from pflow.continuum.refuges import Refuges
from pflow.continuum.resetting import with_density
from pflow.continuum.riding import Riders
from pflow.continuum.serving import Servers
from pflow.continuum.single_file import limit_speeds, single_file
from pflow.continuum.stabilisation import Stabiliser, diffusing
from pflow.continuum.state import FACTOR, WAITING, allocate
from pflow.continuum.staying import Stays
from pflow.continuum.streams import FREE, Streams, add_by_group
from pflow.continuum.sums import one_to_one
from pflow.continuum.transport import advance
from pflow.continuum.trips import TripLog
from pflow.continuum.visiting import Visitors
from pflow.errors import InputError
from pflow.kernels.threads import ThreadPool
from pflow.mesh.mesh import Mesh
from pflow.model import TRACE, Counts, Fields, Harm, Trips, Visits, Whereabouts
from pflow.network import Environment, Network
from pflow.network.environment import OpenState, next_after
from pflow.network.stall import StallWatch
from pflow.plan.building import Building
from pflow.plan.resolution import empty_below, tick
from pflow.routing import Journeys, Queues, Route
from pflow.routing.boarding import Boarding
from pflow.routing.clearance import BODY, Clearance
from pflow.routing.lifts import Lifts
from pflow.scenario.solver import NO_ONE

OVERLOOKED = 1e-3
"""Persons, over the whole building, in traces too thin to be worth moving.

They are fewer as `empty_below` is, and a thousand times fewer in the plain equations.
"""

CLOSING_STEP = 0.25
"""s between head counts while the last of a group are leaving.

The count falls ever more slowly then, so a line between two far-apart counts reaches half a person
late.
"""

STALL_CHECK = 10
"""Ticks between two looks at whether the run has stalled."""


class Continuum:
    """The continuum model of `building` on `mesh`; see `pflow.model.Model`.

    It draws nothing at random, so `seed` has no effect. Neither has `threads`, but on the speed.
    """

    def __init__(
        self, building: Building, mesh: Mesh, *, seed: int | None = None, threads: int | None = None
    ) -> None:
        self.pool, self._solver = ThreadPool(threads), building.scenario.solver
        self.network = network = Network(building, mesh, self.pool)
        self.environment = environment = Environment(network)
        self.point_area, nodes = network.operators.point_area, network.operators.nodes
        self.journeys = Journeys(building)
        self._streams = streams = Streams(
            network, self.journeys, rooms := self.journeys.rooms(network)
        )

        on_lines = np.zeros(nodes, bool)
        for index in building.of_kind("line", "door"):
            on_lines[network.nodes_of[index]] = True
        placed = place_crowds(network, environment.in_barrier, on_lines)
        self._crowds = Crowds(network, streams, placed)
        self._sources = Sources(network, streams, on_lines, environment.highest_speed_factor)
        interfaces = ports(network, self._sources)
        self._gates = gates(network, streams, interfaces)
        self._tally = Tally(network, streams, self._crowds, self._sources, interfaces)
        self._visitors = Visitors(network, streams, self._crowds, self._sources)
        arrived = self._sources.arriving.by
        self.trains = {name: Boarding(building, name, arrived) for name in building.scenario.trains}
        self._servers = Servers(network, streams, self._gates)
        self._log = tracers = None
        if building.sources or building.scenario.has_journeys:
            self._log = TripLog(network, streams, self._crowds, self._sources, self._servers)
            tracers = self._log.tracers
        self._stays = Stays(network, streams, rooms, self.trains, tracers) if rooms else None
        self._refuges, self._doses = Refuges(network, environment, streams), None
        if atmosphere := environment.atmosphere:
            self._doses = Doses(network, streams, tracers, has_gases=atmosphere.has_gases)
        riders = Riders(network, streams, self._doses, tracers)
        self._lifts = Lifts(network, environment, riders)

        present = self._crowds.standing()
        self._stabiliser = Stabiliser(network, present)
        # The plain equations know nothing of bodies.
        clearance = Clearance(network, BODY * self._solver.diffusion_limit)
        mesh.drop_index()
        self.routes = routes = [
            Route(
                network,
                environment,
                clearance,
                leg,
                delta=self._stabiliser.delta,
                weighs_waits=self._solver.diffusion_limit,
            )
            for leg in self.journeys.routed
        ]
        self.pool.map(lambda index: routes[index].settle(0.0, present), len(routes))
        self._queues = Queues(
            network, environment, routes, streams.walking_laws, streams.laws.route
        )
        self._queues.settle(
            self._crowds.setting_off(0.0), present, lambda r: r.update(0.0, present)
        )
        self._state, self._schedule = allocate(
            network.graph,
            network.stair_of,
            gates=len(self._gates.width),
            streams=len(streams.group),
        )
        self._state.cell[:, WAITING] = present
        self._moved = self._state.moved[:, : len(streams.group)]
        riders.state, riders.routes = self._state, routes

        # What the state was last set from.
        self._openings: OpenState | None = None
        self._speed_factor: Floats | None = None
        self._diffuses: Floats
        self._directions = Directions(network, streams, routes, self._stabiliser, self._state)
        self._stops = Stops(np.zeros(nodes, bool), self._directions.times, 0.0)

        stays_end = self._stays.changes if self._stays else []
        self._starts = sorted({*self._crowds.changes, *self._sources.changes, *stays_end})
        self._top_speed = streams.laws.constants[:, FREE].max() * environment.highest_speed_factor
        self._tick = tick(building)
        self.time = self._routed_at = self._routed_until = 0.0
        self._is_anyone_walking = self.stalled = False
        left = self._left()
        self.people: Floats = np.array(left[:-1])
        self.parameters: dict[str, Any] = {
            **self._solver.model_dump(mode="json"),
            "mesh_size": mesh.size,
            "route_interval": self._stabiliser.interval,
            "least_delta": self._stabiliser.least_delta,
        }
        self._suit_the_people()
        self._emptying = Emptying(left, self.empty_below)
        self.cleared = self._emptying.cleared

    def _suit_the_people(self) -> None:
        """Set whatever depends on how many `people` there are."""
        network, solver = self.network, self._solver
        self.empty_below = below = empty_below(solver, float(self.people.sum()))
        self.parameters["empty_below"] = below
        overlooked = OVERLOOKED * min(below / NO_ONE, 1) / (1000 if solver.is_plain else 1)
        self._faint = overlooked / network.graph.area.sum()
        self._watch = StallWatch(network.building, self.environment, below)
        self._file = single_file(network, self._streams, self.people)
        rows = {"gate_rows": len(self._gates.push), "threads": self.pool.threads}
        self._blocks = allocate_blocks(self._state, self._file, self._streams.laws, **rows)

    def _persons(self) -> Floats:
        """(nodes, streams) persons/m² who walk."""
        return self._streams.persons(self._state.density)

    def _held(self) -> list[Floats]:
        """The (nodes, streams) densities of those who stand for a stay, and for a service."""
        standing = [self._stays.standing] if self._stays else []
        return [*standing, self._servers.density] if self._servers else standing

    def _present(self) -> Floats:
        """The (nodes, streams) density of all who have started."""
        fallen = [self._doses.fallen] if self._doses and self._doses.has_fallen else []
        return sum([*self._held(), *fallen], self._state.density)

    def _left(self) -> list[float]:
        return self._tally.remaining(self._present(), self._lifts)

    def _total(self) -> Floats:
        """(nodes,) ρ."""
        return self._state.density.sum(axis=1) + self._state.cell[:, WAITING]

    def advance(self, until: float) -> None:
        while self.time < until:
            self._follow_environment()
            if self.time >= self._routed_until:
                self._begin_interval()
            end = min(until, self._routed_until, self.environment.next_field_change(self.time))
            is_closing = self._emptying.is_closing and not self._solver.is_plain
            if is_closing and end - self.time > 1.5 * CLOSING_STEP:  # leaves no sliver
                end = self.time + CLOSING_STEP
            doses = self._doses
            if doses and not doses.has_begun and self.environment.air(self.time).is_harmful:
                doses.begin(self._state.density, self._standing())
            elif doses and doses.has_fallen:  # they may just have been due to set off
                self._breathe(None, 0.0)
            if self._is_anyone_walking:
                self._transport(end - self.time)
            if doses and doses.has_begun:
                self._breathe(self._moved if self._is_anyone_walking else None, end - self.time)
            self._book(end)

    def _standing(self) -> Floats:
        """(nodes, streams) all who are present but do not walk, or did not when they fell."""
        return sum(self._held(), self._crowds.standing_by_stream())

    def _breathe(self, moved: Floats | None, seconds: float) -> None:
        assert self._doses is not None
        air = self.environment.air(self.time)
        self._doses.follow(self._state.density, self._standing(), moved, air, seconds)

    def _follow_environment(self) -> None:
        """Take over what has opened or shut, and the fields' new values."""
        network, state = self.network, self._state
        now, factor = self.environment.openings(self.time), self.environment.speed_factor(self.time)
        if now is self._openings and factor is self._speed_factor:
            return
        self._directions.look()
        tail, head = network.graph.ends.T
        if now is not self._openings:
            self._forget_directions()
            self._stops = Stops(at_shut(network, now.is_open), self._directions.times, 0.0)
            in_file = (self._file.row[tail] > 0) & (self._file.row[head] > 0)
            is_open = (now.shut[tail] == now.shut[head]) & (network.valve == 0) & ~in_file
            self._diffuses = diffusing(network) * is_open
            self._diffuses[self._servers.service.edge] = 0
        self._openings, self._speed_factor, state.cell[:, FACTOR] = now, factor, factor
        self._gates.factor[:] = self.environment.capacity_factor(self.time)[self._gates.connection]
        slowed = self._solver.is_plain or np.minimum(factor.take(tail), factor.take(head)).clip(
            0, 1
        )
        state.diffusivity[:] = self._solver.epsilon * self._diffuses * slowed

    def _forget_directions(self) -> None:
        """Any direction may be downhill now, so a new interval is due."""
        self._directions.forget()
        self._routed_until = self.time

    def _begin_interval(self) -> None:
        """Who joins the walk, and in which direction each stream goes until the interval ends."""
        graph, state, active = self.network.graph, self._state, self._schedule.active
        times, two_way = self._directions.times, self._directions.two_way
        longest = self._stabiliser.interval
        regular = round((math.floor(self.time / longest + 1e-6) + 1) * longest, 9)
        event, start = self.environment.next_event(self.time), next_after(self.time, self._starts)
        self._routed_until = min(regular, event, start)
        interval = self._routed_until - self.time

        if self._lifts:
            self._lifts.follow(self.time)
        self._crowds.release(self.time + interval / 2, state)
        if self._log:
            self._log.follow_crowds(self.time)
        fed = self._sources.offer(self._routed_until, interval)
        self._follow_stays(interval)
        if self._servers:
            fed = np.append(fed, self._servers.offer(self.time, self._routed_until))
        aside = 2 * math.sqrt(self._solver.epsilon * interval) + 1e-9
        reach, route = (self._top_speed * interval + aside, aside), self._streams.laws.route
        presence = Presence.empty(len(self.routes), active)
        at_work = active_set(graph, state, route, times, fed, self._faint, *reach, presence)
        total = presence.total
        if len(self.routes) > 1 and self._solver.counterflow:
            self.pool.split(len(active), meet, graph, state, self._blocks, active, two_way)
        if self._solver.diffusion_limit:
            set_push(self._gates, two_way, max(self.time - self._routed_at, 1e-9))
        self._routed_at = self.time
        self._stabiliser.follow(total, two_way, interval, active)

        self._is_anyone_walking = at_work > 0
        if self._is_anyone_walking:
            is_open = self.environment.openings(self.time).is_open
            if self._directions.renew(self.time, is_open, presence, at_work):
                self._blocks = self._blocks._replace(
                    **laws_in_blocks(self._streams.laws, state.law)
                )
            if self._queues.is_due(self.time):
                self._queues.count(self.time, self._persons(), total, self._busy())

    def _follow_stays(self, interval: float) -> None:
        state = self._state
        if self._stays:
            self._stays.release(self.time, interval, state.density, self.admitted)
            self._stays.settle(state.density, self.routes)
            state.cell[:, WAITING] = self._crowds.standing() + self._stays.standing.sum(axis=1)
        else:
            for train in self.trains.values():  # which no one boards
                train.has_left(self.time, 0.0, 0.0) or train.call(self.time, 0.0, self.admitted)

    def _transport(self, seconds: float) -> None:
        graph, laws, gates = self.network.graph, self._streams.laws, self._gates
        state, blocks, schedule = self._state, self._blocks, self._schedule
        schedule, steps = local_time_steps(
            graph, gates, state, blocks, schedule, seconds, self.pool
        )
        if len(self._file.nodes):
            limit_speeds(self._file, laws, state, schedule.active)
        joining = self._sources.inlets, self._streams.transfers, self._servers.service
        if self._log:
            self._log.tracers.look(state)
        advance(graph, laws, gates, self._file, *joining, state, blocks, schedule, steps, self.pool)
        self._stops = Stops(self._stops.at_shut, self._directions.times, float(seconds))
        self._refuges.turn_back(state, self.time + seconds)
        self._tally.add(state.moved)
        self._visitors.add(state.moved)
        if self._log:
            self._log.follow(state, self.time, seconds)
        self._sources.settle()
        self._servers.book(self.time, self.time + seconds)
        if self._stays:
            self._stays.book(self.time, self.time + seconds)

    def _book(self, end: float) -> None:
        """Move the clock to `end`, and note who has cleared, or that no one else will."""
        left, every = self._left(), STALL_CHECK * self._tick
        self._emptying.follow(left, end, max(end - self.time, 1e-9))
        is_check_due, self.time = end // every > self.time // every, end
        if is_check_due and left[-1] >= min(TRACE, self.empty_below):
            waiting = float(self._crowds.people @ (1 - self._crowds.started))
            waiting += self._servers.timed(end) + (self._stays.timed(end) if self._stays else 0.0)
            waiting += self._lifts.is_at_work(end)
            if self._doses:
                waiting += self.environment.at_risk(end, self._doses.able())
            self.stalled = self._watch.has_stalled(
                end,
                remaining=left[-1],
                waiting=waiting,
                walk_ahead=self._walk_ahead,
                fallen=float(self._doses.incapacitated().sum()) if self._doses else 0.0,
            )

    def _walk_ahead(self) -> float:
        """The person-seconds that all but the waiting would need in an empty building."""
        inlets, route = self._sources.inlets, self._streams.laws.route
        times = np.array([each.walk_when_empty(self.time) for each in self.routes])[route].T
        times += self.journeys.to_come[self._streams.leg]
        inside = self.network.graph.area @ self._streams.persons(times * self._present()).sum(1)
        return float(inside + self._sources.to_come @ times[inlets.node, inlets.stream])

    def _busy(self) -> Floats:
        busy = self._lifts.busy if self._lifts else np.zeros(len(self._lifts.carried))
        busy[self._gates.connection] = self._gates.busy
        return busy

    def counts(self) -> Counts:
        counts = self._tally.counts(self.time, self._present(), self._busy(), self._lifts)
        if self._stays:
            counts.zones[:] += self._stays.beyond_outlines()
        return counts

    def visits(self) -> Visits:
        return self._visitors.visits(self._present())

    def arrived(self) -> Floats:
        return self._sources.arriving.by(self.time)

    def admitted(self) -> Floats:
        return self._sources.admitted

    def trips(self) -> Trips:
        assert self._log is not None
        return self._log.trips(self.time)

    def whereabouts(self) -> Whereabouts:
        assert self._log is not None
        return self._log.whereabouts()

    def standing(self) -> Floats | None:
        if not (held := self._held()):
            return None
        seeking = self._state.density @ np.isin(self._streams.leg, list(self.journeys.stays))
        return np.asarray((np.sum(held, axis=(0, 2)) + seeking)[self.network.mesh.node])

    def harm(self) -> Harm | None:
        assert self._doses is not None
        return self._doses.harm() if self._doses.has_begun else None

    def held_up(self) -> Floats:
        graph, active = self.network.graph, self._schedule.active
        return held_up(
            graph, self._streams.laws, self._state, self._stops, self._streams.space, active
        )

    def progress(self) -> Floats:
        graph, node = self.network.graph, self.network.mesh.node
        return progress(graph, self._streams.laws, self._state, self._stops, self._streams.space)[
            :, node
        ]

    def density(self) -> Floats:
        node, streams, crowds = self.network.mesh.node, self._streams, self._crowds
        density = np.zeros((crowds.waiting.shape[1], len(node)))
        add_by_group(self._present(), streams.group, streams.space, node, density)
        if crowds.is_anyone_waiting:
            add_by_group(crowds.unstarted, *one_to_one(len(density)), node, density)
        return density

    def set_density(self, density: Floats, group: int) -> None:
        network, state, streams = self.network, self._state, self._streams
        if self.network.scenario.has_journeys or self._servers:
            raise InputError("a density does not say how far along their journey people are")
        if self._doses and self._doses.has_begun:
            raise InputError("a density does not say what dose people have; set it before the fire")
        self._crowds.release(self.time, state)
        new = with_density(network, streams, self._crowds, state.density, density, group)
        added = network.operators.area @ streams.persons(new - state.density)
        people = self.people + added @ streams.to_groups
        empty_below(self._solver, float(people.sum()))  # may refuse, before anything has changed
        if self._log:
            self._log.follow_crowds(self.time)
            self._log.reset(state.density, new, group)
        state.density[:], self.people, self.stalled = new, people, False
        total = self._total()
        self._suit_the_people()
        self._emptying.jump(self._left(), self.empty_below, self.time)
        self._stabiliser.start(total)
        self._forget_directions()
        for route in self.routes:
            route.forget()
            route.settle(self.time, total, self._directions.two_way)

    def fields(self) -> Fields:
        node, total = self.network.mesh.node, self._total()
        seen = total if self._solver.is_plain else self._stabiliser.density
        travel_time, delta, velocity, terrains = show_routes(
            self.network, self.journeys, self.routes, self.time, seen, self._directions.two_way
        )
        speed = self._streams.speeds(terrains, total)
        speed *= self.environment.speed_factor(self.time)[:, None]
        velocity *= speed[node].T[..., None]
        return Fields(self.density(), travel_time, velocity, seen[node], delta)

    def walkers(self) -> None:
        return None
