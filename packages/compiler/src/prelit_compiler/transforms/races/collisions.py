"""Refuse a kernel in which two work-items are sure to meet, other than by indivisible updates.

The proof is an example: two items, and two accesses that they both reach, at one element. It is
looked for among a few items of an imagined launch. The prologue then works that one example out for
each real launch, so a launch in which it does not hold, such as one of a single item, still runs.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from prelit_compiler.analysis.accesses import Access, MemoryAccesses, PathCondition, Terms
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark
from prelit_compiler.ir.builder import Builder, integer
from prelit_compiler.ir.nodes import (
    FALSE,
    TRUE,
    Constant,
    Operation,
    Value,
    incoming_values,
    is_constant,
    walk,
)
from prelit_compiler.ir.scalars import INT64, LOCAL
from prelit_compiler.transforms.races.launch_tests import LaunchTests

#: The value of every size and every integer argument in the imagined launch.
_IMAGINED_SIZE = 64
#: The size of its work-groups, on each axis.
_IMAGINED_GROUP = 8
# The search gives up beyond these.
_MOST_ACCESSES, _MOST_AT_ONE_ELEMENT, _DEEPEST, _LONGEST_SLICE = 256, 8, 100, 400
_MOST_PERIODS = 4

#: An index on one axis: a size of the launch, a value of the prologue or None, and a distance.
Coordinate = tuple[str | Value | None, int]
Position = tuple[Coordinate, ...]


class _Item:
    """One work-item in the first iteration of each loop. What its indices do not tell is None."""

    def __init__(
        self,
        memory: MemoryAccesses,
        ir: Builder,
        position: Position,
        invariant: Callable[[Value], Value],
        size: Callable[[str, int], Value],
    ) -> None:
        self.position = position
        self._memory, self._ir, self._invariant, self._size = memory, ir, invariant, size
        self.index: list[Value] = []
        for axis, (origin, distance) in enumerate(position):
            start = size(origin, axis) if isinstance(origin, str) else origin and invariant(origin)
            self.index.append(ir.binary(op.ADD, start or 0, distance))
        self._values: dict[Value, Value | None] = {}
        self._reached: dict[PathCondition | None, Value] = {None: TRUE}

    def exists(self) -> Iterator[Value]:
        for axis, index in enumerate(self.index):
            yield self._ir.binary(op.LESS_EQUAL, 0, index)
            yield self._ir.binary(op.LESS, index, self._size("range", axis))

    def reaches(self, access: Access) -> Value:
        paths, path = [], access.path
        while path is not None and path not in self._reached:
            paths.append(path)
            path = path.outer
        for path in reversed(paths):
            holds = path.condition and self.value(path.condition)
            if holds and not path.holds:
                holds = self._ir.invert(holds)
            self._reached[path] = self._ir.binary(op.AND, self._reached[path.outer], holds or FALSE)
        return self._reached[access.path]

    def place(self, access: Access) -> list[Value] | None:
        """The element's indices, the bytes into it, and for local memory the group."""
        if access.location is None:
            return None
        sums = [self._sum(terms) for terms in (*access.location.indices, access.location.within)]
        if access.pointer.type == LOCAL:
            sums += [self._query("group_index", axis) for axis in range(len(self.index))]
        return [each for each in sums if each] if all(sums) else None

    def _sum(self, terms: Terms) -> Value | None:
        total: Value = integer(0)
        for index, step in terms:
            term: Value = integer(step.constant)
            for factor in map(self.value, (index, *step.factors)):
                if factor is None:
                    return None
                term = self._ir.binary(op.MULTIPLY, term, factor)
            total = self._ir.binary(op.ADD, total, term)
        return total

    def value(self, value: Value, depth: int = 0) -> Value | None:
        if self._memory.is_invariant(value):
            return self._invariant(value)
        if value not in self._values:
            is_feasible = value.type.kind in "biu" and depth < _DEEPEST
            self._values[value] = self._compute(value, depth + 1) if is_feasible else None
        return self._values[value]

    def _compute(self, value: Value, depth: int) -> Value | None:
        if value in self._memory.carried:
            loop, position = self._memory.carried[value]
            return self.value(loop.operands[position], depth)
        ir, source = self._ir, self._memory.definitions.get(value)
        if source is None or (not source.opcode.is_pure and source.opcode is not op.WRAP_INDEX):
            return None
        if source.opcode is op.QUERY:
            return self._query(*source.attribute)
        operands = [x for x in (self.value(each, depth) for each in source.operands) if x]
        if len(operands) < len(source.operands):
            return None
        if source.opcode is op.WRAP_INDEX:
            index, size = operands[:2]
            return ir.select(ir.binary(op.LESS, index, 0), ir.binary(op.ADD, index, size), index)
        return ir.emit(source.opcode, value.type, operands, source.attribute)

    def _query(self, name: str, axis: int) -> Value | None:
        if name == "global_index":
            return self.index[axis]
        opcode = {"local_index": op.MODULO, "group_index": op.FLOOR_DIVIDE}.get(name)
        if opcode is None:
            return None
        if is_constant(self.index[axis], 0):
            return self.index[axis]
        return self._ir.binary(opcode, self.index[axis], self._size("group_size", axis))


