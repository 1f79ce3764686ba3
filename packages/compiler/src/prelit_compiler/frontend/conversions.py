"""Convert values between types, and find the type in which two paths meet."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from types import GeneratorType

import numpy as np

from prelit_compiler.frontend import services
from prelit_compiler.frontend.capture import address_of
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.messages import require, require_within_limits
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Message
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.folding import make_constant
from prelit_compiler.ir.nodes import NO_OWNER, Constant, Value, is_constant
from prelit_compiler.ir.scalars import BOOL, INT64, OBJECT, integer_range
from prelit_compiler.types.arrays import Array
from prelit_compiler.types.base import Type
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.numbers import (
    FLOAT,
    INT,
    NUMBERS,
    PYTHON_BOOL,
    PYTHON_INTS,
    UNSIGNED_INT,
    Number,
    Time,
    as_mixed,
    as_plain,
    may_be_python_int,
    number_of,
    real_part,
)
from prelit_compiler.types.objects import BYTES, REFERENCE, STRING, Member, Reference, Static
from prelit_compiler.types.values import NONE, UNBOUND, Typed, compound, static, weak_bool, weak_int

_EXACT_IN_FLOAT = 1 << 53
_LARGEST_FLOAT = int(np.finfo(float).max)


def as_number(value: Typed) -> Typed:
    """The value of a member of an IntEnum or IntFlag class. Anything else stays as it is."""
    return weak_int(value.leaf) if isinstance(value.type, Member) else value


def number_type(frame: Frame, value: Typed) -> Number:
    if not isinstance(value.type, Number):
        hint = "index it to get an element" if isinstance(value.type, Array) else None
        raise frame.error(f"expected a number, not {value.type}", hint)
    return value.type


def cast(frame: Frame, value: Typed, target: Number) -> Typed:
    """Convert a number with no check: integers wrap, and floats truncate and saturate."""
    source = number_type(frame, value)
    ir = frame.ir
    if source is not target and (isinstance(source, Time) or isinstance(target, Time)):
        return frame.apply(services.cast_time, value, zeros_of(target))
    if source.kind == "c":
        if target.kind == "b":
            return Typed(target, [ir.binary(op.OR, *(ir.convert(x, BOOL) for x in value.leaves))])
        if target.kind != "c":
            raise frame.error(f"{source} cannot be converted to {target}", "take .real or abs()")
        return Typed(target, [ir.convert(leaf, target.scalar) for leaf in value.leaves])
    if target.kind == "c":
        real = cast(frame, value, real_part(target)).leaf
        return Typed(target, [real, make_constant(target.scalar, 0)])
    leaf = value.leaf
    if source in PYTHON_INTS and target.kind == "f":  # NumPy goes by way of a Python float
        if abs(value.constant or 0) > _LARGEST_FLOAT:
            raise frame.error("this int is too large to convert to a float")
        leaf = ir.convert(leaf, FLOAT.scalar)
    if isinstance(leaf, Constant):
        return Typed(target, [make_constant(target.scalar, leaf.value)])
    return Typed(target, [ir.convert(leaf, target.scalar)])


def promote(frame: Frame, value: Typed, target: Number) -> Typed:
    """Convert an operand as NumPy does: a Python int must fit."""
    if value.type in PYTHON_INTS and target.kind in "iu":
        require_fit(frame, value, target)
    return cast(frame, value, target)


def require_fit(frame: Frame, value: Typed, target: Number, is_limit: bool = False) -> None:
    """Raise OverflowError unless an integer lies in the range of `target`.

    It `is_limit` if Python would not convert the integer at all.
    """
    if value.kind == "b":
        return
    fits = frame.ir.within(value.leaf, *integer_range(target.scalar))
    if not (isinstance(fits, Constant) and fits.value):
        name = f"{target.kind.strip('i')}int{target.scalar.bits}"
        subject = "Python integer " if value.type in PYTHON_INTS else "integer "
        check = require_within_limits if is_limit else require
        check(frame, fits, OverflowError, subject, value, f" out of bounds for {name}")


def check_exact(frame: Frame, condition: Value, result: Typed) -> Typed:
    """Unless `condition` holds, `result` has wrapped: an error, if more than low bits are used."""
    message = _overflow_message(number_type(frame, result))
    if isinstance(result.leaf, Constant) and not is_constant(condition, True):
        # The uses of a constant cannot be traced, and those of this copy can.
        result = Typed(result.type, [frame.ir.emit(op.BITCAST, result.leaf.type, result.leaves)])
    frame.ir.check_exact(condition, result.leaf, message)
    return result


def require_whole(frame: Frame, value: Typed) -> None:
    """Keep the overflow checks of an integer whose type, and not its bits, has settled a result.

    This check always passes, and is removed, but it counts as a use of all the bits.
    """
    if may_be_python_int(value.type) and value.kind != "b" and value.constant is None:
        scalar = value.leaf.type
        bounds = [Constant(scalar, bound) for bound in integer_range(scalar)]
        fits = frame.ir.emit(op.WITHIN, BOOL, [value.leaf, *bounds])
        frame.ir.check(fits, _overflow_message(number_type(frame, value)))


def to_python_int(frame: Frame, value: Typed, target: Number = INT) -> Typed:
    """Convert an integer. One that does not fit may still give its low bits."""
    result = cast(frame, value, target)
    if value.kind == "b":
        return result
    return check_exact(frame, frame.ir.within(value.leaf, *integer_range(target.scalar)), result)


def overflow_text(number: Number) -> str:
    if number is UNSIGNED_INT:
        return (
            "this Python int does not fit in 64 bits without a sign, as it must beside one that "
            "may reach 2**63; if it is negative, keep its low bits with `& MASK`"
        )
    if number.weak:
        return (
            "this Python int does not fit in 64 bits with a sign; use a float, or keep its low "
            "bits with `& MASK`, or compute in np.int64 or np.uint64 to wrap on purpose"
        )
    wider = "" if number.size == 8 else "from np.int64(0) for a wider type, or "
    return (
        f"this integer does not fit in {number}, the type that a Python int took on meeting one; "
        f"start {wider}from np.{number}(0) to wrap on purpose"
    )


@cache
def _overflow_message(number: Number) -> Message:
    return Message("limit", "builtins:OverflowError", (overflow_text(number),))


def for_update(old: Typed, operand: Typed) -> Typed:
    """Prepare the operand of an update such as `old += operand`, which keeps the nature of `old`.

    A Python int does not start to wrap because a narrow integer is added to it, and a NumPy integer
    does not stop.
    """
    if not (isinstance(old.type, Number) and isinstance(operand.type, Number)):
        return operand
    if not may_be_python_int(old.type):
        return Typed(as_plain(operand.type), operand.leaves)
    is_narrow = operand.kind in "iu" and operand.type.size < 8
    return Typed(as_mixed(operand.type), operand.leaves) if is_narrow else operand


def as_numba_number(frame: Frame, value: Typed) -> Typed:
    """Numba takes a Python number for a NumPy number of 64 bits, in a tuple too."""
    number = value.type
    if value.kind == "tuple" and isinstance(number, Compound) and number.has_python_numbers:
        return compound("tuple", [as_numba_number(frame, x) for x in value.members], number.tag)
    if not isinstance(number, Number) or not (number.weak or number.mixed):
        return value
    strong = number_of(np.dtype(np.uint64) if number is UNSIGNED_INT else number.dtype)
    assert strong is not None
    return promote(frame, value, strong)


def as_declared(frame: Frame, value: Typed, form: object) -> Typed:
    """Convert a value to the type that Numba has been told of, if there is one."""
    return value if form is None else frame.apply(services.cast_to_form, value, static(form))


def as_index(frame: Frame, value: Typed, what: str = "an index") -> Value:
    """An integer of any type as 64 signed bits. Those that do not fit saturate, and never wrap."""
    value = as_number(without_none(frame, value, is_limit=True))  # NumPy takes None for a new axis
    if value.kind not in ("i", "u") and value.type is not PYTHON_BOOL:
        hint = {
            "f": "convert it with int(); `/` gives a float, and so does `//` on a float",
            "tuple": "in a range of several axes, unpack the index: i, j = global_index()",
        }.get(value.kind)
        raise frame.error(f"{what} must be an integer, not {value.type}", hint)
    low, high = integer_range(INT64)
    if value.constant is not None:
        return integer(min(max(int(value.constant), low), high))
    leaf = value.leaf
    if integer_range(leaf.type)[1] > high:
        leaf = frame.ir.binary(op.MINIMUM, leaf, high)
    return frame.ir.convert(leaf, INT64)


def common_number(first: Number, second: Number) -> Number:
    if first.weak and second.weak:
        return max(first, second, key=lambda number: "biufc".index(number.kind))
    operands = [number.cls() if number.weak else number.dtype for number in (first, second)]
    common = number_of(np.result_type(*operands))
    assert common is not None
    return common


def common_time(first: Number, second: Number) -> Number | None:
    """Times of one kind meet in a unit that counts both. An int may become a timedelta."""
    kinds = {first.kind, second.kind}
    if len(kinds) > 1 and not (kinds == {"i", "m"} and INT in (first, second)):
        return None
    try:
        return common_number(first, second)
    except (OverflowError, TypeError):  # as for months and days
        return None


def join(first: Type, second: Type, may_round: bool = False) -> Type | None:
    """Return the type that holds values of both, or None if there is none.

    With `may_round`, as in Numba's dialect, integers that share no integer type meet in a float.
    """
    if first == second:
        return first
    if _may_be_unbound(first) or _may_be_unbound(second):
        types = [_when_bound(each) for each in (first, second) if each != UNBOUND.type]
        inner = join(types[0], types[-1], may_round)
        return inner and Compound("maybe", [PYTHON_BOOL, inner])
    if isinstance(first, Number) and isinstance(second, Number):
        if isinstance(first, Time) or isinstance(second, Time):
            return common_time(first, second)
        common = common_number(first, second)
        if common.kind == "f" and first.kind in "iu" and second.kind in "iu" and not may_round:
            return None  # uint64 and a signed integer
        return as_mixed(common) if any(map(may_be_python_int, (first, second))) else common
    if all(isinstance(x, Member | Reference) or x == NONE.type for x in (first, second)):
        return REFERENCE
    for member, other in ((first, second), (second, first)):
        # NumPy takes a member for an int64. A flag meets no number, as `~` would lose its meaning.
        if isinstance(member, Member) and member.all_bits is None and isinstance(other, Number):
            return join(as_mixed(NUMBERS["int64"]), other)
    if isinstance(first, Array) and isinstance(second, Array):
        if (first.element, first.rank, first.space) == (second.element, second.rank, second.space):
            contiguous, is_owned = (
                first.contiguous and second.contiguous,
                first.is_owned or second.is_owned,
            )
            is_read_only = first.is_read_only or second.is_read_only
            return Array(first.element, first.rank, contiguous, first.space, is_owned, is_read_only)
    elif isinstance(first, Compound) and isinstance(second, Compound):
        shapes = [(each.kind, each.tag, len(each.members)) for each in (first, second)]
        if shapes[0] == shapes[1] and first.kind != "union":
            pairs = zip(first.members, second.members, strict=True)
            members = [joined for pair in pairs if (joined := join(*pair, may_round))]
            if len(members) == len(first.members):
                return Compound(first.kind, members, first.tag)
    return first.joined(second) or second.joined(first) or _join_as_union(first, second, may_round)


def alternatives_of(type_: Type) -> Sequence[Type]:
    return type_.members[1:] if isinstance(type_, Compound) and type_.kind == "union" else [type_]


def _join_as_union(first: Type, second: Type, may_round: bool) -> Type | None:
    """A union has None and one other type, or else any number of functions."""
    alternatives = list(alternatives_of(first))
    others = alternatives_of(second)
    is_union = len(alternatives) + len(others) > 2
    for other in others:
        if other in alternatives:
            continue
        values = [x for x in alternatives if x != NONE.type]
        if other == NONE.type or not values or all(map(_is_function, (other, *values))):
            alternatives.append(other)
        elif is_union and len(values) == 1 and (joined := join(values[0], other, may_round)):
            alternatives[alternatives.index(values[0])] = joined
        else:
            return None
    # Whichever path comes first, the type is the same, and so one instance of a callee serves.
    alternatives.sort(key=lambda alternative: alternative != NONE.type)
    return Compound("union", [INT, *alternatives])


def _is_function(type_: Type) -> bool:
    if isinstance(type_, Static):
        return callable(type_.value) and not isinstance(type_.value, type)
    return isinstance(type_, Compound) and type_.kind in ("closure", "method", "numba")


def _may_be_unbound(type_: Type) -> bool:
    return type_ == UNBOUND.type or (isinstance(type_, Compound) and type_.kind == "maybe")


def _when_bound(type_: Type) -> Type:
    return type_.members[1] if isinstance(type_, Compound) and type_.kind == "maybe" else type_


def meet(frame: Frame, values: list[Typed], subject: str) -> Typed:
    """Return the values' common type, without leaves, and the origin of the one that set it."""
    result = Typed(values[0].type, (), values[0].origin)
    for value in values[1:]:
        common = join(result.type, value.type, frame.dialect.is_numba)
        if common is None or (common != result.type and _is_beyond_kernel(frame, common)):
            raise _conflict(frame, result, value, subject)
        if common != result.type:
            result = Typed(common, (), value.origin or result.origin)
    return result


