"""Tracers: samples of people, who ride the fluxes of their stream and do not act on them.

Each cell is a queue, whose content changes evenly within an interval. A tracer joins at the back,
leaves when the outflow has taken all who were ahead, and goes each way with that way's share of the
outflow. So tracers that start out spread as the density is remain so. Diffusion also makes people
trade places, which the net fluxes do not show but which mixes a slow queue; that counts as outflow
of both cells. But people trade places only as they walk, so a queue that stands keeps its order.
"""

import math
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from pflow.arrays import Floats, Index, Ints, Mask
from pflow.continuum.serving import Servers
from pflow.continuum.state import State
from pflow.continuum.streams import Streams
from pflow.fem.operators import Graph
from pflow.kernels.jit import bare_kernel, part

TO_COME, WALKING, STANDING, AWAY, OUT = range(5)
"""What a tracer is doing. Those in service count as walking; those away are in a lift, or fell."""

_NONE = -1

_MOST_TRADED = 0.3
"""Persons who trade places across a face, for each who walks across it.

From 0.25 to 0.5, queues mix about as those of agents do; with no limit, the error doubles.
"""

_RAREST = 1e-4
"""The least share of people whose choice is sure to be followed."""


class Swarm(NamedTuple):
    """(tracers,) each."""

    doing: Ints
    node: Ints
    stream: Ints
    door: Ints
    """The service point that holds it."""
    ahead: Floats
    """The share of those in its cell, or in service with it, who leave before it."""
    time: Floats
    """s at which it came into its cell, or was out."""
    entered: Floats
    turn: Floats
    """When (s) it was last handed on, and how many of its stream had been by then."""
    luck: Ints
    """The state of a generator of its own, so that its way depends on no other tracer."""


class _Ways(NamedTuple):
    """Where tracers leave the fluxes along the edges."""

    transfer: Ints
    """(nodes, streams) the index of each in `Transfers`."""
    onward: Ints
    """(samples, streams) the stream that the n-th of an origin takes after each."""
    service: Ints
    """(edges, 2) the index in `Service` of each, walked along and against it."""
    door: Ints
    """(edges in `Service`,) which service point."""


class _Stock(NamedTuple):
    """What the streams hold at one moment, and have handed on so far, times their `space`."""

    density: Floats
    in_service: Floats
    """(service points, streams)"""
    handed: Floats
    handed_at: Floats


class _Flows(NamedTuple):
    """Of one transport, of so many `seconds` from `start` (s)."""

    start: float
    seconds: float
    before: _Stock
    after: _Stock
    moved: Floats
    diffusivity: Floats
    is_free: Mask
    """As in `State`."""
    taken: Floats
    """As in `Service`."""
    served: Floats
    """(service points, streams) who were done."""
    most_traded: float


