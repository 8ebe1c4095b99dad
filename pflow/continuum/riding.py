"""Moves density between the lobbies and the cars of lifts."""

import math
from collections.abc import Sequence

import numpy as np

from pflow.arrays import Floats
from pflow.continuum.doses import Doses
from pflow.continuum.state import WAITING, State
from pflow.continuum.streams import Streams
from pflow.continuum.tracers import Tracers
from pflow.network import Network
from pflow.routing import Route
from pflow.routing.lifts import Car, Lobby

STEPPING_OUT = 2.0
"""Persons/m² up to which those who get out fill the floor before the doors; in a crowd, half of
what is left below the jam density."""


class Riders:
    """The continuum's `Passengers`. A car's `riders` are (streams,) amounts, doses and tracers."""

    def __init__(
        self, network: Network, streams: Streams, doses: Doses | None, tracers: Tracers | None
    ) -> None:
        self._tracers = tracers
        self._streams, self._doses, self._area = streams, doses, network.graph.area
        self._lobbies = {stop: Lobby(network, stop) for stop in network.building.of_kind("lift")}
        self._jam = min(group.diagram.jam_density for group in network.scenario.groups.values())
        self.state: State
        self.routes: Sequence[Route]

    def _waiting(self, stop: int) -> Floats:
        """(nodes of its lobby, streams) the places that they take."""
        lobby = self._lobbies[stop]
        amounts = self.state.density[lobby.nodes] * self._area[lobby.nodes, None]
        if amounts.any():
            amounts *= lobby.waits(self.routes)[:, self._streams.laws.route]
        return np.asarray(amounts)

    def waiting(self, stop: int) -> tuple[float, float]:
        amounts = self._waiting(stop)
        at_doors = self._streams.persons(amounts[: self._lobbies[stop].at_doors])
        return float(at_doors.sum()), float(amounts.sum())

    def board(self, stop: int, car: Car, persons: float) -> Floats:
        lobby, streams = self._lobbies[stop], self._streams
        amounts = self._waiting(stop)[: lobby.at_doors]
        heads = streams.persons(amounts).sum(axis=1)
        amounts *= _firsts(heads, persons)[:, None]
        if (places := amounts.sum()) < 1e-9:
            return 0 * car.load
        # Only whole people fit.
        space = places / streams.persons(amounts).sum()
        room = math.floor(car.holds / space + 1e-6) * space - sum(a.sum() for a, *_ in car.riders)
        if room < 1e-9:
            return 0 * car.load
        amounts *= min(room / places, 1)
        nodes = lobby.nodes[: lobby.at_doors]
        there, going = self.state.density[nodes], amounts / self._area[nodes, None]
        self.state.density[nodes] = (there - going).clip(0)
        traced = self._tracers and self._tracers.take(nodes, going / np.maximum(there, 1e-100))
        doses = self._doses and self._doses.take(nodes, streams.persons(amounts))
        car.riders.append((amounts.sum(axis=0), doses, traced))
        return streams.persons(amounts.sum(axis=0)) @ streams.to_groups

    def alight(self, stop: int, car: Car) -> Floats:
        lobby, streams, state = self._lobbies[stop], self._streams, self.state
        nodes, out = lobby.nodes[: lobby.at_doors], 0 * car.load
        while car.riders and out.sum() < 1 - 1e-9:
            amounts, doses, traced = car.riders[-1]
            total = state.density[nodes].sum(axis=1) + state.cell[nodes, WAITING]
            room = np.maximum(STEPPING_OUT - total, (self._jam - total) / 2).clip(0)
            room *= self._area[nodes]
            share = min(
                (1 - out.sum()) / streams.persons(amounts).sum(), room.sum() / amounts.sum()
            )
            share = 1.0 if share > 1 - 1e-6 else share
            placed = room * _firsts(room, share * amounts.sum())
            if self._tracers:
                traced = self._tracers.bring_back(traced, share, nodes, placed)
            placed = np.outer(placed / max(placed.sum(), 1e-100), share * amounts)
            state.density[nodes] += placed / self._area[nodes, None]
            if self._doses:
                self._doses.put(nodes, streams.persons(placed), doses)
            out += streams.persons(placed.sum(axis=0)) @ streams.to_groups
            if share < 1:
                car.riders[-1] = amounts - placed.sum(axis=0), doses, traced
                break
            car.riders.pop()
        return out


def _firsts(amounts: Floats, total: float) -> Floats:
    """The share of each of the `amounts` that is among the first, which add up to a `total`."""
    return np.clip((total - (amounts.cumsum() - amounts)) / np.maximum(amounts, 1e-100), 0, 1)
