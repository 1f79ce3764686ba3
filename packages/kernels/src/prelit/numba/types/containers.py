"""Lists, sets and dicts: Python's own, and those of `numba.typed`."""

from __future__ import annotations

from typing import Any

from prelit.numba.types.abstract import Container, IterableType, MutableSequence, Type, unliteral


class List(MutableSequence):
    """It is `reflected` if it came from Python, which then sees the changes."""

    def __init__(self, dtype: Type, reflected: bool = False, initial_value: Any = None) -> None:
        self.dtype, self.reflected, self.initial_value = unliteral(dtype), reflected, initial_value
        name = f"{'reflected ' * reflected}list({self.dtype})<iv={initial_value}>"
        super().__init__(name, ("list", self.dtype.form))

    def copy(self, dtype: Type | None = None, reflected: bool | None = None) -> List:
        reflected = self.reflected if reflected is None else reflected
        return List(self.dtype if dtype is None else dtype, reflected)

    def is_precise(self) -> bool:
        return self.dtype.is_precise()

    def __getitem__(self, position: Any) -> Type:
        return self.dtype

    def __repr__(self) -> str:
        return f"List({self.dtype}, {self.reflected})"


class Set(Container):
    mutable = True

    def __init__(self, dtype: Type, reflected: bool = False) -> None:
        self.dtype, self.reflected = unliteral(dtype), reflected
        super().__init__(f"{'reflected ' * reflected}set({self.dtype})", ("set", self.dtype.form))

    def copy(self, dtype: Type | None = None, reflected: bool | None = None) -> Set:
        reflected = self.reflected if reflected is None else reflected
        return Set(self.dtype if dtype is None else dtype, reflected)

    def is_precise(self) -> bool:
        return self.dtype.is_precise()

    def __repr__(self) -> str:
        return f"Set({self.dtype}, {self.reflected})"


class ListType(IterableType):
    mutable = True

    def __init__(self, itemty: Type) -> None:
        self.item_type = self.dtype = _item_type(itemty)
        super().__init__(f"ListType[{self.dtype}]", ("typed list", self.dtype.form))

    def is_precise(self) -> bool:
        return self.dtype.is_precise()

    def __repr__(self) -> str:
        return f"ListType({self.item_type})"


class DictType(IterableType):
    mutable = True

    def __init__(self, keyty: Type, valty: Type, initial_value: Any = None) -> None:
        self.key_type, self.value_type = _item_type(keyty), _item_type(valty)
        self.initial_value = initial_value
        name = f"DictType[{self.key_type},{self.value_type}]<iv={initial_value}>"
        super().__init__(name, ("typed dict", self.key_type.form, self.value_type.form))

    def is_precise(self) -> bool:
        return self.key_type.is_precise() and self.value_type.is_precise()

    def __repr__(self) -> str:
        return f"DictType({self.key_type}, {self.value_type})"


def _item_type(given: Any) -> Type:
    if not isinstance(given, Type):
        raise TypeError(f"the items of a container must have a Numba type, not {given!r}")
    return unliteral(given)
