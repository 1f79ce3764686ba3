"""Test at the launch whether arrays share memory, with each other or between their own elements."""

from __future__ import annotations

from prelit_compiler.analysis.accesses import Layout, Product, Survey
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import INT64, Operation, Value
from prelit_compiler.transforms.races.launch_tests import TRUE, LaunchTests
from prelit_compiler.transforms.races.polynomials import ONE, polynomial
from prelit_compiler.transforms.races.symbols import Digit, Symbols


def has_own_elements(survey: Survey, launch: LaunchTests, root: Operation) -> Value:
    """Whether no two elements share a byte, as they do along a stride of 0."""
    layout = survey.layout(root)
    if layout is None or root.opcode != "input":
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
        result = launch.binary("or", result, launch.binary("equal", size, 0))
    return result


def lie_apart(survey: Survey, launch: LaunchTests, first: Operation, second: Operation) -> Value:
    layouts = survey.layout(first), survey.layout(second)
    if layouts[0] is None or layouts[1] is None:  # a structured scalar, which is never written
        return TRUE
    starts = [launch.emit("input", INT64, (), (root.attribute[0], 0)) for root in (first, second)]
    low, high = _extent(launch, starts[0], layouts[0])
    other_low, other_high = _extent(launch, starts[1], layouts[1])
    below, above = (launch.binary("less_equal", *x) for x in ((high, other_low), (other_high, low)))
    apart = launch.binary("or", below, above)
    if all(x and len(x.strides) == 1 and x.strides[0].factors for x in layouts):
        for order in (1, -1):
            one, other = (layouts[0], layouts[1])[::order]
            gap = launch.binary("subtract", *starts[::-order])
            apart = launch.binary("or", apart, _alternate(launch, one, other, gap))
    return apart


def _alternate(launch: LaunchTests, first: Layout, second: Layout, gap: Value) -> Value:
    """Whether two arrays of one axis take turns in memory, as the columns of a table do."""
    stride, other_stride = _stride(first.strides[0]), _stride(second.strides[0])
    room = launch.binary("subtract", _magnitude(launch, stride), second.element_size)
    return launch.all(
        [
            launch.binary("equal", stride, other_stride),
            launch.binary("less_equal", first.element_size, gap),
            launch.binary("less_equal", gap, room),
        ]
    )


def _extent(launch: LaunchTests, start: Value, layout: Layout) -> tuple[Value, Value]:
    """An array's lowest address, and the one after its highest."""
    low, high = start, launch.binary("add", start, layout.element_size)
    for size, stride in zip(layout.shape, layout.strides, strict=True):
        reach = launch.binary("multiply", launch.binary("subtract", size, 1), _stride(stride))
        if stride.factors:
            low = launch.binary("add", low, launch.binary("minimum", reach, 0))
            reach = launch.binary("maximum", reach, 0)
        high = launch.binary("add", high, reach)
    return low, high


def _stride(stride: Product) -> Value:
    """That of an argument is a constant or one of its leaves."""
    return stride.factors[0] if stride.factors else integer(stride.constant)


def _magnitude(launch: LaunchTests, value: Value) -> Value:
    return launch.binary("maximum", value, launch.binary("subtract", 0, value))
