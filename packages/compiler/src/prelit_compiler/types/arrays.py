"""The types of arrays and of their elements."""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_abi.boundary import build_dtype
from prelit_compiler.ir.scalars import GLOBAL, INT64, OWNER, Scalar
from prelit_compiler.types.base import Type
from prelit_compiler.types.numbers import NUMBERS, Number
from prelit_compiler.types.objects import REFERENCE, Reference


class Struct(Type):
    """An element of a structured dtype: a pointer into its array, and perhaps that one's owner."""

    def __init__(self, description: Any, space: Scalar = GLOBAL, is_owned: bool = False) -> None:
        scalars = [space, OWNER] if is_owned else [space]
        super().__init__(("struct", description, space, is_owned), np.void, scalars)
        self.is_owned = is_owned
        self.description = description
        self.size: int = description[0]
        self.fields = {name: tuple(details) for name, *details in description[1]}

    def __str__(self) -> str:
        return f"struct({', '.join(self.fields)})"


class Text(Type):
    """An element of an "S" or a "U" dtype. No value has this type: reading one makes a string."""

    def __init__(self, name: str) -> None:
        self.dtype: np.dtype[Any] = np.dtype(name)
        self.size: int = self.dtype.itemsize
        super().__init__(("text", name), self.dtype.type, [])

    def __str__(self) -> str:
        return self.dtype.str[1:]


Element = Number | Reference | Struct | Text


def element_of(description: Any) -> Element:
    if not isinstance(description, str):
        return Struct(description)
    if description[0] in "SU":
        return Text(description)
    return REFERENCE if description == "object_" else NUMBERS[description]


def dtype_of(element: Element) -> np.dtype[Any]:
    if isinstance(element, Struct):
        return build_dtype(element.description)
    return element.dtype if isinstance(element, Number | Text) else np.dtype(object)


class Array(Type):
    """The leaves are a pointer, the shape and the strides in bytes.

    If `contiguous`, the last stride is the element's size and has no leaf. If it `is_owned`, a last
    leaf keeps its memory alive; see `prelit_abi.heap`. The arrays that a kernel is given need none.
    One that `is_read_only` comes from `np.broadcast_to` or the like, on at least one path. Whether
    an argument may be written is not in its type: the launch checks that.
    """

    def __init__(
        self,
        element: Element,
        rank: int,
        contiguous: bool,
        space: Scalar,
        is_owned: bool = False,
        is_read_only: bool = False,
    ) -> None:
        self.element = element
        self.rank = rank
        self.contiguous = contiguous and rank > 0
        self.space = space
        scalars = [space] + [INT64] * (2 * rank - self.contiguous)
        self.is_owned, self.is_read_only = is_owned, is_read_only
        key = "array", element, rank, self.contiguous, space, is_owned, is_read_only
        super().__init__(key, np.ndarray, [*scalars, OWNER] if is_owned else scalars)

    def __str__(self) -> str:
        space = "" if self.space == GLOBAL else self.space.name[:-1] + " "
        return f"{space}{self.element}[{', '.join(':' * self.rank)}]"
