"""Indices, work-group memory, barriers, atomics and sub-groups, for each target to lower."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from prelit_abi import language
from prelit_compiler.frontend.conversions import as_index, check_exact, number_type, widen
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.iteration import items
from prelit_compiler.frontend.tables import DEVICE, method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Atomic
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.despecialised import require_constant
from prelit_compiler.ir.nodes import Value
from prelit_compiler.ir.scalars import (
    BOOL,
    FLOAT16,
    FLOAT32,
    INT64,
    LOCAL,
    PRIVATE,
    Scalar,
    integer_range,
)
from prelit_compiler.library.arrays.indexing import locate
from prelit_compiler.library.arrays.views import View, require_writable
from prelit_compiler.library.scalars.casts import convert_for_store
from prelit_compiler.library.scalars.dtypes import as_element
from prelit_compiler.types.arrays import Array
from prelit_compiler.types.numbers import Number, may_be_python_int
from prelit_compiler.types.values import NONE, Typed, compound, weak_bool, weak_int


def _register(name: str, implementation: Callable[..., Typed], *bound: Any) -> None:
    method(getattr(language, name), table=DEVICE)(partial(implementation, *bound))


def _rank(frame: Frame) -> int:
    if not frame.rank:
        hint = "make it a @prelit.kernel, or call it from one"
        raise frame.error("a @prelit.function that Python calls has no work-items", hint)
    return frame.rank


def _per_axis(query: str, frame: Frame) -> Typed:
    values = [weak_int(frame.ir.query(query, axis)) for axis in range(_rank(frame))]
    return values[0] if len(values) == 1 else compound("tuple", values)


def _linear(index: str, size: str, frame: Frame) -> Typed:
    ir = frame.ir
    total = ir.query(index, 0)
    for axis in range(1, _rank(frame)):
        scaled = ir.binary(op.MULTIPLY, total, ir.query(size, axis))
        total = ir.binary(op.ADD, scaled, ir.query(index, axis))
    return weak_int(total)


for _level, _size in (("global", "range"), ("local", "group_size"), ("group", "group_count")):
    _register(f"{_level}_index", _per_axis, f"{_level}_index")
    _register(f"{_level}_linear_index", _linear, f"{_level}_index", _size)
_register("ndrange", _per_axis, "range")
_register("workgroup_size", _per_axis, "group_size")


def _allocate(space: Scalar, frame: Frame, shape: Typed, dtype: Typed) -> Typed:
    ir = frame.ir
    if space == LOCAL:
        _rank(frame)
    element = as_element(frame, dtype)
    axes = [shape] if isinstance(shape.type, Number) else items(frame, shape)
    sizes = [as_index(frame, axis, "a size") for axis in axes]
    stride: Value = integer(element.size)
    if space == PRIVATE:  # a target may interleave the arrays of neighbouring work-items
        stride = ir.binary(op.MULTIPLY, stride, ir.query("private_interleave"))
    strides: list[Value] = []
    for size in reversed(sizes):
        require_constant(size)
        strides.insert(0, stride)
        stride = ir.binary(op.MULTIPLY, stride, size)
    return View(
        element, ir.emit(op.ALLOCATE, space, sizes, element.size), sizes, strides
    ).as_array()


_register("local_array", _allocate, LOCAL)
_register("private_array", _allocate, PRIVATE)


@method(language.barrier, table=DEVICE)
def _barrier(frame: Frame) -> Typed:
    _rank(frame)
    frame.ir.perform(op.BARRIER)
    return NONE


def _atomic(name: str, frame: Frame, array: Typed, index: Typed, *values: Typed) -> Typed:
    if not isinstance(array.type, Array):
        raise frame.error(f"atomic_{name}() takes an array and an index, not {array.type}")
    view = locate(frame, array, index)
    number = view.element
    require_writable(frame, view)
    if view.shape:
        raise frame.error(f"atomic_{name}() needs an index for each of the {array.type.rank} axes")
    kinds = "iu" if name in ("and", "or", "xor") else "iuf"
    if not isinstance(number, Number) or number.kind not in kinds or number.scalar == FLOAT16:
        raise frame.error(f"atomic_{name}() is not defined for an array of {number}")
    operands = [view.accessed(frame), *(convert_for_store(frame, x, number).leaf for x in values)]
    return Typed(number, [frame.ir.emit(op.ATOMIC, number.scalar, operands, Atomic(name))])


def _update(name: str, frame: Frame, array: Typed, index: Typed, value: Typed) -> Typed:
    return _atomic(name, frame, array, index, value)


for _name in ("add", "sub", "min", "max", "and", "or", "xor", "exchange"):
    _register(f"atomic_{_name}", _update, _name)


@method(language.atomic_cas, table=DEVICE)
def _cas(frame: Frame, array: Typed, index: Typed, expected: Typed, value: Typed) -> Typed:
    return _atomic("cas", frame, array, index, expected, value)


def _subgroup_query(name: str, frame: Frame) -> Typed:
    _rank(frame)
    return weak_int(frame.ir.query(name))


def _collective(frame: Frame, name: str, result: Scalar, *operands: Value) -> Value:
    _rank(frame)
    return frame.ir.emit(op.SUBGROUP, result, operands, name)


@method(language.subgroup_shuffle, table=DEVICE)
def _shuffle(frame: Frame, value: Typed, lane: Typed) -> Typed:
    if any(scalar.kind == "p" and scalar.name != "object*" for scalar in value.type.scalars):
        raise frame.error(f"a value of type {value.type} cannot be shuffled")
    source = as_index(frame, lane, "a lane")
    leaves = widen(frame, value, value.type).leaves
    return Typed(value.type, [_collective(frame, "shuffle", x.type, x, source) for x in leaves])


def _vote(name: str, frame: Frame, condition: Typed) -> Typed:
    holds = frame.apply(operator.truth, condition).leaf
    if name == "ballot":
        return weak_int(_collective(frame, name, INT64, holds))
    return weak_bool(_collective(frame, name, BOOL, holds))


def _reduce(name: str, frame: Frame, value: Typed) -> Typed:
    number, ir = number_type(frame, value), frame.ir
    if number.kind not in "iuf":
        raise frame.error(f"subgroup_{name}() takes an integer or a float, not {number}")
    leaf = widen(frame, value, number).leaf
    if name == "sum" and may_be_python_int(number):
        return _sum_exactly(frame, Typed(number, [leaf]))
    leaf = ir.convert(leaf, FLOAT32) if leaf.type == FLOAT16 else leaf
    return Typed(number, [ir.convert(_collective(frame, name, leaf.type, leaf), number.scalar)])


def _sum_exactly(frame: Frame, value: Typed) -> Typed:
    """A second sum, which cannot wrap, shows whether the first has."""
    ir, scalar = frame.ir, value.leaf.type
    total = _collective(frame, "sum", scalar, value.leaf)
    if scalar.bits < 64:
        wide = _collective(frame, "sum", INT64, ir.convert(value.leaf, INT64))
        fits = ir.within(wide, *integer_range(scalar))
    else:  # without their low 8 bits, the values lose less than one carry each
        rough = _collective(frame, "sum", scalar, ir.binary(op.SHIFT_RIGHT, value.leaf, 8))
        fits = ir.within(ir.binary(op.SUBTRACT, ir.binary(op.SHIFT_RIGHT, total, 8), rough), 0, 255)
    return check_exact(frame, fits, Typed(value.type, [total]))


for _name in ("subgroup_size", "subgroup_lane"):
    _register(_name, _subgroup_query, _name)
for _name in ("any", "all", "ballot"):
    _register(f"subgroup_{_name}", _vote, _name)
for _name in ("sum", "min", "max"):
    _register(f"subgroup_{_name}", _reduce, _name)
