"""None, optional values, strings, ranges, slices, pointers, and what has no type of its own."""

from __future__ import annotations

from typing import Any

from prelit.numba.types.abstract import (
    Dummy,
    Hashable,
    IterableType,
    Opaque,
    Phantom,
    Type,
    unliteral,
)
from prelit.numba.types.scalars import int64
from prelit_abi.numba.forms import NONE, STRING, UNKNOWN


class NoneType(Opaque):
    def __init__(self, name: str) -> None:
        super().__init__(name, NONE)


class Optional(Type):
    def __init__(self, typ: Type) -> None:
        self.type = unliteral(typ)
        super().__init__(f"OptionalType({self.type})", ("optional", self.type.form))


class Omitted(Opaque):
    """An argument that the caller left out. `value` is the default."""

    def __init__(self, value: Any) -> None:
        self.value = value
        super().__init__(f"omitted(default={value!r})", ("omitted", value))

    @property
    def key(self) -> Any:
        # A default need not be hashable, and 1 must differ from 1.0.
        is_plain = isinstance(self.value, int | float | complex | str)
        return self.name if is_plain else id(self.value)


class UnicodeType(IterableType, Hashable):
    def __init__(self, name: str) -> None:
        super().__init__(name, STRING)

    def cast_python_value(self, value: Any) -> str:
        return str(value)


class RangeType(IterableType):
    def __init__(self, dtype: Type) -> None:
        self.dtype = dtype
        super().__init__(f"range_state_{dtype}", ("range",))


class SliceType(Type):
    def __init__(self, name: str, members: int) -> None:
        self.members, self.has_step = members, members == 3
        super().__init__(name, ("slice", members))


class CPointer(Type):
    mutable = True

    def __init__(self, dtype: Type, addrspace: int | None = None) -> None:
        self.dtype, self.addrspace = dtype, addrspace
        super().__init__(f"{dtype}*", ("pointer", dtype.form))


class RawPointer(Opaque):
    """A pointer to nothing in particular."""

    def __init__(self, name: str) -> None:
        super().__init__(name, ("pointer", NONE))


class Undefined(Dummy):
    """The items of a container that has none yet."""

    def is_precise(self) -> bool:
        return False


class DeferredType(Type):
    """Stands for a type that is defined later, so that a class can refer to itself."""

    def __init__(self) -> None:
        self._definition: Type | None = None
        super().__init__(f"DeferredType#{id(self)}", ("deferred", ("object", self)))

    @property
    def key(self) -> Any:
        return self.name

    def define(self, typ: Type) -> None:
        if self._definition is not None:
            raise TypeError("deferred type already defined")
        if not isinstance(typ, Type):
            raise TypeError(f"arg is not a Type; got: {type(typ)}")
        self._definition = typ

    def get(self) -> Type:
        if self._definition is None:
            raise RuntimeError("deferred type not defined")
        return self._definition


class VarArg(Type):
    def __init__(self, dtype: Type) -> None:
        self.dtype = dtype
        super().__init__(f"*{dtype}")


class PyObject(Dummy): ...


class EllipsisType(Opaque): ...


class NumPyRandomGeneratorType(Type): ...


none = NoneType("none")
unicode_type = UnicodeType("unicode_type")
range_state64_type = RangeType(int64)
slice2_type, slice3_type = SliceType("slice<a:b>", 2), SliceType("slice<a:b:c>", 3)
voidptr = RawPointer("void*")
undefined = Undefined("undefined", UNKNOWN)
pyobject = PyObject("pyobject")
ellipsis = EllipsisType("...")
npy_rng = NumPyRandomGeneratorType("NumPyRandomGeneratorType", ("random generator",))
anything = Phantom("any")
unknown = Dummy("unknown")
ffi, ffi_forced_object = Opaque("ffi"), Opaque("ffi_forced_object")