class _Visit(NamedTuple):
    item: _Item
    access: Access


def refuse_collisions(
    memory: MemoryAccesses, groups: list[list[Access]], launch: LaunchTests
) -> None:
    """Each of `groups` has the accesses to one array between two barriers."""
    used = {
        operand
        for operation in walk(memory.kernel.body)
        if (operation.opcode, operation.attribute) != (op.LOAD, Mark.UPDATE)
        for operand in operation.operands
    }
    for access in memory.accesses:
        is_in_loop = access.loop_start is not None
        if access.operation.opcode is op.ATOMIC and access.operation.result in used and is_in_loop:
            return  # it may be a lock, which orders the other accesses
    search = _Search(memory, launch)
    for group in groups:
        # An update is known by its store.
        accesses = [
            access
            for access in group
            if access.operation.opcode is not op.LOAD
            or (access.operation.attribute is not Mark.UPDATE and access.operation.result in used)
        ]
        if any(_kind(access) in ("reads", "writes") for access in accesses):
            search.refuse_example(accesses[:_MOST_ACCESSES])


def _kind(access: Access) -> str:
    if access.operation.attribute is Mark.UPDATE:
        return "updates"
    return {op.LOAD: "reads", op.STORE: "writes"}.get(access.operation.opcode, "atomically updates")


def _periods(memory: MemoryAccesses) -> list[Coordinate]:
    """Where indices such as `i % n` and `i & 15` come round to their first value."""
    found: dict[Coordinate, None] = {}
    for value, operation in memory.definitions.items():
        if value.type != INT64 or memory.is_invariant(value):
            continue
        if operation.opcode in (op.MODULO, op.AND):
            size, distance = operation.operands[1], int(operation.opcode is op.AND)
            if isinstance(size, Constant) and 0 < size.value < 1 << 32:
                found[None, size.value + distance] = None
            elif size in memory.invariants:
                found[size, distance] = None
    return list(found)[:_MOST_PERIODS]


def _positions(rank: int, periods: Sequence[Coordinate]) -> list[Position]:
    """Neighbours near the start, where a stencil's margin ends, and then items further away."""
    found: list[Position] = []
    for start in range(5 if rank == 1 else 3):
        corner: list[Coordinate] = [(None, start)] * rank
        found.append(tuple(corner))
        found += [(*corner[:n], (None, start + 1), *corner[n + 1 :]) for n in reversed(range(rank))]
    origin = found[0]
    # Only the first example is kept, and a period that is an argument is seldom within the range.
    constants = [(size, distance) for size, distance in periods if size is None]
    others = [(size, distance) for size, distance in periods if size is not None]
    for far in (*constants, ("group_size", 0), ("range", -1), *others):
        found += [(*origin[:axis], far, *origin[axis + 1 :]) for axis in range(rank)]
    return list(dict.fromkeys(found))


