"""Turn typed values into the messages that a kernel sends to the host.

`prelit_abi.messages` has their grammar. Until a message is stored, a `Static` stands for each
reference.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NoReturn

import numpy as np

from prelit_abi.describe import record_fields
from prelit_compiler.frontend import services
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import HAS_NUMBA_BOUNDARY, IS_HOST_CODE
from prelit_compiler.frontend.objects.classes import require_plain_fields
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Message
from prelit_compiler.ir.nodes import Constant, Value, is_constant
from prelit_compiler.ir.scalars import BOOL, UINT64
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.heap import is_on_heap
from prelit_compiler.types.numbers import PYTHON_INTS, UNSIGNED_INT, WEAK_OF_KIND, Number
from prelit_compiler.types.objects import Member, Reference, Static
from prelit_compiler.types.values import Typed, compound

Piece = str | Typed


def at_boundary(frame: Frame, value: Typed) -> Typed:
    """The value as Python is to get it."""
    if value.kind == "declared function":
        return value.members[0]
    is_numpys = isinstance(value.type, Number) and not value.type.weak
    if is_numpys and (frame.dialect.is_numba or frame.setting(HAS_NUMBA_BOUNDARY)):
        return as_python_number(frame, value)
    return value


def as_python_number(frame: Frame, value: Typed) -> Typed:
    if value.kind not in WEAK_OF_KIND:  # a time stays NumPy's
        return value
    is_large = value.leaf.type == UINT64
    weak = UNSIGNED_INT if is_large else WEAK_OF_KIND[value.kind]
    return Typed(weak, [frame.ir.convert(leaf, weak.scalar) for leaf in value.leaves])


def form_of(frame: Frame, value: Typed, leaves: list[Value]) -> tuple[Any, ...]:
    """Describe how the host rebuilds `value`, and add what it needs to `leaves`."""
    value = at_boundary(frame, value)
    type_ = value.type
    if type_ in PYTHON_INTS and value.constant is not None:
        return "constant", value.constant
    if isinstance(type_, Number | Reference):
        leaves.extend(value.leaves)
        return ("number", type_.name) if isinstance(type_, Number) else ("reference",)
    if isinstance(type_, Member):
        leaves.append(value.leaf)
        return "member", Static(type_.cls)
    if isinstance(type_, Static):
        if isinstance(type_.value, str):
            return "constant", str(type_.value)
        if isinstance(type_.value, np.dtype) and type_.value.names is None:
            return "dtype", type_.value.str
        if frame.inference.recorder.reference(type_.value) is not None:
            return "object", type_
    if isinstance(type_, Compound) and type_.kind == "union":
        chosen, *alternatives = value.members
        leaves.append(chosen.leaf)
        return ("union", *(form_of(frame, each, leaves) for each in alternatives))
    if isinstance(type_, Compound) and type_.kind in ("tuple", "record", "text"):
        forms: list[Any] = [form_of(frame, member, leaves) for member in value.members]
        if type_.kind == "record":
            names = record_fields(type_.tag) or ()
            if not issubclass(type_.tag, tuple):
                require_plain_fields(frame, type_.tag, names, "print or return its fields")
            return ("record", Static(type_.tag), names, *forms)
        if type_.kind == "text":
            fields = iter(forms)
            forms = [each if isinstance(each, str) else (next(fields), *each) for each in type_.tag]
        return ("list" if value.is_list else type_.kind, *forms)
    raise frame.error(
        f"a value of type {type_} cannot be printed or returned to Python",
        "numbers, strings, references, tuples and records can",
    )


def compose(
    frame: Frame, action: str, subject: object, pieces: Iterable[Piece]
) -> tuple[Message, list[Value]]:
    pieces = list(pieces)
    values = [piece for piece in pieces if not isinstance(piece, str)]
    leaves: list[Value] = []
    if any(is_on_heap(value.type) for value in values):
        leaves.append(frame.apply(services.hold, compound("tuple", values)).leaf)
        forms: Iterator[Any] = (("held", position) for position in range(len(values)))
    else:
        forms = (form_of(frame, value, leaves) for value in values)
    fields = tuple(piece if isinstance(piece, str) else (next(forms), "s", "") for piece in pieces)
    return Message(action, Static(subject) if subject else None, fields), leaves


def return_to_python(frame: Frame, result: Typed) -> None:
    is_composite = is_on_heap(result.type) or result.kind in ("tuple", "union", "function pointer")
    is_composite |= isinstance(result.object, np.dtype)
    if (
        is_composite
        and frame.setting(IS_HOST_CODE)
        and frame.apply(services.return_object, result).constant
    ):
        return
    leaves: list[Value] = []
    form = form_of(frame, result, leaves)
    frame.ir.perform(op.REPORT, leaves, Message("return", None, (form,)))


def require(frame: Frame, condition: Value, exception: type, *pieces: Piece) -> None:
    """Make the launch raise `exception` unless `condition` holds."""
    if not is_constant(condition, True):
        message, leaves = compose(frame, "raise", exception, pieces)
        frame.ir.check(condition, message, *leaves)


def require_within_limits(frame: Frame, condition: Value, exception: type, *pieces: Piece) -> None:
    """The same where Python would go on. No handler catches it, as that would change the answer."""
    if not is_constant(condition, True):
        message, leaves = compose(frame, "limit", exception, pieces)
        frame.ir.check(condition, message, *leaves)


def fail(frame: Frame, exception: type, *pieces: Piece) -> NoReturn:
    require(frame, Constant(BOOL, False), exception, *pieces)
    frame.end_region()


def fail_on_none(frame: Frame, problem: str) -> None:
    """In host code, leave a use of None to run time, as in `weights[k] if is_weighted else 1`."""
    if frame.setting(IS_HOST_CODE):
        fail(frame, TypeError, problem)


def check_format(frame: Frame, value: Typed, conversion: str, specification: object) -> None:
    if not isinstance(specification, str):
        raise frame.error("a format specification must be constant")
    sample: object = ()
    if is_on_heap(value.type) or value.kind == "union":
        return  # Python checks it when the text is made
    if conversion or value.type.cls is str or isinstance(value.type, Reference):
        sample = ""
    elif isinstance(value.type, Number):
        sample = value.type.cls(0)
    elif isinstance(value.type, Member):
        sample = 0
    try:
        format(sample, specification)
    except (TypeError, ValueError):
        raise frame.error(f"{value.type} cannot be formatted with `{specification}`") from None
