"""What the results of `vectorize` and `guvectorize` share: a real ufunc, made when it is needed."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import update_wrapper
from types import FunctionType
from typing import Any

import numpy as np

from prelit.numba.dispatcher import Dispatcher
from prelit.numba.freezing import Snapshot
from prelit.numba.ufuncs.real_ufuncs import IDENTITIES, Loop, make_ufunc
from prelit.runtime.loader import compile_lock
from prelit_abi.numba.implementations import Implementation, NumbaOptions, Specialiser

_FORWARDED = "identity", "nargs", "ntypes", "types", "resolve_dtypes"


class Ufunc(Specialiser):
    """A subclass says what its loops are."""

    __name__: str
    nin: int
    nout: int
    signature: str | None = None

    def __init__(
        self,
        py_func: Any,
        identity: Any,
        targetoptions: Mapping[str, Any] | None,
        is_parallel: bool,
    ) -> None:
        if identity not in IDENTITIES:
            raise ValueError(f"Invalid identity value {identity!r}")
        options = {"error_model": "numpy", **(targetoptions or {})}
        variables = options.pop("locals", None)
        py_func = getattr(py_func, "py_func", py_func)
        self._dispatcher = Dispatcher(py_func, variables, options)
        update_wrapper(self, py_func)
        self._identity, self._is_parallel = identity, is_parallel
        self._written: Sequence[int] = ()
        #: Whether it takes only the signatures that it has.
        self._frozen = False
        self._signatures: list[Any] = []
        self._loops: list[Loop] = []
        self._ufunc: np.ufunc | None = None
        self._calls: dict[object, Implementation] = {}

    def add(self, sig: Any) -> None:
        """Add a loop, which is compiled when it first runs."""
        if self._frozen:
            raise RuntimeError(f"compilation disabled for {self}")
        if not self._signatures:
            self._dispatcher.freeze()
        self._signatures.append(self._checked(sig))
        self._ufunc = None

    def disable_compile(self) -> None:
        self._frozen = True

    @property
    def ufunc(self) -> np.ufunc:
        if ufunc := self._ufunc:
            return ufunc
        with compile_lock():
            if self._ufunc is None:
                self._loops += map(self._loop, self._signatures[len(self._loops) :])
                counts = self.nin, self.nout
                self._ufunc = make_ufunc(
                    self, counts, self._loops, self._identity, self.signature, self._written
                )
            return self._ufunc

    def _checked(self, signature: Any) -> Any:
        raise NotImplementedError

    def _loop(self, signature: Any) -> Loop:
        raise NotImplementedError

    def _add_for(self, method: str, operands: Sequence[Any], keywords: Mapping[str, Any]) -> bool:
        """Add the loop that NumPy has not found, and return whether it is new."""
        raise NotImplementedError

    def _run(self, method: str, operands: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        out = keywords.get("out", ())
        for each in (*operands, *out) if type(out) is tuple else (*operands, out):
            if type(each) is not np.ndarray and _overrides(each):
                return self._hand_over(method, operands, keywords)
        if not self._signatures and not self._frozen:
            with compile_lock():
                if not self._signatures:
                    self._add_for(method, operands, keywords)
        while True:
            ufunc = self.ufunc
            try:
                return getattr(ufunc, method)(*operands, **keywords)
            except TypeError as error:
                lacks_loop = "not supported for the input" in str(error) or "loop" in str(error)
                if self._frozen or not lacks_loop:
                    raise
                with compile_lock():  # another thread may have added the loop meanwhile
                    if self._ufunc is ufunc and not self._add_for(method, operands, keywords):
                        raise

    def _hand_over(self, method: str, operands: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """Let xarray, Dask and the like call this object, which pickles and can add loops."""
        if method == "__call__" and len(operands) > self.nin:
            operands, keywords = operands[: self.nin], keywords | {"out": operands[self.nin :]}
        if "out" in keywords and type(keywords["out"]) is not tuple:
            keywords["out"] = (keywords["out"],)
        owners = list(filter(_overrides, (*operands, *keywords.get("out", ()))))
        for each in sorted(owners, key=lambda x: -sum(isinstance(x, type(y)) for y in owners)):
            if type(each).__array_ufunc__ is None:
                break
            result = each.__array_ufunc__(self, method, *operands, **keywords)
            if result is not NotImplemented:
                return result
        names = ", ".join(type(each).__name__ for each in owners)
        raise TypeError(
            f"operand type(s) all returned NotImplemented from __array_ufunc__: {names}"
        )

    def __call__(self, *operands: Any, **keywords: Any) -> Any:
        return self._run("__call__", operands, keywords)

    def reduce(self, *operands: Any, **keywords: Any) -> Any:
        return self._run("reduce", operands, keywords)

    def accumulate(self, *operands: Any, **keywords: Any) -> Any:
        return self._run("accumulate", operands, keywords)

    def reduceat(self, *operands: Any, **keywords: Any) -> Any:
        return self._run("reduceat", operands, keywords)

    def outer(self, *operands: Any, **keywords: Any) -> Any:
        return self._run("outer", operands, keywords)

    def at(self, *operands: Any, **keywords: Any) -> Any:
        return self._run("at", operands, keywords)

    def __getattr__(self, name: str) -> Any:
        if name not in _FORWARDED:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self.ufunc, name)

    def _version(self, make: Callable[..., Any], *details: Any, is_parallel: bool) -> Dispatcher:
        """`make` gives the function, which is to go by the kernel's name."""
        kernel = self._dispatcher
        key = f"{kernel.py_func.__qualname__} {details}"
        function = make(kernel, *details, key)
        function.__name__, function.__module__ = kernel.__name__, kernel.py_func.__module__
        function.__qualname__ = f"{kernel.py_func.__qualname__}.<loop>"
        in_python = kernel.targetoptions.get("forceobj", False)
        options = {"boundscheck": False, "parallel": is_parallel, "forceobj": in_python}
        return Dispatcher(function, None, options)

    def _call_for(self, make: Callable[..., FunctionType], *details: Any) -> Implementation:
        """What compiled callers get."""
        if (key := (make, *details)) not in self._calls:
            options = NumbaOptions.of(parallel=None)
            self._calls[key] = Implementation((Snapshot(make(*details)).function, options))
        return self._calls[key]

    def _identify(self) -> str:
        return self._dispatcher._identify()

    def __reduce__(self) -> Any:
        from prelit.pickling import is_importable

        if is_importable(self):
            return self.__qualname__
        made = "_loops", "_ufunc", "_calls", "_kernels", "__wrapped__"
        return _restore, (type(self), {k: x for k, x in vars(self).items() if k not in made})


def _restore(cls: type[Ufunc], state: dict[str, Any]) -> Ufunc:
    ufunc = object.__new__(cls)
    vars(ufunc).update(state, _loops=[], _ufunc=None, _calls={}, _kernels={})
    ufunc.__wrapped__ = ufunc._dispatcher.py_func  # type: ignore[attr-defined]
    return ufunc


def _overrides(operand: object) -> bool:
    usual = np.ndarray.__array_ufunc__
    return getattr(type(operand), "__array_ufunc__", usual) is not usual


def dtype_named(form: Any) -> str:
    """The name of an operand's dtype, which must be a number's."""
    if not isinstance(form, str) or np.dtype(form).kind not in "biufc":
        from prelit.numba.errors import TypingError
        from prelit_abi.numba.forms import show_form

        raise TypingError(f"prelit.numba's ufuncs take numbers, not {show_form(form)}")
    return form
