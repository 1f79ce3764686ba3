"""Recognise arrays that share memory through two mappings of one file.

Compiled code and the copies to a device judge overlap by address, so a launch sees such arrays
through a single mapping. Only a mapping that an array's bases lead to is found: an `mmap.mmap`, as
behind `np.memmap`, `np.frombuffer` and `SharedMemory`.
"""

from __future__ import annotations

import mmap
import os
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from prelit.interop.mapped_files import ANONYMOUS, File, Mapping, describe

Array = np.ndarray[Any, Any]

_LONGEST_CHAIN = 32


class _Mapped(NamedTuple):
    """An array, by its position among the launch's, and the bytes of the file that it spans."""

    start: int
    stop: int
    position: int
    memory: mmap.mmap
    mapping: Mapping


def file_position(array: Array) -> tuple[object, int] | None:
    """The file that an array's writes reach, and where in it the array's first element lies."""
    memory, memmap = _memory_of(array)
    if memory is None:
        return None
    address, file, offset, is_shared = describe(memory, memmap)
    if file is None or file is ANONYMOUS or not is_shared:
        return None
    return _identity(file), _address(array) - address + offset


def share_a_file(first: Array, second: Array) -> bool:
    """Whether two mappings of one file make these arrays overlap, or may."""
    mapped = _mapped((first, second))
    return bool(_overlapping(mapped) or _in_doubt(mapped))


def through_one_mapping(written: Sequence[str | None], *arrays: Array) -> tuple[Array, ...]:
    """The same arrays, with addresses that show how they overlap.

    `written` has the name of each array that the launch writes, and None for the others.
    """
    result, mapped = list(arrays), _mapped(arrays)
    for pair in _in_doubt(mapped):
        if name := _first_written(pair, written):
            raise ValueError(
                f"`{name}` is written, and the system does not say whether another array overlaps "
                "it through a second mapping of its file; pass views of one mapping, or a .copy()"
            )
    for cluster in _overlapping(mapped):
        if not (name := _first_written(cluster, written)):
            continue
        is_shared = all(each.mapping.is_shared for each in cluster)
        found = _covering(cluster) if is_shared else None
        if found is None:
            raise ValueError(
                f"`{name}` is written, and another array overlaps it through "
                "a second mapping of its file; pass views of one mapping, or a .copy()"
            )
        whole, offset = found
        for each in cluster:
            array = arrays[each.position]
            first = _address(array) - each.mapping.address + each.mapping.offset - offset
            view = np.ndarray(array.shape, array.dtype, whole, first, array.strides)
            view.flags.writeable = array.flags.writeable
            result[each.position] = view
    return tuple(result)


def _first_written(group: Sequence[_Mapped], written: Sequence[str | None]) -> str | None:
    """The name of an array whose writes may reach the file."""
    names = (written[each.position] for each in group if each.mapping.is_shared is not False)
    return next(filter(None, names), None)


def _mapped(arrays: Sequence[Array]) -> list[_Mapped]:
    """The arrays that a second mapping could reach."""
    found = list(map(_memory_of, arrays))
    if len({id(memory) for memory, _ in found if memory is not None}) < 2:
        return []
    mapped = []
    for position, (array, (memory, memmap)) in enumerate(zip(arrays, found, strict=True)):
        if memory is not None and array.size:
            mapping = describe(memory, memmap)
            start, stop = (x - mapping.address + mapping.offset for x in byte_bounds(array))
            if mapping.file is not ANONYMOUS:
                mapped.append(_Mapped(start, stop, position, memory, mapping))
    return mapped


def _in_doubt(mapped: Sequence[_Mapped]) -> list[tuple[_Mapped, _Mapped]]:
    """The pairs that overlap if they map one file, where it is not known whether they do."""
    return [
        (a, b)
        for a, b in combinations(mapped, 2)
        if a.memory is not b.memory and a.start < b.stop and b.start < a.stop
        if not _can_compare(a.mapping.file, b.mapping.file)
    ]


def _can_compare(first: File | None, second: File | None) -> bool:
    if first is None or second is None:
        return False
    return first.source == second.source or not first.inode or first.inode != second.inode


def _identity(file: File) -> object:
    return file.source, file.device, file.inode


def _overlapping(mapped: Sequence[_Mapped]) -> list[list[_Mapped]]:
    """The sets of arrays that overlap in a file, and do not all have one mapping."""
    by_file: dict[object, list[_Mapped]] = {}
    for each in mapped:
        if each.mapping.file is not None:
            by_file.setdefault(_identity(each.mapping.file), []).append(each)
    clusters: list[list[_Mapped]] = []
    for members in by_file.values():
        reach = 0
        for each in sorted(members):
            if each.start >= reach:
                clusters.append([])
            clusters[-1].append(each)
            reach = max(reach, each.stop)
    return [cluster for cluster in clusters if len({id(x.memory) for x in cluster}) > 1]


def _covering(cluster: Sequence[_Mapped]) -> tuple[Array, int] | None:
    """Writable bytes that hold all the arrays, and their offset in the file."""
    start, stop = cluster[0].start, max(each.stop for each in cluster)
    for each in cluster:
        whole, offset = np.frombuffer(each.memory, np.uint8), each.mapping.offset
        if whole.flags.writeable and offset <= start and stop <= offset + len(whole):
            return whole, offset
    file, offset = cluster[0].mapping.file, start - start % mmap.ALLOCATIONGRANULARITY
    assert file is not None
    try:
        with open(file.path, "r+b") as stream:
            if file.inode not in (os.fstat(stream.fileno()).st_ino, 0):
                return None
            memory = mmap.mmap(stream.fileno(), stop - offset, offset=offset)
    except (OSError, ValueError):  # the file has lost its name, or its end
        return None
    return np.frombuffer(memory, np.uint8), offset


def _address(array: Array) -> int:
    return int(array.__array_interface__["data"][0])


def _memory_of(array: Array) -> tuple[mmap.mmap | None, np.memmap[Any, Any] | None]:
    """The mapping behind an array, and the `np.memmap` that made it."""
    owner: Any = array
    for _ in range(_LONGEST_CHAIN):
        base = owner.obj if type(owner) is memoryview else getattr(owner, "base", None)
        if base is None:
            break
        if isinstance(base, mmap.mmap):
            return base, owner if isinstance(owner, np.memmap) else None
        owner = base
    return None, None
