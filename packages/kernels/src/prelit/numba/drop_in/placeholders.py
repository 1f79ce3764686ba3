"""Placeholders for the parts of Numba that the drop-in lacks: CUDA, and its compiler's internals.

A library may import, subclass and register with these and still work, if the program never reaches
that part of it. So a placeholder raises only when it is used, and then names the feature.
"""

from __future__ import annotations

from collections.abc import Callable
from types import FunctionType
from typing import Any, NoReturn

from prelit.numba.drop_in.redirection import is_within
from prelit.numba.freezing import LOWERED
from prelit_abi.numba.forms import REFUSED_CLASSES
from prelit_abi.numba.implementations import Question, Specialiser
from prelit_cache.images import PRECOMPILE_FOLDER

#: The functions that modules call as they are imported, to tell Numba's compiler of something.
_REGISTRARS = """
    box infer infer_getattr infer_global lower lower_builtin lower_cast lower_constant lower_getattr
    lower_getattr_generic lower_setattr lower_setattr_generic make_attribute_wrapper reflect
    register register_default register_model register_pass register_rewrite type_callable unbox
"""


class Placeholder(Specialiser):
    """Refuses to be called, from Python and from compiled code."""

    def __init__(self, feature: str) -> None:
        self._feature = feature

    def _answer(self, question: Question) -> str:
        return self._problem()

    def _identify(self) -> str:
        return self._feature

    def _problem(self) -> str:
        if self._feature.startswith("numba.cuda"):
            advice = "write a prelit kernel to use a GPU"
        else:
            advice = "it is not part of the interface that the drop-in has"
        return (
            f"prelit.numba does not support {self._feature}; {advice}, or leave this package to "
            "Numba with prelit.numba.install([the other packages])"
        )

    def _refuse(self) -> NoReturn:
        from prelit.numba.errors import UnsupportedError

        error = UnsupportedError(self._problem())
        if PRECOMPILE_FOLDER:
            from prelit.numba.ahead_of_time.observer import observer

            observer().note_use(error)
        raise error

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        self._refuse()

    def __iter__(self) -> NoReturn:
        self._refuse()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "py_func":  # by which tools recognise other things
            raise AttributeError(
                f"{name!r}: {self._problem()}" if "_feature" in vars(self) else name
            )
        return placeholder(f"{self._feature}.{name}")

    def __getitem__(self, key: object) -> Placeholder:
        """For annotations, and for `kernel[blocks, threads]`."""
        return self

    def __or__(self, other: object) -> Any:
        """No value is an instance of it, so it adds nothing to a union."""
        return other

    __ror__ = __or__

    def __instancecheck__(self, value: object) -> bool:
        return False

    def __subclasscheck__(self, cls: type) -> bool:
        return False

    def __mro_entries__(self, bases: object) -> tuple[type]:
        """A class can derive from it, but has no instances."""
        name = self._feature.rpartition(".")[2]
        return (type(name, (), {"__new__": lambda *_, **__: self._refuse()}),)

    def __repr__(self) -> str:
        return f"<{self._feature}, which prelit.numba does not support>"


class _Registrar(Placeholder):
    """Accepts a registration. What it was about is refused when compiled code meets it."""

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        subject = arguments[0] if arguments else None
        if isinstance(subject, type) and self._feature.endswith("typeof_impl.register"):
            feature = self._feature.removesuffix(".register")
            REFUSED_CLASSES[subject] = f"whose type comes from {feature}, which prelit.numba lacks"
        # One of NumPy's is lowered only for the program's own types, which are refused anyway.
        if isinstance(subject, FunctionType) and not is_within(subject.__module__, "numpy"):
            LOWERED[subject] = Placeholder(f"{self._feature}, which defines `{subject.__name__}`")
        is_decorating = self._feature.rpartition(".")[2] in ("infer", "infer_getattr")
        return subject if is_decorating else _unchanged


def _unchanged(definition: Any) -> Any:
    return definition


def placeholder(feature: str) -> Placeholder:
    is_registrar = feature.rpartition(".")[2] in _REGISTRARS.split()
    return _Registrar(feature) if is_registrar else Placeholder(feature)


def placeholders_for(module: str, names: str) -> Callable[[str], Placeholder]:
    """A `__getattr__` for one of our modules, whose counterpart in Numba has these names too."""

    def look_up(name: str) -> Placeholder:
        if name not in names.split():
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return placeholder(f"{module}.{name}")

    return look_up
