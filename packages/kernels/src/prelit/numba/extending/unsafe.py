"""The intrinsics that libraries import from Numba's `unsafe` modules."""

from __future__ import annotations

from typing import Any

from prelit.numba import cgutils, types
from prelit.numba.errors import RequireLiteralValue, TypingError
from prelit.numba.extending.intrinsics import intrinsic


@intrinsic
def tuple_setitem(typingctx: Any, tup: Any, idx: Any, val: Any) -> Any:
    """A copy of a tuple with one item replaced. An index outside it replaces none."""
    if not isinstance(tup, types.UniTuple):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole, index, new = arguments
        items = [
            builder.select(builder.icmp_signed("==", index, index.type(position)), new, old)
            for position, old in enumerate(cgutils.unpack_tuple(builder, whole))
        ]
        return context.make_tuple(builder, tup, items)

    return tup(tup, types.intp, tup.dtype), generate


@intrinsic
def to_fixed_tuple(typingctx: Any, array: Any, length: Any) -> Any:
    """The first elements of an array, which must have so many."""
    if not isinstance(length, types.IntegerLiteral):
        raise RequireLiteralValue("*length* argument must be a constant")
    if array.ndim != 1:
        raise TypingError(f"Not supported on array.ndim={array.ndim}")
    result = types.UniTuple(array.dtype, length.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        parts = context.make_helper(builder, array, arguments[0])
        places = [
            cgutils.get_item_pointer(context, builder, array, parts, [cgutils.intp_t(position)])
            for position in range(len(result))
        ]
        items = [context.unpack_value(builder, array.dtype, place) for place in places]
        return context.make_tuple(builder, result, items)

    return result(array, length), generate


def _counting(name: str, method: str, number: Any) -> Any:
    if not isinstance(number, types.Integer):
        raise TypingError(f"{name} is only defined for integers, but value passed was '{number}'.")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, method)(arguments[0], cgutils.false_bit)

    return number(number), generate


@intrinsic
def leading_zeros(typingctx: Any, src: Any) -> Any:
    return _counting("leading_zeros", "ctlz", src)


@intrinsic
def trailing_zeros(typingctx: Any, src: Any) -> Any:
    return _counting("trailing_zeros", "cttz", src)


@intrinsic
def viewer(typingctx: Any, val: Any, viewty: Any) -> Any:
    """A number's bits as another type of the same width."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(viewty.dtype))

    return viewty.dtype(val, viewty), generate
