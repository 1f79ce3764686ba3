"""Index queries, local and private arrays, barriers and sub-groups."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from prelit.interpreter.arithmetic import binary
from prelit.interpreter.atomics import greatest, least
from prelit.interpreter.conversions import FLOATS, INTEGERS, common_class, meet, refusal
from prelit.interpreter.errors import Place, current_chain
from prelit.interpreter.integers import MIXED, may_be_python_int
from prelit.interpreter.memory import Allocation, Array, allocate
from prelit.interpreter.operators import truth
from prelit.interpreter.scheduler import scheduler_of
from prelit.interpreter.state import Index, WorkItem, current, plain
from prelit_abi import language
from prelit_abi.errors import CompileError

_LOCAL_MEBIBYTES = 16
_PRIVATE_MEBIBYTES = 1


def _in_kernel(name: str, implementation: Any, /, *arguments: Any, **keywords: Any) -> Any:
    item = current.get()
    if not item.index:
        raise CompileError(f"{name}() needs a @kernel; a @function has no work-items")
    return implementation(item, *arguments, **keywords)


def _linear(index: Index, shape: Index) -> int:
    result = 0
    for position, extent in zip(index, shape, strict=True):
        result = result * extent + position
    return result


def _layout(function: Any, shape: Any, dtype: Any) -> tuple[Index, np.dtype[Any], int]:
    extents = shape if isinstance(shape, tuple) else (shape,)
    if not all(type(extent) in INTEGERS for extent in extents):
        raise refusal(function, *extents)
    extents, dtype = tuple(map(int, extents)), np.dtype(dtype)
    if any(extent < 0 for extent in extents):
        raise ValueError(f"{function.__name__}() got the negative shape {extents}")
    if dtype.hasobject or not (dtype.names or dtype.kind in "biufc"):
        raise CompileError(f"{function.__name__}() cannot hold {dtype}")
    return extents, dtype, math.prod(extents) * dtype.itemsize


def _check_limit(space: str, size: int, mebibytes: int) -> None:
    if size > mebibytes << 20:
        raise CompileError(
            f"{size:,} bytes of {space} memory are over the limit of {mebibytes} MiB"
        )


def _local_array(item: WorkItem, shape: Any, dtype: Any) -> Array:
    shape, dtype, size = _layout(language.local_array, shape, dtype)
    chain = current_chain(item.root)
    allocations: dict[tuple[Place, ...], Allocation] = item.group.allocations
    allocation = allocations.setdefault(chain, Allocation())
    visit = item.visits[chain] = item.visits.get(chain, -1) + 1
    if visit == len(allocation.arrays):
        others = (other for other in allocations.values() if other is not allocation)
        total = size + sum(other.arrays[-1].nbytes for other in others)
        _check_limit("local", total, _LOCAL_MEBIBYTES)
        allocation.arrays.append(allocate(shape, dtype, allocation.history))
    array = allocation.arrays[visit]
    if (array.shape, array.dtype) != (shape, dtype):
        raise CompileError(
            f"work-items of one group ask for different local arrays: {array.shape} of "
            f"{array.dtype}, and {shape} of {dtype}"
        )
    return array


def _private_array(shape: Any, dtype: Any) -> Array:
    item = current.get()
    shape, dtype, size = _layout(language.private_array, shape, dtype)
    item.private_bytes[current_chain(item.root)] = size
    _check_limit("private", sum(item.private_bytes.values()), _PRIVATE_MEBIBYTES)
    return allocate(shape, dtype, None)


def _barrier(item: WorkItem) -> None:
    scheduler_of(item).meet(item, "barrier")


def _shuffle(item: WorkItem, value: Any, lane: Any) -> Any:
    if type(lane) not in INTEGERS:
        raise refusal(language.subgroup_shuffle, value, lane)
    lanes = scheduler_of(item).meet(item, "subgroup_shuffle", value)
    return lanes.get(int(lane) % item.launch.subgroup_size, value)


def _vote(
    name: str, count: Callable[[dict[int, bool]], Any], item: WorkItem, condition: Any
) -> Any:
    return count(scheduler_of(item).meet(item, name, truth(condition)))


def _ballot(votes: dict[int, bool]) -> int:
    return sum(vote << lane for lane, vote in votes.items())


def _reduction(name: str, combine: Callable[[Any, Any], Any], item: WorkItem, value: Any) -> Any:
    if type(value) not in INTEGERS and type(value) not in FLOATS:
        raise refusal(name, value)
    values = list(scheduler_of(item).meet(item, name, value).values())
    cls = common_class(values)  # lanes that took different paths may hold different types
    cls = MIXED.get(cls, cls) if any(map(may_be_python_int, values)) else cls
    return reduce(combine, (meet(value, cls) for value in values))


_PER_ITEM: dict[str, Callable[..., Any]] = {
    "global_index": lambda item: plain(item.index),
    "local_index": lambda item: plain(item.local_index),
    "group_index": lambda item: plain(item.group.index),
    "ndrange": lambda item: plain(item.launch.ndrange),
    "workgroup_size": lambda item: plain(item.launch.workgroup),
    "global_linear_index": lambda item: _linear(item.index, item.launch.ndrange),
    "local_linear_index": lambda item: _linear(item.local_index, item.launch.workgroup),
    "group_linear_index": lambda item: _linear(item.group.index, item.launch.group_counts),
    "local_array": _local_array,
    "barrier": _barrier,
    "subgroup_size": lambda item: item.launch.subgroup_size,
    "subgroup_lane": lambda item: item.lane,
    "subgroup_shuffle": _shuffle,
    "subgroup_any": partial(_vote, "subgroup_any", lambda votes: any(votes.values())),
    "subgroup_all": partial(_vote, "subgroup_all", lambda votes: all(votes.values())),
    "subgroup_ballot": partial(_vote, "subgroup_ballot", _ballot),
    "subgroup_sum": partial(_reduction, "subgroup_sum", partial(binary, operator.add)),
    "subgroup_min": partial(_reduction, "subgroup_min", least),
    "subgroup_max": partial(_reduction, "subgroup_max", greatest),
}

WORKGROUP_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **{
        getattr(language, name): partial(_in_kernel, name, implementation)
        for name, implementation in _PER_ITEM.items()
    },
    language.private_array: _private_array,
}
