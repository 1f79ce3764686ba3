"""Lower a parallel call. The pool's code runs its turns through a *task*, of a fixed signature."""

from __future__ import annotations

from collections.abc import Sequence

from prelit_abi import WORD, heap
from prelit_compiler.targets.cpu.emitter import load_value, to_memory
from prelit_llvm.builder import FunctionBuilder, Module, Value, constant


def run_turns(
    b: FunctionBuilder,
    context: Value,
    callee: Value,
    release: Value,
    waits: bool,
    given: Sequence[Value],
) -> Value:
    """Return a word that says whether a turn has failed."""
    count, *shared = given
    operands = [callee, *shared]
    record = b.variable(f"[{len(operands)} x i64]")
    for position, value in enumerate(operands):
        b.store(to_memory(b, value), b.offset(record, position * WORD))
    task = _define_task(b.module, [value.type for value in operands])
    return b.call(
        "i64", heap.RUN_TURNS, context, count, task, record, release, constant("i64", waits)
    )


def _define_task(module: Module, types: Sequence[str]) -> Value:
    b = FunctionBuilder(module, f"task.{len(module.functions)}", "i64", ["ptr", "i64", "ptr"])
    context, turn, record = b.parameters
    callee, *shared = (load_value(b, x, b.offset(record, n * WORD)) for n, x in enumerate(types))
    failed = b.emit("i1", f"extractvalue {b.call('{i1}', callee, context, turn, *shared)}, 0")
    b.terminate(f"ret {b.cast('zext', failed, 'i64')}")
    return Value("ptr", f"@{b.name}")
