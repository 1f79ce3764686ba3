"""Numba's types as values, and casts to those of a signature or of `locals=`."""

from __future__ import annotations

import operator
from functools import partial

import numpy as np

from prelit_abi.numba import forms
from prelit_abi.numba.casts import conversion
from prelit_abi.numba.forms import Form, kind_of, show_form
from prelit_abi.numba.implementations import without_objects
from prelit_compiler.frontend import services, unions
from prelit_compiler.frontend.attributes import get_attribute
from prelit_compiler.frontend.conversions import as_number, widen, without_none
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.messages import require
from prelit_compiler.frontend.tables import method
from prelit_compiler.library.numba.forms import form_of
from prelit_compiler.library.scalars.casts import cast_as_numba
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.numbers import NUMBERS
from prelit_compiler.types.values import NONE, Typed, compound, literal, static


@method(services.numba_type)
def _numba_type(frame: Frame, form: Typed) -> Typed:
    return type_as_value(form.object)


def type_as_value(form: Form) -> Typed:
    """The type of a number serves as NumPy's class does: as a cast, and as a dtype."""
    return static(np.dtype(form).type) if form in NUMBERS else compound("numba type", [], form)


@method(services.cast_to_form)
def _cast_to_form(frame: Frame, value: Typed, form: Typed) -> Typed:
    given = without_objects(form_of(frame, value.type))
    if conversion(given, form.object, checks_layouts=False) is None:
        problem = f"No conversion from {show_form(given)} to {show_form(form.object)}"
        raise frame.error(f"{problem}, which is declared here")
    if frame.caller is None and value.kind in ("i", "f") and str(form.object).startswith("uint"):
        is_natural = frame.apply(operator.gt, value, literal(-1)).leaf
        require(frame, is_natural, OverflowError, "can't convert negative int to unsigned")
    return cast_to(frame, value, form.object)


def cast_to(frame: Frame, value: Typed, form: Form) -> Typed:
    """Only numbers change, as an array of any layout has the same leaves."""
    kind = kind_of(form)
    if kind == "optional":
        if value.kind == "union":
            return unions.for_each(frame, value, partial(cast_to, frame, form=form))
        return _as_absent(frame, form) if value.object is None else cast_to(frame, value, form[1])
    value = (
        value
        if kind in ("opaque", "function") or form == forms.NONE
        else without_none(frame, value)
    )
    if form in NUMBERS:
        value = get_attribute(frame, value, "data") if value.kind == "pointer" else value
        return cast_as_numba(frame, as_number(value), NUMBERS[str(form)])
    if kind in ("tuple", "named tuple") and isinstance(value.type, Compound):
        items = form[len(form) - len(value.members) :]
        members = list(map(partial(cast_to, frame), value.members, items))
        return compound(value.kind, members, value.type.tag)
    if kind in ("pointer", "function"):
        return frame.apply(services.cast_to_pointer, value, static(form))
    if kind in ("typed list", "typed dict"):
        return frame.apply(services.declare_container, value, static(form))
    return value


def _as_absent(frame: Frame, optional: Form) -> Typed:
    """None keeps its declared type, so that code which would use a value still compiles."""
    if kind_of(optional[1]) not in ("number", "array") or not frame.setting(IS_HOST_CODE):
        return NONE
    from prelit_compiler.library.numba.storage import type_of_form

    return widen(frame, NONE, type_of_form(frame, optional))
