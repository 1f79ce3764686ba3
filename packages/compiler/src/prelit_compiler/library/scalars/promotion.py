"""Find the types in which an operation is computed, by asking NumPy itself."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import no_method
from prelit_compiler.types.numbers import WEAK_OF_KIND, Number, number_of
from prelit_compiler.types.values import Typed

_KEEP_BOOL = (np.bitwise_and, np.bitwise_or, np.bitwise_xor)


def resolve(
    frame: Frame, function: Any, ufunc: np.ufunc, operands: Sequence[Typed]
) -> list[Number]:
    """Return the operands' types, then the results'. `function` is `ufunc` or Python's operator."""
    numbers = tuple(operand.type for operand in operands if isinstance(operand.type, Number))
    types = None
    if len(numbers) == len(operands) == ufunc.nin:
        weak = function is not ufunc and all(number.weak for number in numbers)
        types = _resolve(ufunc, numbers, weak)
        frame.instance.promotions.add(_question(ufunc, numbers))
    if types is None:
        hint = None
        if numbers and all(number.kind == "b" for number in numbers):
            hint = "use `not`, `^` or int() on booleans"
        raise no_method(frame, function, operands, hint)
    return types


@cache  # NumPy works out a dtype's name each time
def _question(ufunc: np.ufunc, numbers: tuple[Number, ...]) -> tuple[str, ...]:
    return ufunc.__name__, *(x.cls.__name__ if x.weak else x.dtype.name for x in numbers)


@cache
def _resolve(ufunc: np.ufunc, numbers: tuple[Number, ...], weak: bool) -> list[Number] | None:
    operands: list[Any] = [
        number.cls if number.weak and number.kind != "b" else number.dtype for number in numbers
    ]
    if weak:  # Python's bools are ints
        keep_bool = ufunc in _KEEP_BOOL and all(number.kind == "b" for number in numbers)
        operands = [
            np.dtype(int) if number.kind == "b" and not keep_bool else number.dtype
            for number in numbers
        ]
    elif all(number.weak for number in numbers):
        operands = [number.dtype for number in numbers]
    try:
        dtypes = ufunc.resolve_dtypes((*operands, *[None] * ufunc.nout))
    except TypeError:
        return None
    types = [number for number in map(number_of, dtypes) if number is not None]
    if len(types) != len(dtypes):
        return None
    return [WEAK_OF_KIND[number.kind] for number in types] if weak else types
