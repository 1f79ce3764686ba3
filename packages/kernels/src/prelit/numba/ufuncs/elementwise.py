"""What `vectorize` returns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from prelit.numba.dispatcher import Dispatcher
from prelit.numba.ufuncs import loops, methods
from prelit.numba.ufuncs.base import Ufunc, dtype_named
from prelit.numba.ufuncs.real_ufuncs import Loop
from prelit_abi.numba.forms import form_of_dtype, kind_of, show_form
from prelit_abi.numba.implementations import Implementation, Question
from prelit_abi.numba.overloads import OVERLOADS

#: The names of the inputs' dtypes, and of the output's unless it is to be inferred.
Signature = tuple[tuple[str, ...], str | None]


class DUFunc(Ufunc):
    nout = 1

    def __init__(
        self,
        py_func: Any,
        identity: Any = None,
        cache: bool = False,
        targetoptions: Mapping[str, Any] | None = None,
        is_parallel: bool = False,
    ) -> None:
        super().__init__(py_func, identity, targetoptions, is_parallel)
        self.nin = self._dispatcher.py_func.__code__.co_argcount
        self._kernels: dict[Signature, Dispatcher] = {}

    def _checked(self, signature: Any) -> Signature:
        from prelit.numba.signatures import normalize_signature

        arguments, result = normalize_signature(signature)
        if len(arguments) != self.nin:
            raise TypeError(f"{self.__name__}() has {self.nin} inputs, unlike {signature}")
        return tuple(dtype_named(x.form) for x in arguments), result and dtype_named(result.form)

    def _dtypes(self, signature: Signature) -> tuple[np.dtype[Any], ...]:
        inputs, output = signature
        if output is None and self._dispatcher.targetoptions.get("forceobj"):
            raise TypeError("return type must be specified for object mode")
        output = output or dtype_named(self._dispatcher.result_for(inputs))
        return tuple(map(np.dtype, (*inputs, output)))

    def _loop(self, signature: Signature) -> Loop:
        dtypes = self._dtypes(signature)
        classes, sizes = tuple(x.type for x in dtypes), tuple(x.itemsize for x in dtypes)
        ways = [(sizes, self._is_parallel), (None, self._is_parallel), (None, False)]
        versions = [
            self._version(loops.elementwise_loop, classes, *way, is_parallel=way[1])
            for way in dict.fromkeys(ways)
        ]
        return dtypes, versions

    def _add_for(self, method: str, operands: Sequence[Any], keywords: Mapping[str, Any]) -> bool:
        if method in ("reduce", "accumulate", "reduceat"):
            operands = [*operands[:1]] * self.nin
        elif method == "at":
            operands = [*operands[:1], *operands[2:]]
        if len(operands) < self.nin:
            raise TypeError(f"{self.__name__}() takes {self.nin} inputs, not {len(operands)}")
        dtypes = [np.asarray(each).dtype.newbyteorder("=") for each in operands[: self.nin]]
        inputs = tuple(dtype_named(form_of_dtype(each)) for each in dtypes)
        if inputs in dict(self._signatures):
            return False
        self._dtypes((inputs, None))  # a failure to compile must leave no loop behind
        self._signatures.append((inputs, None))
        self._ufunc = None
        return True

    # Compiled callers

    def _answer(self, question: Question) -> Implementation | str:
        given, named = question
        if named or len(given) not in (self.nin, self.nin + 1):
            return f"{self.__name__}() takes {self.nin} inputs and an output, all by position"
        elements = tuple(x[1] if kind_of(x) == "array" else x for x in given[: self.nin])
        kernel = self._kernel_for(elements)
        if isinstance(kernel, str):
            return kernel
        if elements == given:
            return kernel._answer(question)
        return self._call_for(loops.elementwise_call, kernel, self.nin)

    def _kernel_for(self, elements: tuple[Any, ...]) -> Dispatcher | str:
        """Only declared loops count, so that the answer does not depend on earlier calls."""
        if not self._frozen:
            return self._dispatcher
        for signature in self._signatures if all(isinstance(x, str) for x in elements) else ():
            if all(map(_casts_to, elements, signature[0])):
                if signature not in self._kernels:
                    self._kernels[signature] = self._dispatcher.with_signature(*signature)
                return self._kernels[signature]
        return f"{self.__name__}() has no loop for ({', '.join(map(show_form, elements))})"

    def __repr__(self) -> str:
        return f"<numba._DUFunc {self.__name__!r}>"


def _casts_to(given: str, wanted: str) -> bool:
    """In compiled code, any integer may become a float."""
    is_to_float = np.dtype(given).kind in "iu" and np.dtype(wanted).kind in "fc"
    return is_to_float or bool(np.can_cast(given, wanted))


def _method(name: str, question: Question, _: bool) -> Implementation | str | None:
    (receiver, array, *_others), _named = question
    ufunc = receiver[1]
    if not isinstance(ufunc, DUFunc):
        return None
    if kind_of(array) not in ("array", "list", "tuple"):
        return 'The first argument "array" must be array-like'
    kernel = ufunc._kernel_for((array[1],) * ufunc.nin)
    if isinstance(kernel, str):
        return kernel
    if name == "at":
        return ufunc._call_for(methods.at_call, kernel, ufunc.nin)
    if ufunc.nin != 2:
        return f"{name} is only supported for binary functions"
    if name == "reduceat":
        return ufunc._call_for(methods.reduceat_call, kernel)
    identity = None if ufunc._identity == "reorderable" else ufunc._identity
    details = identity, ufunc._identity is not None, ufunc.__name__
    return ufunc._call_for(methods.reduce_call, kernel, *details)


for _name in ("at", "reduce", "reduceat"):
    OVERLOADS.add(("object", getattr(Ufunc, _name)), partial(_method, _name))
