"""Lower control flow. Uniform control flow stays as branches; the rest runs under masks.

Lanes wait at *resume points*: the `else` of a varying `if`, and divergent labels. A masked jump
leaves its lanes at its label and goes on at the nearest point; a point at which no lane waits
passes on to the next one out.

A barrier suspends this vector. `entry` runs the group's other vectors up to it, then comes back.
"""

from __future__ import annotations

from functools import partial

from prelit_abi import WORD
from prelit_compiler.analysis.loops import exact_iterations
from prelit_compiler.ir import nodes
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark
from prelit_compiler.ir.nodes import FALSE, TRUE, KernelIR, Label, Operation, Region, walk
from prelit_compiler.ir.scalars import OWNER
from prelit_compiler.targets.cpu import memory
from prelit_compiler.targets.cpu.costs import cost_of, is_brief
from prelit_compiler.targets.cpu.emitter import BUDGET, Buffer, Emitter
from prelit_compiler.targets.cpu.lanes import Mask, full_mask
from prelit_compiler.targets.cpu.operations import lower_operation
from prelit_compiler.targets.cpu.queues import Queue
from prelit_compiler.targets.cpu.row_buffer_code import Reader, Writer
from prelit_compiler.targets.cpu.scattered import RepeatedGather
from prelit_compiler.targets.cpu.vector_loop_code import run_in_lanes
from prelit_compiler.targets.cpu.versions import VectorLoop, Version
from prelit_llvm.builder import Block, Value, constant, zero

#: A frame starts with the number of the barrier at which its vector waits, and its mask.
FRAME_HEADER = 2 * WORD
#: LLVM's instruction selection takes time quadratic in the length of a block.
_LONGEST_BLOCK = 400
#: A kernel with more loops polls at each iteration: strips would treble its long compile time.
_MOST_STRIP_MINED_LOOPS = 12
_ZERO = constant("i64", 0)


class _Place:
    """A label's block, and the variables in which jumps leave its parameters and its mask."""

    def __init__(self, emitter: Emitter, label: Label, has_mask: bool) -> None:
        b = emitter.b
        self.block = b.new_block("label")
        self.slots = [(x, b.variable(emitter.held_type(x))) for x in label.parameters]
        self.mask_type = emitter.mask_type
        self.mask = b.variable(self.mask_type) if has_mask else None


