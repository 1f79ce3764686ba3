"""The `with` statements that Numba has: `objmode`, and a setting that lasts for one block."""

from __future__ import annotations

import ast
from typing import Any

from prelit_abi.numba.foreign import ObjectMode
from prelit_abi.numba.forms import Form, kind_of, show_form
from prelit_compiler.frontend import services
from prelit_compiler.frontend.calls import call
from prelit_compiler.frontend.capture import ask, look_up
from prelit_compiler.frontend.conversions import widen, zeros_of
from prelit_compiler.frontend.exits import branch
from prelit_compiler.frontend.expressions import bind, evaluate
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.statements import execute
from prelit_compiler.frontend.tables import intrinsic, method
from prelit_compiler.library.boundary import argument_routines as routines
from prelit_compiler.library.boundary import arguments  # noqa: F401 (it has the methods of `unbox`)
from prelit_compiler.library.boundary.boxing_routines import release_gil, take_gil
from prelit_compiler.library.boundary.calling import held_object, in_python
from prelit_compiler.library.memory.primitives import (
    adopt,
    as_address,
    block_of,
    c_call,
    count_references,
)
from prelit_compiler.library.numba.forms import form_of
from prelit_compiler.library.numba.pointers import require_host_code
from prelit_compiler.library.numba.storage import make_lasting, type_of_form
from prelit_compiler.syntax.names import assigned_names, own_nodes
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.heap import Dict, List, Set
from prelit_compiler.types.objects import Static
from prelit_compiler.types.values import NONE, Typed, compound, static, weak_int


@method(services.run_with)
def _run_with(frame: Frame, node: ast.With) -> None:
    item, *others = node.items
    if others or item.optional_vars:
        raise frame.error("a `with` statement in compiled code has one context, and no `as`")
    expression = item.context_expr
    opening = expression if isinstance(expression, ast.Call) else ast.Call(expression, [], [])
    context = evaluate(frame, opening.func)
    if isinstance(context.object, ObjectMode):
        return _run_in_python(frame, node, context.object, opening)
    is_static = isinstance(context.type, Static)
    setter = look_up(frame, context.object, "attribute", "_setter") if is_static else None
    if setter is None:
        hint = "compiled code has only `objmode` and `parallel_chunksize`"
        raise frame.error(f"Unsupported context manager {context.type}", hint)
    earlier = call(frame, setter, [evaluate(frame, x) for x in opening.args], {})
    execute(frame, node.body)
    call(frame, setter, [earlier], {})


def _run_in_python(frame: Frame, node: ast.With, objmode: ObjectMode, opening: ast.Call) -> None:
    require_host_code(frame, "objmode")
    _refuse_exits(frame, node.body)
    if opening.args or not all(each.arg for each in opening.keywords):
        raise frame.error("objmode takes only keywords, which declare the types of variables")
    scope, assigned = frame.scope, assigned_names(node.body)
    declared = {str(x.arg): x.value for x in opening.keywords}
    if missing := sorted(assigned & scope.live_after[node] - declared.keys()):
        hint = f"declare it, as in objmode({missing[0]}='float64')"
        raise frame.error(f"Missing type annotation on outgoing variable(s): {missing}", hint)
    if unknown := sorted(declared.keys() - assigned):
        raise frame.error(f"Invalid type annotation on non-outgoing variables: {unknown}")
    outputs = [name for name in declared if name in scope.live_after[node]]
    answer = ask(frame, objmode, ("types", *(_type_in(frame, declared[x]) for x in outputs)))
    if not isinstance(answer.type, Compound):
        raise frame.error(answer.object)
    form = answer.type.tag
    needed = scope.read_from_head[node] | (set(outputs) - _always_assigned(node.body))
    inputs = sorted(name for name in needed if name in frame.variables or name in frame.captured)
    values = [_input(frame, node, name) for name in inputs]
    text, line = ast.unparse(ast.Module(node.body, [])), node.body[0].lineno - _first_line(frame)
    results = tuple(zip(outputs, form[1:], strict=True))
    block = ask(frame, objmode, ("block", text, line, tuple(inputs), results))
    holder = frame.apply(in_python, block, static(scope.source.function), *values)
    taken = frame.apply(_take_results, holder, static(form)).members if outputs else []
    for name in assigned:
        frame.variables.pop(name, None)
    for name, value in zip(outputs, taken, strict=True):
        bind(frame, name, value)


