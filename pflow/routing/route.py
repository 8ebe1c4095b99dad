"""A leg's travel time, through the building and the crowd as they are at the moment."""

from copy import copy
from typing import NamedTuple

import numpy as np

from pflow.arrays import Floats, Ints, Mask
from pflow.eikonal import Eikonal
from pflow.eikonal.marching import Boundary
from pflow.eikonal.stencil import Stencil
from pflow.fem.operators import Graph
from pflow.network import Environment, Network
from pflow.network.environment import OpenState
from pflow.network.network import CUT_OFF, LEAVE_ONLY, SHUT
from pflow.plan.connection import FORWARD
from pflow.routing.clearance import Clearance
from pflow.routing.cost import Cost, CostTable, cost_on
from pflow.routing.goals import Goals
from pflow.routing.legs import Leg
from pflow.routing.shunning import AVERSION, graded
from pflow.routing.walking import terrain_of
from pflow.routing.watershed import fenced

HANDICAP = 20_000.0
"""s that are added to T at a fallback exit, or to a wait in a fire: both are a last resort."""

LOYALTY = 60.0
"""s for which people wait for the exit that they prefer, or a door before it, to open."""

AT_A_STROKE = 2.0
"""A rise in speed by this factor calls for a cold solve: the viscous term would lag for seconds."""


class Givens(NamedTuple):
    """What T is solved for, as `Eikonal.iterate` takes it."""

    slowness: Floats
    boundary: Boundary
    shut: Ints
    wanted: Mask


