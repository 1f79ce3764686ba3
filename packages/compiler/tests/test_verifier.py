"""The verifier rejects a breach of each invariant in its header."""

import pytest

from prelit_compiler.ir.builder import Builder, integer
from prelit_compiler.ir.nodes import BOOL, FLOAT16, FLOAT32, INT64, Function, Operation, Value
from prelit_compiler.ir.verifier import InvalidIR, verify


class Sample:
    """A valid function: `total = n + n`, then a loop whose `if` either goes on or leaves."""

    def __init__(self):
        self.function = function = Function("sample")
        self.n, self.real, self.half = function.parameters = [
            Value(each) for each in (INT64, FLOAT32, FLOAT16)
        ]
        self.body = function.body
        ir = Builder(self.body)
        self.total = ir.binary("add", self.n, self.n)
        self.loop = ir.construct("loop", [integer(0)])
        self.loop.head.parameters = [Value(INT64)]
        with ir.inside(self.loop.regions[0]):
            self.inner = ir.binary("add", self.loop.head.parameters[0], 1)
            self.branch = ir.construct("if", [ir.binary("less", self.inner, self.total)])
            with ir.inside(self.branch.regions[0]):
                self.stay = ir.jump(self.branch.end)
            with ir.inside(self.branch.regions[1]):
                self.leave = ir.jump(self.loop.end)
            ir.jump(self.loop.head, [self.inner])
        self.last = ir.jump(function.end)

    def add(self, opcode, operands, result, position=2):
        self.body.insert(position, Operation(opcode, operands, Value(result)))

    def call(self, callee, operands):
        operation = Operation("call", operands, None, callee)
        operation.end = Function("").end
        self.body.insert(0, operation)


BREACHES = {
    "defined twice": [lambda s: s.body.insert(0, s.body[0])],
    "not in scope": [
        lambda s: s.add("negate", [s.total], INT64, position=0),
        lambda s: s.add("negate", [s.inner], INT64),
    ],
    "is empty": [lambda s: s.branch.regions[0].clear()],
    "misplaced": [lambda s: s.body.pop(), lambda s: s.body.insert(0, Operation("unreachable"))],
    "foreign label": [
        lambda s: setattr(s.last, "target", s.loop.end),
        lambda s: change(s.stay, target=s.loop.head, operands=[s.inner]),
    ],
    "wrong types": [
        lambda s: s.add("add", [s.n, s.real], INT64),
        lambda s: s.add("divide", [s.n, s.n], INT64),
        lambda s: s.add("less", [s.n, s.n], INT64),
        lambda s: s.add("select", [s.n, s.n, s.n], INT64),
        lambda s: s.add("load", [s.n], INT64),
        lambda s: s.add("add", [s.half, s.half], FLOAT16),
        lambda s: s.add("less", [s.half, s.half], BOOL),
        lambda s: setattr(s.branch, "operands", [s.n]),
        lambda s: setattr(s.leave, "operands", [s.n]),
        lambda s: setattr(s.loop, "operands", [s.real]),
        lambda s: s.call(Sample().function, [s.n]),
    ],
    "out of range": [lambda s: s.add("add", [s.n, integer(1 << 63)], INT64)],
    "not an opcode": [lambda s: s.add("invented", [], INT64)],
}


def change(operation, **fields):
    for name, value in fields.items():
        setattr(operation, name, value)


@pytest.mark.parametrize(
    ("problem", "breach"), [(problem, each) for problem in BREACHES for each in BREACHES[problem]]
)
def test_a_breach_is_rejected(problem, breach):
    sample = Sample()
    verify(sample.function)
    breach(sample)
    with pytest.raises(InvalidIR, match=problem):
        verify(sample.function)


def test_callees_are_verified_too():
    caller, callee = Sample(), Sample()
    caller.call(callee.function, caller.function.parameters)
    verify(caller.function)
    callee.body.pop()
    with pytest.raises(InvalidIR, match="misplaced"):
        verify(caller.function)
