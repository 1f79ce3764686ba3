"""Make the turns of a parallel loop safe to run at once, or find that they are not.

A turn is treated as the work-item of a kernel with one axis, whose arguments are the values from
around the loop, so that the proofs for kernels apply. Where one of those depends on the launch, it
becomes a test before the loop, and a loop that fails it runs on one thread.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from prelit_compiler.analysis.accesses import Access, MemoryAccesses
from prelit_compiler.analysis.sharing import ELEMENTS, Sharing, is_update
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Capture, Input, Mark, Query
from prelit_compiler.ir.builder import Builder, integer
from prelit_compiler.ir.counting import count_up
from prelit_compiler.ir.nodes import (
    Argument,
    Constant,
    FunctionIR,
    Inlining,
    KernelIR,
    Label,
    Operation,
    Region,
    Value,
    is_constant,
    walk,
)
from prelit_compiler.ir.scalars import INT64, OWNER, Scalar
from prelit_compiler.syntax.diagnostics import remark
from prelit_compiler.syntax.sites import Site
from prelit_compiler.transforms.copier import Renaming
from prelit_compiler.transforms.inline import Inliner, Policy
from prelit_compiler.transforms.inline_policy import InlinePolicy
from prelit_compiler.transforms.races.launch_tests import LaunchTests
from prelit_compiler.transforms.races.suspects import suspect_groups

#: Each pair of updated arrays is tested for overlap. With more, all their updates are atomic.
_MOST_ARRAYS = 32
_IMAGINED_SIZE = 64
_OTHER = Argument("", "number")


class NeedsOneThread(Exception):
    """Its arguments are the site and the reason."""


class SharedArray(NamedTuple):
    """`leaves` are the values around the loop for its address, its shape and all its strides."""

    description: Argument
    leaves: Sequence[Value]


class Surroundings(NamedTuple):
    """What the turn's parameters stand for. The first is its number, and its `own` ones follow."""

    own: int
    #: Each has parameters of its own for its address and its strides, which are these inputs.
    arrays: Sequence[SharedArray]
    inputs: Mapping[Value, Input]
    #: Those that `Sharing` starts from.
    flags: Mapping[Value, int]
    is_nested: bool
    describe_captured: Callable[[Any], Argument]


class SafeTurn(NamedTuple):
    """`function` takes the number and the own values, and then the `operands`."""

    function: FunctionIR
    operands: list[Value]
    may_share: Value
    remarks: list[str]


def make_safe(turn: FunctionIR, around: Surroundings, ir: Builder, count: Value) -> SafeTurn:
    """The test is added to `ir`, unless this raises NeedsOneThread."""
    sharing = Sharing(turn, around.flags, around.is_nested)
    if sharing.changes:
        reason = "this changes a container or an object that the turns share"
        raise NeedsOneThread(sharing.changes[0], reason)
    kernel = KernelIR(turn.name, rank=1)
    inliner = _TurnInliner(kernel, around, _policy(turn, sharing))
    inliner.copy_turn(turn)
    memory, tests = MemoryAccesses(kernel), _LoopTests(kernel)
    if suspects := list(suspect_groups(memory)):
        from prelit_compiler.transforms.races.collisions import refuse_collisions

        refuse_collisions(memory, suspects, tests)
    if sharing.updating:
        after = Sharing(kernel, inliner.flags, around.is_nested)
        _protect_updates(memory, tests, after, inliner.probes)
    for region in (kernel.body, *(x for each in walk(kernel.body) for x in each.regions)):
        region[:] = [x for x in region if x not in inliner.probe_loops]
    may_share = inliner.emit_outside(tests.all(tests.conditions), ir, count)
    return SafeTurn(*inliner.as_function(), may_share, tests.remarks)


def _policy(turn: FunctionIR, sharing: Sharing) -> Policy:
    """The proofs see only what is inlined, so that includes each callee with a shared update."""
    usual = InlinePolicy(inlines_all=False)
    usual.decide(turn)

    def is_inlined(call: Operation) -> bool:
        callee = call.callee
        can_be = not (callee.is_generator or usual.graph.summaries[callee].is_recursive)
        return usual.is_inlined(call) or (can_be and callee in sharing.updating)

    return is_inlined


class _LoopTests(LaunchTests):
    """What would refuse a kernel's launch keeps a loop on one thread."""

    def __init__(self, kernel: KernelIR) -> None:
        super().__init__(kernel, lambda _: None)
        self.conditions: list[Value] = []
        self.remarks: list[str] = []

    def require(self, condition: Value, site: Site | None, *_: Any, **__: Any) -> None:
        self.conditions.append(condition)
        self.remarks.append(remark(site, "one thread: another turn uses the element written here"))


