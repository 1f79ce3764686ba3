"""The function that a thread calls: `void kernel(arguments, worker)`.

It runs the prologue, then the worker's groups, each by its `rows`. With barriers it goes through a
group repeatedly, each vector going on from where its *frame* says that it waits, until none waits.
"""

from __future__ import annotations

from contextlib import ExitStack

from prelit_abi import END, GEOMETRY, GROUP, WORD
from prelit_compiler.ir import nodes
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Message
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import KernelIR, Operation, walk
from prelit_compiler.ir.scalars import LOCAL, PRIVATE
from prelit_compiler.targets.cpu.choice import Choice, choose_versions
from prelit_compiler.targets.cpu.control import FRAME_HEADER
from prelit_compiler.targets.cpu.costs import cost_of
from prelit_compiler.targets.cpu.emitter import Buffer, Emitter
from prelit_compiler.targets.cpu.lanes import full_mask
from prelit_compiler.targets.cpu.machines import CACHE_LINE, Machine
from prelit_compiler.targets.cpu.memory import note_scattered
from prelit_compiler.targets.cpu.one_thread import must_run_alone
from prelit_compiler.targets.cpu.operations import lower_operation
from prelit_compiler.targets.cpu.routine_code import define_routines
from prelit_compiler.targets.cpu.rows import Rows
from prelit_compiler.targets.cpu.usual import find_usual
from prelit_compiler.targets.cpu.versions import Version
from prelit_compiler.targets.interface import LaunchLayout, Lowered
from prelit_llvm.builder import FunctionBuilder, Module, Value, bits_of, constant

_FINISHED = -1
#: A word for each of the most lanes that a version has.
_SPARE_BYTES = 64 * WORD
_ZEROING = op.ALLOCATE, op.BARRIER
_ZERO = constant("i64", 0)
_NO_MEMORY = Message(
    "raise", "builtins:MemoryError", ("no memory is left for a work-group's arrays",)
)


def emit_kernel(kernel: KernelIR, launch: LaunchLayout, machine: Machine) -> Lowered:
    usual = find_usual(kernel)
    is_alone = must_run_alone(kernel, usual.rare, usual.holds)
    choice = choose_versions(kernel, launch, machine, usual.kernel)
    b = FunctionBuilder(Module(), "kernel", "void", ["ptr", "ptr"])
    if kernel.uses_runtime:
        from prelit_compiler.targets.cpu.runtime import EntryEmitter

        emitter: Emitter = EntryEmitter(b, choice.general, launch, machine)
    else:
        emitter = Emitter(b, choice.general, launch, machine)
    emitter.arguments, emitter.worker = b.parameters
    emitter.rare, emitter.is_alone = usual.rare, is_alone
    emitter.along_rows = {(access.opcode, access.site) for access in choice.along_rows}
    for operation in choice.avoided:
        note_scattered(emitter, operation)
    _Entry(emitter, choice, usual.holds).emit()
    define_routines(emitter)
    remarks = [*emitter.remarks, *emitter.size.finish(kernel.name)]
    return Lowered(
        str(b.module),
        choice.least_group,
        emitter.messages,
        remarks,
        tile_width=choice.tile_width,
        wanted_groups=choice.wanted_groups,
        spread_width=choice.spread_width,
        callees=list(emitter.callees),
    )


