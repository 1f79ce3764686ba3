"""Functions of integers, in the machine dialect. The operands of each have one type."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.scalars.primitives import intrinsic, like

DIALECT = Dialect.MACHINE


def always(_: Any) -> bool:
    return True


def logical_not(x: Any) -> bool:
    return not x


def logical_and(a: Any, b: Any) -> bool:
    return bool(a) & bool(b)


def logical_or(a: Any, b: Any) -> bool:
    return bool(a) | bool(b)


def logical_xor(a: Any, b: Any) -> bool:
    return bool(a) ^ bool(b)


def invert(x: Any) -> Any:
    return x ^ like(x, -1)


def absolute(x: Any) -> Any:
    return max(x, -x)


def reciprocal(x: Any) -> Any:
    """NumPy converts 1.0 / x, and on x86-64 infinity becomes the lowest int32 or int64."""
    if isinstance(x, np.int64) and x == 0:
        return like(x, -(1 << 63))
    if isinstance(x, np.int32) and x == 0:
        return like(x, -(1 << 31))
    return x if x == 1 or x == -1 else like(x, 0)


def divide_with_remainder(a: Any, b: Any) -> Any:
    return a // b, a % b


def truncated_remainder(a: Any, b: Any) -> Any:
    rest = a % b
    return rest - b if rest != 0 and (a < 0) != (b < 0) else rest


def magnitude(x: Any) -> Any:
    return -np.uint64(x) if x < 0 else np.uint64(x)


def bit_count(x: Any) -> Any:
    return intrinsic("popcount", magnitude(x))


def unsigned_gcd(a: Any, b: Any) -> Any:
    """The binary method, which needs no division."""
    if a == 0 or b == 0:
        return a | b
    shared = _trailing_zeros(a | b)
    a >>= _trailing_zeros(a)
    while b != 0:
        b >>= _trailing_zeros(b)
        a, b = min(a, b), max(a, b) - min(a, b)
    return a << shared


def _trailing_zeros(x: Any) -> Any:
    return intrinsic("popcount", invert(x) & (x - 1))


def gcd(a: Any, b: Any) -> Any:
    return like(a, unsigned_gcd(magnitude(a), magnitude(b)))


def lcm(a: Any, b: Any) -> Any:
    first, second = magnitude(a), magnitude(b)
    return like(a, first // unsigned_gcd(first, second) * second)


def isqrt(n: int) -> int:
    if n < 0:
        raise ValueError("isqrt() argument must be nonnegative")
    root = int(math.sqrt(n))
    while root > 0 and root > n // root:
        root -= 1
    while root + 1 <= n // (root + 1):
        root += 1
    return root


def isqrt_by_bits(n: int) -> int:
    """The same, without floats or division."""
    if n < 0:
        raise ValueError("isqrt() argument must be nonnegative")
    root, bit = 0, 1 << 62
    while bit:
        trial = root + bit
        root >>= 1
        if n >= trial:
            n -= trial
            root += bit
        bit >>= 2
    return root


def _multiply_modulo(a: Any, b: Any, modulus: Any) -> Any:
    if modulus <= 1 << 32:
        return a * b % modulus
    product = np.uint64(0)
    while b != 0:
        if b & 1:
            product = (product + a) % modulus
        a = (a + a) % modulus
        b >>= 1
    return product


def modular_power(base: int, exponent: int, modulus: int) -> int:
    if modulus == 0:
        raise ValueError("pow() 3rd argument cannot be 0")
    size = magnitude(modulus)
    if exponent < 0:
        base = _modular_inverse(base % modulus, modulus)
    factor = magnitude(base) % size
    factor = size - factor if base < 0 else factor
    result, remaining = 1 % size, magnitude(exponent)
    while remaining != 0:
        if remaining & 1:
            result = _multiply_modulo(result, factor, size)
        factor = _multiply_modulo(factor, factor, size)
        remaining >>= 1
    return int(result) % modulus


def _modular_inverse(a: int, modulus: int) -> int:
    coefficient, following = 1, 0
    while modulus != 0:
        coefficient, following = following, coefficient - a // modulus * following
        a, modulus = modulus, a % modulus
    if abs(a) != 1:
        raise ValueError("base is not invertible for the given modulus")
    return coefficient * a


def round_digits(x: Any, digits: int) -> Any:
    if digits >= 0 or digits < -19:
        return x if digits >= 0 else like(x, 0)
    unit = np.uint64(10) ** np.uint64(-digits)
    count, rest = divmod(magnitude(x), unit)
    if rest > unit - rest or (rest == unit - rest and count & 1):
        count += 1
    return like(x, -(count * unit) if x < 0 else count * unit)
