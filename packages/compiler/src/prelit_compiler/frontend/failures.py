"""Raise and catch failures. `exceptions` builds the statements `try` and `raise` on this."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import NoReturn

from prelit_compiler.frontend.exits import branch, close
from prelit_compiler.frontend.frame import Exit, Frame, Keywords
from prelit_compiler.frontend.messages import Piece, compose
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Message
from prelit_compiler.ir.nodes import FALSE, NO_OWNER, Operation, Value
from prelit_compiler.ir.scalars import OWNER
from prelit_compiler.types.heap import ERROR_TYPE
from prelit_compiler.types.values import Typed

#: The variable in which `catching` leaves what it has caught.
ERROR = "<error>"


def catching(frame: Frame, build: Callable[[], object], live: Collection[str]) -> None:
    """Run `build`, which must leave by some exit, and go on only if something in it fails."""
    ir = frame.ir
    attempt = ir.construct(op.BLOCK)
    failed, outer = Exit(frame, attempt.end), ir.protect
    ir.protect = partial(_protect, frame, failed)
    frame.open_exits.append(failed)
    try:
        frame.fill(attempt.regions[0], build)
    finally:
        frame.open_exits.pop()
        ir.protect = outer
    close(failed, {*live, ERROR})
    # Without an error, the launch is being stopped, and no handler may hold that up.
    error = frame.variables[ERROR]
    is_stopping = ir.binary(op.EQUAL, error.leaf, NO_OWNER)
    branch(frame, is_stopping, lambda: reraise(frame, error), lambda: None)


def _protect(frame: Frame, failed: Exit, operation: Operation) -> None:
    ir = frame.ir
    wrapper = ir.construct(op.TRY)
    results = operation.end.parameters if operation.has_end else filter(None, [operation.result])
    wrapper.end.parameters = list(results)
    inner = [Value(result.type) for result in wrapper.end.parameters]
    if operation.has_end:
        operation.end.parameters = inner
    elif inner:
        (operation.result,) = inner
    attempt, handler = wrapper.regions
    attempt.append(operation)
    with ir.inside(attempt):
        ir.jump(wrapper.end, inner)

    def catch() -> None:
        frame.variables[ERROR] = Typed(ERROR_TYPE, [ir.emit(op.CATCH, OWNER)])
        failed.arrive()

    frame.fill(handler, catch)


def reraise(
    frame: Frame, error: Typed, relation: str | None = None, other: Typed | None = None
) -> NoReturn:
    operands = [error.leaf, other.leaf] if other else [error.leaf]
    frame.ir.perform(op.RERAISE, operands, Message(relation, None, ()) if relation else None)
    frame.end_region()


def raise_new(frame: Frame, cls: type, arguments: Sequence[Typed], keywords: Keywords) -> NoReturn:
    pieces: list[Piece] = [*arguments]
    for name, value in keywords.items():
        pieces += name, value
    message, leaves = compose(frame, "construct", cls, pieces)
    if issubclass(cls, StopIteration):
        frame.ir.effects |= op.STOPS
    frame.ir.check(FALSE, message, *leaves)
    frame.end_region()


def construct(frame: Frame, cls: type, arguments: Sequence[Typed], keywords: Keywords) -> Typed:
    """An exception as a value. Only a failure makes one, so it is raised and caught at once."""
    catching(frame, partial(raise_new, frame, cls, arguments, keywords), frame.variables)
    return frame.variables.pop(ERROR)
