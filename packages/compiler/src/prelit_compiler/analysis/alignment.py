"""Find a power of two that divides each pointer. The fields of a packed structure may lie anywhere,
and a GPU faults on an access that is less aligned than it was told."""

from __future__ import annotations

from collections.abc import Sequence

from prelit_abi.device_layout import alignment_of
from prelit_cache.edges import Edge
from prelit_compiler.ir.nodes import Constant, Kernel, Operation, Value, incoming_values, walk

_LARGEST = 8


class Alignments:
    def __init__(self, kernel: Kernel, edges: Sequence[Edge]) -> None:
        self._edges = edges
        self._known: dict[Value, int] = {}
        incoming = incoming_values(kernel.body)
        operations = [*kernel.prologue, *walk(kernel.body)]
        before = None
        while before != self._known:  # factors only ever shrink, so this ends
            before = dict(self._known)
            for operation in operations:
                if operation.result is not None:
                    self._known[operation.result] = min(self._derive(operation), _LARGEST)
            for parameter, values in incoming.items():
                self._known[parameter] = min(map(self.of, values))

    def of(self, value: Value) -> int:
        if isinstance(value, Constant):
            is_number = value.type.kind in "iu" and value.value
            return min(value.value & -value.value, _LARGEST) if is_number else _LARGEST
        return self._known.get(value, _LARGEST)

    def _derive(self, operation: Operation) -> int:
        opcode, factors = operation.opcode, list(map(self.of, operation.operands))
        if opcode == "input":
            return self._of_input(*operation.attribute)
        if opcode == "offset":
            return min(factors[0], factors[1] * factors[2])
        if opcode == "multiply":
            return factors[0] * factors[1]
        if opcode in ("add", "subtract", "negate", "select"):
            return min(factors[-2:])
        return _LARGEST if opcode == "allocate" else 1

    def _of_input(self, edge: int, leaf: int) -> int:
        kind, *details = self._edges[edge][-1]
        if kind == "array" and not 1 <= leaf <= details[1]:  # its address, or a stride
            return alignment_of(details[0])
        return _LARGEST if kind == "struct" else 1
