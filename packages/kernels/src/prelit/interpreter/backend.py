"""Set up a launch on the interpreter."""

from __future__ import annotations

from typing import Any

from prelit.backends import Backend
from prelit.dispatch import user_tables
from prelit.dispatch.call import Call
from prelit.interpreter.conversions import INTEGERS, type_name
from prelit.interpreter.errors import show
from prelit.interpreter.memory import Memory
from prelit.interpreter.scheduler import Scheduler
from prelit.interpreter.state import Index, RunningLaunch
from prelit.interpreter.translate import Translator
from prelit.interpreter.values import for_python, unwrap
from prelit_abi.errors import CompileError

_AUTOMATIC_ITEMS = 64
_LARGEST_SUBGROUP = 64  # a ballot has one bit for each lane


class InterpreterBackend(Backend):
    """Runs kernels as Python, and reports data races."""

    name = "interpreter"

    def __init__(self) -> None:
        self._subgroup_size = 8

    @property
    def subgroup_size(self) -> int:
        """The lanes in a sub-group: a power of two, up to 64."""
        return self._subgroup_size

    @subgroup_size.setter
    def subgroup_size(self, size: int) -> None:
        if type(size) not in INTEGERS:
            raise TypeError(f"subgroup_size must be an int, not {size!r}")
        if not 1 <= size <= _LARGEST_SUBGROUP or size & (size - 1):
            raise ValueError(
                f"subgroup_size must be a power of two from 1 to {_LARGEST_SUBGROUP}, not {size}"
            )
        self._subgroup_size = int(size)

    def launch(self, call: Call) -> Any:
        if call.containers:
            raise TypeError(
                f"{call.name}() got a {type(call.containers[0]).__name__}, which only the CPU "
                "back-end takes; to debug it, call the plain Python function"
            )
        translate = Translator()
        function = translate(call.function)
        arguments, keywords = _arguments(call)
        result = None

        def body() -> None:
            nonlocal result
            result = function(*arguments, **keywords)
            if call.ndrange and result is not None:
                raise CompileError(
                    f"a kernel returns nothing, but {call.name}() returns {type_name(result)}; "
                    f"store it in an array, or use @function\n{show((function.__code__, -1))}"
                )

        launch = RunningLaunch(
            ndrange=call.ndrange,
            workgroup=call.workgroup or _automatic_workgroup(call.ndrange),
            subgroup_size=self._subgroup_size,
            tables=user_tables(self.name),
            translate=translate,
            memory=Memory(concurrent=bool(call.ndrange)),
            scheduler=Scheduler(body),
        )
        try:
            launch.scheduler.run(launch.groups())
        finally:
            launch.memory.forget()
        return for_python(result)


def _automatic_workgroup(ndrange: Index) -> Index:
    """Powers of two that cover the range from its last axis on, while items are left."""
    sizes: list[int] = []
    left = _AUTOMATIC_ITEMS
    for extent in reversed(ndrange):
        sizes.insert(0, min(left, 1 << max(extent - 1, 0).bit_length()))
        left //= sizes[0]
    return tuple(sizes)


def _arguments(call: Call) -> tuple[list[Any], dict[str, Any]]:
    code = call.function.__code__
    values = [unwrap(value) for value in call.values]
    start, end = code.co_argcount, code.co_argcount + code.co_kwonlyargcount
    keywords = dict(zip(call.names[start:end], values[start:end], strict=True))
    return values[:start] + values[end:], keywords
