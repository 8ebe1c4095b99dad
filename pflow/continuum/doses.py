"""What the fire has done to people, carried with their density.

A mean dose would hide the few who come out of thick smoke among the many whom they join. So at each
node, those of each group and speed have a *mix*: the shares in some classes of dose, each with its
own mean, and the share that was never exposed. It follows the persons that the transport has moved,
by an implicit upwind step. Those who stand have a mix of their own.
"""

import math
from typing import NamedTuple

import numpy as np

from pflow.arrays import Floats, Ints, Mask
from pflow.continuum.streams import Streams
from pflow.continuum.tracers import Tracers
from pflow.fem.operators import Graph
from pflow.kernels.jit import bare_kernel, kernel, part
from pflow.model import Harm
from pflow.network import Network
from pflow.network.environment import Air
from pflow.scenario.solver import NO_ONE

CEILINGS = np.array([*(2.0 ** np.arange(-8, -1)), 0.35, 0.5, 0.7, 1.0])
"""The greatest dose of each class. Past the last, people have fallen."""

_UNEXPOSED, _FALLEN, _CLASSES = range(3)
"""Entries of a mix. From the last on, each class has its share, and that times its mean dose."""

_WALKING, _STANDING = range(2)

_BINS, _PER_FACTOR_E = 700, 50
"""Of the doses that are reported, down from 1."""

_FAINT = 1e-12
"""Persons who are too few to be followed."""


class _Ledger(NamedTuple):
    first: Ints
    """(kinds + 1,) the first stream of each group and speed."""
    space: Floats
    mix: Floats
    """(2, nodes, kinds, entries) of those who walk, and who stand."""
    persons: Floats
    """(2, nodes, kinds) as they were last seen."""
    exposed: Floats
    seconds: Floats
    """(nodes, kinds) persons who were first exposed there, and the time that all were."""
    out: Floats
    """(bins, 2) the persons who have left, and the sum of their doses."""


