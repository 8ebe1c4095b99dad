"""The social force model of a whole scenario: the loop that ties the kernels together."""

import math
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import shapely

from pflow.agents.access import Access
from pflow.agents.advance import Advance
from pflow.agents.arrivals import next_in
from pflow.agents.cell_list import CellList
from pflow.agents.census import Census, is_under_way
from pflow.agents.coasting import steps_per_look
from pflow.agents.crossing import move
from pflow.agents.doses import Doses
from pflow.agents.forces import propose
from pflow.agents.itinerary import Itinerary
from pflow.agents.law import Law, stable_step
from pflow.agents.layout import Layout
from pflow.agents.meters import Metering
from pflow.agents.navigation import Navigator
from pflow.agents.population import Population
from pflow.agents.riding import Riders
from pflow.agents.roster import Roster
from pflow.agents.sidling import WIDENING
from pflow.agents.steering import TriangleIndex, keep_to_their_side, steer
from pflow.agents.structs import GONE, WAITING, WALKING, Structs
from pflow.arrays import Floats, Ints, Mask
from pflow.errors import InputError
from pflow.fem.spreading import EQUIVALENT_AREA, Spreader
from pflow.kernels.threads import ThreadPool
from pflow.mesh.mesh import Mesh
from pflow.model import Counts, Fields, Harm, Trips, Visits, Walkers, Whereabouts
from pflow.network import Environment, Network
from pflow.network.stall import StallWatch
from pflow.plan.building import Building
from pflow.plan.geometry import norm
from pflow.routing import Journeys, Route
from pflow.routing.boarding import Boarding
from pflow.routing.lifts import Lifts
from pflow.scenario.base import LONGEST_TIME
from pflow.scenario.solver import NO_ONE

MOST_AGENTS = 1_000_000

_SHARE = 1000
"""The fewest walkers that are worth a thread."""

_CACHED, _STEPS_PER_ORDER = 2000, 40
"""More walkers than the processor's cache holds are kept in the order of their cells, nearly."""

_FAINT = 0.05
"""m/s²; weaker repulsion is left out."""

_WALL_REACH = 1.5
"""The least distance (m) within which walls are known, enough to aim past a corner."""

_ROUTE_INTERVALS, _NODES_PER_WALKER = (1, 10), 20
"""Routes are renewed every 1 to 10 s: a second for so many of their nodes for each walker.

More often would dwarf the cost of the walking. A change in a field is answered within 1 s.
"""

_LIFT_INTERVAL = 0.25
"""s between two looks at the lifts, whose cars keep their own time."""

_SLOWEST_ENTRY = 0.1
"""s. Newcomers enter no faster than would close the gap before them in this, or their time gap."""


