"""The types of values that are made of other values."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from types import FunctionType, GeneratorType, MethodType, NoneType
from typing import Any

import numpy as np

from prelit_compiler.types.base import Type
from prelit_compiler.types.numbers import Number


class Unrolled:
    """The class that methods dispatch on for what `prelit.unroll` returns."""


class Elementwise(np.ndarray[Any, Any]):
    """The same for an array expression, which has the methods of the array that it stands for."""


_COMPOUND_CLASSES: dict[str, type] = {
    "elementwise": Elementwise,
    "tuple": tuple,
    "range": range,
    "slice": slice,
    "text": str,
    "closure": FunctionType,
    "generator": GeneratorType,
    "numba": FunctionType,
    "method": MethodType,
    "enumerate": enumerate,
    "zip": zip,
    "reversed": reversed,
    "unroll": Unrolled,
}


class Compound(Type):
    """Anything made of other values, with their leaves one after another.

    kind        tag                         members
    "record"    the class                   the fields
    "tuple"     `list` after `a, *b = ...`  the items
    "closure"   a `ClosureCode`         its cells, then its defaults
    "generator" the same                    its cells, then its first iterable
    "cell"      a `Variable`                a captured variable's value
    "numba"     its options and signatures  a function in Numba's dialect
    "numba method" its name                 the value that it was looked up on
    "declared function" its type's form     a function that has been given that type
    "numba type" its form                   -
    "method"    -                           the function and its first argument
    "text"      the f-string's pieces       the values to format
    "union"     -                           the position of the alternative that it is, and them all
    "view"      the class to dispatch on    a container, and what else an iterator over it needs
    "constant"  an int                      -
    "elementwise" its function and element  its shape, then the operands
    "maybe"     -                           whether a variable is bound, and its value
    others      -                           the items, or the arguments that made it
    """

    def __init__(self, kind: str, members: Iterable[Type], tag: Any = None) -> None:
        self.kind = kind
        self.members = tuple(members)
        self.tag = tag
        self.depth: int = 1 + max((getattr(each, "depth", 0) for each in self.members), default=0)
        self.size: int = 1 + sum(x.size if isinstance(x, Compound) else 1 for x in self.members)
        cls = tag if kind in ("record", "view") else _COMPOUND_CLASSES.get(kind, object)
        scalars = [scalar for member in self.members for scalar in member.scalars]
        super().__init__((kind, tag, self.members), cls, scalars)
        self.python_class = object if cls is Unrolled else cls
        if kind == "view":
            self.python_class = tag.python_class
        elif kind == "elementwise":
            self.python_class, self.is_lazy = np.ndarray, True
        elif kind == "method":
            self.is_lazy = self.members[-1].is_lazy
        self.is_provisional = any(member.is_provisional for member in self.members)
        if kind == "record" and not issubclass(cls, tuple):
            self.is_provisional |= any(member.cls is NoneType for member in self.members)

    @cached_property
    def has_python_numbers(self) -> bool:
        return any(
            x.weak or x.mixed if isinstance(x, Number) else getattr(x, "has_python_numbers", False)
            for x in self.members
        )

    def __str__(self) -> str:
        if self.kind == "elementwise":
            axes = ":" * len(self.members[0].scalars)
            return f"{self.tag.element}[{', '.join(axes)}]"
        if self.kind == "maybe":
            return str(self.members[1])
        if self.kind == "union":
            return " or ".join(sorted(map(str, self.members[1:]), key="None".__eq__))
        if self.kind == "view":
            return self.python_class.__name__
        if self.kind not in ("tuple", "record"):
            return "str" if self.kind == "text" else self.kind
        shown = [*map(str, self.members[:6]), *(["..."] if len(self.members) > 6 else [])]
        return f"{(self.tag or self.cls).__name__}[{', '.join(shown)}]"