class _Entry:
    def __init__(self, emitter: Emitter, choice: Choice, is_usual: nodes.Value) -> None:
        self._emitter = emitter
        self._b = emitter.b
        self._general, self._inner = choice.general, choice.inner
        self._kernel = self._general.kernel
        self._rank = emitter.launch.rank
        self._has_barriers = bool(self._general.crossings.barriers)
        self._frame_size = 0
        versions = [self._inner.version, self._general] if self._inner else [self._general]
        saved = {version: self._lay_out_frame(version) for version in versions}
        self._rows = Rows(emitter, choice, saved, is_usual)
        with_sizes = [x for x in walk(self._kernel.body) if x.opcode in _ZEROING and x.operands[1:]]
        self._zeroed_first = [x.operands for x in with_sizes if x.opcode is op.ALLOCATE]
        if len(self._zeroed_first) < len(with_sizes):
            emitter.to_zero = self._b.variable("i64"), self._b.variable("i64")

    def _lay_out_frame(self, version: Version) -> dict[nodes.Value, int]:
        self._emitter.switch_to(version, {})
        offsets, end = {}, FRAME_HEADER if self._has_barriers else 0
        if self._has_barriers:
            version.hoist_across_barriers()
        recomputed = {operation.result for operation in version.hoisted}
        for value in version.crossings.values:
            if value in recomputed:
                continue
            size = max(bits_of(self._emitter.held_type(value)) // 8, WORD)
            offsets[value] = end + -end % min(size, CACHE_LINE)
            end = offsets[value] + size
        self._frame_size = max(self._frame_size, end + -end % CACHE_LINE)
        return offsets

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
        for operation in self._inner.version.kernel.prologue if self._inner else ():
            lower_operation(emitter, operation)
        if has_memory:
            self._allocate(arena)
        final = self._defer_final_addition()
        if self._rank:
            self._emit_groups()
        else:
            emitter.mask = full_mask(b, emitter.mask_type)
            self._rows.lower_body(self._general, emitter.exit)
        emitter.finish()
        if final:
            final.close()
        if has_memory:
            b.call("void", "free", b.load("ptr", arena))
        b.terminate("ret void")

    def _defer_final_addition(self) -> Buffer | None:
        if not (self._inner and self._has_barriers and self._rank == 1):
            return None
        from prelit_compiler.targets.cpu.final_additions import FinalAddition, find_final_addition

        addition = find_final_addition(self._inner.version)
        if addition is None:
            return None
        buffer = self._emitter.buffers[addition] = FinalAddition(self._emitter, addition)
        return buffer

    def _allocate(self, arena: Value) -> None:
        """Lay out the local arrays, then each vector's frame and private arrays."""
        emitter, b = self._emitter, self._b
        local, private = (
            emitter.get(self._kernel.memory_sizes.get(space, integer(0))).base
            for space in (LOCAL, PRIVATE)
        )
        local = b.binary("and", b.binary("add", local, CACHE_LINE - 1), -CACHE_LINE)
        if LOCAL in self._kernel.memory_sizes:
            emitter.spare_offset, local = local, b.binary("add", local, _SPARE_BYTES)
        self._stride = b.binary("add", b.binary("mul", private, emitter.count), self._frame_size)
        size = self._stride
        for axis in range(self._rank if self._has_barriers else 0):
            count = self._rows.size("group_size", axis)
            if axis == self._rank - 1:
                count = b.binary("udiv", b.binary("add", count, emitter.count - 1), emitter.count)
            size = b.binary("mul", size, count)
        start = b.call("ptr", "malloc", b.binary("add", b.binary("add", size, local), CACHE_LINE))
        b.store(start, arena)
        emitter.require(b.compare("ne", start, 0), Operation(op.CHECK, attribute=_NO_MEMORY), list)
        padding = b.binary(
            "and", b.binary("sub", _ZERO, b.cast("ptrtoint", start, "i64")), CACHE_LINE - 1
        )
        emitter.memory[LOCAL] = b.offset(start, padding)
        self._frames = emitter.memory[PRIVATE] = b.offset(emitter.memory[LOCAL], local)

    def _emit_groups(self) -> None:
        emitter, b = self._emitter, self._b
        current, end = (b.offset(emitter.worker, field * WORD) for field in (GROUP, END))
        with b.loop() as done:
            group = b.load("i64", current)
            b.require(b.compare("slt", group, b.load("i64", end)), done)
            if not nodes.is_constant(emitter.is_alone, False):
                with b.count(group, self._end_of_share(group)) as each:
                    self._emit_group(each)
            else:
                self._emit_group(group)
            b.store(b.binary("add", group, 1), current)

    def _end_of_share(self, group: Value) -> Value:
        """To run a launch alone, the thread that gets its first group runs all, and others none."""
        b = self._b
        total = constant("i64", 1)
        for axis in range(self._rank):
            total = b.binary("mul", total, self._rows.size("group_count", axis))
        alone = b.select(b.compare("eq", group, 0), total, group)
        is_alone = self._emitter.get(self._emitter.is_alone).base
        return b.select(is_alone, alone, b.binary("add", group, 1))

    def _emit_group(self, group: Value) -> None:
        emitter = self._emitter
        self._locate(group)
        for operands in self._zeroed_first:
            self._zero(*(emitter.get(operand).base for operand in operands))
        if self._has_barriers:
            self._emit_group_with_barriers()
        else:
            self._rows.emit()
        for atomic in emitter.combined_atomics.values():
            atomic.close()

    def _zero(self, start: Value, size: Value) -> None:
        place = self._b.offset(self._emitter.memory[LOCAL], start)
        self._b.call("ptr", "memset", place, constant("i32", 0), size)

    def _locate(self, group: Value) -> None:
        """Find a group's first index on each axis, and how many of its items are in the range."""
        emitter, b = self._emitter, self._b
        for axis in reversed(range(self._rank)):
            index, size = group, self._rows.size("group_size", axis)
            if axis:
                count = self._rows.size("group_count", axis)
                index, group = b.binary("urem", group, count), b.binary("udiv", group, count)
            start = b.binary("mul", index, size)
            extent = b.intrinsic(
                "smin", size, b.binary("sub", self._rows.size("range", axis), start)
            )
            for name, value in ("index", index), ("start", start), ("extent", extent):
                emitter.queries[f"group_{name}", axis] = emitter.affine(value)

    def _emit_group_with_barriers(self) -> None:
        """Frames differ between the versions, so one of them runs the whole group."""
        if not self._inner:
            return self._emit_rounds(self._general)
        b, (version, interior) = self._b, self._inner
        is_inside = self._rows.covers_group(version, *self._rows.find_interior(interior))
        inside, edge, after = map(b.new_block, ("inside", "edge", "after"))
        b.branch(is_inside, inside, edge)
        for block, chosen in (inside, version), (edge, self._general):
            b.start(block)
            self._emit_rounds(chosen)
            b.jump(after)
        b.start(after)

    def _emit_rounds(self, version: Version) -> None:
        emitter, b = self._emitter, self._b
        is_first, some_wait, next_frame = b.variable("i1"), b.variable("i1"), b.variable("ptr")
        b.store(constant("i1", 1), is_first)
        with b.loop() as done:
            b.store(constant("i1", 0), some_wait)
            b.store(self._frames, next_frame)
            for variable in emitter.to_zero:
                b.store(_ZERO, variable)
            with ExitStack() as loops:
                self._rows.enter_rows(loops)
                extent = self._rows.size("group_extent", self._rank - 1)
                local = loops.enter_context(b.count(_ZERO, extent, version.lanes))
                left = b.binary("sub", extent, local) if version is self._general else None
                self._rows.enter_vector(version, local, left)
                emitter.frame = b.load("ptr", next_frame)
                emitter.memory[PRIVATE] = b.offset(emitter.frame, self._frame_size)
                b.store(b.offset(emitter.frame, self._stride), next_frame)
                for operation in version.hoisted:
                    lower_operation(emitter, operation)
                begin, dispatch, suspended, onward = map(
                    b.new_block, ("begin", "dispatch", "wait", "next")
                )
                b.branch(b.load("i1", is_first), begin, dispatch)
                b.start(begin)
                control = self._rows.lower_body(version, suspended)
                b.store(constant("i64", _FINISHED), emitter.frame)
                b.jump(onward)
                b.start(dispatch)
                b.switch(b.load("i64", emitter.frame), onward, control.continuations)
                b.start(suspended)
                b.store(constant("i1", 1), some_wait)
                b.enter(onward)
                emitter.poll(cost_of(version.kernel.body, version.lanes))
            if emitter.to_zero:
                self._zero(*(b.load("i64", variable) for variable in emitter.to_zero))
            b.store(constant("i1", 0), is_first)
            b.require(b.load("i1", some_wait), done)
