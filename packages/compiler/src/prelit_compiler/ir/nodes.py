"""The typed IR: scalar SSA values in nested regions.

Control flow has four constructs, `if`, `loop`, `block` and `try`, and one way to leave a region:
`jump` to a label of an enclosing construct, with values for the label's parameters. Tuples, records
and arrays do not exist here; the front end has split them into scalars.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import Enum
from typing import Any, NamedTuple

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.opcodes import Opcode
from prelit_compiler.ir.scalars import BOOL, OWNER, Scalar
from prelit_compiler.syntax.sites import Site


class Value:
    __slots__ = ("type",)

    def __init__(self, type_: Scalar) -> None:
        self.type = type_


class Constant(Value):
    """In the front end, a weak int may hold a `value` that does not fit its type."""

    __slots__ = ("value",)

    def __init__(self, type_: Scalar, value: Any) -> None:
        self.type = type_
        self.value = value


TRUE: Value = Constant(BOOL, True)
FALSE: Value = Constant(BOOL, False)
NO_OWNER: Value = Constant(OWNER, 0)


def constant_of(value: Value | None) -> Any:
    """The number that a value is known to be, or None."""
    return value.value if isinstance(value, Constant) else None


def is_constant(value: Value | None, number: object) -> bool:
    return isinstance(value, Constant) and value.value == number


def identity_of(value: Value) -> object:
    """Something equal for two values exactly if they are the same value."""
    if isinstance(value, Constant):
        return value.type.name, value.value.hex() if value.type.kind == "f" else value.value
    return value


class Label:
    __slots__ = ("parameters",)

    def __init__(self) -> None:
        self.parameters: list[Value] = []


class Operation:
    """`opcodes` says what the operands and the attribute mean.

    `end` follows a construct or a call, `head` starts a loop, and `target` is where a jump goes.
    """

    __slots__ = (
        *("attribute", "callee", "cleanup", "end", "head", "opcode", "operands", "regions"),
        *("result", "site", "target"),
    )
    callee: FunctionIR
    end: Label
    head: Label
    target: Label

    def __init__(
        self,
        opcode: Opcode,
        operands: Sequence[Value] = (),
        result: Value | None = None,
        attribute: Any = None,
        site: Site | None = None,
    ) -> None:
        self.opcode = opcode
        self.operands = operands
        self.result = result
        self.attribute = attribute
        self.site = site
        self.regions: Sequence[Region] = ()
        #: The owners to release if it fails, or for a loop if the launch is stopped at its head.
        self.cleanup: Sequence[Value] = ()

    @property
    def has_end(self) -> bool:
        return bool(self.regions) or self.opcode is op.CALL

    @property
    def destination(self) -> Label:
        """The label that a jump or a loop passes its operands to."""
        return self.target if self.opcode is op.JUMP else self.head

    def is_query(self, *names: str) -> bool:
        return self.opcode is op.QUERY and self.attribute.name in names


Region = list[Operation]


class Inlining(Enum):
    ALWAYS = "always"
    BY_COST = "by cost"
    NEVER = "never"


class FunctionIR:
    """A function returns by jumping to `end`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.parameters: list[Value] = []
        self.body: Region = []
        self.end = Label()
        self.inlining = Inlining.BY_COST
        #: False for parts of the runtime, which must finish even if the launch is being stopped.
        self.polls = True
        #: Whether it is a loop over arrays, which computes `exp` and the like as a kernel does.
        self.uses_routines = False
        #: Whether the turns of a parallel loop may call it on blocks that they share.
        self.is_thread_safe = False
        #: Whether a parallel loop that calls it must run on one thread.
        self.keeps_order = False
        #: Whether it is the body of a loop, which it is inlined into.
        self.is_loop_body = False
        #: Whether it has a `yield`. Its first parameter is then the owner of the generator's state.
        self.is_generator = False


class Argument(NamedTuple):
    """Data that a launch passes to a kernel: an argument of the call, or something captured."""

    #: As the user's code spells it.
    name: str
    #: "array", "struct" for an element of a structured dtype, "number", or any other word.
    kind: str
    #: Whether it is a captured number that would have been a constant; see `despecialised`.
    is_despecialised: bool = False
    # The rest is of an array. Its leaves are its address, its shape, and its strides in bytes.
    rank: int = 0
    element_size: int = 0
    #: A power of two that should divide its address and strides.
    alignment: int = 0
    #: Whether its last stride is the size of an element.
    is_contiguous: bool = False
    is_structured: bool = False

    @property
    def shape_leaves(self) -> range:
        return range(1, 1 + self.rank)

    @property
    def stride_leaves(self) -> range:
        return range(1 + self.rank, 1 + 2 * self.rank)


class KernelIR(FunctionIR):
    """A function on its way through the passes: what one work-item runs, or a callee of that.

    `prologue` is the same for all work-items, and runs first.
    """

    def __init__(self, name: str, rank: int = 0) -> None:
        super().__init__(name)
        #: The number of axes of the range, which is 0 in sequential code.
        self.rank = rank
        #: By the number of the edge that leads to each.
        self.arguments: dict[int, Argument] = {}
        self.prologue: Region = []
        #: The function that it is a copy of, if other compiled code calls it and not the launcher.
        self.original: FunctionIR | None = None
        #: Whether it has a context, as it needs for calls, the heap and `try`. It then has one
        #: lane.
        self.uses_runtime = False
        #: Of an entry: whether blocks may be left at its end, because they refer to each other.
        self.may_make_cycles = False
        #: The bytes that its arrays take, by address space.
        self.memory_sizes: dict[Scalar, Value] = {}

    def argument_of(self, input_: Operation) -> Argument:
        return self.arguments[input_.attribute.argument]


def walk(region: Region) -> Iterator[Operation]:
    """Yield every operation, each construct before its contents."""
    pending = [iter(region)]
    while pending:
        for operation in pending[-1]:
            yield operation
            if operation.regions:
                pending.extend(map(iter, reversed(operation.regions)))
                break
        else:
            pending.pop()


def with_callees(function: FunctionIR) -> list[FunctionIR]:
    """A function, and then each one that it calls, directly or not."""
    functions, seen = [function], {function}
    for caller in functions:
        for operation in walk(caller.body):
            if operation.opcode is op.CALL and operation.callee not in seen:
                functions.append(operation.callee)
                seen.add(operation.callee)
    return functions


def element_bytes(access: Operation) -> int:
    return (access.result or access.operands[1]).type.bits // 8


def incoming_values(region: Region) -> dict[Value, list[Value]]:
    """For each parameter of a label, the values that may flow into it."""
    incoming: dict[Value, list[Value]] = {}
    for operation in walk(region):
        if operation.opcode in op.TRANSFERS:
            parameters = operation.destination.parameters
            for parameter, operand in zip(parameters, operation.operands, strict=True):
                incoming.setdefault(parameter, []).append(operand)
    return incoming
