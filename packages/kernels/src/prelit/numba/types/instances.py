"""The instances of classes that programs define: jitclasses and structrefs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from prelit.numba.types.abstract import Type


class ClassInstanceType(Type):
    """The base of the types of jitclass instances."""

    mutable = True


class StructRef(Type):
    """A mutable structure, passed by reference. Programs derive a class for each kind."""

    def __init__(self, fields: Iterable[tuple[str, Type]]) -> None:
        self._fields = tuple(map(tuple, self.preprocess_fields(tuple(fields))))
        for name, field_type in self._fields:
            if not isinstance(name, str):
                raise ValueError("expecting a str for field name")
            if not isinstance(field_type, Type):
                raise ValueError("expecting a Numba Type for field type")
        super().__init__(f"numba.{type(self).__name__}{self._fields}")

    def preprocess_fields(self, fields: Any) -> Any:
        """A subclass may change the fields' types here, as with `unliteral`."""
        return fields

    @property
    def field_dict(self) -> dict[str, Type]:
        return dict(self._fields)
