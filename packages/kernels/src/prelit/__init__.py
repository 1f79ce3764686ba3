"""Write a kernel once, as a Python function, and run it at once."""

import copyreg as _copyreg
import os as _os
import typing as _typing

from prelit.backends import Backend, BackendUnavailable, backend
from prelit.kernels import Function, Kernel, function, kernel
from prelit.overloads import MethodOwner as _MethodOwner
from prelit.overloads import overload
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
from prelit_cache.events import events, stats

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

# Names that most programs never use are imported on first use.
_LAZY = {
    "CompileError": "prelit_abi.errors",
    "never_compile": "prelit.refusing",
    "workload": "prelit.workloads",
}

if _typing.TYPE_CHECKING:
    from prelit import algorithms
    from prelit.refusing import never_compile
    from prelit.workloads import workload
    from prelit_abi.errors import CompileError
else:

    def __getattr__(name: str) -> object:
        if name == "algorithms":
            return __import__("prelit.algorithms", fromlist=["map"])
        if name not in _LAZY:
            raise AttributeError(f"module 'prelit' has no attribute {name!r}")
        value = getattr(__import__(_LAZY[name], fromlist=[name]), name)
        value.__module__ = __name__
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


def _reduce_methods(owner: _MethodOwner) -> _typing.Any:
    from prelit.pickling import reduce_methods

    return reduce_methods(owner)


_copyreg.pickle(_MethodOwner, _reduce_methods)


def _fork_hook(name: str) -> _typing.Callable[[], None]:
    return lambda: getattr(__import__("prelit.forking", fromlist=[name]), name)()


if hasattr(_os, "register_at_fork"):
    _os.register_at_fork(
        before=_fork_hook("before_fork"),
        after_in_parent=_fork_hook("after_fork"),
        after_in_child=_fork_hook("after_fork"),
    )

if _job := _os.environ.get("_PRELIT_PRECOMPILE_JOB"):
    from prelit.precompiling.recording import start_recording

    start_recording(_job)
