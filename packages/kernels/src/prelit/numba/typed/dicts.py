"""`typed.Dict`."""

from __future__ import annotations

from collections.abc import ItemsView, Iterable, Iterator, Mapping, MutableMapping, ValuesView
from typing import Any, Generic, TypeVar

from prelit.numba import config, types
from prelit.numba.dispatcher import Dispatcher
from prelit.numba.typeof import typeof
from prelit_abi.numba.handles import Handle, compiled_as

K = TypeVar("K")
V = TypeVar("V")


class Dict(Handle, MutableMapping[K, V], Generic[K, V]):
    """A dict with one type of keys and one of values: those declared, or else the first ones'."""

    _compiled_as = "typed dict"

    def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
        return dict(*arguments) if config.DISABLE_JIT else object.__new__(cls)

    def __init__(self, *arguments: Any, dcttype: Any = None, n_keys: int = 0) -> None:
        self._handle_type = None
        if dcttype is not None:
            if not isinstance(dcttype, types.DictType):
                raise TypeError("*dcttype* must be a DictType")
            self._declare(dcttype)
        if len(arguments) > 1 or not all(isinstance(each, Iterable) for each in arguments):
            from prelit.numba.errors import TypingError

            raise TypingError("Dict() takes at most 1 argument, which must be iterable")
        for source in arguments:
            for key, value in source.items() if isinstance(source, Mapping) else source:
                self[key] = value

    @staticmethod
    @compiled_as("empty dict")
    def empty(key_type: Any, value_type: Any, n_keys: int = 0) -> Any:
        if n_keys < 0:
            raise RuntimeError("expecting *n_keys* to be >= 0")
        return {} if config.DISABLE_JIT else Dict(dcttype=types.DictType(key_type, value_type))

    def _declare(self, dict_type: types.DictType) -> None:
        self._handle_capsule = _new(dict_type.key_type, dict_type.value_type)._handle_capsule
        self._handle_type = dict_type

    # The private names that libraries use

    @property
    def _dict_type(self) -> Any:
        return self._handle_type

    @property
    def _typed(self) -> bool:
        return self._handle_type is not None

    @property
    def _numba_type_(self) -> Any:
        if self._handle_type is None:
            raise TypeError("invalid operation on untyped dictionary")
        return self._handle_type

    # Reading

    def __len__(self) -> int:
        return 0 if self._handle_type is None else _length(self)

    def __getitem__(self, key: K) -> V:
        if self._handle_type is None:
            raise KeyError(key)
        value: V = _get(self, key)
        return value

    def get(self, key: Any, default: Any = None) -> Any:
        found = None if self._handle_type is None else _find(self, key)
        return default if found is None else found[0]

    def __contains__(self, key: object) -> bool:
        return self._typed and _contains(self, key)

    def __iter__(self) -> Iterator[K]:
        return iter(_keys(self) if self._typed else ())

    def values(self) -> ValuesView[V]:
        return _Values(self)

    def items(self) -> ItemsView[K, V]:
        return _Items(self)

    def copy(self) -> Dict[K, V]:
        return _copy(self) if self._typed else Dict()

    # Changing

    def __setitem__(self, key: K, value: V) -> None:
        if self._handle_type is None:
            self._declare(types.DictType(typeof(key), typeof(value)))
        _set(self, key, value)

    def setdefault(self, key: K, default: Any = None) -> Any:
        if default is None and not self._typed:
            raise TypeError("invalid operation on untyped dictionary")
        if key not in self:
            self[key] = default
        return self[key]

    def __delitem__(self, key: K) -> None:
        if not self._typed:
            raise KeyError(key)
        _delete(self, key)

    def popitem(self) -> tuple[K, V]:
        if not self:
            raise KeyError("dictionary is empty")
        pair: tuple[K, V] = _pop_item(self)
        return pair

    def clear(self) -> None:
        if self._typed:
            _clear(self)

    def __str__(self) -> str:
        return "{" + ", ".join(f"{key}: {value}" for key, value in self.items()) + "}"

    def __repr__(self) -> str:
        return f"{self._handle_type}({self})"

    def __reduce__(self) -> tuple[Any, ...]:
        if not self._typed:
            return Dict, ()
        declared = self._handle_type.key_type, self._handle_type.value_type
        return Dict.empty, declared, None, None, iter(self.items())


#: Its name in `numba.typed.dictobject`.
new_dict = Dict.empty


class _Items(ItemsView[K, V]):
    """One call gives them all, where the base class would look up each key."""

    _mapping: Dict[K, V]

    def __iter__(self) -> Iterator[tuple[K, V]]:
        return iter(_items(self._mapping) if self._mapping._typed else ())


class _Values(ValuesView[V]):
    _mapping: Dict[Any, V]

    def __iter__(self) -> Iterator[V]:
        return (value for _, value in self._mapping.items())


@Dispatcher
def _new(key_type: Any, value_type: Any) -> Any:
    return Dict.empty(key_type, value_type)


@Dispatcher
def _length(table: Any) -> Any:
    return len(table)


@Dispatcher
def _get(table: Any, key: Any) -> Any:
    return table[key]


@Dispatcher
def _find(table: Any, key: Any) -> Any:
    return (table[key],) if key in table else None


@Dispatcher
def _contains(table: Any, key: Any) -> Any:
    return key in table


@Dispatcher
def _keys(table: Any) -> Any:
    return list(table)


@Dispatcher
def _items(table: Any) -> Any:
    return list(table.items())


@Dispatcher
def _copy(table: Any) -> Any:
    return table.copy()


@Dispatcher
def _set(table: Any, key: Any, value: Any) -> None:
    table[key] = value


@Dispatcher
def _delete(table: Any, key: Any) -> None:
    del table[key]


@Dispatcher
def _pop_item(table: Any) -> Any:
    return table.popitem()


@Dispatcher
def _clear(table: Any) -> None:
    table.clear()
