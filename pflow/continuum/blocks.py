"""The transport's view of the state: streams in blocks of four, which are worked on at once.

Within a step, blocks have single precision. Whatever counts people has double, so none are lost.
"""

from typing import Any, NamedTuple

import numpy as np

from pflow.arrays import Floats, Index, Ints
from pflow.continuum.single_file import SingleFile
from pflow.continuum.state import State
from pflow.continuum.streams import CELLS, CRITICAL, ROW, SPEED_FACTOR, Laws
from pflow.kernels.jit import part
from pflow.kernels.lanes import Block, at, in_blocks, lanes_in
from pflow.routing.walking import SAMPLES

MID, D_DX, D_DY, LOW, HIGH = range(5)
"""Of `Blocks.profile`: ρ_k half a step ahead, half its gradient, and the bounds on it."""

SPARE_ROWS = 32
"""Of `Blocks.flux` for each thread, so that no two write to one cache line."""


class Blocks(NamedTuple):
    """The second axis of each counts blocks. Those without a word are views of the `State`."""

    density: Any
    """(nodes, blocks) persons/m² who walk, during a step."""
    start: Any
    speed: Any
    """(nodes, blocks) f_k(ρ), m/s."""
    profile: Any
    """(nodes, blocks, 5)"""
    face: Any
    is_free: Any
    flux: Any
    """(rows, blocks) persons/s, kept in `Gates.row`; other edges use a spare row in passing."""
    wish: Any
    """(rows, blocks) persons/s who would trade places with those they meet."""
    moved: Any
    speed_limit: Any
    """Of `SingleFile`."""
    constants: Any
    """(grounds, blocks, 8) as in `Laws`."""
    tables: Any
    """(rows, blocks, 3) as in `Laws`, with a row for each density."""
    grounds: Floats
    """(grounds, 8) of the `constants`: the `ROW` and `CELLS` that each has in the `tables`, its
    highest `JAM` and `BACK`, and in place of `CRITICAL` its lowest `Laws.flows_freely`."""


def allocate_blocks(
    state: State, file: SingleFile, laws: Laws, *, gate_rows: int, threads: int
) -> Blocks:
    (nodes, width), rows = state.start.shape, gate_rows + SPARE_ROWS * (threads + 1)
    return Blocks(
        density=state.density if width == 1 else _packed(np.zeros((nodes, width))),
        start=in_blocks(state.start),
        speed=_packed(np.zeros((nodes, width))),
        profile=_packed(np.zeros((nodes, width, 5))),
        face=in_blocks(state.face),
        is_free=in_blocks(state.is_free),
        flux=_packed(np.zeros((rows, width))),
        wish=_packed(np.zeros((rows, width))),
        moved=in_blocks(state.moved),
        speed_limit=in_blocks(file.speed_limit),
        **laws_in_blocks(laws, state.law),
    )


def _packed(array: Floats) -> Any:
    """The same with its second axis in blocks."""
    if array.shape[1] == 1:
        return np.ascontiguousarray(array)
    blocks = in_blocks(np.moveaxis(array, 1, -1).astype(np.float32, order="C"))
    return np.ascontiguousarray(np.moveaxis(blocks, -1, 1))


def laws_in_blocks(laws: Laws, law: Ints) -> dict[str, Any]:
    """The last three of `Blocks`, where each stream has its `law` on each ground."""
    constants = laws.constants[law]
    grounds = constants.max(axis=1)
    grounds[:, CELLS] = constants[..., CELLS].min(axis=1)
    grounds[:, CRITICAL] = laws.flows_freely[law].min(axis=1)
    _, first, mix = np.unique(constants[..., ROW], True, True, axis=0)
    grounds[:, ROW], samples = mix.ravel() * (SAMPLES + 1), np.arange(SAMPLES + 1)
    tables = np.empty((len(first), SAMPLES + 1, law.shape[1], 3))
    for table, ground in zip(tables, first, strict=True):
        rows, cells = (
            constants[ground, :, ROW],
            constants[ground, :, CELLS] / grounds[ground, CELLS],
        )
        for row, stream in zip(*np.unique(rows, return_index=True), strict=True):
            own = laws.tables[int(row) :][:3]
            on_grid = [np.interp(samples * cells[stream], samples, column) for column in own]
            table[:, rows == row] = np.transpose(on_grid)[:, None]
    return {
        "constants": _packed(constants),
        "tables": _packed(tables.reshape(-1, *tables.shape[2:])),
        "grounds": grounds,
    }


@part
def each_block(blocks: Blocks) -> range:
    return range(np.uint64(1 if lanes_in(blocks.flux) == 1 else blocks.flux.shape[1]))


@part
def check_widths(blocks: Blocks) -> None:
    """The compiler learns the arrays' widths from this, and finds their entries faster."""
    count = 1 if lanes_in(blocks.flux) == 1 else blocks.flux.shape[1]
    assert blocks.density.shape[1] == blocks.start.shape[1] == blocks.speed.shape[1] == count
    assert blocks.flux.shape[1] == blocks.wish.shape[1] == blocks.moved.shape[1] == count
    assert blocks.face.shape[1] == blocks.is_free.shape[1] == blocks.speed_limit.shape[1] == count
    assert blocks.profile.shape[1] == blocks.constants.shape[1] == blocks.tables.shape[1] == count
    assert blocks.profile.shape[2] == 5 and blocks.tables.shape[2] == 3
    assert blocks.constants.shape[2] == blocks.grounds.shape[1] == 8


class Reading(NamedTuple):
    """Where a cell's total density lies in the tables of its `ground`, and its speed `factor`."""

    ground: Index
    row: Index
    fraction: float
    factor: float


@part
def reading(blocks: Blocks, ground: Index, density: float, factor: float) -> Reading:
    position = min(density * blocks.grounds[ground, CELLS], SAMPLES - 1.0)
    whole = np.floor(position)
    return Reading(ground, np.uint64(blocks.grounds[ground, ROW] + whole), position - whole, factor)


@part
def constant(blocks: Blocks, place: Reading, b: Index, column: int) -> Block:
    return at(blocks.constants, (place.ground, b, column))


@part
def read(blocks: Blocks, place: Reading, b: Index, table: int) -> Block:
    """The speeds, demands or supplies of the streams in block b."""
    low = at(blocks.tables, (place.row, b, table))
    high = at(blocks.tables, (place.row + np.uint64(1), b, table))
    factor = constant(blocks, place, b, SPEED_FACTOR) * place.factor
    return (low + (high - low) * place.fraction) * factor
