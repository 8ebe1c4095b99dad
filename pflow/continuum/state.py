"""The arrays that the transport kernels share."""

from typing import NamedTuple

import numpy as np

from pflow.arrays import Floats, Index, Ints, Mask
from pflow.fem.operators import Graph
from pflow.kernels.jit import part
from pflow.kernels.lanes import padded

TOTAL, WAITING, CEILING, ROOM, BACKWARD, OUT_RATE, IN_RATE, FACTOR = range(8)
"""Columns of `State.cell`: the total, waiting and jam densities (persons/m²); the flow that may
enter per unit of an edge's weight; the fastest backward wave (m/s); the rates (1/s) at which the
cell can empty and fill; and the zones' factor on all speeds."""

NODES, EDGES, GATES = range(3)
"""Rows of `Schedule.begin` and `Schedule.due`."""

DEEPEST = 24
"""The most times that a time step is halved."""


class State(NamedTuple):
    """Densities, and what is worked out from them within one interval between route updates.

    The *columns* are the streams, and after them idle ones to fill the last of the `Blocks`.
    """

    density: Floats
    """(nodes, streams) persons/m² who walk."""
    start: Floats
    """(nodes, columns) the same at the start of the interval, plus what sources have added."""
    cell: Floats
    peak_share: Floats
    """(nodes,) what crossing streams leave of the peak flow."""
    ground: Ints
    """(nodes,) one number for each stair, and one for all the floors."""
    law: Ints
    """(grounds, columns) the row of `Laws.constants` that holds there."""
    face: Floats
    """(edges, columns) w_ij, m: the face between two cells as seen along the walking direction."""
    is_free: Mask
    """(edges, columns) where diffusion acts: not over watersheds, where tight, or on the lost."""
    diffusivity: Floats
    """(edges,) ε k_ij, m²/s."""
    moved: Floats
    """(edges, columns) persons since the start of the interval."""


@part
def law_of(state: State, i: Index, k: Index) -> int:
    """The row of `Laws.constants` for stream k at node i."""
    return state.law[state.ground[i], k]


class Schedule(NamedTuple):
    """The nodes, edges and gates at work, and their time steps.

    A depth d means a step of `dt[d]`, half that of the depth before. So many as `due[:, d]` of the
    nodes, edges and gates are at least that deep, and are listed from `begin[:, d]` on. Each such
    list is in the mesh's own order, which is the order in memory. The lists last one interval.
    """

    active: Mask
    nodes: Ints
    edges: Ints
    gates: Ints
    begin: Ints
    due: Ints
    dt: Floats
    node_depth: Ints
    edge_depth: Ints
    gate_depth: Ints


class Inlets(NamedTuple):
    """The nodes at which sources feed streams."""

    node: Ints
    stream: Ints
    width: Floats
    """m; times the supply, it is the most that can enter. Streams at one node share it."""
    offer: Floats
    rate: Floats
    """Persons/s who want to come in, and who could as far as the floor goes."""
    granted: Floats
    """The share of that which a gate on the source's line lets through."""
    taken: Floats
    """Persons since the start of the interval."""


class Service(NamedTuple):
    """Each `edge` that leads off the line of a service point to a `node`, along it if `sign` is +1.

    The rest are (edges, streams), in persons.
    """

    edge: Ints
    node: Ints
    sign: Floats
    booked: Floats
    """Of those who have moved along it in this interval."""
    taken: Floats
    """Into service, in this interval."""
    held: Floats
    rate: Floats
    """Who are done in each second."""


def allocate(graph: Graph, stair_of: Ints, *, gates: int, streams: int) -> tuple[State, Schedule]:
    """For a graph whose nodes are each on the `stair_of` that number, or on a floor."""
    nodes, edges, columns = len(graph.area), len(graph.ends), padded(streams)
    grounds, ground = np.unique(stair_of, return_inverse=True)
    state = State(
        density=np.zeros((nodes, streams)),
        start=np.zeros((nodes, columns)),
        cell=np.zeros((nodes, 8)),
        peak_share=np.ones(nodes, np.float32),
        ground=ground.astype(np.uint32),
        law=np.zeros((len(grounds), columns), np.uint32),
        face=np.zeros((edges, columns), np.float32),
        is_free=np.ones((edges, columns), bool),
        diffusivity=np.zeros(edges, np.float32),
        moved=np.zeros((edges, columns)),
    )
    schedule = Schedule(
        active=np.zeros(nodes, bool),
        nodes=np.zeros(0, np.uint32),
        edges=np.zeros(0, np.uint32),
        gates=np.zeros(0, np.uint32),
        begin=np.zeros((3, DEEPEST + 2), np.int64),
        due=np.zeros((3, DEEPEST + 2), np.int64),
        dt=np.zeros(DEEPEST + 1),
        node_depth=np.zeros(nodes, np.uint8),
        edge_depth=np.zeros(edges, np.uint8),
        gate_depth=np.zeros(gates, np.uint8),
    )
    return state, schedule
