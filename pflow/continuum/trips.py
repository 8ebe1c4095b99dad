"""When people get out, by where and when they set out.

A stream does not know where its people came from, so `Tracers` of each origin go along with it.
What chance leaves between them and the counts is taken out group by group: the mean time over all
origins is exact, and so is the number who are out.
"""

from typing import NamedTuple

import numpy as np

from pflow.arrays import Floats, Ints, Mask
from pflow.continuum.arrivals import Crowds, Sources
from pflow.continuum.serving import Servers
from pflow.continuum.state import State
from pflow.continuum.streams import Streams
from pflow.continuum.tracers import OUT, STANDING, WALKING, Swarm, Tracers, chance, lots
from pflow.kernels.jit import bare_kernel
from pflow.model import UNLIKELY, Trips, Whereabouts
from pflow.network import Network
from pflow.scenario.delay import first_time

_SAMPLES, _FEWEST, _MOST = 10_000, 100, 2000
"""In all, and for each origin."""

_UNSEEN = 0.05
"""Tracers. Any origin is taken to have so many more inside, as a few people may have none."""


class _Joined(NamedTuple):
    """Who has joined the walk; (origins,) each, but for the last two."""

    part: Floats
    """The persons for whom one tracer stands."""
    tracers: Ints
    persons: Floats
    lately: Floats
    """Those of the last transport."""
    seconds: Floats
    """The sum of the persons' times of joining, s."""
    time: Floats
    """(origins, samples) when each tracer did, s."""
    lots: Floats
    """(samples,) that say where."""


class TripLog:
    """The origins are the sources, and then the crowds of each group.

    The n-th tracer of one joins the walk when n + ½ of its people's equal parts have.
    """

    def __init__(
        self, network: Network, streams: Streams, crowds: Crowds, sources: Sources, servers: Servers
    ) -> None:
        self._streams, self._crowds, self._sources = streams, crowds, sources
        self._specs, self._area = network.scenario.sources, network.graph.area
        self._outlets = slice(len(network.operators.ends), None)
        groups = crowds.to_groups.shape[1]
        self._group = np.append(sources.group, range(groups)).astype(int)
        self._source = np.append(range(len(self._specs)), np.full(groups, -1)).astype(int)
        self._people = np.append(sources.arriving.people, crowds.people @ crowds.to_groups)
        origins, used = len(self._people), max(int((self._people > 0).sum()), 1)
        self._samples = samples = int(np.clip(_SAMPLES / used, _FEWEST, _MOST))
        self.tracers = Tracers(network.graph, streams, servers, origins=origins, samples=samples)
        self._joined = _Joined(
            part=self._people / samples,
            tracers=np.zeros(origins, int),
            persons=np.zeros(origins),
            lately=np.zeros(origins),
            seconds=np.zeros(origins),
            time=np.full((origins, samples), np.inf),
            lots=lots(samples, 0),
        )
        self._started = crowds.started.copy()
        self._inlet_space = streams.space[sources.inlets.stream]
        self._out, self._seconds = np.zeros((2, len(streams.leg)))
        """(streams,) who are out, and the sum of their times of leaving (s), times their space."""
        self._is_counted = np.ones(groups, bool)

    def follow_crowds(self, time: float) -> None:
        """Take in those who have set off at `time` (s)."""
        crowds, streams = self._crowds, self._streams
        if not (share := crowds.started - self._started).any():
            return
        self._started[:] = crowds.started
        persons = crowds.weighted(share[:, None] * crowds.to_groups).T * self._area
        for group in np.flatnonzero(persons.any(axis=1)):
            own, nodes = np.flatnonzero(streams.group == group), np.flatnonzero(persons[group])
            stream, node = (
                own.astype("u4").repeat(len(nodes)),
                np.tile(nodes.astype("u4"), len(own)),
            )
            total = np.outer(streams.share[own], persons[group, nodes]).cumsum()
            origin = np.full(len(node), len(self._specs) + group)
            _join(self._joined, self.tracers.swarm, origin, node, stream, total, float(time), 0.0)

    def follow(self, state: State, start: float, seconds: float) -> None:
        """Take in the transport from `start` (s), before sources and services have booked it."""
        inlets, span = self._sources.inlets, (float(start), float(seconds))
        ways_in = self._sources.source_of_inlet, inlets.node, inlets.stream
        total = (inlets.taken / self._inlet_space).cumsum()
        _join(self._joined, self.tracers.swarm, *ways_in, total, *span)
        self.tracers.ride(state, *span)
        out = state.moved[self._outlets, : len(self._out)].sum(axis=0)
        self._out += out
        self._seconds += out * (start + seconds / 2)

    def reset(self, old: Floats, new: Floats, group: int) -> None:
        """The user has set a `group`'s (nodes, streams) density, so its counts say nothing more."""
        self.tracers.take(np.arange(len(old)), (old - new) / np.maximum(old, 1e-100))
        self._is_counted[group] = False

    def whereabouts(self) -> Whereabouts:
        swarm, persons = self.tracers.swarm, self._joined.part.repeat(self._samples)
        source, group = (each.repeat(self._samples) for each in (self._source, self._group))
        is_here = (swarm.doing == WALKING) | (swarm.doing == STANDING)
        return Whereabouts(source, group, np.where(is_here, swarm.node.astype(int), -1), persons)

    def trips(self, now: float) -> Trips:
        """As they stand at the time `now` (s)."""
        swarm, joined, streams = self.tracers.swarm, self._joined, self._streams
        has_come, come = np.isfinite(joined.time), joined.tracers
        end = np.where(swarm.doing == OUT, swarm.time, np.inf).reshape(has_come.shape)
        is_complete = (self._people - joined.persons < UNLIKELY) & (come > 0)
        came = np.where(is_complete, self._people, joined.persons)
        persons = np.where(
            has_come,
            (came / np.maximum(come, 1))[:, None],
            ((self._people - came) / np.maximum(self._samples - come, 1))[:, None],
        )
        out, seconds = streams.persons(np.array([self._out, self._seconds])) @ streams.to_groups
        unseen, never = np.zeros(len(come)), np.full(len(come), np.inf)
        for group in np.intersect1d(self._group[come > 0], np.flatnonzero(self._is_counted)):
            origins = self._group == group
            own, everyone = has_come & origins[:, None], joined.persons[origins].sum()
            if (inside := everyone - out[group]) < UNLIKELY:
                took = np.minimum(end[own], now) - joined.time[own]
                mean = (seconds[group] + inside * now - joined.seconds[origins].sum()) / everyone
                took, persons[own] = _with_mean(took, persons[own], own.nonzero()[0], mean)
                end[own] = joined.time[own] + took
            else:
                # The latest tracer of a source also stands for those who are just coming in.
                is_coming = origins & (joined.lately > 0) & ~is_complete & (come > 0)
                end[is_coming, come[is_coming] - 1] = np.inf
                persons, more = _with_inside(persons, np.isfinite(end), own, inside)
                unseen += more
        start = self._starts()
        start, end, persons = np.c_[start, start[:, 0]], np.c_[end, never], np.c_[persons, unseen]
        origin, _ = kept = np.nonzero(persons > 0)
        return Trips(
            self._source[origin], self._group[origin], start[kept], end[kept], persons[kept]
        )

    def _starts(self) -> Floats:
        """(origins, samples) s. Those of a source may have queued outside before they joined."""
        start, profiles = self._joined.time.copy(), dict[object, Floats]()
        for origin, spec in enumerate(self._specs):
            if spec.people and spec.profile not in profiles:
                levels = (np.arange(self._samples) + 0.5) * self._joined.part[origin]
                profiles[spec.profile] = first_time(spec.arrived, levels, spec.last_arrival)
            start[origin] = profiles.get(spec.profile, np.inf)
        return start


