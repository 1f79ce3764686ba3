"""Numba's functions that mean more in compiled code. These bodies are what Python runs."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np

from prelit_abi import WORD


def prange(*bounds: Any) -> range:
    """A `range` whose turns run on several threads, in a function with `parallel=True`."""
    return range(*bounds)


def pndindex(*sizes: Any) -> Iterable[tuple[int, ...]]:
    """The same as `np.ndindex`."""
    return np.ndindex(*sizes)


def literal_unroll(items: Any) -> Any:
    """Repeat a loop's body at compile time for each item of a tuple, whose types may differ."""
    return items


def literally(value: Any) -> Any:
    """Compile the function for this argument's value, and not only for its type."""
    return value


def get_thread_id() -> int:
    """The running thread's number in the pool, which is 0 outside a parallel loop."""
    return 0


# The drop-in's own compiled code uses the rest.


def word_at(address: int, position: int) -> int:
    return ctypes.c_int64.from_address(address + position * WORD).value


def array_at(address: int, dtype: Any, shape: tuple[int, ...], strides: tuple[int, ...]) -> Any:
    """A view of memory that someone else keeps alive."""
    details = {"shape": shape, "strides": strides, "typestr": np.dtype(dtype).str}
    interface = {"version": 3, "data": (address, False), **details}
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def type_of_call(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """The class of the number that a call would return. The call is not made."""
    raise TypeError("only compiled code can call this")


def thread_count() -> int:
    """What `get_num_threads` gives in compiled code."""
    raise TypeError("only compiled code can call this")


def reach_of(kernel: Any, /, *arguments: Any) -> Any:
    """A stencil's lowest and highest offset on each axis, which must be constants."""
    raise TypeError("only compiled code can call this")
