"""The attributes and the class of an exception, such as `error.args[0]`.

A handler may catch anything, so their types are not known at compile time. They stay Python's
objects, and Python does each operation on them.
"""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

from prelit_compiler.frontend import iteration
from prelit_compiler.frontend.attributes import get_attribute
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.tables import method, routine
from prelit_compiler.ir.nodes import Value
from prelit_compiler.library.boundary.boxing_routines import box, new_reference
from prelit_compiler.library.boundary.calling import held_object
from prelit_compiler.library.strings.conversions import ask_python
from prelit_compiler.library.strings.python_routines import (
    converted_to_int,
    python_float,
    python_int,
    python_object,
)
from prelit_compiler.types.heap import HELD_TYPE, Error, Held
from prelit_compiler.types.values import Typed, static, weak_int

#: These would show that the exception has not passed through Python's frames.
_NOT_AS_IN_PYTHON = "__traceback__", "__notes__", "__dict__"
_COMPARISONS = (
    *(operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge),
    *(operator.is_, operator.is_not),
)


def _as_object(function: Any, frame: Frame, *arguments: Typed) -> Typed:
    if not frame.setting(IS_HOST_CODE):
        problem = "only a @prelit.function on the CPU can look into an exception"
        raise frame.error(problem, "test its class with isinstance()")
    return Typed(HELD_TYPE, ask_python(frame, python_object, function, *arguments).leaves)


def _as_bool(function: Any, frame: Frame, *arguments: Typed) -> Typed:
    return frame.apply(operator.truth, _as_object(function, frame, *arguments))


@method(get_attribute, Error)
@method(get_attribute, Held)
def _attribute(frame: Frame, owner: Typed, name: str) -> Typed | None:
    return None if name in _NOT_AS_IN_PYTHON else _as_object(getattr, frame, owner, static(name))


@routine(box, Held)
def _box(holder: Any) -> Any:
    return new_reference(held_object(holder))


@method(operator.truth, Held)
@method(bool, Held)
def _truth(frame: Frame, value: Typed, /) -> Typed:
    return frame.apply(bool, ask_python(frame, python_int, operator.truth, value))


method(operator.truth, Error)(lambda frame, error, /: _truth(frame, error))
method(type, Error)(partial(_as_object, type))
method(type, Held)(partial(_as_object, type))
method(operator.getitem, Held)(partial(_as_object, operator.getitem))
method(operator.contains, Held)(partial(_as_bool, operator.contains))
method(isinstance, Held)(partial(_as_bool, isinstance))
method(len, Held)(lambda frame, value, /: ask_python(frame, python_int, len, value))
method(int, Held)(lambda frame, value, /: frame.apply(converted_to_int, value))
method(float, Held)(lambda frame, value, /: ask_python(frame, python_float, float, value))
for _function in _COMPARISONS:
    for _classes in ((Held, object), (object, Held), (Held, Held)):
        method(_function, *_classes)(partial(_as_bool, _function))

method(iteration.prepare, Held)(partial(_as_object, tuple))
method(iteration.length, Held)(lambda frame, items: frame.apply(len, items).leaf)


@method(iteration.element, Held)
def _element(frame: Frame, items: Typed, position: Value) -> Typed:
    return frame.apply(operator.getitem, items, weak_int(position))
