"""The methods of the `primitives`."""

from __future__ import annotations

from typing import Any

from prelit_abi import heap
from prelit_compiler.frontend.calls import call
from prelit_compiler.frontend.conversions import as_index
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.tables import method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.scalars import INT64
from prelit_compiler.library.memory.primitives import context
from prelit_compiler.library.parallel import primitives
from prelit_compiler.library.parallel.outlining import run_in_parallel
from prelit_compiler.types.values import NONE, Typed, weak_int


def _in_order(count: int, function: Any, *arguments: Any) -> None:
    for number in range(count):
        function(number, *arguments)


@method(primitives.parallel_for)
def _parallel_for(frame: Frame, count: Typed, function: Typed, *arguments: Typed) -> Typed:
    if not (frame.setting(IS_HOST_CODE) and frame.options.uses_threads):
        return frame.apply(_in_order, count, function, *arguments)
    turns = as_index(frame, count)
    run_in_parallel(frame, turns, lambda k: call(frame, function, [weak_int(k), *arguments], {}))
    return NONE


# An array expression among the arguments is passed on as it is.
_parallel_for.fuses = _in_order.fuses = True  # type: ignore[attr-defined]


@method(primitives.thread_count)
def _thread_count(frame: Frame) -> Typed:
    if not (frame.setting(IS_HOST_CODE) and frame.options.uses_threads):
        return weak_int(1)
    operands = frame.apply(context).leaves
    return weak_int(frame.ir.emit(op.FOREIGN, INT64, operands, heap.THREAD_COUNT))
