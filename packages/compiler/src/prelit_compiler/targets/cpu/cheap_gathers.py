"""Find the gathers and scatters that cost less than others do; `scattered` lowers them."""

from __future__ import annotations

from collections.abc import Iterator

from prelit_compiler.analysis.loops import iteration_steps
from prelit_compiler.analysis.uniformity import Uniformity
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark
from prelit_compiler.ir.nodes import Operation, Region, Value, element_bytes, walk


class CheapGathers:
    def __init__(self, body: Region, uniformity: Uniformity) -> None:
        self._uniformity = uniformity
        self._strided_pointers: set[Value | None] = set()
        #: By a pointer, the one that it is a fixed distance from in every lane.
        self._rows: dict[Value | None, Value] = {}
        operations = list(walk(body))
        for offset in operations:
            if offset.opcode is op.OFFSET:
                self._follow(offset)
        #: The accesses of a whole vector whose lanes are a fixed distance apart.
        self.strided = {x for x in steady(body, uniformity) if self._is_strided(x)}
        #: By a loop, the gathers that load the same in each of its iterations.
        self.repeated = {x: self._repeated(x) for x in operations if x.opcode is op.LOOP}
        #: By each gather that shares its rows with others of its region, the first of them.
        self.columns: dict[Operation, Operation] = {}
        others = self.strided.union(*self.repeated.values())
        for region in body, *(inner for x in operations for inner in x.regions):
            by_row: dict[Value, list[Operation]] = {}
            for load in region:
                if load.opcode is op.LOAD and self._is_scattered(load) and load not in others:
                    by_row.setdefault(self._row_of(load.operands[0]), []).append(load)
            for loads in by_row.values():
                self.columns |= dict.fromkeys(loads if len(loads) > 1 else (), loads[0])

    def _follow(self, offset: Operation) -> None:
        pointer, index, size = offset.operands
        step = self._uniformity.step
        if step(index) is None or step(size) != 0:
            return
        if step(pointer) is not None or pointer in self._strided_pointers:
            self._strided_pointers.add(offset.result)
        elif step(index) == 0:
            self._rows[offset.result] = self._row_of(pointer)

    def _row_of(self, pointer: Value) -> Value:
        return self._rows.get(pointer, pointer)

    def _is_scattered(self, access: Operation) -> bool:
        if access.opcode not in (op.LOAD, op.STORE):
            return False
        return self._uniformity.step(access.operands[0]) not in (0, element_bytes(access))

    def _is_strided(self, access: Operation) -> bool:
        return self._is_scattered(access) and access.operands[0] in self._strided_pointers

    def _repeated(self, loop: Operation) -> list[Operation]:
        body = loop.regions[0]
        if loop.attribute is not Mark.COUNTED or any(
            x.opcode.writes or x.opcode.is_convergent or x.opcode is op.LOOP for x in walk(body)
        ):
            return []
        steps = iteration_steps(loop)
        loads = (x for x in in_each_iteration(body, self._uniformity) if x.opcode is op.LOAD)
        return [x for x in loads if self._is_scattered(x) and steps.get(x.operands[0], 0) == 0]


def parts_lanes(operation: Operation, uniformity: Uniformity) -> bool:
    return bool(operation.regions) and (
        uniformity.is_varying_branch(operation) or operation.end in uniformity.divergent
    )


def steady(region: Region, uniformity: Uniformity) -> Iterator[Operation]:
    """The operations that all the lanes which enter a region run."""
    for operation in region:
        if operation in uniformity.escaped:
            return
        yield operation
        if not parts_lanes(operation, uniformity):
            for inner in operation.regions:
                yield from steady(inner, uniformity)


def in_each_iteration(region: Region, uniformity: Uniformity) -> Iterator[Operation]:
    """The operations of a loop's own iterations that no lane skips and then comes back to."""
    for operation in region:
        yield operation
        if operation.opcode is not op.LOOP and not parts_lanes(operation, uniformity):
            for inner in operation.regions:
                yield from in_each_iteration(inner, uniformity)
