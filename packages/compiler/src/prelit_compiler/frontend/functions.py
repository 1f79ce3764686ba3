"""Infer the body of a function as an instance, and emit the calls of one."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from prelit_cache.events import Event, record
from prelit_compiler.frontend import generators
from prelit_compiler.frontend.capture import look_up
from prelit_compiler.frontend.constants import is_specialised
from prelit_compiler.frontend.conversions import as_declared
from prelit_compiler.frontend.exits import close
from prelit_compiler.frontend.frame import RESULT, Exit, Frame
from prelit_compiler.frontend.instances import Instance
from prelit_compiler.frontend.statements import execute
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.despecialised import copy_of
from prelit_compiler.ir.nodes import FunctionIR, Inlining, Label, Operation, Value
from prelit_compiler.ir.scalars import OWNER
from prelit_compiler.syntax.scopes import TEMPLATE
from prelit_compiler.types.values import NONE, Typed


def infer_body(frame: Frame, values: dict[str, Typed], is_kernel: bool) -> None:
    """If the instance has a `result` already, that is a guess which its recursive calls use."""
    scope, instance = frame.scope, frame.instance
    types = ", ".join(f"{name}: {value.type}" for name, value in values.items())
    frame.signature = f"{scope.name}({types})"
    frame.returns = Exit(frame, frame.function.end, f"the result of {scope.name}()")
    frame.returns.model = instance.result
    _choose_inlining(frame)
    with frame.at(scope.node):
        if isinstance(scope.node, ast.AsyncFunctionDef) or scope.node.args.kwarg:
            where = frame.kind_of_code
            raise frame.error(f"`async` and `**` parameters are not supported in {where}")
        if is_kernel and scope.yields:
            with frame.at(scope.yields[0]):
                raise frame.error("a kernel cannot be a generator")
        if scope.source.has_private_names:
            _depend_on_class_name(frame)
        if scope.yields:
            frame.function.parameters.append(Value(OWNER))
        for name, value in values.items():
            leaves = [_parameter(frame.function, leaf) for leaf in value.leaves]
            variables = frame.variables if name in scope.locals else frame.captured
            variables[name] = frame.arguments[name] = Typed(value.type, leaves, frame.ir.site)

        def body() -> None:
            execute(frame, scope.body)
            form = None if scope.yields else frame.options.declared.result
            frame.returns.arrive(as_declared(frame, NONE, form))

        frame.fill(frame.function.body, body)
        if frame.pending_errors:
            raise frame.pending_errors[0]
        if is_kernel:
            _refuse_results(frame)
        if scope.yields:
            generators.finish(frame)
        elif frame.returns.arrivals:
            close(frame.returns, {RESULT})
            instance.result = frame.variables[RESULT]
        elif instance.result is not None:
            frame.function.end.parameters = list(map(Value, instance.result.type.scalars))
    sum_up(frame)
    if not frame.built_in and scope.name != TEMPLATE:
        record(Event("inferred", scope.name, types))


def _choose_inlining(frame: Frame) -> None:
    """The library's routines are inlined unless they say otherwise, and so are nested functions."""
    scope, function = frame.scope, frame.function
    is_nested = scope.node is not scope.source.definition.node
    if scope.yields:
        function.inlining, function.is_generator = Inlining.NEVER, True
    elif frame.built_in and not is_nested:
        function.inlining = getattr(scope.source.function, "inlining", Inlining.ALWAYS)
        function.uses_routines = getattr(scope.source.function, "uses_routines", False)
        function.polls = getattr(scope.source.function, "polls", True)
        function.keeps_order = getattr(scope.source.function, "keeps_order", False)
        function.is_thread_safe = getattr(scope.source.function, "is_thread_safe", False)
    elif is_nested:
        function.inlining = Inlining.ALWAYS
    if function.inlining is Inlining.NEVER:
        frame.instance.effects |= op.USES_RUNTIME


def sum_up(frame: Frame) -> None:
    frame.instance.own_operations = frame.ir.count
    frame.instance.operations = frame.ir.count + frame.callee_operations
    frame.instance.effects |= frame.ir.effects


def emit_call(frame: Frame, instance: Instance, operands: Sequence[Value]) -> Typed:
    if not (instance.scope.is_lazy and instance.effects & op.STOPS):
        return _emit_call(frame, instance, operands, instance.effects)
    from prelit_compiler.frontend.exceptions import without_stop_iteration

    effects = instance.effects & ~op.STOPS
    return without_stop_iteration(frame, lambda: _emit_call(frame, instance, operands, effects))


def _emit_call(frame: Frame, instance: Instance, operands: Sequence[Value], effects: int) -> Typed:
    frame.instance.dependencies[instance] = None
    # A generator may be resumed by another function than the one that has asked for its instance.
    frame.instance.waits_on |= {instance} if instance.is_open else instance.waits_on
    frame.remarks += [each for each in instance.remarks if each not in frame.remarks]
    leaves = instance.result.leaves if instance.result else ()
    # The parameters of an unfinished function's end are not there yet.
    parameters = leaves if instance.is_open else instance.function.end.parameters
    results = {x: copy_of(x) for x in parameters}
    call = Operation(op.CALL, operands)
    call.callee, call.end = instance.function, Label()
    call.end.parameters = list(results.values())
    frame.ir.append(call, effects)
    if instance.function.inlining is Inlining.ALWAYS and not instance.is_recursive:
        frame.ir.count += instance.own_operations
        frame.callee_operations += instance.operations - instance.own_operations
        frame.check_size()
    else:
        frame.callee_operations += instance.operations
    if instance.result is None:
        frame.end_region()
    origin = None if frame.caller else instance.result.origin
    return Typed(instance.result.type, [results.get(leaf, leaf) for leaf in leaves], origin)


def _parameter(function: FunctionIR, leaf: Value) -> Value:
    if is_specialised(leaf):
        return leaf
    function.parameters.append(Value(leaf.type) if leaf.type.kind == "f" else copy_of(leaf))
    return function.parameters[-1]


def _depend_on_class_name(frame: Frame) -> None:
    """Private names take that of the class around them, which no fingerprint covers."""
    if code := look_up(frame, frame.scope.source.function, "attribute", "__code__"):
        look_up(frame, code.object, "attribute", "co_qualname")


def _refuse_results(frame: Frame) -> None:
    for arrival in frame.returns.arrivals:
        if arrival.variables[RESULT].type != NONE.type:
            frame.ir.site = arrival.site
            hint = "write it to an array, or use @prelit.function for sequential code"
            raise frame.error("a kernel cannot return a value", hint)