@bare_kernel
def _join(
    joined: _Joined,
    swarm: Swarm,
    origin: Ints,
    node: Ints,
    stream: Ints,
    total: Floats,
    start: float,
    seconds: float,
) -> None:
    """Book those who join from `start` (s), evenly over some `seconds`, and send their tracers.

    Each way in has an `origin`, a `node` and a `stream`. They are listed origin by origin, with the
    running `total` of their persons.
    """
    samples, earlier = len(joined.lots), 0.0
    for last in range(len(origin)):
        o = origin[last]
        if last + 1 < len(origin) and origin[last + 1] == o:
            continue
        persons = joined.lately[o] = total[last] - earlier
        for n in range(joined.tracers[o], samples):
            level = (n + 0.5) * joined.part[o] - joined.persons[o]
            if persons <= 0 or level > persons:
                break
            way, tracer = (
                np.searchsorted(total, total[last] - joined.lots[n] * persons),
                o * samples + n,
            )
            swarm.doing[tracer], swarm.node[tracer] = WALKING, node[way]
            swarm.stream[tracer] = stream[way]
            swarm.ahead[tracer] = 1.0 if seconds > 0 else chance(swarm.luck, tracer)
            swarm.time[tracer] = joined.time[o, n] = start + seconds * level / persons
            joined.tracers[o] += 1
        joined.persons[o] += persons
        joined.seconds[o] += persons * (start + seconds / 2)
        earlier = total[last]


def _with_mean(took: Floats, persons: Floats, origin: Ints, mean: float) -> tuple[Floats, Floats]:
    """The times that tracers `took` (s), and their `persons`, once all have a `mean`.

    Within each `origin`, weight is shifted between the quick and the slow, as in the regression
    estimate. So what chance does to a large origin does not land on a small one, nor what it does
    to a rare stay on those who walk by. Only what weights cannot mend is left to scale the times.
    """

    def summed(values: Floats) -> Floats:
        return np.asarray(np.bincount(origin, values)[origin], float)

    late = persons * (took - summed(persons * took) / summed(persons))
    weights = persons * np.clip(1 + late * (persons @ (mean - took)) / (late @ late + 1e-30), 0, 2)
    weights *= summed(persons) / summed(weights)
    so_far = float(np.average(took, weights=weights))
    return took * mean / max(so_far, 1e-100), weights


def _with_inside(persons: Floats, is_out: Mask, own: Mask, inside: float) -> tuple[Floats, Floats]:
    """Reweigh the (origins, samples) `persons`, so that those `own` who are not out are `inside`.

    The difference goes to the origins by the variance of their count. Also gives the (origins,)
    persons who are inside unseen, in an origin whose tracers are all out.
    """
    is_in, is_out = own & ~is_out, own & is_out
    out, left = ((persons * mask).sum(axis=1, keepdims=True) for mask in (is_out, is_in))
    samples, lacking = np.maximum(own.sum(axis=1, keepdims=True), 1), inside - left.sum()
    variance = out * (left + (lacking > 0) * _UNSEEN * out / samples) / samples
    more = np.clip(lacking * variance / max(variance.sum(), 1e-100), -left, out)
    change = is_in / np.maximum(left, 1e-100) - is_out / np.maximum(out, 1e-100)
    return persons * (1 + more * change), (more * (left == 0)).ravel()
