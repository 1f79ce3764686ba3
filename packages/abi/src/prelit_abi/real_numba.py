"""Describe the real Numba's functions and types, without importing it."""

from __future__ import annotations

from typing import Any


def describe_numba(value: Any) -> tuple[Any, ...] | None:
    """A function in object mode has no details, since it computes as Python does."""
    if not hasattr(value, "py_func"):
        is_number = type(value).__module__ == "numba.core.types.scalars"
        return ("numba type", _form_of(value), 0) if is_number else None
    given = getattr(value, "targetoptions", {})
    if given.get("forceobj"):
        return ("wrapper",)
    is_cuda = "cuda" in type(value).__module__
    raises = given.get("error_model", "numpy" if is_cuda else None) != "numpy"
    declared = (getattr(value, "locals", None) or {}).items()
    variables = tuple(sorted((name, _form_of(type_)) for name, type_ in declared))
    signatures = None
    if not getattr(value, "_can_compile", True):  # it was given its signatures
        signatures = tuple(
            (tuple(map(_form_of, each.args)), _form_of(each.return_type))
            for each in value.nopython_signatures
        )
    # These are the fields of `NumbaOptions`. The caller decides on checks, fastmath and threads.
    return "wrapper", (raises, None, None, False, None, None, variables), signatures


def _form_of(type_: Any) -> Any:
    if hasattr(type_, "form"):  # the interpreter reads the drop-in's functions in this way too
        return type_.form
    match type(type_).__name__:
        case "Boolean":
            return "bool_"
        case "Integer" | "Float" | "Complex":
            return str(type_.name)
        case "Array":
            return "array", _form_of(type_.dtype), type_.ndim, type_.layout, not type_.mutable
        case "Tuple" | "UniTuple":
            return "tuple", *map(_form_of, type_.types)
        case "Optional":
            return "optional", _form_of(type_.type)
        case "NoneType":
            return ("none",)
    return "opaque", str(type_)
