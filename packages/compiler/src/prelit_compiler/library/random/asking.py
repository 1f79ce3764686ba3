"""Leave a draw to NumPy or Python, and read its result."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from prelit_abi import random_sources as sources
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.hints import FOR_RANDOM_NUMBERS
from prelit_compiler.frontend.instances import HAS_NUMBA_BOUNDARY, IS_HOST_CODE
from prelit_compiler.ir.scalars import GLOBAL
from prelit_compiler.library.arrays.views import View, read
from prelit_compiler.library.boundary.arguments import unbox_array
from prelit_compiler.library.boundary.calling import held_object
from prelit_compiler.library.random.source_routines import ask
from prelit_compiler.types.arrays import Array, Element, dtype_of
from prelit_compiler.types.numbers import Number
from prelit_compiler.types.values import Typed, static, weak_int


def require_sequential(frame: Frame, name: str) -> None:
    if not frame.setting(IS_HOST_CODE):
        raise frame.error(f"`{name}` is not supported in a kernel", FOR_RANDOM_NUMBERS)


def bind(
    frame: Frame, name: str, parameters: str, given: Sequence[Typed], keywords: Mapping[str, Typed]
) -> dict[str, Typed]:
    """Name the arguments. An optional parameter has a "=", and keyword-only ones follow a "*"."""
    words = parameters.split()
    names = [word.partition("=")[0] for word in words]
    most = names.index("*") if "*" in names else len(names)
    if len(given) > most:
        raise frame.error(f"{name}() takes {most} positional arguments but got {len(given)}")
    bound = dict(zip(names, given, strict=False))
    for keyword in keywords:
        if keyword in bound or keyword not in names:
            problem = "got two values for" if keyword in bound else "has no parameter"
            raise frame.error(f"{name}() {problem} `{keyword}`")
    bound |= keywords
    for word in words:
        if word.isidentifier() and word not in bound:
            raise frame.error(f"{name}() is missing the argument `{word}`")
    return bound


def request(name: str, keywords: Mapping[str, Typed]) -> Typed:
    return static(" ".join([name, *keywords]))


def in_python(frame: Frame, source: Typed) -> Typed:
    """The source as `sources.draw` takes it."""
    is_global = source.object is None or source.object == "random"
    if not is_global or not frame.setting(HAS_NUMBA_BOUNDARY):
        return source
    return static(sources.OWN_NUMPY if source.object is None else sources.OWN_PYTHON)


def perform(frame: Frame, source: Typed, name: str, keywords: Mapping[str, Typed]) -> Typed:
    """Return the holder of the result."""
    source = in_python(frame, source)
    return frame.apply(
        ask, static(sources.draw), request(name, keywords), source, *keywords.values()
    )


def _view_from(frame: Frame, element: Element, rank: int, function: Any, *values: Typed) -> View:
    holder = frame.apply(ask, static(function), *values)
    type_ = Array(element, rank, rank > 0, GLOBAL, is_owned=True)
    view = View.of(unbox_array(frame, Typed(type_), frame.apply(held_object, holder)))
    return view._replace(owner=holder.leaf)


def array_from(frame: Frame, element: Element, rank: int, function: Any, *values: Typed) -> Typed:
    """The new array in C's order that a function of Python's returns, or its only element."""
    result = read(frame, _view_from(frame, element, rank, function, *values))
    return Typed(element, result.leaves) if isinstance(element, Number) and not rank else result


def draw(
    frame: Frame,
    source: Typed,
    name: str,
    keywords: Mapping[str, Typed],
    element: Element,
    rank: int = 0,
    positional: Sequence[Typed] = (),
) -> Typed:
    expected = static(dtype_of(element)), weak_int(rank)
    values = request(name, keywords), in_python(frame, source), *positional, *keywords.values()
    if "size" in keywords and keywords["size"].object is not None:  # an array, even for size=()
        return _view_from(frame, element, rank, sources.draw_array, *expected, *values).as_array()
    return array_from(frame, element, rank, sources.draw_array, *expected, *values)
