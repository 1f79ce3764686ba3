"""Infer a part of the present function as a function of its own."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from prelit_compiler.frontend.frame import Frame
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark
from prelit_compiler.ir.nodes import Constant, FunctionIR, Inlining, Label, Operation, Value, walk
from prelit_compiler.ir.scalars import INT64


def outline(
    frame: Frame, name: str, parameters: Sequence[Value], build: Callable[[Label], object]
) -> FunctionIR:
    """`build` leaves by the label that it is given.

    It may use the values around it. They follow `parameters`, and stand for themselves in a call.
    """
    function = FunctionIR(name)
    # An enclosing `try` sees a failure only once it has left the call.
    protect, frame.ir.protect = frame.ir.protect, None
    try:
        frame.fill(function.body, lambda: build(function.end))
    finally:
        frame.ir.protect = protect
    defined: set[Value | None] = set(parameters)
    used: dict[Value, None] = {}
    for operation in walk(function.body):
        used |= {x: None for x in operation.operands if not isinstance(x, Constant)}
        defined.update(operation.end.parameters if operation.has_end else [operation.result])
        defined.update(operation.head.parameters if operation.opcode is op.LOOP else ())
    function.parameters = [*parameters, *(value for value in used if value not in defined)]
    return function


def emit_call(
    frame: Frame, function: FunctionIR, operands: Sequence[Value], mark: Mark | None = None
) -> list[Value]:
    """`operands` are for its first parameters. The others are the values around it."""
    call = Operation(op.CALL, [*operands, *function.parameters[len(operands) :]], None, mark)
    call.callee, call.end = function, Label()
    call.end.parameters = [Value(result.type) for result in function.end.parameters]
    frame.ir.append(call, op.CALL.effects | op.USES_RUNTIME)
    return call.end.parameters


def run_in_parallel(
    frame: Frame, count: Value, build: Callable[[Value], object], mark: Mark = Mark.PARALLEL
) -> FunctionIR:
    """`build` emits one turn, given its number. Return the function that it becomes."""
    number = Value(INT64)

    def turn(end: Label) -> None:
        build(number)
        frame.ir.jump(end)

    function = outline(frame, "turn", [number], turn)
    function.inlining = Inlining.NEVER
    emit_call(frame, function, [count], mark)
    return function
