"""The inference engine: one instance of a function for each set of argument types.

A recursive call is first assumed never to return. The function is then inferred again with the
result that it was found to have, until that no longer changes.
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from types import FunctionType
from typing import Any

from prelit_abi.describe import ARGUMENT, CONSTANT, lineage
from prelit_abi.errors import CompileError
from prelit_cache.keys.source import SourceUnavailable
from prelit_cache.methods import Method, MethodTable, dispatch
from prelit_compiler import limits
from prelit_compiler.frontend import calls, services
from prelit_compiler.frontend.capture import capture
from prelit_compiler.frontend.closures import require_fixed
from prelit_compiler.frontend.constants import ConstantPolicy, is_specialised, what_is_known
from prelit_compiler.frontend.conversions import as_declared, as_numba_number
from prelit_compiler.frontend.dialects import NOTHING_DECLARED, Declared, Options, dialect_of
from prelit_compiler.frontend.frame import Frame, Keywords, RegionEnded, Revised
from prelit_compiler.frontend.functions import emit_call, infer_body, sum_up
from prelit_compiler.frontend.generators import NOTHING, require_none_waiting
from prelit_compiler.frontend.instances import (
    CONSTANT_ARGUMENTS,
    HAS_NUMBA_BOUNDARY,
    IS_HOST_CODE,
    RANK,
    UNROLLS_RECURSION,
    BuiltInDispatch,
    Instance,
    Setting,
    family_of,
    source_of,
)
from prelit_compiler.frontend.messages import return_to_python
from prelit_compiler.frontend.recorder import Path, Recorder
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import Inlining, Value
from prelit_compiler.syntax.scopes import TEMPLATE, Scope
from prelit_compiler.syntax.sites import Site
from prelit_compiler.types.heap import Generator
from prelit_compiler.types.values import NONE, Typed, compound

#: The most frames of Python that inferring one level of nested calls or expressions takes.
_PYTHON_FRAMES_PER_LEVEL = 20
#: A type that has not settled after so many attempts keeps growing.
_MOST_ATTEMPTS = 64


class Inference:
    """Infers one launch, whose `function` and argument `values` are at the recorder's root."""

    definition_site: Site

    def __init__(
        self,
        recorder: Recorder,
        user_tables: Sequence[MethodTable],
        built_in_tables: Sequence[MethodTable],
        rank: int = 0,
        has_runtime: bool = True,
    ) -> None:
        self.recorder = recorder
        is_host_code = has_runtime and not rank
        #: In Numba's dialect, that of what the launch returns.
        self.result_form: Any = None
        self.settings: dict[Setting, Any] = {
            RANK: rank,
            IS_HOST_CODE: is_host_code,
            UNROLLS_RECURSION: not is_host_code,
        }
        self.user_tables = user_tables
        self.built_in_tables = built_in_tables
        self._constants = ConstantPolicy()
        self._methods: dict[BuiltInDispatch, Method | None] = {}
        self._checked: dict[Instance, bool] = {}
        self._counts: Counter[Scope] = Counter()
        # By their keys: the instances that are being inferred; those that are finished but wait on
        # one of these; and the last result of each recursive one, to start from another time.
        self._open: dict[Hashable, Instance] = {}
        self._provisional: dict[Hashable, Instance] = {}
        self._guesses: dict[Hashable, Typed] = {}

    def infer_launch(self, names: Sequence[str], options: Options) -> Instance:
        """Return a function without parameters that runs one work-item."""
        self.settings[HAS_NUMBA_BOUNDARY] = options.dialect.is_numba
        try:
            return self._infer_until_settled(names, options)
        except CompileError as error:
            if not self._constants.has_kept_recursion:
                raise
            # The result of a recursion on constants may be needed as a constant.
            self.settings[UNROLLS_RECURSION] = True
            with suppress(CompileError):
                return self._infer_until_settled(names, options)
            raise error
        finally:
            del self.recorder  # frames are in cycles, and must not keep the arguments alive

    def _infer_until_settled(self, names: Sequence[str], options: Options) -> Instance:
        while True:
            self._checked, self._guesses, self._constants = {}, {}, ConstantPolicy()
            with suppress(Revised):
                return self._infer_launch(names, options)

    def _infer_launch(self, names: Sequence[str], options: Options) -> Instance:
        scope = self.scope_of(None, self.recorder.value(Path(None, "function")))
        self.definition_site = Site(scope.source, scope.node)
        frame = Frame(self, scope, None, options)
        frame.function.name, frame.function.inlining = "launch", Inlining.ALWAYS
        arguments = [_argument(frame, position, name) for position, name in enumerate(names)]
        if scope.node.args.vararg is not None:
            fixed = len(scope.parameters) - 1
            arguments[fixed:] = [compound("tuple", arguments[fixed:])]
        values = dict(zip(scope.parameters, arguments, strict=False))

        def call() -> Typed:
            result = self.call_instance(frame, scope, values, {}, options)
            if options.dialect.is_numba:
                self.result_form = frame.apply(services.plain_form, result).object
            self.definition_site = result.origin or self.definition_site
            require_none_waiting(frame)
            if options.dialect.is_numba and isinstance(result.type, Generator):
                return NONE  # the drop-in sees its form, and runs other code in place of this
            return result

        with suppress(RegionEnded):
            if frame.given_containers:
                frame.given_containers.run(call, partial(return_to_python, frame))
            elif frame.rank:
                self.call_instance(frame, scope, values, {})
                require_none_waiting(frame)
            else:
                return_to_python(frame, call())
            frame.ir.jump(frame.function.end)
        sum_up(frame)
        return frame.instance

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
        options: Options | None = None,
    ) -> Typed:
        values = {name: arguments[name] for name in scope.parameters if name in arguments}
        values |= captured
        options = options or frame.options._replace(
            dialect=dialect_of(scope.source, frame.dialect), declared=NOTHING_DECLARED
        )
        if options.floats_raise and scope.source.built_in:
            options = options._replace(floats_raise=False)  # so that a routine has one instance
        if options.dialect.is_numba:
            values = _as_declared(frame, values, options.declared)
        frame.outgoing = values
        instance, parameters = self._constants.choose(
            frame,
            scope,
            values,
            partial(self._instance, frame, scope, options),
            options.dialect.is_numba and not scope.source.built_in and frame.caller is not None,
        )
        leaves = (leaf for value in values.values() for leaf in value.leaves)
        models = (leaf for value in parameters.values() for leaf in value.leaves)
        operands = [x for x, model in zip(leaves, models, strict=True) if not is_specialised(model)]
        if not scope.yields:
            return emit_call(frame, instance, operands)
        for value in values.values():
            require_fixed(frame, value, scope.name == TEMPLATE)
        frame.instance.dependencies[instance] = None
        state = frame.apply(services.new_generator_state)
        generator = Generator(instance, [operand.type for operand in operands])
        return Typed(generator, [*operands, state.leaf])

    def _instance(
        self, frame: Frame, scope: Scope, options: Options, values: dict[str, Typed]
    ) -> Instance:
        is_kernel = frame.caller is None and bool(self.settings[RANK]) and not scope.source.built_in
        types = [(each.type, *map(what_is_known, each.leaves)) for each in values.values()]
        key = scope, options, is_kernel, *types
        if instance := self._open.get(key):
            instance.is_recursive = instance.must_settle = True
            instance.effects |= op.USES_RUNTIME | op.FAILS | op.STOPS
            frame.instance.waits_on.add(instance)
            return instance
        instance = self._provisional.get(key) or next(
            filter(self._holds, family_of(key).instances), None
        )
        if instance is None:
            self._check_limits(frame, scope)
            with _deeper_stack(), self._constants.inside(scope):
                instance = self._infer_anew(frame, scope, options, values, key, is_kernel)
        frame.instance.waits_on |= instance.waits_on
        return instance

    def _check_limits(self, frame: Frame, scope: Scope) -> None:
        self._counts[scope] += 1
        if frame.depth > limits.CALL_DEPTH:
            raise frame.error(f"calls are nested over the limit of {limits.CALL_DEPTH}")
        if self._counts[scope] > limits.INSTANCES and not scope.source.built_in:
            raise frame.error(
                f"`{scope.name}` is called with over the limit of {limits.INSTANCES:,} different "
                "types and constants"
            )

    def _infer_anew(
        self,
        caller: Frame,
        scope: Scope,
        options: Options,
        values: dict[str, Typed],
        key: Hashable,
        is_kernel: bool,
    ) -> Instance:
        attempts, checked = 0, len(self._checked)
        earlier: Instance | None = None
        while attempts < _MOST_ATTEMPTS:
            frame = Frame(self, scope, caller, options, key)
            instance = self._open[key] = frame.instance
            if earlier is not None:  # what that attempt looked up has decided the guess
                instance.dependencies[earlier] = None
            guess = instance.result = self._guesses.get(key, NOTHING if scope.yields else None)
            instance.is_open, is_settled = True, False
            try:
                infer_body(frame, values, is_kernel)
                result = instance.result
                is_settled = not instance.must_settle or (result and result.type) == (
                    guess and guess.type
                )
            except Revised as revision:
                if revision.args != (key,):
                    raise
                # The callees that it has met may depend on the old answer.
                while len(self._checked) > checked:
                    self._checked.popitem()
                self._guesses.pop(key, None)
                earlier = None
                continue
            finally:
                del self._open[key]
                instance.is_open = False
                self._release_waiting(instance, is_settled)
            if is_settled:
                self._publish(key, instance)
                return instance
            assert result is not None
            attempts, earlier = attempts + 1, instance
            self._guesses[key] = Typed(result.type, map(Value, result.type.scalars), result.origin)
        raise caller.error(f"a type in `{scope.name}` grows with every call")

    def _release_waiting(self, instance: Instance, is_settled: bool) -> None:
        """Keep or drop the instances that were inferred with a guess at this one's result."""
        instance.waits_on.discard(instance)
        for key, other in list(self._provisional.items()):
            if instance in other.waits_on:
                del self._provisional[key]
                if is_settled:
                    other.waits_on = other.waits_on - {instance} | instance.waits_on
                    other.effects |= instance.effects
                    self._publish(key, other)

    def _publish(self, key: Hashable, instance: Instance) -> None:
        if instance.waits_on:
            self._provisional[key] = instance
        else:
            self._checked[instance] = True
            family_of(key).add(instance)

    def _holds(self, instance: Instance) -> bool:
        """Whether an earlier compile's instance and its callees would be inferred alike."""
        if instance in self._checked:
            return self._checked[instance]
        reached, path = {instance}, [(instance, iter(instance.dependencies.items()))]
        holds = _is_current(instance)
        while holds and path:
            _, questions = path[-1]
            asked, answer = next(questions, (None, None))
            if asked is None:
                path.pop()
            elif not isinstance(asked, Instance):
                holds = self._answer(asked) == answer
            elif asked in self._checked:
                holds = self._checked[asked]
            elif asked not in reached:
                reached.add(asked)
                path.append((asked, iter(asked.dependencies.items())))
                holds = _is_current(asked)
        # After a failure, a callee that was found to hold may call back into the path.
        self._checked |= dict.fromkeys(reached if holds else (each for each, _ in path), holds)
        return holds

    def _answer(self, asked: Path | BuiltInDispatch | Setting) -> object:
        if isinstance(asked, Path):
            return self.recorder.finding(asked)
        if isinstance(asked, BuiltInDispatch):
            return self.built_in_method(asked)
        return self.settings.get(asked)

    def apply(
        self, frame: Frame, function: Any, arguments: Sequence[Typed], keywords: Keywords
    ) -> Typed:
        return calls.apply(frame, function, arguments, keywords)

    def call(self, frame: Frame, callee: Typed, arguments: Sequence[Typed]) -> Typed:
        return calls.call(frame, callee, arguments, {})


def _argument(frame: Frame, position: int, name: str) -> Typed:
    mode = CONSTANT if name in (frame.setting(CONSTANT_ARGUMENTS) or ()) else ARGUMENT
    return capture(frame, Path(None, "argument", position, mode), f"`{name}`")


def _as_declared(frame: Frame, values: dict[str, Typed], declared: Declared) -> dict[str, Typed]:
    values = {name: as_numba_number(frame, value) for name, value in values.items()}
    for name, form in [*zip(values, declared.parameters or (), strict=False), *declared.variables]:
        if name in values:
            values[name] = as_declared(frame, values[name], form)
    return values


def _is_current(instance: Instance) -> bool:
    source = instance.scope.source
    return source.code is source.function.__code__


@contextmanager
def _deeper_stack() -> Iterator[None]:
    """Make room for the deepest nesting that a function may have, however deep its caller is."""
    extra = limits.NESTING * _PYTHON_FRAMES_PER_LEVEL
    sys.setrecursionlimit(sys.getrecursionlimit() + extra)
    try:
        yield
    finally:
        sys.setrecursionlimit(max(sys.getrecursionlimit() - extra, 1000))
