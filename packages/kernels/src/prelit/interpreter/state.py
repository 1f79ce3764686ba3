"""A running launch, its work-groups and its work-items."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import FrameType, FunctionType
from typing import TYPE_CHECKING, Any

from prelit.interpreter.errors import Place
from prelit_cache.methods import MethodTable

if TYPE_CHECKING:
    from prelit_abi.numba.implementations import NumbaOptions

Index = tuple[int, ...]


@dataclass(eq=False, slots=True)
class RunningLaunch:
    """`ndrange` and `workgroup` are () for a sequential function, which runs as one work-item."""

    ndrange: Index
    workgroup: Index
    subgroup_size: int
    tables: list[MethodTable]
    translate: Callable[[FunctionType], Callable[..., Any]]
    #: These are built on work-items. `memory_of` and `scheduler_of` give them with their types.
    memory: Any
    scheduler: Any

    @property
    def group_counts(self) -> Index:
        pairs = zip(self.ndrange, self.workgroup, strict=True)
        return tuple(-(-extent // size) for extent, size in pairs)

    def groups(self) -> Iterator[list[WorkItem]]:
        """The work-items of each group in turn, without those outside the range."""
        if 0 in self.ndrange:
            return
        for index in _indices(self.group_counts):
            group = WorkGroup(index)
            origin = [at * size for at, size in zip(index, self.workgroup, strict=True)]
            spans = [
                range(start, min(start + size, extent))
                for start, size, extent in zip(origin, self.workgroup, self.ndrange, strict=True)
            ]
            local_indices = itertools.product(*(range(len(span)) for span in spans))
            pairs = zip(itertools.product(*spans), local_indices, strict=True)
            yield [WorkItem(self, group, *pair) for pair in pairs]


def _indices(shape: Index) -> Iterator[Index]:
    # itertools.product would first copy each axis, which may have billions of groups.
    if not shape:
        yield ()
        return
    for outer in _indices(shape[:-1]):
        for last in range(shape[-1]):
            yield (*outer, last)


@dataclass(eq=False, slots=True)
class WorkGroup:
    index: Index
    barriers_passed: int = 0
    #: The `Allocation` of each call of `local_array`.
    allocations: dict[tuple[Place, ...], Any] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class WorkItem:
    launch: RunningLaunch
    group: WorkGroup
    index: Index
    local_index: Index
    #: The frame that called the kernel, while the item runs.
    root: FrameType | None = None
    #: How often it has come to each call of `local_array`.
    visits: dict[tuple[Place, ...], int] = field(default_factory=dict)
    #: The size of its array from each call of `private_array`.
    private_bytes: dict[tuple[Place, ...], int] = field(default_factory=dict)
    #: Those of the Numba function that it is in, if any.
    numba_options: NumbaOptions | None = None

    @property
    def lane(self) -> int:
        return self.local_index[-1] % self.launch.subgroup_size

    @property
    def subgroup(self) -> Index:
        return (*self.local_index[:-1], self.local_index[-1] // self.launch.subgroup_size)

    def __str__(self) -> str:
        return f"work-item {plain(self.index)}" if self.index else "the function"


def plain(index: Index) -> int | Index:
    """An index as kernels see it: an int for a 1-D range."""
    return index[0] if len(index) == 1 else index


current: ContextVar[WorkItem] = ContextVar("prelit.interpreter.current")
