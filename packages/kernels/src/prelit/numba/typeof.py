"""The Numba type of a value, a dtype or an annotation, and the dtype of a Numba type."""

from __future__ import annotations

import typing
from collections.abc import Callable
from types import UnionType
from typing import Any

import numpy as np

from prelit.numba import errors, types
from prelit.numba.arguments import may_be_of_c, plain
from prelit_abi.describe import Unsupported
from prelit_abi.numba.forms import form_of
from prelit_abi.numba.handles import compiled_as
from prelit_abi.numba.implementations import Specialiser


@compiled_as("typeof")
def typeof(val: Any, purpose: Any = None) -> types.Type:
    # A dispatcher has this attribute for Numba itself.
    own = None if isinstance(val, Specialiser) else getattr(val, "_numba_type_", None)
    if isinstance(own, types.Type):
        return own
    if isinstance(val, np.ndarray) and not val.flags.aligned:
        aligned: Any = typeof(np.empty_like(val))
        return types.Array(
            aligned.dtype, val.ndim, aligned.layout, not val.flags.writeable, None, False
        )
    if type(val) in (list, set) and not val:
        raise ValueError(f"Cannot type empty {type(val).__name__}")
    try:
        is_of_c = may_be_of_c(val) and not isinstance(val, Specialiser)
        found = types.from_form(form_of(plain(val) if is_of_c else val))
    except Unsupported as error:
        raise ValueError(f"Cannot determine Numba type of {type(val)}: it is {error}") from None
    return found.copy(reflected=True) if isinstance(found, types.List | types.Set) else found


def from_dtype(dtype: Any) -> types.Type:
    if isinstance(dtype, type) and issubclass(dtype, np.generic):
        dtype = np.dtype(dtype)
    if not isinstance(dtype, np.dtype):
        raise errors.NumbaNotImplementedError(f"{dtype!r} is not a dtype")
    return types.type_of_dtype(dtype)


def as_dtype(nbtype: Any) -> np.dtype[Any]:
    return types.dtype_of_type(nbtype)


class _TypesOfAnnotations:
    """`as_numba_type(list[int])` is `ListType(int64)`. Programs may register more classes."""

    def __init__(self) -> None:
        self.lookup: dict[Any, types.Type] = {
            bool: types.boolean,
            int: types.int64,
            float: types.float64,
            complex: types.complex128,
            str: types.unicode_type,
            type(None): types.none,
        }

    def register(self, py_type: Any, numba_type: types.Type) -> None:
        self.lookup[py_type] = numba_type

    def try_infer(self, py_type: Any) -> types.Type | None:
        if isinstance(py_type, types.Type):
            return py_type
        origin, arguments = typing.get_origin(py_type), typing.get_args(py_type)
        if origin is typing.Union or origin is UnionType:
            return self._optional(arguments)
        if origin in _GENERICS:
            return _GENERICS[origin](*map(self.infer, arguments))
        if isinstance(py_type, type) and issubclass(py_type, np.number | np.bool_):
            return from_dtype(py_type)
        return self.lookup.get(py_type)

    def infer(self, py_type: Any) -> types.Type:
        found = self.try_infer(py_type)
        if found is None:
            raise errors.TypingError(f"Cannot infer Numba type of Python type {py_type}")
        return found

    __call__ = infer

    def _optional(self, alternatives: tuple[Any, ...]) -> types.Type:
        others = [each for each in alternatives if each is not type(None)]
        if len(others) != 1:
            raise errors.TypingError("Cannot type Union that is not an Optional of one type")
        return types.Optional(self.infer(others[0]))


_GENERICS: dict[Any, Callable[..., types.Type]] = {
    list: types.ListType,
    dict: types.DictType,
    set: types.Set,
    tuple: lambda *items: types.BaseTuple.from_types(items),
}

as_numba_type = _TypesOfAnnotations()
