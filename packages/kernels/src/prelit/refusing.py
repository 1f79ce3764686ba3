"""Forbid compiling, for a service that must not stall."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from prelit_abi.errors import CompileError

_open_blocks: set[object] = set()
_waiting: list[Callable[[], None]] = []


@contextmanager
def never_compile() -> Iterator[None]:
    """Make a launch that would have to compile raise `CompileError`, with the reason.

    Like PRELIT_COMPILE=never it holds for the whole process: in every thread, for as long as any
    thread is in such a block.
    """
    _open_blocks.add(block := object())
    try:
        yield
    finally:
        _open_blocks.remove(block)
        _run_waiting()


def when_allowed(action: Callable[[], None]) -> None:
    """Call `action` once compiling is no longer forbidden."""
    _waiting.append(action)
    _run_waiting()  # another thread may have just left the last block


def _run_waiting() -> None:
    with suppress(IndexError):
        while not _open_blocks and not os.environ.get("PRELIT_COMPILE"):
            _waiting.pop()()


def compiling_is_forbidden() -> bool:
    setting = os.environ.get("PRELIT_COMPILE", "")
    if setting not in ("", "never"):
        raise ValueError(f"PRELIT_COMPILE must be 'never' or empty, not {setting!r}")
    return bool(setting or _open_blocks)


def refusal(subject: str, reason: str) -> CompileError:
    rule = "PRELIT_COMPILE=never" if os.environ.get("PRELIT_COMPILE") else "prelit.never_compile()"
    return CompileError(f"{rule} forbids compiling {subject}: {reason}")
