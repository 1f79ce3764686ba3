"""Arithmetic on device arrays. Each operator is one `prelit.algorithms.map`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from prelit_abi.describe import RemoteArray

_Method = Callable[[Any, Any], Any]

# NumPy's arrays are here to be refused with the reason.
_OPERANDS = (RemoteArray, int, float, complex, np.number, np.bool_, np.ndarray, list, tuple)


def _algorithms() -> Any:
    """A program that only launches its own kernels does not import them."""
    import prelit.algorithms

    return prelit.algorithms


def _map(ufunc: np.ufunc, first: Any, second: Any, out: Any = None) -> Any:
    if not isinstance(first, _OPERANDS) or not isinstance(second, _OPERANDS):
        return NotImplemented
    if ufunc is np.power and type(second) is int and second == 2 and first.dtype.kind in "fc":  # type: ignore[union-attr]
        return _algorithms().map(np.square, first, out=out)  # exact and fast, as in NumPy
    return _algorithms().map(ufunc, first, second, out=out)


def _binary(ufunc: np.ufunc) -> tuple[_Method, _Method, _Method]:
    """The plain method, the reflected one, and the one that works in place."""
    return (
        lambda self, other: _map(ufunc, self, other),
        lambda self, other: _map(ufunc, other, self),
        lambda self, other: _map(ufunc, self, other, self),
    )


def _unary(ufunc: np.ufunc) -> Callable[[Any], Any]:
    return lambda self: _algorithms().map(ufunc, self)


class Operators:
    __slots__ = ()
    # Or `np.float32(2) * array` would copy the array to the host, and multiply there.
    __array_priority__ = 100.0

    __add__, __radd__, __iadd__ = _binary(np.add)
    __sub__, __rsub__, __isub__ = _binary(np.subtract)
    __mul__, __rmul__, __imul__ = _binary(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _binary(np.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _binary(np.floor_divide)
    __mod__, __rmod__, __imod__ = _binary(np.remainder)
    __pow__, __rpow__, __ipow__ = _binary(np.power)
    __lshift__, __rlshift__, __ilshift__ = _binary(np.left_shift)
    __rshift__, __rrshift__, __irshift__ = _binary(np.right_shift)
    __and__, __rand__, __iand__ = _binary(np.bitwise_and)
    __or__, __ror__, __ior__ = _binary(np.bitwise_or)
    __xor__, __rxor__, __ixor__ = _binary(np.bitwise_xor)
    __neg__, __pos__ = _unary(np.negative), _unary(np.positive)
    __abs__, __invert__ = _unary(np.absolute), _unary(np.invert)

    def sum(self, axis: int | tuple[int, ...] | None = None, **options: Any) -> Any:
        """As `prelit.algorithms.sum`. With another option of `np.sum`, it runs on the host."""
        if any(value is not None for value in options.values()):
            return np.asarray(self).sum(axis, **options)
        return _algorithms().sum(self, axis)
