"""Step through a work-group's items, a vector at a time along the last axis.

Each part of a row runs the quickest version of the body that is right for it; see `choice`.
"""

from __future__ import annotations

from contextlib import ExitStack

from prelit_compiler.analysis.pointers import addressing
from prelit_compiler.ir import nodes
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import KernelIR, element_bytes
from prelit_compiler.ir.scalars import GLOBAL
from prelit_compiler.targets.cpu.choice import Choice
from prelit_compiler.targets.cpu.control import Control
from prelit_compiler.targets.cpu.costs import cost_of
from prelit_compiler.targets.cpu.emitter import Emitter
from prelit_compiler.targets.cpu.interior import Interior
from prelit_compiler.targets.cpu.lanes import Mask, full_mask, lane_numbers
from prelit_compiler.targets.cpu.machines import CACHE_LINE
from prelit_compiler.targets.cpu.operations import lower_operation
from prelit_compiler.targets.cpu.prefetches import is_range_large, prefetch
from prelit_compiler.targets.cpu.versions import Version
from prelit_llvm.builder import Block, Value, constant

#: So few items at the end of a row run one at a time.
_MOST_SINGLE_ITEMS = 2
_TILES_AHEAD = 4
#: The fewest vectors in a span that are worth one more, under a mask, to align them.
_FEWEST_ALIGNED = 8
_ZERO = constant("i64", 0)