class Doses:
    """`fallen` is the (nodes, streams) density of the incapacitated, who are in no one's way."""

    def __init__(
        self, network: Network, streams: Streams, tracers: Tracers | None, *, has_gases: bool
    ) -> None:
        self._graph, self._streams, self._tracers = network.graph, streams, tracers
        first = np.flatnonzero(np.diff(streams.kind, prepend=-1, append=-1))
        self._to_kinds = np.eye(len(first) - 1)[streams.kind]
        self._to_groups = streams.to_groups[first[:-1]]
        shape = len(network.graph.area), len(first) - 1
        fresh = np.zeros(_CLASSES + 2 * len(CEILINGS) * has_gases, np.float32)
        fresh[[_UNEXPOSED, _CLASSES * has_gases]] = 1
        self._fresh, self._highest = fresh, 0.0
        self._ledger = _Ledger(
            first,
            streams.space[first[:-1]],
            np.tile(fresh, (2, *shape, 1)),
            np.zeros((2, *shape)),
            np.zeros(shape),
            np.zeros(shape),
            np.zeros((_BINS, 2)),
        )
        self.fallen: Floats = np.zeros((shape[0], len(streams.kind)))
        self.has_begun = self.has_fallen = False

    def _persons(self, density: Floats) -> Floats:
        """(nodes, kinds)"""
        return self._streams.persons(density) @ self._to_kinds * self._graph.area[:, None]

    def begin(self, walking: Floats, standing: Floats) -> None:
        """From these (nodes, streams) densities, which no fire has reached yet."""
        self._ledger.persons[:], self.has_begun = (*map(self._persons, (walking, standing)),), True

    def follow(
        self, walking: Floats, standing: Floats, moved: Floats | None, air: Air, seconds: float
    ) -> None:
        """Take in the densities after some `seconds`, and take the fallen out of `walking`."""
        ledger, now = self._ledger, np.array([*map(self._persons, (walking, standing))])
        flows = np.zeros((0, 0)) if moved is None else moved
        given = flows, now, air.dose_rate, air.is_untenable, self._fresh, float(seconds)
        self.has_fallen |= _follow(self._graph, ledger, *given)
        ledger.persons[:] = now
        if self.has_fallen:
            mix = ledger.mix[_WALKING]
            nodes = np.flatnonzero(mix[..., _FALLEN].any(axis=1))
            share = mix[nodes, :, _FALLEN].astype(float).clip(0, 1)
            falling = walking[nodes] * share[:, self._streams.kind]
            walking[nodes] -= falling
            self.fallen[nodes] += falling
            if self._tracers:
                self._tracers.take(nodes, share[:, self._streams.kind])
            ledger.persons[_WALKING, nodes] *= 1 - share
            mix[nodes, :, _FALLEN] = 0
            rest = mix[nodes, :, _CLASSES::2].sum(axis=2, keepdims=True)
            mix[nodes] = np.where(rest > 1e-6, mix[nodes] / np.maximum(rest, 1e-6), self._fresh)

    def take(self, nodes: Ints, persons: Floats) -> Floats:
        """The (kinds, entries) mix of some (nodes, streams) `persons`, who leave the floor."""
        ledger, persons = self._ledger, persons @ self._to_kinds
        ledger.persons[_WALKING, nodes] = (ledger.persons[_WALKING, nodes] - persons).clip(0)
        weights = persons / np.maximum(persons.sum(axis=0), 1e-100)
        return np.asarray(np.einsum("nk,nke->ke", weights, ledger.mix[_WALKING, nodes]))

    def put(self, nodes: Ints, persons: Floats, mix: Floats) -> None:
        """Add (nodes, streams) `persons` of the `mix` that they were taken with."""
        ledger, persons = self._ledger, persons @ self._to_kinds
        ledger.persons[_WALKING, nodes] += persons
        share = persons / np.maximum(ledger.persons[_WALKING, nodes], 1e-100)
        ledger.mix[_WALKING, nodes] += share[..., None] * (mix - ledger.mix[_WALKING, nodes])

    def incapacitated(self) -> Floats:
        """(nodes, kinds) persons, with those who fell before they could set off."""
        ledger = self._ledger
        if not self.has_fallen:
            return np.zeros_like(ledger.exposed)
        standing = ledger.persons[_STANDING] * ledger.mix[_STANDING, ..., _FALLEN]
        return self._persons(self.fallen) + standing

    def able(self) -> Floats:
        """(nodes,) persons who have not fallen."""
        able = self._ledger.persons * (1 - self._ledger.mix[..., _FALLEN])
        return np.asarray(able.sum(axis=(0, 2)))

    def harm(self) -> Harm:
        """The highest dose is the greatest that half a person has had."""
        ledger, fallen = self._ledger, self.incapacitated()
        if len(self._fresh) > _CLASSES and self.has_begun:
            bins = ledger.out.copy()
            bins[0] += fallen.sum()
            _tally(ledger, bins)
            above = bins[:, 0].cumsum()
            persons, doses = bins[above.searchsorted(min(NO_ONE, above[-1] / 2))]
            self._highest = max(self._highest, min(doses / max(persons, 1e-100), 1.0))
        exposed, seconds, fallen = (
            np.array([ledger.exposed, ledger.seconds, fallen]) @ self._to_groups
        )
        return Harm(exposed, seconds, fallen, float(self._highest))


@part
def _into(graph: Graph, ledger: _Ledger, moved: Floats, half_edge: int, kind: int) -> tuple:
    """The persons of a kind who have come in by a half-edge, and who have gone out."""
    came = went = 0.0
    for k in range(ledger.first[kind], ledger.first[kind + 1] if len(moved) else 0):
        out = graph.sign[half_edge] * moved[graph.edge[half_edge], k] / ledger.space[kind]
        came, went = came + max(-out, 0.0), went + max(out, 0.0)
    return came, went


@part
def _blend(mix: Floats, had: float, other: Floats, persons: float) -> float:
    """Add `persons` of an `other` mix to those that a `mix` had; returns their sum."""
    if persons > _FAINT:
        share = persons / (had + persons)
        for entry in range(len(mix)):
            mix[entry] += share * (other[entry] - mix[entry])
    return had + max(persons, 0.0)


@part
def _breathe(mix: Floats, dose: float) -> None:
    """Add a `dose` to every class, and move those that outgrow their own."""
    classes = (len(mix) - _CLASSES) // 2
    for own in range(classes - 1 if dose > 0 else -1, -1, -1):
        at = _CLASSES + 2 * own
        share = mix[at]
        if share < _FAINT:
            continue
        total, new = mix[at + 1] + share * dose, own
        while new < classes and total >= CEILINGS[new] * share:
            new += 1
        mix[at] = mix[at + 1] = 0.0
        if new == classes:
            mix[_FALLEN] += share
        else:
            mix[_CLASSES + 2 * new] += share
            mix[_CLASSES + 2 * new + 1] += total


