"""List a kernel's accesses to memory: which element each touches, and under which conditions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Input
from prelit_compiler.ir.nodes import Constant, KernelIR, Label, Operation, Region, Value
from prelit_compiler.ir.scalars import INT64, PRIVATE

#: Repeated squaring would double the factors of a product at each step.
_MOST_FACTORS = 64


class PathCondition:
    """A condition on the way to an access, after those of `outer`. None stands for any other."""

    def __init__(self, condition: Value | None, holds: bool, outer: PathCondition | None) -> None:
        self.condition = condition
        self.holds = holds
        self.outer = outer


class Product(NamedTuple):
    """A constant times some values."""

    constant: int = 1
    factors: tuple[Value, ...] = ()

    def times(self, other: Product) -> Product:
        return Product(self.constant * other.constant, self.factors + other.factors)

    def over(self, divisor: Product) -> Product | None:
        """The quotient, if the divisor is one of this product's parts."""
        if not divisor.constant or self.constant % divisor.constant:
            return None
        left = list(self.factors)
        for factor in divisor.factors:
            if factor not in left:
                return None
            left.remove(factor)
        return Product(self.constant // divisor.constant, tuple(left))


class Term(NamedTuple):
    value: Value
    step: Product


#: A sum of indices, each times a step. A slice adds its start, and may have a step other than 1.
Terms = list[Term]


class ArrayLayout(NamedTuple):
    """A whole array: an argument, a captured array or an allocation."""

    element_size: int
    shape: Sequence[Value]
    strides: Sequence[Product]


class Location(NamedTuple):
    """A place in the whole array that `root` defines, whatever view it was reached through."""

    root: Operation
    indices: list[Terms]
    #: The bytes from the element's start, to a field or to an imaginary part.
    within: Terms


class Access:
    """Accesses of one `phase` have no barrier between them, in the first iteration of each loop.

    Those of different `epoch`s always have one.
    """

    def __init__(
        self, operation: Operation, memory: MemoryAccesses, path: PathCondition | None
    ) -> None:
        self.operation = operation
        self.pointer = operation.operands[0]
        self.path = path
        self.number = len(memory.accesses)
        self.phase, self.epoch = memory.phases, memory.epochs
        #: The number of the first access in its outermost loop, or None outside loops.
        self.loop_start = memory.loop_start
        self._memory = memory

    @cached_property
    def location(self) -> Location | None:
        """None if the array depends on the path that was taken."""
        return self._memory.location_of(self.pointer)


class MemoryAccesses:
    """`interleave` is the number of items whose private arrays alternate in memory."""

    def __init__(self, kernel: KernelIR, interleave: int = 1) -> None:
        self.kernel = kernel
        self.accesses: list[Access] = []
        self.definitions = {x.result: x for x in kernel.prologue if x.result is not None}
        self.invariants = set(self.definitions)
        #: For each parameter of a loop's head, the loop and the parameter's position.
        self.carried: dict[Value, tuple[Operation, int]] = {}
        self.phases = self.epochs = 0
        self.loop_start: int | None = None
        self._interleave = interleave
        self._inputs = {x.attribute: x for x in kernel.prologue if x.opcode is op.INPUT}
        self._layouts: dict[Operation, ArrayLayout | None] = {}
        self._visit(kernel.body, None)

    def is_invariant(self, value: Value) -> bool:
        return isinstance(value, Constant) or value in self.invariants

    def _visit(self, region: Region, path: PathCondition | None) -> set[Label]:
        """Return the labels that the region jumps to."""
        targets: set[Label] = set()
        for operation in region:
            if operation.result is not None:
                self.definitions[operation.result] = operation
            if operation.opcode in op.ACCESSES:
                self.accesses.append(Access(operation, self, path))
            elif operation.opcode is op.BARRIER:
                self.phases += 1
                self.epochs += region is self.kernel.body
            elif operation.opcode is op.JUMP:
                targets.add(operation.target)
            elif operation.regions:
                exits, path = self._visit_construct(operation, path)
                targets |= exits
        return targets

    def _visit_construct(
        self, construct: Operation, path: PathCondition | None
    ) -> tuple[set[Label], PathCondition | None]:
        """Return the outer labels that it jumps to, and the path condition of what follows it."""
        if construct.opcode is op.IF:
            paths = [PathCondition(construct.operands[0], holds, path) for holds in (True, False)]
            arms = list(map(self._visit, construct.regions, paths))
            exits = (arms[0] | arms[1]) - {construct.end}
            staying = [number for number, arm in enumerate(arms) if construct.end in arm]
            if len(staying) == 1:
                path = paths[staying[0]]
            may_leave = any(len(arms[number]) > 1 for number in staying)
        else:
            is_loop = construct.opcode is op.LOOP
            exits = (
                self._visit_loop(construct, path)
                if is_loop
                else self._visit(construct.regions[0], path)
            ) - {construct.end}
            may_leave = bool(exits)
        return exits, PathCondition(None, True, path) if may_leave else path

    def _visit_loop(self, loop: Operation, path: PathCondition | None) -> set[Label]:
        self.carried.update({x: (loop, n) for n, x in enumerate(loop.head.parameters)})
        outer_start, phases = self.loop_start, self.phases
        if outer_start is None:
            self.loop_start = len(self.accesses)
        targets = self._visit(loop.regions[0], path)
        self.loop_start = outer_start
        self.phases += self.phases > phases  # for the barriers of the later iterations
        return targets - {loop.head}

    def location_of(self, pointer: Value) -> Location | None:
        offsets = []
        while (root := self.definitions.get(pointer)) and root.opcode is op.OFFSET:
            pointer, *offset = root.operands
            offsets.append(offset)
        if root is None or (layout := self.layout(root)) is None:
            return None
        location = Location(root, [[] for _ in layout.shape], [])
        for index, stride in reversed(offsets):
            # A step that makes one axis's stride a multiple of another's leaves a single element
            # on it. Its index is then 0, and may count for either.
            product = self._product(stride)
            for terms, whole in zip(location.indices, layout.strides, strict=True):
                if (step := product.over(whole)) is not None:
                    terms.append(Term(index, step))
                    break
            else:
                location.within.append(Term(index, product))
        return location

    def layout(self, root: Operation) -> ArrayLayout | None:
        if root not in self._layouts:
            self._layouts[root] = self._find_layout(root)
        return self._layouts[root]

    def _find_layout(self, root: Operation) -> ArrayLayout | None:
        if root.opcode is op.ALLOCATE:
            strides = [Product(root.attribute * self._interleave_of(root))]
            for size in reversed(root.operands[1:]):
                strides.insert(0, strides[0].times(self._product(size)))
            return ArrayLayout(root.attribute, root.operands, strides[: len(root.operands)])
        if root.opcode is not op.INPUT or (array := self.kernel.argument_of(root)).kind != "array":
            return None
        shape = [self._leaf(root, leaf) for leaf in array.shape_leaves]
        strides = [Product(1, (self._leaf(root, leaf),)) for leaf in array.stride_leaves]
        if array.is_contiguous and array.rank:
            strides[-1] = Product(array.element_size)
        return ArrayLayout(array.element_size, shape, strides)

    def _interleave_of(self, allocation: Operation) -> int:
        is_private = allocation.result is not None and allocation.result.type == PRIVATE
        return self._interleave if is_private else 1

    def _leaf(self, array: Operation, leaf: int) -> Value:
        """A size or stride of an argument. It is added to the prologue if it is not there yet."""
        attribute = Input(array.attribute.argument, leaf)
        if attribute not in self._inputs:
            value = Value(INT64)
            operation = Operation(op.INPUT, (), value, attribute)
            self.kernel.prologue.append(operation)
            self._inputs[attribute] = self.definitions[value] = operation
            self.invariants.add(value)
        result = self._inputs[attribute].result
        assert result is not None
        return result

    def _product(self, value: Value) -> Product:
        product, pending, room = Product(), [value], _MOST_FACTORS
        while pending:
            value = pending.pop()
            definition = self.definitions.get(value)
            if isinstance(value, Constant):
                product = product.times(Product(value.value))
            elif definition and definition.opcode is op.MULTIPLY and room:
                room -= 1
                pending += definition.operands
            else:
                product = product.times(Product(1, (value,)))
        return product
