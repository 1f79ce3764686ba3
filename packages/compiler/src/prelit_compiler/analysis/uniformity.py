"""Find how values and control flow vary across a set of work-items that run together.

A value's *step* is 0 if it is uniform, n if it grows by n from one item to the next (linear), and
None if it is varying. A jump is *masked* if some of the items may be left waiting somewhere between
it and its label; such a label is *divergent*, as items reach it at different times.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import (
    Constant,
    KernelIR,
    Label,
    Operation,
    Region,
    Value,
    constant_of,
    walk,
)

Step = int | None
#: Gives the step of an operation that is not a function of its operands alone.
Seed = Callable[[Operation, Sequence[Step]], Step]

_SEEDED = (op.QUERY, op.ALLOCATE, op.ATOMIC, op.SUBGROUP)
_LARGEST_STEP = 1 << 32


def step_of(operation: Operation, steps: Sequence[Step]) -> Step:
    """The step of a result, given those of the operands."""
    known = [step for step in steps if step is not None]
    if len(known) < len(steps):
        return None
    if not any(known):
        return 0
    assert operation.result is not None
    opcode, operands, result = operation.opcode, operation.operands, operation.result.type
    if result.bits != 64 or result.kind == "f":  # narrower integers wrap between the lanes
        return None
    factors = [constant_of(operand) for operand in operands]
    step = None
    if opcode in (op.ADD, op.SUBTRACT):
        step = known[0] + (known[1] if opcode is op.ADD else -known[1])
    elif opcode is op.NEGATE:
        step = -known[0]
    elif opcode is op.CONVERT and operands[0].type.kind in "iu":
        step = known[0]
    elif opcode is op.MULTIPLY and factors != [None, None]:
        step = known[0] * (factors[1] or 0) + known[1] * (factors[0] or 0)
    elif opcode is op.SHIFT_LEFT and factors[1] in range(64):
        step = known[0] << (factors[1] or 0)
    elif opcode is op.OFFSET and not known[2] and (not known[1] or factors[2] is not None):
        step = known[0] + known[1] * (factors[2] or 0)
    return step if step is not None and abs(step) <= _LARGEST_STEP else None


class Uniformity:
    def __init__(self, kernel: KernelIR, seed: Seed) -> None:
        self.masked_jumps: set[Operation] = set()
        self.divergent: set[Label] = set()
        #: Divergent labels whose items may come with values from different jumps or iterations.
        self.merging: set[Label] = set()
        #: Constructs from which some items may escape to an outer label while others stay.
        self.escaped: set[Operation] = set()
        self._seed = seed
        self._steps: dict[Value, Step] = {}
        self._jumps = Counter(each.target for each in walk(kernel.body) if each.opcode is op.JUMP)
        self._changed = True
        while self._changed:  # steps only ever change to varying, so this ends
            self._changed = False
            self._visit(kernel.body, [])

    def step(self, value: Value) -> Step:
        return 0 if isinstance(value, Constant) else self._steps.get(value, 0)

    def is_varying_branch(self, operation: Operation) -> bool:
        return operation.opcode is op.IF and self.step(operation.operands[0]) != 0

    def _visit(self, region: Region, constructs: list[Operation]) -> None:
        for operation in region:
            steps = list(map(self.step, operation.operands))
            if operation.result is not None:
                rule = self._seed if operation.opcode in _SEEDED else step_of
                self._meet(operation.result, rule(operation, steps))
            elif operation.opcode is op.JUMP:
                self._visit_jump(operation, steps, constructs)
            elif operation.opcode is op.LOOP:
                for parameter, step in zip(operation.head.parameters, steps, strict=True):
                    self._meet(parameter, step)
            for inner in operation.regions:
                self._visit(inner, [*constructs, operation])

    def _meet(self, value: Value, step: Step) -> None:
        known = self._steps.setdefault(value, step)
        if known is not None and known != step:
            self._steps[value] = None
            self._changed = True

    def _visit_jump(self, jump: Operation, steps: list[Step], constructs: list[Operation]) -> None:
        label = jump.target
        masked = in_loop = False
        for construct in reversed(constructs):
            if construct.opcode is op.LOOP and label is construct.head:
                break
            in_loop |= construct.opcode is op.LOOP
            masked |= self.is_varying_branch(construct)
            if label is construct.end:
                break
            masked |= construct.end in self.divergent
            if masked:
                self.escaped.add(construct)
        if masked and jump not in self.masked_jumps:
            self.masked_jumps.add(jump)
            self.divergent.add(label)
            if in_loop or self._jumps[label] > 1:
                self.merging.add(label)
            self._changed = True
        for parameter, step in zip(label.parameters, steps, strict=True):
            self._meet(parameter, None if label in self.merging else step)
