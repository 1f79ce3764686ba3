"""`typed.List`."""

from __future__ import annotations

import builtins
import operator
from collections.abc import Callable, Iterable, Iterator, MutableSequence
from itertools import islice
from types import FunctionType
from typing import Any, Generic, TypeVar

from prelit.numba import config, types
from prelit.numba.dispatcher import Dispatcher
from prelit.numba.typeof import typeof
from prelit_abi.numba.handles import Handle, compiled_as

T = TypeVar("T")

_MOST_SHOWN_IN_IPYTHON = 1000
#: A list of so many numbers of one class is converted in one call.
_LEAST_IN_BULK = 64


class List(Handle, MutableSequence[T], Generic[T]):
    """A list whose items have one type. Without one declared, it takes that of its first item."""

    _compiled_as = "typed list"

    def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
        return list(*arguments) if config.DISABLE_JIT else object.__new__(cls)

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        if keywords.keys() - {"lsttype", "allocated"} or (arguments and keywords):
            raise TypeError("List() takes no keyword arguments")
        if len(arguments) > 1:
            raise TypeError(f"List() expected at most 1 argument, got {len(arguments)}")
        self._handle_type = None
        if keywords:
            if not isinstance(list_type := keywords.get("lsttype"), types.ListType):
                raise TypeError("*lsttype* must be a ListType")
            self._declare(list_type)
        for source in arguments:
            self._append_each([source.item()] if getattr(source, "ndim", None) == 0 else source)

    @staticmethod
    @compiled_as("empty list")
    def empty_list(item_type: Any, allocated: int = 0) -> Any:
        return [] if config.DISABLE_JIT else List(lsttype=types.ListType(item_type))

    def _declare(self, list_type: types.ListType) -> None:
        self._handle_capsule = _new(list_type.item_type)._handle_capsule
        self._handle_type = list_type

    def _declare_for(self, item: Any) -> None:
        if self._handle_type is None:
            self._declare(types.ListType(typeof(item)))

    # The private names that libraries use

    @property
    def _list_type(self) -> Any:
        return self._handle_type

    @property
    def _typed(self) -> bool:
        return self._handle_type is not None

    @property
    def _numba_type_(self) -> Any:
        if self._handle_type is None:
            raise TypeError("invalid operation on untyped list")
        return self._handle_type

    @property
    def _dtype(self) -> Any:
        if self._handle_type is None:
            raise RuntimeError("invalid operation on untyped list")
        return self._handle_type.dtype

    # Reading

    def __len__(self) -> int:
        return 0 if self._handle_type is None else _length(self)

    def __getitem__(self, index: Any) -> Any:
        if self._handle_type is None:
            return List() if type(index) is slice else [][index]
        return _get_slice(self, *self._bounds(index)) if type(index) is slice else _get(self, index)

    def _bounds(self, part: slice) -> tuple[int, int, int]:
        """The same slice, in ints. Going backwards, a bound of -1 would mean the last item."""
        length = len(self)
        start, stop, step = part.indices(length)
        return (start if start >= 0 else ~length), (stop if stop >= 0 else ~length), step

    def __iter__(self) -> Iterator[T]:
        for position in range(len(self)):
            yield _get(self, position)

    def __contains__(self, item: object) -> bool:
        return self._typed and _contains(self, item)

    def count(self, item: Any) -> int:
        return _count(self, item) if self._typed else 0

    def index(self, item: Any, start: int | None = None, stop: int | None = None) -> int:
        if not self._typed:
            raise ValueError("list.index(x): x not in list")
        position: int = _index(self, item, start or 0, len(self) if stop is None else stop)
        return position

    def copy(self) -> List[T]:
        return _copy(self) if self._typed else List()

    # Changing

    def append(self, item: T) -> None:
        if self._handle_type is None:
            self._declare_for(item)
        _append(self, item)

    def insert(self, i: int, item: T) -> None:
        self._declare_for(item)
        _insert(self, i, item)

    def extend(self, iterable: Iterable[T]) -> None:
        if isinstance(iterable, List) and iterable._typed and self._typed:
            _extend(self, iterable)
        else:
            self._append_each(iterable)

    def _append_each(self, iterable: Any) -> None:
        try:
            items = iter(iterable)
        except TypeError:
            raise TypeError("List() argument must be iterable") from None
        if _goes_in_bulk(iterable):
            self._declare_for(iterable[0])
            _extend(self, list(iterable))
            return
        for item in items:
            self.append(item)

    def __setitem__(self, index: Any, item: Any) -> None:
        if type(index) is not slice:
            self._declare_for(item)
            _set(self, index, item)
        elif not self._typed:
            [][index] = items = list(item)  # which checks the slice
            self._append_each(items)
        else:
            if not isinstance(item, List) or not item._typed:
                item, given = List(lsttype=self._handle_type), item
                item.extend(given)
            _set_slice(self, *self._bounds(index), item)

    def __delitem__(self, index: Any) -> None:
        if not self._typed:
            del [][index]
        elif type(index) is slice:
            _delete_slice(self, *self._bounds(index))
        else:
            _delete(self, index)

    def pop(self, i: int = -1) -> T:
        if not self:
            raise IndexError("pop from empty list")
        item: T = _pop(self, i)
        return item

    def remove(self, item: T) -> None:
        if not self._typed:
            raise ValueError("list.remove(x): x not in list")
        _remove(self, item)

    def clear(self) -> None:
        if self._typed:
            _clear(self)

    def reverse(self) -> None:
        if self._typed:
            _reverse(self)

    def sort(self, key: Any = None, reverse: bool = False) -> None:
        if self._typed:
            _sort(self, Dispatcher(key) if type(key) is FunctionType else key, bool(reverse))

    # Comparing

    def _compare(self, compare: Callable[[Any, Any], Any], other: object) -> Any:
        if not isinstance(other, List):
            return compare(list(self), other) if isinstance(other, list) else NotImplemented
        if not (self._typed and other._typed):
            return compare(len(self), len(other))
        return _compare(compare, self, other)

    def __eq__(self, other: object) -> Any:
        return self._compare(operator.eq, other)

    def __lt__(self, other: object) -> Any:
        return self._compare(operator.lt, other)

    def __le__(self, other: object) -> Any:
        return self._compare(operator.le, other)

    def __gt__(self, other: object) -> Any:
        return self._compare(operator.gt, other)

    def __ge__(self, other: object) -> Any:
        return self._compare(operator.ge, other)

    def __str__(self) -> str:
        is_cut = hasattr(builtins, "get_ipython") and len(self) > _MOST_SHOWN_IN_IPYTHON
        shown = [*islice(self, _MOST_SHOWN_IN_IPYTHON), "..."] if is_cut else self
        return f"[{', '.join(map(format, shown))}]"

    def __repr__(self) -> str:
        return f"{self._handle_type or 'ListType[Undefined]'}({self})"

    def __reduce__(self) -> tuple[Any, ...]:
        empty = (List.empty_list, (self._dtype,)) if self._typed else (List, ())
        return *empty, None, iter(self)


