"""Describe Python values as the compiler sees them: all that compiled code may depend on.

The kinds in `DATA_KINDS` travel to the kernel at each launch; everything else is fixed when it is
compiled. The mode says how a value was reached, which decides whether a number is data.
"""

from __future__ import annotations

import builtins
import struct
from collections.abc import Callable
from enum import KEEP, Enum, Flag
from functools import cached_property
from types import (
    FunctionType,
    MethodType,
    ModuleType,
)
from typing import Any

import numpy as np

from prelit_abi.language import SelfDescribing, Val, Wrapper
from prelit_abi.library_names import (
    TWINS,
    compared_fields,
    is_generated,
    library_name,
    standard_member,
)
from prelit_cache.edges import AMBIGUOUS, MISSING, Description, field, follow
from prelit_cache.keys import fingerprint

ARGUMENT, CELL, CONSTANT = "argument", "cell", "constant"
#: The mode of a captured number that has changed, or of a string, that goes as data.
VARYING = "varying"
DATA_KINDS = frozenset(
    {"array", "container", "generator", "handle", "reference", "string", "struct"}
    | {"number", "numbers"}
)
MAXIMUM_NESTING = 32
MAXIMUM_TUPLE = 4096
#: A longer argument whose items are numbers of one class is one piece of data, without parts.
_SHORT_TUPLE = 16

Part = tuple[str, Any, str]  # step, key, mode

