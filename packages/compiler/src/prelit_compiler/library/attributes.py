"""Read and write attributes."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

import numpy as np

from prelit_abi.describe import record_fields
from prelit_compiler.frontend import hints
from prelit_compiler.frontend.capture import look_up
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.objects import enums as members
from prelit_compiler.frontend.objects.records import get_member
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.folding import make_constant
from prelit_compiler.ir.nodes import Value
from prelit_compiler.library.arrays.views import View, field, read, write
from prelit_compiler.library.scalars import complex_routines
from prelit_compiler.types.values import (
    INT,
    PYTHON_BOOL,
    Array,
    Member,
    Number,
    Static,
    Struct,
    Typed,
    compound,
    dtype_of,
    literal,
    real_part,
    static,
    weak_int,
)

Attributes = dict[str, Callable[[], Typed]]

_DTYPE_ATTRIBUTES = ("type", "kind", "char", "name", "itemsize", "names")


def get_attribute(frame: Frame, value: Typed, name: str) -> Typed:
    type_ = value.type
    known = _built_in_attributes(frame, value)
    found = known[name]() if name in known else None
    candidates = list(known)
    is_constant = isinstance(type_, Static) and not known and not isinstance(value.object, str)
    if value.kind == "record":
        found = get_member(frame, value, name)
        candidates = [*dir(type_.cls), *(record_fields(type_.cls) or ())]
    elif isinstance(type_, Member) and name == "value":
        found = members.value_of(frame, value)
    elif is_constant:
        found = look_up(frame, value.object, "attribute", name)
        candidates = [] if found else dir(value.object)
    if found is not None:
        return found
    hint = hints.for_attribute(value, name, candidates)
    where = "" if is_constant or value.kind == "record" else " in a kernel"
    raise frame.error(f"{type_} has no attribute `{name}`{where}", hint)


def set_attribute(frame: Frame, owner: Typed, name: str, value: Typed) -> None:
    if not isinstance(owner.type, Struct):
        hint = "records are immutable here; build a new one" if owner.kind == "record" else None
        raise frame.error(f"a kernel cannot set an attribute of {owner.type}", hint)
    write(frame, field(frame, View.of(owner), name), value)


def _built_in_attributes(frame: Frame, value: Typed) -> Attributes:
    type_ = value.type
    if isinstance(type_, Number):
        if type_ is PYTHON_BOOL:  # its parts are ints
            return _number_attributes(frame.apply(int, value), INT)
        return _number_attributes(value, type_)
    if isinstance(type_, Array | Struct):
        view = View.of(value)
        names = view.element.fields if isinstance(view.element, Struct) else ()
        fields: Attributes = {n: lambda n=n: read(frame, field(frame, view, n)) for n in names}  # type: ignore[misc]
        if isinstance(type_, Struct):
            return {"dtype": lambda: static(dtype_of(view.element))} | fields
        return fields | _array_attributes(frame, view)
    if isinstance(value.object, np.dtype):
        return {n: lambda n=n: literal(getattr(value.object, n)) for n in _DTYPE_ATTRIBUTES}  # type: ignore[misc]
    if value.kind in ("range", "slice"):
        start, stop, step = value.members
        return {"start": lambda: start, "stop": lambda: stop, "step": lambda: step}
    return {}


def _number_attributes(value: Typed, number: Number) -> Attributes:
    part = real_part(number)
    imaginary = value.leaves[1] if number.kind == "c" else make_constant(part.scalar, 0)
    conjugate = complex_routines.conjugate if number.kind == "c" else complex_routines.real
    attributes: Attributes = {
        "real": lambda: Typed(part, value.leaves[:1]),
        "imag": lambda: Typed(part, [imaginary]),
        "conjugate": lambda: compound("method", [static(conjugate), value]),
    }
    if not number.weak:
        attributes["dtype"] = lambda: static(number.dtype)
        attributes["conj"] = attributes["conjugate"]
    return attributes


def _array_attributes(frame: Frame, view: View) -> Attributes:
    def size() -> Value:
        one: Value = integer(1)
        return reduce(lambda a, b: frame.ir.binary(op.MULTIPLY, a, b), view.shape, one)

    return {
        "shape": lambda: compound("tuple", list(map(weak_int, view.shape))),
        "ndim": lambda: weak_int(len(view.shape)),
        "size": lambda: weak_int(size()),
        "itemsize": lambda: weak_int(view.element.size),
        "dtype": lambda: static(dtype_of(view.element)),
        "T": view._replace(shape=view.shape[::-1], strides=view.strides[::-1]).as_array,
    }
