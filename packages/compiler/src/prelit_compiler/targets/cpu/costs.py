"""Estimate how long a body takes, in lanes or without, and how it moves through memory."""

from __future__ import annotations

from collections.abc import Container

from prelit_compiler.analysis.loops import USUALLY_UNCHANGED, iteration_steps, most_iterations
from prelit_compiler.analysis.uniformity import Step, Uniformity, step_of
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import INSTRUCTIONS, Mark
from prelit_compiler.ir.nodes import (
    Constant,
    Operation,
    Region,
    Value,
    constant_of,
    element_bytes,
    walk,
)
from prelit_compiler.ir.scalars import GLOBAL
from prelit_compiler.targets.cpu.cheap_gathers import CheapGathers

# In operations, which are what the budget between two polls counts.
_LIBRARY_CALL_COST = 20
_REPORT_COST = _BRIEF_COST = 1 << 12
# In cycles, roughly, on a recent x86-64 core.
_SCALAR = 0.3
_VECTOR_BIT = 0.5 / 256
_SCATTERED_LANE = 3.0  # of a gather or scatter, with its share of the addresses
_CHEAPLY_SCATTERED_LANE = 0.8
_BYTE_IN_BUFFER = {op.LOAD: 0.125, op.STORE: 0.19}
_LINE_MISSED = 4.0  # when a loop takes one element of each cache line
_ITERATION = 2.0
_BARRIER = _START_OF_LANES = 10.0
_DIVISION_FACTOR = 8  # also that of a square root
_FUNCTION_FACTOR = 50
#: In scalar code, these become part of another instruction, or the interior does without them.
_MOSTLY_FREE = (op.QUERY, op.OFFSET, op.CHECK_INDEX, op.JUMP, op.IF)
#: Lanes that have left a loop wait for the others.
_DIVERGENCE = 1.5
_USUAL_ITERATIONS = 16
#: The hardware prefetches for strides up to this.
_NEAR_BYTES = 256


class AccessPatterns:
    """The steps that addresses have away from the edges, where nothing is clamped or wrapped."""

    def __init__(self, body: Region, uniformity: Uniformity) -> None:
        self.uniformity = uniformity
        self._steps: dict[Value, Step] = {}
        for operation in walk(body):
            if operation.result is not None and uniformity.step(operation.result) is None:
                self._steps[operation.result] = self._usual_step(operation)

    def step(self, value: Value) -> Step:
        return self._steps[value] if value in self._steps else self.uniformity.step(value)

    def _usual_step(self, operation: Operation) -> Step:
        steps = list(map(self.step, operation.operands))
        if operation.opcode in USUALLY_UNCHANGED and 0 in steps[:2]:
            return steps[0] or steps[1] or None
        return step_of(operation, steps) or None

    def is_scattered(self, operation: Operation) -> bool:
        """Whether this is a gather or a scatter."""
        if operation.opcode not in (op.LOAD, op.STORE):
            return False
        return self.step(operation.operands[0]) not in (0, element_bytes(operation))


def long_stride_loads(body: Region) -> dict[Operation, Step]:
    """The loads of global memory that move far with each iteration of an innermost loop.

    With each comes its *sweep*, the distance that the whole loop moves it, if that is a constant.
    """
    found = {}
    for loop in walk(body):
        if loop.attribute is not Mark.COUNTED or any(
            x.opcode is op.LOOP for x in walk(loop.regions[0])
        ):
            continue
        count = constant_of(most_iterations(loop))
        steps = iteration_steps(loop, USUALLY_UNCHANGED)
        for load in walk(loop.regions[0]):
            if load.opcode is op.LOAD and load.operands[0].type == GLOBAL:
                step = steps.get(load.operands[0], 0)
                if step is None or abs(step) > _NEAR_BYTES:
                    found[load] = step * count if step and count else None
    return found


def is_function_call(operation: Operation) -> bool:
    return operation.opcode is op.MATH and operation.attribute not in INSTRUCTIONS


