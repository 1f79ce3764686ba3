"""Make work-items that are out of range, have returned or have failed reach every barrier.

Such *dead* items follow the constructs that lead to barriers and collectives, whose conditions are
uniform, and skip all else. What they skip goes into `block`s marked `live`: an item that returns or
fails in one is dead from its end on, where the parameters are then undefined.

Dead items touch no memory. They compute a condition themselves if it is pure arithmetic, and
otherwise a live item tells them, by `share`. So not even a race can split a group at a barrier.

A loop may go on for ever unless deaths end it, or keep the group from entering it. So it gets a
barrier marked `watchful`, at which the whole group stops if one item has failed or all are dead.
A `share` is watchful too.
"""

from __future__ import annotations

from collections import Counter

from prelit_compiler.analysis.loops import most_iterations
from prelit_compiler.analysis.uniformity import Uniformity
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark
from prelit_compiler.ir.builder import Builder
from prelit_compiler.ir.folding import make_constant
from prelit_compiler.ir.nodes import (
    Constant,
    KernelIR,
    Label,
    Operation,
    Region,
    Value,
    incoming_values,
    walk,
)
from prelit_compiler.transforms.convergence import across_group

#: A counted loop that nothing returns from looks for deaths once in this many iterations.
_PERIOD = 64


def mask_dead_items(kernel: KernelIR) -> None:
    if has_effect(kernel.body, op.CONVERGES):
        _Masker(kernel).rebuild(kernel.body)


def has_effect(region: Region, effect: int) -> bool:
    return any(operation.opcode.effects & effect for operation in walk(region))


def _jumps(region: Region) -> list[Operation]:
    return [operation for operation in walk(region) if operation.opcode is op.JUMP]


def _defined_by(operation: Operation) -> list[Value]:
    if operation.regions:
        return operation.end.parameters
    return [operation.result] if operation.result else []


