"""What `guvectorize` returns."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from prelit.numba.ufuncs import loops
from prelit.numba.ufuncs.base import Ufunc, dtype_named
from prelit.numba.ufuncs.real_ufuncs import Loop
from prelit.runtime.loader import compile_lock
from prelit_abi.numba.forms import form_of_dtype, kind_of
from prelit_abi.numba.implementations import Implementation, Question

#: For each operand, the name of its dtype and the rank that the kernel takes it with.
Signature = tuple[tuple[str, ...], tuple[int, ...]]

_OPERAND = r"\((?:\w+(?:,\w+)*,?)?\)"
_SIDE = rf"(?:{_OPERAND}(?:,{_OPERAND})*,?)?"


class GUFunc(Ufunc):
    def __init__(
        self,
        py_func: Any,
        signature: str,
        identity: Any = None,
        targetoptions: Mapping[str, Any] | None = None,
        writable_args: Sequence[int | str] = (),
        is_parallel: bool = False,
    ) -> None:
        super().__init__(py_func, identity, targetoptions, is_parallel)
        inputs, outputs = _parse(signature)
        self.nin, self.nout = len(inputs), len(outputs)
        self.signature = "->".join(map(_spell, filter(None, (inputs, outputs))))
        names = list(dict.fromkeys(name for each in inputs for name in each))
        #: For each operand, the numbers of its core sizes.
        self._axes = tuple(tuple(map(names.index, each)) for each in inputs + outputs)
        self._size_count = len(names)
        self._written = list(map(self._position_of, writable_args))

    @property
    def is_dynamic(self) -> bool:
        return not self._frozen

    def _position_of(self, argument: int | str) -> int:
        code = self._dispatcher.py_func.__code__
        parameters = code.co_varnames[: self.nin]
        if argument not in parameters and argument not in range(self.nin):
            problem = f"Specified writable arg {argument} not found in arg list {list(parameters)}"
            raise RuntimeError(f"{problem} for function {self.__qualname__}")
        return parameters.index(argument) if isinstance(argument, str) else argument

    def _checked(self, signature: Any) -> Signature:
        from prelit.numba.signatures import normalize_signature

        arguments, result = normalize_signature(signature)
        if result is not None and result.form != ("none",):
            raise TypeError(f"guvectorized functions cannot return values: signature {signature}")
        if len(arguments) != len(self._axes):
            raise TypeError(f"{signature} does not have a type for each of {self.signature}")
        forms = [each.form for each in arguments]
        ranks = tuple(form[2] if kind_of(form) == "array" else 0 for form in forms)
        for position, (rank, axes) in enumerate(zip(ranks, self._axes, strict=True)):
            if rank != len(axes) and (axes or rank > 1):
                raise TypeError(f"type and shape signature mismatch for arg #{position + 1}")
        return tuple(dtype_named(x[1] if kind_of(x) == "array" else x) for x in forms), ranks

    def _loop(self, signature: Signature) -> Loop:
        names, ranks = signature
        dtypes = list(map(np.dtype, names))
        details = tuple(each.type for each in dtypes), self._axes, ranks
        versions = [
            self._version(loops.generalized_loop, *details, sizes, is_parallel=self._is_parallel)
            for sizes in (tuple(each.itemsize for each in dtypes), None)
        ]
        return dtypes, versions

    def _usual_ranks(self) -> tuple[int, ...]:
        """A scalar output can only be written as an array."""
        return tuple(len(x) or int(k >= self.nin) for k, x in enumerate(self._axes))

    def _run(self, method: str, operands: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """Without signatures, the outputs' dtypes choose the loop as much as the inputs' do."""
        if not self._frozen and method == "__call__":
            out = keywords.get("out", ())
            given = (*operands, *(out if type(out) is tuple else (out,)))
            if len(given) < len(self._axes):
                raise TypeError(
                    f"Too few arguments for function {self.__name__!r}. Note that the pattern "
                    "`out = gufunc(Arg1, Arg2, ..., ArgN)` is not allowed. "
                    "Use `gufunc(Arg1, Arg2, ..., ArgN, out) instead."
                )
            dtypes = [getattr(x, "dtype", None) or np.asarray(x).dtype for x in given]
            names = tuple(dtype_named(form_of_dtype(each.newbyteorder("="))) for each in dtypes)
            if (signature := (names, self._usual_ranks())) not in self._signatures:
                with compile_lock():
                    if signature not in self._signatures:
                        self._ufunc = None  # first, so that no thread takes it for the new one
                        self._signatures.append(signature)
            if not keywords.keys() & {"dtype", "signature"}:
                keywords["signature"] = tuple(map(np.dtype, names))
        return super()._run(method, operands, keywords)

    def _add_for(self, method: str, operands: Sequence[Any], keywords: Mapping[str, Any]) -> bool:
        return False

    def _answer(self, question: Question) -> Implementation | str:
        given, named = question
        if named or len(given) != len(self._axes):
            return f"{self.__name__}() takes its {len(self._axes)} inputs and outputs by position"
        for position, (form, axes) in enumerate(zip(given, self._axes, strict=True)):
            if (rank := form[2] if kind_of(form) == "array" else 0) < len(axes):
                side = "Input" if position < self.nin else "Output"
                number = position if position < self.nin else position - self.nin
                return (
                    f"{self.__name__}: {side} operand {number} does not have enough dimensions "
                    f"(has {rank}, gufunc core with signature {self.signature} "
                    f"requires {len(axes)})"
                )
        ranks = self._signatures[0][1] if self._frozen else self._usual_ranks()
        details = self.nin, self._axes, ranks, self._size_count
        return self._call_for(loops.generalized_call, self._dispatcher, *details)

    def __repr__(self) -> str:
        return f"<numba._GUFunc {self.__name__!r}>"


def _parse(layout: str) -> list[list[list[str]]]:
    """The names of the core sizes, for each input and for each output."""
    compact = "".join(layout.split())
    if not re.fullmatch(rf"{_SIDE}(?:->{_SIDE})?", compact):
        raise ValueError(f"bad token in signature {layout!r}; write one as in '(n),()->(n)'")
    inputs, outputs = (
        [re.findall(r"\w+", each) for each in re.findall(_OPERAND, side)]
        for side in compact.partition("->")[::2]
    )
    if unknown := {x for each in outputs for x in each} - {x for each in inputs for x in each}:
        raise NameError(f"undefined output symbols: {','.join(sorted(unknown))}")
    return [inputs, outputs]


def _spell(operands: list[list[str]]) -> str:
    return ",".join(f"({','.join(each)})" for each in operands)
