"""The state that lowering a kernel shares: values, the mask, and ways to reach the host."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol

from prelit_abi import POLL, REPORT, WORD
from prelit_compiler.ir import nodes
from prelit_compiler.ir.attributes import Input
from prelit_compiler.ir.nodes import Constant, FunctionIR, Operation, walk
from prelit_compiler.ir.opcodes import Opcode
from prelit_compiler.ir.scalars import BOOL, Scalar
from prelit_compiler.syntax.diagnostics import remark
from prelit_compiler.syntax.sites import Site
from prelit_compiler.targets.arithmetic import llvm_constant, llvm_type
from prelit_compiler.targets.cpu.lanes import (
    Lanes,
    Mask,
    as_bits,
    lane_numbers,
    lowest_lane,
    mask_bits,
)
from prelit_compiler.targets.cpu.large_functions import SizeWatch
from prelit_compiler.targets.cpu.machines import Machine
from prelit_compiler.targets.cpu.versions import Version
from prelit_compiler.targets.interface import LaunchLayout
from prelit_llvm.builder import (
    Block,
    FunctionBuilder,
    Value,
    constant,
    element_of,
    reshaped,
    vector_of,
)

#: Operations between two polls: a few microseconds' worth.
BUDGET = 1 << 14


class Buffer(Protocol):
    """It stands between one access of a loop and memory, for as long as the loop runs."""

    def access(self, operands: Sequence[Lanes]) -> Lanes | None: ...

    def close(self) -> None: ...


class Emitter:
    mask: Mask
    arguments: Value
    worker: Value

    def __init__(
        self, b: FunctionBuilder, version: Version, launch: LaunchLayout, machine: Machine
    ) -> None:
        self.b, kernel = b, version.kernel
        self.launch = launch
        self.machine = machine
        self.version = version
        self.count = version.lanes
        self.uniformity = version.uniformity
        self.messages: list[Operation] = []
        self.remarks: dict[str, None] = {}
        #: The accesses that need no remark, as they usually go through row buffers or vector loops.
        self.along_rows: set[tuple[Opcode, Site | None]] = set()
        self.uses_routines = launch.rank > 0 or kernel.uses_routines
        #: The routines that are called, by symbol: one such call, and the types of its arguments.
        self.routines: dict[str, tuple[Operation, list[str]]] = {}
        #: By their places in the table; see `runtime`.
        self.callees: dict[FunctionIR | str, int] = {}
        self.queries: dict[tuple[str, int], Lanes] = {}
        self.buffers: dict[Operation, Buffer] = {}
        #: By a pointer and the first gather of its columns, each lane's address.
        self.row_addresses: dict[tuple[Lanes, Operation], list[Value]] = {}
        #: By an atomic and a number of lanes, what combines its updates until the group ends.
        self.combined_atomics: dict[tuple[Operation, int], Buffer] = {}
        #: The operations that only an unusual launch runs. They need no remark.
        self.rare: set[Operation] = set()
        #: Whether one thread runs the whole launch.
        self.is_alone: nodes.Value = Constant(BOOL, False)
        self.memory: dict[Scalar, Value] = {}
        #: Where in local memory each idle lane has a word of its own, for queues to update.
        self.spare_offset = constant("i64", 0)
        #: Where a barrier leaves the offset and size of local memory to zero before the next round.
        self.to_zero: Sequence[Value] = ()
        #: Where values that survive a barrier are kept: offsets from `frame`.
        self.saved: dict[nodes.Value, int] = {}
        self.frame = constant("ptr", 0)
        self.exit = b.new_block("exit")
        #: If set, a failing check goes there and reports nothing.
        self.fallback: Block | None = None
        #: Whether it has begun to call Python, to box its result. A poll would release the GIL.
        self.may_hold_gil = False
        #: Those of the enclosing `try` operations, innermost last.
        self.handlers: list[Block] = []
        self.size = SizeWatch(b)
        self._values: dict[nodes.Value, Lanes] = {}
        self._masks: dict[Value, Value] = {}
        self._scratch: list[Value] = []
        self._is_cold = False
        words = max(len(each.operands) for each in (*kernel.prologue, *walk(kernel.body)))
        self._message = b.variable(f"[{words + 1} x i64]")
        self._failure, self._failed = b.variable("i64"), b.new_block("failed")
        self._budget = b.variable("i64")
        b.store(constant("i64", BUDGET), self._budget)

    def switch_to(self, version: Version, saved: dict[nodes.Value, int]) -> None:
        """Go on with another version of the body."""
        if version.lanes != self.count:
            self._scratch = []
            for lanes in (*self._values.values(), *self.queries.values()):
                lanes.vector = None
        self.version, self.saved = version, saved
        self.count, self.uniformity = version.lanes, version.uniformity

    @property
    def mask_type(self) -> str:
        return vector_of("i1" if self.machine.free_masks or self.count == 1 else "i32", self.count)

    def as_mask(self, bits: Value) -> Value:
        return self._masks.get(bits) or self.b.cast("sext", bits, self.mask_type)

    def from_mask(self, held: Value) -> Value:
        """The inverse, remembered: LLVM cannot see across blocks that the two cancel."""
        bits = as_bits(self.b, held)
        self._masks[bits] = held
        return bits

    # Values

    def affine(self, base: Value, step: int = 0) -> Lanes:
        lanes = Lanes(self.b.block, step)
        lanes.base = base
        return lanes

    def varying(self, vector: Value) -> Lanes:
        lanes = Lanes(self.b.block, None)
        lanes.vector = vector
        return lanes

    def probable(self, base: Value, step: int, holds: Value, make: Callable[[], Value]) -> Lanes:
        lanes = self.affine(base, step)
        lanes.holds, lanes.make = holds, make
        return lanes

    def deferred(self, make: Callable[[], Value], depth: int) -> Lanes:
        """A varying value that is computed where it is used."""
        lanes = Lanes(self.b.block, None)
        lanes.make, lanes.depth = make, depth
        return lanes

    def held_type(self, value: nodes.Value) -> str:
        """The type in which a value is kept in memory: its base, or else its vector."""
        is_varying = self.uniformity.step(value) is None
        return vector_of(llvm_type(value.type), self.count if is_varying else None)

    def held(self, value: nodes.Value, lanes: Lanes) -> Value:
        return self.vector(lanes) if self.uniformity.step(value) is None else lanes.base

    def from_held(self, value: nodes.Value, held: Value) -> Lanes:
        step = self.uniformity.step(value)
        return self.varying(held) if step is None else self.affine(held, step)

    def define(self, value: nodes.Value, lanes: Lanes) -> None:
        if value in self.saved:
            self.b.store(self.held(value, lanes), self.b.offset(self.frame, self.saved[value]), 1)
            self._values.pop(value, None)
        else:
            self._values[value] = lanes

    def get(self, value: nodes.Value) -> Lanes:
        if isinstance(value, Constant):
            return self.affine(llvm_constant(value))
        lanes = self._values.get(value)
        if value in self.saved and (lanes is None or lanes.block is not self.b.block):
            place = self.b.offset(self.frame, self.saved[value])
            self._values[value] = self.from_held(
                value, self.b.load(self.held_type(value), place, 1)
            )
        return self._values[value]

    def vector(self, lanes: Lanes) -> Value:
        """Spell a value out. Only here does a linear value cost vector instructions."""
        b = self.b
        if lanes.vector is not None and lanes.vector_block in (None, b.block):
            return lanes.vector
        if lanes.is_uniform and not self._is_cold:
            with b.at(lanes.block):
                lanes.vector, lanes.vector_block = b.splat(lanes.base, self.count), None
            return lanes.vector
        if lanes.make is not None:
            vector = lanes.make()
        elif lanes.base.type == "ptr":
            vector = b.offset(lanes.base, lane_numbers(self.count, lanes.step or 0))
        else:
            vector = b.splat(lanes.base, self.count)
            if lanes.step:
                vector = b.binary("add", vector, lane_numbers(self.count, lanes.step))
        lanes.vector, lanes.vector_block = vector, b.block
        return vector

    def cold(self, build: Callable[[], Value | None]) -> Value | None:
        """Build a rare path, taking care that none of its work lands in the usual one."""
        was_cold, self._is_cold = self._is_cold, True
        value = build()
        self._is_cold = was_cold
        return value

    def along(self, lanes: Lanes, lane: Value) -> Value:
        """Follow a value's step to one lane."""
        if not lanes.step or lane.text == "0":
            return lanes.base
        distance = self.b.binary("mul", lane, lanes.step)
        if lanes.base.type == "ptr":
            return self.b.offset(lanes.base, distance)
        return self.b.binary("add", lanes.base, distance)

    def in_lane(self, lanes: Lanes, lane: Value) -> Value:
        return (
            self.along(lanes, lane) if lanes.is_affine else self.b.extract(self.vector(lanes), lane)
        )

    def in_no_lane(self, condition: Value) -> Value:
        """Whether a vector of bits is false in all the running lanes."""
        running = self.b.binary("and", self.mask.vector, condition)
        return self.b.compare("eq", mask_bits(self.b, running), 0)

    def ends(self, lanes: Lanes) -> list[Value]:
        """The values that a step gives the first and the last running lane."""
        return [self.along(lanes, self.mask.first), self.along(lanes, self.mask.last)]

    # Lane by lane

    def scratch(self, number: int) -> Value:
        while len(self._scratch) <= number:
            self._scratch.append(self.b.variable(f"<{self.count} x i64>"))
        return self._scratch[number]

    def each_lane(
        self, operands: Sequence[Lanes], body: Callable[..., Value | None], is_short: bool = False
    ) -> Value | None:
        """Run `body` on the operands of each running lane in turn, and gather its results.

        If the body `is_short`, it may be written out for each lane.
        """
        b = self.b
        spilled = {}
        for number, lanes in enumerate(operands):
            if not lanes.is_affine:
                vector = self.vector(lanes)
                spilled[number] = element_of(vector.type)
                b.store(to_memory(b, vector), self.scratch(number + 1))

        def run(lane: Value) -> Value | None:
            def place(number: int, type_: str) -> Value:
                array = self.scratch(number)
                return b.emit("ptr", f"getelementptr {memory_type(type_)}, {array}, {lane}")

            values = [
                load_value(b, spilled[n], place(n + 1, spilled[n]))
                if n in spilled
                else self.along(x, lane)
                for n, x in enumerate(operands)
            ]
            result = body(*values)
            if result is not None:
                b.store(to_memory(b, result), place(0, result.type))
            return result

        if self.mask.is_full and is_short:
            for lane in range(self.count):
                result = run(constant("i64", lane))
        else:
            remaining = b.variable("i64")
            b.store(self.mask.bits, remaining)
            with b.loop() as done:
                bits = b.load("i64", remaining)
                result = run(lowest_lane(b, bits))
                bits = b.binary("and", bits, b.binary("sub", bits, 1))
                b.store(bits, remaining)
                b.require(b.compare("ne", bits, 0), done)
        if result is None:
            return None
        gathered = load_value(b, vector_of(result.type, self.count), self.scratch(0))
        return b.emit(gathered.type, f"freeze {gathered}")  # idle lanes were never written

    def note(self, operation: Operation, text: str) -> None:
        self.remarks[remark(operation.site, text)] = None

    # The host

    def _call_host(self, field: int, result: str, *arguments: Value) -> Value:
        callee = self.b.load("ptr", self.b.offset(self.worker, field * WORD))
        return self.b.call(result, callee, self.worker, *arguments)

    def _write_message(self, operation: Operation, values: Sequence[Value]) -> Value:
        for position, value in enumerate(values):
            self.b.store(to_memory(self.b, value), self.b.offset(self._message, position * WORD))
        if not self.messages or self.messages[-1] is not operation:
            self.messages.append(operation)
        return constant("i64", len(self.messages) - 1)

    def report(self, operation: Operation, values: Sequence[Value]) -> None:
        self._call_host(REPORT, "void", self._write_message(operation, values), self._message)

    def require(
        self, holds: Value, operation: Operation, values: Callable[[], Sequence[Value]]
    ) -> None:
        """Unless `holds`, report the failure and give up: no other item's work matters then."""
        b = self.b
        if self.fallback is not None:
            b.require(holds, self.fallback, likely=True)
            return

        def fail() -> None:
            b.store(self._write_message(operation, values()), self._failure)
            b.jump(self._failed)

        passed, failing = b.new_block("passed"), b.new_block("failing")
        b.branch(holds, passed, failing, likely=True)
        b.start(failing)
        self.cold(fail)
        b.start(passed)

    def require_all(self, holds: Lanes, operation: Operation, values: Sequence[Lanes]) -> None:
        """The same for a condition in every running lane. The first that fails is reported."""
        b = self.b
        if holds.is_uniform:
            self.require(holds.base, operation, lambda: [self._in_first(x) for x in values])
            return
        failing = mask_bits(
            b, b.binary("and", self.mask.vector, b.binary("xor", self.vector(holds), 1))
        )

        def in_failing_lane() -> list[Value]:
            lane = lowest_lane(b, failing)
            return [self.in_lane(value, lane) for value in values]

        self.require(b.compare("eq", failing, 0), operation, in_failing_lane)

    def _in_first(self, lanes: Lanes) -> Value:
        return lanes.base if lanes.is_uniform else self.in_lane(lanes, self.mask.first)

    def end_block(self) -> None:
        """Start a new block, by a branch that LLVM cannot remove."""
        if not self.may_hold_gil:
            self.poll(1)

    def poll(self, cost: Value | int, loop: Operation | None = None) -> None:
        """Spend from the budget. When it is gone, let the host start threads or stop the launch.

        This is at the head of `loop`, or else between two work-items.
        """
        b = self.b
        self.size.polls += 1
        left = b.binary("sub", b.load("i64", self._budget), cost)
        b.store(left, self._budget)
        with b.when(b.compare("slt", left, 0), likely=False):
            b.store(constant("i64", BUDGET), self._budget)
            b.require(b.compare("eq", self._call_host(POLL, "i64"), 0), self.exit)

    def lower_with_runtime(self, operation: Operation, operands: Sequence[Lanes]) -> Lanes | None:
        raise NotImplementedError(f"`{operation.opcode}` needs a `RuntimeEmitter`")

    def launch_buffer(self) -> Value:
        return self.arguments

    def offset_of(self, input_: Input, scalar: Scalar) -> Value:
        """Where an input lies in the launch's buffer, in bytes."""
        return constant("i64", self.launch.offset_of(input_, scalar))

    def place_in_table(self, callee: str) -> int:
        raise NotImplementedError("only a `RuntimeEmitter` has a table")

    def finish(self) -> None:
        """Add the ways out, and leave the builder just before the return."""
        b = self.b
        b.jump(self.exit)
        b.start(self._failed)
        self._call_host(REPORT, "void", b.load("i64", self._failure), self._message)
        b.enter(self.exit)


def memory_type(type_: str) -> str:
    return reshaped(type_, "i8") if element_of(type_) == "i1" else type_


def to_memory(b: FunctionBuilder, value: Value) -> Value:
    return b.cast("zext", value, memory_type(value.type))


def from_memory(b: FunctionBuilder, value: Value, type_: str) -> Value:
    return value if value.type == type_ else b.compare("ne", value, 0)


def load_value(b: FunctionBuilder, type_: str, pointer: Value) -> Value:
    # The fields of a structured array may lie at any address.
    return from_memory(b, b.load(memory_type(type_), pointer, 1), type_)
