"""Find what one turn of a parallel loop does to memory that the other turns can reach too.

Each value gets flags that say what shared memory it may point into. They flow through operations,
labels and the heap without regard to order. A callee is visited once for each set of flags on its
parameters, so that `append` on a turn's own list is told from `append` on a shared one.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark
from prelit_compiler.ir.nodes import Constant, FunctionIR, KernelIR, Operation, Value, walk
from prelit_compiler.ir.scalars import GLOBAL, INT64, OWNER, Scalar
from prelit_compiler.syntax.sites import Site

#: The elements of an array; a container, instance or generator; and any block that one leads to.
ELEMENTS, OBJECT, PART = 1, 2, 4
_BLOCKS = OBJECT | PART
#: C's functions that write through their first argument. The first two copy from their second.
_COPYING = "memcpy", "memmove"
_WRITING = (*_COPYING, "memset", "PyMem_RawRealloc")
#: Their result may be the address that any of their operands is.
_PASSING = op.BITCAST, op.ADOPT, op.SELECT, op.ADD, op.SUBTRACT, op.NEGATE

Flags = dict[Value, int]


def flags_of_shared(scalar: Scalar) -> int:
    """Those of a value from outside the loop, of which nothing more is known."""
    return 0 if scalar.kind != "p" else ELEMENTS if scalar == GLOBAL else OBJECT


def is_update(operation: Operation) -> bool:
    is_marked_load = operation.opcode is op.LOAD and operation.attribute is Mark.UPDATE
    return is_marked_load or operation.opcode in (op.ATOMIC, op.CHANGE_ARRAY)


class Sharing:
    """If `is_nested`, the items of a shared container may be containers or instances themselves."""

    def __init__(self, turn: FunctionIR, given: Mapping[Value, int], is_nested: bool) -> None:
        self._given, self._escaping = given, OBJECT | ELEMENTS | (PART if is_nested else 0)
        #: By their type, the flags of the pointers that the turn has stored in its own blocks.
        self._stored: dict[Scalar, int] = {}
        self._visits: dict[tuple[FunctionIR, tuple[int, ...]], Flags] = {}
        #: The functions that update shared elements, themselves or through calls.
        self.updating: set[FunctionIR] = set()
        #: The places in users' code that change a shared block.
        self.changes: list[Site | None] = []
        self._has_grown = True
        while self._has_grown:
            self._has_grown, self._seen = False, set[object]()
            self.flags = self._visit(turn, tuple(given.get(x, 0) for x in turn.parameters), None)

    def _visit(self, function: FunctionIR, given: tuple[int, ...], site: Site | None) -> Flags:
        key = function, given
        flags = self._visits.setdefault(key, dict(zip(function.parameters, given, strict=True)))
        if key not in self._seen:
            self._seen.add(key)
            if function.is_generator and flags[function.parameters[0]]:
                self.changes.append(site)
            prologue = function.prologue if isinstance(function, KernelIR) else ()
            for operation in (*prologue, *walk(function.body)):
                self._follow(function, operation, flags, operation.site or site)
        return flags

    def _add(self, flags: Flags, values: Iterable[Value], added: Iterable[int]) -> None:
        for value, more in zip(values, added, strict=True):
            if more & ~flags.get(value, 0):
                flags[value], self._has_grown = flags.get(value, 0) | more, True

    def _follow(
        self, function: FunctionIR, operation: Operation, flags: Flags, site: Site | None
    ) -> None:
        opcode, given = operation.opcode, [flags.get(x, 0) for x in operation.operands]
        if opcode in op.TRANSFERS:
            self._add(flags, operation.destination.parameters, given)
        elif opcode is op.YIELD:
            self._add(flags, function.end.parameters, given)
        elif opcode is op.CALL:
            callee = operation.callee
            changes = len(self.changes)
            inner = self._visit(callee, tuple(given), site)
            if callee.is_thread_safe:
                del self.changes[changes:]
            if callee.keeps_order:
                self.changes.append(site)
            results = [inner.get(result, 0) for result in callee.end.parameters]
            self._add(flags, operation.end.parameters, results)
            if callee in self.updating:
                self._note_update(function)
        elif opcode is op.STORE:
            self._write(given[0], operation.operands[1].type, given[1], site)
        elif is_update(operation):
            if given[0] & ELEMENTS:
                self._note_update(function)
        else:
            if opcode is op.FOREIGN:
                self._call_c(operation, given, site)
            if operation.result is not None:
                self._add(flags, [operation.result], [self._result(operation, given)])

    def _note_update(self, function: FunctionIR) -> None:
        self._has_grown |= function not in self.updating
        self.updating.add(function)

    def _write(self, place: int, scalar: Scalar, value: int, site: Site | None) -> None:
        if place & _BLOCKS:
            self.changes.append(site)
        elif scalar.kind == "p" and value & self._escaping & ~self._stored.get(scalar, 0):
            self._stored[scalar] = self._stored.get(scalar, 0) | value & self._escaping
            self._has_grown = True

    def _call_c(self, call: Operation, given: list[int], site: Site | None) -> None:
        """Python's functions hold the GIL. One without a name may write through any pointer."""
        if call.attribute in _WRITING:
            copies_items = call.attribute in _COPYING and given[1] & _BLOCKS
            self._write(given[0], OWNER, PART if copies_items else 0, site)
            self._write(0, GLOBAL, ELEMENTS if copies_items else 0, site)
        elif call.attribute is None:
            for operand, flags in zip(call.operands[1:], given[1:], strict=True):
                self._write(flags if operand.type.kind == "p" else 0, INT64, 0, site)

    def _result(self, operation: Operation, given: list[int]) -> int:
        assert operation.result is not None
        opcode, scalar = operation.opcode, operation.result.type
        if scalar.kind != "p" and scalar != INT64:
            return 0
        if opcode is op.INPUT:
            return self._given.get(operation.result, flags_of_shared(scalar))
        if opcode in (op.LOAD, op.TAKE):
            loaded = (ELEMENTS if scalar == GLOBAL else PART) if given[0] & _BLOCKS else 0
            return loaded | self._stored.get(scalar, 0)
        if opcode is op.BORROW:
            return given[isinstance(operation.operands[0], Constant)]
        if opcode is op.OFFSET:
            return given[0]
        flags = 0
        for each in given if opcode in _PASSING else ():
            flags |= each
        return flags
