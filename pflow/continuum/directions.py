"""The first half of the splitting: in which direction each route leads during an interval."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pflow.arrays import Ints, Mask
from pflow.continuum.active_set import Presence
from pflow.continuum.faces import face_weights, outlet_weights
from pflow.continuum.fields import SHARED_ROUTES
from pflow.continuum.freshness import Freshness
from pflow.continuum.stabilisation import Stabiliser
from pflow.continuum.state import State
from pflow.continuum.streams import Streams
from pflow.eikonal.solver import Part
from pflow.network import Network
from pflow.routing import Route
from pflow.routing.queues import RENEWAL


class Directions:
    """Solves the `routes` for the `stabiliser`'s density, and writes their weights to the `state`.

    `times` is T (s) for each route and node, and `two_way` each node's share of counterflow.
    """

    def __init__(
        self,
        network: Network,
        streams: Streams,
        routes: Sequence[Route],
        stabiliser: Stabiliser,
        state: State,
    ) -> None:
        self._network, self._streams, self._routes = network, streams, routes
        self._stabiliser, self._state = stabiliser, state
        self.times = np.zeros((len(routes), network.operators.nodes), np.float32)
        self.two_way = np.zeros(network.operators.nodes)

        # What the state was last set from.
        self._followers = [np.flatnonzero(streams.laws.route == r) for r in range(len(routes))]
        self._freshness = [Freshness(route) for route in routes]
        self._next_look = np.zeros(len(routes))
        self._weighed = [-1] * len(routes)
        self._on_ground = np.unique(state.ground, return_index=True)[1]
        self._terrains: Sequence[Ints | None] = [None] * len(routes)
        self._outlets = np.zeros((len(routes), len(network.outlet_width)))
        self._outlets_for: list[Any] = [None] * len(routes)

    def renew(self, time: float, is_open: Mask, presence: Presence, at_work: int) -> bool:
        """On the active nodes, of which so many are `at_work`. `is_open` is by connection.

        Gives whether `State.law` has changed.
        """
        routes = self._routes
        self._network.pool.map(
            lambda index: self._solve(index, time, is_open, presence),
            len(routes),
            share=at_work > SHARED_ROUTES,
        )
        if all(r.terrain is t for r, t in zip(routes, self._terrains, strict=True)):
            return False
        self._terrains = terrains = [route.terrain for route in routes]
        law = self._streams.law([terrain[self._on_ground] for terrain in terrains])
        self._state.law[:], self._state.law[:, : law.shape[1]] = law[:, -1:], law
        return True

    def look(self) -> None:
        """The cost may have changed anywhere."""
        self._next_look[:] = 0.0

    def forget(self) -> None:
        """Any direction may be downhill now."""
        self.times[:], self._weighed = 0, [-1] * len(self._routes)

    def _solve(self, index: int, time: float, is_open: Mask, presence: Presence) -> None:
        """Solve one route's Eikonal equation, and set its weights w_ij on the faces."""
        network, route = self._network, self._routes[index]
        solved = self._update(index, time, presence)
        if self._weighed[index] != route.solves:
            self._weighed[index], self.times[index] = route.solves, route.travel_time
            solved = Part(np.ones_like(presence.active), route.travel_time, route.eikonal.slope)
        if solved is None:
            return
        followers, lost_stand = self._followers[index], network.scenario.solver.diffusion_limit
        given = route.graph, solved, route.shut, network.valve, lost_stand, self._state, followers
        network.pool.split(len(solved.nodes), face_weights, *given)
        if self._outlets_for[index] is not route.goals:
            self._outlets_for[index], way_out = route.goals, network.outlet_exit
            is_used = np.isin(way_out, list(route.targets)) & is_open[way_out]
            self._outlets[index] = network.outlet_width * is_used
        outlet_weights(route.graph, self._outlets[index], self._state.face, followers)

    def _update(self, index: int, time: float, presence: Presence) -> Part | None:
        """Solve as much of a route as is due. Gives its followers' swath, if that is all.

        With a `route_interval` of the user's own, all of every route is due every time.
        """
        route, solver = self._routes[index], self._network.scenario.solver
        wanted = None if solver.is_plain else presence.active
        givens = route.givens(time, self._stabiliser.density, self.two_way, wanted)
        due: Mask | None = givens.wanted
        if not (solver.is_plain or solver.route_interval):
            # It looks just before the queues are counted, or else as soon as anyone is on it.
            if is_look := time >= self._next_look[index] and presence.is_walked[index]:
                self._next_look[index] = (math.floor(time / RENEWAL + 1e-6) + 1) * RENEWAL - 1e-6
            followed = presence.followed[index]
            due = self._freshness[index].due(givens, presence.peopled, followed, is_look)
        if due is None:
            return None
        self._stabiliser.damp(route)
        if due is not givens.wanted:
            return route.eikonal.iterate_within(*givens._replace(wanted=due))
        route.renew(givens)
        return None
