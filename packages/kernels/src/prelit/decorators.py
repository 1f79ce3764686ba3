"""`@kernel`, `@function` and `@overload`."""

from __future__ import annotations

import copyreg
import sys
import typing
from collections.abc import Callable, Sequence
from functools import update_wrapper
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, TypeVar

from prelit.backends import Backend
from prelit.dispatch import Dispatcher
from prelit.dispatch.call import Call, choose_backend
from prelit_abi.describe import wrapped_attribute
from prelit_cache.images import PRECOMPILE_FOLDER

if TYPE_CHECKING:
    from prelit.reflection import Compiled

    Sizes = SupportsIndex | Sequence[SupportsIndex]
    F = TypeVar("F", bound=Callable[..., Any])


def backend_for(call: Call) -> Backend:
    """Choose the back-end for a launch that no plan serves. `prelit precompile` records it."""
    if PRECOMPILE_FOLDER:
        from prelit.precompiling.recorder import recorder

        recorder().record(call)
    _support_threadpoolctl()
    return choose_backend(call)


def _support_autoreload() -> None:
    if extension := sys.modules.get("IPython.extensions.autoreload"):
        from prelit.autoreload import register

        register(extension)


def _support_threadpoolctl() -> None:
    if hasattr(module := sys.modules.get("threadpoolctl"), "register"):  # since its version 3.2
        from prelit.runtime.thread_limits import register

        register(module)


def _reduce_methods(owner: Any) -> Any:
    from prelit.pickling import reduce_methods  # which imports cloudpickle

    return reduce_methods(owner)


def _hide_own_frames(error: Exception) -> None:
    from prelit.tracebacks import hide_own_frames  # a launch that succeeds does not import it

    hide_own_frames(error)


class Launchable(Dispatcher):
    """What kernels and sequential functions have in common."""

    def __init__(self, function: Callable[..., Any], fastmath: bool, boundscheck: bool) -> None:
        if not isinstance(function, FunctionType):
            raise TypeError(f"prelit compiles Python functions, not {function!r}")
        code = function.__code__
        end = code.co_argcount + code.co_kwonlyargcount
        for name in code.co_varnames[code.co_posonlyargcount : end]:
            if name in self._convention:
                raise TypeError(
                    f"{code.co_name}() cannot have a parameter `{name}`: launches use it"
                )
        update_wrapper(self, function, updated=())  # type: ignore[arg-type]
        super().__init__(function, fastmath, boundscheck)
        _support_autoreload()
        _support_threadpoolctl()

    def compile(
        self,
        /,
        *arguments: Any,
        ndrange: Sizes | None = None,
        workgroup: Sizes | None = None,
        target: str | None = None,
        **keywords: Any,
    ) -> Compiled:
        """Compile for these arguments without running, to look at the code and the remarks.

        `target` is a name such as "cpu:aarch64" or "cuda", and by default this machine's CPU.
        The result's `remarks` list the lines that may be slow. Its `code(stage)` returns the
        "typed", "llvm" or "native" code as text, and its `binary` is what a back-end would load.
        """
        from prelit.reflection import Compiled

        try:
            return Compiled(Call(self, arguments, keywords, ndrange, workgroup), target or "cpu")
        except Exception as error:
            _hide_own_frames(error)
            raise

    def __reduce__(self) -> Any:
        from prelit.pickling import reduce

        return reduce(self)

    def __copy__(self) -> Self:
        return self  # as for a function

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        """In a class, bind as a function does."""
        return self if instance is None else MethodType(self, instance)  # type: ignore[arg-type]

    def __repr__(self) -> str:
        return f"<prelit.{type(self).__name__.lower()} {self.function.__qualname__}>"


class Kernel(Launchable):
    """A function that runs once for each work-item of a range."""

    sequential = False

    def __call__(
        self,
        /,
        *arguments: Any,
        ndrange: Sizes | None = None,
        workgroup: Sizes | None = None,
        backend: str | Backend | None = None,
        **keywords: Any,
    ) -> None:
        """Run once for each work-item of `ndrange`, in groups of the shape `workgroup`.

        The arrays choose the back-end, unless `backend` names one.
        """
        plans = self._plans
        if self._run_plans(plans, ndrange, workgroup, backend, *arguments, **keywords) is plans:
            call = Call(self, arguments, keywords, ndrange, workgroup, backend)
            try:
                backend_for(call).launch(call)
            except Exception as error:
                _hide_own_frames(error)
                raise

    _convention = __call__, "ndrange", "workgroup", "backend"


class Function(Launchable):
    """Sequential code that returns values. In a kernel it is an ordinary helper."""

    sequential = True

    def __call__(
        self, /, *arguments: Any, backend: str | Backend | None = None, **keywords: Any
    ) -> Any:
        """Run once, compiled, and return the result."""
        plans = self._plans
        result = self._run_plans(plans, None, None, backend, *arguments, **keywords)
        if result is plans:
            call = Call(self, arguments, keywords, backend=backend)
            try:
                return backend_for(call).launch(call)
            except Exception as error:
                _hide_own_frames(error)
                raise
        return result

    _convention = __call__, None, None, "backend"


@typing.overload
def kernel(function: Callable[..., Any], /) -> Kernel: ...
@typing.overload
def kernel(
    *, fastmath: bool = False, boundscheck: bool = True
) -> Callable[[Callable[..., Any]], Kernel]: ...
def kernel(function: Any = None, /, *, fastmath: bool = False, boundscheck: bool = True) -> Any:
    """Make a kernel, launched as `k(*arguments, ndrange=..., workgroup=None, backend=None)`.

    `fastmath` allows fusing, reordering and approximating float operations. Without
    `boundscheck`, an index out of bounds reads or overwrites other memory.
    """
    if function is None:
        return lambda function: Kernel(function, fastmath, boundscheck)
    return Kernel(function, fastmath, boundscheck)


@typing.overload
def function(function: Callable[..., Any], /) -> Function: ...
@typing.overload
def function(
    *, fastmath: bool = False, boundscheck: bool = True
) -> Callable[[Callable[..., Any]], Function]: ...
def function(function: Any = None, /, *, fastmath: bool = False, boundscheck: bool = True) -> Any:
    """Compile sequential code that returns numbers, tuples or records. Options are a kernel's."""
    if function is None:
        return lambda function: Function(function, fastmath, boundscheck)
    return Function(function, fastmath, boundscheck)


def overload(
    function: Callable[..., Any], *argument_classes: type, backend: str | None = None
) -> Callable[[F], F]:
    """Use the decorated function wherever a kernel calls `function` on arguments of these classes.

    With `backend`, the method applies on that back-end alone.
    """
    if not callable(function):
        raise TypeError(f"overload() takes the function to extend first, not {function!r}")
    for cls in argument_classes:
        if not isinstance(cls, type):
            raise TypeError(f"overload() takes a class for each argument, not {cls!r}")
    if backend is not None:
        if not isinstance(backend, str):
            raise TypeError(f"overload() takes the name of a back-end, not {backend!r}")
        from prelit.backend_names import check_backend_name

        check_backend_name(backend)
    if attribute := wrapped_attribute(function):  # kernels call what it decorates
        function = getattr(function, attribute)
    _support_autoreload()
    from prelit.overloads import MethodOwner, add_method

    copyreg.pickle(MethodOwner, _reduce_methods)

    def register(implementation: F) -> F:
        if not isinstance(implementation, FunctionType):
            raise TypeError(f"@overload decorates a Python function, not {implementation!r}")
        add_method(backend, function, argument_classes, implementation, sys._getframe(1).f_globals)
        return implementation

    return register
