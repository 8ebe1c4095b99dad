"""Weighted sums over nodes or edges, for each stream. SciPy takes longer to begin than to add."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pflow.arrays import Floats, Ints
from pflow.kernels.jit import bare_kernel
from pflow.kernels.threads import chunk


class Weights(NamedTuple):
    """A sparse matrix, whose row r has the `column`s and `weight`s from `first[r]` to the next."""

    first: Ints
    column: Ints
    weight: Floats


def matrix_of(entries: list[Any], shape: tuple[int, int]) -> csr_array:
    """From entries of rows, columns and weights."""
    row, column, weight = np.hstack([np.empty((3, 0)), *(np.broadcast_arrays(*e) for e in entries)])
    matrix = csr_array((weight, (row.astype(int), column.astype(int))), shape)
    matrix.eliminate_zeros()
    return matrix


def weights_of(matrix: csr_array) -> Weights:
    first, column = matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32)
    return Weights(first, column, matrix.data.astype(float))


@cache
def one_to_one(columns: int) -> tuple[Ints, Floats]:
    """The kinds and the spaces that leave so many `columns` as they are."""
    return np.arange(columns), np.ones(columns)


def add_product(weights: Weights, values: Floats, sums: Floats) -> None:
    """As `add_sums`, with a kind for each column of the `values`."""
    add_sums(weights, np.ascontiguousarray(values), *one_to_one(values.shape[1]), sums)


@bare_kernel
def add_sums(weights: Weights, values: Floats, kind: Ints, space: Floats, sums: Floats) -> None:
    """Add `weights` × `values` / `space` to the (rows, kinds) `sums`, each stream to its `kind`.

    Any further rows of the `weights` are left out. Four sums side by side take as long as one.
    """
    last = len(kind) - 1
    for row in chunk(0, len(sums)):
        for k in range(0, len(kind) if weights.first[row] < weights.first[row + 1] else 0, 4):
            ka, kb = np.uint64(k), np.uint64(min(k + 1, last))
            kc, kd = np.uint64(min(k + 2, last)), np.uint64(min(k + 3, last))
            a = b = c = d = 0.0
            for index in range(weights.first[row], weights.first[row + 1]):
                weight, i = weights.weight[index], weights.column[index]
                a, b = a + weight * values[i, ka], b + weight * values[i, kb]
                c, d = c + weight * values[i, kc], d + weight * values[i, kd]
            for stream in range(k, min(k + 4, len(kind))):
                sums[row, kind[stream]] += a / space[stream]
                a, b, c = b, c, d
