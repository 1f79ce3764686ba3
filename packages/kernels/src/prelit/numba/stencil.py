"""`stencil`: a kernel whose indices are relative to each element in turn."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import update_wrapper
from typing import Any, NamedTuple

import numpy as np

from prelit.numba.dispatcher import Dispatcher, note_definition
from prelit_abi.language import unroll
from prelit_abi.numba.forms import kind_of
from prelit_abi.numba.implementations import Implementation, NumbaOptions, Question, Specialiser
from prelit_abi.numba.language import prange, reach_of, type_of_call
from prelit_abi.numba.overloads import OVERLOADS


def stencil(func_or_mode: Any = "constant", **options: Any) -> Any:
    if unknown := options.keys() - {"cval", "neighborhood", "standard_indexing"}:
        raise ValueError(f"Unknown stencil option {min(unknown)}")
    if not isinstance(func_or_mode, str):
        return StencilFunc(func_or_mode, **options)
    if func_or_mode != "constant":
        raise ValueError(f"Unsupported mode style {func_or_mode}")
    return lambda function: StencilFunc(function, **options)


class _Centred(NamedTuple):
    """An array, as the kernel sees it from one element."""

    array: Any
    centre: Any

    def __getitem__(self, offsets: Any) -> Any:
        parts = offsets if isinstance(offsets, tuple) else (offsets,)
        index: Any = ()
        for axis in unroll(range(len(parts))):
            part, centre = parts[axis], self.centre[axis]
            if isinstance(part, slice):
                index += (slice(centre + part.start, centre + part.stop, part.step),)
            else:
                index += (centre + part,)
        return self.array[index]


def _sweep(kernel: Any, is_relative: Any, neighborhood: Any, cval: Any) -> Any:
    def seen_from(centre: Any, arguments: Any) -> Any:
        seen: Any = ()
        for k in unroll(range(len(arguments))):
            is_centred = (is_relative is None or is_relative[k]) and isinstance(
                arguments[k], np.ndarray
            )
            seen += (_Centred(arguments[k], centre) if is_centred else arguments[k],)
        return seen

    def sweep(*arguments: Any, out: Any = None) -> Any:
        shape = arguments[0].shape
        starts: Any = ()
        sizes: Any = ()
        for axis in unroll(range(len(shape))):
            starts += (max(-neighborhood[axis][0], 0),)
            sizes += (max(shape[axis] - starts[axis] - max(neighborhood[axis][1], 0), 0),)
        if out is None:
            dtype = type_of_call(kernel, *seen_from(starts, arguments))
            result = np.full(shape, dtype(0 if cval is None else cval))
        else:
            result = out
            if cval is not None:
                result[...] = cval
        for first in prange(sizes[0]):
            for others in np.ndindex(sizes[1:]):
                centre = tuple(x + y for x, y in zip(starts, (first, *others), strict=True))
                result[centre] = kernel(*seen_from(centre, arguments))
        return result

    return sweep


def _made_in_compiled_code(kernel: Any, neighborhood: Any = None, cval: Any = None) -> Any:
    def call(*arguments: Any, out: Any = None) -> Any:
        reach = reach_of(kernel, *arguments) if neighborhood is None else neighborhood
        return _sweep(kernel, None, reach, cval)(*arguments, out=out)

    return call


_IN_COMPILED_CODE = Implementation((_made_in_compiled_code, NumbaOptions.of(parallel=None)))
OVERLOADS.add(("object", stencil), lambda *_: _IN_COMPILED_CODE)


class StencilFunc(Specialiser):
    def __init__(
        self,
        function: Callable[..., Any],
        cval: Any = None,
        neighborhood: Sequence[Sequence[int]] | None = None,
        standard_indexing: Sequence[str] = (),
    ) -> None:
        update_wrapper(self, function)
        self._kernel = Dispatcher(
            getattr(function, "py_func", function), None, {"inline": "always"}
        )
        code = self._kernel.py_func.__code__
        self._parameters = code.co_varnames[: code.co_argcount]
        self._standard = (
            {standard_indexing} if isinstance(standard_indexing, str) else {*standard_indexing}
        )
        self._cval = cval
        self.neighborhood = neighborhood and tuple((low, high) for low, high in neighborhood)
        self._sweeps: dict[tuple[bool, ...], Dispatcher] = {}
        note_definition("stencil", self._kernel.py_func, self)

    def _sweep_for(self, ranks: Sequence[int | None]) -> Dispatcher:
        """`ranks` has None for each argument that is no array."""
        from prelit.numba.errors import NumbaValueError

        if not ranks or ranks[0] is None or self._parameters[0] in self._standard:
            raise NumbaValueError(
                "The first argument to a stencil must be a relatively indexed array"
            )
        if unknown := self._standard - {*self._parameters}:
            raise NumbaValueError(
                f"Standard indexing requested for {min(unknown)}, which is no argument"
            )
        pairs = zip(self._parameters, ranks, strict=False)
        is_relative = tuple(rank is not None and x not in self._standard for x, rank in pairs)
        if not self.neighborhood:
            from prelit.numba.neighborhoods import find_neighborhood

            names = [
                x for x, relative in zip(self._parameters, is_relative, strict=False) if relative
            ]
            self.neighborhood = find_neighborhood(self._kernel.py_func, names)
        if len(self.neighborhood) != ranks[0]:
            problem = f"{len(self.neighborhood)} dimensional neighborhood specified"
            raise NumbaValueError(f"{problem} for {ranks[0]} dimensional input array")
        if is_relative not in self._sweeps:
            function = _sweep(self._kernel, is_relative, self.neighborhood, self._cval)
            function.__name__, function.__module__ = self._kernel.__name__, self.__module__
            self._sweeps.setdefault(is_relative, Dispatcher(function, None, {"inline": "always"}))
        return self._sweeps[is_relative]

    def __call__(self, *arguments: Any, out: Any = None) -> Any:
        ranks = [each.ndim if isinstance(each, np.ndarray) else None for each in arguments]
        return self._sweep_for(ranks)(*arguments, out=out)

    def _answer(self, question: Question) -> Implementation | str:
        ranks: Any = [form[2] if kind_of(form) == "array" else None for form in question[0]]
        try:
            return self._sweep_for(ranks)._answer(question)
        except Exception as error:
            return str(error)

    def _identify(self) -> str:
        return self._kernel._identify()