class Rows:
    def __init__(
        self,
        emitter: Emitter,
        choice: Choice,
        saved: dict[Version, dict[nodes.Value, int]],
        is_usual: nodes.Value,
    ) -> None:
        """`saved` has each version's frame. Unless `is_usual`, only the general version runs."""
        self._is_usual = is_usual
        self._emitter, self._b, self._rank = emitter, emitter.b, emitter.launch.rank
        self._general, self._inner, self._single = choice.general, choice.inner, choice.single
        self._wants_tiles = choice.wants_tiles
        self._is_peeled, self._saved = choice.is_peeled, saved
        self._preferred, self._jammed = choice.preferred, choice.jammed

    def lower_body(self, version: Version, suspended: Block) -> Control:
        control = Control(self._emitter, version.crossings.constructs)
        control.lower_body(version.kernel, suspended)
        return control

    def size(self, name: str, axis: int) -> Value:
        return self._emitter.queries[name, axis].base

    def find_interior(self, interior: Interior) -> tuple[Value, Value]:
        for operation in interior.preheader:
            lower_operation(self._emitter, operation)
        start, stop = (self._emitter.get(end).base for end in (interior.start, interior.stop))
        return start, self._if_usual(stop)

    def _if_usual(self, count: Value) -> Value:
        if isinstance(self._is_usual, nodes.Constant):
            return count
        return self._b.select(self._emitter.get(self._is_usual).base, count, 0)

    def _set_index(self, axis: int, local: Value, step: int) -> None:
        emitter = self._emitter
        position = self._b.binary("add", self.size("group_start", axis), local)
        emitter.queries["local_index", axis] = emitter.affine(local, step)
        emitter.queries["global_index", axis] = emitter.affine(position, step)

    def enter_rows(self, loops: ExitStack, span: tuple[Value, Value] | None = None) -> None:
        """Open the loops over all of a group's axes but the last. `span` is its interior."""
        for axis in range(self._rank - 1):
            first = self._emit_jammed_rows(*span) if span and axis == self._rank - 2 else _ZERO
            rows = self._b.count(first, self.size("group_extent", axis))
            self._set_index(axis, loops.enter_context(rows), 0)

    def _emit_jammed_rows(self, start: Value, stop: Value) -> Value:
        """Run several rows at a time if they lie in the interior, and return how many have run."""
        b, axis, done = self._b, self._rank - 2, _ZERO
        for version, is_usable in self._jammed:
            is_whole = self.covers_group(version, start, stop)
            may_run = b.binary("and", is_whole, self._emitter.get(is_usable).base)
            rows = b.binary("and", self.size("group_extent", axis), -version.rows)
            first, done, position = done, b.select(may_run, rows, done), b.variable("i64")
            with b.count(first, done, version.rows) as row:
                self._set_index(axis, row, 0)
                b.store(_ZERO, position)
                self._emit_span(version, position, start, stop, is_peeled=False)
        return done

    def covers_group(self, version: Version, start: Value, stop: Value) -> Value:
        """Whether the interior is the whole group, and each row a number of whole vectors."""
        b, extent = self._b, self.size("group_extent", self._rank - 1)
        outside = b.binary("or", start, b.binary("xor", stop, extent))
        outside = b.binary("or", outside, b.binary("and", extent, version.lanes - 1))
        return b.compare("eq", outside, 0)

    def enter_vector(self, version: Version, local: Value, left: Value | None) -> None:
        """Set the indices and the mask of the vector at `local`. It is whole without `left`."""
        emitter, b, lanes = self._emitter, self._b, version.lanes
        emitter.switch_to(version, self._saved.get(version, {}))
        self._set_index(self._rank - 1, local, int(lanes > 1))
        emitter.queries["subgroup_lane", 0] = emitter.affine(_ZERO, int(lanes > 1))
        if left is None or lanes == 1:
            emitter.mask = full_mask(b, emitter.mask_type)
            return
        running = b.intrinsic("smin", left, constant("i64", lanes))
        bound = b.splat(b.cast("trunc", running, "i32"), lanes)
        inside = b.compare("sgt", bound, lane_numbers(lanes, element="i32"))
        emitter.mask = Mask(b, emitter.as_mask(inside))
        emitter.mask.first, emitter.mask.last = _ZERO, b.binary("sub", running, 1)
        emitter.mask.full = b.compare("eq", running, lanes)

    def emit(self) -> None:
        """Run a group that has no barriers."""
        b, general = self._b, self._general
        span = self.find_interior(self._inner.interior) if self._inner else None
        position = b.variable("i64")
        with ExitStack() as loops:
            self.enter_rows(loops, span)
            if self._inner and self._wants_tiles:
                self._prefetch_tile(self._inner.version.kernel)
            b.store(_ZERO, position)
            done = loops.enter_context(b.loop())
            for version, is_usable in self._preferred:
                assert span
                with b.when(self._emitter.get(is_usable).base):
                    self._emit_span(version, position, *span, is_peeled=False)
            if self._inner and span:
                self._emit_span(self._inner.version, position, *span, self._is_peeled)
            local = b.load("i64", position)
            end = self.size("group_extent", self._rank - 1)
            b.require(b.compare("slt", local, end), done)
            if self._is_peeled and span:  # go only as far as the interior, if that is ahead
                is_before, exists = b.compare("slt", local, span[0]), b.compare("slt", *span)
                end = b.select(b.binary("and", is_before, exists), span[0], end)
            left, onward = b.binary("sub", end, local), b.new_block("onward")
            if self._single:
                most = self._if_usual(constant("i64", _MOST_SINGLE_ITEMS if self._is_peeled else 1))
                with b.when(b.compare("sle", left, most)):
                    self._emit_vector(self._single, local, left, position)
                    b.jump(onward)
            self._emit_vector(general, local, left, position)
            b.enter(onward)

    def _prefetch_tile(self, kernel: KernelIR) -> None:
        """Fetch what one item of a later tile accesses. Each row takes another column."""
        emitter, b, axis = self._emitter, self._b, self._rank - 1
        accesses = [
            x for x in kernel.body if x.opcode in op.ACCESSES and x.operands[0].type == GLOBAL
        ]
        operations = addressing(kernel.body, accesses)
        if not operations:
            return
        with b.when(is_range_large(emitter)):
            width, row = self.size("group_size", axis), self.size("local_index", axis - 1)
            column = b.binary("and", row, b.binary("sub", width, 1))
            ahead = b.binary("add", b.binary("mul", width, _TILES_AHEAD), column)
            self.enter_vector(Version(kernel, axis, 1), ahead, None)
            for operation in operations:
                lower_operation(emitter, operation)
            for access in accesses:
                prefetch(b, emitter.get(access.operands[0]).base)

    def _emit_vector(self, version: Version, local: Value, left: Value, position: Value) -> None:
        b = self._b
        count = b.intrinsic("smin", left, constant("i64", version.lanes))
        b.store(b.binary("add", local, count), position)
        self.enter_vector(version, local, left)
        self.lower_body(version, self._emitter.exit)
        self._emitter.poll(cost_of(version.kernel.body, version.lanes))

    def _emit_span(
        self, version: Version, position: Value, start: Value, stop: Value, is_peeled: bool
    ) -> None:
        """If the row has reached the interior, run its whole vectors, or if peeled all of it."""
        emitter, b = self._emitter, self._b
        first, limit = b.load("i64", position), b.binary("sub", stop, version.lanes - 1)
        has_room = b.compare("slt", first, stop if is_peeled else limit)
        with b.when(b.binary("and", b.compare("sle", start, first), has_room)):
            emitter.switch_to(version, {})
            version.hoist_out_of_row()
            for operation in version.hoisted:
                lower_operation(emitter, operation)
            if not is_peeled:
                self._emit_whole_vectors(version, position, stop)
                return
            with b.loop() as done:  # for the items before an aligned one, and then for the rest
                pause = self._first_aligned(version, b.load("i64", position), stop)
                rest = self._emit_whole_vectors(version, position, pause)
                b.require(b.compare("slt", rest, pause), done)
                self._emit_vector(version, rest, b.binary("sub", pause, rest), position)
                b.require(b.compare("slt", pause, stop), done)

    def _emit_whole_vectors(self, version: Version, position: Value, stop: Value) -> Value:
        """Return the new position."""
        emitter, b = self._emitter, self._b
        first = b.load("i64", position)
        with b.count(first, b.binary("sub", stop, version.lanes - 1), version.lanes) as local:
            self.enter_vector(version, local, None)
            self.lower_body(version, emitter.exit)
        items = b.binary("and", b.binary("sub", stop, first), -version.lanes)
        rest = b.binary("add", first, items)
        b.store(rest, position)
        vectors = b.binary("udiv", items, version.lanes)
        cost = cost_of(version.kernel.body, version.lanes)
        emitter.poll(b.binary("mul", vectors, cost))
        return rest

    def _first_aligned(self, version: Version, first: Value, stop: Value) -> Value:
        """Where the body's store will be aligned, if it is not yet and the span is long; or `stop`.

        A register as long as a cache line otherwise always straddles two. Arrays of one shape
        mostly have the same alignment, so the loads gain too.
        """
        emitter, b, body = self._emitter, self._b, version.kernel.body
        stores = [x for x in body if x.opcode is op.STORE and x.operands[0].type == GLOBAL]
        stores = [x for x in stores if version.uniformity.step(x.operands[0]) == element_bytes(x)]
        operations = addressing(body, stores[:1])
        if not operations or emitter.machine.register_bytes < CACHE_LINE:
            return stop
        self.enter_vector(version, first, None)
        for operation in operations:
            if operation not in version.hoisted:
                lower_operation(emitter, operation)
        size = element_bytes(stores[0])
        address = b.cast("ptrtoint", emitter.get(stores[0].operands[0]).base, "i64")
        alignment = min(size * version.lanes, CACHE_LINE)
        gap = b.binary("and", b.binary("sub", _ZERO, address), alignment - 1)
        items = b.binary("udiv", gap, size)
        is_long = b.compare("sge", b.binary("sub", stop, first), _FEWEST_ALIGNED * version.lanes)
        is_due = b.binary("and", is_long, b.compare("ne", items, 0))
        return b.select(is_due, b.binary("add", first, items), stop)
