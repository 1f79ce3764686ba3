"""Infer `try` and `raise`.

Within a `try` statement, each operation that can fail is wrapped in a `try` of the IR. Its handler
jumps to the statement's exit, with the variables as they are at that point. A `finally` clause is
inferred once for each way of leaving it.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial, reduce
from typing import NoReturn

from prelit_compiler.frontend import services, unions
from prelit_compiler.frontend.conversions import without_none
from prelit_compiler.frontend.exits import block, branch
from prelit_compiler.frontend.expressions import (
    evaluate,
    evaluate_all,
    evaluate_call,
    evaluate_keywords,
    evaluate_shown,
)
from prelit_compiler.frontend.failures import ERROR, catching, construct, raise_new, reraise
from prelit_compiler.frontend.frame import RESULT, Exit, Frame, LoopExits
from prelit_compiler.frontend.messages import fail_on_none
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import FALSE, NO_OWNER, Value
from prelit_compiler.syntax.names import own_nodes
from prelit_compiler.types.heap import ERROR_TYPE
from prelit_compiler.types.values import Typed, static

Execute = Callable[[Frame, list[ast.stmt]], None]

_JUMPS = ast.Return, ast.Break, ast.Continue
#: The classes of the errors that Python raises for floats, and their bases.
_FLOAT_ERRORS = {*ZeroDivisionError.__mro__, OverflowError, ValueError}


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
        _try_finally(frame, node, main, execute)
    else:
        main()


def _try_except(frame: Frame, node: ast.Try, execute: Execute, done: Exit) -> None:
    def body(succeeded: Exit) -> None:
        def attempt() -> None:
            outer = frame.options
            frame.options = outer._replace(floats_raise=outer.floats_raise or catches_float_errors)
            frame.cleanup_depth += catches_drop
            try:
                execute(frame, node.body)
            finally:
                frame.options = outer
                frame.cleanup_depth -= catches_drop
            succeeded.arrive()

        catching(frame, attempt, live.in_handlers)
        error = frame.variables.pop(ERROR)
        _handling(
            frame,
            error,
            partial(handle, error, node.handlers),
            live.before_finally if node.finalbody else live.for_outer,
        )

    def handle(error: Typed, handlers: list[ast.ExceptHandler]) -> None:
        if not handlers:
            reraise(frame, error)
        handler, *others = handlers

        def run() -> None:
            with _named(frame, handler.name, error) if handler.name else nullcontext():
                execute(frame, handler.body)
            done.arrive()

        with frame.at(handler):
            is_match = matches_any(frame, error, _caught_by(frame, handler))
            branch(frame, is_match, run, lambda: handle(error, others))

    caught = [cls for handler in node.handlers for cls in _foreseen_classes(frame, handler)]
    catches_float_errors = not frame.built_in and any(each in _FLOAT_ERRORS for each in caught)
    catches_drop = BaseException in caught or GeneratorExit in caught
    live = frame.scope.live_in_try[node]
    block(frame, body, live.before_else)
    execute(frame, node.orelse)


@contextmanager
def _named(frame: Frame, name: str, error: Typed) -> Iterator[None]:
    """Python deletes the variable of `as` on every way out of its handler."""
    exits = [*frame.open_exits, *(frame.loops[-1] if frame.loops else ())]
    marks = [len(each.arrivals) for each in exits]
    frame.variables[name] = Typed(error.type, error.leaves, frame.ir.site)
    try:
        yield
    finally:
        frame.variables.pop(name, None)
        for each, mark in zip(exits, marks, strict=True):
            for arrival in each.arrivals[mark:]:
                arrival.variables.pop(name, None)


def _caught_by(frame: Frame, handler: ast.ExceptHandler) -> Typed:
    return evaluate(frame, handler.type) if handler.type else static(BaseException)


def _foreseen_classes(frame: Frame, handler: ast.ExceptHandler) -> list[type]:
    """What a handler will catch. Python evaluates its clause only later, so this runs no code."""
    pending: list[Typed] = []
    with frame.at(handler):
        frame.fill([], lambda: pending.append(_caught_by(frame, handler)))
    for each in pending:
        pending += each.members if each.kind == "tuple" else ()
    return [each.object for each in pending if _is_exception_class(each.object)]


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


def _handling(
    frame: Frame, error: Typed, build: Callable[[], object], live: Collection[str]
) -> None:
    """Run `build`, which must leave by some exit. A failure in it gets `error` as its context."""
    frame.handled.append(error)
    try:
        catching(frame, build, live)
    finally:
        frame.handled.pop()
    reraise(frame, frame.variables.pop(ERROR), "context", error)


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
            frame.cleanup_depth += 1
            try:
                main()
            finally:
                frame.cleanup_depth -= 1
                frame.returns, frame.loops = returns, loops
            done.arrive()

        catching(frame, attempt, live)
        error = frame.variables.pop(ERROR)

        def pass_on() -> None:
            if any(isinstance(x, _JUMPS) for x in own_nodes(node.finalbody)):
                # The clause may drop the error, which is as good as catching it.
                may_be_caught = matches_any(frame, error, static(BaseException))
                branch(frame, may_be_caught, lambda: None, lambda: reraise(frame, error))
            final()
            reraise(frame, error)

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
        catching(frame, lambda: done.arrive(build()), ())
        error = frame.variables.pop(ERROR)
        cleanup(True)
        reraise(frame, error)

    block(frame, attempt, {RESULT})
    result = frame.variables.pop(RESULT)
    cleanup(False)
    return result


def without_stop_iteration(frame: Frame, build: Callable[[], Typed]) -> Typed:
    """Run a generator's code. A StopIteration from there must not pass for its end."""

    def attempt(done: Exit) -> None:
        catching(frame, lambda: done.arrive(build()), frame.variables)
        error = frame.variables.pop(ERROR)

        def replace() -> None:
            new = construct(frame, RuntimeError, [static("generator raised StopIteration")], {})
            reraise(frame, new, "cause", error)

        branch(frame, matches_any(frame, error, static(StopIteration)), replace, lambda: None)
        reraise(frame, error)

    block(frame, attempt, {RESULT})
    return frame.variables.pop(RESULT)


