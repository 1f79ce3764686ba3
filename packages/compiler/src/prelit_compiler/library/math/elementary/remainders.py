"""Exact remainders."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.math.elementary.primitives import fma, from_bits, select, to_bits
from prelit_compiler.library.math.elementary.representation import fraction_bits, split, times_sign

DIALECT = Dialect.MACHINE


def fmod(x: Any, y: Any) -> Any:
    """Long division, by digits a little narrower than a float: most quotients have only one."""
    divisor, bits = abs(y), fraction_bits(x)
    rest = select((abs(x) < math.inf) & (divisor > 0), abs(x), math.nan)
    unit = split(divisor)[0] * (1 / (1 << (bits - 4)))
    while rest >= divisor:
        shifted = max(unit * from_bits(to_bits(rest) >> bits << bits), divisor)
        # The nearest digit leaves less than `shifted`, of either sign, so a float holds it exactly.
        # It is at least 1, or the loop would not end where division by a huge number gives 0.
        rest = fma(-max(np.rint(rest / shifted), 1), shifted, rest)
        rest = select(rest < 0, rest + shifted, rest)
    return math.copysign(rest, x)


def remainder(x: Any, y: Any) -> Any:
    divisor = abs(y)
    rest = math.fmod(abs(x), 2 * divisor)
    is_odd = rest >= divisor
    rest = select(is_odd, rest - divisor, rest)
    rounds_up = (2 * rest > divisor) | (2 * rest == divisor) & is_odd
    return times_sign(select(rounds_up, rest - divisor, rest), x)
