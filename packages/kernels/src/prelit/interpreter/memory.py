"""Watch the bytes that work-items touch, for data races.

Accesses are filed by address, in words of eight bytes with a mask of the bytes touched, so aliases
and views of any dtype need no special case.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from prelit.interop.mappings import file_position
from prelit.interpreter.errors import DataRace, Place, current_place, show
from prelit.interpreter.state import Index, WorkItem, current

Array = np.ndarray[Any, Any]

READ, WRITE, UPDATE, EXCHANGE = "reads", "writes", "atomically updates", "atomically exchanges"
_COMPATIBLE = {
    READ: {READ},
    WRITE: set(),
    UPDATE: {UPDATE, EXCHANGE},
    EXCHANGE: {UPDATE, EXCHANGE},
}
_REMEMBERED_VIEWS = 4096


class _Access(NamedTuple):
    item: WorkItem
    barriers_passed: int
    place: Place
    name: str
    element: Index


#: By word, then by kind of access and mask: the one or two accesses that a later one may race with.
History = dict[int, dict[tuple[str, int], list[_Access]]]


class Scratch(np.ndarray[Any, Any]):
    """Owns the bytes of a local or private array. Kernels get plain views, which lead here."""

    #: None for private memory, which cannot race.
    history: History | None


@dataclass(slots=True)
class Allocation:
    """One call of `local_array` in the text.

    Compiled code reuses its memory at each visit. Here each visit has an array of its own, which
    starts as zeros, and they share a history, which shows the races of that reuse.
    """

    arrays: list[Array] = field(default_factory=list)
    history: History = field(default_factory=dict)


def allocate(shape: Index, dtype: np.dtype[Any], history: History | None) -> Array:
    owner = Scratch(shape, dtype)
    owner.history = history
    array = owner.view(np.ndarray)
    array[...] = np.zeros((), dtype)
    return array


class Memory:
    """What one launch has touched."""

    def __init__(self, concurrent: bool) -> None:
        self._history: History | None = {} if concurrent else None
        # Both hold on to their arrays, so that no `id` or address is used again.
        self._views: dict[int, tuple[Array, int, Scratch | None]] = {}
        self._owners: dict[int, object] = {}
        self._files: dict[object, int] = {}
        # By history and address, the item that last updated the element there.
        self._updaters: dict[tuple[int, int], WorkItem] = {}

    def write(self, array: Array, index: Index, value: Any, name: str) -> None:
        """Store a number of the array's dtype. Items may all store the same one, as to a flag."""
        is_repeated = array[index].tobytes() == value.tobytes()
        self.touch(WRITE, array, index, name, is_repeated)
        array[index] = value

    def touch(
        self, kind: str, array: Array, index: Index, name: str, is_repeated: bool = False
    ) -> None:
        """Note an access to an element, whose index is in bounds and not negative."""
        history, address = self._locate(array, index)
        if history is None:
            return
        item = current.get()
        access = _Access(item, item.group.barriers_passed, current_place(), name, index)
        if kind in (UPDATE, EXCHANGE):
            self._updaters[id(history), address] = item
        compatible = {WRITE} if is_repeated else _COMPATIBLE[kind]
        word = address >> 3
        remaining = ((1 << array.itemsize) - 1) << (address & 7)  # a bit for each byte
        while remaining:
            _check_order(history.setdefault(word, {}), kind, compatible, remaining & 0xFF, access)
            remaining >>= 8
            word += 1

    def was_updated_by_another(self, array: Array, index: Index) -> bool:
        """Whether the latest update of an element was not the running work-item's."""
        history, address = self._locate(array, index)
        item = current.get()
        return self._updaters.get((id(history), address), item) is not item

    def _locate(self, array: Array, index: Index) -> tuple[History | None, int]:
        _, address, scratch = self._views.get(id(array)) or self._find(array)
        for position, stride in zip(index, array.strides, strict=True):
            address += position * stride
        return self._history if scratch is None else scratch.history, address

    def forget(self) -> None:
        """Let go of the arrays now: the history is in a cycle with the launch."""
        self._history = None
        self._views.clear()
        self._owners.clear()
        self._updaters.clear()

    def _find(self, array: Array) -> tuple[Array, int, Scratch | None]:
        owner: Any = array
        while isinstance(owner.base, np.ndarray | np.void):
            owner = owner.base
        address, scratch = _address(array), None
        if isinstance(owner, Scratch):
            address, scratch = address - _address(owner), owner
        else:
            self._owners[id(owner)] = owner
            if mapped := owner.base is not None and file_position(array):
                # Each file gets addresses of its own, which all its mappings share.
                file, offset = mapped
                address = self._files.setdefault(file, (len(self._files) + 1) << 64) + offset
        if len(self._views) >= _REMEMBERED_VIEWS:
            self._views.clear()
        view = self._views[id(array)] = array, address, scratch
        return view


def _address(array: Array) -> int:
    return int(array.__array_interface__["data"][0])


def _check_order(
    word: dict[tuple[str, int], list[_Access]],
    kind: str,
    compatible: set[str],
    mask: int,
    access: _Access,
) -> None:
    item = access.item
    for (earlier_kind, earlier_mask), accesses in word.items():
        if earlier_mask & mask and earlier_kind not in compatible:
            for earlier in accesses:
                if earlier.item is not item and not _barrier_between(earlier, access):
                    raise _race(earlier_kind, earlier, kind, access)
    # Two accesses are enough to remember. One from an earlier group races with all that follow,
    # and within a group, any later work-item differs from at least one of two others.
    alike = word.get((kind, mask))
    if alike is None or _barrier_between(alike[0], access):
        word[kind, mask] = [access]
    elif len(alike) == 1 and alike[0].item is not item:
        alike.append(access)


def _barrier_between(earlier: _Access, later: _Access) -> bool:
    return (
        earlier.item.group is later.item.group and earlier.barriers_passed < later.barriers_passed
    )


def _race(first_kind: str, first: _Access, second_kind: str, second: _Access) -> DataRace:
    if first.item.group is second.item.group:
        cause = "with no barrier between them"
    else:
        cause = "of different work-groups, which no barrier can order"
    return DataRace(
        f"data race between two work-items {cause}\n"
        f"{_describe(first_kind, first)}\n{_describe(second_kind, second)}"
    )


def _describe(kind: str, access: _Access) -> str:
    element = f"element {list(access.element)} of " if access.element else ""
    return f"{access.item} {kind} {element}`{access.name}`\n{show(access.place)}"


def memory_of(item: WorkItem) -> Memory:
    memory: Memory = item.launch.memory
    return memory
