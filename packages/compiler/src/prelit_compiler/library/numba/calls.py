"""Call a function in Numba's dialect, with the options and the signature that it chooses."""

from __future__ import annotations

import ast
import sys
from collections.abc import Sequence
from types import FunctionType
from typing import Any

from prelit_abi.describe import lineage
from prelit_abi.errors import CompileError
from prelit_abi.library_names import library_name
from prelit_abi.numba import language
from prelit_abi.numba.casts import best_matches
from prelit_abi.numba.forms import show_form
from prelit_abi.numba.implementations import BY_NAME, Question, without_objects
from prelit_cache.edges import MISSING
from prelit_compiler.frontend import services, unions
from prelit_compiler.frontend.calls import call_function, call_method, find_overload
from prelit_compiler.frontend.capture import ask, look_up
from prelit_compiler.frontend.conversions import without_none
from prelit_compiler.frontend.frame import Frame, Keywords
from prelit_compiler.frontend.fusion import force, fusing
from prelit_compiler.frontend.messages import as_python_number
from prelit_compiler.frontend.tables import NUMBA, method
from prelit_compiler.library.numba import enums
from prelit_compiler.library.numba.forms import form_of
from prelit_compiler.library.numba.layouts import for_each_layout
from prelit_compiler.library.numba.overloads import (
    arrays_that_decide,
    find_implementation,
    has_overloads,
)
from prelit_compiler.types.arrays import Array
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.numbers import Number
from prelit_compiler.types.objects import MemberReference
from prelit_compiler.types.values import Typed, compound

_REAL_LANGUAGE = "numba.misc.special"


@method(services.call_numba)
def _call_numba(frame: Frame, callee: Typed, /, *arguments: Typed, **keywords: Typed) -> Typed:
    if callee.kind == "numba type":
        return _call_type(frame, callee, arguments, keywords)
    if callee.kind == "numba method":
        assert isinstance(callee.type, Compound)
        subject, (receiver,) = ("method", callee.type.tag), callee.members
        return _call_overload(frame, subject, [receiver, *arguments], keywords)
    function = callee.members[0].object if callee.kind == "numba" else callee.object
    if (overload := find_overload(frame, function, arguments)) is not MISSING:
        return call_function(frame, overload, arguments, keywords)
    if getattr(type(function), "_is_intrinsic", False):
        return frame.apply(services.call_intrinsic, callee, *arguments, **keywords)
    if callee.kind != "numba":
        is_inlinable = getattr(type(function), "_may_be_inlined", False) and _calls_by_name(frame)
        question = *question_about(frame, arguments, keywords), *[BY_NAME] * is_inlinable
        callee = ask(frame, function, question)
    if isinstance(callee.object, str):
        raise frame.error(callee.object)
    return call_implementation(frame, callee, arguments, keywords)


def _calls_by_name(frame: Frame) -> bool:
    """Whether the call is `name(...)` or `module.name(...)`, where that name is not a local."""
    callee = getattr(frame.node, "func", None)
    while isinstance(callee, ast.Attribute):
        callee = callee.value
    return isinstance(callee, ast.Name) and callee.id not in frame.scope.locals


def question_about(frame: Frame, arguments: Sequence[Typed], keywords: Keywords) -> Question:
    named = tuple((name, form_of(frame, value.type)) for name, value in keywords.items())
    return tuple(form_of(frame, each.type) for each in arguments), named


def call_implementation(
    frame: Frame, callee: Typed, arguments: Sequence[Typed], keywords: Keywords
) -> Typed:
    assert isinstance(callee.type, Compound)
    fields, signatures = callee.type.tag
    options = frame.options.for_numba(fields)
    if signatures is not None:
        parameters, result = _choose_signature(frame, signatures, arguments)
        options = options._replace(
            declared=options.declared._replace(parameters=parameters, result=result)
        )
    value = call_function(frame, callee.members[0].object, arguments, keywords, options)
    return value if frame.dialect.is_numba or frame.built_in else _as_in_python(frame, value)


def _choose_signature(frame: Frame, signatures: Sequence[Any], arguments: Sequence[Typed]) -> Any:
    """For a function of the real Numba. The drop-in's choose for themselves."""
    given = [without_objects(form_of(frame, each.type)) for each in arguments]
    found = best_matches([each for each, _ in signatures], given, checks_layouts=False)
    if len(found) != 1:
        count, shown = "several signatures" if found else "no signature", map(show_form, given)
        problem = f"this Numba function has {count} for ({', '.join(shown)})"
        raise frame.error(problem, "pass every argument by position, as a signature has it")
    return signatures[found[0]]


def _as_in_python(frame: Frame, value: Typed) -> Typed:
    """A caller in the other dialect gets Python's numbers, as one in Python would."""
    if value.kind == "tuple":
        return compound("tuple", [_as_in_python(frame, each) for each in value.members])
    return as_python_number(frame, value) if isinstance(value.type, Number) else value


