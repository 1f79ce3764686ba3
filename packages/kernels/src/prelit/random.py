"""Random numbers for kernels, as pure functions of a seed and a counter.

The generator is Philox 4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as
easy as 1, 2, 3" (2011). This module is in the kernel language, and so also runs as plain Python.
Nothing in it overflows, and its loops are unrolled, so that the CPU can run it in lanes.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from prelit_abi.language import unroll

__all__ = ["bits", "integers", "normal", "uniform"]


def _halves(wide: Any) -> tuple[Any, Any]:
    """The low and the high 32 bits of a uint64."""
    return np.uint32(wide & np.uint64(0xFFFFFFFF)), np.uint32(wide >> np.uint64(32))


def _joined(low: Any, high: Any) -> Any:
    return np.uint64(low) | np.uint64(high) << np.uint64(32)


def _product(a: Any, b: Any) -> Any:
    return np.uint64(a) * np.uint64(b)


def _unsigned(integer: Any) -> Any:
    return np.uint64(integer & 0xFFFFFFFFFFFFFFFF if isinstance(integer, int) else integer | 0)


def _words(counter: Any) -> tuple[Any, Any, Any, Any]:
    if isinstance(counter, tuple):
        first, second = counter
        return _halves(_unsigned(first)) + _halves(_unsigned(second))
    return (*_halves(_unsigned(counter)), np.uint32(0), np.uint32(0))


def bits(seed: Any, counter: Any) -> tuple[Any, Any, Any, Any]:
    """Return Philox's block: four independent numbers of type ``uint32``.

    `seed` is an integer of up to 64 bits, and `counter` is one such or a pair of them. A single
    counter ``n`` means ``(n, 0)``, and a negative integer means its two's complement.
    """
    key_low, key_high = _halves(_unsigned(seed))
    a, b, c, d = _words(counter)
    for _ in unroll(range(10)):
        low_a, high_a = _halves(_product(a, 0xD2511F53))
        low_c, high_c = _halves(_product(c, 0xCD9E8D57))
        a, b, c, d = high_c ^ b ^ key_low, low_c, high_a ^ d ^ key_high, low_a
        key_low = _halves(np.uint64(key_low) + np.uint64(0x9E3779B9))[0]
        key_high = _halves(np.uint64(key_high) + np.uint64(0xBB67AE85))[0]
    return a, b, c, d


def _fraction(low: Any, high: Any, dtype: Any) -> Any:
    """The top bits, as many as the dtype holds exactly."""
    if np.dtype(dtype) == np.float32:
        return np.float32(np.int32(high >> np.uint32(8))) * np.float32(2.0**-24)
    if np.dtype(dtype) == np.float64:
        return np.float64(np.int64(_joined(low, high) >> np.uint64(11))) * 2.0**-53
    raise TypeError("the dtype must be float32 or float64")


def uniform(seed: Any, counter: Any, dtype: Any = np.float64) -> Any:
    """Return a number in [0, 1), of type ``float32`` or ``float64``.

    It is a multiple of 2**-24 or 2**-53, and the same on every back-end.
    """
    a, b, _, _ = bits(seed, counter)
    return _fraction(a, b, dtype)


def normal(seed: Any, counter: Any, dtype: Any = np.float64) -> Any:
    """Return a number with the standard normal distribution, of type ``float32`` or ``float64``.

    The method is Box and Muller's. Back-ends may differ in the last bits, as their logarithms do.
    """
    a, b, c, d = bits(seed, counter)
    radius = np.sqrt(-2 * np.log(1 - _fraction(a, b, dtype)))
    return radius * np.cos(math.tau * _fraction(c, d, dtype))


def _multiply_add(x: Any, y: Any, addend: Any) -> Any:
    """The high 64 bits of `x * y + addend`, all of which are uint64."""
    (x0, x1), (y0, y1), (z0, z1) = _halves(x), _halves(y), _halves(addend)
    carry = _halves(_product(x0, y0) + np.uint64(z0))[1]
    middle, first = _halves(_product(x1, y0) + np.uint64(carry) + np.uint64(z1))
    second = _halves(_product(x0, y1) + np.uint64(middle))[1]
    return _product(x1, y1) + np.uint64(first) + np.uint64(second)


def integers(seed: Any, counter: Any, low: Any, high: Any) -> Any:
    """Return an ``int64`` from `low` up to, but not including, `high`, the same on every back-end.

    It scales all 128 bits of the block, so the chances of any two results differ by 2**-128 at
    most. It raises ``ValueError`` unless ``low < high``.
    """
    first, end = np.int64(int(low | 0)), np.int64(int(high | 0))  # the `|` refuses floats
    if first >= end:
        raise ValueError("low must be less than high")
    a, b, c, d = bits(seed, counter)
    # With their sign bits flipped, the bounds are unsigned numbers in the same order.
    sign = np.uint64(1 << 63)
    start = np.uint64(first) ^ sign
    span = (np.uint64(end) ^ sign) - start
    offset = _multiply_add(_joined(a, b), span, _multiply_add(_joined(c, d), span, np.uint64(0)))
    return np.int64((start + offset) ^ sign)
