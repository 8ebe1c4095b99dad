"""An array that grows during a run, and moves to disk once it outgrows a few megabytes."""

import tempfile
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

IN_MEMORY = 8 * 2**20
"""Bytes that a spool holds before it moves to disk, and that are read from it at once."""

_BUFFER = 2**18
"""Bytes that are gathered before they go to disk."""

_LONG = 2**15
"""Bytes from which rows are long. They would soon fill the memory, so they get only `_BUFFER`."""


class Spool:
    """An array that grows along its first axis, in a nameless temporary file in `folder`."""

    def __init__(self, dtype: DTypeLike, shape: tuple[int, ...] = (), folder: Path | None = None):
        self.dtype, self.shape = np.dtype(dtype), shape
        self._row_bytes = self.dtype.itemsize * int(np.prod(shape))
        self._rows = 0
        self._lock = threading.Lock()
        place = None if folder is None else str(folder)
        is_long = self._row_bytes >= _LONG
        room, buffer = (min(_BUFFER, IN_MEMORY), -1) if is_long else (IN_MEMORY, _BUFFER)
        self._file = tempfile.SpooledTemporaryFile(room, buffering=buffer, dir=place)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self._rows

    def extend(self, rows: ArrayLike) -> None:
        """Append one row or several."""
        data = np.ascontiguousarray(rows, dtype=self.dtype)
        with self._lock:
            if self._file.tell() != (end := self._rows * self._row_bytes):  # a seek would flush
                self._file.seek(end)
            self._file.write(data.data)
            self._rows += data.nbytes // self._row_bytes

    def read(self, start: int, stop: int) -> NDArray[Any]:
        rows = np.empty((stop - start, *self.shape), self.dtype)
        with self._lock:
            self._file.seek(start * self._row_bytes)
            self._file.readinto(rows.reshape(-1).view(np.uint8).data)
        return rows

    def chunks(self, stop: int) -> Iterator[tuple[slice, NDArray[Any]]]:
        """The first `stop` rows, in pieces of bounded size."""
        rows = max(1, IN_MEMORY // self._row_bytes)
        for start in range(0, stop, rows):
            end = min(start + rows, stop)
            yield slice(start, end), self.read(start, end)

    def __reduce__(self) -> tuple[Any, ...]:
        return Spool, (self.dtype, self.shape), [self.read(0, len(self))]

    def __setstate__(self, state: list[NDArray[Any]]) -> None:
        self.extend(state[0])
