"""How hot loops are compiled."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

_F = TypeVar("_F", bound=Callable[..., Any])

_FASTMATH = {"contract", "nsz", "arcp"}  # infinities keep their meaning
_PACKAGE = Path(__file__).parents[1]


@cache
def _digest() -> str:
    """Of all the package's sources, as a kernel may be compiled from any of them."""
    sources = (file.read_bytes() for file in sorted(_PACKAGE.rglob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:10]


def _compile(function: _F, *, keep: bool = True, **options: Any) -> _F:
    options = {"nogil": True, "error_model": "numpy", "fastmath": _FASTMATH, **options}
    compiled = numba.njit(no_cfunc_wrapper=True, **options)(function)
    if keep:
        # Numba notices a change in a kernel's own file, but not in those that it calls into.
        function.__qualname__ += "_" + _digest()
        with suppress(RuntimeError):  # with nowhere to write, each process compiles for itself
            compiled.enable_caching()
    return cast(_F, compiled)


def kernel(function: _F) -> _F:
    """Compile `function` on first use, and keep the machine code on disk.

    It must not return a named tuple to Python: Numba crashes if Ctrl-C comes as it builds one.
    """
    return _compile(function)


def bare_kernel(function: _F) -> _F:
    """As `kernel`, for one that allocates nothing, and so is spared the counting of references."""
    return _compile(function, _nrt=False)


def part(function: _F) -> _F:
    """A piece of other kernels that allocates nothing and meets no NaN; Python cannot call it."""
    return _compile(
        function,
        keep=False,
        fastmath=_FASTMATH | {"nnan"},
        forceinline=True,
        no_cpython_wrapper=True,
        _nrt=False,
    )