CONTAINER_CLASSES = (list, dict, set)
WEAK_CLASSES = (bool, int, float, complex)
DICT_CLASSES = (dict, getattr(builtins, "frozendict", dict))  # the second is new in Python 3.15
_DTYPE_NAMES = {
    (kind, size): f"{name}{8 * size}"
    for kind, name, sizes in (
        ("i", "int", (1, 2, 4, 8)),
        ("u", "uint", (1, 2, 4, 8)),
        ("f", "float", (2, 4, 8)),
        ("c", "complex", (8, 16)),
    )
    for size in sizes
} | {("b", 1): "bool_", ("O", 8): "object_"}
ARRAY_PROTOCOLS = "__dlpack__", "__cuda_array_interface__", "__array_interface__", "__array__"
#: With one of these, a class gets a NumPy number as it is in its reflected methods.
NUMPY_DEFERRALS = "__array_ufunc__", "__array_priority__"
_PART_ATTRIBUTES: dict[type, tuple[str, ...]] = {
    MethodType: ("__func__", "__self__"),
    property: ("fget",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    range: ("start", "stop", "step"),
    slice: ("start", "stop", "step"),
}
_LINEAGES: dict[type, tuple[type, ...]] = {
    bool: (bool, int, *np.integer.__mro__),
    int: (int, *np.integer.__mro__),
    float: (float, *np.floating.__mro__),
    complex: (complex, *np.complexfloating.__mro__),
    **{each: (cls, twin, *cls.__mro__[1:]) for twin, cls in TWINS.items() for each in (twin, cls)},
}


class ValueDescription(Description):
    """A description by its kinds. Each field belongs only to the kinds that list it here.

        ("array", dtype, rank, is_contiguous)     contiguous along its last axis
        ("array", "uint8", 1, True, "bytes")      which Numba's dialect does not take for an array
        ("number", dtype)                         a weak number has the name of its Python class
        ("number", "int", bits)                   a captured int that has changed
        ("struct" | "dtype", dtype)
        ("constant", class's name, value)
        ("tuple", length)
        ("numbers", dtype, length)                a long tuple of numbers of one class
        ("record", field_names)
        ("container", form)                       a list, dict or set argument; see `containers`
        ("generator", its class's name)           NumPy's Generator or RandomState
        ("function", fingerprint)                 a generated method has other details
        ("class", its bases' names, its fields' names)
        ("wrapper", options, signatures)          only a function of the real Numba has details
        ("implementation", options, None)         see `numba.implementations`
        ("numba type" | "handle", form, count)    the form numbers the objects that it mentions
        ("pointer", form, convention)             to data or a function; its address is a part
        ("inline code", *fields)                  see `numba.foreign`
        ("reference", *an integer enum's flags)
        ("named" | "object", name)
        ("unsupported", problem)

    The kinds "missing", "ambiguous", "module", "val", "string", "slice", "method", "property",
    "staticmethod", "classmethod", "range" and "slice" have no details.
    """

    __slots__ = ()
    dtype: Any = field(1)
    rank: int = field(2)
    is_contiguous: bool = field(3)
    field_names: tuple[str, ...] = field(1)
    fingerprint: str = field(1)
    name: str = field(1)
    problem: str = field(1)

    @property
    def length(self) -> int:
        return int(self[-1])

    @property
    def bits(self) -> int | None:
        """Of a number: the most bits that its magnitude takes, if the code relies on that."""
        return self[2] if len(self) > 2 else None

    @property
    def words(self) -> int:
        """How many words the value takes in a launch's buffer, if it is data."""
        if self.kind == "array":
            return 1 + 2 * self.rank
        if self.kind not in ("number", "numbers"):
            return 1
        each = 2 if self.dtype in ("complex", "complex128") else 1
        return each if self.kind == "number" else each * self.length


#: `describe`, or the same with a `view` of its own.
Describer = Callable[[Any, str], ValueDescription]


class HostArray(np.ndarray[Any, Any]):
    """The base of ndarray subclasses whose indexing is known to be NumPy's own."""


class RemoteArray:
    """The base of arrays that the host cannot address. `_leaves` are its words in a launch."""

    __slots__ = ("__weakref__", "_description", "_leaves")
    _description: tuple[Any, ...]
    _leaves: bytes
    #: What it is a view of, which `is_writable` or not.
    _memory: Any
    backend: Any


_NOT_FOREIGN = np.ndarray, np.generic, RemoteArray, tuple, Enum, ModuleType


class Unsupported(TypeError):
    """No kernel can take a value. The message completes "the value is ..."."""


def lineage(cls: type) -> tuple[type, ...]:
    """The classes that a method may name to match a value of `cls`, most specific first."""
    return _LINEAGES.get(cls) or cls.__mro__


def describe(value: Any, mode: str, view: Callable[[Any], Any] | None = None) -> ValueDescription:
    """`view` turns another library's array into an ndarray or a RemoteArray."""
    return ValueDescription(_describe(value, mode, view))


def _describe(value: Any, mode: str, view: Callable[[Any], Any] | None) -> tuple[Any, ...]:
    cls = type(value)
    # The commonest kinds come first, as each launch that has no plan describes all that it reaches.
    if value is MISSING or value is AMBIGUOUS:
        return ("missing",) if value is MISSING else ("ambiguous",)
    if cls is FunctionType:
        return _describe_function(value)
    if cls is ModuleType:
        return ("module",)
    try:
        if isinstance(value, np.ndarray):
            return _describe_array(value)
        if cls in WEAK_CLASSES or isinstance(value, (np.number, np.bool_, np.datetime64)):
            return _describe_number(value, mode)
        if isinstance(value, np.void):
            return "struct", describe_dtype(value.dtype)
        if isinstance(value, np.dtype):
            return "dtype", describe_dtype(value)
    except Unsupported as error:
        return "unsupported", str(error)
    if isinstance(value, RemoteArray):
        return value._description
    if isinstance(value, SelfDescribing):
        return value._describe(mode)
    if cls is str and mode == VARYING:
        return ("string",)
    if value is None or value is Ellipsis or cls is str:
        return "constant", cls.__name__, value
    if isinstance(value, Enum):
        flags = _describe_integer_enum(cls) if isinstance(value, int) else ()
        return "reference", *flags
    if cls is np.str_:
        return "constant", cls.__name__, str(value)
    if isinstance(value, str):
        return "unsupported", f"a {cls.__name__}, a subclass of str; use str() of it"
    if (fields := record_fields(cls)) is not None:
        return _describe_record(value, fields)
    if cls is tuple:
        if len(value) > MAXIMUM_TUPLE:
            return "unsupported", f"a tuple of over {MAXIMUM_TUPLE} items; use a NumPy array"
        if mode == ARGUMENT and len(value) > _SHORT_TUPLE and (name := _class_of_all(value)):
            return "numbers", name, len(value)
        return "tuple", len(value)
    if cls is slice and mode == ARGUMENT:
        return ("slice",)
    if cls in CONTAINER_CLASSES and mode == ARGUMENT:
        return survey_container(value)[0]
    if cls.__name__ in ("Generator", "RandomState") and library_name(cls):
        return "generator", cls.__name__
    if cls is MethodType and (name := library_name(value)):  # as most of `random` are
        return "named", name
    if cls is Val or (cls in _PART_ATTRIBUTES and (cls is not range or mode == ARGUMENT)):
        return (cls.__name__.lower(),)
    if isinstance(value, Wrapper):
        return ("wrapper",)
    if _is_numbas(value):
        from prelit_abi.real_numba import describe_numba

        if description := describe_numba(value):
            return description
    if (name := library_name(value) or standard_member(value)) is not None:
        return "named", name
    if isinstance(value, type):
        bases = tuple(library_name(base) or base.__name__ for base in value.__mro__)
        metaclass = () if cls is type else (f"metaclass={cls.__name__}",)
        return "class", bases + metaclass, record_fields(value)
    if isinstance(value, ModuleType):
        return ("module",)
    try:
        if view is not None and is_foreign(value):
            viewed = _describe(view(value), mode, None)
            return (*viewed, "bytes") if cls is bytes else viewed
    except Unsupported as error:
        return "unsupported", str(error)
    return "object", cls.__name__


def _class_of_all(items: tuple[Any, ...]) -> str | None:
    """The name that `_describe_number` gives each item, if all are plain numbers of one class."""
    first = items[0]
    cls = type(first)
    if len(set(map(type, items))) > 1:
        return None
    if cls in WEAK_CLASSES:
        fits = cls is not int or -(1 << 63) <= min(items) <= max(items) < 1 << 63
        return cls.__name__ if fits else None
    if isinstance(first, np.number | np.bool_) and cls is first.dtype.type:
        return _DTYPE_NAMES.get((first.dtype.kind, first.itemsize))
    return None


def survey_container(container: Any) -> tuple[tuple[Any, ...], list[type]]:
    """The description of an argument, and the classes of records and members that it refers to."""
    from prelit_abi.containers import survey

    return survey(container, lambda item: _describe(item, ARGUMENT, None))


def is_foreign(value: Any) -> bool:
    """Whether this is another library's array, which kernels see through a view."""
    cls = type(value)
    if isinstance(value, _NOT_FOREIGN):
        return False
    if callable(value) or record_fields(cls) is not None:
        return False
    own = getattr(value, "__dict__", ())
    if cls is memoryview or any(hasattr(cls, name) or name in own for name in ARRAY_PROTOCOLS):
        return True
    try:
        with memoryview(value) as buffer:
            return buffer.ndim > 0  # a ctypes structure is a buffer too
    except (TypeError, ValueError, BufferError) as error:
        return type(error) is not TypeError  # taking the view says what is wrong


def wrapped_attribute(value: Any) -> str | None:
    """Where a decorated function, ours or Numba's, keeps the plain one that kernels call."""
    if isinstance(value, Wrapper):
        return None if isinstance(value, SelfDescribing) else "function"
    return "py_func" if _is_numbas(value) and hasattr(value, "py_func") else None


def _is_numbas(value: Any) -> bool:
    return str(type(value).__module__).startswith(("numba.", "numba_cuda."))


def parts(value: Any, description: ValueDescription, mode: str) -> list[Part]:
    """The steps to the values that `value` is made of."""
    kind = description.kind
    if kind in ("handle", "numba type"):
        return [("mentioned", position, CONSTANT) for position in range(description[2])]
    if kind in DATA_KINDS or kind == "named":
        return []
    if kind == "tuple":
        return [("item", position, mode) for position in range(description.length)]
    if kind == "record":
        fields: list[Part] = [
            ("item", position, mode) if isinstance(value, tuple) else ("attribute", name, mode)
            for position, name in enumerate(description.field_names)
        ]
        return [("type", None, CONSTANT), *fields]
    if kind == "implementation":
        return [("item", 0, CONSTANT)]
    if kind == "slice":
        return [("attribute", name, mode) for name in ("start", "stop", "step")]
    if kind == "pointer":
        return [("attribute", "address", ARGUMENT)]
    if kind == "val":
        return [("attribute", "value", CONSTANT)]
    if kind == "wrapper":
        options = ("fastmath", "boundscheck") if isinstance(value, Wrapper) else ()
        function: Part = "attribute", wrapped_attribute(value), mode
        return [function, *(("attribute", name, CONSTANT) for name in options)]
    names = () if kind == "object" else _PART_ATTRIBUTES.get(type(value), ())
    return [("attribute", name, mode) for name in names]


def record_fields(cls: type) -> tuple[str, ...] | None:
    if issubclass(cls, tuple):
        return getattr(cls, "_fields", None)
    fields = getattr(cls, "__dataclass_fields__", None)
    if fields is None:
        return None
    # Class variables are listed too. dataclasses.fields() would cost an import.
    return tuple(name for name, each in fields.items() if each._field_type.name == "_FIELD")


def extra_attributes(record: Any, fields: tuple[str, ...]) -> list[str]:
    return [name for name in getattr(record, "__dict__", ()) if name not in fields]


def _describe_function(function: FunctionType) -> tuple[Any, ...]:
    if (name := library_name(function) or standard_member(function)) is not None:
        return "named", name
    if is_generated(function):  # its code differs between Pythons, and is never compiled
        code, fields = function.__code__, compared_fields(function)
        if fields is not None:
            return "function", code.co_name, fields
        return "function", code.co_argcount, code.co_varnames
    return "function", fingerprint(function)


def _describe_record(record: Any, fields: tuple[str, ...]) -> tuple[Any, ...]:
    """Kernels look in the class for all but a field, which must be what Python finds too."""
    if isinstance(record, tuple) and tuple.__len__(record) != len(fields):
        return "unsupported", "a named tuple whose items do not match its `_fields`"
    for name in extra_attributes(record, fields):
        member = follow(type(record), "member", name)
        if member is not MISSING and type(member) is not cached_property:
            return "unsupported", f"a record whose own `{name}` hides its class's; make it a field"
    return "record", fields


def _describe_integer_enum(cls: Any) -> tuple[tuple[int | None, bool], ...]:
    """A flag class's bits, and whether it takes any int as it is. Nothing if members are opaque."""
    is_flag = issubclass(cls, Flag)
    for member in cls.__members__.values():
        number = int.__int__(member)
        is_in_range = (0 if is_flag else -(1 << 63)) <= number < 1 << 63
        if not is_in_range or type(member._value_) is not int or member._value_ != number:
            return ()
    if not is_flag:
        return ((None, False),)
    is_standard = follow(cls, "member", "_missing_") is vars(Flag)["_missing_"]
    return ((cls._all_bits_, is_standard and cls._boundary_ is KEEP),)


def _describe_number(value: Any, mode: str) -> tuple[Any, ...]:
    weak = type(value) in WEAK_CLASSES
    if not weak and type(value) is not value.dtype.type:
        cls, base = type(value).__name__, value.dtype.name
        raise Unsupported(f"a {cls}, a subclass of np.{base}; use np.{base}() of it")
    name = type(value).__name__ if weak else describe_dtype(value.dtype)
    if mode == ARGUMENT or (mode == CELL and isinstance(value, float | np.floating)):
        return "number", name
    if mode == VARYING and not isinstance(value, int | np.bool_):
        return "number", name
    if mode == VARYING and type(value) is int and value.bit_length() < 64:
        # Code for a small int can leave out overflow checks, so small and large ones differ.
        return "number", name, 31 if value.bit_length() < 32 else 63
    if not weak:
        return "constant", name, value.tobytes()
    if isinstance(value, int):
        return "constant", name, int(value)
    return "constant", name, struct.pack("<dd", value.real, value.imag)


def _describe_array(array: Any) -> tuple[Any, ...]:
    cls = type(array)
    if cls is not np.ndarray and cls is not np.memmap and not issubclass(cls, HostArray):
        if hasattr(cls, "filled"):
            raise Unsupported("a masked array; pass its .filled(value), or its .data and .mask")
        if (
            cls.__name__ != "recarray" or cls is not np.recarray
        ):  # the name first: np.recarray is lazy
            raise Unsupported(f"a {cls.__name__}, a subclass of ndarray; pass np.asarray() of it")
    if not array.flags.aligned:
        raise Unsupported("an array that is not aligned in memory; pass a .copy() of it")
    contiguous = not array.ndim or array.shape[-1] < 2 or array.strides[-1] == array.itemsize
    return "array", describe_dtype(array.dtype), array.ndim, contiguous


def describe_dtype(dtype: np.dtype[Any]) -> Any:
    """A name in NumPy, or for a structured dtype (size, ((name, offset, shape, dtype), ...)).

    The name of a time or a string has its unit or its length, as in "datetime64[s]" and "U8".
    """
    if dtype.names is not None and dtype.fields is not None:
        fields = [(name, *dtype.fields[name][:2]) for name in dtype.names]
        return dtype.itemsize, tuple(
            (name, offset, inner.shape, describe_dtype(inner.base))
            for name, inner, offset in fields
        )
    name = _DTYPE_NAMES.get((dtype.kind, dtype.itemsize))
    if dtype.kind in "mM":
        name = dtype.name
    elif dtype.kind in "SU" and dtype.itemsize:
        name = dtype.str[1:]
    if name is None:
        raise Unsupported(
            f"of dtype {dtype}, which kernels do not support; convert it with .astype()"
        )
    if not dtype.isnative:
        shown = f"np.{name}" if hasattr(np, name) else repr(name)
        raise Unsupported(f"byte-swapped; convert it with .astype({shown})")
    return name


def is_host_only(dtype: Any) -> bool:
    """Whether a dtype's description has times or strings, which only sequential CPU code takes."""
    if isinstance(dtype, str):
        return dtype.startswith(("datetime", "timedelta", "S", "U"))
    return any(is_host_only(field) for *_, field in dtype[1])


def problem_in_kernels(description: tuple[Any, ...]) -> str | None:
    """What completes "the value is ..." if it is unsupported anywhere, or is in a kernel."""
    kind, *details = description
    if kind in ("array", "number", "struct") and is_host_only(details[0]):
        name = np.dtype(details[0]) if isinstance(details[0], str) else "with times or strings"
        return f"of dtype {name}, which kernels do not support; convert it with .astype()"
    return str(details[0]) if kind == "unsupported" else None
