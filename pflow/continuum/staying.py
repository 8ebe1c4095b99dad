"""Those who stay: they walk to a vacant place, stand there, and set off again.

Each of these is a transfer at one node, between a stream and those who stand, so no one is lost.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from pflow.arrays import Floats, Ints
from pflow.continuum.lag import Lag
from pflow.continuum.streams import Streams
from pflow.continuum.tracers import STANDING, Tracers, chosen
from pflow.continuum.turns import Turns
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
        self._lags: dict[int, Lag] = {}
        self._lasts: dict[int, Floats] = {}
        """How long (s) each origin's tracers stay, in the streams that have a delay."""
        for leg, stay in journeys.stays.items():
            if stay.delay:
                self._lags[leg] = Lag(stay.delay, len(self._of_leg[leg]))
                times, shares = outcomes(stay.delay)
                # The leg before has no choice of its own, as all go on from it to the stay.
                lasts = times[chosen(shares, tracers.lots_on(self._of_leg[leg][0] - 1))]
                self._lasts |= dict.fromkeys(self._of_leg[leg].tolist(), lasts)
        self._in_room = {room: self._streams_of(legs) for room, legs in journeys.in_room.items()}
        self._for_train = {name: self._streams_of(journeys.waiting_for(name)) for name in trains}
        queues = [self._in_room[zone, True] for zone in journeys.holds]
        self._queues = [own for own in (*queues, *self._for_train.values()) if len(own)]
        self._turns = {own[0]: Turns(len(own)) for own in self._queues}
        """For the streams of those who wait for one zone or train, by the first of them."""
        transfers = streams.transfers
        self._entries = {
            room: np.flatnonzero(np.isin(transfers.stream, own - 1))
            for room, own in self._in_room.items()
        }
        self.standing: Floats = np.zeros((len(self._area), len(streams.leg)))
        self._cells = {
            key: room.nodes[:, None] * np.intp(len(streams.leg)) + self._in_room[key]
            for key, room in rooms.items()
        }
        """Of each room, its (nodes, streams) as flat indices."""
        self._handed: Floats = np.zeros(len(streams.leg))
        self.changes = [stay.until for stay in journeys.stays.values() if stay.until is not None]
        """When stays end for everyone, s."""

    def _streams_of(self, legs: list[int]) -> Ints:
        return np.flatnonzero(np.isin(self._streams.leg, legs))

    def _persons(self, density: Floats) -> Floats:
        """(streams,) who stand or walk."""
        return self._streams.persons(self._area @ (self.standing + density))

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
        for key, room in self._rooms.items():
            nodes, outside = room.nodes[: room.inside], 1 - room.share[: room.inside]
            standing = self.standing.take(self._cells[key][: room.inside])
            zone, own = self._zones.index(key[0]), self._in_room[key]
            found[zone, own] += (self._area[nodes] * outside) @ standing
        return self._streams.persons(found) @ self._streams.to_groups

    def release(
        self, time: float, interval: float, density: Floats, admitted: Callable[[], Floats]
    ) -> None:
        """Hand on those whose stay ends about `time` (s), or whom a train or a zone calls."""
        middle, present = time + interval / 2, self._persons(density)
        set_off = partial(self._set_off, density, present, middle)
        for own in self._queues:
            self._turns[own[0]].add(self._came(own))
        for leg, stay in self._journeys.stays.items():
            own = self._of_leg[leg]
            if stay.delay:
                set_off(own, present[own] - self._lags[leg].held(middle))
            elif stay.until is not None and time >= stay.until:
                set_off(own, np.full(len(own), math.inf))
        for name, train in self._trains.items():
            own = self._for_train[name]
            waiting, called = present[own], own + 1
            if train.has_left(time, waiting.sum(), present[called].sum()):
                for each in (density, present):
                    each[..., own] += each[..., called]
                    each[..., called] = 0
                for k in own:
                    self._tracers.swarm.stream[self._tracers.on(k + 1)] = k
            elif persons := train.call(time, waiting.sum(), admitted):
                set_off(own, self._first(own, waiting, persons))
        for zone, holds in self._journeys.holds.items():
            own = self._in_room[zone, True]
            waiting, room = present[own], holds - present[np.append(own + 1, own + 2)].sum()
            set_off(own, self._first(own, waiting, room))

    def _first(self, own: Ints, waiting: Floats, persons: float) -> Floats:
        """Of those `waiting` in some streams, the `persons` who have done so longest."""
        if not 0 < persons < waiting.sum():
            return waiting * (persons > 0)
        gone = self._came(own) - waiting
        going = np.clip(self._turns[own[0]].first(gone.sum() + persons) - gone, 0, waiting)
        return np.asarray(going * persons / max(going.sum(), persons))

    def _came(self, own: Ints) -> Floats:
        """The persons who have begun to wait in each of some streams."""
        return np.asarray(self._streams.transfers.handed[own - 1] / self._streams.space[own])

    def _set_off(
        self, density: Floats, present: Floats, time: float, streams: Ints, persons: Floats
    ) -> None:
        """Those who stand came first, and so go first. Keeps those `present` in each up to date."""
        for k, going in zip(streams.tolist(), persons.tolist(), strict=True):
            if going <= 0 or present[k] <= 0:
                continue
            amount, shares = going * self._streams.space[k], self._streams.transfers.share[k]
            left = np.zeros(len(density))
            for origin in (self.standing[:, k], density[:, k]):
                if amount > 0 and (there := self._area @ origin) > 0:
                    leaving = origin * min(amount / there, 1)
                    origin -= leaving
                    for onward in shares.nonzero()[0]:
                        density[:, onward] += shares[onward] * leaving
                    amount -= there
                    left += leaving
            gone = min(going, present[k])
            present[k] -= gone
            present += gone * shares
            if left.any() and len(due := self._tracers_due(k, present[k], time)):
                self._tracers.send_on(due, self._area * left)

    def _tracers_due(self, k: int, waiting: float, time: float) -> Ints:
        """Those of stream k whose own stay is over by `time` (s), or else whose turn has come.

        So many persons are still `waiting` in it.
        """
        own, swarm = self._tracers.on(k), self._tracers.swarm
        if k in self._lasts:
            return own[swarm.entered[own] + self._lasts[k][own % self._tracers.samples] <= time]
        called = self._streams.transfers.handed[k - 1] - waiting * self._streams.space[k]
        return own[swarm.turn[own] <= called]

    def settle(self, density: Floats, routes: Sequence[Route]) -> None:
        """Stand those who are on a vacant place, and aim the `routes` of the rest at the others."""
        transfers, taken_up = self._streams.transfers, self._area @ (self.standing + density)
        for key, room in self._rooms.items():
            cells, area = self._cells[key], self._area[room.nodes]
            present = float(taken_up[self._in_room[key]].sum())
            standing, walkers = self.standing.take(cells), density.take(cells)
            room.taken, walking = standing.sum(axis=1) * area, walkers.sum(axis=1) * area
            share = np.minimum(room.vacancy(present) / np.maximum(walking, 1e-100), 1)
            stopping = walkers * share[:, None]
            density.put(cells, walkers - stopping)
            self.standing.put(cells, standing + stopping)
            room.taken += walking * share
            if stopping.any():
                shares = np.zeros((len(share), density.shape[1]))
                shares[:, self._in_room[key]] = share[:, None]
                self._tracers.take(room.nodes, shares, STANDING)
            reach = self._journeys.aim(routes, key, room, present)
            entries = self._entries[key]
            is_reached = np.zeros(len(self._area), bool)
            is_reached[reach] = True
            transfers.is_open[entries] = is_reached[transfers.node[entries]]