def _imagined_size(name: str, axis: int = 0) -> Constant:
    sizes = {"group_size": _IMAGINED_GROUP, "group_count": _IMAGINED_SIZE // _IMAGINED_GROUP}
    return integer(sizes.get(name, _IMAGINED_SIZE))


def _imagined(operation: Operation) -> int:
    return (
        int(_imagined_size(operation.attribute.name).value)
        if operation.opcode is op.QUERY
        else _IMAGINED_SIZE
    )


class _Search:
    def __init__(self, memory: MemoryAccesses, launch: LaunchTests) -> None:
        self._memory, self._launch = memory, launch
        self._accesses = {access.operation.result: access for access in memory.accesses}
        self._incoming = incoming_values(memory.kernel.body)
        self._scratch = Builder([])
        known = launch.evaluate(_imagined)
        self._items = [
            _Item(memory, self._scratch, position, lambda x: known.get(x, x), _imagined_size)
            for position in _positions(launch.rank, _periods(memory))
        ]

    def refuse_example(self, accesses: Sequence[Access]) -> None:
        visits: dict[tuple[int, ...], list[_Visit]] = {}
        for item in self._items:
            written = set()
            for access in accesses:
                place = _numbers(item.place(access))
                if place is None or not is_constant(item.reaches(access), True):
                    continue
                if _kind(access) == "writes":
                    written.add(place)
                elif _kind(access) == "reads" and place in written:
                    continue  # it gets its own value, unless the writes themselves collide
                visit, earlier = _Visit(item, access), visits.setdefault(place, [])
                for other in earlier:
                    pair = sorted((other, visit), key=lambda x: _kind(x.access) == "reads")
                    if other.item is not item and is_constant(
                        self._harm(self._scratch, *pair), True
                    ):
                        return self._refuse(*pair)
                if len(earlier) < _MOST_AT_ONE_ELEMENT or _kind(access) != "reads":
                    earlier.append(visit)
                    del earlier[2 * _MOST_AT_ONE_ELEMENT :]

    def _harm(self, ir: Builder, writer: _Visit, other: _Visit) -> Value:
        """Whether the order of two visits to one element matters."""
        kinds = {_kind(writer.access), _kind(other.access)}
        if "writes" not in kinds:  # a loop of `atomic_cas` may well start with a plain read
            return TRUE if kinds == {"updates", "reads"} else FALSE
        if kinds == {"writes"}:
            return self._values_differ(ir, writer, other)
        if "reads" in kinds and (source := self._accesses.get(writer.access.operation.operands[1])):
            # In `a[i] = a[0]`, item 0 writes back what is there.
            places = writer.item.place(source), writer.item.place(writer.access)
            roots = {x.location and x.location.root for x in (source, writer.access)}
            if len(roots) == 1:
                return _differ(ir, *places) if places[0] and places[1] else FALSE
        return TRUE

    def _values_differ(self, ir: Builder, first: _Visit, second: _Visit) -> Value:
        """Whether the stored values differ, or come from integers that do, as `x[i]` from `i`."""
        one, other = (visit.access.operation.operands[1] for visit in (first, second))
        # In `d[i, j] = d[j, i] = distance(i, j)`, two items may well compute the same number.
        is_mirrored = set(first.item.position) == set(second.item.position)
        if one is not other or (is_mirrored and first.access is not second.access):
            ours, theirs = first.item.value(one), second.item.value(other)
            if ours is None or theirs is None or one.type != other.type:
                return FALSE
            if one.type.kind == "f":
                numbers = _numbers([ours, theirs])
                return TRUE if numbers and abs(numbers[0] - numbers[1]) > 0 else FALSE
            return ir.binary(op.NOT_EQUAL, ours, theirs)
        differ: Value = FALSE
        pending = [one]
        seen: set[Value] = set()
        while pending and len(seen) < _LONGEST_SLICE:
            value = pending.pop()
            if self._memory.is_invariant(value) or value in seen:
                continue
            seen.add(value)
            ours, theirs = first.item.value(value), second.item.value(value)
            source = self._memory.definitions.get(value)
            if ours and theirs:
                differ = ir.binary(op.OR, differ, ir.binary(op.NOT_EQUAL, ours, theirs))
            if source is None:
                pending += self._incoming.get(value, ())
            elif not ours and source.opcode not in (op.SUBGROUP, op.ATOMIC):
                pending += source.operands
        return differ

    def _refuse(self, *example: _Visit) -> None:
        launch = self._launch
        first, second = (
            _Visit(
                _Item(self._memory, launch, x.item.position, lambda y: y, launch.query), x.access
            )
            for x in example
        )
        places = first.item.place(first.access), second.item.place(second.access)
        collide = launch.all(
            [
                *first.item.exists(),
                *second.item.exists(),
                _differ(launch, first.item.index, second.item.index),
                first.item.reaches(first.access),
                second.item.reaches(second.access),
                launch.invert(_differ(launch, *places)),
                self._harm(launch, first, second),
                *self._in_bounds(first.access, places[0]),  # else the error is an IndexError
            ]
        )
        site, other_site = first.access.operation.site, second.access.operation.site
        problem = f"work-items collide: {_describe(first)}, and {_describe(second)} at that element"
        related = [(other_site, f"the other {_kind(second.access)} it here")] if other_site else []
        launch.require(launch.invert(collide), site, problem, _cure(*example), related)

    def _in_bounds(self, access: Access, place: Sequence[Value] | None) -> Iterator[Value]:
        layout = access.location and self._memory.layout(access.location.root)
        assert layout is not None and place is not None
        for index, size in zip(place, layout.shape, strict=False):
            yield self._launch.binary(op.LESS_EQUAL, 0, index)
            yield self._launch.binary(op.LESS, index, size)


def _numbers(values: Sequence[Value] | None) -> tuple[int, ...] | None:
    if values is None:
        return None
    numbers = tuple(value.value for value in values if isinstance(value, Constant))
    return numbers if len(numbers) == len(values) else None


def _differ(ir: Builder, first: Sequence[Value] | None, second: Sequence[Value] | None) -> Value:
    assert first is not None and second is not None
    differ: Value = FALSE
    for one, other in zip(first, second, strict=True):
        if one is not other:
            differ = ir.binary(op.OR, differ, ir.binary(op.NOT_EQUAL, one, other))
    return differ


def _describe(visit: _Visit) -> str:
    names: dict[object, str] = {"group_size": "workgroup_size", "range": "last"}
    parts = [names.get(origin, "n") if origin else str(n) for origin, n in visit.item.position]
    item = f"item {parts[0]}" if len(parts) == 1 else f"item ({', '.join(parts)})"
    item = {
        "item last": "the last item",
        "item workgroup_size": "the next group's first",
        "item n": "a later item",
    }.get(item, item)
    site = visit.access.operation.site
    node = getattr(site.node, "target", site.node) if site else None
    subject = f"`{ast.unparse(node)}`" if isinstance(node, ast.expr) else "an array"
    return f"{item} {_kind(visit.access)} {subject}"


def _cure(writer: _Visit, other: _Visit) -> str:
    kinds = {_kind(writer.access), _kind(other.access)}
    if kinds == {"writes"}:
        return "give each item its own element, or let one item write, as under `if i == 0`"
    if kinds == {"writes", "reads"} and writer.access.pointer is other.access.pointer:
        return (
            "write it as `a[k] += v`, which is indivisible, or use an atomic such as atomic_max()"
        )
    if kinds == {"updates", "reads"} and writer.access.pointer is other.access.pointer:
        later = "after a barrier()" if writer.access.pointer.type == LOCAL else "in a later launch"
        return f"read the total {later}; to take a number from a counter, use atomic_add()'s result"
    if writer.access.pointer.type == LOCAL:
        return "put a barrier() between the two"
    if "reads" not in kinds:
        return "do the plain access in a launch of its own"
    return "read one array and write another; if order matters, loop in a @prelit.function"
