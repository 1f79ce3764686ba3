"""What routines need to use the thread pool. `methods` has their meaning."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from prelit_compiler.frontend.tables import BASE


def parallel_for(count: int, function: Callable[..., Any], *arguments: Any) -> None:
    """Call `function(k, *arguments)` for each k below `count`, on the pool's threads.

    The turns run in order on this thread if the pool is busy or has one thread, within another
    parallel loop, and in a kernel. Of those that fail, the lowest gives the error.

    Nothing is made atomic but the counting of references, so each turn must write only elements and
    items of its own. Sharing costs a few microseconds, and a `count` of 1 a few nanoseconds.
    """
    raise TypeError("only compiled code can call this")


def thread_count() -> int:
    """The most threads that the pool uses, or 1 in a kernel. No result may depend on it."""
    raise TypeError("only compiled code can call this")


BASE.defer(f"{__package__}.methods", parallel_for, thread_count)
