"""The inference engine: one instance of a function for each set of argument types."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from contextlib import suppress
from types import FunctionType
from typing import Any

from prelit_abi.describe import ARGUMENT, lineage
from prelit_abi.errors import CompileError
from prelit_cache.events import Event, record
from prelit_cache.keys.source import SourceUnavailable
from prelit_cache.methods import Method, MethodTable, dispatch
from prelit_compiler import limits
from prelit_compiler.frontend import calls
from prelit_compiler.frontend.capture import capture, look_up
from prelit_compiler.frontend.conversions import as_numba_number
from prelit_compiler.frontend.dialects import Dialect, dialect_of
from prelit_compiler.frontend.exits import close
from prelit_compiler.frontend.expressions import evaluate
from prelit_compiler.frontend.frame import RESULT, Exit, Frame, Keywords, RegionEnded
from prelit_compiler.frontend.instances import BuiltInDispatch, Instance, family_of, source_of
from prelit_compiler.frontend.messages import form_of
from prelit_compiler.frontend.recorder import Path, Recorder
from prelit_compiler.frontend.statements import execute
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Message
from prelit_compiler.ir.despecialised import Despecialised, bits_of, copy_of
from prelit_compiler.ir.nodes import Constant, FunctionIR, Label, Operation, Value
from prelit_compiler.syntax.scopes import TEMPLATE, Scope
from prelit_compiler.syntax.sites import Site
from prelit_compiler.types.values import NONE, Typed, compound


class Inference:
    """Infers one launch, whose `function` and argument `values` are at the recorder's root."""

    definition_site: Site

    def __init__(
        self,
        recorder: Recorder,
        rank: int,
        user_tables: Sequence[MethodTable],
        built_in_tables: Sequence[MethodTable],
    ) -> None:
        self.recorder = recorder
        self.rank = rank
        self.user_tables = user_tables
        self.built_in_tables = built_in_tables
        self._steps = 0
        self._in_progress: set[object] = set()
        self._checked: dict[Instance, bool] = {}
        self._methods: dict[BuiltInDispatch, Method | None] = {}

    def infer_launch(self, names: Sequence[str]) -> Instance:
        """Return a function without parameters that runs one work-item."""
        scope = self.scope_of(None, self.recorder.value(Path(None, "function")))
        self.definition_site = Site(scope.source, scope.node)
        frame = Frame(self, scope, None)
        frame.function.name = "launch"
        arguments = [
            capture(frame, Path(None, "argument", position, ARGUMENT), f"`{name}`")
            for position, name in enumerate(names)
        ]
        if scope.node.args.vararg is not None:
            fixed = len(scope.parameters) - 1
            arguments[fixed:] = [compound("tuple", arguments[fixed:])]
        with suppress(RegionEnded):
            values = dict(zip(scope.parameters, arguments, strict=False))
            self._finish(frame, self.call_instance(frame, scope, values, {}))
        del self.recorder  # frames are in cycles, and must not keep the arguments alive
        return frame.instance

    def _finish(self, frame: Frame, result: Typed) -> None:
        if not self.rank:
            leaves: list[Value] = []
            self.definition_site = result.origin or self.definition_site
            form = form_of(frame, result, leaves)
            frame.ir.perform(op.REPORT, leaves, Message("return", None, (form,)))
        frame.ir.jump(frame.function.end)

    def scope_of(self, frame: Frame | None, function: FunctionType) -> Scope:
        try:
            # An edge leads to every user's function, so any other came from a built-in method.
            source = source_of(function, built_in=self.recorder.reference(function) is None)
        except SourceUnavailable as error:
            raise (frame.error if frame else CompileError)(str(error)) from None
        return source.scope(source.definition.node)

    def built_in_method(self, question: BuiltInDispatch) -> Method | None:
        if question not in self._methods:
            function, lineages = question.function.value, list(map(lineage, question.classes))
            self._methods[question] = dispatch(self.built_in_tables, function, lineages)
        return self._methods[question]

    def call_instance(
        self,
        frame: Frame,
        scope: Scope,
        arguments: dict[str, Typed],
        captured: dict[str, Typed],
        dialect: Dialect | None = None,
    ) -> Typed:
        values = {
            name: arguments[name] for name in scope.parameters if name in arguments
        } | captured
        dialect = dialect or dialect_of(scope.source, frame.dialect)
        if dialect.is_numba:
            values = {name: as_numba_number(frame, value) for name, value in values.items()}
        instance = self._instance(frame, scope, values, dialect)
        frame.instance.dependencies[instance] = None
        frame.instance.call_depth = max(frame.instance.call_depth, instance.call_depth + 1)
        frame.deepest = max(frame.deepest, frame.nesting + instance.nesting)
        frame.remarks += [each for each in instance.remarks if each not in frame.remarks]
        operands = [x for each in values.values() for x in each.leaves if _known_integer(x) is None]
        operation = frame.ir.append(Operation(op.CALL, operands))
        operation.callee = instance.function
        frame.ir.count += instance.operations
        self.check_size(frame)
        operation.end = Label()
        results = {each: copy_of(each) for each in instance.function.end.parameters}
        operation.end.parameters = list(results.values())
        if instance.result is None:
            frame.end_region()
        leaves = [results.get(leaf, leaf) for leaf in instance.result.leaves]
        return Typed(instance.result.type, leaves, None if frame.caller else instance.result.origin)

    def _instance(
        self, frame: Frame, scope: Scope, values: dict[str, Typed], dialect: Dialect
    ) -> Instance:
        is_kernel = bool(self.rank) and frame.caller is None
        types = [(each.type, *map(_what_is_known, each.leaves)) for each in values.values()]
        family = family_of(key := (scope, dialect, is_kernel, *types))
        for instance in family.instances:
            fits = frame.depth + instance.call_depth <= limits.CALL_DEPTH
            if (
                fits
                and frame.nesting + instance.nesting <= limits.NESTING
                and self._holds(instance)
            ):
                return instance
        if key in self._in_progress:
            raise frame.error(
                f"`{scope.name}` calls itself, and recursion must end at compile time",
                "use a loop, with prelit.private_array() as its stack if it needs one",
            )
        if frame.depth > limits.CALL_DEPTH:
            raise frame.error(f"calls are nested over the limit of {limits.CALL_DEPTH}")
        self._in_progress.add(key)
        instance = self._infer(Frame(self, scope, frame, dialect), values, is_kernel)
        self._in_progress.remove(key)
        self._checked[instance] = True
        family.add(instance)
        return instance

    def _holds(self, instance: Instance) -> bool:
        if instance not in self._checked:
            source = instance.scope.source
            self._checked[instance] = source.code is source.function.__code__ and all(
                self._holds(asked) if isinstance(asked, Instance) else self._answer(asked) == answer
                for asked, answer in instance.dependencies.items()
            )
        return self._checked[instance]

    def _answer(self, asked: Path | BuiltInDispatch | str) -> object:
        if isinstance(asked, Path):
            return self.recorder.finding(asked)
        return self.built_in_method(asked) if isinstance(asked, BuiltInDispatch) else self.rank

    def _infer(self, frame: Frame, values: dict[str, Typed], is_kernel: bool) -> Instance:
        scope, instance = frame.scope, frame.instance
        types = ", ".join(f"{name}: {value.type}" for name, value in values.items())
        frame.signature = f"{scope.name}({types})"
        frame.returns = Exit(frame, frame.function.end, f"the result of {scope.name}()")
        with frame.at(scope.node):
            if isinstance(scope.node, ast.AsyncFunctionDef) or scope.node.args.kwarg:
                raise frame.error("`async` and `**` parameters are not supported in a kernel")
            if scope.source.has_private_names:
                _depend_on_class_name(frame)
            for node in scope.yields:  # even one that never runs makes a generator
                evaluate(frame, node)
            for name, value in values.items():
                leaves = [_parameter(frame.function, leaf) for leaf in value.leaves]
                variables = frame.variables if name in scope.locals else frame.captured
                variables[name] = Typed(value.type, leaves, frame.ir.site)

            def body() -> None:
                execute(frame, scope.body)
                frame.returns.arrive(NONE)

            frame.fill(frame.function.body, body)
            if frame.pending_errors:
                raise frame.pending_errors[0]
            if is_kernel:
                _refuse_results(frame)
            if frame.returns.arrivals:
                close(frame.returns, {RESULT})
                instance.result = frame.variables[RESULT]
        instance.operations, instance.nesting = frame.ir.count, frame.deepest - frame.nesting
        if not frame.built_in and scope.name != TEMPLATE:
            record(Event("inferred", scope.name, types))
        return instance

    def spend(self, frame: Frame, steps: int = 1) -> None:
        """Count work, which may grow exponentially while it produces few operations."""
        self._steps += steps
        if self._steps > limits.INFERENCE_STEPS:
            raise frame.error(
                f"inferring this takes over the limit of {limits.INFERENCE_STEPS:,} steps"
            )

    def check_size(self, frame: Frame) -> None:
        if frame.ir.count > limits.OPERATIONS:
            raise frame.error(
                f"with its helpers inlined and its loops unrolled, this is over the limit of "
                f"{limits.OPERATIONS:,} operations"
            )

    def apply(
        self, frame: Frame, function: Any, arguments: Sequence[Typed], keywords: Keywords
    ) -> Typed:
        return calls.apply(frame, function, arguments, keywords)

    def call(self, frame: Frame, callee: Typed, arguments: Sequence[Typed]) -> Typed:
        return calls.call(frame, callee, arguments, {})


