"""Signatures: the types of a function's arguments and result, and the ways to write them."""

from __future__ import annotations

from typing import Any

from prelit_abi.numba.implementations import NumbaType


class Signature:
    """What `float64(int32, int32)` makes. `recvr` is the type of a method's object."""

    __slots__ = ("args", "pysig", "recvr", "return_type")

    def __init__(self, return_type: Any, args: Any, recvr: Any = None, pysig: Any = None) -> None:
        self.return_type, self.args = return_type, tuple(args)
        self.recvr, self.pysig = recvr, pysig

    @property
    def is_method(self) -> bool:
        return self.recvr is not None

    def replace(self, **changes: Any) -> Signature:
        return Signature(**{name: getattr(self, name) for name in self.__slots__} | changes)

    def as_type(self) -> Any:
        from prelit.numba.types import FunctionType

        return FunctionType(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Signature) and self._parts() == other._parts()

    def __hash__(self) -> int:
        return hash(self._parts())

    def __repr__(self) -> str:
        return f"{self.args} -> {self.return_type}"

    def __reduce__(self) -> tuple[Any, ...]:
        return Signature, self._parts()

    def _parts(self) -> tuple[Any, ...]:
        return self.return_type, self.args, self.recvr


def signature(return_type: Any, *args: Any, recvr: Any = None) -> Signature:
    return Signature(return_type, args, recvr)


def is_signature(given: object) -> bool:
    return isinstance(given, str | tuple | Signature)


def normalize_signature(given: Any) -> tuple[tuple[Any, ...], Any]:
    """The types of the arguments, and of the result if `given` has one."""
    parsed = _evaluate(given) if isinstance(given, str) else given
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


def _evaluate(text: str) -> Any:
    from prelit.numba import types

    return eval(text, {}, vars(types))
