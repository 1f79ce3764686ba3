"""Test at the launch whether arrays share memory, with each other or between their own elements."""

from __future__ import annotations

from itertools import permutations

from prelit_compiler.analysis.accesses import ArrayLayout, MemoryAccesses, Product
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import TRUE, Operation, Value
from prelit_compiler.ir.scalars import INT64
from prelit_compiler.transforms.races.launch_tests import LaunchTests
from prelit_compiler.transforms.races.polynomials import ONE, polynomial
from prelit_compiler.transforms.races.symbols import Digit, Symbols


def has_own_elements(memory: MemoryAccesses, launch: LaunchTests, root: Operation) -> Value:
    """Whether no two elements share a byte, as they do along a stride of 0."""
    layout = memory.layout(root)
    if layout is None or root.opcode is not op.INPUT:
        return TRUE
    symbols, digits = Symbols(launch, may_wrap=False), []
    run = polynomial(layout.element_size)  # the bytes that lie side by side
    for size, stride in zip(layout.shape, layout.strides, strict=True):
        if stride.factors:
            distance = symbols.fixed(_magnitude(launch, _stride(stride)), never_negative=True)
            digits.append(Digit(distance, symbols.fixed(size) - 1))
        else:
            run *= symbols.fixed(size)
    result = symbols.are_decodable([Digit(ONE, run - 1), *digits])
    for size in layout.shape:  # an empty array's strides may be anything
        result = launch.binary(op.OR, result, launch.binary(op.EQUAL, size, 0))
    return result


def lie_apart(
    memory: MemoryAccesses, launch: LaunchTests, first: Operation, second: Operation
) -> Value:
    layouts = memory.layout(first), memory.layout(second)
    if layouts[0] is None or layouts[1] is None:  # a structured scalar, which no kernel writes
        return TRUE
    starts = [launch.input(INT64, root.attribute.argument, 0) for root in (first, second)]
    low, high = _extent(launch, starts[0], layouts[0])
    other_low, other_high = _extent(launch, starts[1], layouts[1])
    below, above = (
        launch.binary(op.LESS_EQUAL, *x) for x in ((high, other_low), (other_high, low))
    )
    apart = launch.binary(op.OR, below, above)
    if all(x and len(x.strides) == 1 and x.strides[0].factors for x in layouts):
        arrays = (layouts[0], starts[0]), (layouts[1], starts[1])
        for (one, start), (other, other_start) in permutations(arrays):
            gap = launch.binary(op.SUBTRACT, other_start, start)
            apart = launch.binary(op.OR, apart, _alternate(launch, one, other, gap))
    return apart


def _alternate(launch: LaunchTests, first: ArrayLayout, second: ArrayLayout, gap: Value) -> Value:
    """Whether two arrays of one axis take turns in memory, as the columns of a table do."""
    stride, other_stride = _stride(first.strides[0]), _stride(second.strides[0])
    room = launch.binary(op.SUBTRACT, _magnitude(launch, stride), second.element_size)
    return launch.all(
        [
            launch.binary(op.EQUAL, stride, other_stride),
            launch.binary(op.LESS_EQUAL, first.element_size, gap),
            launch.binary(op.LESS_EQUAL, gap, room),
        ]
    )


def _extent(launch: LaunchTests, start: Value, layout: ArrayLayout) -> tuple[Value, Value]:
    """An array's lowest address, and the one after its highest."""
    low, high = start, launch.binary(op.ADD, start, layout.element_size)
    for size, stride in zip(layout.shape, layout.strides, strict=True):
        reach = launch.binary(op.MULTIPLY, launch.binary(op.SUBTRACT, size, 1), _stride(stride))
        if stride.factors:
            low = launch.binary(op.ADD, low, launch.binary(op.MINIMUM, reach, 0))
            reach = launch.binary(op.MAXIMUM, reach, 0)
        high = launch.binary(op.ADD, high, reach)
    return low, high


def _stride(stride: Product) -> Value:
    """That of an argument is a constant or one of its leaves."""
    return stride.factors[0] if stride.factors else integer(stride.constant)


def _magnitude(launch: LaunchTests, value: Value) -> Value:
    return launch.binary(op.MAXIMUM, value, launch.binary(op.SUBTRACT, 0, value))
