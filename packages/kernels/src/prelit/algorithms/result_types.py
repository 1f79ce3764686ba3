"""The dtype of a function's result, found without running the function.

A kernel names the type in a message. It is compiled, stored and guarded like any other, so the
answer is never stale and a warm start needs no compiler; but its code is never loaded.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from prelit.algorithms.operands import ARRAYS, Place, apply_at, common_shape, on_host
from prelit.backends import Backend, Toolchain
from prelit.decorators import Kernel, backend_for, function
from prelit.dispatch.call import Call
from prelit.dispatch.launch import plan_and_run
from prelit.dispatch.lookup import CodeCache
from prelit.runtime.plans import Runner
from prelit_abi.describe import WEAK_CLASSES
from prelit_cache.edges import find_named

if TYPE_CHECKING:
    from prelit_abi.artefact import Specialisation
    from prelit_cache.edges import EdgeGraph

_MARK = "the result is a"


def result_type(function: Any, operands: Any) -> None:
    print(_MARK, type(apply_at(function, operands, ())))


@cache
def _unloaded_code(toolchain: Toolchain) -> CodeCache:
    """It finds what a back-end's own cache would, and spares the driver the build."""
    return CodeCache(toolchain, load=lambda _: None)


class _Question(Kernel):
    """A kernel whose plans answer on the host."""

    def answer(self, backend: Backend, toolchain: Toolchain, *arguments: Any) -> Any:
        plans = self._plans
        found = self._run_plans(plans, 0, None, backend, *arguments)
        if found is not plans:
            return found
        call = Call(self, arguments, {}, 0, None, backend)
        return plan_and_run(call, backend_for(call), _unloaded_code(toolchain), _answerer)


def _answerer(specialisation: Specialisation, _: None, graph: EdgeGraph) -> Runner:
    """Without such a message, the function never returns, and any dtype will do."""
    cls: Any = bool
    for message in specialisation.messages:
        match message:
            # As `result_type` prints them: the mark, a space, the class and a newline.
            case ("print", _, ((("constant", text), *_), _, (("object", found), *_), _), _):
                if text == _MARK:
                    cls = graph.values[found] if type(found) is int else find_named(found)
    return Runner(lambda *_: cls)


_question = _Question(result_type, fastmath=False, boundscheck=True)


@function
def _classes_returned(function: Any, operands: Any, count: int) -> Any:
    return {type(apply_at(function, operands, (i,))) for i in range(count)}


def _interpret(function: Any, operands: Sequence[Any]) -> Any:
    """The interpreter has no types but those of values, so it has to try every element."""
    shape = common_shape(operands)
    count = math.prod(shape)

    def flat(array: Any) -> Any:
        return np.broadcast_to(on_host(array), shape).ravel() if count else _sample(array.dtype)

    flats = tuple(flat(each) if isinstance(each, ARRAYS) else each for each in operands)
    return _classes_returned(function, flats, max(count, 1), backend="interpreter")


@lru_cache(256)
def _sample(dtype: np.dtype[Any]) -> Any:
    """Stands in for every array of this dtype, so that one answer serves all shapes."""
    return np.ones((), dtype)


@lru_cache(256)
def _dtype_for(place: Place, *classes: type) -> np.dtype[Any]:
    for cls in classes:
        if cls not in WEAK_CLASSES and not issubclass(cls, np.number | np.bool_):
            raise TypeError(f"the function must return a number, not a {cls.__name__}")
    numbers = [cls() for cls in classes]
    if all(cls in WEAK_CLASSES for cls in classes):
        return place.dtype_of(np.result_type(*numbers).type().item())
    return np.result_type(*numbers)


def result_dtype(place: Place, function: Any, operands: Sequence[Any]) -> np.dtype[Any]:
    toolchain = place.backend._toolchain
    if toolchain is None:
        return _dtype_for(place, *_interpret(function, operands))
    samples = tuple([_sample(x.dtype) if isinstance(x, ARRAYS) else x for x in operands])
    return _dtype_for(place, _question.answer(place.backend, toolchain, function, samples))
