"""Build and take apart lazy array expressions; see `frontend.fusion`.

An expression is a tree. Each node applies a function of numbers to its operands, and the leaves
are arrays, numbers and constants. Whatever is said here of an expression holds for an array too.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.fusion import is_array
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.messages import require
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import INSTRUCTIONS
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import TRUE, Constant, Value, is_constant
from prelit_compiler.library.arrays.views import View, element_type, read, row, shape_of
from prelit_compiler.library.scalars.arithmetic import RULES
from prelit_compiler.types.arrays import Array
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.numbers import NUMBERS, Number
from prelit_compiler.types.objects import Static
from prelit_compiler.types.values import Typed, compound, weak_int

Shape = Sequence[Value]

_COST_OF_A_FUNCTION = 8  # such as `exp`


class Node(NamedTuple):
    """The tag of an expression's type."""

    function: Static
    element: Number


def as_tuple(shape: Shape) -> Typed:
    return compound("tuple", list(map(weak_int, shape)))


def any_element(value: Typed) -> Typed:
    """A value of the type that a function of elements gets for this operand."""
    if not is_array(value) and not isinstance(value.type, Number):
        return value
    element = element_type(value)
    return Typed(element, map(Value, element.scalars))


def elementwise(frame: Frame, function: Any, *operands: Typed) -> Typed:
    """Apply a function of numbers to operands that broadcast. Without axes, that gives a number."""
    operands = tuple(map(partial(without_rank_0, frame), operands))
    if not any(map(is_array, operands)):
        return frame.apply(function, *operands)
    shape = broadcast_shapes(frame, [shape_of(each) for each in operands if is_array(each)])
    result = _result_type(frame, function, operands)
    return compound("elementwise", [as_tuple(shape), *operands], Node(Static(function), result))


def require_host(frame: Frame) -> None:
    if not frame.setting(IS_HOST_CODE):
        problem = "this function of arrays works only in sequential code on the CPU"
        raise frame.error(problem, "loop over the elements, or call it before the launch")


def without_rank_0(frame: Frame, value: Typed) -> Typed:
    is_scalar = isinstance(value.type, Array) and not value.type.rank
    return read(frame, View.of(value)) if is_scalar else value


def _result_type(frame: Frame, function: Any, operands: Sequence[Typed]) -> Number:
    ir = frame.ir
    saved, ir.protect = (ir.protect, ir.effects), None
    try:
        with ir.inside([]):  # only the type is kept
            result = frame.apply(function, *map(any_element, operands)).type
    finally:
        ir.protect, ir.effects = saved
    assert isinstance(result, Number)
    return NUMBERS["bool_" if result.kind == "b" else result.dtype.name]


# Broadcasting


def all_of(frame: Frame, conditions: Sequence[Value]) -> Value:
    return reduce(partial(frame.ir.binary, op.AND), conditions, TRUE)


def are_equal(frame: Frame, first: Value, second: Value) -> Value:
    return TRUE if first is second else frame.ir.binary(op.EQUAL, first, second)


def _fits(frame: Frame, size: Value, whole: Value) -> Value:
    if size is whole or is_constant(size, 1):
        return TRUE
    ir = frame.ir
    return ir.binary(op.OR, ir.binary(op.EQUAL, size, whole), ir.binary(op.EQUAL, size, 1))


def broadcast_shapes(
    frame: Frame,
    shapes: Sequence[Shape],
    error: type = ValueError,
    problem: str = "operands could not be broadcast together with shapes",
) -> Shape:
    ir, conditions = frame.ir, []
    whole: list[Value] = []
    for axis in range(-max(map(len, shapes)), 0):
        sizes = dict.fromkeys(shape[axis] for shape in shapes if len(shape) >= -axis)
        longer = [size for size in sizes if not is_constant(size, 1)] or [integer(1)]
        known = [size for size in longer if isinstance(size, Constant)]
        whole.append(
            known[0]
            if known
            else reduce(lambda x, y: ir.select(ir.binary(op.EQUAL, x, 1), y, x), longer)
        )
        conditions += [_fits(frame, size, whole[-1]) for size in longer]
    pieces = [piece for shape in shapes for piece in (" ", as_tuple(shape))]
    require(frame, all_of(frame, conditions), error, problem, *pieces)
    return whole


