"""`@kernel` and `@function`."""

from __future__ import annotations

import ctypes
import struct
import sys
from collections.abc import Callable, Sequence
from functools import update_wrapper
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, overload

from prelit.backends import Backend, choose_backend
from prelit.call import Call
from prelit_abi.language import Wrapper

if TYPE_CHECKING:
    from prelit.reflection import Compiled

Sizes = SupportsIndex | Sequence[SupportsIndex]

_PLANS_KEPT = 64


def _no_plans(plans: object, /, *_: object, **__: object) -> Any:
    return plans


def _hide_own_frames(error: Exception) -> None:
    from prelit.tracebacks import hide_own_frames  # a launch that succeeds does not import it

    hide_own_frames(error)


def _class_with_raw_words(name: bytes, count: int) -> type:
    """Slots cannot hold these, as the garbage collector would take them for objects."""
    size = object.__basicsize__ + count * ctypes.sizeof(ctypes.c_void_p)
    no_slots, may_be_a_base = bytes(16), 1 << 10
    addresses = [ctypes.cast(each, ctypes.c_void_p).value for each in (name, no_slots)]  # type: ignore[arg-type]
    make = ctypes.pythonapi["PyType_FromSpec"]
    make.restype = ctypes.py_object
    cls: type = make(struct.pack("PiiIP", addresses[0], size, 0, may_be_a_base, addresses[1]))
    return cls


if TYPE_CHECKING:

    class _NativeEntry: ...

else:
    # The launcher fills these words with an entry that Python then calls in place of `__call__`.
    _NativeEntry = _class_with_raw_words(b"prelit.kernels._NativeEntry", 2)


class _Planned(_NativeEntry):
    __slots__ = ("_plans",)  # in a class of its own, to be the next word, where native code looks


class Launchable(_Planned, Wrapper):
    """A Python function with its compile options and the plans of its recent launches."""

    # Not in `__dict__`, which `functools.wraps` copies from one kernel over another's.
    __slots__ = ("_function", "_last_edges", "_launcher", "_options", "_typed")

    sequential: bool
    #: What the native entry stands for: the method, and its names for range, group and back-end.
    _convention: tuple[Any, ...]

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
        self._function = function
        self._options = bool(fastmath), bool(boundscheck)
        # The launcher runs the first plan whose guards hold, or else returns the plans.
        self._plans: tuple[Any, ...] = ()
        self._launcher: Callable[..., Any] = _no_plans
        self._typed: tuple[object, ...] = ()
        #: Those of the code that was last looked up, to tell which captured numbers change.
        self._last_edges: tuple[Any, ...] = ()
        if extension := sys.modules.get("IPython.extensions.autoreload"):
            from prelit.autoreload import register

            register(extension)

    @property
    def function(self) -> Any:
        """The plain Python function that was decorated. It cannot be replaced."""
        return self._function

    @property
    def fastmath(self) -> bool:
        """Whether float operations may be fused, reordered and approximated."""
        return self._options[0]

    @property
    def boundscheck(self) -> bool:
        """Whether indices are checked."""
        return self._options[1]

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

    def _install(self, launcher: Callable[..., Any], plan: tuple[Any, ...]) -> None:
        """Try `plan` first from now on, in place of one with the same shape (its last item)."""
        others = [each for each in self._plans if each[-1] != plan[-1]]
        self._plans = (plan, *others[: _PLANS_KEPT - 1])
        self._launcher = launcher

    def _keep_typed(self, instance: object) -> None:
        """Keep a compile's typed functions alive, for other signatures and back-ends to share."""
        self._typed = (instance, *self._typed[: _PLANS_KEPT - 1])

    def _forget_typed(self) -> None:
        self._typed = ()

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
        if self._launcher(plans, ndrange, workgroup, backend, *arguments, **keywords) is plans:
            call = Call(self, arguments, keywords, ndrange, workgroup, backend)
            try:
                choose_backend(call).launch(call)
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
        result = self._launcher(plans, None, None, backend, *arguments, **keywords)
        if result is plans:
            call = Call(self, arguments, keywords, backend=backend)
            try:
                return choose_backend(call).launch(call)
            except Exception as error:
                _hide_own_frames(error)
                raise
        return result

    _convention = __call__, None, None, "backend"


@overload
def kernel(function: Callable[..., Any], /) -> Kernel: ...
@overload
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


@overload
def function(function: Callable[..., Any], /) -> Function: ...
@overload
def function(
    *, fastmath: bool = False, boundscheck: bool = True
) -> Callable[[Callable[..., Any]], Function]: ...
def function(function: Any = None, /, *, fastmath: bool = False, boundscheck: bool = True) -> Any:
    """Compile sequential code that returns numbers, tuples or records. Options are a kernel's."""
    if function is None:
        return lambda function: Function(function, fastmath, boundscheck)
    return Function(function, fastmath, boundscheck)
