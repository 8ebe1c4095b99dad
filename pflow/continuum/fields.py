"""What a run shows of each group's route, worked out on copies so that looking changes nothing."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from pflow.arrays import Floats, Ints
from pflow.network import Network
from pflow.routing import Journeys, Route

SHARED_ROUTES = 2000
"""The fewest nodes at work for which several routes are solved side by side."""


class RoutesShown(NamedTuple):
    """For each group's first leg: T and δ (s) over the points, and unit vectors along its way."""

    travel_time: Floats
    delta: Floats
    heading: Floats
    terrains: list[Ints]
    """Of each route."""


def show_routes(
    network: Network,
    journeys: Journeys,
    routes: Sequence[Route],
    time: float,
    density: Floats,
    two_way: Floats,
) -> RoutesShown:
    """The `routes` for the scenario's own δ. The last three arguments are as for `Route.update`."""
    solver, node = network.scenario.solver, network.mesh.node
    route_of, scales = journeys.route[journeys.first], [*map(journeys.time_scale, journeys.first)]
    shown: dict[int, tuple[Floats, Floats]] = {}

    def show(index: int) -> Ints:
        route = routes[index].fork(delta=solver.delta)
        route.update(time, density, two_way)
        if solver.is_plain:
            route.converge()
        heading, slower = route.heading(), cache(route.travel_time_slower)
        for group in np.flatnonzero(route_of == index).tolist():
            shown[group] = slower(scales[group]), heading
        return route.terrain

    terrains = network.pool.map(show, len(routes), share=len(node) > SHARED_ROUTES)
    # These come only now, as the solves take much memory.
    travel_time, delta = np.empty((2, len(scales), len(node)))
    headings = np.empty((*travel_time.shape, 2))
    for group, scale in enumerate(scales):
        at_nodes, headings[group] = shown.pop(group)
        followed, travel_time[group] = routes[route_of[group]].eikonal, at_nodes[node]
        delta[group] = scale * np.maximum(followed.raised[node], followed.delta, dtype=float)
    return RoutesShown(travel_time, delta, headings, terrains)
