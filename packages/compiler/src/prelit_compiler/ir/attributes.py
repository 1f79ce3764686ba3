"""The attributes of operations: what is fixed about one, besides its opcode.

`opcodes` says which of them each operation takes.
"""

from __future__ import annotations

from enum import Enum
from typing import Any, NamedTuple

from prelit_compiler.ir.stages import Stage, before, since


class Mark(Enum):
    """An attribute that is only a flag."""

    #: On a `loop` whose first parameter counts the iterations from 0.
    COUNTED = "counted"
    #: On a `convert` to an integer that a check has shown to fit, wherever the result is used.
    IN_RANGE = "in_range"
    #: On a `convert` to int64 of an unsigned operand of `and`, whose top bit is not a sign.
    UNSIGNED_MASK = "unsigned_mask"
    #: On arithmetic on Python ints. It keeps the operation from being shared with an equal one of
    #: NumPy's, whose use of all 64 bits would make the overflow check necessary.
    EXACT = "exact"
    #: On float arithmetic of a function with `fastmath`, which may be fused and reordered.
    FAST = "fast"
    #: On the `load` and `store` of an augmented assignment to an element, such as `a[i] += v`:
    #:
    #:     old = load pointer
    #:     ...                                    the right side
    #:     current = load [update] pointer, old
    #:     ...                                    the operator, applied to `current`
    #:     store [update] pointer, new
    #:
    #: Where no other work-item can update the element, `current` is just `old`. Elsewhere,
    #: `transforms.races` makes one indivisible step of what lies between the marks.
    UPDATE = "update"
    #: On a `call` without results. Its first operand is a count, and the callee gets each number
    #: below that in its place, in any order and on any threads.
    PARALLEL = "parallel"
    #: The same, but other threads join in only once the callee's loops have shown it to be long.
    PARALLEL_IF_LONG = "parallel_if_long"
    #: On an `if` without results, on a value of the prologue that nearly every launch makes true.
    USUAL = "usual"
    #: On an `if` or a `select` whose condition is seldom true. A CPU makes a branch of either.
    SELDOM = "seldom"
    #: On a `block` that a GPU's dead work-items skip. See `live_mask`.
    LIVE = "live"
    #: On a `barrier` or `share` at which a GPU's work-group stops if one of its items has failed.
    WATCHFUL = "watchful"


class FastMath(NamedTuple):
    """On float arithmetic in Numba's dialect, in place of `Mark.FAST`: LLVM's flags, one by one."""

    flags: tuple[str, ...]


def allows(attribute: object, *flags: str) -> bool:
    """Whether float arithmetic with this attribute has all these flags."""
    return set(flags).issubset(fastmath_flags(attribute))


def fastmath_flags(attribute: object) -> tuple[str, ...]:
    if isinstance(attribute, FastMath):
        return attribute.flags
    # Not nsz: with it x - (x + a) becomes -a, which loses a NaN.
    return ("contract", "reassoc") if attribute is Mark.FAST else ()


class Capture(NamedTuple):
    """One leaf of the data at the end of a `frontend.recorder.Path`."""

    path: Any
    leaf: int


class Input(NamedTuple):
    """One leaf of one of a kernel's `arguments`."""

    argument: int
    leaf: int


class InputTable(NamedTuple):
    """Inputs that lie at even distances in the launch's buffer, along one axis or several."""

    first: Input
    #: For each axis, its second input and its length.
    axes: tuple[tuple[Input, int], ...]


class Query(NamedTuple):
    """A question about the launch or the work-item, on one axis of the range."""

    name: str
    axis: int = 0


#: What a `Query` may ask.
QUERIES = (
    # The same for the whole launch.
    *("range", "group_size", "group_count", "subgroup_size"),
    # How many work-items' private arrays alternate in memory.
    "private_interleave",
    # The first index of the work-group, and how many of its items are within the range.
    *("group_index", "group_start", "group_extent"),
    *("global_index", "local_index", "subgroup_lane"),
    # A parameter of code that the CPU target has outlined. The "axis" is its position.
    "operand",
    # The address of the thread's context; see `prelit_abi.heap`.
    "context",
)


class Atomic(NamedTuple):
    """An indivisible update.

    If it is `shared_by` a "row" of work-items or a whole "group", they all have one address for
    it, and none looks at the element again. A target may then combine their operands, and apply the
    total as late as the end of the group.
    """

    name: str
    shared_by: str | None = None


#: Swaps both parts of a complex128, if both have the expected bits. Its operands are a pointer,
#: the expected parts and the new parts. Its result says whether it did.
SWAP_PAIR = "swap_pair"
#: Like "cas", on the 64 bits of a complex64. These may be aligned to only 4 bytes.
SWAP_PACKED = "swap_packed"
#: The names that an `Atomic` may have.
ATOMICS = (
    *("add", "sub", "mul", "min", "max", "and", "or", "xor", "exchange", "cas"),
    *(SWAP_PAIR, SWAP_PACKED),
)

#: The `math` functions that every target has as an instruction, and not in a library.
INSTRUCTIONS = ("sqrt", "fabs", "copysign", "floor", "ceil", "trunc", "rint", "fma", "popcount")


#: What a "truncate" message calls a Python int.
PYTHON_INT_NAME = "64 bits"


class Inserted(NamedTuple):
    """A program's own LLVM, as a `prelit_llvm.fragments.Fragment`. It gives no result."""

    fragment: Any

    def __str__(self) -> str:
        return str(self.fragment)


class Message(NamedTuple):
    """What a kernel tells the host. `prelit_abi.messages` defines the fields."""

    action: str
    subject: Any
    pieces: tuple[Any, ...]


#: The stages at which a mark, or a class of attribute, is legal, if that is not all of them.
LEGAL_STAGES: dict[object, range] = {
    Capture: before(Stage.BOUND),
    Input: since(Stage.BOUND),
    InputTable: since(Stage.BOUND),
    Mark.UPDATE: before(Stage.RACE_FREE),
    Mark.USUAL: since(Stage.RACE_FREE),
    Mark.LIVE: since(Stage.TARGET),
    Mark.WATCHFUL: since(Stage.TARGET),
}
