"""The types of arrays and of their elements."""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_compiler.ir.scalars import GLOBAL, INT64, Scalar
from prelit_compiler.types.base import Type
from prelit_compiler.types.numbers import NUMBERS, Number
from prelit_compiler.types.objects import REFERENCE, Reference


class Struct(Type):
    """An element of a structured dtype: a pointer into its array."""

    def __init__(self, description: Any, space: Scalar = GLOBAL) -> None:
        super().__init__(("struct", description, space), np.void, [space])
        self.description = description
        self.size: int = description[0]
        self.fields = {name: tuple(details) for name, *details in description[1]}

    def __str__(self) -> str:
        return f"struct({', '.join(self.fields)})"


Element = Number | Reference | Struct


def element_of(description: Any) -> Element:
    if not isinstance(description, str):
        return Struct(description)
    return REFERENCE if description == "object_" else NUMBERS[description]


def dtype_of(element: Element) -> np.dtype[Any]:
    if not isinstance(element, Struct):
        return element.dtype if isinstance(element, Number) else np.dtype(object)
    fields = element.fields.values()
    layout: Any = {
        "names": list(element.fields),
        "formats": [(dtype_of(element_of(dtype)), shape) for _, shape, dtype in fields],
        "offsets": [offset for offset, _, _ in fields],
        "itemsize": element.size,
    }
    dtype: np.dtype[Any] = np.dtype(layout)
    return dtype


class Array(Type):
    """The leaves are a pointer, the shape and the strides in bytes.

    If `contiguous`, the last stride is the element's size and has no leaf.
    """

    def __init__(self, element: Element, rank: int, contiguous: bool, space: Scalar) -> None:
        self.element = element
        self.rank = rank
        self.contiguous = contiguous and rank > 0
        self.space = space
        scalars = [space] + [INT64] * (2 * rank - self.contiguous)
        super().__init__(("array", element, rank, self.contiguous, space), np.ndarray, scalars)

    def __str__(self) -> str:
        space = "" if self.space == GLOBAL else self.space.name[:-1] + " "
        return f"{space}{self.element}[{', '.join(':' * self.rank)}]"
