"""Keep an array expression *lazy* for as long as a loop can still take it whole.

An operator or a ufunc on arrays checks their shapes and computes nothing. Its result is *forced*
into a new array when it is named, stored, returned, or passed to anything that is not `fusing`.
Nothing writes to memory while it is lazy, so it is a snapshot as NumPy's temporary is.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from prelit_compiler.frontend import services
from prelit_compiler.frontend.frame import Frame, Keywords
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import Region
from prelit_compiler.types.arrays import Array
from prelit_compiler.types.heap import List
from prelit_compiler.types.values import Typed, compound

F = TypeVar("F", bound=Callable[..., Any])

#: The ufunc that each of Python's operators is on arrays.
UFUNCS: dict[object, np.ufunc] = {
    operator.add: np.add,
    operator.sub: np.subtract,
    operator.mul: np.multiply,
    operator.truediv: np.divide,
    operator.floordiv: np.floor_divide,
    operator.mod: np.remainder,
    operator.pow: np.power,
    operator.lshift: np.left_shift,
    operator.rshift: np.right_shift,
    operator.and_: np.bitwise_and,
    operator.or_: np.bitwise_or,
    operator.xor: np.bitwise_xor,
    operator.neg: np.negative,
    operator.pos: np.positive,
    operator.invert: np.invert,
    operator.inv: np.invert,
    operator.abs: np.absolute,
    operator.eq: np.equal,
    operator.ne: np.not_equal,
    operator.lt: np.less,
    operator.le: np.less_equal,
    operator.gt: np.greater,
    operator.ge: np.greater_equal,
    abs: np.absolute,
    divmod: np.divmod,
}


def fusing(function: F) -> F:
    """Mark a method or a routine as taking lazy operands.

    Inside such a routine they stay lazy, even in variables. Each use that is not fusing, a
    subscript too, computes the whole array anew.
    """
    function.fuses = True  # type: ignore[attr-defined]
    return function


def is_array(value: Typed) -> bool:
    return isinstance(value.type, Array) or value.kind == "elementwise"


def is_array_operation(function: Any, arguments: Sequence[Typed], keywords: Keywords) -> bool:
    """Whether NumPy would run a ufunc on arrays for this call."""
    if not isinstance(function, np.ufunc):
        return any(map(is_array, arguments)) and function in UFUNCS
    has_options = bool(keywords) or len(arguments) > function.nin
    return function.signature is None and (has_options or any(map(is_array_like, arguments)))


def is_array_like(value: Typed) -> bool:
    return is_array(value) or value.kind == "tuple" or issubclass(value.type.cls, List)


def force(frame: Frame, value: Typed) -> Typed:
    if not value.type.is_lazy:
        return value
    if value.kind == "method":
        function, owner = value.members
        return compound("method", [function, force(frame, owner)])
    return frame.apply(services.materialise, value)


def operands_for(frame: Frame, callee: object, values: Iterable[Typed]) -> list[Typed]:
    """Force them, unless the method or routine is fusing."""
    if getattr(callee, "fuses", False):
        return list(values)
    return [force(frame, value) for value in values]


def after(frame: Frame, earlier: list[Typed], evaluate: Callable[[], Typed]) -> Typed:
    """Evaluate an operand. If that may write, the `earlier` ones are forced ahead of it."""
    if not any(value.type.is_lazy for value in earlier):
        return evaluate()
    ir, variables = frame.ir, dict(frame.variables)
    region, place, effects = ir.region, len(ir.region), ir.effects
    ir.effects = 0
    try:
        result = evaluate()
        may_write = ir.effects & (op.WRITES | op.REPORTS)
    finally:
        ir.effects |= effects
    if may_write:
        ahead: Region = []
        frame.variables, later = variables, frame.variables  # which is what a handler would see
        with ir.inside(ahead):
            earlier[:] = [force(frame, value) for value in earlier]
        frame.variables = later
        region[place:place] = ahead
    return result
