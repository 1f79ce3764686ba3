"""Forbid compiling, for a service that must not stall."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from prelit.runtime.permission import open_bans
from prelit.runtime.pool import resume_thread_pool


@contextmanager
def never_compile() -> Iterator[None]:
    """Make a launch that would have to compile raise `CompileError`, with the reason.

    Like PRELIT_COMPILE=never it holds for the whole process: in every thread, for as long as any
    thread is in such a block.
    """
    open_bans.add(ban := object())
    try:
        yield
    finally:
        open_bans.remove(ban)
        resume_thread_pool()
