"""Iterate in Python over a generator that a compiled function makes. Each step is a launch.

The generator lies on the compiled heap in between. Each launch is given the arguments again, which
keeps them alive, and picks the code that has started it.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any

from prelit.numba.arguments import bind
from prelit_abi.describe import survey_container
from prelit_abi.numba.handles import compiled_as


@compiled_as("new generator")
def _new_state() -> Any:
    raise TypeError("only compiled code can call this")


@compiled_as("resume")
def _resume(state: Any, fresh: Any, arguments: Any) -> Any:
    """The generator in `state`. Unless `fresh` is None, it is put there first."""
    raise TypeError("only compiled code can call this")


def _step(function: Any, state: Any, advances: bool, *arguments: Any) -> Any:
    """The next item in a tuple, or None."""
    generator = _resume(state, None if advances else function(*arguments), arguments)
    if advances:
        for item in generator:
            return (item,)
    return None


@cache
def _state_maker(dispatcher_class: type) -> Any:
    return dispatcher_class(lambda: _new_state())


def start(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Iterator[Any]:
    """Call a dispatcher now, so that the call raises its errors."""
    given = _by_position(function, arguments, keywords) if keywords else arguments
    if not function._can_compile:
        forms = bind(function.py_func, [function._form_of("", x) for x in given], ())
        if isinstance(problem := function._choose(forms, checks_layouts=True), str):
            raise TypeError(problem)
    if function._stepper is None:
        function._stepper = type(function)(_step, targetoptions={"nogil": function.is_nogil})
    step, state = function._stepper, _state_maker(function.__class__)()
    step(function, state, False, *given)
    samples = {id(each): _sample(each) for each in given}
    later = function, state, True, *(samples[id(each)] for each in given)
    return _items(step, step._plans, later)


def _by_position(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    import inspect

    bound = inspect.signature(function.py_func).bind(*arguments, **keywords)
    bound.apply_defaults()
    if bound.kwargs:
        raise TypeError(f"the generator {function.__name__}() has keyword-only parameters")
    return bound.args


def _sample(argument: Any) -> Any:
    """The generator has its own copy of a list or a set, so later launches need only the type."""
    if type(argument) not in (list, set):
        return argument
    sample = type(argument)(islice(argument, 1))
    return sample if survey_container(sample) == survey_container(argument) else argument.copy()


def _items(step: Any, plans: tuple[Any, ...], arguments: tuple[Any, ...]) -> Iterator[Any]:
    """Later calls may give `step` plans for other code that takes the same arguments."""
    while True:
        found = step._run_plans(plans, None, None, None, *arguments)
        if found is plans:
            found, plans = step(*arguments), step._plans
        if found is None:
            return
        yield found[0]
