"""The types of what lies on the heap, and of the addresses that the runtime computes with."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from types import GeneratorType
from typing import TYPE_CHECKING, Any

from prelit_compiler.ir.scalars import HEAP, OBJECT, OWNER, Scalar
from prelit_compiler.types.base import Type
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.objects import Static


class Address:
    """The class of a raw address. In a routine, `a + n` moves it by bytes and `a[n]` is a word."""

    if TYPE_CHECKING:

        def __add__(self, distance: int) -> Address: ...
        def __int__(self) -> int: ...
        def __getitem__(self, position: int) -> int: ...
        def __setitem__(self, position: int, word: int | Address) -> None: ...


class Pointing:
    """The class that methods dispatch on for the types in `pointers`."""


class Owner:
    """The class of a counted reference to a block whose content has no type."""


class Error:
    """The class of an exception that has been caught."""


class Held:
    """The class of one of Python's objects that a block holds, such as `error.args`."""


HELD_TYPE = Type("held", Held, [OWNER])
HELD_TYPE.python_class = object
ADDRESS_TYPE = Type("address", Address, [HEAP])
OWNER_TYPE = Type("owner", Owner, [OWNER])
ERROR_TYPE = Type("error", Error, [OWNER])
ERROR_TYPE.python_class = BaseException


def is_on_heap(type_: Type) -> bool:
    return OWNER in type_.scalars


class Running:
    """The class that methods dispatch on for a generator."""


class Generator(Type):
    """Its leaves are those that its function was called with, and then the owner of its state.

    `instance` is that function's, which resumes it when it is called with them again.
    """

    def __init__(self, instance: Any, scalars: Sequence[Scalar]) -> None:
        super().__init__(("generator", instance), Running, [*scalars, OWNER])
        self.instance, self.python_class = instance, GeneratorType


class Source:
    """The class that methods dispatch on for a `RandomSource`."""


class RandomSource(Type):
    """NumPy's `Generator` or `RandomState`: its address, and the owner of a holder or else 0."""

    def __init__(self, python_class: type) -> None:
        super().__init__(("random source", python_class), Source, [OBJECT, OWNER])
        self.python_class = python_class


class Items:
    """The class of a `Buffer`. In a routine, `buffer[i]` reads or replaces an item, unchecked."""


class Buffer(Type):
    """A block of items of one type, which start as zeros if they have owners."""

    def __init__(self, item: Type) -> None:
        super().__init__(("buffer", item), Items, [OWNER])
        self.item = item


class Mutable:
    """The base of the classes that methods dispatch on for a `HeapObject`."""


class HeapObject(Type):
    """A block with named fields, which routines read and assign as its attributes.

    `cls` is a subclass of `Mutable`, and `python_class` the class that it stands for.
    """

    def __init__(
        self, cls: type, python_class: type, fields: Mapping[str, Type], tag: Hashable = None
    ) -> None:
        super().__init__(("object", cls, *fields.items(), tag), cls, [OWNER])
        self.python_class, self.fields, self.tag = python_class, dict(fields), tag


class Collection(Mutable):
    """The base of the classes that methods dispatch on for a list, a dict or a set."""

    python_class: type


class List(Collection):
    python_class = list


class Table(Collection):
    """Dicts and sets are both hash tables."""


class Dict(Table):
    python_class = dict


class Set(Table):
    python_class = set


class TypedCollection(Collection):
    """The containers of `numba.typed`, which cast what is stored, and which Python can hold."""


class TypedList(TypedCollection, List): ...


class TypedDict(TypedCollection, Dict): ...


#: The type of the items of a container that nothing has been stored in.
UNKNOWN = Static(type("Unknown", (), {})())


class Changing:
    """The class that methods dispatch on for a `MutableRecord`."""


class MutableRecord(Type):
    """An instance of a dataclass on the heap. `library.records` has the types of its fields."""

    kind = "mutable record"
    is_provisional = True

    def __init__(self, python_class: type) -> None:
        super().__init__((self.kind, python_class), Changing, [OWNER])
        self.python_class = python_class

    def joined(self, other: Type) -> Type | None:
        return self if isinstance(other, Compound) and other.tag is self.python_class else None


class Shared:
    """The class that methods dispatch on for a `SharedObject`."""


class SharedObject(Type):
    """An instance of a jitclass, or a structref. `library.numba.objects` finds its fields."""

    def __init__(self, form: tuple[Any, ...]) -> None:
        super().__init__(form, Shared, [OWNER])
        self.form, self.kind = form, form[0]
        self.python_class = form[1][1].value


def types_within(type_: Type) -> Iterator[Type]:
    """A type and all its parts, without the fields of mutable records."""
    yield type_
    if isinstance(type_, Buffer):
        yield from types_within(type_.item)
    parts = type_.fields.values() if isinstance(type_, HeapObject) else ()
    for part in type_.members if isinstance(type_, Compound) else parts:
        yield from types_within(part)
