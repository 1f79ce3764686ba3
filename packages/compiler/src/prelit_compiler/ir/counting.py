"""Build a counted loop, in the form that the analyses of loops know."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark
from prelit_compiler.ir.builder import Builder, integer
from prelit_compiler.ir.nodes import Value
from prelit_compiler.ir.scalars import INT64


def count_up(
    ir: Builder, limit: Value, body: Callable[..., Sequence[Value] | None], *carried: Value
) -> list[Value]:
    """`body` takes the counter and the carried values, and gives the next. Return the last."""
    loop = ir.construct(op.LOOP, [integer(0), *carried])
    loop.attribute = Mark.COUNTED
    counter, *current = loop.head.parameters = [Value(INT64), *(Value(x.type) for x in carried)]
    loop.end.parameters = [Value(each.type) for each in carried]
    with ir.inside(loop.regions[0]):
        test = ir.construct(op.IF, [ir.binary(op.LESS, counter, limit)])
        with ir.inside(test.regions[0]):
            ir.jump(test.end)
        with ir.inside(test.regions[1]):
            ir.jump(loop.end, current)
        following = body(counter, *current) or ()
        ir.jump(loop.head, [ir.binary(op.ADD, counter, 1), *following])
    return loop.end.parameters