class Route:
    """The travel time T (s) to the targets of `leg`: |∇T|² − δ m ΔT = (m/f)², with T = 0 at them.

    A quickest route that `weighs_waits` counts the time until a connection opens, and `Queues` sets
    its m. On any other m is 1, and T leads to what opens later only where nothing is open. T is
    infinite where nothing will open. It leads out of places that are too tight for the `clearance`,
    but never into them, and through a fire only from where there is no other way. A shortest route
    crosses no watershed of the distance.
    """

    def __init__(
        self,
        network: Network,
        environment: Environment,
        clearance: Clearance,
        leg: Leg,
        *,
        delta: float,
        weighs_waits: bool = True,
    ) -> None:
        self._network, self._environment = network, environment
        self.leg, self.tight = clearance.usable(leg), clearance.tight(leg)
        self.grade: Ints = np.where(self.tight, np.uint8(LEAVE_ONLY), network.grade)
        for index in (index for index in leg.barred if not network.is_lift[index]):
            self.grade[network.nodes_of[index]] = SHUT
        self.targets = self.leg.targets
        """The connections that it leads to at the moment, which may be its fallback."""
        self.area = network.nodes_in([*leg.areas, *(leg.rests_in or ())[:1]])
        """The nodes that it leads to besides."""
        self.weighs_waits = weighs_waits and leg.cost == Cost()
        self._cost = CostTable(leg.cost, leg.law, network.scenario.solver.two_way_flow)
        walking = Cost(is_plain=leg.cost.is_plain)
        self._walking = CostTable(walking, leg.law, network.scenario.solver.two_way_flow)
        self._own_cost = leg.cost.function and cost_on(
            leg.cost.function, network.plan_positions, leg.law.diagram.jam_density
        )

        stairs = network.building.stairs.values()
        self._descends = np.array([stair.allows(FORWARD) for stair in stairs], bool)
        self._is_two_way = np.array([stair.direction == 0 for stair in stairs], bool)
        middles = [
            [end.nodes[len(end.nodes) // 2] for end in ends] for ends in network.stair_ends.values()
        ]
        self._stair_ends = np.array(middles, int).reshape(-1, 2).T
        self.terrain: Ints = self._terrain()
        """(nodes,) which of the walking law's diagrams holds there."""

        self.graph = network.graph
        """With no face on the edges that the route may not use."""
        self.eikonal = self._eikonal(network.graph, network.stencil, delta)
        self._openings: OpenState | None = None
        self.shut: Ints = np.empty(0, np.uint8)
        """(nodes,) `grade`, or `SHUT` in what is shut at the moment, and raised by a fire."""
        self._shunned: Mask | None = None
        self._ways_out: Goals
        self._rounds = 1 + bool(network.building.stops_of)
        """Of a solve from cold. The time at the bottom of a lift is known only after the first."""
        self.goals: Goals
        self.solves = 0
        """How often T has been renewed."""
        self._speed_factor: Floats | float = np.inf
        self._when_empty: Floats | None = None
        self._updated_for: tuple[float, Floats, Floats | None]

    @property
    def travel_time(self) -> Floats:
        """(nodes,) T, s."""
        return self.eikonal.time

    @property
    def passes(self) -> int:
        """Of the marching, in each update."""
        return self.eikonal.passes_to_keep_up(self.leg.law.free_speed)

    @property
    def time_ahead(self) -> Floats:
        """(nodes,) T, without any handicap."""
        return self._unhandicapped(self.travel_time)

    def _unhandicapped(self, time: Floats) -> Floats:
        has_any = self._shunned is not None or self.goals.handicap.any()
        return time - HANDICAP * (time >= HANDICAP) if has_any else time

    def aim_at(self, nodes: Ints) -> None:
        """Lead to other `nodes` than the `area` so far, from the next update on."""
        was, self.area = self.area, nodes
        if self._openings is not None and not np.array_equal(was, nodes):
            self.goals = self.goals.where(self.goals.connection >= 0).and_also(Goals.at(nodes))

    def _eikonal(
        self, graph: Graph, stencil: Stencil, delta: float, *, tolled: bool = True
    ) -> Eikonal:
        """If it is `tolled`, T jumps by the service time at each service point."""
        network, is_exact = self._network, self.leg.cost.is_plain
        eikonal = Eikonal(
            network.operators, graph, stencil, network.pool, delta=delta, is_exact=is_exact
        )
        for index, door in network.building.of_kind("door").items() if tolled else ():
            eikonal.toll[network.nodes_of[index]] += door.service.mean if door.service else 0
        return eikonal

    def _terrain(self) -> Ints:
        by_stair = terrain_of(np.arange(len(self._descends) + 1), np.append(self._descends, 0))
        return by_stair.astype(np.uint32)[self._network.stair_of]

    def fork(self, *, delta: float | None = None) -> "Route":
        """A copy, perhaps with another δ (s), that can be updated without touching this one."""
        twin = copy(self)
        twin.eikonal = self.eikonal.fork()
        if delta is not None:
            twin.eikonal.delta = delta
        return twin

    def settle(self, time: float, density: Floats, two_way: Floats | None = None) -> None:
        """Solve for T from cold, if anything has opened, shut or cleared since the last time.

        The arguments are those of `update`.
        """
        self._updated_for = time, density, two_way
        now, leg = self._environment.openings(time), self.leg
        factor, earlier = self._environment.speed_factor(time), self._speed_factor
        self._speed_factor = factor
        if factor is not earlier and (factor > AT_A_STROKE * earlier).any():
            self.forget()
        if now is self._openings:
            self._follow_fire(time)
        if now is self._openings:
            return
        self._openings, self._shunned, self.solves = now, None, self.solves + 1
        self.shut = self._grades()
        if self._environment.atmosphere:
            self._ways_out = self._head_for(leg.targets | leg.fallback, time)
            self._follow_fire(time)
            self._openings = now
        exits = leg.fallback - self._network.building.refuges.keys()
        is_lost = now.opens[list(leg.targets)].min(initial=np.inf) > time + LOYALTY
        goals = self._head_for(leg.targets | exits if is_lost else leg.targets, time)
        self._solve_open(goals, time, density, two_way)
        if apart := self._apart():
            goals = self._head_for(self.targets | frozenset(apart), time)
            goals.handicap[np.isin(goals.connection, apart)] = HANDICAP
            self._solve_open(goals, time, density, two_way)
        if (goals.opens > time).any():
            is_cut_off = np.isinf(self.travel_time[goals.node])
            is_awaited = self.weighs_waits | is_cut_off
            if exits and not is_lost:
                is_awaited = (goals.opens <= time + LOYALTY) | is_cut_off
            self.goals = goals.where((goals.opens <= time) | is_awaited)
            known = -1
            while known < (known := np.isfinite(self.travel_time).sum()):  # one door after another
                self._solve(time, density, two_way)

    def _apart(self) -> list[int]:
        """The fallback exits that are not in use, and from which no target is reached."""
        nodes, unused = self._network.nodes_of, self.leg.fallback - self.targets
        return [index for index in unused if np.isinf(self.travel_time[nodes[index]]).all()]

    def _grades(self) -> Ints:
        assert self._openings is not None
        return np.where(self._openings.shut, np.uint8(SHUT), self.grade)

    def _follow_fire(self, time: float) -> None:
        """Keep out of what is shunned at `time` (s); a fenced route then starts anew."""
        shunned = self._environment.air(time).is_shunned if self._environment.atmosphere else None
        if shunned is not self._shunned:
            shut, self._shunned = self._grades(), shunned
            if shunned is not None:
                soon = self._ways_out.where(self._ways_out.opens <= time + LOYALTY)
                shut = graded(self._network, shut, soon, shunned, self.tight)
            if not np.array_equal(shut, self.shut):
                self.shut = shut
                if self._is_fenced:
                    self.forget()

    @property
    def _is_fenced(self) -> bool:
        return self.leg.cost.is_shortest and not self.leg.cost.is_plain

    def _head_for(self, targets: frozenset[int], time: float) -> Goals:
        self.targets = targets
        goals = Goals.of(self._network, self._environment, targets, self.leg.barred, time)
        return goals.and_also(Goals.at(self.area))

    def _solve_open(
        self, goals: Goals, time: float, density: Floats, two_way: Floats | None
    ) -> None:
        """For those of the `goals` that are open."""
        self.goals = goals.where(goals.opens <= time)
        if self._is_fenced:
            self._fence()
        for _ in range(self._rounds):
            self._solve(time, density, two_way)

    def _solve(self, time: float, density: Floats, two_way: Floats | None) -> None:
        for _ in range(2):  # the first solve tells in which direction each stair is walked
            slowness = self._slowness(time, density, two_way)
            self.eikonal.solve(slowness, self._boundary(time, slowness), self.shut)
            if not self._turn_on_stairs():
                break

    def update(
        self,
        time: float,
        density: Floats,
        two_way: Floats | None = None,
        *,
        wanted: Mask | None = None,
    ) -> None:
        """Renew T for the total `density` (persons/m²) at `time` (s), from the last solution.

        `two_way`, from 0 to 1, is how far the crowd at each node is one of opposing streams. With
        `wanted`, T may stay infinite beyond the last of those nodes.
        """
        self.renew(self.givens(time, density, two_way, wanted))

    def givens(
        self, time: float, density: Floats, two_way: Floats | None, wanted: Mask | None
    ) -> Givens:
        """The first half of `update`."""
        self.settle(time, density, two_way)
        wanted = np.ones(len(density), bool) if wanted is None else wanted
        beyond = self.goals.beyond[self.goals.beyond >= 0]
        if len(beyond) or self._in_reserve:
            wanted = wanted.copy()
            wanted[beyond] = wanted[self._network.nodes_in(self._in_reserve)] = True
        slowness = self._slowness(time, density, two_way)
        return Givens(slowness, self._boundary(time, slowness), self.shut, wanted)

    @property
    def _in_reserve(self) -> frozenset[int]:
        """The fallback exits that a fire may yet call for."""
        return frozenset() if self._shunned is None else self.leg.fallback - self.targets

    def renew(self, givens: Givens) -> None:
        """The second half of `update`."""
        (slowness, boundary, shut, wanted), (time, density, two_way) = givens, self._updated_for
        self.solves += 1
        if not self.eikonal.solve_directly(slowness, boundary, shut):
            for turn in range(self.passes):
                boundary = self._boundary(time, slowness) if turn else boundary
                self.eikonal.iterate(slowness, boundary, shut, wanted)
        self._turn_on_stairs()
        if self._in_reserve and self._apart():  # the fire has cut some off from their target
            self.forget()
            self.settle(time, density, two_way)

    def converge(self) -> None:
        """Carry the last update, which was of every node, on until T has settled."""
        slowness = self._slowness(*self._updated_for)
        self.eikonal.converge(slowness, self._boundary(self._updated_for[0], slowness), self.shut)

    def forget(self) -> None:
        """Solve from cold the next time, as the crowd has changed at a stroke."""
        self._openings = None

    def travel_time_slower(self, scale: float) -> Floats:
        """(nodes,) T (s) as last updated, for those who walk `scale` times as long.

        They wait no longer than others do, and a queue holds them up less.
        """
        if scale == 1:
            return self.time_ahead
        time, density, two_way = self._updated_for
        eikonal, slowness = self.eikonal.fork(), self._slowness(time, density, two_way)
        eikonal.stretch[:], eikonal.toll[:] = (
            np.maximum(eikonal.stretch / scale, 1),
            eikonal.toll / scale,
        )
        ride = self._environment.ride / scale
        goals = self.goals._replace(opens=time + (self.goals.opens - time) / scale)
        boundary = self._at_goals(goals.travel_time(time, eikonal.time, slowness, ride), time)
        eikonal.iterate(slowness, boundary, self.shut, np.ones(len(density), bool))
        return scale * self._unhandicapped(eikonal.time)

    def walk_when_empty(self, time: float) -> Floats:
        """(nodes,) T (s) with no crowd and no queues, or 0 where there is no way.

        It is solved once, at the first `time` (s) for which it is asked.
        """
        if self._when_empty is None:
            empty = self.fork()
            empty.eikonal.stretch[:], empty.eikonal.toll[:] = 1, 0
            empty.update(time, np.zeros(len(self.shut)))
            self._when_empty = np.nan_to_num(empty.travel_time, posinf=0.0)
        return self._when_empty

    def per_walk(self) -> Floats:
        """(nodes,) the seconds of T, as last updated, for each second of walking in the crowd."""
        if self.weighs_waits:
            return self.eikonal.stretch
        walking = self._slowness(*self._updated_for, cost=self._walking)
        return (self.eikonal.slope / walking).astype(np.float32)

    def heading(self) -> Floats:
        """(points, 2) the unit vectors −∇T/|∇T|; zero where T is infinite."""
        heading = self._network.operators.gradient(self.travel_time)
        heading[~np.isfinite(heading)] = 0
        heading /= -np.maximum(np.hypot(*heading.T), 1e-12)[:, None]
        return heading

    def _fence(self) -> None:
        network, goals, metres = self._network, self.goals, np.ones(len(self.shut))
        distance = self._eikonal(network.graph, network.stencil, 0.0, tolled=False)
        ride = self._environment.ride * self.leg.law.free_speed
        for _ in range(self._rounds):
            onward = goals.onward(distance.time, metres, ride)
            distance.solve(metres, self._at_goals(onward, self._updated_for[0]), self.shut)
        self.graph, stencil = fenced(network, distance.time, self.shut)
        self.eikonal = self._eikonal(self.graph, stencil, self.eikonal.delta)

    def _boundary(self, time: float, slowness: Floats) -> Boundary:
        goals, ride = self.goals, self._environment.ride
        return self._at_goals(goals.travel_time(time, self.travel_time, slowness, ride), time)

    def _at_goals(self, values: Floats, time: float) -> Boundary:
        """No one with a tenable way rides into a fire, and to wait in one is a last resort."""
        goals, has_lifts = self.goals, self._network.building.stops_of
        if self._shunned is not None and (
            (late := goals.opens > time + LOYALTY).any() or has_lifts
        ):
            is_ride = (goals.beyond >= 0) & self._network.is_lift[goals.connection]
            waits = self._shunned[goals.node] & (is_ride | late)
            values = values + HANDICAP * (waits & (values < HANDICAP))
            here, there = self.shut[[goals.node, goals.beyond]] & CUT_OFF
            values[is_ride & (there > here)] = np.inf
        return Boundary(goals.node, values)

    def _slowness(
        self, time: float, density: Floats, two_way: Floats | None, cost: CostTable | None = None
    ) -> Floats:
        two_way = np.zeros(len(density)) if two_way is None else two_way
        factor = self._environment.speed_factor(time)
        slowness = (cost or self._cost).slowness(
            self.terrain, density, two_way, factor, self._network.pool
        )
        if self._shunned is not None and not cost:
            slowness[self._shunned] *= AVERSION
        return slowness * self._own_cost(density, time) if self._own_cost and not cost else slowness

    def _turn_on_stairs(self) -> bool:
        """Walk each two-way stair towards its end with the lower T; whether that changed any."""
        if not self._is_two_way.size:
            return False
        top, foot = self.travel_time[self._stair_ends]
        turned = self._is_two_way & (top != foot) & ((top > foot) != self._descends)
        if turned.any():
            self._descends = self._descends ^ turned
            self.terrain = self._terrain()
        return bool(turned.any())
