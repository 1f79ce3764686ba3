"""`cfunc`: a compiled function that C can call."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property, update_wrapper
from importlib import import_module
from typing import Any

from prelit.numba.dispatcher import Dispatcher, note_definition
from prelit.numba.signatures import Signature, normalize_signature
from prelit.numba.unsupported import unsupported
from prelit_abi.numba.foreign import is_c_signature
from prelit_abi.numba.forms import show_form
from prelit_abi.numba.implementations import Question, Specialiser, without_objects


class CFunc(Specialiser):
    """It is compiled, or its code loaded, when its address is first needed."""

    __name__: str
    __qualname__: str
    inspect_llvm = unsupported("CFunc.inspect_llvm")

    def __init__(
        self,
        pyfunc: Callable[..., Any],
        sig: Any,
        locals: Mapping[str, Any] | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        arguments, result = normalize_signature(sig)
        if result is None:
            raise TypeError("C callback needs an explicit return type")
        if (options or {}).get("forceobj"):
            raise NotImplementedError("object mode not allowed in C callbacks")
        update_wrapper(self, pyfunc)
        self._pyfunc, self._sig = pyfunc, Signature(result, arguments)
        self._dispatcher = Dispatcher(pyfunc, locals, options)
        self._dispatcher.declare([self._sig])
        note_definition("cfunc", pyfunc, self)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """As in Numba, this runs the Python function."""
        return self._pyfunc(*arguments, **keywords)

    def __repr__(self) -> str:
        return f"<Numba C callback {self.__qualname__!r}>"

    def __reduce__(self) -> Any:
        from prelit.numba.pickling import reduce_wrapper

        own = self._dispatcher
        return reduce_wrapper(self, CFunc, self._pyfunc, self._sig, own.locals, own.targetoptions)

    @cached_property
    def _numba_form(self) -> Any:
        return self._sig.as_type().form

    def _answer(self, question: Question) -> Any:
        return self._dispatcher._answer(question)

    def _identify(self) -> str:
        return self._dispatcher._identify()

    @cached_property
    def _pointer(self) -> Any:
        from prelit.numba.entries import make_entry

        return make_entry(self, Dispatcher, self._numba_form, is_c_signature(self._numba_form))

    def _entry_for(self, form: Any) -> Any:
        if without_objects(form) != without_objects(self._numba_form):
            return f"mismatch of function types: {self} is no {show_form(form)}"
        return self._pointer

    def compile(self) -> None:
        self._pointer  # noqa: B018

    def enable_caching(self) -> None:
        """Every function is cached already."""

    def signature(self) -> Signature:
        return self._sig

    def __wrapper_address__(self) -> int:
        return self.address

    @property
    def address(self) -> int:
        if not is_c_signature(self._numba_form):
            raise TypeError(f"C can pass only real numbers and pointers to {self}: {self._sig}")
        return int(self._pointer.address)

    _wrapper_address = address

    @property
    def native_name(self) -> str:
        """No linker knows this name, since the code lies in no library."""
        return f"cfunc.{self._pyfunc.__module__}.{self.__qualname__}"

    @cached_property
    def ctypes(self) -> Any:
        from prelit.numba.pointers import ctypes_of_form

        return ctypes_of_form(self._numba_form)(self.address)

    @cached_property
    def cffi(self) -> Any:
        return import_module("cffi").FFI().cast(_in_c(self._numba_form), self.address)


def _in_c(form: Any) -> str:
    match form:
        case ("function", result, *parameters):
            return f"{_in_c(result)} (*)({', '.join(map(_in_c, parameters))})"
        case ("pointer", target):
            return f"{_in_c(target)} *"
        case str():
            return {"bool_": "_Bool", "float32": "float", "float64": "double"}.get(
                form, f"{form}_t"
            )
    return "void"


def cfunc(
    sig: Any,
    locals: Mapping[str, Any] | None = None,
    cache: bool = False,
    pipeline_class: Any = None,
    **options: Any,
) -> Callable[[Callable[..., Any]], CFunc]:
    normalize_signature(sig)
    return lambda function: CFunc(function, sig, locals, options)
