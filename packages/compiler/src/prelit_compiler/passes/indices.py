"""Drop the wrapping of indices that cannot be negative, and with it their cold paths.

Intervals are found in one forward walk. Being wrong about a bound that no real run can reach would
cost an IndexError, never memory safety, because the check that remains is unsigned.
"""

from __future__ import annotations

from prelit_compiler.ir.nodes import Constant, Kernel, Operation, Region, Value, integer_range

Interval = tuple[int, int]

_ITERATIONS: Interval = (0, 1 << 48)
_WORK_ITEMS: Interval = (0, 1 << 56)
_WITHIN_GROUP: Interval = (0, 1 << 16)
_SMALL_QUERIES = ("local_index", "group_size", "subgroup_lane")


def simplify_indices(kernel: Kernel, boundscheck: bool) -> None:
    simplifier = _Simplifier(boundscheck)
    simplifier.visit(kernel.prologue)
    simplifier.visit(kernel.body)


class _Simplifier:
    def __init__(self, boundscheck: bool) -> None:
        self._boundscheck = boundscheck
        self._intervals: dict[Value, Interval] = {}
        self._replaced: dict[Value, Value] = {}

    def visit(self, region: Region) -> None:
        for operation in region:
            operation.operands = [self._replaced.get(x, x) for x in operation.operands]
            if operation.opcode == "wrap_index":
                self._simplify(operation)
            elif operation.opcode == "loop" and operation.attribute == "counted":
                self._intervals[operation.head.parameters[0]] = _ITERATIONS
            for inner in operation.regions:
                self.visit(inner)
            result = operation.result
            if result and result.type.kind in "iu" and (interval := self._find(operation)):
                low, high = integer_range(result.type)
                if low <= interval[0] and interval[1] <= high:
                    self._intervals[result] = interval
        region[:] = [each for each in region if each.opcode != "check_index" or each.attribute]

    def _simplify(self, operation: Operation) -> None:
        index, size = operation.operands[:2]
        if not self._boundscheck:
            operation.attribute, operation.operands = None, [index, size]
        if operation.result and self._of(index)[0] >= 0:
            self._replaced[operation.result] = index
            operation.opcode, operation.result = "check_index", None
            if isinstance(size, Constant) and self._of(index)[1] < size.value:
                operation.attribute = None

    def _of(self, value: Value) -> Interval:
        if isinstance(value, Constant):
            return value.value, value.value
        return self._intervals.get(value) or integer_range(value.type)

    def _find(self, operation: Operation) -> Interval | None:
        opcode = operation.opcode
        if opcode == "query":
            return _WITHIN_GROUP if operation.attribute[0] in _SMALL_QUERIES else _WORK_ITEMS
        if not operation.operands or any(x.type.kind not in "biu" for x in operation.operands):
            return None
        *_, (a, b), (c, d) = [(0, 0), *map(self._of, operation.operands)]
        corners = a * c, a * d, b * c, b * d
        rules: dict[str, Interval | None] = {
            "convert": (c, d),
            "add": (a + c, b + d),
            "subtract": (a - d, b - c),
            "multiply": (min(corners), max(corners)),
            "minimum": (min(a, c), min(b, d)),
            "maximum": (max(a, c), max(b, d)),
            "select": (min(a, c), max(b, d)),
            "and": (0, d) if c >= 0 else (0, b) if a >= 0 else None,
            "modulo": (0, max(d - 1, 0)) if c >= 0 else None,
            "floor_divide": (0, b) if a >= 0 and c >= 0 else None,
            "shift_right": (0, b) if a >= 0 else None,
        }
        return rules.get(opcode)
