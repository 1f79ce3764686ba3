"""Generate SPIR-V whose labels are its own.

LLVM's back-end remembers each block's id for the life of the process, by the address of its
function. A later function that the heap puts at the same address gets those ids without reserving
them, so they are given out again. Nothing clears that table: all we can do is notice, and move.

The table is `BBNumToRegMap`, in the static `SPIRVModuleAnalysis::MAI`. This file can go once
llvmlite has an LLVM in which that is not static: https://github.com/llvm/llvm-project/issues/160613
"""

from __future__ import annotations

from collections.abc import Callable

from prelit_compiler.targets.gpu.common.validation import cannot_take

_HEADER_WORDS = 5
# OpLabel and the OpType instructions. LLVM numbers these first, so a stale id meets one of them.
_NUMBERED_FIRST = frozenset({248, *range(19, 39)})
_ATTEMPTS = 10
# malloc keeps a list for each size, and LLVM's record of a function has one of these.
_BALLAST_SIZES = range(512, 1536, 16)


def with_fresh_labels(generate: Callable[[], bytes], target: str) -> bytes:
    ballast: list[bytearray] = []
    for attempt in range(_ATTEMPTS):
        binary = generate()
        if not repeats_an_id(binary):
            return binary
        # Fill the heap's holes, so that the next function lies elsewhere.
        ballast += (bytearray(size) for size in _BALLAST_SIZES for _ in range(8 << attempt))
    raise cannot_take(target, "a module that gives one id to two things")


def repeats_an_id(binary: bytes) -> bool:
    words, position, ids = memoryview(binary).cast("I"), _HEADER_WORDS, []
    while position < len(words):
        length, opcode = divmod(words[position], 1 << 16)
        if opcode in _NUMBERED_FIRST:
            ids.append(words[position + 1])
        position += length
    return len(set(ids)) != len(ids)
