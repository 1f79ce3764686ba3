"""The typed IR: scalar SSA values in nested regions.

Control flow has three constructs, `if`, `loop` and `block`, and one way to leave a region: `jump`
to a label of an enclosing construct, with values for the label's parameters. Tuples, records and
arrays do not exist here; the front end has split them into scalars.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import ast

    from prelit_compiler.syntax.scopes import Source


class Scalar(NamedTuple):
    """`kind` is NumPy's letter, or "p" for a pointer, whose name is its address space."""

    name: str
    kind: str
    bits: int


BOOL = Scalar("bool", "b", 8)
INT64, UINT64 = Scalar("i64", "i", 64), Scalar("u64", "u", 64)
FLOAT16, FLOAT32, FLOAT64 = (Scalar(f"f{bits}", "f", bits) for bits in (16, 32, 64))
WEAK_FLOAT = Scalar("float", "f", 64)  # each target chooses its width
GLOBAL, LOCAL, PRIVATE, OBJECT = (
    Scalar(space, "p", 64) for space in ("global*", "local*", "private*", "object*")
)


def integer_range(scalar: Scalar) -> tuple[int, int]:
    if scalar.kind == "i":
        return -(1 << scalar.bits - 1), (1 << scalar.bits - 1) - 1
    return 0, 1 if scalar.kind == "b" else (1 << scalar.bits) - 1


# Effects
PURE = 0
READS = 1
WRITES = 2
FAILS = 4
REPORTS = 8  # sends a message to the host
CONVERGES = 16  # every live work-item of the group must run it together
CONTROLS = 32

BINARY = (
    *("add", "subtract", "multiply", "divide", "floor_divide", "modulo", "minimum", "maximum"),
    *("and", "or", "xor", "shift_left", "shift_right"),
)
COMPARISONS = ("equal", "not_equal", "less", "less_equal")
#: The attribute of a `convert` of a float that a check has shown to fit, wherever it is used.
IN_RANGE = "in range"
#: The attribute of a `convert` to int64 of an unsigned operand of `and`, whose top bit is no sign.
UNSIGNED_MASK = "unsigned mask"
ACCESSES = ("load", "store", "atomic")

#: Every opcode, with its effects. Arithmetic is total, and has NumPy's meaning.
EFFECTS = {
    **dict.fromkeys((*BINARY, *COMPARISONS, "negate", "select", "convert", "bitcast"), PURE),
    "within": PURE,  # integer, lowest, highest -> whether it lies between them
    "no_overflow": PURE,  # two integers; attribute: an opcode -> whether its result does not wrap
    "math": PURE,  # attribute: the function's name in C
    "input": PURE,  # attribute: (path, leaf) of data; in a kernel, the path's edge
    "query": PURE,  # attribute: (name, axis)
    "offset": PURE,  # pointer + index * stride, in bytes
    "wrap_index": FAILS,  # index, size, *shape -> the index counted from the start
    "check_index": FAILS,  # the same for an index that is not negative, without a result
    "check": FAILS,  # condition that must hold, *values for the message
    # condition, integer: a check that is needed only if more than the integer's low bits are used.
    # `transforms.overflow` removes it, or makes it a `check`.
    "check_exact": FAILS,
    "load": READS,
    "store": WRITES,
    "atomic": READS | WRITES,  # attribute: the update's name
    "allocate": WRITES,  # attribute: the size of an element
    "barrier": READS | WRITES | CONVERGES,
    "subgroup": CONVERGES,  # attribute: the collective's name
    "share": CONVERGES,  # what the live items of the group hold; see `live_mask`
    "report": REPORTS,
    **dict.fromkeys(("if", "loop", "block", "call", "jump", "unreachable"), CONTROLS),
}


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


def identity_of(value: Value) -> object:
    """Something equal for two values exactly if they are the same value."""
    if isinstance(value, Constant):
        return value.type.name, value.value.hex() if value.type.kind == "f" else value.value
    return value


class Site(NamedTuple):
    """A place in users' source, and the call that was inlined to reach it."""

    source: Source
    node: ast.AST
    caller: Site | None = None

    def chain(self) -> list[Site]:
        """This site and its callers, innermost first."""
        return without_repeats([self, *(self.caller.chain() if self.caller else ())])


def without_repeats(chain: list[Site]) -> list[Site]:
    """Drop each caller on the same line as its callee, such as a `sum` around a generator."""
    lines = [(site.source, getattr(site.node, "lineno", 0)) for site in chain]
    return [site for n, site in enumerate(chain) if not n or lines[n] != lines[n - 1]]


class Message(NamedTuple):
    """What a kernel tells the host; `messages` defines the fields."""

    action: str
    subject: Any
    pieces: tuple[Any, ...]


class Label:
    __slots__ = ("parameters",)

    def __init__(self) -> None:
        self.parameters: list[Value] = []


class Operation:
    """`end` follows a construct or a call, `head` starts a loop, and `target` is a jump's label.

    A loop's operands are its head's first values. If its attribute is "counted", the first of them
    counts the iterations from 0.
    """

    __slots__ = (
        *("attribute", "end", "head", "opcode", "operands", "regions", "result", "site", "target"),
    )
    end: Label
    head: Label
    target: Label

    def __init__(
        self,
        opcode: str,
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


Region = list[Operation]


class Function:
    """A function returns by jumping to `end`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.parameters: list[Value] = []
        self.body: Region = []
        self.end = Label()


class Kernel(Function):
    """A whole kernel without calls. `prologue` is the same for all work-items, and runs first."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.prologue: Region = []
        self.memory_sizes: dict[Scalar, Value] = {}  # bytes, by address space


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


def element_bytes(access: Operation) -> int:
    return (access.result or access.operands[1]).type.bits // 8


def incoming_values(region: Region) -> dict[Value, list[Value]]:
    """For each parameter of a label, the values that may flow into it."""
    incoming: dict[Value, list[Value]] = {}
    for operation in walk(region):
        if operation.opcode in ("jump", "loop"):
            label = operation.target if operation.opcode == "jump" else operation.head
            for parameter, operand in zip(label.parameters, operation.operands, strict=True):
                incoming.setdefault(parameter, []).append(operand)
    return incoming