def _is_beyond_kernel(frame: Frame, type_: Type) -> bool:
    """Only sequential code on the CPU has strings that are not constants."""
    if isinstance(type_, Compound):
        return any(_is_beyond_kernel(frame, member) for member in type_.members)
    return type_ in (STRING, BYTES) and not frame.setting(IS_HOST_CODE)


def _conflict(frame: Frame, first: Typed, second: Typed, subject: str) -> Exception:
    hint = "give it one type on every path"
    if any(isinstance(_when_bound(each.type), Time) for each in (first, second)):
        hint += ", with .astype()"
    elif all(isinstance(_when_bound(each.type), Number) for each in (first, second)):
        hint = "no integer type holds both a uint64 and a signed integer; cast one of them"
    elif {type(_when_bound(each.type)) for each in (first, second)} == {Number, Array}:
        hint += "; to add up arrays, start from an array such as np.zeros_like() gives"
    elif any(isinstance(_when_bound(each.type), Member) for each in (first, second)):
        hint = "take the member's .value, or use members on every path"
    elif all(_when_bound(each.type).python_class is GeneratorType for each in (first, second)):
        hint = "make both with one generator function, or take list() of each"
    frame.ir.site = second.origin or frame.ir.site
    if first.origin is None:
        return frame.error(f"{subject} may be {first.type} or {second.type}", hint)
    related = [(first.origin, f"it is {first.type} here")]
    problem = f"{subject} is {second.type} here, and {first.type} on another path"
    return frame.error(problem, hint, related)