def _call_type(frame: Frame, type_: Typed, arguments: Sequence[Typed], keywords: Keywords) -> Typed:
    assert isinstance(type_.type, Compound)
    raise frame.error(f"the type {show_form(type_.type.tag)} cannot be called in compiled code")


def _own_version(frame: Frame, function: Any) -> Any:
    """Ours in place of the real Numba's `prange` and the like."""
    if getattr(function, "__module__", None) != _REAL_LANGUAGE:
        return function
    look_up(frame, function, "attribute", "__module__")
    return getattr(language, function.__name__, function)


def _refuse_real_overload(frame: Frame, function: FunctionType) -> None:
    """The real Numba would run something else. `register_jitable` takes the function's body."""
    registry = getattr(sys.modules.get("numba.core.typing.templates"), "builtin_registry", None)
    if any(
        getattr(template, "_overload_func", template).__module__ != "numba.core.extending"
        for known, type_ in getattr(registry, "globals", ())
        if known is function
        for template in getattr(type_, "templates", ())
    ):
        problem = f"Numba runs its own overload in place of {function.__name__}()"
        raise frame.error(problem, "give kernels the same method with @prelit.overload")


@method(services.operate_in_numba)
@fusing
def _operate(frame: Frame, function: Typed, /, *arguments: Typed, **keywords: Typed) -> Typed:
    """An overload comes before a function's own body, but after what is built in."""
    callee = _own_version(frame, function.object)
    subject = "object", callee
    if library_name(callee) is None and not NUMBA.knows(callee):
        if has_overloads(frame, subject):
            return _call_overload(frame, subject, arguments, keywords)
        if isinstance(callee, type | FunctionType) and hasattr(callee, "_compiled_as"):
            return frame.apply(services.call_stand_in, function, *arguments, **keywords)
        if type(callee) is FunctionType:
            _refuse_real_overload(frame, callee)
        return frame.apply(callee, *arguments, **keywords)
    length = len(frame.ir.region)
    try:
        return _call_built_in(frame, callee, arguments, keywords)
    except CompileError as error:
        if not has_overloads(frame, subject):
            raise
        del frame.ir.region[length:]
        return _call_overload(frame, subject, arguments, keywords, error)


def _call_built_in(
    frame: Frame, function: Any, arguments: Sequence[Typed], keywords: Keywords
) -> Typed:
    if NUMBA.knows(function) and not unions.takes_none(function):
        arguments = [without_none(frame, each) for each in arguments]
    found = NUMBA.find(function, [lineage(each.type.cls) for each in arguments])
    result = found and call_method(frame, function, found.implementation, arguments, keywords)
    return result or frame.apply(function, *arguments, **keywords)


def _call_overload(
    frame: Frame,
    subject: tuple[str, Any],
    arguments: Sequence[Typed],
    keywords: Keywords,
    otherwise: CompileError | None = None,
) -> Typed:
    arguments = [force(frame, each) for each in arguments]
    keywords = {name: force(frame, each) for name, each in keywords.items()}
    name = getattr(subject[1], "__name__", subject[1])

    def call(others: Sequence[int]) -> Typed:
        found = find_implementation(frame, subject, arguments, keywords, others)
        if found.kind == "numba":
            return call_implementation(frame, found, arguments, keywords)
        if any(unions.known_not_none(x) is not x for x in (*arguments, *keywords.values())):
            # As in Numba, a value that may be None is then offered as what else it may be.
            present = [without_none(frame, each) for each in arguments]
            named = {key: without_none(frame, each) for key, each in keywords.items()}
            return _call_overload(frame, subject, present, named, otherwise)
        if otherwise and found.object is None:
            raise otherwise
        types = ", ".join(show_form(without_objects(form_of(frame, x.type))) for x in arguments)
        problem = f"No implementation of function {name} found for signature ({types})"
        raise frame.error(problem, found.object)

    if arrays := arrays_that_decide(frame, subject, arguments, keywords):
        return for_each_layout(frame, name, arrays, call)
    return call(())


@method(services.numba_attribute)
def _attribute(frame: Frame, value: Typed, name: Typed) -> Typed | None:
    if name.object == "ctypes" and isinstance(value.type, Array):
        return frame.apply(services.pointer_to_data, value)
    if name.object == "value" and isinstance(value.type, MemberReference):
        return enums.value_of(frame, value)
    if has_overloads(frame, subject := ("attribute", name.object)):
        found = find_implementation(frame, subject, [value], {})
        if found.object is not None or arrays_that_decide(frame, subject, [value], {}):
            return _call_overload(frame, subject, [value], {})
    has_method = has_overloads(frame, ("method", name.object))
    return compound("numba method", [value], name.object) if has_method else None
