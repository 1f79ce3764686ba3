"""Casts, and the primitives of the routines."""

from __future__ import annotations

import operator
from functools import partial

import numpy as np

from prelit_compiler.frontend.conversions import as_index, cast, number_type
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.types import (
    COMPLEX,
    FLOAT,
    INT,
    NUMBERS,
    PYTHON_BOOL,
    Number,
    Typed,
    literal,
    number_of,
    weak_int,
)
from prelit_compiler.ir.nodes import FLOAT16, FLOAT32
from prelit_compiler.library import primitives
from prelit_compiler.library.tables import method

_ZERO = literal(0)


def _cast(target: Number, frame: Frame, value: Typed = _ZERO, /) -> Typed:
    if target is INT and value.type is INT:
        return value
    if isinstance(value.object, str):  # float("inf")
        try:
            return literal(target.cls(value.object))
        except (OverflowError, ValueError) as error:
            raise frame.error(str(error)) from None
    return cast(frame, value, target)


def number_for_class(cls: object) -> Number:
    number = number_of(np.dtype(cls))  # type: ignore[call-overload]
    assert number is not None
    return number


for _class in {np.dtype(code).type for code in "?bhilqpBHILQPefdFD"}:
    method(_class)(partial(_cast, number_for_class(_class)))
method(int)(partial(_cast, INT))
method(float)(partial(_cast, FLOAT))
method(operator.truth, np.generic)(partial(_cast, PYTHON_BOOL))


@method(bool)
def _bool(frame: Frame, value: Typed = _ZERO, /) -> Typed:
    return frame.apply(operator.truth, value)


@method(complex)
def _complex(frame: Frame, real: Typed = _ZERO, imag: Typed | None = None) -> Typed:
    if imag is None:
        return cast(frame, real, COMPLEX)
    return Typed(COMPLEX, [cast(frame, part, FLOAT).leaf for part in (real, imag)])


@method(operator.index)
def _index(frame: Frame, value: Typed, /) -> Typed:
    as_index(frame, value, "this argument")
    return weak_int(cast(frame, value, INT).leaf)


@method(primitives.intrinsic)
def _intrinsic(frame: Frame, name: Typed, *operands: Typed) -> Typed:
    ir, leaves = frame.ir, [operand.leaf for operand in operands]
    widened = [ir.convert(leaf, FLOAT32) if leaf.type == FLOAT16 else leaf for leaf in leaves]
    return Typed(operands[0].type, [ir.convert(ir.math(name.object, *widened), leaves[0].type)])


@method(primitives.like)
def _like(frame: Frame, model: Typed, value: Typed) -> Typed:
    return cast(frame, value, number_type(frame, model))


@method(primitives.from_parts)
def _from_parts(frame: Frame, real: Typed, imaginary: Typed) -> Typed:
    part = number_type(frame, real)
    number = COMPLEX if part.weak else NUMBERS[f"complex{2 * part.scalar.bits}"]
    return Typed(number, [real.leaf, cast(frame, imaginary, part).leaf])


@method(primitives.reinterpret)
def _reinterpret(frame: Frame, value: Typed, cls: Typed) -> Typed:
    number = number_for_class(cls.object)
    return Typed(number, [frame.ir.emit("bitcast", number.scalar, [value.leaf])])
