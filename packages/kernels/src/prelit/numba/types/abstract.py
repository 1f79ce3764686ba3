"""The base of all types, and the abstract classes that overloads ask `isinstance` about."""

from __future__ import annotations

import typing
from threading import RLock
from weakref import WeakValueDictionary

from prelit.numba.types.signature import Signature
from prelit_abi.numba.implementations import NumbaType
from prelit_cache import register_at_fork

_interned: WeakValueDictionary[typing.Any, Type] = WeakValueDictionary()
#: A weak dictionary's `setdefault` is several steps. A key's own `__eq__` may make a type.
_lock = RLock()
register_at_fork(after_in_child=lambda: globals().update(_lock=RLock()))


class _Interning(type):
    """Makes each type once, as programs compare types with `is`."""

    def __call__(cls, *arguments: typing.Any, **keywords: typing.Any) -> typing.Any:
        return intern(super().__call__(*arguments, **keywords))


def intern(made: Type) -> Type:
    key = type(made), made.name, made.key
    with _lock:
        return _interned.setdefault(key, made)


def _restore(cls: type[Type], attributes: dict[str, typing.Any]) -> Type:
    made = object.__new__(cls)
    vars(made).update(attributes)
    return intern(made)


class Type(NumbaType, metaclass=_Interning):
    """A type in Numba's sense. One that a program defines itself is opaque to compiled code."""

    mutable = False
    reflected = False
    _compiled_as = "type"
    #: The module `arrays`, which is built on this class, puts its function here.
    array_from_slices: typing.ClassVar[typing.Any]

    def __init__(self, name: str, form: typing.Any = None) -> None:
        self.name = name
        self.form = ("opaque", name) if form is None else form

    @property
    def key(self) -> typing.Any:
        """What tells it from other types of its class."""
        return self.form

    def __eq__(self, other: object) -> bool:
        return self is other or (type(other) is type(self) and self.key == other.key)

    def __hash__(self) -> int:
        return hash(self.key)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[typing.Any, ...]:
        return _restore, (type(self), vars(self))

    def __call__(self, *arguments: typing.Any) -> typing.Any:
        """`float64(int32)` is a signature, and `float64(1)` a cast."""
        if len(arguments) == 1 and not isinstance(arguments[0], Type):
            return self.cast_python_value(arguments[0])
        return Signature(self, arguments)

    def __getitem__(self, axes: typing.Any) -> typing.Any:
        """`float64[:, ::1]` is an array whose last axis is contiguous."""
        return Type.array_from_slices(self, axes if isinstance(axes, tuple | list) else (axes,))

    def cast_python_value(self, value: typing.Any) -> typing.Any:
        raise NotImplementedError(f"a Python value cannot be cast to {self}")

    def is_precise(self) -> bool:
        return True

    @property
    def is_internal(self) -> bool:
        return type(self).__module__.startswith("prelit.")


class Dummy(Type):
    """Its values hold no data."""


class Opaque(Dummy):
    """Compiled code cannot look into its values."""


class Phantom(Dummy):
    """It has no values."""


class Hashable(Type): ...


class Callable(Type): ...


class DTypeSpec(Type):
    """Its values can be given as `dtype=`."""

    dtype: typing.Any


class IterableType(Type): ...


class IteratorType(IterableType): ...


class SimpleIterableType(IterableType):
    def __init__(self, name: str, iterator_type: Type) -> None:
        self.iterator_type = iterator_type
        super().__init__(name)


class SimpleIteratorType(IteratorType):
    def __init__(self, name: str, yield_type: Type) -> None:
        self.yield_type = yield_type
        super().__init__(name)


class Sized(Type): ...


class ConstSized(Sized):
    """Its length is part of the type."""


class Container(Sized, IterableType): ...


class Sequence(Container): ...


class MutableSequence(Sequence):
    mutable = True


class ArrayCompatible(Type): ...


class Literal(Type):
    """The type of one constant. `literal_type` is that of the other values like it."""

    literal_value: typing.Any
    literal_type: Type


def unliteral(lit_ty: Type) -> Type:
    return lit_ty.literal_type if isinstance(lit_ty, Literal) else lit_ty
