"""Write a kernel once, as a Python function, and run it at once."""

import sys as _sys
import typing as _typing

# `python -m prelit.numba` becomes another Python, so whatever this one imported would be wasted.
if _sys.argv[:1] == ["-m"] and _sys.orig_argv[-len(_sys.argv)].endswith("prelit.numba"):
    from prelit.numba.drop_in.launcher import main as _launch

    _launch()

from prelit_cache import YoungCollections as _YoungCollections

with _YoungCollections():
    from prelit import preload as _preload

    if _path := _preload.file_path():
        if not (_folders := _preload.read(_path)) and _preload.may_write(_path):
            from prelit.preload_writer import write as _write

            _folders = _write(_path)
        _preload.use(_folders)
        del _folders  # each module's code can go once it has run

    from prelit.backends import Backend, BackendUnavailable, backend
    from prelit.decorators import Function, Kernel, function, kernel, overload

from prelit_abi.language import (
    Val,
    atomic_add,
    atomic_and,
    atomic_cas,
    atomic_exchange,
    atomic_max,
    atomic_min,
    atomic_or,
    atomic_sub,
    atomic_xor,
    barrier,
    global_index,
    global_linear_index,
    group_index,
    group_linear_index,
    local_array,
    local_index,
    local_linear_index,
    ndrange,
    prange,
    private_array,
    subgroup_all,
    subgroup_any,
    subgroup_ballot,
    subgroup_lane,
    subgroup_max,
    subgroup_min,
    subgroup_shuffle,
    subgroup_size,
    subgroup_sum,
    unroll,
    workgroup_size,
)
from prelit_cache import register_at_fork as _register_at_fork
from prelit_cache.events import events, stats
from prelit_cache.images import PRECOMPILE_FOLDER as _PRECOMPILE_FOLDER

__version__ = "0.1.0"

__all__ = [
    "Backend",
    "BackendUnavailable",
    "CompileError",
    "Function",
    "Kernel",
    "Val",
    "algorithms",
    "atomic_add",
    "atomic_and",
    "atomic_cas",
    "atomic_exchange",
    "atomic_max",
    "atomic_min",
    "atomic_or",
    "atomic_sub",
    "atomic_xor",
    "backend",
    "barrier",
    "events",
    "function",
    "global_index",
    "global_linear_index",
    "group_index",
    "group_linear_index",
    "kernel",
    "local_array",
    "local_index",
    "local_linear_index",
    "ndrange",
    "never_compile",
    "overload",
    "prange",
    "private_array",
    "stats",
    "subgroup_all",
    "subgroup_any",
    "subgroup_ballot",
    "subgroup_lane",
    "subgroup_max",
    "subgroup_min",
    "subgroup_shuffle",
    "subgroup_size",
    "subgroup_sum",
    "unroll",
    "workgroup_size",
    "workload",
]

# A pickle names an object by its `__module__`, which must stay the same when its definition moves.
for _name in globals().keys() & __all__:
    globals()[_name].__module__ = __name__

if _typing.TYPE_CHECKING:
    from prelit import algorithms
    from prelit import random as random
    from prelit.compile_ban import never_compile
    from prelit.workloads import workload
    from prelit_abi.errors import CompileError
else:

    def __getattr__(name: str) -> object:
        """Names that most programs never use are imported on first use."""
        if name == "algorithms":
            import prelit.algorithms

            return prelit.algorithms
        if name == "random":  # it is not in `__all__`, where it would hide Python's own
            import prelit.random

            return prelit.random
        if name == "CompileError":
            from prelit_abi.errors import CompileError as value
        elif name == "never_compile":
            from prelit.compile_ban import never_compile as value
        elif name == "workload":
            from prelit.workloads import workload as value
        else:
            raise AttributeError(f"module 'prelit' has no attribute {name!r}")
        value.__module__ = __name__
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


def _before_fork() -> None:
    from prelit.fork_safety import before_fork

    before_fork()


def _after_fork() -> None:
    from prelit.fork_safety import after_fork

    after_fork()


_register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)

if _PRECOMPILE_FOLDER:  # a wrong version of prelit is to fail here, and not within some launch
    from prelit.precompiling.recorder import recorder as _recorder

    _recorder()
