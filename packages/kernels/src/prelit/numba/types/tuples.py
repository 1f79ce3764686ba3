"""Tuples. One whose items all have the same type is a `UniTuple` or a `NamedUniTuple`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from prelit.numba.types.abstract import ConstSized, Hashable, Sequence, Type


class BaseTuple(ConstSized, Hashable):
    def __init__(self, name: str, types: tuple[Type, ...], cls: Any = None) -> None:
        for item in types:
            if not isinstance(item, Type):
                raise TypeError(f"the items of a tuple type must be types, not {item!r}")
        self.types, self.count = types, len(types)
        head = ("tuple",) if cls is None else ("named tuple", ("object", cls))
        if cls is not None:
            self.instance_class, self.fields = cls, tuple(cls._fields)
        super().__init__(name, (*head, *(item.form for item in types)))

    @classmethod
    def from_types(cls, tys: Iterable[Type], pyclass: Any = None) -> BaseTuple:
        items = tuple(tys)
        if not hasattr(pyclass, "_fields"):
            return Tuple(items)
        if _is_uniform(items):
            return NamedUniTuple(items[0], len(items), pyclass)
        return NamedTuple(items, pyclass)

    @property
    def key(self) -> Any:
        return self.types, getattr(self, "instance_class", None)

    def __getitem__(self, position: Any) -> Any:
        return self.types[position]

    def __iter__(self) -> Iterator[Type]:
        return iter(self.types)

    def __len__(self) -> int:
        return self.count

    def __bool__(self) -> bool:
        """The type of `()` must not pass for a missing type."""
        return True


class BaseAnonymousTuple(BaseTuple): ...


class BaseNamedTuple(BaseTuple): ...


class UniTuple(BaseAnonymousTuple, Sequence):
    def __init__(self, dtype: Type, count: int) -> None:
        self.dtype = dtype
        super().__init__(f"UniTuple({dtype} x {count})", (dtype,) * count)

    def __repr__(self) -> str:
        return f"UniTuple({self.dtype!r}, {self.count})"


class Tuple(BaseAnonymousTuple):
    def __new__(cls, types: Any) -> Any:
        if not isinstance(types, Iterable):
            from prelit.numba.errors import TypingError

            raise TypingError("Argument 'types' is not iterable")
        items = tuple(types)
        if _is_uniform(items):
            return UniTuple(items[0], len(items))
        return super().__new__(cls)

    def __init__(self, types: Any) -> None:
        super().__init__(f"Tuple({', '.join(map(str, types))})", tuple(types))

    def __repr__(self) -> str:
        return f"Tuple({self.types!r})"


class NamedUniTuple(BaseNamedTuple, Sequence):
    def __init__(self, dtype: Type, count: int, cls: type) -> None:
        self.dtype = dtype
        super().__init__(f"{cls.__name__}({dtype} x {count})", (dtype,) * count, cls)


class NamedTuple(BaseNamedTuple):
    def __init__(self, types: Any, cls: type) -> None:
        super().__init__(f"{cls.__name__}({', '.join(map(str, types))})", tuple(types), cls)


# Numba gives `*arguments` these types. Here it is a tuple like any other.


class StarArgTuple(Tuple): ...


class StarArgUniTuple(UniTuple): ...


def _is_uniform(items: tuple[Type, ...]) -> bool:
    return len(set(items)) == 1