@part
def _count(mix: Floats, persons: float, bins: Floats) -> None:
    for at in range(_CLASSES, len(mix) if persons > _FAINT else 0, 2):
        if mix[at] > _FAINT:
            dose = max(mix[at + 1] / mix[at], 1e-30)
            row = min(max(int(-_PER_FACTOR_E * math.log(dose)), 0), _BINS - 1)
            bins[row, 0] += persons * mix[at]
            bins[row, 1] += persons * mix[at + 1]


@bare_kernel
def _tally(ledger: _Ledger, bins: Floats) -> None:
    for pool in range(2):
        for i in range(ledger.persons.shape[1]):
            for kind in range(ledger.persons.shape[2]):
                if ledger.persons[pool, i, kind] > _FAINT:
                    _count(ledger.mix[pool, i, kind], ledger.persons[pool, i, kind], bins)


@kernel
def _follow(
    graph: Graph,
    ledger: _Ledger,
    moved: Floats,
    now: Floats,
    rate: Floats,
    is_untenable: Mask,
    fresh: Floats,
    seconds: float,
) -> bool:
    """Renew each node's mixes after those of the nodes that feed it; whether anyone has fallen."""
    nodes, has_fallen = len(graph.area), False
    stack, cursor = np.empty(nodes, np.uint32), np.empty(nodes, np.int64)
    for kind in range(len(ledger.space)):
        cursor[:] = -1
        for i in range(nodes if seconds > 0 else 0):  # first, as flows may run in a circle
            if is_untenable[i]:
                unexposed = ledger.mix[_WALKING, i, kind, _UNEXPOSED]
                ledger.exposed[i, kind] += ledger.persons[_WALKING, i, kind] * unexposed
                ledger.mix[_WALKING, i, kind, _UNEXPOSED] = 0
        for root in range(nodes):
            there = now[_WALKING, root, kind] + now[_STANDING, root, kind]
            there += ledger.persons[_WALKING, root, kind] + ledger.persons[_STANDING, root, kind]
            if cursor[root] >= 0 or there < _FAINT:
                continue
            stack[0], cursor[root], size = root, graph.first[root], 1
            while size:
                i = stack[size - 1]
                if cursor[i] < graph.first[i + 1]:
                    j, came = (
                        graph.neighbour[cursor[i]],
                        _into(graph, ledger, moved, cursor[i], kind)[0],
                    )
                    cursor[i] += 1
                    if came > _FAINT and cursor[j] < 0:
                        stack[size], cursor[j], size = j, graph.first[j], size + 1
                    continue
                size -= 1
                dose, exposure = rate[i] * seconds, is_untenable[i] * seconds
                _renew(graph, ledger, moved, now, fresh, dose, exposure, i, kind)
                for pool in (_WALKING, _STANDING):
                    has_fallen |= ledger.mix[pool, i, kind, _FALLEN] > 0
    return has_fallen


@part
def _renew(
    graph: Graph,
    ledger: _Ledger,
    moved: Floats,
    now: Floats,
    fresh: Floats,
    dose: float,
    exposure: float,
    i: int,
    kind: int,
) -> None:
    """At one node, whose air gives a `dose` and some seconds of `exposure` in this interval."""
    walks, stands = ledger.mix[_WALKING, i, kind], ledger.mix[_STANDING, i, kind]
    walking, standing = now[_WALKING, i, kind], now[_STANDING, i, kind]
    passing, stood = ledger.persons[_WALKING, i, kind], ledger.persons[_STANDING, i, kind]
    gone = out = 0.0
    for half_edge in range(graph.first[i], graph.first[i + 1]):
        j, (came, went) = graph.neighbour[half_edge], _into(graph, ledger, moved, half_edge, kind)
        passing = _blend(walks, passing, ledger.mix[_WALKING, j, kind], came)
        gone, out = gone + went, out + went * (j == i)
    passing = _blend(walks, passing, stands, stood - standing)
    passing = _blend(walks, passing, fresh, walking + gone + max(standing - stood, 0.0) - passing)
    _blend(stands, stood, walks, standing - stood)
    if exposure > 0:
        passing -= max(standing - stood, 0.0)
        ledger.exposed[i, kind] += passing * walks[_UNEXPOSED] + standing * stands[_UNEXPOSED]
        ledger.seconds[i, kind] += (walking + standing * (1 - stands[_FALLEN])) * exposure
        walks[_UNEXPOSED] = stands[_UNEXPOSED] = 0.0
    if passing > _FAINT:  # all who pass share the time that is spent here
        _breathe(walks, dose * walking / passing)
    if standing > _FAINT:
        _breathe(stands, dose)
    _count(walks, out, ledger.out)
