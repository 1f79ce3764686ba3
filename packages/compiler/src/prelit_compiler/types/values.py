"""The types of the language. A typed value is a type and its *leaves*, the scalars of the IR."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from prelit_compiler.ir.nodes import Constant, Value
from prelit_compiler.ir.scalars import BOOL, GLOBAL, INT64, OBJECT, UINT64, WEAK_FLOAT, Scalar
from prelit_compiler.syntax.sites import Site


class Type:
    """Types are equal if their keys are. `cls` is the class that methods dispatch on."""

    def __init__(self, key: object, cls: type, scalars: Sequence[Scalar]) -> None:
        self.key = key
        self.cls = cls
        self.scalars = tuple(scalars)
        self._hash = hash(key)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Type) and self.key == other.key)

    def __hash__(self) -> int:
        return self._hash

    def __str__(self) -> str:
        return self.cls.__name__


class Number(Type):
    """A complex number has two leaves. A weak number's `dtype` is NumPy's default for it.

    A *mixed* integer is what a Python int and a NumPy integer become where they meet. It has the
    NumPy integer's dtype, but may stand for the Python int, and so must never wrap.
    """

    def __init__(self, cls: type, mixed: bool = False) -> None:
        self.mixed = mixed
        self.dtype: np.dtype[Any] = np.dtype(cls)
        self.weak = not issubclass(cls, np.generic)
        self.kind = self.dtype.kind
        self.name = "bool_" if cls is np.bool_ else cls.__name__ if self.weak else self.dtype.name
        count = 2 if self.kind == "c" else 1
        kind, bits = self.kind.replace("c", "f"), 8 * self.dtype.itemsize // count
        self.scalar = BOOL if kind == "b" else Scalar(f"{kind}{bits}", kind, bits)
        if self.weak and kind == "f":
            self.scalar = WEAK_FLOAT
        self.size = self.dtype.itemsize
        super().__init__((self.name, mixed), cls, [self.scalar] * count)

    def __str__(self) -> str:
        return self.name


class _UnsignedInt(Number):
    """A Python int from 0 to 2**64 - 1: a large constant, or what a mask of 64 bits leaves."""

    def __init__(self) -> None:
        super().__init__(int)
        self.kind, self.name, self.scalar = "u", "unsigned int", UINT64
        Type.__init__(self, self.name, int, [UINT64])

    def __str__(self) -> str:
        return "int"


_STRONG = [Number(np.dtype(np.dtype(code).name).type) for code in "?bhiqBHIQefdFD"]
PYTHON_BOOL, INT, FLOAT, COMPLEX = _WEAK = [Number(cls) for cls in (bool, int, float, complex)]
NUMBERS = {number.name: number for number in _STRONG + _WEAK}
WEAK_OF_KIND = {number.kind: number for number in _WEAK} | {"u": INT}
UNSIGNED_INT = _UnsignedInt()
PYTHON_INTS = INT, UNSIGNED_INT
_BY_DTYPE = {number.dtype: number for number in _STRONG}
_MIXED = {x.dtype: Number(x.cls, mixed=True) for x in _STRONG if x.kind in "biu"}


def number_of(dtype: np.dtype[Any]) -> Number | None:
    return _BY_DTYPE.get(dtype)


def as_mixed(number: Number) -> Number:
    """The mixed form of a NumPy integer. Any other number has none, and stays as it is."""
    return number if number.weak else _MIXED.get(number.dtype, number)


def as_plain(number: Number) -> Number:
    return _BY_DTYPE[number.dtype] if number.mixed else number


def may_be_python_int(type_: Type) -> bool:
    return isinstance(type_, Number) and (type_.mixed or (type_.weak and type_.kind in "biu"))


def real_part(number: Number) -> Number:
    if number.kind != "c":
        return number
    return FLOAT if number.weak else NUMBERS[f"float{number.scalar.bits}"]


class Reference(Type):
    size = 8

    def __str__(self) -> str:
        return "reference"


REFERENCE = Reference("reference", object, [OBJECT])


class Member(Type):
    """A member of an IntEnum or IntFlag class. The leaves are its value and its address.

    A flag that a kernel has computed has a null address. `all_bits` is None but for flags, and
    covers the bits up to the highest that the class names.
    """

    def __init__(self, cls: type, all_bits: int | None, keeps_any_bits: bool) -> None:
        super().__init__(("member", cls, all_bits, keeps_any_bits), cls, [INT64, OBJECT])
        self.all_bits = all_bits
        self.keeps_any_bits = keeps_any_bits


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


class Static(Type):
    """A Python object that is known at compile time, and so has no leaves."""

    def __init__(self, value: Any) -> None:
        by_value = isinstance(value, str | np.dtype)
        key = (isinstance(value, str), value) if by_value else id(value)
        cls = np.dtype if isinstance(value, np.dtype) else type(value)
        super().__init__(("static", key), cls, [])
        self.value = value

    def __str__(self) -> str:
        if self.value is None or isinstance(self.value, np.dtype | str):
            return repr(self.value)
        name = getattr(self.value, "__name__", None)
        return f"{self.cls.__name__} {name}" if isinstance(name, str) else self.cls.__name__


_COMPOUND_CLASSES: dict[str, type] = {
    "tuple": tuple,
    "range": range,
    "slice": slice,
    "text": str,
    "closure": FunctionType,
    "numba": FunctionType,
    "method": MethodType,
    "enumerate": enumerate,
    "zip": zip,
    "reversed": reversed,
}


class Compound(Type):
    """Anything made of other values, with their leaves one after another.

    kind        tag                         members
    "record"    the class                   the fields
    "tuple"     `list` after `a, *b = ...`  the items
    "closure"   a `closures.Code`           its cells, then its defaults
    "generator" the same                    its cells, then its first iterable
    "cell"      the owner and the name      a captured variable's value
    "numba"     its options                 the function that Numba has decorated
    "method"    -                           the function and its first argument
    "text"      the f-string's pieces       the values to format
    "maybe"     -                           whether a variable is bound, and its value
    others      -                           the items, or the arguments that made it
    """

    def __init__(self, kind: str, members: Iterable[Type], tag: Any = None) -> None:
        self.kind = kind
        self.members = tuple(members)
        self.tag = tag
        self.depth: int = 1 + max((getattr(each, "depth", 0) for each in self.members), default=0)
        self.size: int = 1 + sum(x.size if isinstance(x, Compound) else 1 for x in self.members)
        cls = tag if kind == "record" else _COMPOUND_CLASSES.get(kind, object)
        scalars = [scalar for member in self.members for scalar in member.scalars]
        super().__init__((kind, tag, self.members), cls, scalars)

    def __str__(self) -> str:
        if self.kind == "maybe":
            return str(self.members[1])
        if self.kind not in ("tuple", "record"):
            return "str" if self.kind == "text" else self.kind
        shown = [*map(str, self.members[:6]), *(["..."] if len(self.members) > 6 else [])]
        return f"{(self.tag or self.cls).__name__}[{', '.join(shown)}]"


class Typed:
    """`origin` is where a variable was given this value."""

    __slots__ = ("leaves", "origin", "type")

    def __init__(self, type_: Type, leaves: Iterable[Value] = (), origin: Site | None = None):
        self.type = type_
        self.leaves = tuple(leaves)
        self.origin = origin

    @property
    def leaf(self) -> Value:
        return self.leaves[0]

    @property
    def kind(self) -> str:
        """A number's or a compound's kind, else nothing."""
        return getattr(self.type, "kind", "")

    @property
    def constant(self) -> Any:
        """The value of a real number that is known at compile time, else None."""
        known = isinstance(self.type, Number) and self.kind != "c"
        return self.leaf.value if known and isinstance(self.leaf, Constant) else None

    @property
    def object(self) -> Any:
        """The object of a static value, else `DYNAMIC`."""
        return self.type.value if isinstance(self.type, Static) else DYNAMIC

    @property
    def members(self) -> list[Typed]:
        assert isinstance(self.type, Compound)
        members, start = [], 0
        for member in self.type.members:
            members.append(Typed(member, self.leaves[start : start + len(member.scalars)]))
            start += len(member.scalars)
        return members

    @property
    def is_list(self) -> bool:
        """Whether it is the list that a starred target gets, which kernels treat as a tuple."""
        return isinstance(self.type, Compound) and self.kind == "tuple" and self.type.tag is list

    def is_integer(self) -> bool:
        return self.kind in ("i", "u", "b")


def static(value: Any) -> Typed:
    return Typed(Static(value))


def compound(kind: str, members: Sequence[Typed], tag: Any = None) -> Typed:
    leaves = [leaf for member in members for leaf in member.leaves]
    return Typed(Compound(kind, [member.type for member in members], tag), leaves)


def weak_int(value: Value | int) -> Typed:
    return Typed(INT, [value if isinstance(value, Value) else Constant(INT64, value)])


def weak_bool(value: Value | bool) -> Typed:
    return Typed(PYTHON_BOOL, [value if isinstance(value, Value) else Constant(BOOL, value)])


def literal(value: Any) -> Typed:
    """The typed value of a number, of a tuple of literals, or of any object as itself."""
    if type(value) is tuple:
        return compound("tuple", [literal(item) for item in value])
    if isinstance(value, np.number | np.bool_) and value.dtype in _BY_DTYPE:
        number, value = _BY_DTYPE[value.dtype], value.item()
    elif type(value) is int and 1 << 63 <= value < 1 << 64:
        number = UNSIGNED_INT
    elif type(value) in (bool, int, float, complex):
        number = NUMBERS[type(value).__name__]
    else:
        return static(value)
    parts = (value.real, value.imag) if number.kind == "c" else (value,)
    return Typed(number, [Constant(number.scalar, part) for part in parts])


DYNAMIC: Any = type("Dynamic", (), {})()
NONE = static(None)
UNBOUND = static(type("Unbound", (), {})())
