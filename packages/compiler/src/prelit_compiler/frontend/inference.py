"""The inference engine: one instance of a function for each set of argument types."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from types import FunctionType
from typing import Any, NamedTuple

from prelit_cache.events import Event, record
from prelit_cache.methods import MethodTable
from prelit_cache.source import SourceUnavailable
from prelit_compiler import limits
from prelit_compiler.errors import CompileError
from prelit_compiler.frontend import calls
from prelit_compiler.frontend.capture import Recorder, capture
from prelit_compiler.frontend.exits import RESULT, Exit
from prelit_compiler.frontend.forms import form_of
from prelit_compiler.frontend.frame import Frame, RegionEnded
from prelit_compiler.frontend.scopes import Scope, Source
from prelit_compiler.frontend.statements import execute
from prelit_compiler.frontend.types import NONE, Typed, compound
from prelit_compiler.ir.nodes import Constant, Function, Label, Message, Operation, Site, Value
from prelit_compiler.values import ARGUMENT


class Instance(NamedTuple):
    """`result` is None if the function never returns. `size` counts its callees' operations too."""

    function: Function
    result: Typed | None
    size: int
    remarks: list[str]


class Inference:
    """Infers one launch. `call` has the `function`, and its arguments' `names` and `values`."""

    definition_site: Site

    def __init__(
        self,
        call: Any,
        rank: int,
        user_tables: Sequence[MethodTable],
        built_in_tables: Sequence[MethodTable],
    ) -> None:
        self.rank = rank
        self.user_tables = user_tables
        self.built_in_tables = built_in_tables
        self.recorder = Recorder(call, user_tables)
        self._call = call
        self._sources: dict[FunctionType, Source] = {}
        self._instances: dict[object, Instance | None] = {}

    def infer_launch(self) -> tuple[Function, list[str]]:
        """Return a function without parameters that runs one work-item, and the remarks."""
        recorder = self.recorder
        scope = self.scope_of(None, recorder.trail.values[recorder.edge(0, "function", None)])
        self.definition_site = Site(scope.source, scope.node)
        frame = Frame(self, scope, None)
        frame.function.name = "launch"
        arguments = [
            capture(frame, recorder.edge(0, "argument", position, ARGUMENT), f"`{name}`")
            for position, name in enumerate(self._call.names)
        ]
        if scope.node.args.vararg is not None:
            fixed = len(scope.parameters) - 1
            arguments[fixed:] = [compound("tuple", arguments[fixed:])]
        try:
            values = dict(zip(scope.parameters, arguments, strict=False))
            self._finish(frame, self.call_instance(frame, scope, values, {}))
        except RegionEnded:
            pass
        return frame.function, frame.remarks

    def _finish(self, frame: Frame, result: Typed) -> None:
        if not self.rank:
            leaves: list[Value] = []
            form = form_of(frame, result, leaves)
            frame.ir.perform("report", leaves, Message("return", None, (form,)))
        frame.ir.jump(frame.function.end)

    def scope_of(self, frame: Frame | None, function: FunctionType) -> Scope:
        if function not in self._sources:
            try:
                self._sources[function] = Source(function)
            except SourceUnavailable as error:
                raise (frame.error if frame else CompileError)(str(error)) from None
        source = self._sources[function]
        return source.scope(source.definition.node)

    def call_instance(
        self, frame: Frame, scope: Scope, arguments: dict[str, Typed], captured: dict[str, Typed]
    ) -> Typed:
        names = [name for name in scope.parameters if name in arguments]
        values = [*(arguments[name] for name in names), *captured.values()]
        leaves = [leaf for value in values for leaf in value.leaves]
        key = scope, *(value.type for value in values), *map(_known_integer, leaves)
        if key not in self._instances:
            if frame.depth > limits.CALL_DEPTH:
                raise frame.error(f"calls are nested over the limit of {limits.CALL_DEPTH}")
            self._instances[key] = None
            self._instances[key] = self._infer(frame, scope, [*names, *captured], values)
        instance = self._instances[key]
        if instance is None:
            raise frame.error(
                f"`{scope.name}` calls itself, and recursion must end at compile time",
                "use a loop, with prelit.private_array() as its stack if it needs one",
            )
        frame.remarks += [each for each in instance.remarks if each not in frame.remarks]
        operands = [leaf for leaf in leaves if _known_integer(leaf) is None]
        operation = frame.ir.append(Operation("call", operands, None, instance.function))
        frame.ir.count += instance.size
        self.check_size(frame)
        operation.end = Label()
        results = {each: Value(each.type) for each in instance.function.end.parameters}
        operation.end.parameters = list(results.values())
        if instance.result is None:
            frame.end_region()
        return Typed(instance.result.type, [results.get(x, x) for x in instance.result.leaves])

    def _infer(
        self, caller: Frame, scope: Scope, names: list[str], values: list[Typed]
    ) -> Instance:
        frame = Frame(self, scope, caller)
        types = ", ".join(f"{n}: {v.type}" for n, v in zip(names, values, strict=True))
        frame.signature = f"{scope.name}({types})"
        frame.returns = Exit(frame, frame.function.end, f"the result of {scope.name}()")
        result = None
        with frame.at(scope.node):
            if isinstance(scope.node, ast.AsyncFunctionDef) or scope.node.args.kwarg:
                raise frame.error("`async` and `**` parameters are not supported in a kernel")
            for name, value in zip(names, values, strict=True):
                leaves = [_parameter(frame.function, leaf) for leaf in value.leaves]
                variables = frame.variables if name in scope.locals else frame.captured
                variables[name] = Typed(value.type, leaves, frame.ir.site)

            def body() -> None:
                execute(frame, scope.body)
                frame.returns.arrive(NONE)

            frame.fill(frame.function.body, body)
            if frame.pending_errors:
                raise frame.pending_errors[0]
            if self.rank and frame.depth == 1:
                _refuse_results(frame)
            if frame.returns.arrivals:
                frame.returns.close({RESULT})
                result = frame.variables[RESULT]
        if not frame.built_in:
            record(Event("inferred", scope.name, types))
        return Instance(frame.function, result, frame.ir.count, frame.remarks)

    def check_size(self, frame: Frame) -> None:
        if frame.ir.count > limits.OPERATIONS:
            raise frame.error(
                f"with its helpers inlined and its loops unrolled, this is over the limit of "
                f"{limits.OPERATIONS:,} operations"
            )

    # `calls` imports the library, which calls back through these.

    def apply(self, frame: Frame, function: Any, arguments: Sequence[Typed]) -> Typed:
        return calls.apply(frame, function, arguments, {})

    def call(self, frame: Frame, callee: Typed, arguments: Sequence[Typed]) -> Typed:
        return calls.call(frame, callee, arguments, {})


def _known_integer(leaf: Value) -> int | None:
    """Instances are specialised on constant integers, which may index a tuple or size an array."""
    return leaf.value if isinstance(leaf, Constant) and leaf.type.kind in "biu" else None


def _parameter(function: Function, leaf: Value) -> Value:
    if _known_integer(leaf) is not None:
        return leaf
    function.parameters.append(Value(leaf.type))
    return function.parameters[-1]


def _refuse_results(frame: Frame) -> None:
    for arrival in frame.returns.arrivals:
        if arrival.variables[RESULT].type != NONE.type:
            frame.ir.site = arrival.site
            hint = "write it to an array, or use @prelit.function for sequential code"
            raise frame.error("a kernel cannot return a value", hint)
