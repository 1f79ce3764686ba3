"""Compile the explicit signatures of a definition, without running any of its code."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from inspect import isgeneratorfunction
from typing import Any, NamedTuple

import numpy as np

from prelit.numba import typed
from prelit.numba.ahead_of_time.observer import Definition
from prelit.numba.callbacks import CFunc
from prelit.numba.dispatcher import Dispatcher, Overload
from prelit.numba.experimental.classes import _allocate
from prelit.numba.general_calls import general_class, takes_any_strides, without_optional
from prelit.numba.inspection import NoExample, as_arguments, example_of
from prelit.numba.pointers import pointer_class
from prelit.numba.types import from_form
from prelit.numba.ufuncs.base import Ufunc
from prelit_abi.errors import CompileError
from prelit_abi.numba.forms import NONE, Form, kind_of, show_form

#: The three addresses that NumPy gives to a ufunc's loop.
_LOOP_ARGUMENTS = 0, 0, 0
_MANY_ITEMS = 100

#: For the types that `Dispatcher.compile` leaves to the first call. No code ever runs on these.
_EXAMPLES: dict[str, Callable[[Any], Any]] = {
    "dtype": lambda form: example_of(("array", form[1], 0, "C", False)).dtype,
    "function": lambda form: pointer_class(form)(0, None),
    "member": lambda form: next(iter(form[1][1])),
    "pointer": lambda form: pointer_class(form)(0, None),
    "random generator": lambda _: np.random.default_rng(0),
    "range": lambda _: range(0),
    "structref": lambda form: _allocate(from_form(form)),
}


class Task(NamedTuple):
    """One signature. To `run` it raises `NoExample` if only a call can supply its arguments."""

    definition: Definition
    signature: str
    run: Callable[[], object]


def tasks_for(definition: Definition, every_version: bool) -> Iterator[Task]:
    """Without `every_version`, one piece of code for each signature shows that it compiles."""
    owner, count = definition.owner, None if every_version else 1
    if runs_in_python(definition):
        return
    if isinstance(owner, CFunc):
        yield Task(definition, _show(owner._numba_form[2:]), owner.compile)
    elif isinstance(owner, Ufunc):
        for signature in list(owner._signatures):
            run = partial(_compile_loop, owner, signature, count)
            yield Task(definition, _show(signature[0]), run)
    elif isinstance(owner, Dispatcher):
        for overload in [each for each in owner._overloads.values() if each.is_declared]:
            run = partial(_compile_overload, owner, overload, count)
            yield Task(definition, _show(overload.parameters), run)


def runs_in_python(definition: Definition) -> bool:
    dispatcher = getattr(definition.owner, "_dispatcher", definition.owner)
    return isinstance(dispatcher, Dispatcher) and bool(dispatcher.targetoptions.get("forceobj"))


def _compile_loop(ufunc: Ufunc, signature: Any, count: int | None) -> None:
    versions: Any = ufunc._loop(signature)[1]
    for version in versions[:count]:
        version._prepare(_LOOP_ARGUMENTS, {})


def _compile_overload(dispatcher: Dispatcher, overload: Overload, count: int | None) -> None:
    """The versions are those that `general_calls` looks for, and one that is given None."""
    versions = [
        [_general_form(each, is_strided, is_none) for each in overload.parameters]
        for is_none in (False, True)
        for is_strided in (False, True)
    ]
    for forms in [x for n, x in enumerate(versions) if x not in versions[:n]][:count]:
        values = [(general_class(each) or partial(_example, each))() for each in forms]
        arguments, keywords = as_arguments(dispatcher.py_func, values)
        if isgeneratorfunction(dispatcher.py_func):
            dispatcher(*arguments, **keywords)  # which runs nothing until it is iterated
        else:
            dispatcher._prepare(arguments, keywords, overload)
    for form in (*overload.parameters, overload.found_result) if count is None else ():
        with suppress(NoExample, CompileError):  # some items never come from Python
            _use_container(without_optional(form or NONE))


def _use_container(form: Form) -> None:
    """Python fills and reads a typed list or dict through compiled functions too."""
    if kind_of(form) == "typed list":
        item, items = _example(form[1]), _example(form)
        items.append(item)
        list(items)
        typed.List([item] * _MANY_ITEMS)  # which takes another way
    elif kind_of(form) == "typed dict":
        key, items = _example(form[1]), _example(form)
        items[key] = _example(form[2])
        _ = (
            len(items),
            key in items,
            items[key],
            list(items),
            list(items.values()),
            list(items.items()),
        )


def _general_form(form: Form, is_strided: bool, is_none: bool) -> Form:
    if is_none and kind_of(form) == "optional":
        return ("none",)
    form = without_optional(form)
    return (*form[:3], "C", *form[4:]) if takes_any_strides(form) and not is_strided else form


def _example(form: Form) -> Any:
    """A failure to make one says nothing about the function that takes it."""
    try:
        return _EXAMPLES[form[0]](form) if form[0] in _EXAMPLES else example_of(form)
    except Exception:
        raise NoExample(f"only a call can supply its {show_form(form)}") from None


def _show(forms: Any) -> str:
    return f"({', '.join(map(show_form, forms))})"
