"""The parts of making an array that are written in the kernel language."""

from __future__ import annotations

from typing import Any

from prelit_compiler.library.memory import runtime_routines
from prelit_compiler.library.memory.primitives import out_of_line

SPECIALISES = False

_MOST_BYTES = 2**63 - 1


@out_of_line
def allocate(element_size: int, shape: Any, is_zeroed: bool) -> Any:
    """The owner of a block for the elements."""
    size = count_bytes(element_size, shape)
    return (
        runtime_routines.allocate_zeros(size)
        if is_zeroed
        else runtime_routines.allocate(0, 1, size)
    )


def count_bytes(element_size: int, shape: Any) -> int:
    """As in NumPy, an axis of size 0 does not excuse the others for being too large."""
    size, is_empty = element_size, False
    for extent in shape:
        if extent < 0:
            raise ValueError("negative dimensions are not allowed")
        is_empty |= extent == 0
        if size | extent >= 2**31 and size > _MOST_BYTES // max(extent, 1):
            raise ValueError("array is too big; its size in bytes is larger than the maximum")
        size *= max(extent, 1)
    return 0 if is_empty else size


def copy_elements(target: Any, source: Any) -> None:
    if target.ndim == 0:
        target[()] = source[()]
    else:
        for position in range(len(target)):
            if target.ndim == 1:
                target[position] = source[position]
            else:
                copy_elements(target[position], source[position])
