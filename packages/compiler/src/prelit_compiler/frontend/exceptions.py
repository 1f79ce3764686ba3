"""Infer `try` and `raise`.

Within a `try` statement, each operation that can fail is wrapped in a `try` of the IR. Its handler
jumps to the statement's exit, with the variables as they are at that point. A `finally` clause is
inferred once for each way of leaving it.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Sequence
from functools import partial, reduce
from typing import NoReturn

from prelit_compiler.frontend import services
from prelit_compiler.frontend.exits import block, branch, close
from prelit_compiler.frontend.expressions import evaluate, evaluate_all, evaluate_shown
from prelit_compiler.frontend.frame import RESULT, Exit, Frame, LoopExits
from prelit_compiler.frontend.messages import compose
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Message
from prelit_compiler.ir.nodes import FALSE, NO_OWNER, Operation, Value
from prelit_compiler.ir.scalars import OWNER
from prelit_compiler.types.heap import ERROR_TYPE
from prelit_compiler.types.values import Typed

Execute = Callable[[Frame, list[ast.stmt]], None]

_ERROR = "<error>"


def infer_try(frame: Frame, node: ast.Try, execute: Execute) -> None:
    def main() -> None:
        if node.handlers:
            block(
                frame,
                partial(_try_except, frame, node, execute),
                frame.scope.live_in_try[node].before_finally,
            )
        else:
            execute(frame, node.body)

    if node.finalbody:
        frame.finally_depth += 1
        try:
            _try_finally(frame, node, main, execute)
        finally:
            frame.finally_depth -= 1
    else:
        main()


def _try_except(frame: Frame, node: ast.Try, execute: Execute, done: Exit) -> None:
    def body(succeeded: Exit) -> None:
        def attempt() -> None:
            execute(frame, node.body)
            succeeded.arrive()

        _catching(frame, attempt, live.in_handlers)
        error = frame.variables.pop(_ERROR)
        _handling(
            frame,
            error,
            partial(handle, error, node.handlers),
            live.before_finally if node.finalbody else live.for_outer,
        )

    def handle(error: Typed, handlers: list[ast.ExceptHandler]) -> None:
        if not handlers:
            _reraise(frame, error)
        handler, *others = handlers

        def run() -> None:
            if handler.name:
                frame.variables[handler.name] = Typed(error.type, error.leaves, frame.ir.site)
            execute(frame, handler.body)
            frame.variables.pop(handler.name or "", None)
            done.arrive()

        with frame.at(handler):
            if handler.type is None:
                run()
            else:
                is_match = matches_any(frame, error, evaluate(frame, handler.type))
                branch(frame, is_match, run, lambda: handle(error, others))

    live = frame.scope.live_in_try[node]
    block(frame, body, live.before_else)
    execute(frame, node.orelse)


def matches_any(frame: Frame, error: Typed, classes: Typed) -> Value:
    if classes.kind == "tuple":
        matching = (matches_any(frame, error, each) for each in classes.members)
        return reduce(partial(frame.ir.binary, op.OR), matching, FALSE)
    if not _is_exception_class(classes.object):
        raise frame.error(
            f"`except` needs an exception class or a tuple of them, not {classes.type}"
        )
    if classes.object is KeyboardInterrupt:
        raise frame.error("compiled code cannot catch Ctrl-C", "catch it in the Python that calls")
    return frame.apply(services.matches, error, classes).leaf


def _is_exception_class(cls: object) -> bool:
    return isinstance(cls, type) and issubclass(cls, BaseException)


def _catching(frame: Frame, build: Callable[[], object], live: Collection[str]) -> None:
    """Run `build`, which must leave by some exit, and go on only if something in it fails."""
    ir = frame.ir
    construct = ir.construct(op.BLOCK)
    failed, outer = Exit(frame, construct.end), ir.protect
    ir.protect = partial(_protect, frame, failed)
    frame.open_exits.append(failed)
    try:
        frame.fill(construct.regions[0], build)
    finally:
        frame.open_exits.pop()
        ir.protect = outer
    close(failed, {*live, _ERROR})
    # Without an error, the launch is being stopped, and no handler may hold that up.
    error = frame.variables[_ERROR]
    is_stopping = ir.binary(op.EQUAL, error.leaf, NO_OWNER)
    branch(frame, is_stopping, lambda: _reraise(frame, error), lambda: None)


def _protect(frame: Frame, failed: Exit, operation: Operation) -> None:
    ir = frame.ir
    construct = ir.construct(op.TRY)
    results = operation.end.parameters if operation.has_end else filter(None, [operation.result])
    construct.end.parameters = list(results)
    inner = [Value(result.type) for result in construct.end.parameters]
    if operation.has_end:
        operation.end.parameters = inner
    elif inner:
        (operation.result,) = inner
    attempt, handler = construct.regions
    attempt.append(operation)
    with ir.inside(attempt):
        ir.jump(construct.end, inner)

    def catch() -> None:
        frame.variables[_ERROR] = Typed(ERROR_TYPE, [ir.emit(op.CATCH, OWNER)])
        failed.arrive()

    frame.fill(handler, catch)


def _handling(
    frame: Frame, error: Typed, build: Callable[[], object], live: Collection[str]
) -> None:
    """Run `build`, which must leave by some exit. A failure in it gets `error` as its context."""
    frame.handled.append(error)
    try:
        _catching(frame, build, live)
    finally:
        frame.handled.pop()
    _reraise(frame, frame.variables.pop(_ERROR), "context", error)


def _reraise(
    frame: Frame, error: Typed, relation: str | None = None, other: Typed | None = None
) -> NoReturn:
    operands = [error.leaf, other.leaf] if other else [error.leaf]
    frame.ir.perform(op.RERAISE, operands, Message(relation, None, ()) if relation else None)
    frame.end_region()


def _try_finally(frame: Frame, node: ast.Try, main: Callable[[], None], execute: Execute) -> None:
    returns, loops = frame.returns, frame.loops
    live = frame.scope.live_in_try[node].before_finally | {RESULT}

    def final() -> None:
        execute(frame, node.finalbody)

    def intercept(outer: Exit, build: Callable[[Exit], object]) -> None:
        """Run `build` with an exit that leads to `outer` by way of the clause."""

        def protected(inner: Exit) -> None:
            frame.open_exits.append(inner)
            try:
                build(inner)
            finally:
                frame.open_exits.pop()

        block(frame, protected, live, outer.subject)
        result = frame.variables.pop(RESULT, None)
        final()
        outer.arrive(result)

    def with_exits(done: Exit, on_return: Exit, *in_loop: Exit) -> None:
        def attempt() -> None:
            frame.returns, frame.loops = (
                on_return,
                [*loops[:-1], LoopExits(*in_loop)] if loops else [],
            )
            try:
                main()
            finally:
                frame.returns, frame.loops = returns, loops
            done.arrive()

        _catching(frame, attempt, live)
        error = frame.variables.pop(_ERROR)

        def pass_on() -> None:
            final()
            _reraise(frame, error)

        _handling(frame, error, pass_on, frame.scope.live_in_try[node].for_outer)

    def nest(outers: Sequence[Exit], *inners: Exit) -> None:
        if outers:
            intercept(outers[0], lambda inner: nest(outers[1:], *inners, inner))
        else:
            with_exits(*inners)

    block(frame, partial(nest, [returns, *(loops[-1] if loops else ())]), live)
    final()


def with_cleanup(
    frame: Frame, build: Callable[[], Typed], cleanup: Callable[[bool], object]
) -> Typed:
    """`try` and `finally` for code that has no syntax. `cleanup` is told whether `build` failed."""

    def attempt(done: Exit) -> None:
        _catching(frame, lambda: done.arrive(build()), ())
        error = frame.variables.pop(_ERROR)
        cleanup(True)
        _reraise(frame, error)

    block(frame, attempt, {RESULT})
    result = frame.variables.pop(RESULT)
    cleanup(False)
    return result


def infer_raise(frame: Frame, node: ast.Raise) -> None:
    if node.exc is None:
        if not frame.handled:
            raise frame.error("a bare `raise` must stand in an `except` clause of its own function")
        _reraise(frame, frame.handled[-1])
    if node.cause is None:
        _raise(frame, node.exc)
    _catching(frame, partial(_raise, frame, node.exc), frame.variables)
    error, cause = frame.variables.pop(_ERROR), evaluate(frame, node.cause)
    if cause.type != ERROR_TYPE and cause.object is not None:
        raise frame.error("the cause of an exception must be one that was caught, or None")
    _reraise(frame, error, "cause", cause if cause.leaves else Typed(ERROR_TYPE, [NO_OWNER]))


def _raise(frame: Frame, node: ast.expr) -> NoReturn:
    raised = evaluate(frame, node.func if isinstance(node, ast.Call) else node)
    if raised.type == ERROR_TYPE and not isinstance(node, ast.Call):
        _reraise(frame, raised)
    if not _is_exception_class(raised.object):
        raise frame.error("`raise` needs an exception class, a call of one, or one that was caught")
    if isinstance(node, ast.Call) and node.keywords:
        raise frame.error("an exception takes no keyword arguments here", "pass them by position")
    arguments = evaluate_all(frame, node.args, evaluate_shown) if isinstance(node, ast.Call) else []
    message, leaves = compose(frame, "construct", raised.object, arguments)
    frame.ir.check(FALSE, message, *leaves)
    frame.end_region()
