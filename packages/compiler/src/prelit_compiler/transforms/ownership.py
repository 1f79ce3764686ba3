"""Count references: insert `retain` and `release`, and say what each failure must release.

A value of the owner type is *owned* if the function holds a reference for it, and otherwise
*borrowed*. Parameters and inputs are borrowed. So is a load, if nothing can overwrite what it has
read while it is in use. All else is owned: the results of calls and the parameters of labels.

At every point the function holds one reference for each owned value that is live, so a block is
freed just after its last use. A use of a pointer counts as one of the owner that it was borrowed
from. A `jump` or a `store` hands over a reference, or takes a new one if the value lives on.
"""

from __future__ import annotations

from collections.abc import Sequence

from prelit_compiler.ir import opcodes as op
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
from prelit_compiler.ir.opcodes import Opcode
from prelit_compiler.ir.scalars import OWNER
from prelit_compiler.transforms.dead_code import remove_dead_code

Owners = dict[Value, None]  # a set with an order, so that the code is always the same

#: These may drop a reference that memory holds.
_OVERWRITING = (op.CALL, op.TAKE, op.YIELD)


def count_references(kernel: KernelIR) -> None:
    operations = [*kernel.prologue, *walk(kernel.body)]
    if kernel.uses_runtime:
        _Counter(kernel, operations).run()
    if any(operation.opcode is op.BORROW for operation in operations):
        _erase_borrows(kernel)
        remove_dead_code(kernel)


def _erase_borrows(kernel: KernelIR) -> None:
    replaced: dict[Value | None, Value] = {}
    for operation in (*kernel.prologue, *walk(kernel.body)):
        operation.operands = [replaced.get(x, x) for x in operation.operands]
        if operation.opcode is op.BORROW:
            pointer, owner = operation.operands
            if isinstance(pointer, Constant):
                operation.opcode, operation.operands = op.BITCAST, [owner]
            else:
                replaced[operation.result] = pointer
    regions = [
        kernel.prologue,
        kernel.body,
        *(x for each in walk(kernel.body) for x in each.regions),
    ]
    for region in regions:
        region[:] = [operation for operation in region if operation.opcode is not op.BORROW]


class _Counter:
    def __init__(self, kernel: KernelIR, operations: list[Operation]) -> None:
        self._kernel = kernel
        self._owned = _find_owned(kernel, operations)
        #: For each pointer and each borrowed owner, the owned values that keep its memory alive.
        self._keepers: dict[Value, Owners] = {}
        for operation in operations:
            result = operation.result
            if result is not None and result.type.kind == "p" and result not in self._owned:
                is_derived = operation.opcode in (op.BORROW, op.OFFSET, op.SELECT)
                if is_derived or (operation.opcode is op.LOAD and result.type == OWNER):
                    self._keepers[result] = self._uses(operation)
        #: What is live on arriving at each label, apart from its parameters.
        self._live_at: dict[Label, Owners] = {kernel.end: {}}
        #: What the handler of the innermost `try` needs.
        self._for_handler: Owners = {}

    def _uses(self, operation: Operation) -> Owners:
        uses: Owners = {}
        for operand in operation.operands:
            uses |= {operand: None} if operand in self._owned else self._keepers.get(operand, {})
        return uses

    def run(self) -> None:
        self._rewrite(self._kernel.body)

    def _rewrite(self, region: Region) -> Owners:
        """Go backwards through a region, and return what is live at its start."""
        live: Owners = {}
        backwards: Region = []
        for operation in reversed(region):
            defined = operation.end.parameters if operation.has_end else [operation.result]
            defined_owned = [value for value in defined if value in self._owned]
            backwards += _each(op.RELEASE, [x for x in defined_owned if x and x not in live])
            after = {value: None for value in live if value not in defined_owned}
            if operation.regions:
                if operation.opcode is op.LOOP:
                    # Released at each way out, these would hide that the loop is counted.
                    at_head = self._live_at[operation.head] = self._live_at_head(operation, after)
                    backwards += _each(op.RELEASE, [x for x in at_head if x not in after])
                    after = at_head
                live, before = self._visit_construct(operation, after)
                backwards += [operation, *reversed(before)]
            elif operation.opcode is op.JUMP:
                live, before = self._hand_over(operation, self._live_at[operation.target])
                backwards += [operation, *reversed(before)]
            else:
                live = self._visit_plain(operation, after, backwards)
        region[:] = reversed(backwards)
        return live

    def _visit_plain(self, operation: Operation, after: Owners, backwards: Region) -> Owners:
        opcode, result = operation.opcode, operation.result
        live = after | self._uses(operation)
        if opcode.can_fail:
            live |= self._for_handler
            operation.cleanup = [value for value in live if value not in self._for_handler]
        given = [operand for operand in _given_away(operation) if operand.type == OWNER]
        dying = [value for value in live if value not in after]
        if opcode is op.YIELD:  # the generator keeps what it needs, and nothing fails here
            before = _transfer(given, dying)
            operation.cleanup = list(after)
            backwards += [operation, *reversed(before)]
            return live
        moved = [value for value in given if value in dying]
        if opcode is op.STORE and given and given[0] in self._uses_of_address(operation):
            moved = []  # an object that is stored into itself must outlive the store
        backwards += _each(op.RELEASE, [value for value in dying if value not in moved])
        if result is not None and result in self._owned and opcode in (op.LOAD, op.SELECT):
            backwards += _each(op.RETAIN, [result])
        backwards += [operation, *_each(op.RETAIN, [x for x in given if x not in moved])]
        return live

    def _uses_of_address(self, store: Operation) -> Owners:
        return self._keepers.get(store.operands[0], {})

    def _hand_over(self, transfer: Operation, at_label: Owners) -> tuple[Owners, Region]:
        """Return what is live before a jump or a loop, and the operations that go before it."""
        live = at_label | self._uses(transfer)
        pairs = zip(transfer.destination.parameters, transfer.operands, strict=True)
        is_result = transfer.destination is self._kernel.end
        given = [
            x
            for parameter, x in pairs
            if parameter in self._owned or (is_result and x.type == OWNER)
        ]
        return live, _transfer(given, [value for value in live if value not in at_label])

    def _visit_construct(self, construct: Operation, after: Owners) -> tuple[Owners, Region]:
        self._live_at[construct.end] = after
        if construct.opcode is op.LOOP:
            return self._visit_loop(construct)
        if construct.opcode is op.TRY:
            body, handler = construct.regions
            for_handler = self._rewrite(handler)
            outer, self._for_handler = self._for_handler, for_handler
            live = self._rewrite(body)
            self._for_handler = outer
            return live, []
        in_arms = list(map(self._rewrite, construct.regions))
        live = {value: None for in_arm in in_arms for value in in_arm}
        for arm, in_arm in zip(construct.regions, in_arms, strict=True):
            arm[:0] = _each(op.RELEASE, [value for value in live if value not in in_arm])
        return live, []

    def _live_at_head(self, loop: Operation, after: Owners) -> Owners:
        """All from before the loop that any iteration or any way out needs."""
        needed, inside = after | self._for_handler, set(loop.head.parameters)
        for operation in walk(loop.regions[0]):
            needed |= self._uses(operation)
            if operation.opcode is op.JUMP:
                needed |= self._live_at.get(operation.target, {})
            inside.update(operation.end.parameters if operation.has_end else [])
            inside.update(operation.head.parameters if operation.opcode is op.LOOP else [])
            inside.update([operation.result] if operation.result else [])
        return {value: None for value in needed if value not in inside}

    def _visit_loop(self, loop: Operation) -> tuple[Owners, Region]:
        (body,), at_head = loop.regions, self._live_at[loop.head]
        held = [*at_head, *(x for x in loop.head.parameters if x in self._owned)]
        loop.cleanup = [value for value in held if value not in self._for_handler]
        in_body = self._rewrite(body)
        body[:0] = _each(op.RELEASE, [value for value in held if value not in in_body])
        return self._hand_over(loop, at_head)


