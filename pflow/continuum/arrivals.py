"""How people join the walk: crowds as their pre-movement ends, and sources as there is room."""

from functools import cache, cached_property

import numpy as np
from scipy.sparse import csc_array

from pflow.arrays import Floats, Ints, Mask
from pflow.continuum.placement import summing_order
from pflow.continuum.state import WAITING, Inlets, State
from pflow.continuum.streams import PEAK, Streams
from pflow.continuum.turns import Turns
from pflow.network import Network
from pflow.plan.place import Place
from pflow.scenario import Crowd, Delay, Source
from pflow.scenario.people import Arriving

ENTRY_TIME = 1.0
"""s over which a person with a given arrival time comes in, centred on that time."""

THINNEST_SOURCE = 0.25
"""m: a source area takes people as if through its outline, or through strips this far apart.

In the plain equations they are a cell apart.
"""


def _group_indices(network: Network, people: tuple[Crowd, ...] | tuple[Source, ...]) -> Ints:
    names = list(network.scenario.groups)
    return np.array([names.index(network.scenario.group_of(item)) for item in people], int)


def _shortest(delay: Delay) -> float:
    """s; no one waits less."""
    return delay.fixed or (delay.uniform[0] if delay.uniform else 0.0)


class Crowds:
    """Those present from the start. Until they set off they take up space, and stay put."""

    def __init__(self, network: Network, streams: Streams, density: csc_array) -> None:
        scenario = network.scenario
        self._order = summing_order(density)
        self._sorted = density[:, self._order]
        self.people: Floats = np.array([crowd.people for crowd in network.building.crowds], float)
        group = _group_indices(network, scenario.crowds)
        self.to_groups: Floats = np.eye(len(scenario.groups))[group]
        self.first_leg: Floats = self.to_groups[:, streams.journeys.group] * streams.journeys.entry
        """(crowds, legs) the share of each crowd that begins on each."""
        self._to_streams = streams.share * (group[:, None] == streams.group)
        self._space = np.array([each.space for each in scenario.groups.values()])[group]
        self._streams = streams
        self.started: Floats = np.zeros(len(group))
        """(crowds,) the share that has set off."""
        self.waiting: Floats = self.to_groups
        """(crowds, groups) the share of each crowd that has not set off."""
        self.is_anyone_waiting = len(group) > 0
        self._alarm = np.array([scenario.alarm_time(crowd) for crowd in scenario.crowds])
        delays: dict[Delay, list[int]] = {}
        for index, crowd in enumerate(scenario.crowds):
            delays.setdefault(crowd.premovement, []).append(index)
        self._delays = [
            (delay, np.array(crowds), self._alarm[crowds].min() + _shortest(delay))
            for delay, crowds in delays.items()
        ]
        """Each with its crowds, and the time (s) before which none of those is due."""
        self.changes = [
            float(time)
            for delay, crowds in delays.items()
            if delay.fixed is not None
            for time in self._alarm[crowds] + delay.fixed
        ]
        """When the crowds with a fixed delay set off, s."""

    @property
    def density(self) -> csc_array:
        """(nodes, crowds) persons/m² at the start, as a copy."""
        return self._sorted[:, np.argsort(self._order)]

    def weighted(self, weights: Floats) -> Floats:
        """(nodes, ...) the sum of the crowds' densities times (crowds, ...) `weights`."""
        return self._sorted @ weights[self._order]

    def standing(self) -> Floats:
        """(nodes,) what those who have not set off add to the total density ρ."""
        if not self.is_anyone_waiting:
            return np.zeros(self._sorted.shape[0])
        return self.weighted((1 - self.started) * self._space)

    def standing_by_stream(self) -> Floats:
        """(nodes, streams) the same."""
        return self.weighted((1 - self.started)[:, None] * self._to_streams * self._streams.space)

    @cached_property
    def unstarted(self) -> Floats:
        """(nodes, groups) persons/m² who have not set off."""
        return self.weighted(self.waiting)

    def due(self, time: float) -> Floats:
        """(crowds,) the share whose pre-movement has ended by `time` (s)."""
        share = self.started.copy()
        for delay, crowds, earliest in self._delays:
            if time > earliest - 1e-6 and share[crowds].min() < 1:
                share[crowds] = delay.cdf(time - self._alarm[crowds])
        return np.where(share > 1 - 1e-9, 1.0, share)

    def not_due(self, time: float) -> Floats:
        """(groups,) persons whose pre-movement goes on at `time` (s)."""
        if not self.is_anyone_waiting:
            return np.zeros(self.to_groups.shape[1])
        return (self.people * (1 - self.due(time))) @ self.to_groups

    def setting_off(self, time: float) -> Floats:
        """(nodes, streams) persons/m² who are due by `time` (s) and have yet to start."""
        return self._joining(self.due(time))

    def _joining(self, due: Floats) -> Floats:
        return self.weighted((due - self.started)[:, None] * self._to_streams)

    def release(self, time: float, state: State) -> None:
        """Hand over to the streams those who are due by `time` (s)."""
        if not self.is_anyone_waiting:
            return
        due = self.due(time)
        if (due > self.started).any():
            state.density[:] += self._streams.taken_up(self._joining(due))
            self.started, self.waiting = due, (1 - due)[:, None] * self.to_groups
            vars(self).pop("unstarted", None)
            self.is_anyone_waiting = bool(self.waiting.any())
            state.cell[:, WAITING] = self.standing()


