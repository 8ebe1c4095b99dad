"""Service points. Whoever steps off the line is held there for the service time, out of the way.

The gate lets in only as many as there are servers free, and any who come round its ends wait their
turn with those who are held. That gives the delay, and the queue of a demand above the capacity,
but not the queue that chance alone makes.
"""

import numpy as np

from pflow.arrays import Floats, Ints
from pflow.continuum.capacity import Gates
from pflow.continuum.lag import Lag
from pflow.continuum.state import Service
from pflow.continuum.streams import Streams
from pflow.network import Network
from pflow.scenario import Door


class Servers:
    """The service points of `network`, with their `service` for the transport."""

    def __init__(self, network: Network, streams: Streams, gates: Gates) -> None:
        self._streams, self._gates, self._area = streams, gates, network.graph.area
        self._doors: list[tuple[Door, int, Lag, slice]] = []
        edges, ends, kinds = [np.empty(0, int)], network.graph.ends, len(streams.leg)
        heads = [np.empty(0, int)]
        for index, door in network.building.of_kind("door").items():
            if door.service and isinstance(door.rules, Door):
                on_line = np.isin(ends, network.nodes_of[index])
                off = np.flatnonzero(on_line.sum(axis=1) == 1)
                off = off[off < len(network.operators.ends)]
                begin, gate = sum(map(len, edges)), np.flatnonzero(gates.connection == index)[0]
                own = slice(begin, begin + len(off))
                self._doors.append((door.rules, gate, Lag(door.service, kinds), own))
                edges.append(off)
                heads.append(on_line[off, 0] * 1)
        self._early = np.zeros((len(self._doors), kinds))
        """Persons who are held, but have no server yet."""
        edge, head = np.concatenate(edges), np.concatenate(heads)
        self.door: Ints = np.repeat(np.arange(len(self._doors)), [*map(len, edges[1:])])
        """Which service point each edge of the `service` leads off."""
        self.service = Service(
            edge.astype(np.uint32),
            ends[edge, head].astype(np.uint32),
            2.0 * head - 1,
            *np.zeros((4, len(edge), kinds)),
        )

    def __bool__(self) -> bool:
        return bool(self._doors)

    @property
    def density(self) -> Floats:
        """(nodes, streams) of those who are being served."""
        density, node = np.zeros((len(self._area), len(self._streams.leg))), self.service.node
        np.add.at(density, node, self.service.held)
        density[node] /= self._area[node, None]
        return density

    def timed(self, time: float) -> float:
        """The persons whose service has yet to end at `time` (s)."""
        return float(sum(lag.held(time).sum() for _, _, lag, _ in self._doors) + self._early.sum())

    def offer(self, start: float, end: float) -> Ints:
        """Set who may come between two times (s), and who is done; return the nodes of those."""
        service = self.service
        for (rules, gate, lag, own), early in zip(self._doors, self._early, strict=True):
            busy, held = lag.held(end) + early, service.held[own].sum(axis=0)
            done = np.clip(1 - busy * self._streams.space / np.maximum(held, 1e-100), 0, 1)
            service.rate[own] = service.held[own] * done / (end - start)
            takes_up = (end - start) * lag.still_held(start, end, end)
            free = max(rules.servers - busy.sum(), 1e-9) / takes_up
            self._gates.limit[gate] = min(free, rules.capacity or np.inf)
        return np.asarray(service.node[service.rate.any(axis=1)])

    def book(self, start: float, end: float) -> None:
        """Start the clock of those who have come between two times (s)."""
        for (rules, _, lag, own), early in zip(self._doors, self._early, strict=True):
            early += self._streams.persons(self.service.taken[own].sum(axis=0))
            free = max(rules.servers - lag.held(end).sum(), 0) / lag.still_held(start, end, end)
            beginning = early * min(free / max(early.sum(), 1e-100), 1)
            lag.add(start, end, beginning)
            early -= beginning
        self.service.taken[:] = self.service.booked[:] = 0
