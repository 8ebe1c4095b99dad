"""Array types, for annotations, and what all layers do with arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Index = int | np.integer[Any]
"""In kernels an unsigned index is faster, as it cannot count from the end."""
Span = tuple[Index, Index]
"""Where a run of indices begins and ends."""


def distinct(values: Ints) -> Ints:
    """As `np.unique`, which hashes whole numbers and so takes several times as long.

    >>> distinct(np.array([[3, 1], [1, 2]]))
    array([1, 2, 3])
    """
    ordered = np.sort(values, axis=None)
    is_first = np.ones(len(ordered), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_first]


GOLDEN = (5**0.5 - 1) / 2
"""Phases that are this share apart lie evenly, however many there are."""
