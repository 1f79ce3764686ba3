"""The function that a thread calls: `void kernel(arguments, worker)`.

It runs the prologue, then the worker's groups. Within a group it steps through the items, a vector
at a time along the last axis. With barriers it does so repeatedly, each vector going on from where
its *frame* says that it waits, until none waits.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import LOCAL, PRIVATE, Kernel, Message, Operation
from prelit_compiler.passes.barriers import Crossings
from prelit_compiler.passes.uniformity import Step, Uniformity
from prelit_compiler.specialisation import END, GEOMETRY, GROUP, WORD
from prelit_compiler.targets.interface import Launch, Lowered
from prelit_compiler.targets.native.control import FRAME_HEADER, Control
from prelit_compiler.targets.native.emitter import Emitter
from prelit_compiler.targets.native.lanes import Mask, lane_numbers
from prelit_compiler.targets.native.machines import Machine
from prelit_compiler.targets.native.operations import cost_of, lower_operation
from prelit_llvm.builder import Value, bits_of, constant

_CACHE_LINE = 64
_FINISHED = -1
_ZERO = constant("i64", 0)
_NO_MEMORY = Message(
    "raise", "builtins:MemoryError", ("no memory is left for a work-group's arrays",)
)


def emit_kernel(kernel: Kernel, launch: Launch, machine: Machine) -> Lowered:
    uniformity = Uniformity(kernel, partial(_across_lanes, launch.rank))
    emitter = Emitter(kernel, launch, machine, uniformity)
    _Entry(emitter, kernel).emit()
    return Lowered(str(emitter.b.module), machine.lanes, emitter.messages, list(emitter.remarks))


def _across_lanes(rank: int, operation: Operation, steps: Sequence[Step]) -> Step:
    if not rank:
        return 0
    if operation.opcode == "query":
        along_lanes = [("global_index", rank - 1), ("local_index", rank - 1), ("subgroup_lane", 0)]
        return int(operation.attribute in along_lanes)
    if operation.opcode == "allocate":  # the lanes' private arrays are interleaved
        return operation.attribute if operation.result and operation.result.type == PRIVATE else 0
    if operation.opcode == "subgroup":
        return None if operation.attribute == "shuffle" and steps[1] != 0 else 0
    return None


class _Entry:
    def __init__(self, emitter: Emitter, kernel: Kernel) -> None:
        self._emitter = emitter
        self._b = emitter.b
        self._kernel = kernel
        self._rank = emitter.launch.rank
        self._crossings = Crossings(kernel)
        self._control = Control(emitter, self._crossings.constructs)
        self._frame_size = FRAME_HEADER if self._crossings.barriers else 0
        for value in self._crossings.values:
            size = max(bits_of(emitter.held_type(value)) // 8, WORD)
            self._frame_size += -self._frame_size % min(size, _CACHE_LINE)
            emitter.saved[value] = self._frame_size
            self._frame_size += size
        self._frame_size += -self._frame_size % _CACHE_LINE

    def emit(self) -> None:
        emitter, b = self._emitter, self._b
        has_memory = bool(self._kernel.memory_sizes or self._frame_size)
        arena = b.variable("ptr")
        b.store(constant("ptr", 0), arena)
        for row, name in enumerate(GEOMETRY):
            for axis in range(self._rank):
                place = b.offset(emitter.arguments, (row * self._rank + axis) * WORD)
                emitter.queries[name, axis] = emitter.affine(b.load("i64", place))
        for operation in self._kernel.prologue:
            lower_operation(emitter, operation)
        if has_memory:
            self._allocate(arena)
        if self._rank:
            self._emit_groups()
        else:
            emitter.mask = Mask(b, constant("<1 x i1>", 1))
            self._control.lower_body(self._kernel, emitter.exit)
        emitter.finish()
        if has_memory:
            b.call("void", "free", b.load("ptr", arena))
        b.terminate("ret void")

    def _size(self, name: str, axis: int) -> Value:
        return self._emitter.queries[name, axis].base

    def _allocate(self, arena: Value) -> None:
        """Lay out the local arrays, then each vector's frame and private arrays."""
        emitter, b = self._emitter, self._b
        local, private = (
            emitter.get(self._kernel.memory_sizes.get(space, integer(0))).base
            for space in (LOCAL, PRIVATE)
        )
        local = b.binary("and", b.binary("add", local, _CACHE_LINE - 1), -_CACHE_LINE)
        self._stride = b.binary("add", b.binary("mul", private, emitter.count), self._frame_size)
        size = self._stride
        for axis in range(self._rank if self._crossings.barriers else 0):
            count = self._size("group_size", axis)
            if axis == self._rank - 1:
                count = b.binary("udiv", b.binary("add", count, emitter.count - 1), emitter.count)
            size = b.binary("mul", size, count)
        start = b.call("ptr", "malloc", b.binary("add", b.binary("add", size, local), _CACHE_LINE))
        b.store(start, arena)
        emitter.require(b.compare("ne", start, 0), Operation("check", attribute=_NO_MEMORY), list)
        padding = b.binary(
            "and", b.binary("sub", _ZERO, b.cast("ptrtoint", start, "i64")), _CACHE_LINE - 1
        )
        emitter.memory[LOCAL] = b.offset(start, padding)
        self._frames = emitter.memory[PRIVATE] = b.offset(emitter.memory[LOCAL], local)

    def _emit_groups(self) -> None:
        emitter, b = self._emitter, self._b
        current, end = (b.offset(emitter.worker, field * WORD) for field in (GROUP, END))
        with b.loop() as done:
            group = b.load("i64", current)
            b.require(b.compare("slt", group, b.load("i64", end)), done)
            starts, extents = self._locate(group)
            if self._crossings.barriers:
                self._emit_rounds(starts, extents)
            else:
                with ExitStack() as loops:
                    self._enter_vectors(loops, starts, extents)
                    self._control.lower_body(self._kernel, emitter.exit)
                    emitter.poll(cost_of(self._kernel.body, emitter.count))
            b.store(b.binary("add", group, 1), current)

    def _locate(self, group: Value) -> tuple[list[Value], list[Value]]:
        """Return a group's first index on each axis, and how many of its items are in the range."""
        emitter, b = self._emitter, self._b
        starts: list[Value] = []
        extents: list[Value] = []
        for axis in reversed(range(self._rank)):
            index, count, size = (
                group,
                self._size("group_count", axis),
                self._size("group_size", axis),
            )
            if axis:
                index, group = b.binary("urem", group, count), b.binary("udiv", group, count)
            emitter.queries["group_index", axis] = emitter.affine(index)
            starts.insert(0, b.binary("mul", index, size))
            left = b.binary("sub", self._size("range", axis), starts[0])
            extents.insert(0, b.intrinsic("smin", size, left))
        return starts, extents

    def _enter_vectors(self, loops: ExitStack, starts: list[Value], extents: list[Value]) -> None:
        """Open the loops over a group's items, and set the indices and the mask of one vector."""
        emitter, b, lanes = self._emitter, self._b, self._emitter.count
        for axis, (start, extent) in enumerate(zip(starts, extents, strict=True)):
            step = int(axis == self._rank - 1)
            local = loops.enter_context(b.count(_ZERO, extent, lanes if step else 1))
            emitter.queries["local_index", axis] = emitter.affine(local, step)
            emitter.queries["global_index", axis] = emitter.affine(
                b.binary("add", start, local), step
            )
        emitter.queries["subgroup_lane", 0] = emitter.affine(_ZERO, 1)
        running = b.intrinsic("smin", b.binary("sub", extent, local), constant("i64", lanes))
        bound = b.splat(b.cast("trunc", running, "i32"), lanes)
        emitter.mask = Mask(b, b.compare("sgt", bound, lane_numbers(lanes, element="i32")))
        emitter.mask.first, emitter.mask.last = _ZERO, b.binary("sub", running, 1)
        emitter.mask.full = b.compare("eq", running, lanes)

    def _emit_rounds(self, starts: list[Value], extents: list[Value]) -> None:
        emitter, b = self._emitter, self._b
        is_first, some_wait, next_frame = b.variable("i1"), b.variable("i1"), b.variable("ptr")
        b.store(constant("i1", 1), is_first)
        with b.loop() as done:
            b.store(constant("i1", 0), some_wait)
            b.store(self._frames, next_frame)
            with ExitStack() as loops:
                self._enter_vectors(loops, starts, extents)
                emitter.frame = b.load("ptr", next_frame)
                emitter.memory[PRIVATE] = b.offset(emitter.frame, self._frame_size)
                b.store(b.offset(emitter.frame, self._stride), next_frame)
                begin, dispatch, suspended, onward = map(
                    b.new_block, ("begin", "dispatch", "wait", "next")
                )
                b.branch(b.load("i1", is_first), begin, dispatch)
                b.start(begin)
                self._control.lower_body(self._kernel, suspended)
                b.store(constant("i64", _FINISHED), emitter.frame)
                b.jump(onward)
                b.start(dispatch)
                b.switch(b.load("i64", emitter.frame), onward, self._control.continuations)
                b.start(suspended)
                b.store(constant("i1", 1), some_wait)
                b.enter(onward)
                emitter.poll(cost_of(self._kernel.body, emitter.count))
            b.store(constant("i1", 0), is_first)
            b.require(b.load("i1", some_wait), done)
