"""Choose the form of each augmented assignment to global or local memory.

It stays a plain load and store if no other item can update its element. If that depends on the
launch, as on whether two arguments alias, it gets both forms and a test from the prologue.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

from prelit_compiler.analysis.accesses import Access, MemoryAccesses
from prelit_compiler.analysis.alignment import Alignments
from prelit_compiler.analysis.pointers import Pointers
from prelit_compiler.analysis.uniformity import Step, Uniformity
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark, Message
from prelit_compiler.ir.builder import Builder
from prelit_compiler.ir.nodes import FALSE, TRUE, Operation, Region, Value, is_constant, walk
from prelit_compiler.ir.scalars import GLOBAL, LOCAL, PRIVATE
from prelit_compiler.transforms.passes import TargetFacts
from prelit_compiler.transforms.races.launch_tests import LaunchTests
from prelit_compiler.transforms.races.overlap import has_own_elements, lie_apart
from prelit_compiler.transforms.races.rewriting import (
    Update,
    emit_atomics,
    emit_swaps,
    find_updates,
)
from prelit_compiler.transforms.races.separation import Separation, find_separation

#: Each pair of updated arrays is tested for overlap. With more, all their updates are atomic.
_MOST_ARRAYS = 32
#: Each keeps a total in registers, and on a GPU in local memory.
_MOST_COMBINED = 16
_SIDE_EFFECTS = op.WRITES | op.REPORTS | op.CONVERGES
_CHANGED_MEANWHILE = Message(
    "raise",
    "builtins:ValueError",
    (
        "the right side of an augmented assignment writes to the element that it updates, so that "
        "cannot be one step\n  hint: compute the right side in a statement of its own",
    ),
)


def make_indivisible(memory: MemoryAccesses, launch: LaunchTests, target: TargetFacts) -> None:
    _Chooser(memory, launch, target).rewrite()


class _Chooser:
    def __init__(self, memory: MemoryAccesses, launch: LaunchTests, target: TargetFacts) -> None:
        self._memory, self._launch, self._target = memory, launch, target
        self._access = {access.operation: access for access in memory.accesses}
        body = memory.kernel.body
        self._regions = [body, *(inner for each in walk(body) for inner in each.regions)]
        found = (update for region in self._regions for update in find_updates(region))
        self._updates = [update for update in found if update.pointer.type != PRIVATE]
        #: The updates and atomics that may run at the same time, by their array.
        self._rivals: dict[tuple[Operation, int], list[Access]] = {}
        for access in memory.accesses:
            if access.operation.opcode is op.ATOMIC or _is_marked_load(access.operation):
                for key in self._keys(access):
                    self._rivals.setdefault(key, []).append(access)
        self._separations: dict[tuple[Operation, int], Separation] = {}
        self._inserted: dict[Operation, Region] = {}
        self._removed: set[Operation] = set()

    @cached_property
    def _pointers(self) -> Pointers:
        return Pointers(self._memory.kernel)

    def _roots(self, access: Access) -> list[Operation]:
        return (
            [access.location.root] if access.location else self._pointers.roots_of(access.pointer)
        )

    def _keys(self, access: Access) -> list[tuple[Operation, int]]:
        """A barrier orders the accesses to local memory, but not those of different groups."""
        epoch = access.epoch if access.pointer.type == LOCAL else 0
        return [(root, epoch) for root in self._roots(access)]

    def rewrite(self) -> None:
        plain = {update: self._may_be_plain(update) for update in self._updates}
        rewritten = [update for update in self._updates if not is_constant(plain[update], True)]
        complex64 = [x for x in rewritten if len(x.loads) == 2 and x.scalar.bits == 32]
        if not all(update.steps for update in complex64):
            for update in complex64:  # no loop may swap both parts between the steps of another
                update.steps = []
        shared = [x for x in self._updates if is_constant(plain[x], False)]
        combined = list(filter(self._shares_address, shared))[:_MOST_COMBINED]
        deferrable = {update: self._may_wait(update, combined) for update in combined}
        for update in rewritten:
            self._watch_right_side(update, plain[update])
        for update in rewritten:
            self._replace(update, plain[update], deferrable.get(update, FALSE))
        for region in self._regions:
            old, region[:] = list(region), []
            for operation in old:
                region += self._inserted.get(operation, ())
                region += () if operation in self._removed else (operation,)

    # Plain or indivisible

    def _may_be_plain(self, update: Update) -> Value:
        is_untraced = self._memory.kernel.uses_runtime  # a callee or a list may reach any array
        keys = [] if is_untraced else self._keys(self._access[update.loads[0]])
        for key in keys:
            if key not in self._separations:
                self._separations[key] = self._separate(key, update)
        condition = self._launch.all(self._separations[key].condition for key in keys)
        condition = FALSE if is_untraced else condition
        if not is_constant(condition, True) and (obstacle := self._obstacle(update)):
            reason, cure = obstacle
            problem = f"work-items may update one element here, and {reason}"
            hint = f"{cure}; or if they never do, write `a[i] = a[i] + v`"
            self._launch.require(condition, update.site, problem, hint)
            return TRUE
        return condition if all(self._separations[key].is_usual for key in keys) else FALSE

    def _separate(self, key: tuple[Operation, int], update: Update) -> Separation:
        memory, launch, (root, _) = self._memory, self._launch, key
        condition, is_usual = find_separation(memory, launch, self._rivals[key])
        if root.opcode is not op.INPUT:
            return Separation(condition, is_usual)
        others = [x for x, _ in self._rivals if x.opcode is op.INPUT and x is not root]
        if len(others) >= _MOST_ARRAYS:
            return Separation(FALSE, False)
        order = {each: each.attribute for each in (root, *others)}.__getitem__
        apart = (lie_apart(memory, launch, *sorted((root, x), key=order)) for x in others)
        condition = launch.all([condition, *apart])
        has_elements, layout = has_own_elements(memory, launch, root), memory.layout(root)
        has_plain_rows = layout is not None and not all(x.factors for x in layout.strides)
        if is_constant(condition, True) and has_plain_rows:
            # Nothing else calls for a second form, and rows that overlap are too rare to earn one.
            problem = "an array whose rows share memory cannot be updated by this statement"
            hint = "use prelit.atomic_add() or one of its kind"
            launch.refuse(has_elements, update.site, "builtins:ValueError", problem, hint)
            return Separation(TRUE, True)
        return Separation(launch.binary(op.AND, condition, has_elements), is_usual)

    def _obstacle(self, update: Update) -> tuple[str, str] | None:
        """Why this update cannot be indivisible, and the cure."""
        target = self._target
        if any(x.opcode.effects & _SIDE_EFFECTS for x in walk(update.dependent)):
            return "its operator has side effects", "take them out of the overload"
        if update.bits > target.widest_atomic:
            name, bits = target.name.partition(":")[0], target.widest_atomic
            cure = "use an array of int32 or uint32"
            if len(update.loads) == 2:
                cure = "change a complex element only with += and -="
            return f"{name} cannot update over {bits} bits in one step", cure
        if target.aligns_atomics and self._alignments.of(update.pointer) < update.scalar.bits // 8:
            cure = "make the structured dtype with align=True"
            return "a GPU cannot update in one step a field that may not be aligned", cure
        return None

    @cached_property
    def _alignments(self) -> Alignments:
        return Alignments(self._memory.kernel)

    def _watch_right_side(self, update: Update, is_plain: Value) -> None:
        """Python reads the element before the right side runs, and an atomic reads it after."""
        first = self._access[self._memory.definitions[update.loads[0].operands[1]]]
        for access in self._memory.accesses[first.number : self._access[update.loads[0]].number]:
            operation = access.operation
            is_plain_store = operation.opcode is op.STORE and operation.attribute is not Mark.UPDATE
            writes = is_plain_store or operation.opcode is op.ATOMIC or _is_marked_load(operation)
            if writes and access.pointer.type == update.pointer.type:
                ir = Builder(self._inserted.setdefault(operation, []))
                ir.site = update.site
                is_other = ir.binary(op.NOT_EQUAL, access.pointer, update.pointer)
                ir.check(ir.binary(op.OR, is_plain, is_other), _CHANGED_MEANWHILE)

    # Combining

    @cached_property
    def _along_rows(self) -> Uniformity:
        last = self._launch.rank - 1
        varying = ("global_index", last), ("local_index", last), ("subgroup_lane", 0)

        def seed(operation: Operation, _: Sequence[Step]) -> Step:
            return (
                0 if operation.opcode is op.QUERY and operation.attribute not in varying else None
            )

        return Uniformity(self._memory.kernel, seed)

    def _shares_address(self, update: Update) -> bool:
        is_candidate = bool(update.steps) and update.pointer.type == GLOBAL
        is_candidate &= not self._memory.kernel.uses_runtime
        return is_candidate and self._along_rows.step(update.pointer) == 0

    def _may_wait(self, update: Update, combined: Sequence[Update]) -> Value:
        """Whether nothing that its item does later can tell that the update is not yet made."""
        launch, own = self._launch, self._access[update.loads[0]]
        alike = [
            x
            for x in combined
            if (x.scalar, x.steps[0].name) == (update.scalar, update.steps[0].name)
        ]
        ignored = {operation for x in alike for operation in (*x.loads, *x.stores)}
        first = own.number if own.loop_start is None else own.loop_start
        later = {
            root: None
            for access in self._memory.accesses[first:]
            if access.pointer.type == GLOBAL and access.operation not in ignored
            if access.operation.opcode is not op.LOAD or access.operation.result in self._used
            for root in self._roots(access)
        }
        roots = self._roots(own)
        if any(root in later for root in roots):
            return FALSE
        conditions = [lie_apart(self._memory, launch, x, y) for x in roots for y in later]
        if update.scalar.kind == "f" and (own.loop_start is not None or len(alike) > 1):
            # An item that has its element to itself adds in Python's order, and gets its bits.
            conditions.append(launch.binary(op.LESS, 1, launch.query("range", launch.rank - 1)))
        return launch.all(conditions)

    @cached_property
    def _used(self) -> set[Value]:
        """The operands of all but the marks."""
        operations = walk(self._memory.kernel.body)
        return {x for each in operations if not _is_marked_load(each) for x in each.operands}

    def _is_one_address(self, pointer: Value) -> bool:
        pending, seen = [pointer], set()
        while pending:
            value = pending.pop()
            if self._memory.is_invariant(value) or value in seen:
                continue
            seen.add(value)
            source = self._memory.definitions.get(value)
            if not source or (not source.opcode.is_pure and source.opcode is not op.WRAP_INDEX):
                return False
            if source.opcode is op.QUERY and not source.is_query("group_index"):
                return False
            pending += source.operands
        return True

    # Code

    def _replace(self, update: Update, is_plain: Value, may_wait: Value) -> None:
        ir = Builder(self._inserted.setdefault(update.stores[0], []))
        ir.site = update.site
        marked = [*update.loads, *update.dependent, *update.stores]
        self._removed.update(marked)

        def at_once() -> None:
            if update.steps:
                emit_atomics(ir, update)
            else:
                emit_swaps(ir, update, self._target.aligns_atomics)

        def combined() -> None:
            emit_atomics(ir, update, "group" if self._is_one_address(update.pointer) else "row")

        if is_constant(is_plain, False):
            _either(ir, may_wait, combined, at_once)
        else:
            _either(ir, is_plain, lambda: ir.region.extend(marked), at_once)


def _is_marked_load(operation: Operation) -> bool:
    return operation.opcode is op.LOAD and operation.attribute is Mark.UPDATE


def _either(
    ir: Builder, condition: Value, usual: Callable[[], None], rare: Callable[[], None]
) -> None:
    if is_constant(condition, True) or is_constant(condition, False):
        return usual() if is_constant(condition, True) else rare()
    branch = ir.construct(op.IF, [condition])
    branch.attribute = Mark.USUAL
    for arm, build in zip(branch.regions, (usual, rare), strict=True):
        with ir.inside(arm):
            build()
            ir.jump(branch.end)
