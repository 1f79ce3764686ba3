"""Let threadpoolctl see and limit the pool. This is imported only once threadpoolctl has been."""

from __future__ import annotations

import sys
from functools import cache
from typing import Any

from prelit.runtime.pool import thread_pool
from prelit.runtime.structs import MAXIMUM_THREADS


@cache
def register(threadpoolctl: Any) -> None:
    class Controller(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = internal_api = "prelit"
        # threadpoolctl finds pools by their shared libraries, and prelit has none. NumPy's is
        # always loaded, and no other controller asks for it.
        filename_prefixes = ("_multiarray_umath",)

        def get_num_threads(self) -> int:
            return thread_pool().size

        def set_num_threads(self, num_threads: int) -> None:
            thread_pool().size = min(max(num_threads, 1), MAXIMUM_THREADS)

        def get_version(self) -> str:
            return str(sys.modules["prelit"].__version__)

    threadpoolctl.register(Controller)