class _TurnInliner(Inliner):
    def __init__(self, kernel: KernelIR, around: Surroundings, policy: Policy) -> None:
        super().__init__(kernel, {}, policy)
        self._kernel, self._around = kernel, around
        #: For each argument, its leaves around the loop, or else the path to it.
        self._sources: list[Sequence[Value] | Capture] = [x.leaves for x in around.arrays]
        kernel.arguments = {n: array.description for n, array in enumerate(around.arrays)}
        self._captured: dict[Any, int] = {}
        self.flags: dict[Value, int] = {}
        #: For the proofs, each `change_array` is followed by loops that only mark its elements.
        self.probes: set[Operation] = set()
        self.probe_loops: set[Operation] = set()

    def _add_argument(self, description: Argument, source: Sequence[Value] | Capture) -> int:
        self._kernel.arguments[len(self._sources)] = description
        self._sources.append(source)
        return len(self._sources) - 1

    def copy_turn(self, turn: FunctionIR) -> None:
        kernel, around, simplifier = self._kernel, self._around, self.simplifier
        number, *others = turn.parameters
        own = {x: simplifier.new_parameter(x.type) for x in others[: around.own]}
        index = simplifier.emit(op.QUERY, INT64, (), Query("global_index"))
        assert index is not None
        values = {number: index, **own}
        for value in others[around.own :]:
            place = around.inputs.get(value) or Input(self._add_argument(_OTHER, [value]), 0)
            copy = simplifier.emit(op.INPUT, value.type, (), place)
            assert copy is not None
            values[value], self.flags[copy] = copy, around.flags.get(value, 0)
        kernel.parameters = list(own.values())
        kernel.end.parameters = [Value(result.type) for result in turn.end.parameters]
        self.copy(turn.body, Renaming(values, {turn.end: kernel.end}))

    def copy_plain(self, old: Operation, operands: list[Value], renaming: Renaming) -> Value | None:
        if old.opcode is op.INPUT and old.result:
            path, leaf = old.attribute
            if path not in self._captured:
                description = self._around.describe_captured(path)
                self._captured[path] = self._add_argument(description, old.attribute)
            return self.simplifier.emit(
                op.INPUT, old.result.type, (), Input(self._captured[path], leaf)
            )
        if old.opcode is op.CHANGE_ARRAY:
            before = len(self.ir.region)
            self._probe(*operands)
            self.probe_loops.update(self.ir.region[before:])
        return super().copy_plain(old, operands, renaming)

    def _probe(self, pointer: Value, *axes: Value) -> None:
        if not axes:
            self.ir.emit(op.LOAD, INT64, [pointer, integer(0)], Mark.UPDATE)
            self.probes.add(self.ir.region[-1])
            return
        size, stride, *inner = axes
        count_up(self.ir, size, lambda k: self._probe(self.ir.offset(pointer, k, stride), *inner))

    def copy_construct(
        self, old: Operation, operands: list[Value], renaming: Renaming
    ) -> list[Value] | None:
        """A parallel loop within a turn runs in order."""
        if old.opcode is not op.CALL or old.attribute is None or not self._policy(old):
            return super().copy_construct(old, operands, renaming)
        count, *shared = old.operands
        ir = Builder([])
        ir.site = old.site

        def call(number: Value) -> None:
            plain = ir.append(Operation(op.CALL, [number, *shared]))
            plain.callee, plain.end = old.callee, Label()

        count_up(ir, count, call)
        self.copy(ir.region, renaming)
        return []

    def _outside(self, operation: Operation, ir: Builder) -> Value:
        assert operation.result is not None
        (argument, leaf), scalar = operation.attribute, operation.result.type
        source = self._sources[argument]
        if isinstance(source, Capture):
            return ir.emit(op.INPUT, scalar, (), source._replace(leaf=leaf))
        return _as(ir, source[leaf], scalar)

    def emit_outside(self, wanted: Value, ir: Builder, count: Value) -> Value:
        """Compute a value of the prologue before the loop. Each turn is a group of its own."""
        values: dict[Value | None, Value] = {}
        for old in self._needed_for({wanted}):
            assert old.result is not None
            if old.opcode is op.INPUT:
                values[old.result] = self._outside(old, ir)
            elif old.opcode is op.QUERY:
                values[old.result] = integer(1) if old.is_query("group_size") else count
            else:
                operands = [values.get(x, x) for x in old.operands]
                values[old.result] = ir.emit(old.opcode, old.result.type, operands, old.attribute)
        return values.get(wanted, wanted)

    def _needed_for(self, needed: set[Value]) -> Region:
        found = []
        for operation in reversed(self._kernel.prologue):
            if operation.result in needed:
                found.append(operation)
                needed.update(operation.operands)
        return found[::-1]

    def as_function(self) -> tuple[FunctionIR, list[Value]]:
        """It keeps all its owners as parameters, since it no longer says what it borrows."""
        kernel, function = self._kernel, FunctionIR(self._kernel.name)
        number = kernel.body.pop(0).result
        assert number is not None
        used = {value for operation in walk(kernel.body) for value in operation.operands}
        function.parameters, operands = [number, *kernel.parameters], []
        for operation in self._needed_for(used | {x for x in self.flags if x.type == OWNER}):
            if operation.opcode is op.INPUT and operation.result:
                argument, leaf = operation.attribute
                if not isinstance(source := self._sources[argument], Capture):
                    function.parameters.append(operation.result)
                    operands.append(source[leaf])
                    continue
                operation.attribute = source._replace(leaf=leaf)
            function.body.append(operation)
        function.body += kernel.body
        function.end, function.inlining, function.is_loop_body = kernel.end, Inlining.ALWAYS, True
        return function, operands


