"""The types of a function's arguments and result."""

from __future__ import annotations

from typing import Any, ClassVar


class Signature:
    """What `float64(int32, int32)` makes. `recvr` is the type of a method's object."""

    __slots__ = ("args", "pysig", "recvr", "return_type")

    #: The class `FunctionType`, which is built on this one and puts itself here.
    function_type: ClassVar[Any]

    def __init__(self, return_type: Any, args: Any, recvr: Any = None, pysig: Any = None) -> None:
        self.return_type, self.args = return_type, tuple(args)
        self.recvr, self.pysig = recvr, pysig

    @property
    def is_method(self) -> bool:
        return self.recvr is not None

    def replace(self, **changes: Any) -> Signature:
        return Signature(**{name: getattr(self, name) for name in self.__slots__} | changes)

    def as_type(self) -> Any:
        return Signature.function_type(self)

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