class Tracers:
    """So many `samples` of each of some `origins`, one origin after the other."""

    def __init__(
        self, graph: Graph, streams: Streams, servers: Servers, *, origins: int, samples: int
    ) -> None:
        self._graph, self._streams, self._service = graph, streams, servers.service
        self.samples, size = samples, origins * samples
        seeds = np.random.default_rng(0).integers(2**63, size=samples, dtype=np.uint64)
        self.swarm = Swarm(
            doing=np.full(size, TO_COME, np.uint8),
            node=np.zeros(size, np.uint32),
            stream=np.zeros(size, np.uint32),
            door=np.full(size, _NONE, np.int32),
            ahead=np.zeros(size),
            time=np.zeros(size),
            entered=np.zeros(size),
            turn=np.zeros(size),
            luck=np.tile(seeds, origins),
        )
        transfers, service, kinds = streams.transfers, servers.service, len(streams.leg)
        self._step = np.arange(kinds) - streams.kind.searchsorted(streams.kind)
        self._ways = ways = _Ways(
            transfer=np.full((len(graph.area), kinds), _NONE, np.int32),
            onward=np.zeros((samples, kinds), np.uint32),
            service=np.full((len(graph.ends), 2), _NONE, np.int32),
            door=servers.door,
        )
        ways.transfer[transfers.node, transfers.stream] = range(len(transfers.node))
        ways.service[service.edge, 1 * (service.sign < 0)] = range(len(service.edge))
        for k in np.flatnonzero(transfers.share.any(axis=1)):
            ways.onward[:, k] = chosen(transfers.share[k], self.lots_on(k))
        self._to_doors = 1.0 * (
            np.arange(servers.door.max(initial=-1) + 1)[:, None] == servers.door
        )
        self._sums = np.empty(np.diff(graph.first).max())
        nobody = np.zeros((len(graph.area), kinds))
        self._before = _Stock._make(each.copy() for each in self._stock(nobody))

    def lots_on(self, stream: Index) -> Floats:
        """(samples,) `lots` for one choice on a `stream`, unrelated to those on its other legs.

        They reach to both ends, so that even a rare choice has a tracer.
        """
        drawn = lots(self.samples, 1 + self._step[stream])
        return np.interp(drawn, (drawn.min(), drawn.max()), (_RAREST, 1 - _RAREST))

    def chances(self, which: Ints) -> Floats:
        """A new number from 0 to 1 for each."""
        chances = np.empty(len(which))
        _chances(self.swarm.luck, which, chances)
        return chances

    def on(self, stream: int) -> Ints:
        """Those of a `stream` who walk or stand."""
        doing, own = self.swarm.doing, np.flatnonzero(self.swarm.stream == stream)
        return own[(doing[own] == WALKING) | (doing[own] == STANDING)]

    def put(self, which: Ints, node: Ints, stream: Ints | None = None) -> None:
        """Let them walk from anywhere in the queue of a `node`, by default in their own stream."""
        swarm = self.swarm
        swarm.doing[which], swarm.node[which], swarm.door[which] = WALKING, node, _NONE
        swarm.ahead[which] = self.chances(which)
        if stream is not None:
            swarm.stream[which] = stream

    def take(self, nodes: Ints, share: Floats, doing: int = AWAY) -> Ints:
        """Stop a (nodes, streams) `share` of those who walk, and return them."""
        row, which = np.full(len(self._graph.area), _NONE), np.empty(len(self.swarm.doing), int)
        row[nodes] = np.arange(len(nodes))
        return which[: _take(self.swarm, row, np.ascontiguousarray(share), doing, which)].copy()

    def bring_back(self, which: Ints, share: float, nodes: Ints, weights: Floats) -> Ints:
        """Spread a `share` of them over `nodes` by their `weights`, and return the rest."""
        is_back = self.chances(which) < share
        back = which[is_back]
        self.put(back, nodes[chosen(weights, self.chances(back))])
        return which[~is_back]

    def send_on(self, which: Ints, leaving: Floats) -> None:
        """To their next legs with the (nodes,) persons `leaving`; from where they are if any do."""
        node = self.swarm.node[which]
        if (is_apart := leaving[node] <= 0).any():
            node[is_apart] = chosen(leaving, self.chances(which[is_apart]))
        self.put(which, node, self._ways.onward[which % self.samples, self.swarm.stream[which]])

    def _stock(self, density: Floats) -> _Stock:
        transfers, in_service = self._streams.transfers, self._to_doors @ self._service.held
        return _Stock(density, in_service, transfers.handed, transfers.handed_at)

    def look(self, state: State) -> None:
        """Note the `state` before a transport."""
        for kept, now in zip(self._before, self._stock(state.density), strict=True):
            kept[:] = now

    def ride(self, state: State, start: float, seconds: float) -> None:
        """Follow the transport from `start` (s), before the services have booked it."""
        before, after, taken = self._before, self._stock(state.density), self._service.taken
        served = before.in_service + self._to_doors @ taken - after.in_service
        fluxes = state.moved, state.diffusivity, state.is_free, taken, served
        flows = _Flows(float(start), float(seconds), before, after, *fluxes, _MOST_TRADED)
        _ride(self._graph, self._ways, self.swarm, flows, self._sums)


def lots(samples: int, choice: int) -> Floats:
    """Numbers from 0 to 1 of which any run is evenly spread, also jointly over several choices.

    They are the multiples of the root of a prime (Richtmyer's sequence).
    """
    primes = (n for n in count(2) if all(n % d for d in range(2, math.isqrt(n) + 1)))
    return (0.5 + math.sqrt(next(islice(primes, choice, None))) * np.arange(samples)) % 1


def chosen(weights: Floats, chances: Floats) -> Ints:
    """The index that each of `chances`, from 0 to 1, picks in proportion to the `weights`."""
    total = weights.cumsum()
    return total.searchsorted((1 - chances) * total[-1])