def _as(ir: Builder, value: Value, scalar: Scalar) -> Value:
    return value if value.type == scalar else ir.emit(op.BITCAST, scalar, [value])


def _protect_updates(
    memory: MemoryAccesses, tests: _LoopTests, sharing: Sharing, probes: set[Operation]
) -> None:
    """Leave plain the updates of each array whose elements belong to one turn each."""
    body = memory.kernel.body
    shared = []
    for operation in walk(body):
        if operation.opcode is op.CALL and operation.callee in sharing.updating:
            reason = "a recursive function or a generator updates an array that the turns share"
            raise NeedsOneThread(operation.site, reason)
        is_access = is_update(operation) and operation.opcode is not op.CHANGE_ARRAY
        if is_access and sharing.flags.get(operation.operands[0], 0) & ELEMENTS:
            shared.append(operation)
    known = {x.operation: x for x in memory.accesses if _has_location(x)}
    plain: set[Operation] = set()
    if all(operation in known for operation in shared):
        plain = _keep_apart(memory, tests, [known[operation] for operation in shared])
    atomic = {x: None for x in shared if x not in plain and x.opcode is op.LOAD}
    for probe in atomic:
        if probe in probes:
            raise NeedsOneThread(probe.site, "turns may change the same part of an array here")
    if atomic:
        _make_atomic(memory.kernel, atomic)


def _has_location(access: Access) -> bool:
    """A stride that is not one of the array's own may lead to any element."""
    place = access.location
    return place is not None and all(isinstance(term.value, Constant) for term in place.within)


def _keep_apart(memory: MemoryAccesses, tests: _LoopTests, updates: list[Access]) -> set[Operation]:
    """Return those that may be plain, and add the tests on which that depends."""
    from prelit_compiler.transforms.races.overlap import has_own_elements, lie_apart
    from prelit_compiler.transforms.races.separation import find_separation

    by_array: dict[Operation, list[Access]] = {}
    for access in updates:
        assert access.location is not None
        by_array.setdefault(access.location.root, []).append(access)
    separated = []
    for root, rivals in by_array.items() if len(by_array) <= _MOST_ARRAYS else ():
        condition, is_usual = find_separation(memory, tests, rivals)
        if is_usual and not _holds_only_for_few(memory, tests, condition):
            separated.append(root)
            tests.conditions += [condition, has_own_elements(memory, tests, root)]
    for one, other in combinations(by_array, 2):
        if one in separated or other in separated:
            tests.conditions.append(lie_apart(memory, tests, one, other))
    return {access.operation for root in separated for access in by_array[root]}


def _holds_only_for_few(memory: MemoryAccesses, tests: _LoopTests, condition: Value) -> bool:
    """As for `a[i % n]`. Atomics then serve better than a test that most loops would fail."""

    def holds_for(count: int) -> bool:
        known = tests.evaluate(lambda x: count if x.is_query("range") else _IMAGINED_SIZE)
        return is_constant(known.get(condition, condition), True)

    has_period = any(operation.opcode is op.MODULO for operation in walk(memory.kernel.body))
    return has_period and holds_for(2) and not holds_for(_IMAGINED_SIZE**2)


def _make_atomic(kernel: KernelIR, loads: dict[Operation, None]) -> None:
    from prelit_compiler.transforms.races.rewriting import emit_atomics, emit_swaps, find_updates

    # An atomic that is not aligned faults on ARM, and a structure may be packed.
    may_be_packed = any(argument.is_structured for argument in kernel.arguments.values())
    for region in [kernel.body, *(x for each in walk(kernel.body) for x in each.regions)]:
        for update in find_updates(region):
            is_possible = update.steps or (len(update.loads) == 1 and _can_repeat(update.dependent))
            if update.loads[0] not in loads or may_be_packed or not is_possible:
                continue
            ir = Builder([])
            ir.site = update.site
            if update.steps:
                emit_atomics(ir, update)
            else:
                emit_swaps(ir, update, needs_alignment=False)
            place = region.index(update.stores[0])
            region[place:place] = ir.region
            replaced = {*update.loads, *update.dependent, *update.stores}
            region[:] = [operation for operation in region if operation not in replaced]
            for load in update.loads:
                del loads[load]
    for load in loads:
        raise NeedsOneThread(load.site, "turns may meet at this update, which cannot be atomic")


def _can_repeat(operations: Region) -> bool:
    changing = (x for x in walk(operations) if x.opcode.writes or x.opcode.reports)
    return all(operation.opcode is op.CATCH for operation in changing)