def cost_of(region: Region, lanes: int, takes_one_arm: bool = False) -> int:
    """Roughly the time of one pass through a region. Long loops pay for themselves.

    Lanes may go through both arms of a branch. Code that `takes_one_arm` pays for their mean.
    """
    cost = 1
    for operation in region:
        if operation.opcode.reports:
            cost += _REPORT_COST
        elif operation.opcode in (op.ATOMIC, op.CALL, op.FOREIGN) or is_function_call(operation):
            cost += _LIBRARY_CALL_COST * lanes
        elif operation.opcode is not op.LOOP:
            arms = sum(cost_of(inner, lanes, takes_one_arm) for inner in operation.regions)
            cost += 1 + (arms // 2 if takes_one_arm and operation.opcode is op.IF else arms)
        elif is_brief(operation):
            cost += _constant_iterations(operation) * cost_of(operation.regions[0], lanes)
    return cost


def _constant_iterations(loop: Operation) -> int:
    limit = most_iterations(loop)
    return max(int(limit.value), 1) if isinstance(limit, Constant) else _BRIEF_COST


def is_brief(loop: Operation) -> bool:
    """Whether a loop is sure to end so soon that it need not poll."""
    body = loop.regions[0]
    if _constant_iterations(loop) >= _BRIEF_COST or any(x.opcode is op.LOOP for x in walk(body)):
        return False
    return _constant_iterations(loop) * cost_of(body, 1) < _BRIEF_COST


def lanes_pay(
    body: Region,
    accesses: AccessPatterns,
    lanes: int,
    buffered: Container[Operation] = (),
    vector_loops: Container[Operation] = (),
    cheap: CheapGathers | None = None,
) -> bool:
    """Whether a vector of work-items is likely to be done sooner than as many single ones.

    The lanes shuffle the `buffered` accesses. A single item runs its `vector_loops` in lanes.
    """
    per_lane: dict[Operation, float] = {}
    if cheap:
        per_lane |= dict.fromkeys((*cheap.strided, *cheap.columns), _CHEAPLY_SCATTERED_LANE)
        per_lane |= {load: 0 for loads in cheap.repeated.values() for load in loads}

    def along(loop: Operation) -> float:
        """One vector of its iterations. It has the same arithmetic, but no gathers."""
        operations = walk(loop.regions[0])
        return sum(1 if x.opcode in op.ACCESSES else own_cycles(x, True)[1] for x in operations)

    def cycles(region: Region, in_loop: bool) -> tuple[float, float]:
        single = vector = 0.0
        for operation in region:
            one, all_ = own_cycles(operation, in_loop)
            for inner in operation.regions:
                inner_one, inner_all = cycles(inner, in_loop or operation.opcode is op.LOOP)
                one, all_ = one + inner_one, all_ + inner_all
            if operation.opcode is op.LOOP:
                limit = most_iterations(operation)
                count = limit.value if isinstance(limit, Constant) else _USUAL_ITERATIONS
                waste = _DIVERGENCE if operation.end in accesses.uniformity.divergent else 1
                one, all_ = max(one, _ITERATION) * count, max(all_, _ITERATION) * count * waste
                if operation in vector_loops:
                    one = _START_OF_LANES + along(operation) * count / lanes
            single, vector = single + one, vector + all_
        return single, vector

    def own_cycles(operation: Operation, in_loop: bool) -> tuple[float, float]:
        opcode, operands = operation.opcode, operation.operands
        if opcode is op.BARRIER:
            return _BARRIER, _BARRIER
        if operation in buffered:
            return _SCALAR, _BYTE_IN_BUFFER[opcode] * element_bytes(operation) * lanes
        if opcode is op.ATOMIC or accesses.is_scattered(operation):
            return _SCALAR, per_lane.get(operation, _SCATTERED_LANE) * lanes
        if opcode in (op.LOAD, op.STORE) and in_loop and accesses.step(operands[0]):
            return _LINE_MISSED, _LINE_MISSED
        is_slow = opcode is op.DIVIDE or opcode in op.DIVISIONS or operation.attribute == "sqrt"
        factor = _DIVISION_FACTOR if is_slow else 1
        factor = _FUNCTION_FACTOR if is_function_call(operation) else factor
        bits = max((x.type.bits for x in operands if accesses.step(x) is None), default=0)
        one = 0 if opcode in _MOSTLY_FREE else _SCALAR * factor
        return one, max(_SCALAR, _VECTOR_BIT * bits * lanes) * factor

    single, vector = cycles(body, False)
    return vector <= max(single, _ITERATION) * lanes
