"""Find the local and private arrays that may be read before they are written, and so need zeros.

One walk keeps the *boxes* that are certainly written: an index on each axis, or the whole axis. A
loop over an axis makes it whole, and so does a barrier after each item has written its own element.
"""

from __future__ import annotations

from collections.abc import Hashable
from itertools import product

from prelit_compiler.analysis.accesses import MemoryAccesses, Product, Terms
from prelit_compiler.analysis.loops import exact_iterations
from prelit_compiler.analysis.pointers import Pointers
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import Builder
from prelit_compiler.ir.nodes import (
    FALSE,
    TRUE,
    Constant,
    KernelIR,
    Operation,
    Region,
    Value,
    element_bytes,
    identity_of,
    is_constant,
    walk,
)
from prelit_compiler.ir.scalars import GLOBAL, LOCAL

_WHOLE = "whole"

#: An allocation, which bytes of an element are meant, and an index for each axis.
Box = tuple[Operation, Hashable, tuple[Hashable, ...]]


def find_written_first(kernel: KernelIR, interleave: int) -> dict[Operation, Value]:
    """For each allocation, a value of the prologue: whether no read can see how it starts."""
    if kernel.uses_runtime:  # a callee may read it, or a failure may skip a write
        return {each: FALSE for each in walk(kernel.body) if each.opcode is op.ALLOCATE}
    finder = _Finder(kernel, interleave)
    finder.visit(kernel.body)
    return finder.is_written_first


class _Finder:
    def __init__(self, kernel: KernelIR, interleave: int) -> None:
        self.is_written_first: dict[Operation, Value] = {}
        self._kernel = kernel
        self._memory = MemoryAccesses(kernel, interleave=interleave)
        self._pointers: Pointers | None = None
        self._ir = Builder(kernel.prologue)
        #: Each box, with the launches in which it is written.
        self._written: dict[Box, Value] = {}
        self._conditions: set[tuple[Operation, object]] = set()
        #: The boxes that items have written at their own indices since the last barrier.
        self._unshared: list[Box] = []
        self._some_returned = False

    def visit(self, region: Region) -> None:
        for operation in region:
            if operation.opcode is op.ALLOCATE:
                self.is_written_first[operation] = TRUE
            elif operation.opcode in op.ACCESSES and operation.operands[0].type != GLOBAL:
                self._access(operation)
            elif operation.opcode is op.BARRIER:
                self._share()
            elif operation.opcode is op.JUMP:
                self._some_returned |= operation.target is self._kernel.end
            elif operation.opcode is op.LOOP:
                self._visit_loop(operation)
            else:
                for inner in operation.regions:
                    self._visit_inner(inner)

    def _visit_inner(self, region: Region) -> list[tuple[Box, Value]]:
        """Return what the region has written by its end. It may not run, so that is forgotten."""
        count = len(self._written)
        self.visit(region)
        return [self._written.popitem() for _ in range(len(self._written) - count)][::-1]

    def _visit_loop(self, loop: Operation) -> None:
        inside = loop.regions[0]
        if any(x.opcode is op.ALLOCATE for x in walk(inside)):  # it is made again after a return
            jumps = (x for x in walk(inside) if x.opcode is op.JUMP)
            self._some_returned |= any(jump.target is self._kernel.end for jump in jumps)
        trip_count = exact_iterations(loop)
        for (root, part, indices), condition in self._visit_inner(inside):
            if trip_count is not None and indices.count(loop.head.parameters[0]) == 1:
                axis = indices.index(loop.head.parameters[0])
                if self._is_length(trip_count, root.operands[axis]):
                    self._add((root, part, _with(indices, axis, _WHOLE)), condition)

    def _is_length(self, trip_count: Value, size: Value) -> bool:
        source = self._memory.definitions.get(trip_count)
        if source and source.opcode is op.MAXIMUM and is_constant(source.operands[1], 0):
            trip_count = source.operands[0]
        return identity_of(trip_count) == identity_of(size)

    def _access(self, operation: Operation) -> None:
        location = self._memory.location_of(operation.operands[0])
        if location is None:
            self._pointers = self._pointers or Pointers(self._kernel)
            for root in self._pointers.roots_of(operation.operands[0]):
                if operation.opcode is not op.STORE:
                    self.is_written_first[root] = FALSE
            return
        root, part = location.root, (_key(location.within), element_bytes(operation))
        indices = tuple(map(_key, location.indices))
        if operation.opcode is op.STORE:
            self._add((root, part, indices), TRUE)
            return
        boxes = ((root, part, x) for x in product(*((index, _WHOLE) for index in indices)))
        found = [self._written[box] for box in boxes if box in self._written]
        condition = TRUE if TRUE in found else next(iter(found), FALSE)
        if (root, identity_of(condition)) not in self._conditions:
            self._conditions.add((root, identity_of(condition)))
            both = self._ir.binary(op.AND, self.is_written_first[root], condition)
            self.is_written_first[root] = both

    def _add(self, box: Box, condition: Value) -> None:
        if box in self._written:
            return
        self._written[box] = condition
        root, part, indices = box
        if root.result is not None and root.result.type == LOCAL:
            self._unshared.append(box)
        for axis, size in enumerate(root.operands):
            if isinstance(size, Constant) and indices[axis] in (0, size.value - 1):
                rows = ((root, part, _with(indices, axis, n)) for n in range(size.value))
                if all(self._written.get(row) is condition for row in rows):
                    self._add((root, part, _with(indices, axis, _WHOLE)), condition)

    def _share(self) -> None:
        """After a barrier, what each item of a whole group wrote at its own index is written."""
        boxes, self._unshared = self._unshared, []
        for box in boxes:
            if box in self._written and not self._some_returned:
                self._share_box(box)

    def _share_box(self, box: Box) -> None:
        ir, (root, part, indices) = self._ir, box
        condition, used_axes = self._written[box], set()
        for position, index in enumerate(indices):
            source = self._memory.definitions.get(index) if isinstance(index, Value) else None
            if source and source.is_query("local_index"):
                axis = source.attribute.axis
                if axis in used_axes:
                    return
                used_axes.add(axis)
                size = ir.query("group_size", axis)
                covered = ir.binary(op.MULTIPLY, size, ir.query("group_count", axis))
                is_whole = ir.binary(op.EQUAL, covered, ir.query("range", axis))
                fits = ir.binary(op.LESS_EQUAL, root.operands[position], size)
                condition = ir.binary(op.AND, condition, ir.binary(op.AND, is_whole, fits))
                indices = _with(indices, position, _WHOLE)
            elif not isinstance(index, int | str):
                return
        self._add((root, part, indices), condition)


def _key(terms: Terms) -> Hashable:
    """An int if the sum is constant, and the value itself if there is only one."""
    constant = 0
    others = []
    for index, step in terms:
        if isinstance(index, Constant) and not step.factors:
            constant += index.value * step.constant
        else:
            others.append((identity_of(index), step))
    if len(others) == 1 and not constant:
        ((only, step),) = others
        if step == Product():
            return only
    return (constant, *others) if others else constant


def _with(indices: tuple[Hashable, ...], axis: int, index: Hashable) -> tuple[Hashable, ...]:
    return (*indices[:axis], index, *indices[axis + 1 :])