class Sources:
    """Those who arrive later. Whoever finds no room queues outside, first come first served.

    The `fastest` is the highest speed factor that any zone will have.
    """

    def __init__(self, network: Network, streams: Streams, barred: Mask, fastest: float) -> None:
        self._specs = specs = network.scenario.sources
        self.group = _group_indices(network, specs)
        self._entries = {s: _entries(spec.times) for s, spec in enumerate(specs) if spec.times}
        self.arriving = Arriving(specs)
        self.last = max((spec.last_arrival + ENTRY_TIME for spec in specs), default=0.0)
        """No one arrives after this time, s."""
        self.changes = [
            time for spec in specs if spec.rate for time in (spec.start, spec.last_arrival)
        ]
        """When the sources with a constant rate start and end, s."""

        # A feed is one stream of one source, and has an inlet at each of the source's nodes.
        feeds = [
            (s, k)
            for s, g in enumerate(self.group)
            for k in np.flatnonzero((streams.group == g) & (streams.share > 0))
        ]
        self._source, self._stream = np.array(feeds, int).reshape(-1, 2).T
        self._share = streams.share[self._stream]
        self._to_groups = streams.to_groups[self._stream]
        self._people = np.array([spec.people for spec in specs])[self._source] * self._share
        mouth = cache(lambda level, shape: _mouth(network, Place(level=level, shape=shape), barred))
        places = network.building.sources
        mouths = [mouth(places[source].level, places[source].shape) for source in self._source]
        self._feed = np.repeat(np.arange(len(feeds)), [len(nodes) for nodes, _ in mouths])
        self.source_of_inlet: Ints = self._source[self._feed]
        self._width = width = np.concatenate([[], *(widths for _, widths in mouths)])
        self._weight = width / np.bincount(self._feed, width)[self._feed]
        self.inlets = Inlets(
            node=np.concatenate([[], *(nodes for nodes, _ in mouths)]).astype(np.uint32),
            stream=self._stream[self._feed].astype(np.uint32),
            width=width.copy(),
            offer=np.zeros(len(width)),
            rate=np.zeros(len(width)),
            granted=np.ones(len(width)),
            taken=np.zeros(len(width)),
        )
        self._space = streams.space[self.inlets.stream]
        self._shared_node = np.unique(self.inlets.node, return_inverse=True)[1]
        top_flow = fastest * streams.laws.constants[:, PEAK].max() / streams.space.min()
        peak_flow = [network.scenario.groups[network.scenario.group_of(s)].capacity for s in specs]
        source_width = [mouth(place.level, place.shape)[1].sum() for place in places]
        self._queues = [
            (own, Turns(len(own)), 2 * top_flow * source_width[own[0]])
            for own in network.building.source_queues.values()
            if len({(specs[source].profile, peak_flow[source]) for source in own}) > 1
        ]
        """Unlike sources in one place, their order, and more persons/s than can come in there."""
        self._admitted, self._taken = np.zeros(len(feeds)), np.zeros(len(width))
        self.outside: Floats = self._people @ self._to_groups
        """(groups,) persons still to arrive, or queueing."""

    @property
    def to_come(self) -> Floats:
        """(inlets,) persons who have yet to come in by each."""
        return np.asarray((self._people - self._admitted)[self._feed] * self._weight)

    @property
    def admitted(self) -> Floats:
        """(sources,) persons who have come in."""
        return np.bincount(self._source, self._admitted, len(self._specs)).astype(float)

    def taken(self, to_kinds: Floats) -> Floats:
        """(inlets, kinds) persons who have come in by each, given the (streams, kinds) shares."""
        return self._taken[:, None] * to_kinds[self.inlets.stream]

    def offer(self, until: float, interval: float) -> Ints:
        """Offer all who have arrived by `until` (s), over `interval` (s); return their nodes."""
        if not self._specs:
            return self.inlets.node
        arrived = self.arriving.by(until)
        for source, entries in self._entries.items():
            arrived[source] = np.interp(until, *entries)
        for own, turns, ample in self._queues:
            turns.add(arrived[own])
            arrived[own] = turns.first(self.admitted[own].sum() + ample * interval)
        queue = arrived[self._source] * self._share - self._admitted
        inlets, queue = self.inlets, queue * (queue > 1e-12)
        inlets.offer[:] = queue[self._feed] * self._weight * self._space / interval
        at_node = np.bincount(self._shared_node, inlets.offer)[self._shared_node]
        inlets.width[:] = self._width * inlets.offer / np.maximum(at_node, 1e-300)
        np.minimum(inlets.rate, inlets.offer, out=inlets.rate)
        return inlets.node[inlets.offer > 0]

    def settle(self) -> None:
        """Book what the transport has taken in."""
        if self._specs:
            persons = self.inlets.taken / self._space
            self._admitted += np.bincount(self._feed, persons, len(self._admitted))
            self._taken += persons
            self.inlets.taken[:] = 0
            self.outside = np.maximum(self._people - self._admitted, 0) @ self._to_groups


def _entries(times: tuple[float, ...]) -> tuple[Floats, Floats]:
    """The knots of the cumulative count, with each person coming in at an even rate."""
    begins = np.maximum(np.array(times) - ENTRY_TIME / 2, 0)
    knots = np.concatenate([begins, begins + ENTRY_TIME])
    order = np.argsort(knots, kind="stable")
    entering = np.cumsum(np.repeat([1, -1], len(times))[order])
    count = np.cumsum(np.append(0, entering[:-1] * np.diff(knots[order])))
    return knots[order], count * len(times) / count[-1]


def _mouth(network: Network, source: Place, barred: Mask) -> tuple[Ints, Floats]:
    """The nodes of a source, and their widths in m."""
    if source.shape.area == 0:
        return network.operators.widths(source)
    nodes, share = network.operators.cover(source)
    clear = (share > 0) & (~barred[nodes] | barred[nodes].all())
    area = (share * network.graph.area[nodes])[clear]
    strip = network.mesh.size if network.scenario.solver.is_plain else THINNEST_SOURCE
    width = max(source.shape.length, source.shape.area / strip)
    return nodes[clear], width * area / area.sum()
