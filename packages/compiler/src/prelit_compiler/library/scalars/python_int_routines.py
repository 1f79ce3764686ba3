"""Functions of integers that may overflow, in the kernel language.

Their arithmetic is checked as a user's is: on Python ints it raises, and on NumPy's it wraps.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_compiler.library.scalars import integer_routines as machine
from prelit_compiler.library.scalars.primitives import give_up, like


def square(x: Any) -> Any:
    return x * x


def power(base: Any, exponent: Any) -> Any:
    if exponent < 0:
        if isinstance(base, int):  # Python would go on, with a float
            give_up(ValueError, "Integers to negative integer powers are not allowed.")
        raise ValueError("Integers to negative integer powers are not allowed.")
    result = like(base, 1)
    while exponent > 0:
        if exponent & 1:
            result *= base
        exponent >>= 1
        base *= base if exponent > 0 else like(base, 1)  # the square after the last may not fit
    return result


def gcd(a: Any, b: Any) -> Any:
    return abs(machine.gcd(a, b))  # which wraps to the lowest integer, if at all


def lcm(a: Any, b: Any) -> Any:
    return like(a, 0) if a == 0 or b == 0 else abs(a // gcd(a, b) * b)


def gcd_of_all(*numbers: Any) -> int:
    result = np.uint64(0)
    for number in numbers:
        result = machine.unsigned_gcd(result, machine.magnitude(number))
    return int(result)


def lcm_of_all(*numbers: int) -> int:
    result = int(0 not in numbers)
    for number in numbers:
        result = lcm(result, number)
    return result


def factorial(n: int) -> int:
    return perm(n, n)


def perm(n: int, k: int | None = None) -> int:
    count = n if k is None else k
    if n < 0 or count < 0:
        raise ValueError("the arguments must not be negative")
    product = int(count <= n)
    for step in range(min(count, 128)):  # by then it has overflowed, and its low bits are 0
        product *= n - step
    return product


def comb(n: int, k: int) -> int:
    if n < 0 or k < 0:
        raise ValueError("the arguments must not be negative")
    result = int(k <= n)
    for step in range(min(k, n - k)):
        # Dividing first keeps every product as small as the result.
        common = machine.gcd(result, step + 1)
        result = result // common * ((n - step) // ((step + 1) // common))
    return result


def round_digits(x: int, digits: int) -> int:
    rounded: int = machine.round_digits(x, digits)
    if rounded != 0 and (rounded < 0) != (x < 0):
        give_up(OverflowError, "this Python int does not fit in 64 bits once it is rounded")
    return rounded
