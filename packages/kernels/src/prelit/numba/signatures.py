"""The ways to write a signature."""

from __future__ import annotations

from typing import Any

from prelit.numba import types
from prelit.numba.types.signature import Signature as Signature
from prelit_abi.numba.implementations import NumbaType


def signature(return_type: Any, *args: Any, recvr: Any = None) -> Signature:
    return Signature(return_type, args, recvr)


def is_signature(given: object) -> bool:
    return isinstance(given, str | tuple | Signature)


def normalize_signature(given: Any) -> tuple[tuple[Any, ...], Any]:
    """The types of the arguments, and of the result if `given` has one."""
    parsed = eval(given, {}, vars(types)) if isinstance(given, str) else given
    if isinstance(parsed, Signature):
        arguments, result = parsed.args, parsed.return_type
    elif isinstance(parsed, tuple):
        arguments, result = parsed, None
    else:
        raise TypeError(
            f"invalid signature: {given!r} is a {type(parsed).__name__}; "
            "write a tuple of types, or result(arguments)"
        )
    for each in arguments if result is None else (result, *arguments):
        if not isinstance(each, NumbaType):
            raise TypeError(f"invalid type in signature: expected a type instance, got {each!r}")
    return arguments, result