class SocialForce:
    """Everyone in `building` as an agent, steered by the Eikonal field on `mesh`.

    The same `seed` gives the same run, whatever the number of `threads` and however the run is
    cut up by `advance`.
    """

    def __init__(
        self, building: Building, mesh: Mesh, *, seed: int = 0, threads: int | None = None
    ) -> None:
        self.building, scenario = building, building.scenario
        heads = building.head_count()
        if heads > MOST_AGENTS:
            raise InputError(
                f"{heads:,.0f} people are more than the limit of {MOST_AGENTS:,} agents; "
                "use the continuum model"
            )
        self._p = p = scenario.agents.resolved(scenario.groups.values())
        self.journeys = journeys = Journeys(building)
        self._population = Population(building, journeys, p)
        self._law = Law.of(p, faint=_FAINT, headway=self._population.headway)
        self.pool = ThreadPool(threads)
        self.network = network = Network(building, mesh, self.pool)
        self.environment = environment = Environment(network)
        self.point_area = network.operators.point_area
        access, reach = Access(network, journeys, p.radius), max(self._law.reach, _WALL_REACH)
        self._layout = layout = Layout(network, journeys, access, reach=reach)
        self._metering = Metering(building, journeys, environment, everywhere=p.metered)
        self._meters = self._metering.meters
        self._triangle_index = index = TriangleIndex.of(network)
        self._spreader = Spreader(network.operators)
        self._spreader.even_out()
        self.empty_below = NO_ONE
        if scenario.solver.empty_below > 1:
            raise InputError("solver.empty_below: agents are counted to the last; give 1 or less")
        self._watch, self._census = StallWatch(building, environment, NO_ONE), Census(network)
        self._space = np.array([group.space for group in scenario.groups.values()])
        rng = np.random.default_rng(seed)
        self._roster = roster = Roster(building, journeys, self._population, access, layout, rng)
        everyone = roster.rows
        self.trains = {name: Boarding(building, name, roster.arrived) for name in scenario.trains}
        self._itinerary = Itinerary(network, journeys, self._meters, self.trains, rng)
        self._has_itinerary = scenario.has_journeys or self._meters.is_service.any()
        costs = [leg.cost for leg in journeys.routed]
        self._has_watersheds = any(cost.is_shortest and not cost.is_plain for cost in costs)
        self._doses = Doses(network, environment, index) if environment.atmosphere else None
        given = lambda: self._walkers, lambda: self.routes, roster.remove, roster.add
        self._lifts = Lifts(network, environment, Riders(network, journeys, access, *given))
        self._advance = Advance(len(everyone))
        self._has_sidlers = sidling = bool(everyone["sidles"].any())
        self._navigator = Navigator(
            network,
            environment,
            journeys,
            access,
            layout,
            index,
            sidling=sidling,
            metered=p.metered,
        )

        self.time, self.stalled = 0.0, False
        self.people: Floats = self._by_group(everyone["group"])
        self.cleared: Floats = np.where(np.append(self.people, len(everyone)) > 0, np.nan, 0.0)
        top_speed = self._population.top_speed(everyone) * environment.highest_speed_factor
        self._dt = stable_step(p, top_speed, scenario.agents.time_step)
        self._steps_per_look = steps_per_look(p, top_speed, self._dt, scenario.agents.time_step)
        work = network.operators.nodes * len(journeys.routed) / max(len(everyone), 1)
        self._route_interval = float(np.clip(round(work / _NODES_PER_WALKER), *_ROUTE_INTERVALS))
        if journeys.stays or self._lifts or self._doses:  # places and ways are soon lost
            self._route_interval = _ROUTE_INTERVALS[0]
        self.parameters: dict[str, Any] = {
            "parameters": scenario.agents.set_name(scenario.groups.values()),
            **asdict(p),
            "speed_spread": {n: self._population.spread(g) for n, g in scenario.groups.items()},
            "time_step": self._dt,
            "route_interval": self._route_interval,
            "delta": scenario.solver.delta,
            "density_area": EQUIVALENT_AREA,
            "narrow_passages": len(access.clearance.narrow),
        }

        self._steps, self._next_routes, self._next_event = 0, 0.0, 0.0
        self._next_lifts, self._refuges = 0.0, list(building.refuges)
        self._to_leave = 0.0
        """The fewest who have yet to leave before another group can be clear."""
        self._density: tuple[tuple[int, int], Floats] | None = None
        self._steer(-1.0, self._walkers)  # finds everyone's triangle, for the first density
        self._propose()

    @property
    def _walkers(self) -> Structs:
        return self._roster.walkers

    def _by_group(self, groups: Ints) -> Floats:
        return np.bincount(groups, minlength=len(self.building.scenario.groups)).astype(float)

    def advance(self, until: float) -> None:
        """Run to exactly `until` (s). Between two steps, positions are interpolated."""
        last = math.floor(until / self._dt + 1e-6)
        walls, links, left_at = self._layout.walls, self._layout.links, self._roster.trips.end
        while self._steps < last:
            self._steps = max(self._steps + 1, min(last, self._idle_until))
            now = self._steps * self._dt
            self._roster.size, left = move(
                self._walkers, self._triangle_index, walls, links, self._meters, left_at, now
            )
            if left:
                self._book(left, now)
            self._propose()
        self.time = max(self.time, until)

    def _book(self, left: int, now: float) -> None:
        """Shut the refuges that are full, and note who has cleared, as so many have `left`."""
        for refuge in self._refuges:
            is_full = self._meters.room[refuge] == 0
            if is_full and self.environment.openings(now).opens[refuge] < np.inf:
                self.environment.shut(refuge, now)
                self._next_routes = self._next_event = now
        self._to_leave -= left
        if self._to_leave <= 0:
            remaining = self.people - self._evacuated
            clear = np.append(remaining, remaining.sum()) == 0
            self.cleared[clear & np.isnan(self.cleared)] = round(now, 9)
            self._to_leave = remaining.min(initial=np.inf, where=remaining > 0)

    def _propose(self) -> None:
        """Work out the step that starts now."""
        dt, law, walls, links = self._dt, self._law, self._layout.walls, self._layout.links
        now = self._steps * dt + 1e-9
        self._navigator.follow_fields(now)
        self._metering.follow_fields(now)
        if self._doses:
            self._doses.follow(self._walkers, now)
        if self._lifts and self._steps and now >= self._next_lifts:
            self._lifts.follow(now)
            self._next_lifts = now + _LIFT_INTERVAL - 2e-9
        if self._has_itinerary:
            self._itinerary.follow(self._walkers, now, self.admitted)
        if now >= self._next_routes:
            self._renew_routes(now)
        self._admit(now)
        walkers, split = self._walkers, partial(self.pool.split, self._roster.size, least=_SHARE)
        if self._has_sidlers:
            wider = walkers["radius"] + WIDENING * dt * ~walkers["sidles"]
            walkers["radius"] = np.minimum(wider, self._p.radius)
        split(lambda begin, end: self._steer(now, walkers[begin:end]))
        self._census.take(walkers)
        cells, steps = CellList.of(walkers, law.reach), -self._steps % self._steps_per_look
        split(propose, walkers, cells, walls, links, law, dt, dt, steps or self._steps_per_look)
        if len(walkers) > _CACHED and self._steps % _STEPS_PER_ORDER == 0:
            self._roster.reorder(cells.order[: len(walkers)])
        if self._has_watersheds:
            keep_to_their_side(walkers, self._triangle_index, self._navigator.floor_field)

        self._idle_until, state = 0, walkers["state"]
        is_served = self._lifts.is_at_work(now) or any(t.is_in(now) for t in self.trains.values())
        if not is_served and (not len(state) or (state[0] == WAITING and (state == WAITING).all())):
            due = [entrance.next_due for entrance in self._roster.entrances]
            wakes = min([walkers["timer"].min(initial=self._next_routes), *due])
            wakes = min(wakes, self.environment.next_field_change(now))
            self._idle_until = math.ceil(wakes / dt - 1e-6)

    def _steer(self, now: float, walkers: Structs) -> None:
        floor_field, gaits = self._navigator.floor_field, self._population.gaits
        steer(
            walkers,
            self._triangle_index,
            floor_field,
            gaits,
            self._layout.walls,
            self._layout.links,
            now,
        )

    def _renew_routes(self, now: float) -> None:
        walkers = self._walkers
        if now >= self._next_event:
            self._next_event = self.environment.next_event(now)
            walkers["best_time"] = walkers["travel_time"] = np.inf
        soonest, regular = now - 2e-9 + _ROUTE_INTERVALS[0], now - 2e-9 + self._route_interval
        field_change = max(self.environment.next_field_change(now), soonest)
        self._next_routes = min(regular, field_change, self._next_event)
        state, timer = walkers["state"].copy(), walkers["timer"].copy()
        is_walking = (state == WALKING) | ((state == WAITING) & (timer <= now))
        walking = walkers["triangle"][is_walking], walkers["leg"][is_walking]
        self._itinerary.aim(self.routes)
        self._navigator.update(now, self._space @ self.density(), *walking, self._busy)

        remaining = (self.people - self._evacuated).sum()
        waiting = float(((state == WAITING) & (timer < np.inf)).sum())
        waiting += self._lifts.is_at_work(now)
        if self._doses:
            waiting += self.environment.at_risk(now, self._doses.able(walkers))
        self.stalled = remaining > 0 and self._watch.has_stalled(
            now,
            remaining=remaining,
            waiting=waiting,
            fallen=float(walkers["has_fallen"].sum()),
            walk_ahead=self._walk_ahead,
            has_advanced=self._advance.is_made(walkers, now),
        )

    def _walk_ahead(self) -> float:
        """The person-seconds that all would need in an empty building; long for those outside."""
        journeys, node = self.journeys, self.network.mesh.node
        times = np.array([route.walk_when_empty(self.time) for route in self.routes])
        times = times[journeys.route][:, node] + journeys.to_come[:, None]
        ahead = (self._spread(by="leg")[..., 0] * times) @ self.point_area
        outside = sum(len(entrance.outside) for entrance in self._roster.entrances)
        return float(ahead.sum() + outside * (LONGEST_TIME + journeys.to_come[0]))

    @property
    def _busy(self) -> Floats:
        return self._meters.busy + self._lifts.busy

    @property
    def _evacuated(self) -> Ints:
        """(groups,) persons."""
        return np.asarray(
            self._meters.tally[self._meters.is_exit].sum(axis=0) @ self.journeys.to_groups
        )

    def _admit(self, now: float) -> None:
        """Let in those who are due; they come at the speed that the room before them allows."""
        cells = None
        for entrance, due_by in next_in(self._roster.entrances, now):
            cells = cells or CellList.of(self._walkers, self._law.reach)
            berth = self._population.berth(entrance.outside[0])
            new = entrance.admit(now, due_by, cells, self._meters, self._p.spacing + berth)
            if len(new):
                self._steer(now, new)
                entrance.threshold.count(new, self._meters.tally)
                speed = np.minimum(
                    new["desired"], -new["overlap"] / np.maximum(new["time_gap"], _SLOWEST_ENTRY)
                )
                new["vx"], new["vy"] = speed * new["ex"], speed * new["ey"]
                self._roster.add(new)
                cells = None

    def counts(self) -> Counts:
        building, groups = self.building, len(self.people)
        here, rows, tally = self.walkers(), self._walkers, self._meters.tally
        levels = np.bincount(
            here.level * groups + here.group, minlength=len(building.levels) * groups
        )
        zones = [
            self._by_group(
                here.group[
                    (here.level == zone.level) & shapely.intersects_xy(zone.shape, *here.position.T)
                ]
            )
            for zone in building.zones.values()
        ]
        waiting = np.flatnonzero(rows["state"] == WAITING)
        riding, carried = self._lifts.riding, self._lifts.carried
        backward = np.maximum(-tally, 0) + np.maximum(self._meters.visits - abs(tally), 0) / 2
        return Counts(
            levels=levels.reshape(-1, groups).astype(float),
            waiting=self._by_group(rows["group"][waiting[~self._is_held(waiting)]]),
            outside=self.people - self._evacuated - self._by_group(here.group) - riding.sum(axis=0),
            crossed=tally @ self.journeys.to_groups + carried,
            backward=backward @ self.journeys.to_groups + np.maximum(-carried, 0),
            busy=self._busy,
            riding=riding,
            zones=np.array(zones).reshape(-1, groups),
        )

    @property
    def routes(self) -> list[Route]:
        return self._navigator.routes

    def visits(self) -> Visits:
        return self._census.visits()

    def arrived(self) -> Floats:
        return self._roster.arrived(self.time)

    def admitted(self) -> Floats:
        admitted = np.array([len(due) for due in self._roster.due], float)
        admitted[admitted > 0] -= [len(entrance.outside) for entrance in self._roster.entrances]
        return admitted

    def trips(self) -> Trips:
        return self._roster.trips

    def whereabouts(self) -> Whereabouts:
        trips, mesh, w = self._roster.trips, self.network.mesh, self._walkers
        w = w[["id", "triangle", "x", "y"]][(w["state"] != GONE) & (w["triangle"] >= 0)]
        corners, node = mesh.triangles[w["triangle"]], np.full(len(trips.source), -1)
        nearest = norm(mesh.points[corners] - np.c_[w["x"], w["y"]][:, None]).argmin(axis=1)
        node[w["id"]] = mesh.node[corners[range(len(w)), nearest]]
        return Whereabouts(trips.source, trips.group, node, trips.persons)

    def _is_held(self, rows: Ints | slice) -> Mask:
        """Which of some `rows` of the walkers are on a stay, or at a service."""
        w = self._walkers
        return np.asarray(self._itinerary.is_stay[w["leg"][rows]] | w["is_served"][rows])

    def standing(self) -> Floats | None:
        if not self._has_itinerary:
            return None
        return self._space @ self._spread(of=self._is_held(slice(None)))[..., 0]

    def harm(self) -> Harm:
        assert self._doses is not None
        return self._doses.harm()

    def held_up(self) -> Floats:
        return self._census.held_up(self._walkers, self.time, self.routes, self.journeys.route)

    def progress(self) -> Floats:
        """Speeds are taken along each walker's heading, so jostling on the spot is no progress."""
        w = self._walkers[is_under_way(self._walkers, self.time)]
        amounts = np.column_stack([np.ones(len(w)), w["vx"] * w["ex"] + w["vy"] * w["ey"]])
        positions = np.column_stack([w["x"], w["y"]])
        return self._spreader(positions, w["triangle"], 0 * w["group"], 1, amounts)[0].T

    def _spread(self, *keys: str, by: str = "group", of: Mask | bool = True) -> Floats:
        """(groups or legs, points, 1 + keys): persons/m², and the sums per m² of their `keys`."""
        rows, kinds = self._walkers, len(self.people if by == "group" else self.journeys.legs)
        here = np.flatnonzero((rows["state"] != GONE) & (rows["triangle"] >= 0) & of)
        x, y, triangle, kind = (rows[key][here] for key in ("x", "y", "triangle", by))
        amounts = np.column_stack([np.ones(len(here)), *(rows[key][here] for key in keys)])
        return self._spreader(np.column_stack([x, y]), triangle, kind, kinds, amounts)

    def density(self) -> Floats:
        """Both the routes and the measures ask for it, mostly at the same step."""
        moment = self._steps, self._roster.changes
        if self._density is None or self._density[0] != moment:
            self._density = moment, self._spread()[..., 0]
        return self._density[1].copy()

    def fields(self) -> Fields:
        """The velocity is the mean of the people round a point, and zero where there are none."""
        totals = self._spread("vx", "vy")
        velocity = totals[..., 1:] / np.maximum(totals[..., :1], 1e-300)
        times, journeys = self._navigator.travel_times(), self.journeys
        scales = np.array([[journeys.time_scale(leg)] for leg in journeys.first])
        delta = np.broadcast_to(scales * self.building.scenario.solver.delta, times.shape)
        return Fields(totals[..., 0], times, velocity, self._navigator.route_density(), delta)

    def set_density(self, density: Floats, group: int) -> None:
        raise InputError("agents are individuals, so only the continuum has a density to set")

    def walkers(self) -> Walkers:
        since = self.time - self._steps * self._dt
        return self._roster.present(since if since > 1e-6 else 0.0)