def _depend_on_class_name(frame: Frame) -> None:
    """Private names take that of the class around them, which no fingerprint covers."""
    if code := look_up(frame, frame.scope.source.function, "attribute", "__code__"):
        look_up(frame, code.object, "attribute", "co_qualname")


def _known_integer(leaf: Value) -> int | None:
    """Instances are specialised on constant integers, which may index a tuple or size an array."""
    return leaf.value if isinstance(leaf, Constant) and leaf.type.kind in "biu" else None


def _what_is_known(leaf: Value) -> object:
    is_despecialised = isinstance(leaf, Despecialised) and leaf.type.kind != "f"
    return (Despecialised, bits_of(leaf)) if is_despecialised else _known_integer(leaf)


def _parameter(function: FunctionIR, leaf: Value) -> Value:
    if _known_integer(leaf) is not None:
        return leaf
    function.parameters.append(Value(leaf.type) if leaf.type.kind == "f" else copy_of(leaf))
    return function.parameters[-1]


def _refuse_results(frame: Frame) -> None:
    for arrival in frame.returns.arrivals:
        if arrival.variables[RESULT].type != NONE.type:
            frame.ir.site = arrival.site
            hint = "write it to an array, or use @prelit.function for sequential code"
            raise frame.error("a kernel cannot return a value", hint)
