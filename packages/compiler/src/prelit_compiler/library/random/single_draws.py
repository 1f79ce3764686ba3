"""Draw one number through NumPy's C functions, where its parameters are plainly valid.

Any others are left to NumPy's method, which knows the corners and words the errors.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from prelit_abi.random_sources import FUNCTIONS
from prelit_compiler.frontend.conversions import cast
from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.despecialised import bits_of
from prelit_compiler.ir.nodes import TRUE, Value
from prelit_compiler.ir.scalars import HEAP, UINT64
from prelit_compiler.library.memory.methods import address
from prelit_compiler.library.random.normal_pairs import polar_normal
from prelit_compiler.library.random.source_routines import (
    call_numpy,
    mask_for,
    next_double,
    spare_of,
)
from prelit_compiler.types.numbers import INT, NUMBERS, Number
from prelit_compiler.types.values import Typed, literal, static, weak_int

DIALECT = Dialect.MACHINE

#: What `real` can draw from a `RandomState`, whose other methods are not NumPy's C functions.
LEGACY_DRAWS = "normal", "random", "standard_normal", "uniform"

_FLOAT = NUMBERS["float"]
_LOCATIONS = "loc", "mu", "mean"
#: Open intervals, by parameter or by distribution. Any other parameter must be positive.
_LIMITS = {"lam": (0.0, 1e18), "p": (0.0, 1.0), "zipf": (1.0, math.inf), "wald": (0.0, math.inf)}
#: More than NumPy's `binomial_t` has. Its first word says that the rest is not filled in yet.
_BINOMIAL_WORDS = 32
_BOUNDED = FUNCTIONS.index("bounded_uint64")


def is_int64(value: Typed) -> bool:
    """Whether it is an integer whose every value an int64 has."""
    if value.constant is not None:
        return value.is_integer() and -(1 << 63) <= value.constant < 1 << 63
    return value.is_integer() and value.leaf.type != UINT64 and bits_of(value.leaf) <= 64


def real(
    frame: Frame, source: Typed, name: str, values: Mapping[str, Typed], result: Number
) -> tuple[Value, Callable[[], Typed]]:
    """Return the condition for a native draw, and what makes it."""
    numbers, ir = {key: cast(frame, x, _FLOAT) for key, x in values.items()}, frame.ir
    arguments: list[Typed] = list(numbers.values())
    is_valid: Value = TRUE
    if name == "random":
        return is_valid, lambda: frame.apply(next_double, source)
    if name == "uniform":
        arguments[1] = frame.apply(operator.sub, arguments[1], arguments[0])
        is_valid = frame.apply(_is_between, literal(0.0), arguments[1], literal(math.inf)).leaf
    elif name == "triangular":
        is_valid = frame.apply(_is_between, *arguments).leaf
    else:
        for key, value in numbers.items():
            usual = (-math.inf if key in _LOCATIONS else 0.0), math.inf
            least, most = map(literal, _LIMITS.get(name) or _LIMITS.get(key, usual))
            is_valid = ir.binary(
                op.AND, is_valid, frame.apply(_is_between, least, value, most).leaf
            )
    if source.type.python_class is not np.random.Generator and name != "uniform":
        has_spare = frame.apply(operator.truth, frame.apply(spare_of, source)).leaf
        arguments = arguments or [literal(-0.0), literal(1.0)]  # which change no number
        draw = partial(frame.apply, polar_normal, source, *arguments)
        return ir.binary(op.AND, is_valid, has_spare), draw
    if name == "binomial":
        scratch = ir.emit(op.SCRATCH, HEAP, (), _BINOMIAL_WORDS)
        ir.perform(op.STORE, [scratch, integer(0)])
        arguments = [numbers["p"], cast(frame, values["n"], INT), address(scratch)]
    function = weak_int(FUNCTIONS.index(name)), static(result.python_class)
    return is_valid, lambda: frame.apply(call_numpy, source, *function, *arguments)


def _is_between(least: float, value: float, most: float) -> bool:
    return (least < value) & (value < most)


def bounded(source: Any, first: int, last: int, is_masked: bool) -> Any:
    """`RandomState` masks and rejects, where `Generator` has Lemire's method."""
    span = np.uint64(np.int64(last) - np.int64(first))
    mask = mask_for(span) if is_masked else span
    return call_numpy(source, _BOUNDED, int, first, span, mask, np.int32(is_masked))
