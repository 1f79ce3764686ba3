"""Numba's types as plain data, which edges can hold and the compiler can read.

The *form* of a number is its dtype's name, such as "float32" or "bool_". Any other is a tuple:

    ("array", element, rank, layout, is_read_only)     the layout is "C", "F" or "A"
    ("struct", description)                            as `describe_dtype` gives it
    ("tuple", *items)             ("named tuple", class, *items)
    ("none",)                     ("optional", form)
    ("str",)                      ("literal", value)   an int, a bool or a string
    ("bytes",)
    ("list" | "set", item)        ("dict", key, value) Python's own
    ("typed list", item)          ("typed dict", key, value)
    ("literal list", *items)      ("literal dict", keys, values)   mixed ones, for an overload
    ("initialised", list or dict, tuple of literals)   one from a display, for an overload
    ("member", class)             ("instance", class)  of an enumeration, and of a jitclass
    ("structref", class, names, *fields)               the names are one string, with spaces
    ("enclosing",)                                     the structref whose field has this type
    ("deferred", its object)      ("generator",)       the state of one that Python iterates
    ("range",)                    ("slice", 2 | 3)     ("random generator",)
    ("pointer", target)           ("function", result, *parameters)
    ("dtype", element)            ("type", form)       a type that is itself the value
    ("object", object)                                 a function, a class or a module
    ("omitted", value)                                 a default that stands for an argument
    ("unknown",)                                       the item of an empty container
    ("opaque", name)                                   anything else

A class has the form of an "object". An edge holds a reference in the object's place.
"""

from __future__ import annotations

from enum import Enum
from types import ModuleType
from typing import Any

import numpy as np

from prelit_abi.describe import Unsupported, describe_dtype

Form = str | tuple[Any, ...]

NONE, STRING, BYTES, UNKNOWN = ("none",), ("str",), ("bytes",), ("unknown",)

#: Classes that a program has described to Numba in a way that the drop-in lacks, and which way.
REFUSED_CLASSES: dict[type, str] = {}

_NAMES = {"tuple": "Tuple", "str": "unicode_type", "list": "reflected list", "set": "reflected set"}
_OF_CLASS: dict[type, Form] = {
    bool: "bool_",
    float: "float64",
    complex: "complex128",
    str: STRING,
    np.str_: STRING,
    bytes: BYTES,
    np.bytes_: BYTES,
    type(None): NONE,
    range: ("range",),
    type(...): ("opaque", "..."),
}


def kind_of(form: Form) -> str:
    return "number" if isinstance(form, str) else str(form[0])


def form_of_dtype(dtype: np.dtype[Any]) -> Form:
    description = describe_dtype(dtype)
    return description if isinstance(description, str) else ("struct", description)


def form_of(value: Any) -> Form:
    """The type that Numba gives to a value. Raises `Unsupported` if it has none."""
    cls = type(value)
    if cls in _OF_CLASS:
        return _OF_CLASS[cls]
    if cls is int:
        if not -(1 << 63) <= value < 1 << 64:
            raise Unsupported("an int that does not fit in 64 bits")
        return "int64" if value < 1 << 63 else "uint64"
    if isinstance(value, np.ndarray):
        flags = value.flags
        layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
        return "array", form_of_dtype(value.dtype), value.ndim, layout, not flags.writeable
    if isinstance(value, np.generic):
        return form_of_dtype(value.dtype)
    if isinstance(value, tuple):
        items = map(form_of, value)
        is_named = hasattr(cls, "_fields")
        return ("named tuple", ("object", cls), *items) if is_named else ("tuple", *items)
    if cls is list or cls is set:
        return cls.__name__, _form_of_first(value)
    if cls is dict:
        return "dict", _form_of_first(value), _form_of_first(value.values())
    return _form_of_other(value)


def _form_of_first(items: Any) -> Form:
    return next(map(form_of, items), UNKNOWN)


def _form_of_other(value: Any) -> Form:
    if isinstance(value, np.dtype):
        return "dtype", form_of_dtype(value)
    if isinstance(value, Enum):
        return "member", ("object", type(value))
    if isinstance(value, slice):
        return "slice", 2 if value.step is None else 3
    # The drop-in's own objects say what they are.
    if hasattr(type(value), "_numba_form"):
        form: Form = value._numba_form
        return form
    for cls, reason in REFUSED_CLASSES.items():
        if isinstance(value, cls):
            raise Unsupported(f"a {type(value).__name__}, {reason}")
    if callable(value) or isinstance(value, ModuleType):
        return "object", value
    if type(value).__name__ == "Generator" and isinstance(value, np.random.Generator):
        return ("random generator",)
    raise Unsupported(f"a {type(value).__name__}, which has no type in Numba")


def show_form(form: Form) -> str:
    """Spell it as Numba spells its types, as far as a message needs."""
    match form:
        case str():
            return form.removesuffix("_")
        case ("array", element, rank, layout, is_read_only):
            return f"{'readonly ' * is_read_only}array({show_form(element)}, {rank}d, {layout})"
        case ("object" | "opaque" | "literal" | "omitted" | "slice" as kind, detail):
            return f"{kind}({getattr(detail, '__name__', detail)})"
        case ("pointer", target):
            return "void*" if target == NONE else f"{show_form(target)}*"
        case ("function", result, *parameters):
            return f"FunctionType[{show_form(result)}({', '.join(map(show_form, parameters))})]"
        case ("tuple", first, *others) if all(each == first for each in others):
            return f"UniTuple({show_form(first)} x {len(form) - 1})"
        case ("struct", _):
            return "Record"
        case ("structref", _, names, *fields):
            pairs = zip(names.split(), map(show_form, fields), strict=True)
            return f"structref({', '.join(map(': '.join, pairs))})"
    kind, *parts = form
    name = _NAMES.get(kind, kind)
    return f"{name}({', '.join(map(show_form, parts))})" if parts else str(name)
