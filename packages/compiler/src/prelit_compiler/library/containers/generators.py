"""Generators: iterating over them, `next`, `iter`, `map` and `filter`."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from typing import Any, NoReturn

from prelit_abi import WORD, heap
from prelit_compiler.frontend import iteration, services
from prelit_compiler.frontend.exits import branch
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.functions import emit_call
from prelit_compiler.frontend.tables import method, routine
from prelit_compiler.library.containers import sequence_routines
from prelit_compiler.library.containers.templates import Template, run_template
from prelit_compiler.library.memory.primitives import context
from prelit_compiler.library.memory.runtime_routines import allocate
from prelit_compiler.syntax.names import own_nodes
from prelit_compiler.types.heap import Generator, Running
from prelit_compiler.types.values import NONE, UNBOUND, Typed, static

_YIELD = Template("yield ITEM", "return")
_MAP = Template("yield FUNCTION(*ITEM)", "return")
_FILTER = Template("if FUNCTION(ITEM): yield ITEM", "return")


@routine(services.new_generator_state)
def _new_state() -> Any:
    return allocate(1, heap.GENERATOR_WORDS * WORD, 1)


@routine(services.count_waiting)
def _count_waiting(change: int) -> int:
    context()[heap.CONTEXT_WAITING] += change
    return context()[heap.CONTEXT_WAITING]


@method(services.start_generator)
def _start_generator(frame: Frame, expression: Typed) -> Typed:
    return run_template(frame, _YIELD, expression)


method(iteration.prepare, Running)(lambda frame, generator: generator)
method(iteration.start, Running)(lambda frame, generator: NONE)


@method(iteration.step, Running)
def _step(
    frame: Frame, generator: Typed, cursor: Typed, on_end: Callable[[], NoReturn]
) -> tuple[Typed, Typed]:
    assert isinstance(generator.type, Generator)
    *arguments, state = generator.leaves
    has_item, item = emit_call(frame, generator.type.instance, [state, *arguments]).members
    if item.type == UNBOUND.type:
        on_end()
    branch(frame, has_item.leaf, lambda: None, on_end)
    return item, cursor


routine(operator.contains, Running)(sequence_routines.contains)
method(iter, Running)(lambda frame, generator, /: generator)


@routine(iter)
def _iterate(iterable: Any, /) -> Any:
    yield from iterable


@method(next, Running)
def _next_or_refuse(frame: Frame, generator: Typed, /, *default: Typed) -> Typed:
    assert isinstance(generator.type, Generator)
    scope = generator.type.instance.scope
    if not default and any(isinstance(x, ast.Return) and x.value for x in own_nodes(scope.body)):
        problem = f"next() cannot raise StopIteration with the value that {scope.name}() returns"
        raise frame.error(problem, "give next() a default, or yield the value")
    if len(default) > 1:
        raise frame.error("next() takes at most 2 arguments")
    return frame.apply(_next, generator, *default)


def _next(generator: Any, /, *default: Any) -> Any:
    for item in generator:
        return item
    if not default:
        raise StopIteration
    return default[0]


@method(map)
def _map(frame: Frame, function: Typed, iterable: Typed, /, *others: Typed) -> Typed:
    return run_template(frame, _MAP, frame.apply(zip, iterable, *others), FUNCTION=function)


@method(filter)
def _filter(frame: Frame, function: Typed, iterable: Typed, /) -> Typed:
    test = static(operator.truth) if function.object is None else function
    return run_template(frame, _FILTER, iterable, FUNCTION=test)