def require_broadcasts(frame: Frame, shape: Shape, whole: Shape) -> None:
    """As in an assignment, `shape` may start with further axes of size 1."""
    padded = [*[integer(1)] * len(shape), *whole]
    pairs = zip(reversed(shape), reversed(padded), strict=False)
    fits = all_of(frame, [_fits(frame, size, extent) for size, extent in pairs])
    problem = "could not broadcast input array from shape "
    require(frame, fits, ValueError, problem, as_tuple(shape), " into shape ", as_tuple(whole))


def broadcast_view(frame: Frame, view: View, shape: Shape) -> View:
    """Stretch a view to a shape that it is known to fit."""
    ir, rank = frame.ir, len(shape)
    strides: list[Value] = [integer(0)] * rank
    for axis in range(-min(rank, len(view.shape)), 0):
        size, stride = view.shape[axis], view.strides[axis]
        is_stretched = size is not shape[axis]
        strides[axis] = (
            ir.select(ir.binary(op.EQUAL, size, 1), 0, stride) if is_stretched else stride
        )
    return view._replace(shape=shape, strides=strides)


# Walking the tree


def views_in(value: Typed) -> Iterator[View]:
    if isinstance(value.type, Array):
        yield View.of(value)
    elif value.kind == "elementwise":
        for operand in value.members[1:]:
            yield from views_in(operand)


def cost_of_element(value: Typed) -> int:
    """Roughly, in loads."""
    if not isinstance(value.type, Compound) or value.kind != "elementwise":
        return int(isinstance(value.type, Array))
    rule = RULES.get(value.type.tag.function.value.__name__, {}).get("f")
    own = _COST_OF_A_FUNCTION if isinstance(rule, str) and rule not in INSTRUCTIONS else 0
    return own + sum(map(cost_of_element, value.members[1:]))


def is_cheap(value: Typed) -> bool:
    """Whether it is worth a further copy of its code. It then has no function such as `exp`."""
    return cost_of_element(value) < _COST_OF_A_FUNCTION


def with_views(value: Typed, shape: Shape, change: Callable[[View], View]) -> Typed:
    """Change each of its arrays, so that all have this shape."""
    if isinstance(value.type, Array):
        return change(View.of(value)).as_array()
    if value.kind != "elementwise":
        return value
    assert isinstance(value.type, Compound)
    operands = [with_views(each, shape, change) for each in value.members[1:]]
    return compound("elementwise", [as_tuple(shape), *operands], value.type.tag)


def aligned(frame: Frame, value: Typed, shape: Shape) -> Typed:
    """Give all its arrays one shape, so that one position serves for them all.

    They no longer have owners, but using them keeps their memory alive.
    """

    def align(view: View) -> View:
        borrowed = view._replace(pointer=view.accessed(frame), owner=None)
        return broadcast_view(frame, borrowed, shape)

    return with_views(value, shape, align)


def part_at(frame: Frame, value: Typed, position: Value) -> Typed:
    """Index the first axis of an aligned expression, unchecked. The last axis gives a number."""
    rest = shape_of(value)[1:]
    part = with_views(value, rest, lambda view: row(frame, view, position))
    return part if rest else compute(frame, part)


def compute(frame: Frame, value: Typed) -> Typed:
    """The element of an expression whose arrays have no axes left."""
    if isinstance(value.type, Array):
        return read(frame, View.of(value))
    if value.kind != "elementwise":
        return value
    assert isinstance(value.type, Compound)
    node = value.type.tag
    result = frame.apply(node.function.value, *(compute(frame, x) for x in value.members[1:]))
    return Typed(node.element, result.leaves)
