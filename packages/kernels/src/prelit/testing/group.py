"""What the groups of tests share: moving data, launching, and comparing with Python."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pytest

import prelit
from prelit import Backend, Kernel, global_index, kernel, unroll

# Five groups of eight, the last one ragged: confusing their count with their size shows.
ITEMS, WORKGROUP, GROUPS = 37, 8, 5

INTEGERS = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
FLOATS = ("float16", "float32", "float64")
COMPLEXES = ("complex64", "complex128")

_CAPABILITIES = {
    "float16": ("float16",),
    "float64": ("float64",),
    "complex64": ("complex",),
    "complex128": ("complex", "float64"),
    "object": ("references",),
}


@kernel
def _tabulate(table, function, *arguments):
    i = global_index()
    results = function(i, *arguments)
    for k in unroll(range(len(results))):
        table[k, i] = results[k]


class Group:
    """The base of each group of tests. Data of a dtype that the back-end lacks skips the test."""

    backend: str | Backend

    @property
    def device(self) -> Backend:
        return prelit.backend(self.backend)

    def require(self, *capabilities: str) -> None:
        for capability in capabilities:
            if capability not in self.device.capabilities:
                pytest.skip(f"the back-end {self.device.name!r} lacks {capability}")

    def require_dtype(self, dtype: Any) -> None:
        self.require(*_CAPABILITIES.get(np.dtype(dtype).name, ()))

    def upload(self, values: Any, dtype: Any = None) -> Any:
        values = np.asarray(values, dtype)
        self.require_dtype(values.dtype)
        return self.device.asarray(values)

    def zeros(self, shape: int | tuple[int, ...], dtype: Any = np.int64) -> Any:
        self.require_dtype(dtype)
        return self.device.zeros(shape, dtype)

    def launch(self, launched: Kernel, /, *arguments: Any, **keywords: Any) -> None:
        """Launch and wait, over `ITEMS` work-items unless the keywords say otherwise."""
        launched(*arguments, backend=self.device, **{"ndrange": ITEMS, **keywords})
        self.device.synchronize()

    def check(
        self,
        function: Callable[..., tuple[Any, ...]],
        *arguments: Any,
        dtype: Any = np.int64,
        expected: Sequence[Any] | None = None,
        ulps: float = 0,
    ) -> None:
        """Check the tuple `function(i, *arguments)` for each index of the first argument.

        Each of its items is stored as `dtype`. `expected` holds a row for each of them, and by
        default is what plain Python computes.
        """
        count = len(arguments[0])
        moved = [self.upload(each) if isinstance(each, np.ndarray) else each for each in arguments]
        with np.errstate(all="ignore"):
            if expected is None:
                expected = list(zip(*(function(i, *arguments) for i in range(count)), strict=True))
            wanted = np.array([np.broadcast_to(np.array(row, dtype), count) for row in expected])
        table = self.upload(np.full(wanted.shape, 77, dtype))
        self.launch(_tabulate, table, function, *moved, ndrange=count)
        assert_values(table, wanted, ulps)


def assert_values(array: Any, expected: Any, ulps: float = 0) -> None:
    """Compare a back-end's array with NumPy's. NaNs are equal, and zeros of different sign not."""
    actual = array if isinstance(array, np.ndarray) else array.to_numpy()
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape, f"the shape is {actual.shape}, not {expected.shape}"
    if ulps:
        np.testing.assert_allclose(actual, expected, rtol=ulps * float(np.finfo(actual.dtype).eps))
        return
    np.testing.assert_array_equal(actual, expected)
    if actual.dtype.kind == "f":
        zeros = expected == 0
        np.testing.assert_array_equal(np.signbit(actual[zeros]), np.signbit(expected[zeros]))


def sample(dtype: Any = np.int32, shape: int | tuple[int, ...] = ITEMS, seed: int = 0) -> Any:
    """Unordered whole numbers, small enough for their sums to be exact in any order."""
    least = 0 if np.dtype(dtype).kind == "u" else -20
    return np.random.RandomState(seed).randint(least, 21, shape).astype(dtype)


def all_pairs(values: Any) -> tuple[Any, Any]:
    return np.repeat(values, len(values)), np.tile(values, len(values))


def groups_of(values: Any, size: int = WORKGROUP) -> list[Any]:
    return [values[start : start + size] for start in range(0, len(values), size)]
