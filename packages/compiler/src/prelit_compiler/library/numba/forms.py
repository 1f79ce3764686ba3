"""Find the form of a value, which is what Numba's side is told about its type."""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_abi.numba import forms
from prelit_abi.numba.forms import Form
from prelit_abi.numba.implementations import without_objects
from prelit_compiler.frontend import services
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import method
from prelit_compiler.types.arrays import Array, Struct, dtype_of
from prelit_compiler.types.base import Type
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.heap import UNKNOWN, Collection, RandomSource
from prelit_compiler.types.numbers import UNSIGNED_INT, Number
from prelit_compiler.types.objects import Member, MemberReference, Static
from prelit_compiler.types.values import NONE, Typed, static


def form_of(frame: Frame, type_: Type) -> Form:
    """Each object in it is a `Static`. A type of another family has a method for this function."""
    if isinstance(type_, Number):
        return "uint64" if type_ is UNSIGNED_INT else forms.form_of_dtype(type_.dtype)
    if isinstance(type_, Array):
        # Only the last axis is known to be contiguous, which is what makes code fast.
        layout = "C" if type_.contiguous or not type_.rank else "A"
        element = forms.form_of_dtype(dtype_of(type_.element))
        return "array", element, type_.rank, layout, type_.is_read_only
    if found := frame.built_in_method(form_of, type_.cls):
        form: Form = found.implementation(frame, type_)
        return form
    if isinstance(type_, Struct):
        return "struct", type_.description
    if isinstance(type_, Compound):
        return _of_compound(frame, type_)
    if isinstance(type_, Member | MemberReference):
        return "member", _of_object(frame, type_.python_class)
    if issubclass(type_.cls, Collection):
        parts: Any = getattr(type_, "parts", ())
        return type_.python_class.__name__, *(form_of(frame, each) for each in parts)
    if isinstance(type_, RandomSource):
        return ("random generator",)
    if type_.python_class in (str, bytes):
        return forms.STRING if type_.python_class is str else forms.BYTES
    return _of_static(frame, type_) if isinstance(type_, Static) else ("opaque", str(type_))


def _of_compound(frame: Frame, type_: Compound) -> Form:
    members = [form_of(frame, each) for each in type_.members if type_.kind != "closure"]
    match type_.kind:
        case "tuple":
            return "tuple", *members
        case "record" if issubclass(type_.cls, tuple):
            return "named tuple", _of_object(frame, type_.cls), *members
        case "union" if len(members) == 3 and members[1] == forms.NONE:
            return "optional", members[2]
        case "range":
            return ("range",)
        case "slice":
            return "slice", 2 if members[2] == forms.NONE else 3
        case "declared function":
            declared: Form = type_.tag
            return declared
        case "numba type":
            return "type", type_.tag
        case "text":
            return forms.STRING
    return "opaque", type_.kind


def _of_static(frame: Frame, type_: Static) -> Form:
    value = type_.value
    if type_ == NONE.type or type_ == UNKNOWN:
        return forms.NONE if value is None else forms.UNKNOWN
    if isinstance(value, np.dtype):
        return "dtype", forms.form_of_dtype(value)
    return _of_object(frame, value)


def _of_object(frame: Frame, value: object) -> Form:
    is_known = frame.inference.recorder.reference(value) is not None
    return ("object", Static(value)) if is_known else ("opaque", type(value).__name__)


@method(services.plain_form)
def _plain_form(frame: Frame, value: Typed) -> Typed:
    return static(without_objects(form_of(frame, value.type)))
