"""The interface flux: what the edges and inlets would pass, held to each gate's capacity.

Each stream passes a gate at the rate q_k at which it steps onto the line or off it, whichever is
more. The gate's load is Σ q_k / capacity, where the capacity is that of the mix, and where the load
exceeds 1 all its fluxes are divided by it.
"""

import numpy as np

from pflow.arrays import Index, Span
from pflow.continuum.blocks import Blocks, each_block
from pflow.continuum.capacity import PORTS, Gates, edges_of
from pflow.continuum.flux import TINY
from pflow.continuum.state import Inlets, Schedule
from pflow.fem.operators import Graph
from pflow.kernels.jit import part
from pflow.kernels.lanes import Block, at, filled, lane, lanes_in, put
from pflow.plan.connection import capacity

_capacity = part(capacity)


@part
def _inlets_of(gates: Gates, gate: Index) -> range:
    return range(gates.first[PORTS * (gate + 1) - 1], gates.first[PORTS * (gate + 1)])


@part
def _through_port(gates: Gates, blocks: Blocks, port: Index, b: Index) -> Block:
    """The net persons/s of each stream who step onto a line by the edges of one port."""
    onto = filled(blocks.flux, 0)
    for index in range(gates.first[port], gates.first[port + 1]):
        onto += at(blocks.flux, (gates.row[gates.column[index]], b)) * gates.weight[index]
    return onto


@part
def _load(graph: Graph, gates: Gates, inlets: Inlets, blocks: Blocks, g: Index) -> float:
    persons = width = TINY  # the width that the streams would fill at their specific flows
    stepping_on = stepping_off = width_on = width_off = 0.0
    lanes = lanes_in(blocks.flux)
    for b in each_block(blocks):
        from_left = _through_port(gates, blocks, PORTS * g, b)
        from_right = _through_port(gates, blocks, PORTS * g + 1, b)
        from_ends = _through_port(gates, blocks, PORTS * g + 2, b)
        for n in range(min(lanes, len(gates.space) - np.int64(b) * lanes)):
            k = np.uint32(np.int64(b) * lanes + n)
            left, right, ends = lane(from_left, n), lane(from_right, n), lane(from_ends, n)
            onto = max(left, 0.0) + max(right, 0.0) + max(ends, 0.0)
            off = onto - left - right - ends
            for index in _inlets_of(gates, g):
                inlet = gates.column[index] - len(graph.ends)
                onto += inlets.rate[inlet] * inlets.granted[inlet] * (inlets.stream[inlet] == k)
            if (
                left == right == 0
            ):  # an exit in a wall, whose outlets and inlets different people pass
                onto = off = onto + off
            headway = 1 / (gates.space[k] * gates.specific_flow[g, k, int(left > right)])
            stepping_on, stepping_off = stepping_on + onto, stepping_off + off
            width_on, width_off = width_on + onto * headway, width_off + off * headway
            if gates.is_last_leg[k]:  # people may step on in one leg, and off in the next
                persons += max(stepping_on, stepping_off) / gates.space[k]
                width += max(width_on, width_off)
                stepping_on = stepping_off = width_on = width_off = 0.0
    return persons / _capacity(gates.width[g], gates.factor[g] * persons / width, gates.limit[g])


@part
def throttle(
    graph: Graph, gates: Gates, inlets: Inlets, blocks: Blocks, schedule: Schedule, span: Span
) -> None:
    """Hold the flow through each gate in a `span` of the schedule to its capacity."""
    for position in range(span[0], span[1]):
        for index in _inlets_of(gates, schedule.gates[position]):
            inlets.granted[gates.column[index] - len(graph.ends)] = 1.0
    for position in range(span[0], span[1]):
        g = schedule.gates[position]
        load = _load(graph, gates, inlets, blocks, g)
        step = schedule.dt[schedule.gate_depth[g]]
        gates.busy[g] += min(load, 1.0) * step
        if load <= 1:
            continue
        for index in _inlets_of(gates, g):
            inlets.granted[gates.column[index] - len(graph.ends)] /= load
        for index in edges_of(gates, g):
            if gates.is_first[index]:
                _hold_back(blocks, gates.column[index], gates.row[gates.column[index]], load, step)


@part
def _hold_back(blocks: Blocks, e: Index, row: Index, load: float, step: float) -> None:
    for b in each_block(blocks):
        flux = at(blocks.flux, (row, b))
        let_by = flux * (1 / load)
        put(blocks.moved, (e, b), at(blocks.moved, (e, b)) - flux * step + let_by * step)
        put(blocks.flux, (row, b), let_by)