def widen(frame: Frame, value: Typed, target: Type) -> Typed:
    """Convert `value` to a type that `join` gave for it."""
    value = as_number(value) if isinstance(target, Number) else value
    if target in PYTHON_INTS and isinstance(target, Number):
        return to_python_int(frame, value, target)
    if isinstance(target, Number):
        _require_exact_as_float(frame, value, target)
        if value.type in PYTHON_INTS and target.kind in "iu":
            require_fit(frame, value, target, is_limit=True)
        return cast(frame, value, target)
    if isinstance(target, Compound):
        if value.type == UNBOUND.type:
            return zeros_of(target)
        if target.kind == "union":
            return _widen_to_union(frame, value, target)
        members = value.members if value.kind == target.kind else [weak_bool(True), value]
        widened = map(lambda member, type_: widen(frame, member, type_), members, target.members)
        return Typed(target, [leaf for member in widened for leaf in member.leaves])
    if value.type == target:
        return value
    if isinstance(target, Array) and isinstance(value.type, Array):
        leaves = list(value.leaves)
        owner = leaves.pop() if value.type.is_owned else NO_OWNER
        leaves += (
            [integer(target.element.size)] if value.type.contiguous != target.contiguous else []
        )
        return Typed(target, [*leaves, owner] if target.is_owned else leaves)
    if target is REFERENCE:
        return as_reference(frame, value)
    conversion = frame.built_in_method(widen, target.cls)
    assert conversion is not None  # the type that has given `target` as a join must have one
    converted: Typed = conversion.implementation(frame, value, target)
    return converted