def _given_away(operation: Operation) -> Sequence[Value]:
    if operation.opcode is op.STORE:
        return operation.operands[1:]
    return operation.operands if operation.opcode is op.YIELD else ()


def _transfer(given: Sequence[Value], dying: Sequence[Value]) -> Region:
    """Provide a reference for each of `given`, from those of the `dying` values if possible."""
    spare, retained = list(dying), []
    for value in given:
        if value in spare:
            spare.remove(value)
        else:
            retained.append(value)
    return [*_each(op.RETAIN, retained), *_each(op.RELEASE, spare)]


def _each(opcode: Opcode, owners: Sequence[Value]) -> Region:
    return [Operation(opcode, [owner]) for owner in owners if not isinstance(owner, Constant)]


def _find_owned(kernel: KernelIR, operations: list[Operation]) -> set[Value]:
    """A label's parameter or a select is borrowed, if all that reaches it is the caller's."""
    sources = incoming_values(kernel.body)
    pending: list[Value] = []
    loads: list[Value] = []
    for operation in operations:
        results = operation.end.parameters if operation.opcode is op.CALL else [operation.result]
        for result in results:
            if result is None or result.type != OWNER:
                continue
            if operation.opcode is op.SELECT:
                sources[result] = list(operation.operands[1:])
            elif operation.opcode is op.LOAD:
                loads.append(result)
            elif not operation.opcode.is_pure:
                pending.append(result)
    users: dict[Value, list[Value]] = {}
    for value, incoming in sources.items():
        for source in incoming if value.type == OWNER else ():
            users.setdefault(source, []).append(value)
    pending += [user for load in loads for user in users.get(load, ())]
    pending += _at_risk(kernel, loads)
    owned: set[Value] = set()
    while pending:
        if (value := pending.pop()) not in owned:
            owned.add(value)
            pending += users.get(value, ())
    return owned - set(kernel.end.parameters)


def _at_risk(kernel: KernelIR, loads: Sequence[Value]) -> list[Value]:
    """The loaded owners that may be overwritten in memory before their last use."""
    #: For each value, the loads whose memory it points into.
    behind: dict[Value, list[Value]] = {load: [load] for load in loads}
    loaded_at: dict[Value, int] = {}
    at_risk: list[Value] = []
    overwrites = 0

    def visit(region: Region) -> None:
        nonlocal overwrites
        for operation in region:
            is_loop, result = operation.opcode is op.LOOP, operation.result
            # A call may overwrite before it uses its operands, and so may an earlier iteration.
            inner = walk(operation.regions[0]) if is_loop else [operation]
            overwrites += any(each.opcode in _OVERWRITING for each in inner)
            used = list(
                dict.fromkeys(x for each in operation.operands for x in behind.get(each, ()))
            )
            at_risk.extend(load for load in used if loaded_at[load] != overwrites)
            if result is not None and result in behind:
                loaded_at[result] = overwrites
                behind[result] = [result, *used]
            elif result is not None and operation.opcode in (op.BORROW, op.OFFSET, op.SELECT):
                behind[result] = used
            for each in operation.regions:
                visit(each)

    if loads:
        visit(kernel.body)
    return at_risk