#: Its name in `numba.typed.listobject`.
new_list = List.empty_list


def _goes_in_bulk(items: Any) -> bool:
    if type(items) not in (list, tuple, range) or len(items) < _LEAST_IN_BULK:
        return False
    classes = set(map(type, items))
    return classes == {float} or (classes == {int} and max(map(abs, items)) < 1 << 63)


@Dispatcher
def _new(item_type: Any) -> Any:
    return List.empty_list(item_type)


@Dispatcher
def _length(items: Any) -> Any:
    return len(items)


@Dispatcher
def _get(items: Any, index: Any) -> Any:
    return items[index]


@Dispatcher
def _get_slice(items: Any, start: int, stop: int, step: int) -> Any:
    return items[start:stop:step]


@Dispatcher
def _contains(items: Any, item: Any) -> Any:
    return item in items


@Dispatcher
def _count(items: Any, item: Any) -> Any:
    return items.count(item)


@Dispatcher
def _index(items: Any, item: Any, start: int, stop: int) -> Any:
    return items.index(item, start, stop)


@Dispatcher
def _copy(items: Any) -> Any:
    return items.copy()


@Dispatcher
def _append(items: Any, item: Any) -> None:
    items.append(item)


@Dispatcher
def _insert(items: Any, index: int, item: Any) -> None:
    items.insert(index, item)


@Dispatcher
def _extend(items: Any, others: Any) -> None:
    items.extend(others)


@Dispatcher
def _set(items: Any, index: Any, item: Any) -> None:
    items[index] = item


@Dispatcher
def _set_slice(items: Any, start: int, stop: int, step: int, others: Any) -> None:
    items[start:stop:step] = others


@Dispatcher
def _delete(items: Any, index: Any) -> None:
    del items[index]


@Dispatcher
def _delete_slice(items: Any, start: int, stop: int, step: int) -> None:
    del items[start:stop:step]


@Dispatcher
def _pop(items: Any, index: int) -> Any:
    return items.pop(index)


@Dispatcher
def _remove(items: Any, item: Any) -> None:
    items.remove(item)


@Dispatcher
def _clear(items: Any) -> None:
    items.clear()


@Dispatcher
def _reverse(items: Any) -> None:
    items.reverse()


@Dispatcher
def _sort(items: Any, key: Any, reverse: bool) -> None:
    items.sort(key=key, reverse=reverse)


@Dispatcher
def _compare(compare: Any, first: Any, second: Any) -> Any:
    return compare(first, second)
