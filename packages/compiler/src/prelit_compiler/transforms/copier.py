"""Copy regions into a kernel through the `simplifier`, and simplify their control flow too.

A branch on a constant keeps one arm, a block that nothing leaves early dissolves, and a label keeps
only the parameters on which its jumps differ. The passes that rebuild a kernel are subclasses that
treat some operations in their own way.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import (
    Constant,
    KernelIR,
    Label,
    Operation,
    Region,
    Value,
    identity_of,
    is_constant,
    walk,
)
from prelit_compiler.syntax.sites import Site
from prelit_compiler.transforms.if_conversion import convert_to_selects, is_cheap
from prelit_compiler.transforms.simplifier import Simplifier


class Renaming(NamedTuple):
    """What the values and labels of the original have become, and the call that led to it."""

    values: dict[Value, Value]
    labels: dict[Label, Label]
    call_site: Site | None = None

    def operands(self, operation: Operation) -> list[Value]:
        return [self.values.get(operand, operand) for operand in operation.operands]

    def site(self, operation: Operation) -> Site | None:
        if operation.site and self.call_site:
            return operation.site._replace(caller=self.call_site)
        return operation.site or self.call_site  # a kernel that is copied again keeps its callers


class Copier:
    def __init__(self, kernel: KernelIR, known_queries: Mapping[str, int]) -> None:
        self.simplifier = Simplifier(kernel, known_queries)
        self.ir = self.simplifier.ir
        self._jumps: dict[Label, list[Operation]] = {}

    def copy(self, region: Region, renaming: Renaming) -> None:
        for operation in region:
            self.ir.site = renaming.site(operation)
            if operation.opcode is op.CHECK_EXACT:
                self._keep_traceable(operation, region, renaming)
            operands = renaming.operands(operation)
            if operation.has_end:
                results = self.copy_construct(operation, operands, renaming)
                if results is None:
                    return
                renaming.values.update(zip(operation.end.parameters, results, strict=True))
            elif operation.opcode is op.JUMP:
                label = renaming.labels[operation.target]
                self._jumps.setdefault(label, []).append(self.ir.jump(label, operands))
            else:
                result = self.copy_plain(operation, operands, renaming)
                if operation.result and result:
                    renaming.values[operation.result] = result

    def _keep_traceable(self, check: Operation, region: Region, renaming: Renaming) -> None:
        """Copy a result that has folded to a constant but may have wrapped.

        Its check is dropped if only low bits are used, and the uses of a constant cannot be traced.
        """
        condition, value = renaming.operands(check)
        if isinstance(value, Constant) and not is_constant(condition, True):
            old = check.operands[1]
            # The copy is in scope for all later uses only if this region defines the original.
            if any(each.result is old for each in region):
                copy = self.simplifier.emit(op.BITCAST, value.type, [value], None)
                assert copy is not None
                renaming.values[old] = copy

    def copy_plain(self, old: Operation, operands: list[Value], renaming: Renaming) -> Value | None:
        """Copy an operation that is not control flow, and return its result."""
        result = old.result.type if old.result else None
        return self.simplifier.emit(old.opcode, result, operands, old.attribute)

    def copy_construct(
        self, old: Operation, operands: list[Value], renaming: Renaming
    ) -> list[Value] | None:
        """Return the construct's results, or None if nothing can run after it."""
        if old.opcode is op.CALL:
            return self.simplifier.call(old.callee, operands, old.attribute)
        if old.opcode is op.IF and isinstance(operands[0], Constant):
            then, otherwise = old.regions
            new, regions = self.ir.construct(op.BLOCK), [then if operands[0].value else otherwise]
        else:
            new, regions = self.ir.construct(old.opcode, operands), list(old.regions)
        renaming.labels[old.end] = new.end
        if old.opcode is op.LOOP:
            self.simplifier.forget_loads()  # a later part of the loop may write
            new.attribute = old.attribute
            new.head.parameters = [
                self.simplifier.new_parameter(x.type) for x in old.head.parameters
            ]
            renaming.labels[old.head] = new.head
            renaming.values.update(zip(old.head.parameters, new.head.parameters, strict=True))
        return self.fill(new, regions, renaming)

    def fill(
        self, construct: Operation, regions: Sequence[Region], renaming: Renaming
    ) -> list[Value] | None:
        """Copy regions into the construct that was appended last, and then simplify it."""
        ir, simplifier = self.ir, self.simplifier
        started, available = ir.count, len(simplifier.available)
        for region, copy in zip(regions, construct.regions, strict=True):
            is_handler = construct.opcode is op.TRY and region is regions[1]
            if is_handler and not any(x.opcode.can_fail for x in walk(construct.regions[0])):
                construct.opcode, construct.regions = op.BLOCK, construct.regions[:1]
                break
            simplifier.keep_available(available)
            with ir.inside(copy):
                self.copy(region, renaming)
        ir.site = construct.site
        jumps = self._jumps.pop(construct.end, [])
        falls_through = jumps == [region[-1] for region in construct.regions]
        if construct.opcode is op.BLOCK and (falls_through or not jumps):
            ir.region[-1:] = construct.regions[0]
            return list(ir.region.pop().operands) if falls_through else None
        simplifier.keep_available(available)
        if not jumps:
            ir.perform(op.UNREACHABLE)
            return None
        if construct.opcode is op.IF:
            if falls_through and all(map(is_cheap, construct.regions)):
                return convert_to_selects(simplifier, construct)
            for arm in construct.regions:
                if jumps == [arm[-1]]:
                    return self._move_after_branch(arm)
        return self._add_parameters(construct.end, jumps, started)

    def _move_after_branch(self, arm: Region) -> list[Value]:
        """The other arm of an `if` leaves, so this one can simply follow it."""
        *operations, jump = arm
        self.ir.region += operations
        results = list(jump.operands)
        arm[:], jump.operands = [jump], ()
        return results

    def _add_parameters(self, label: Label, jumps: list[Operation], started: int) -> list[Value]:
        """Add a parameter for each value that the jumps differ on, or that goes out of scope."""
        results, columns = [], []
        for column in zip(*(jump.operands for jump in jumps), strict=True):
            value = column[0]
            differ = len(set(map(identity_of, column))) > 1
            if differ or self.simplifier.is_defined_since(value, started):
                value = self.simplifier.new_parameter(value.type)
                label.parameters.append(value)
                columns.append(column)
            results.append(value)
        for position, jump in enumerate(jumps):
            jump.operands = [column[position] for column in columns]
        return results
