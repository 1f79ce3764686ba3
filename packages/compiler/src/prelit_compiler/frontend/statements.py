"""Infer statements."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from prelit_compiler.frontend import closures, fusion, iteration, services
from prelit_compiler.frontend.attributes import get_attribute, set_attribute
from prelit_compiler.frontend.calls import call, operate, operate_in_place
from prelit_compiler.frontend.conversions import as_declared, for_update
from prelit_compiler.frontend.expressions import (
    OPERATORS,
    bind,
    branch_on,
    evaluate,
    evaluate_assigned,
    evaluate_lazily,
    evaluate_shown,
    unsupported,
)
from prelit_compiler.frontend.frame import Exit, Frame
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.loops import Loop, iterate
from prelit_compiler.frontend.messages import fail
from prelit_compiler.frontend.updates import update_target
from prelit_compiler.ir.despecialised import Despecialised
from prelit_compiler.ir.nodes import Constant, Value
from prelit_compiler.types.heap import HeapObject
from prelit_compiler.types.values import NONE, Typed, compound, weak_int


def execute(frame: Frame, body: list[ast.stmt]) -> None:
    for node in body:
        with frame.at(node):
            if type(node) not in _HANDLERS:
                raise unsupported(frame, node)
            _HANDLERS[type(node)](frame, node)
            frame.check_size()


def assign(frame: Frame, target: ast.expr, value: Typed) -> None:
    with frame.at(target):
        if isinstance(target, ast.Name):
            bind(frame, target.id, value)
        elif isinstance(target, ast.Tuple | ast.List):
            _unpack(frame, target.elts, value)
        elif isinstance(target, ast.Subscript):
            stored = [value]
            container = fusion.after(frame, stored, partial(evaluate, frame, target.value))
            index = fusion.after(frame, stored, partial(evaluate, frame, target.slice))
            operate(frame, operator.setitem, container, index, *stored)
        else:
            assert isinstance(target, ast.Attribute)
            set_attribute(frame, evaluate(frame, target.value), target.attr, value)


def _unpack(frame: Frame, targets: list[ast.expr], value: Typed) -> None:
    stars = [place for place, target in enumerate(targets) if isinstance(target, ast.Starred)]
    if stars:
        items = _items_with_star(frame, value, stars[0], len(targets) - 1 - stars[0])
    else:
        items = iteration.items(frame, value, len(targets))
    if len(items) != len(targets):
        raise frame.error(f"cannot unpack {len(items)} values into {len(targets)} names")
    for target, item in zip(targets, items, strict=True):
        assign(frame, target.value if isinstance(target, ast.Starred) else target, item)


def _items_with_star(frame: Frame, value: Typed, before: int, after: int) -> list[Typed]:
    iterable = iteration.prepare(frame, value)
    is_counted = not isinstance(value.type, HeapObject) and iteration.is_counted(frame, iterable)
    is_known = is_counted and isinstance(
        iteration.length(frame, iterable), Constant | Despecialised
    )
    if not is_known and (frame.setting(IS_HOST_CODE) or not is_counted):
        counts = weak_int(before), weak_int(after)
        return frame.apply(services.unpack_with_star, value, *counts).members
    items = iteration.items(frame, iterable)
    if len(items) >= before + after:
        rest = slice(before, len(items) - after)
        items[rest] = [compound("tuple", items[rest], list)]
    return items


def _assign(frame: Frame, node: ast.Assign | ast.AnnAssign) -> None:
    if node.value is not None:
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        if len(targets) == 1 and isinstance(targets[0], ast.Subscript):
            value = evaluate_lazily(frame, node.value)
        else:
            value = evaluate_assigned(frame, node.value, targets[0])
        for target in targets:
            assign(frame, target, value)


def _update(frame: Frame, node: ast.AugAssign) -> None:
    def right_side() -> Typed:
        return evaluate_lazily(frame, node.value)

    def combine(old: Typed, value: Typed) -> Typed:
        new = operate_in_place(frame, OPERATORS[type(node.op)], old, for_update(old, value))
        return fusion.force(frame, new)

    target = node.target
    if isinstance(target, ast.Name):
        assign(frame, target, combine(evaluate(frame, target), right_side()))
        return
    owner = evaluate(frame, target.value)
    if isinstance(target, ast.Attribute):
        get = partial(get_attribute, frame, owner, target.attr)
        set_ = partial(set_attribute, frame, owner, target.attr)
        update_target(frame, owner, get, right_side, combine, set_)
        return
    index = evaluate(frame, target.slice)

    def get_item() -> Typed:
        with frame.at(target):
            return operate(frame, operator.getitem, owner, index)

    def set_item(new: Typed) -> None:
        with frame.at(target):
            operate(frame, operator.setitem, owner, index, new)

    update_target(frame, owner, get_item, right_side, combine, set_item)


def _delete(frame: Frame, node: ast.Delete) -> None:
    for target in node.targets:
        if isinstance(target, ast.Subscript):
            container = evaluate(frame, target.value)
            with frame.at(target):
                operate(frame, operator.delitem, container, evaluate(frame, target.slice))
        elif isinstance(target, ast.Name):
            evaluate(frame, target)
            frame.variables.pop(target.id, None)
        else:
            raise frame.error("only variables, and the items of lists and dicts, can be deleted")


def _if(frame: Frame, node: ast.If) -> None:
    branch_on(
        frame,
        node.test,
        lambda: execute(frame, node.body),
        lambda: execute(frame, node.orelse),
        frame.scope.live_after[node],
    )


def _while(frame: Frame, node: ast.While) -> None:
    def test(_: Value, done: Exit) -> None:
        branch_on(frame, node.test, lambda: None, done.arrive)

    loop = Loop(frame, node, test, lambda _: execute(frame, node.body))
    loop.infer(None, lambda: execute(frame, node.orelse))


def _for(frame: Frame, node: ast.For) -> None:
    def body(element: Typed) -> None:
        assign(frame, node.target, element)
        execute(frame, node.body)

    iterable, infer = evaluate(frame, node.iter), iterate
    if frame.parallel_range and frame.parallel_range[0] is node.iter:
        _, infer = frame.parallel_range
    infer(frame, node, iterable, body, lambda: execute(frame, node.orelse))


def _return(frame: Frame, node: ast.Return) -> None:
    value = NONE if node.value is None else evaluate(frame, node.value)
    if frame.scope.yields:
        frame.returns.arrive(NONE)
    frame.returns.arrive(as_declared(frame, value, frame.options.declared.result))


def _assert(frame: Frame, node: ast.Assert) -> None:
    def report() -> None:
        if not frame.rank:  # a handler may look at its arguments
            from prelit_compiler.frontend.failures import raise_new

            shown = [evaluate_shown(frame, node.msg)] if node.msg else []
            raise_new(frame, AssertionError, shown, {})
        text = evaluate_shown(frame, node.msg) if node.msg else "assertion failed"
        fail(frame, AssertionError, text)

    if __debug__:
        branch_on(frame, node.test, lambda: None, report)


# Few kernels have these two statements, so the others are spared the import.


def _raise(frame: Frame, node: ast.Raise) -> None:
    from prelit_compiler.frontend.exceptions import infer_raise

    infer_raise(frame, node)


def _try(frame: Frame, node: ast.Try) -> None:
    from prelit_compiler.frontend.exceptions import infer_try

    infer_try(frame, node, execute)


def _with(frame: Frame, node: ast.With) -> None:
    method = frame.built_in_method(services.run_with) if frame.dialect.is_numba else None
    if method is None:
        raise unsupported(frame, node)
    method.implementation(frame, node)


def _define(frame: Frame, node: ast.FunctionDef) -> None:
    decorators = [(each, evaluate(frame, each)) for each in node.decorator_list]
    function = closures.make(frame, node, evaluate)
    for place, decorator in reversed(decorators):
        with frame.at(place):
            function = call(frame, decorator, [function], {})
    bind(frame, node.name, function)


def _expression(frame: Frame, node: ast.Expr) -> None:
    if not isinstance(node.value, ast.Constant):
        evaluate(frame, node.value)


_HANDLERS: dict[type, Callable[[Frame, Any], object]] = {
    ast.AnnAssign: _assign,
    ast.Assert: _assert,
    ast.Assign: _assign,
    ast.AugAssign: _update,
    ast.Break: lambda frame, _: frame.loops[-1].on_break.arrive(),
    ast.Continue: lambda frame, _: frame.loops[-1].on_continue.arrive(),
    ast.Delete: _delete,
    ast.Expr: _expression,
    ast.For: _for,
    ast.FunctionDef: _define,
    ast.If: _if,
    ast.Pass: lambda *_: None,
    ast.Raise: _raise,
    ast.Return: _return,
    ast.Try: _try,
    ast.While: _while,
    ast.With: _with,
}
