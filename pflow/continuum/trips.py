"""When people get out, by where and when they set out.

A stream does not know where its people came from, so `Tracers` of each origin go along with it.
What chance leaves between them and the counts is taken out group by group: the mean time over all
origins is exact, and so is the number who are out.
"""

import numpy as np

from pflow.arrays import Floats, Ints, Mask
from pflow.continuum.arrivals import Crowds, Sources
from pflow.continuum.serving import Servers
from pflow.continuum.state import State
from pflow.continuum.streams import Streams
from pflow.continuum.tracers import OUT, TO_COME, Tracers, chosen, lots
from pflow.model import UNLIKELY, Trips
from pflow.network import Network
from pflow.scenario.delay import first_time

_SAMPLES, _FEWEST, _MOST = 16_000, 100, 2000
"""In all, and for each origin."""


class TripLog:
    """The origins are the sources, and then the crowds of each group.

    The n-th tracer of one joins the walk when n + ½ of so many equal parts of its people have.
    """

    def __init__(
        self, network: Network, streams: Streams, crowds: Crowds, sources: Sources, servers: Servers
    ) -> None:
        self._streams, self._crowds, self._sources = streams, crowds, sources
        self._specs, self._area = network.scenario.sources, network.graph.area
        self._outlets = slice(len(network.operators.ends), None)
        groups = crowds.to_groups.shape[1]
        self._group = np.append(sources.group, range(groups)).astype(int)
        self._people = np.append(sources.arriving.people, crowds.people @ crowds.to_groups)
        origins, used = len(self._people), max(np.count_nonzero(self._people), 1)
        self._samples = samples = int(np.clip(_SAMPLES / used, _FEWEST, _MOST))
        self.tracers = Tracers(network.graph, streams, servers, origins=origins, samples=samples)
        self._part = np.maximum(self._people / samples, 1e-100)
        self._lots, self._started = lots(samples, 0), crowds.started.copy()
        self._joined, self._joining = np.zeros((2, origins))
        """(origins,) persons so far, and in the last transport."""
        self._joined_at = np.full(origins * samples, np.inf)
        self._out, self._seconds = np.zeros((2, groups))
        """(groups,) persons, and the sum of their times of leaving less all those of joining, s."""
        self._is_counted = np.ones(groups, bool)

    def _tracers_of(self, persons: Floats) -> Ints:
        """(origins,) how many have joined once so many `persons` have."""
        return np.minimum(persons / self._part + 0.5, self._samples).astype(int)

    def _join(self, persons: Floats, start: float, seconds: float) -> Ints:
        """Book the (origins,) `persons` who join from `start` (s), and return their tracers."""
        before, self._joined = self._joined, self._joined + persons
        self._seconds -= np.bincount(self._group, persons) * (start + seconds / 2)
        first = self._tracers_of(before)
        new = self._tracers_of(self._joined) - first
        origin = np.repeat(np.arange(len(new)), new)
        sample = np.arange(len(origin)) + (first + new - new.cumsum())[origin]
        which, level = origin * self._samples + sample, (sample + 0.5) * self._part[origin]
        time = start + seconds * (level - before[origin]) / persons[origin]
        self._joined_at[which] = self.tracers.swarm.time[which] = time
        return which

    def follow_crowds(self, time: float) -> None:
        """Take in those who have set off at `time` (s)."""
        crowds, streams, sources = self._crowds, self._streams, len(self._specs)
        if not (share := crowds.started - self._started).any():
            return
        self._started, by_group = crowds.started.copy(), share[:, None] * crowds.to_groups
        new = self._join(np.append(np.zeros(sources), crowds.people @ by_group), time, 0.0)
        groups = new // self._samples - sources
        for group in np.unique(groups):
            which, own = new[groups == group], np.flatnonzero(streams.group == group)
            persons = crowds.weighted(by_group[:, group]) * self._area
            nodes = np.flatnonzero(persons)
            weights = np.outer(streams.share[own], persons[nodes]).ravel()
            k, i = np.divmod(chosen(weights, self._lots[which % self._samples]), len(nodes))
            self.tracers.put(which, nodes[i], own[k])

    def follow(self, state: State, start: float, seconds: float) -> None:
        """Take in the transport from `start` (s), before sources and services have booked it."""
        inlets, streams = self._sources.inlets, self._streams
        taken = inlets.taken / streams.space[inlets.stream]
        self._joining = persons = np.bincount(self._sources.source_of_inlet, taken, len(self._part))
        if persons.any() and len(new := self._join(persons, start, seconds)):
            origin, sample = np.divmod(new, self._samples)
            level = persons.cumsum()[origin] - self._lots[sample] * persons[origin]
            inlet = chosen(taken, 1 - level / persons.sum())
            self.tracers.put(new, inlets.node[inlet], inlets.stream[inlet])
            self.tracers.swarm.ahead[new] = 1
        self.tracers.ride(state, start, seconds)
        out = state.moved[self._outlets, : len(streams.leg)].sum(axis=0)
        out = streams.persons(out) @ streams.to_groups
        self._out += out
        self._seconds += out * (start + seconds / 2)

    def reset(self, old: Floats, new: Floats, group: int) -> None:
        """The user has set a `group`'s (nodes, streams) density, so its counts say nothing more."""
        self.tracers.take(np.arange(len(old)), (old - new) / np.maximum(old, 1e-100))
        self._is_counted[group] = False

    def trips(self, now: float) -> Trips:
        """As they stand at the time `now` (s)."""
        swarm, shape = self.tracers.swarm, (len(self._people), self._samples)
        joined_at, has_come = self._joined_at.reshape(shape), swarm.doing.reshape(shape) != TO_COME
        end = np.where(swarm.doing == OUT, swarm.time, np.inf).reshape(shape)
        come = has_come.sum(axis=1)
        is_complete = (self._people - self._joined < UNLIKELY) & (come > 0)
        joined = np.where(is_complete, self._people, self._joined)
        persons = np.where(
            has_come,
            (joined / np.maximum(come, 1))[:, None],
            ((self._people - joined) / np.maximum(self._samples - come, 1))[:, None],
        )
        # The latest tracer of a source also stands for those who are just coming in.
        coming = np.flatnonzero((self._joining > 0) & ~is_complete & (come > 0))
        for group in np.unique(self._group[come > 0]):
            if not self._is_counted[group]:
                continue
            own = has_come & (self._group == group)[:, None]
            all_joined = self._joined[self._group == group].sum()
            inside = all_joined - self._out[group]
            if inside < UNLIKELY:
                took = np.minimum(end[own], now) - joined_at[own]
                mean = (self._seconds[group] + inside * now) / all_joined
                estimate = max(np.average(took, weights=persons[own]), 1e-100)
                end[own] = joined_at[own] + took * mean / estimate
            else:
                origins = coming[self._group[coming] == group]
                end[origins, come[origins] - 1] = np.inf
                _match(end, persons, own, inside)
        source = np.append(range(len(self._specs)), np.full(len(self._out), -1)).astype(int)
        origin, _ = kept = persons.nonzero()
        start = self._starts(joined_at)
        return Trips(source[origin], self._group[origin], start[kept], end[kept], persons[kept])

    def _starts(self, joined_at: Floats) -> Floats:
        """(origins, samples) s. Those of a source may have queued outside before they joined."""
        start, profiles = joined_at.copy(), dict[object, Floats]()
        for origin, spec in enumerate(self._specs):
            if spec.people and spec.profile not in profiles:
                levels = (np.arange(self._samples) + 0.5) * self._part[origin]
                profiles[spec.profile] = first_time(spec.arrived, levels, spec.last_arrival)
            start[origin] = profiles.get(spec.profile, np.inf)
        return start


def _match(end: Floats, persons: Floats, own: Mask, inside: float) -> None:
    """Reweigh the (origins, samples) `persons`, so that those `own` who have no `end` are `inside`.

    The difference goes to the origins by the variance of their count. So it spares those that are
    all out or all in, unless there are no others: then it is put down to the last who left.
    """
    is_out = own & np.isfinite(end)
    is_in = own & ~is_out
    is_mixed = is_out.any(axis=1) & is_in.any(axis=1)
    if not is_mixed.any() and is_out.any() and inside - persons[is_in].sum() >= UNLIKELY:
        last = np.unravel_index(np.where(is_out, end, -np.inf).argmax(), end.shape)
        end[last], is_out[last], is_in[last] = np.inf, False, True
    out, left = ((persons * mask).sum(axis=1, keepdims=True) for mask in (is_out, is_in))
    variance = out * left / np.maximum(own.sum(axis=1, keepdims=True), 1)
    more = np.clip((inside - left.sum()) * variance / max(variance.sum(), 1e-100), -left, out)
    persons *= 1 + more * (is_in / np.maximum(left, 1e-100) - is_out / np.maximum(out, 1e-100))
