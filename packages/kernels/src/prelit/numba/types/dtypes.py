"""The elements of arrays that are not numbers, and the conversions between types and dtypes."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from prelit.numba.types import scalars
from prelit.numba.types.abstract import DTypeSpec, Opaque, Type, unliteral
from prelit.numba.types.arrays import NestedArray
from prelit.numba.types.basic import pyobject
from prelit_abi.describe import Unsupported
from prelit_abi.numba.forms import form_of_dtype

_NUMBERS = {each.name: each for each in (*scalars.number_domain, scalars.float16, scalars.boolean)}


class _Element(Type):
    """A type whose form is that of a dtype."""

    def __init__(self, name: str, dtype: np.dtype[Any]) -> None:
        self._dtype = dtype
        try:
            super().__init__(name, form_of_dtype(dtype))
        except Unsupported:
            super().__init__(name)


class _Time(_Element):
    type_name: str

    def __init__(self, unit: str) -> None:
        self.unit = unit
        dtype = np.dtype(f"{self.type_name}[{unit}]" if unit else self.type_name)
        super().__init__(f"{self.type_name}[{unit}]", dtype)

    def cast_python_value(self, value: Any) -> Any:
        return self._dtype.type(value, self.unit) if self.unit else self._dtype.type(value)


class NPDatetime(_Time):
    type_name = "datetime64"


class NPTimedelta(_Time):
    type_name = "timedelta64"


class CharSeq(_Element):
    mutable = True

    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"[char x {count}]", np.dtype(f"S{count}"))


class UnicodeCharSeq(_Element):
    mutable = True

    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"[unichr x {count}]", np.dtype(f"U{count}"))

    def __repr__(self) -> str:
        return f"UnicodeCharSeq({self.count})"


class RecordField(NamedTuple):
    type: Type
    offset: int
    alignment: int | None = None
    title: str | None = None


class Record(_Element):
    """A structured dtype. Each of `fields` is a name, and a dict with a "type" and an "offset"."""

    mutable = True

    def __init__(self, fields: Iterable[tuple[str, Any]], size: int, aligned: bool) -> None:
        self.fields = {name: RecordField(**details) for name, details in fields}
        self.size, self.aligned, self.bitwidth = size, aligned, 8 * size
        layout: Any = {
            "names": list(self.fields),
            "formats": [dtype_of_type(each.type) for each in self.fields.values()],
            "offsets": [each.offset for each in self.fields.values()],
            "itemsize": size,
        }
        self.dtype = np.dtype(layout, align=aligned)
        listed = ",".join(
            f"{name}[type={each.type};offset={each.offset}]" for name, each in self.fields.items()
        )
        super().__init__(f"Record({listed};{size};{aligned})", self.dtype)

    @classmethod
    def make_c_struct(cls, name_types: Iterable[tuple[str, Type]]) -> Any:
        fields = [(name, dtype_of_type(each)) for name, each in name_types]
        return type_of_dtype(np.dtype(fields, align=True))

    def __len__(self) -> int:
        return len(self.fields)

    def offset(self, key: str) -> int:
        return self.fields[key].offset

    def typeof(self, key: str) -> Type:
        return self.fields[key].type

    @property
    def members(self) -> list[tuple[str, Type]]:
        return [(name, self.typeof(name)) for name in sorted(self.fields, key=self.offset)]


class DType(DTypeSpec, Opaque):
    """The type of a dtype object."""

    def __init__(self, dtype: Type) -> None:
        self.dtype = dtype
        super().__init__(f"dtype({dtype})", ("dtype", dtype.form))

    def __getitem__(self, axes: Any) -> Any:
        return self.dtype[axes]


def type_of_dtype(dtype: np.dtype[Any]) -> Type:
    if dtype.names is not None and dtype.fields is not None:
        fields = [
            (name, {"type": type_of_dtype(dtype[name]), "offset": dtype.fields[name][1]})
            for name in dtype.names
        ]
        return Record(fields, dtype.itemsize, dtype.isalignedstruct)
    if dtype.subdtype is not None and math.prod(dtype.shape):
        return NestedArray(type_of_dtype(dtype.base), dtype.shape)
    if dtype.isnative and dtype.name in _NUMBERS:
        return _NUMBERS[dtype.name]
    if dtype.isnative and dtype.kind in "mM":
        unit = dtype.name.partition("[")[2].rstrip("]")
        return NPDatetime(unit) if dtype.kind == "M" else NPTimedelta(unit)
    if dtype.isnative and dtype.kind in "SU":
        return CharSeq(dtype.itemsize) if dtype.kind == "S" else UnicodeCharSeq(dtype.itemsize // 4)
    if dtype.kind == "O":
        return pyobject
    raise _no_counterpart(f"the dtype {dtype} has no type in Numba")


def dtype_of_type(given: Any) -> np.dtype[Any]:
    given = unliteral(given)
    if isinstance(given, scalars.Number | scalars.Boolean):
        return np.dtype(given.name)
    if isinstance(given, _Element):
        return given._dtype
    if isinstance(given, NestedArray):
        return np.dtype((dtype_of_type(given.dtype), given.shape))
    if isinstance(given, DTypeSpec | scalars.EnumMember):
        return dtype_of_type(given.dtype)
    if given is pyobject:
        return np.dtype(object)
    raise _no_counterpart(f"{given!r} cannot be represented as a NumPy dtype")


def dtype_of_description(description: Any) -> np.dtype[Any]:
    """The inverse of `describe_dtype`."""
    if isinstance(description, str):
        return np.dtype(description)
    size, fields = description
    layout: Any = {
        "names": [name for name, *_ in fields],
        "offsets": [offset for _, offset, *_ in fields],
        "formats": [(dtype_of_description(inner), shape) for *_, shape, inner in fields],
        "itemsize": size,
    }
    dtype: np.dtype[Any] = np.dtype(layout)
    return dtype


def _no_counterpart(message: str) -> Exception:
    from prelit.numba.errors import NumbaNotImplementedError

    return NumbaNotImplementedError(message)