def infer_raise(frame: Frame, node: ast.Raise) -> None:
    if node.exc is None:
        if not frame.handled:
            raise frame.error("a bare `raise` must stand in an `except` clause of its own function")
        reraise(frame, frame.handled[-1])
    # A kernel on a GPU can fail, but cannot keep an exception as a value.
    error = _exception(frame, node.exc, construct if node.cause else raise_new)
    if error.object is None:
        fail_on_none(frame, "exceptions must derive from BaseException")
    error = _require_exception(frame, without_none(frame, error), "`raise` needs")
    frame.ir.effects |= op.STOPS
    if node.cause is None:
        reraise(frame, error)
    cause = _exception(frame, node.cause, construct)

    def raise_from(cause: Typed) -> NoReturn:
        if cause.object is None:
            cause = Typed(ERROR_TYPE, [NO_OWNER])
        reraise(frame, error, "cause", _require_exception(frame, cause, "`from` needs None,"))

    if cause.kind == "union":
        unions.for_each(frame, cause, raise_from)
    raise_from(cause)


def _require_exception(frame: Frame, value: Typed, subject: str) -> Typed:
    if value.type != ERROR_TYPE:
        raise frame.error(f"{subject} an exception or an exception class, not {value.type}")
    return value


def _exception(frame: Frame, node: ast.expr, make: Callable[..., Typed]) -> Typed:
    """Evaluate an operand of `raise`. `make` gets a class that it names, with its arguments."""
    if not isinstance(node, ast.Call):
        value = evaluate(frame, node)
    elif _is_exception_class((callee := evaluate(frame, node.func)).object):
        arguments = evaluate_all(frame, node.args, evaluate_shown)
        return make(frame, callee.object, arguments, evaluate_keywords(frame, node))
    else:
        with frame.at(node):
            value = evaluate_call(frame, node, callee)
    return make(frame, value.object, [], {}) if _is_exception_class(value.object) else value