class Control:
    def __init__(self, emitter: Emitter, with_barriers: set[Operation]) -> None:
        self._emitter = emitter
        self._b = emitter.b
        self._uniformity = emitter.uniformity
        self._with_barriers = with_barriers
        self._places: dict[Label, _Place] = {}
        self._resume_points: list[Block] = []
        self._suspended = self._b.entry
        self._is_full_at_barriers = False
        loops = sum(x.opcode is op.LOOP for x in walk(emitter.version.kernel.body))
        self._has_few_loops = loops <= _MOST_STRIP_MINED_LOOPS
        #: The checks that the tests before the enclosing loops have made needless.
        self._passed: set[Operation] = set()
        #: Whether this is within the copy of a loop that runs only if such a test has failed.
        self._is_rare = False
        #: Within the arms of uniform branches, what their conditions are known to be.
        self._known: dict[nodes.Value, nodes.Value] = {}
        #: Where to go on after each barrier, by its number from 1.
        self.continuations: dict[int, Block] = {}

    def lower_body(self, kernel: KernelIR, suspended: Block) -> None:
        """Lower one vector's work, and go on where all its lanes have returned."""
        self._suspended = suspended
        all_stay = kernel.end not in self._uniformity.divergent
        self._is_full_at_barriers = self._emitter.mask.is_full and all_stay
        end = self._places[kernel.end] = _Place(self._emitter, kernel.end, False)
        self._resume_points.append(end.block)
        self.lower_region(kernel.body)
        self._arrive(end)

    def lower_region(self, region: Region) -> None:
        for operation in region:
            if len(self._b.block.instructions) > _LONGEST_BLOCK:
                self._emitter.end_block()
            if operation.regions:
                self._lower_construct(operation)
            elif operation.opcode is op.JUMP:
                self._lower_jump(operation)
            elif operation.opcode is op.UNREACHABLE:
                self._b.terminate("unreachable")
            elif operation.opcode is op.BARRIER:
                self._lower_barrier(operation)
            elif operation in self._passed:
                if operation.result is not None:
                    self._emitter.define(operation.result, self._emitter.get(operation.operands[0]))
            elif operation not in self._emitter.version.hoisted:
                lower_operation(self._emitter, operation)

    def _lower_construct(self, operation: Operation) -> None:
        emitter, label = self._emitter, operation.end
        mask = emitter.mask
        # Otherwise the lanes that leave are those that came, and the old mask is still at hand.
        changes_mask = operation in self._uniformity.escaped or (
            operation in self._with_barriers and not (mask.is_full and self._is_full_at_barriers)
        )
        is_divergent = label in self._uniformity.divergent
        end = self._places[label] = _Place(emitter, label, changes_mask)
        if is_divergent:
            self._clear(end)
            self._resume_points.append(end.block)
        buffers = self._open_buffers(operation) if operation.opcode is op.LOOP else {}
        emitter.buffers |= buffers
        if operation.opcode is op.IF:
            self._lower_if(operation)
        elif operation.opcode is op.TRY:
            self._lower_try(operation)
        elif operation.opcode is op.LOOP:
            self._lower_copies_of_loop(operation, changes_mask or is_divergent)
        else:
            self.lower_region(operation.regions[0])
        del self._places[label]
        emitter.mask = mask
        self._arrive(end)
        for access, buffer in buffers.items():
            buffer.close()
            del emitter.buffers[access]
        if is_divergent:
            self._resume_points.pop()
            if changes_mask:
                self._b.require(emitter.mask.any, self._resume_points[-1])

    def _open_buffers(self, loop: Operation) -> dict[Operation, Buffer]:
        emitter, row_buffers = self._emitter, self._emitter.version.row_buffers
        buffers: dict[Operation, Buffer] = {
            atomic: Queue(emitter, atomic) for atomic in emitter.version.queued.get(loop, ())
        }
        for load in emitter.version.cheap_gathers.repeated[loop] if emitter.count > 1 else ():
            assert load.result
            type_ = emitter.held_type(load.result)
            buffers[load] = RepeatedGather(emitter, type_, partial(memory.load, emitter, load))
        for access, row_buffer in row_buffers.found.items() if row_buffers else ():
            if row_buffers and row_buffer.loop is loop:
                kind = Reader if access.opcode is op.LOAD else Writer
                buffers[access] = kind(emitter, access, row_buffers)
        return buffers

    def _clear(self, place: _Place) -> None:
        for parameter, slot in place.slots:
            self._b.store(zero(self._emitter.held_type(parameter)), slot)
        if place.mask is not None:
            self._b.store(zero(place.mask_type), place.mask)

    def _arrive(self, place: _Place) -> None:
        emitter, b = self._emitter, self._b
        b.start(place.block)
        if place.mask is not None:
            emitter.mask = Mask(b, b.load(place.mask_type, place.mask))
        for parameter, slot in place.slots:
            held = b.load(emitter.held_type(parameter), slot)
            emitter.define(parameter, emitter.from_held(parameter, held))

    def _lower_if(self, operation: Operation) -> None:
        emitter, b = self._emitter, self._b
        condition, mask = emitter.get(operation.operands[0]), emitter.mask
        otherwise = b.new_block("else")
        if not self._uniformity.is_varying_branch(operation):
            likely = False if operation.attribute is Mark.SELDOM else None
            b.require(condition.base, otherwise, likely)
            self._lower_arm(operation.regions[0], operation.operands[0], TRUE)
            b.start(otherwise)
            emitter.mask = mask
            self._lower_arm(operation.regions[1], operation.operands[0], FALSE)
            return
        taken = b.binary("and", mask.held, emitter.as_mask(emitter.vector(condition)))
        self._resume_points.append(otherwise)
        self._lower_masked(operation.regions[0], taken)
        self._resume_points.pop()
        b.start(otherwise)
        self._lower_masked(operation.regions[1], b.binary("xor", mask.held, taken))

    def _lower_arm(self, arm: Region, condition: nodes.Value, value: nodes.Value) -> None:
        """`a and b` passes on `a`. Only if that is a constant does LLVM skip the next test."""
        outer, self._known = self._known, self._known | {condition: value}
        self.lower_region(arm)
        self._known = outer

    def _lower_try(self, operation: Operation) -> None:
        (body, handler), block = operation.regions, self._b.new_block("handler")
        self._emitter.handlers.append(block)
        self.lower_region(body)
        self._emitter.handlers.pop()
        self._b.start(block)
        self.lower_region(handler)

    def _lower_masked(self, region: Region, lanes: Value) -> None:
        self._emitter.mask = Mask(self._b, lanes)
        if not self._is_cheaper_than_a_test(region[0]):
            self._b.require(self._emitter.mask.any, self._resume_points[-1])
        self.lower_region(region)

    def _is_cheaper_than_a_test(self, operation: Operation) -> bool:
        """Whether this is a jump that may as well be made by no lanes."""
        if operation.opcode is not op.JUMP:
            return False
        is_narrow = all(operand.type.bits <= 32 for operand in operation.operands)
        return is_narrow or self._emitter.machine.free_masks  # else the mask must be widened

    def _lower_copies_of_loop(self, loop: Operation, changes_mask: bool) -> None:
        """See `unchecked_loops`."""
        emitter, b = self._emitter, self._b
        for operation in () if self._is_rare else emitter.version.preheaders.get(loop, ()):
            lower_operation(emitter, operation)
        unchecked = emitter.version.unchecked_loops.get(loop)
        if unchecked is None or self._is_rare:
            return self._lower_loop(loop, changes_mask)
        checked = b.new_block("checked")
        b.require(emitter.get(unchecked.holds).base, checked, likely=True)
        self._passed |= unchecked.checks
        self._lower_loop(loop, changes_mask)
        self._passed -= unchecked.checks
        b.start(checked)
        self._is_rare = True
        self._lower_loop(loop, changes_mask)
        self._is_rare = False

    def _lower_loop(self, operation: Operation, changes_mask: bool) -> None:
        head = self._places[operation.head] = _Place(self._emitter, operation.head, changes_mask)
        self._deposit(operation.head, operation)
        *body, last = operation.regions[0]
        polls = last.opcode is op.JUMP and last.target is operation.head and not is_brief(operation)
        is_sequential = self._emitter.count == 1 and not self._emitter.launch.rank
        cost = cost_of(body, self._emitter.count, takes_one_arm=is_sequential)
        vector_loop = self._emitter.version.vector_loops.get(operation)
        if self._is_rare and operation in self._emitter.version.unchecked_loops:
            vector_loop = None  # its other copy has the lanes
        wants_strips = vector_loop or (polls and self._has_few_loops and not self._is_rare)
        carries_owner = any(each.type == OWNER for each in operation.head.parameters)
        if wants_strips and not carries_owner and (limit := self._known_iterations(operation)):
            self._test_in_strips(operation, body.pop(0), head, limit, cost, vector_loop)
            polls = False
        else:
            self._b.jump(head.block)
            self._arrive(head)
            if self._emitter.count == 1 and operation.attribute is Mark.COUNTED:
                self._hide_outer_counter(operation)
        if polls and self._emitter.version.kernel.uses_runtime:
            self._emitter.poll(cost, operation)  # only here is it known what to release
            polls = False
        self.lower_region(body)
        if polls:
            self._emitter.poll(cost)
        self.lower_region([last])
        del self._places[operation.head]

    def _hide_outer_counter(self, loop: Operation) -> None:
        """Else LLVM's strength reduction keeps a pointer in step for each row that the loops inside
        may use. Those take the registers, and finding them takes much of the compile time.
        """
        if any(each.opcode is op.LOOP for each in walk(loop.regions[0])):
            emitter, counter = self._emitter, loop.head.parameters[0]
            hidden = self._b.emit("i64", f"freeze {emitter.get(counter).base}")
            emitter.define(counter, emitter.affine(hidden))

    def _known_iterations(self, loop: Operation) -> Value | None:
        """The count of an innermost loop that all its lanes run to the end, without a barrier."""
        limit = exact_iterations(loop)
        if limit is None or self._uniformity.step(limit) != 0 or loop in self._with_barriers:
            return None
        is_innermost = not any(x.opcode is op.LOOP for x in walk(loop.regions[0]))
        return self._emitter.get(limit).base if is_innermost else None

    def _test_in_strips(
        self,
        loop: Operation,
        test: Operation,
        head: _Place,
        limit: Value,
        cost: int,
        vector_loop: VectorLoop | None,
    ) -> None:
        """Strip-mine the loop: poll for many iterations at once, so each has only its own test."""
        emitter, b = self._emitter, self._b
        pause, strip = b.variable("i64"), b.new_block("stretch")
        lanes = vector_loop.version.lanes if vector_loop else 1
        longest, cost = lanes * (1 + BUDGET // cost), -(-cost // lanes)

        def start_strip(first: Value, left: Value) -> None:
            length = b.intrinsic("smin", left, constant("i64", longest))
            emitter.poll(b.binary("mul", length, cost), loop)
            b.store(b.binary("add", first, length), pause)
            b.jump(strip)

        def at_pause() -> Value:
            with b.when(b.compare("slt", counter, limit), likely=False):
                start_strip(counter, b.binary("sub", limit, counter))
            return constant("i1", 0)

        def lower_body(version: Version) -> None:
            Control(emitter, set()).lower_body(version.kernel, b.entry)

        start_strip(_ZERO, b.intrinsic("smax", limit, _ZERO))
        b.start(strip)
        if vector_loop:
            run_in_lanes(emitter, vector_loop, [slot for _, slot in head.slots], pause, lower_body)
        # LLVM rotates the loop, but undoes that if the same test enters it and repeats it.
        # Without lanes, the first iteration of a strip can as well be compared with the limit.
        bound = b.variable("i64")
        b.store(b.load("i64", pause) if vector_loop else limit, bound)
        b.jump(head.block)
        self._arrive(head)
        counter = emitter.get(test.operands[0]).base
        is_before = b.compare("slt", counter, b.load("i64", bound))
        b.store(b.load("i64", pause), bound)
        goes_on = b.choose(is_before, lambda: constant("i1", 1), at_pause, likely=None)
        assert goes_on and test.result
        emitter.define(test.result, emitter.affine(goes_on))

    def _deposit(self, label: Label, operation: Operation) -> None:
        """Leave the running lanes, with the operation's operands, at a label."""
        emitter, b, place = self._emitter, self._b, self._places[label]
        for (parameter, slot), operand in zip(place.slots, operation.operands, strict=True):
            value = emitter.held(parameter, emitter.get(self._known.get(operand, operand)))
            if label in self._uniformity.merging:
                value = b.select(emitter.mask.vector, value, b.load(value.type, slot))
            b.store(value, slot)
        if place.mask is not None:
            lanes = emitter.mask.held
            if label in self._uniformity.merging:
                lanes = b.binary("or", lanes, b.load(lanes.type, place.mask))
            b.store(lanes, place.mask)

    def _lower_jump(self, jump: Operation) -> None:
        self._deposit(jump.target, jump)
        is_masked = jump in self._uniformity.masked_jumps
        self._b.jump(self._resume_points[-1] if is_masked else self._places[jump.target].block)

    def _lower_barrier(self, barrier: Operation) -> None:
        emitter, b = self._emitter, self._b
        for operand, variable in zip(barrier.operands, emitter.to_zero, strict=False):
            b.store(emitter.get(operand).base, variable)
        number = len(self.continuations) + 1
        b.store(constant("i64", number), emitter.frame)
        if not self._is_full_at_barriers:
            b.store(emitter.mask.bits, b.offset(emitter.frame, WORD))
        b.jump(self._suspended)
        self.continuations[number] = b.new_block("resume")
        b.start(self.continuations[number])
        if self._is_full_at_barriers:
            emitter.mask = full_mask(b, emitter.mask_type)
        else:
            bits = b.load("i64", b.offset(emitter.frame, WORD))
            bits = b.cast("trunc", bits, f"i{emitter.count}")
            emitter.mask = Mask(
                b, emitter.as_mask(b.cast("bitcast", bits, f"<{emitter.count} x i1>"))
            )
        for label, place in self._places.items():
            # No lane waits there, or the barrier would have been refused.
            if label in self._uniformity.divergent:
                self._clear(place)