def zeros_of(type_: Type) -> Typed:
    """Leaves for a value that nothing will read."""
    return Typed(type_, [make_constant(scalar, 0) for scalar in type_.scalars])


def _require_exact_as_float(frame: Frame, value: Typed, target: Number) -> None:
    """Python would go on with the integer, so it must not lose digits on meeting a float."""
    is_wide = isinstance(value.type, Number) and value.type.name in ("int64", "uint64")
    if is_wide and target.kind in "fc" and not frame.dialect.is_numba:
        is_exact = frame.ir.within(value.leaf, -_EXACT_IN_FLOAT, _EXACT_IN_FLOAT)
        problem = " meets a float here, and is too large to become one exactly; cast one of them"
        require_within_limits(frame, is_exact, OverflowError, "the integer ", value, problem)


def _widen_to_union(frame: Frame, value: Typed, target: Compound) -> Typed:
    ir, options = frame.ir, target.members[1:]
    chosen, *alternatives = value.members if value.kind == "union" else [weak_int(0), value]
    members = list(map(zeros_of, options))
    position: Value | None = None
    for number, alternative in enumerate(alternatives):
        others = (place for place, option in enumerate(options) if option != NONE.type)
        place = options.index(alternative.type) if alternative.type in options else next(others)
        members[place] = widen(frame, alternative, options[place])
        is_this = position and ir.binary(op.EQUAL, chosen.leaf, number)
        position = ir.select(is_this, place, position) if is_this and position else integer(place)
    assert position is not None
    return Typed(target, [position, *(leaf for member in members for leaf in member.leaves)])