@part
def chance(luck: Ints, n: int) -> float:
    """Knuth's linear congruential generator."""
    luck[n] = luck[n] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(luck[n] >> np.uint64(11)) / 2.0**53


@bare_kernel
def _chances(luck: Ints, which: Ints, chances: Floats) -> None:
    for index in range(len(which)):
        chances[index] = chance(luck, which[index])


@bare_kernel
def _take(swarm: Swarm, row: Ints, share: Floats, doing: int, which: Ints) -> int:
    """Lists `which` are taken, and counts them. Each node has its `row` of the `share`."""
    taken = 0
    for n in range(len(swarm.doing)):
        if swarm.doing[n] == WALKING and swarm.door[n] == _NONE and row[swarm.node[n]] != _NONE:
            odds = share[row[swarm.node[n]], swarm.stream[n]]
            if odds > 0 and chance(swarm.luck, n) < odds:
                swarm.doing[n], which[taken] = doing, n
                taken += 1
    return taken


@part
def _outflow(graph: Graph, flows: _Flows, i: Index, half_edge: Index, k: Index) -> float:
    """Of stream k from i: the net flux, and up to Δt ε k_ij min(ρ_i, ρ_j) who trade."""
    e, j = graph.edge[half_edge], graph.neighbour[half_edge]
    mixing = flows.seconds * flows.diffusivity[e] * flows.is_free[e, k]
    traded = mixing * min(flows.after.density[i, k], flows.after.density[j, k])
    net = graph.sign[half_edge] * flows.moved[e, k]
    return float(max(net, 0.0) + min(traded, flows.most_traded * abs(net)))


@bare_kernel
def _ride(graph: Graph, ways: _Ways, swarm: Swarm, flows: _Flows, sums: Floats) -> None:
    """Move each from queue to queue, until the interval ends; θ is the part of it that is over.

    `sums` is room for the running sum of one node's outflows.
    """
    before, after, start, seconds = flows.before, flows.after, flows.start, flows.seconds
    for n in range(len(swarm.doing)):
        while swarm.doing[n] == WALKING:
            i, k, door = swarm.node[n], swarm.stream[n], swarm.door[n]
            walked = handed = 0.0
            if door == _NONE:
                was, now = before.density[i, k] * graph.area[i], after.density[i, k] * graph.area[i]
                for each in range(graph.first[i], graph.first[i + 1]):
                    walked += _outflow(graph, flows, i, each, k)
                    sums[each - graph.first[i]] = walked
                transfer = ways.transfer[i, k]
                if transfer != _NONE:
                    handed = after.handed_at[transfer] - before.handed_at[transfer]
                out = walked + handed
            else:
                was, now = before.in_service[door, k], after.in_service[door, k]
                out = flows.served[door, k]

            theta = max(swarm.time[n] - start, 0.0) / seconds
            ahead = swarm.ahead[n] * max(was + theta * (now - was), 0.0)
            if out <= 0 or ahead > out * (1 - theta):
                left = ahead - out * (1 - theta)
                swarm.ahead[n] = left / now if left < now else 1.0
                break
            theta += ahead / out
            swarm.time[n], swarm.ahead[n], swarm.door[n] = start + theta * seconds, 1.0, _NONE
            if door != _NONE:
                continue

            lot = chance(swarm.luck, n) * out
            if lot >= walked:
                swarm.stream[n] = ways.onward[n % len(ways.onward), k]
                swarm.entered[n] = swarm.time[n]
                swarm.turn[n] = before.handed[k] + theta * (after.handed[k] - before.handed[k])
                continue
            half_edge = np.uint64(graph.first[i])
            for way in range(graph.first[i + 1] - graph.first[i]):
                half_edge += np.uint64(sums[way] <= lot)
            swarm.node[n] = graph.neighbour[half_edge]
            service = ways.service[graph.edge[half_edge], np.uint8(graph.sign[half_edge] < 0)]
            if swarm.node[n] == i:
                swarm.doing[n] = OUT
            elif service != _NONE:
                passing = _outflow(graph, flows, i, half_edge, k)
                if chance(swarm.luck, n) * passing < flows.taken[service, k]:
                    swarm.door[n] = ways.door[service]
