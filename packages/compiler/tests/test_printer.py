"""The text of typed IR."""

import numpy as np

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import Builder, integer
from prelit_compiler.ir.nodes import FunctionIR, Value
from prelit_compiler.ir.printer import format_function
from prelit_compiler.ir.scalars import INT64


def test_regions_are_indented_and_labels_show_their_parameters():
    function = FunctionIR("count")
    function.parameters, function.end.parameters = [Value(INT64)], [Value(INT64)]
    ir = Builder(function.body)
    loop = ir.construct(op.LOOP, [integer(0)])
    loop.head.parameters = [counter := Value(INT64)]
    with ir.inside(loop.regions[0]):
        branch = ir.construct(op.IF, [ir.binary(op.LESS, counter, function.parameters[0])])
        with ir.inside(branch.regions[0]):
            ir.jump(branch.end)
        with ir.inside(branch.regions[1]):
            ir.jump(function.end, [counter])
        ir.jump(loop.head, [ir.binary(op.ADD, counter, 1)])
    ir.perform(op.UNREACHABLE)
    assert format_function(function).splitlines() == [
        "function count(%0: i64) -> ^0(%1: i64) {",
        "  loop ^1(%2: i64) from 0 -> ^2() {",
        "    %3: bool = less %2, %0",
        "    if %3 -> ^3() {",
        "      jump ^3",
        "    } else {",
        "      jump ^0 %2",
        "    }",
        "    %4: i64 = add %2, 1",
        "    jump ^1 %4",
        "  }",
        "  unreachable",
        "}",
    ]


def twice(value):
    return value + value


def test_each_instance_of_a_helper_is_shown_once_under_its_own_name(compiled):
    def kernel(x, n):
        x[twice(n)] = twice(twice(x[0]))

    text = format_function(compiled(kernel, np.zeros(1, np.float32), 1).typed)
    assert text.count("function twice") == 2
    assert "function twice.0(%0: f32)" in text
    assert "function twice.1(%0: i64)" in text
    assert (text.count("call twice.0"), text.count("call twice.1")) == (2, 1)
    assert "wrap_index [IndexError]" in text