def without_none(
    frame: Frame, value: Typed, exception: type = TypeError, is_limit: bool = False
) -> Typed:
    """Of a value that may be None, the other alternative. The launch raises if it is None."""
    if value.kind != "union":
        return value
    chosen, *alternatives = value.members
    types = [each.type for each in alternatives]
    if len(types) != 2 or NONE.type not in types:
        return value
    place = 1 - types.index(NONE.type)
    problem = f"this value is None, where {types[place]} is needed"
    check = require_within_limits if is_limit else require
    check(frame, frame.ir.binary(op.EQUAL, chosen.leaf, place), exception, problem)
    return alternatives[place]


def as_reference(frame: Frame, value: Typed) -> Typed:
    if isinstance(value.type, Reference):
        return Typed(REFERENCE, value.leaves)
    if isinstance(value.type, Member):
        if value.type.all_bits is not None:
            is_null = frame.ir.binary(op.EQUAL, value.leaves[1], make_constant(OBJECT, 0))
            problem = "a computed flag has no identity outside its class; use its .value"
            require_within_limits(frame, frame.ir.invert(is_null), ValueError, problem)
        return Typed(REFERENCE, value.leaves[1:])
    address = address_of(frame, value.object)
    if address is None:
        raise frame.error(f"a value of type {value.type} has no identity to compare with `is`")
    return Typed(REFERENCE, [address])


def select(frame: Frame, condition: Value, chosen: Typed, other: Typed) -> Typed:
    """Choose between two values of one type."""
    pairs = zip(chosen.leaves, other.leaves, strict=True)
    return Typed(chosen.type, [frame.ir.select(condition, *pair) for pair in pairs])