class _Masker:
    def __init__(self, kernel: KernelIR) -> None:
        self._kernel = kernel
        self._group = Uniformity(kernel, across_group)
        self._has_deaths = self._returns(kernel.body[:-1]) or has_effect(kernel.body, op.FAILS)
        #: The operations that dead items run.
        self._followed: set[Operation] = set()
        #: Where live items may have left for a label, so that dead ones go straight to it.
        self._shortcuts: dict[Operation, Label] = {}
        self._skipped: dict[Value, Operation] = {}
        self._shared: set[Value] = set()
        self._survey(kernel.body, [], set())
        self._trace_conditions()
        self._uses = Counter(value for each in walk(kernel.body) for value in each.operands)
        self._renamed: dict[Value, Value] = {}

    def _survey(self, region: Region, labels: list[Label], left: set[Label]) -> None:
        """`labels` end the enclosing constructs, outermost first. No barrier follows a `left`."""
        for operation in region:
            converges = has_effect([operation], op.CONVERGES)
            exits = [each for each in _jumps([operation]) if each.target in labels]
            if not converges:
                left.update(each.target for each in exits if each in self._group.masked_jumps)
            if outermost := next((label for label in labels if label in left), None):
                self._shortcuts[operation] = outermost
                return
            if converges or exits or operation is region[-1]:
                self._followed.add(operation)
                for inner in operation.regions:
                    self._survey(inner, [*labels, operation.end], left)
            else:
                self._skipped.update(dict.fromkeys(_defined_by(operation), operation))

    def _trace_conditions(self) -> None:
        incoming = incoming_values(self._kernel.body)
        merged = {value for label in self._group.divergent for value in label.parameters}
        pending = [each.operands[0] for each in self._followed if each.opcode is op.IF]
        seen: set[Value] = set()
        while pending:
            value = pending.pop()
            if value in seen:
                continue
            seen.add(value)
            source = self._skipped.get(value)
            if source is not None and source.opcode.is_pure:
                self._followed.add(source)
                pending += source.operands
            elif source is not None or value in merged:
                self._shared.add(value)
            else:
                pending += incoming.get(value, ())

    def rebuild(self, region: Region) -> None:
        operations, ir = list(region), Builder(region)
        region.clear()
        skipped: Region = []
        for position, operation in enumerate(operations):
            if label := self._shortcuts.get(operation):
                self._enclose(ir, skipped + operations[position:])
                ir.jump(label, [make_constant(value.type, 0) for value in label.parameters])
                return
            if operation not in self._followed:
                skipped.append(operation)
            else:
                if not operation.opcode.is_pure:  # arithmetic can pass those in waiting
                    self._enclose(ir, skipped)
                self._follow(ir, operation)
                region.append(operation)
            for value in filter(self._shared.__contains__, _defined_by(operation)):
                self._enclose(ir, skipped)
                self._renamed[value] = ir.emit(op.SHARE, value.type, [self._rename(value)])

    def _rename(self, value: Value) -> Value:
        return self._renamed.get(value, value)

    def _follow(self, ir: Builder, operation: Operation) -> None:
        operation.operands = list(map(self._rename, operation.operands))
        # Before its test is rebuilt out of recognition.
        count = most_iterations(operation)
        for inner in operation.regions:
            self.rebuild(inner)
        is_short = isinstance(count, Constant) and count.value <= _PERIOD
        if operation.opcode is op.LOOP and self._has_deaths and not is_short:
            self._watch(ir, operation, is_counted=count is not None)

    def _returns(self, region: Region) -> bool:
        return any(jump.target is self._kernel.end for jump in _jumps(region))

    def _watch(self, before: Builder, loop: Operation, is_counted: bool) -> None:
        """Dead items keep a loop's counter only if they follow the test of it."""
        body, top = loop.regions[0], Builder([])
        if is_counted and not self._returns(body):
            phase = top.binary(op.AND, loop.head.parameters[0], _PERIOD - 1)
            branch = top.construct(op.IF, [top.binary(op.EQUAL, phase, _PERIOD - 1)])
            Builder(branch.regions[0]).perform(op.BARRIER, attribute=Mark.WATCHFUL)
            for arm in branch.regions:
                Builder(arm).jump(branch.end)
        elif not _watch_first_barrier(body, []):
            has_own_deaths = self._returns(body) or has_effect(body, op.FAILS)
            (top if has_own_deaths else before).perform(op.BARRIER, attribute=Mark.WATCHFUL)
        body[:0] = top.region

    def _enclose(self, ir: Builder, skipped: Region) -> None:
        """Move the operations into a block that dead items skip."""
        if not skipped:
            return
        inside = Counter(value for each in walk(skipped) for value in each.operands)
        for operation in walk(skipped):
            operation.operands = list(map(self._rename, operation.operands))
        block = ir.construct(op.BLOCK)
        block.attribute = Mark.LIVE
        block.regions[0].extend(skipped)
        if skipped[-1].opcode not in op.TERMINATORS:
            defined = (value for each in skipped for value in _defined_by(each))
            escaping = [value for value in defined if self._uses[value] > inside[value]]
            block.end.parameters = [Value(value.type) for value in escaping]
            self._renamed.update(zip(escaping, block.end.parameters, strict=True))
            Builder(block.regions[0]).jump(block.end, escaping)
        skipped.clear()


def _watch_first_barrier(region: Region, labels: list[Label]) -> bool:
    """Mark a barrier that no iteration can pass by, and return whether there is one."""
    for operation in region:
        if operation.opcode in (op.BARRIER, op.SHARE):
            operation.attribute = Mark.WATCHFUL
            return True
        is_plain_block = operation.opcode is op.BLOCK and operation.attribute is not Mark.LIVE
        if is_plain_block and _watch_first_barrier(operation.regions[0], [*labels, operation.end]):
            return True
        if any(jump.target in labels for jump in _jumps([operation])):
            return False
    return False