def _first_line(frame: Frame) -> int:
    definition: Any = frame.scope.source.definition.node
    return int(min(x.lineno for x in (definition, *getattr(definition, "decorator_list", ()))))


def _always_assigned(body: list[ast.stmt]) -> frozenset[str]:
    return assigned_names(each for each in body if isinstance(each, ast.Assign))


def _refuse_exits(frame: Frame, body: list[ast.stmt]) -> None:
    nodes = list(own_nodes(body))
    loops = [each for each in nodes if isinstance(each, ast.For | ast.While)]
    inside = set(own_nodes(statement for loop in loops for statement in loop.body))
    for each in nodes:
        is_jump = isinstance(each, ast.Break | ast.Continue) and each not in inside
        if is_jump or isinstance(each, ast.Return | ast.Yield | ast.YieldFrom):
            with frame.at(each):
                raise frame.error("unsupported control flow: this would leave the objmode block")


def _type_in(frame: Frame, expression: ast.expr) -> Form:
    value = evaluate(frame, expression)
    return ("literal", value.object) if type(value.object) is str else form_of(frame, value.type)


def _input(frame: Frame, node: ast.With, name: str) -> Typed:
    value = evaluate(frame, ast.copy_location(ast.Name(name, ast.Load()), node))
    if value.type.cls in (List, Set, Dict):
        problem = f"Does not support {value.type.python_class.__name__} type inputs into objmode"
        raise frame.error(problem, f"Python would change a copy of `{name}`; use a typed container")
    return value


def _take_results(holder: Any, form: Any) -> Any:
    gil = take_gil()
    try:
        return _unbox(held_object(holder), form)
    finally:
        release_gil(gil)
        count_references(block_of(holder), 0)  # a use, which keeps the objects alive until here


@intrinsic
def _unbox(frame: Frame, given: Typed, declared: Typed) -> Typed:
    """Python has checked it against the form, and has made tuples of the lists."""
    form, type_ = declared.object, type_of_form(frame, declared.object)
    kind = kind_of(form)
    if kind in ("tuple", "named tuple") and isinstance(type_, Compound):
        items = [
            _unbox(frame, frame.apply(routines.tuple_item, given, weak_int(position)), static(item))
            for position, item in enumerate(form[len(form) - len(type_.members) :])
        ]
        return compound(type_.kind, items, type_.tag)
    if kind == "optional":
        return branch(
            frame,
            frame.apply(routines.is_none, given).leaf,
            lambda: widen(frame, NONE, type_),
            lambda: widen(frame, _unbox(frame, given, static(form[1])), type_),
        )
    if kind == "list":
        return frame.apply(_unbox_list, given, static(form[1]))
    if kind in ("typed list", "typed dict", "instance", "structref"):
        block = frame.apply(routines.block_of_handle, given)
        owner = frame.apply(_share, frame.apply(as_address, block))
        return Typed(frame.apply(services.from_handle, block, declared).type, owner.leaves)
    if kind not in ("number", "array", "str", "none"):
        raise frame.error(f"objmode cannot give a {show_form(form)}")
    if kind == "none":
        return NONE
    return make_lasting(frame, frame.apply(routines.unbox, zeros_of(type_), given))


def _unbox_list(items: Any, form: Any) -> Any:
    count = c_call("PyTuple_Size", int, items)
    return [_unbox(routines.tuple_item(items, position), form) for position in range(count)]


def _share(block: Any) -> Any:
    count_references(block, 1)
    return adopt(block)
