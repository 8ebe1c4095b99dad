"""Those who stay: they walk to a vacant place, stand there, and set off again.

Each of these is a transfer at one node, between a stream and those who stand, so no one is lost.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from pflow.arrays import Floats, Ints
from pflow.continuum.lag import Lag
from pflow.continuum.streams import Streams
from pflow.continuum.tracers import STANDING, Tracers, chosen
from pflow.network import Network
from pflow.routing import Route
from pflow.routing.boarding import Boarding
from pflow.routing.standing import StandingRoom
from pflow.scenario.delay import outcomes


class Stays:
    """`standing` is the (nodes, streams) density that stands, in the stream of its stay."""

    def __init__(
        self,
        network: Network,
        streams: Streams,
        rooms: dict[tuple[str, bool], StandingRoom],
        trains: dict[str, Boarding],
        tracers: Tracers | None,
    ) -> None:
        assert tracers is not None
        self._tracers = tracers
        self._streams, self._area, self._trains = streams, network.graph.area, trains
        self._zones, self._rooms = list(network.building.zones), rooms
        self._journeys = journeys = streams.journeys
        self._of_leg = {leg: self._streams_of([leg]) for leg in journeys.stays}
        self._lags = {
            leg: Lag(stay.delay, len(self._of_leg[leg]))
            for leg, stay in journeys.stays.items()
            if stay.delay
        }
        self._lasts: dict[int, Floats] = {}
        """How long (s) each origin's tracers stay, in the streams that have a delay."""
        for leg, stay in journeys.stays.items():
            if stay.delay:
                times, shares = outcomes(stay.delay)
                # The leg before has no choice of its own, as all go on from it to the stay.
                lasts = times[chosen(shares, tracers.lots_on(self._of_leg[leg][0] - 1))]
                self._lasts |= dict.fromkeys(self._of_leg[leg].tolist(), lasts)
        self._in_room = {room: self._streams_of(legs) for room, legs in journeys.in_room.items()}
        self._for_train = {name: self._streams_of(journeys.waiting_for(name)) for name in trains}
        transfers = streams.transfers
        self._entries = {
            room: np.flatnonzero(np.isin(transfers.stream, own - 1))
            for room, own in self._in_room.items()
        }
        self.standing: Floats = np.zeros((len(self._area), len(streams.leg)))
        self._handed: Floats = np.zeros(len(streams.leg))
        self.changes = [stay.until for stay in journeys.stays.values() if stay.until is not None]
        """When stays end for everyone, s."""

    def _streams_of(self, legs: list[int]) -> Ints:
        return np.flatnonzero(np.isin(self._streams.leg, legs))

    def _persons(self, density: Floats, streams: Ints) -> Floats:
        """(streams,) who stand or walk."""
        amounts = self._area @ (self.standing[:, streams] + density[:, streams])
        return np.asarray(amounts / self._streams.space[streams])

    def book(self, start: float, end: float) -> None:
        """Start the clock of those who have entered their zone between two times (s)."""
        handed = self._streams.transfers.handed
        entered = self._streams.persons((handed - self._handed) @ self._streams.transfers.share)
        self._handed = handed.copy()
        for leg, lag in self._lags.items():
            lag.add(start, end, entered[self._of_leg[leg]])

    def timed(self, time: float) -> float:
        """The persons whose stay has yet to run out at `time` (s)."""
        return float(sum(lag.held(time).sum() for lag in self._lags.values()))

    def beyond_outlines(self) -> Floats:
        """(zones, groups) who stand in a zone, in the part of a cell that the mesh has outside."""
        found = np.zeros((len(self._zones), len(self._streams.leg)))
        for (zone, _), room, own in (
            (key, r, self._in_room[key]) for key, r in self._rooms.items()
        ):
            nodes, outside = room.nodes[: room.inside], 1 - room.share[: room.inside]
            standing = self.standing[np.ix_(nodes, own)]
            found[self._zones.index(zone), own] += (self._area[nodes] * outside) @ standing
        return self._streams.persons(found) @ self._streams.to_groups

    def release(
        self, time: float, interval: float, density: Floats, admitted: Callable[[], Floats]
    ) -> None:
        """Hand on those whose stay ends about `time` (s), or whom a train or a zone calls."""
        middle = time + interval / 2
        for leg, stay in self._journeys.stays.items():
            own = self._of_leg[leg]
            if stay.delay:
                present = self._persons(density, own)
                self._set_off(density, own, present - self._lags[leg].held(middle), middle)
            elif stay.until is not None and time >= stay.until:
                self._set_off(density, own, np.full(len(own), math.inf), middle)
        for name, train in self._trains.items():
            own = self._for_train[name]
            waiting, called = self._persons(density, own), own + 1
            if train.has_left(time, waiting.sum(), self._persons(density, called).sum()):
                density[:, own] += density[:, called]
                density[:, called] = 0
                for k in own:
                    self._tracers.swarm.stream[self._tracers.on(k + 1)] = k
            elif persons := train.call(time, waiting.sum(), admitted):
                self._set_off(density, own, waiting * persons / waiting.sum(), middle)
        for zone, holds in self._journeys.holds.items():
            own = self._in_room[zone, True]
            waiting = self._persons(density, own)
            room = holds - self._persons(density, np.append(own + 1, own + 2)).sum()
            going = waiting * np.clip(room / max(waiting.sum(), 1e-100), 0, 1)
            self._set_off(density, own, going, middle)

    def _set_off(self, density: Floats, streams: Ints, persons: Floats, time: float) -> None:
        """Those who stand came first, and so go first."""
        for k, amount in zip(streams, persons * self._streams.space[streams], strict=True):
            shares, gone = self._streams.transfers.share[k], []
            for origin in (self.standing[:, k], density[:, k]):
                if amount > 0 and (there := self._area @ origin) > 0:
                    leaving = origin * min(amount / there, 1)
                    origin -= leaving
                    for onward in np.flatnonzero(shares):
                        density[:, onward] += shares[onward] * leaving
                    amount -= there
                    gone.append(leaving)
            if gone and len(due := self._tracers_due(density, k, time)):
                self._tracers.send_on(due, self._area * sum(gone))

    def _tracers_due(self, density: Floats, k: int, time: float) -> Ints:
        """Those of stream k whose own stay is over by `time` (s), or else whose turn has come."""
        own, swarm = self._tracers.on(k), self._tracers.swarm
        if k in self._lasts:
            return own[swarm.entered[own] + self._lasts[k][own % self._tracers.samples] <= time]
        waiting = self._area @ (self.standing[:, k] + density[:, k])
        return own[swarm.turn[own] <= self._streams.transfers.handed[k - 1] - waiting]

    def settle(self, density: Floats, routes: Sequence[Route]) -> None:
        """Stand those who are on a vacant place, and aim the `routes` of the rest at the others."""
        transfers = self._streams.transfers
        for key, room in self._rooms.items():
            own, area = self._in_room[key], self._area[room.nodes]
            present = float(self._persons(density, own) @ self._streams.space[own])
            cells = np.ix_(room.nodes, own)
            room.taken = self.standing[cells].sum(axis=1) * area
            walking = density[cells].sum(axis=1) * area
            share = np.minimum(room.vacancy(present) / np.maximum(walking, 1e-100), 1)
            stopping = density[cells] * share[:, None]
            density[cells] -= stopping
            self.standing[cells] += stopping
            room.taken += walking * share
            if stopping.any():
                shares = np.zeros((len(share), density.shape[1]))
                shares[:, own] = share[:, None]
                self._tracers.take(room.nodes, shares, STANDING)
            reach = self._journeys.aim(routes, key, room, present)
            entries = self._entries[key]
            is_reached = np.zeros(len(self._area), bool)
            is_reached[reach] = True
            transfers.is_open[entries] = is_reached[transfers.node[entries]]
