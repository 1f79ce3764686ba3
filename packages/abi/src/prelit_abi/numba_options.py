"""Read the options of a function that Numba has decorated, without importing Numba."""

from __future__ import annotations

from typing import Any


def describe_numba(dispatcher: Any) -> tuple[Any, ...]:
    """The options of a Numba function that change its results, as `NumbaOptions` names them.

    There are none in object mode, where it computes as Python does.
    """
    options = getattr(dispatcher, "targetoptions", {})
    if options.get("forceobj"):
        return ()
    is_cuda = "cuda" in type(dispatcher).__module__
    model = options.get("error_model", "numpy" if is_cuda else None)
    signatures = None
    if not getattr(dispatcher, "_can_compile", True):  # it was given its signatures
        signatures = tuple(
            (
                ("tuple", *map(_describe_numba_type, each.args)),
                _describe_numba_type(each.return_type),
            )
            for each in dispatcher.nopython_signatures
        )
    return model != "numpy", signatures, bool(getattr(dispatcher, "locals", None))


def _describe_numba_type(type_: Any) -> Any:
    """A dtype's name, ("array", dtype, rank), ("tuple", *items), or None for any other type."""
    kind = type(type_).__name__
    if kind in ("Boolean", "Integer", "Float", "Complex"):
        return str(type_.name)
    if kind == "Array" and isinstance(dtype := _describe_numba_type(type_.dtype), str):
        return "array", dtype, type_.ndim
    is_tuple = kind in ("Tuple", "UniTuple")
    return ("tuple", *map(_describe_numba_type, type_.types)) if is_tuple else None
