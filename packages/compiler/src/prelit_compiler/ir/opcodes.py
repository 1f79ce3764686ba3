"""The table of opcodes. Passes ask it what an operation does, and the verifier enforces it.

Import it as `op`. A *signature* lists the operands' types, and after `->` that of the result:

    T           any type of the opcode's `kinds`, and the same one wherever it appears
    any         any type
    bool, i64   that type
    x...        any number of further operands of type x
    label       the types of the parameters that the operands are passed to

Arithmetic is total: it never traps, integers wrap, and a division by zero gives what NumPy gives.
Where Python would raise, the front end emits a check beside it.
"""

from __future__ import annotations

from collections.abc import Sequence

from prelit_compiler.ir.attributes import (
    Atomic,
    Capture,
    FastMath,
    Input,
    InputTable,
    Inserted,
    Mark,
    Message,
    Query,
)
from prelit_compiler.ir.stages import EVERY_STAGE, Stage, before, since

# Effects
READS = 1
WRITES = 2
FAILS = 4
REPORTS = 8  # it sends a message to the host
CONVERGES = 16  # every live work-item of the group must run it together
CONTROLS = 32
USES_RUNTIME = 64  # only code with a context has it, and on the CPU in one lane
MAY_MAKE_CYCLES = 128  # the entry must free the tracked blocks that are left; see `prelit_abi.heap`
# Only the front end tracks these, for whole functions.
STOPS = 256  # it may raise StopIteration
WAITS_IN_TRY = 512  # a generator may wait in a `try` that Python would go on with on dropping it

#: Every opcode, by its name.
OPCODES: dict[str, Opcode] = {}


class Opcode:
    """`attributes` lists the marks and classes that its attribute may be, or None for none."""

    # Not an Enum, whose members are slow to look up and to hash, as passes do all the time.
    def __init__(
        self,
        name: str,
        signature: str,
        kinds: str = "biufp",
        effects: int = 0,
        attributes: Sequence[object] = (None,),
        stages: range = EVERY_STAGE,
    ) -> None:
        OPCODES[name] = self
        self.name = name
        self.signature = signature
        self.kinds = kinds
        self.effects = effects
        self.attributes = attributes
        self.stages = stages
        self.is_pure = not effects
        #: Whether it can go if nothing uses its result.
        self.is_removable = effects in (0, READS)
        self.writes = bool(effects & WRITES)
        self.can_fail = bool(effects & FAILS)
        self.reports = bool(effects & REPORTS)
        self.uses_runtime = bool(effects & USES_RUNTIME)
        self.is_convergent = bool(effects & CONVERGES)

    def __repr__(self) -> str:
        return self.name


_MAY_BE_EXACT_OR_FAST = None, Mark.EXACT, Mark.FAST, FastMath

# Arithmetic

ADD = Opcode("add", "T, T -> T", "iuf", attributes=_MAY_BE_EXACT_OR_FAST)
SUBTRACT = Opcode("subtract", "T, T -> T", "iuf", attributes=_MAY_BE_EXACT_OR_FAST)
MULTIPLY = Opcode("multiply", "T, T -> T", "iuf", attributes=_MAY_BE_EXACT_OR_FAST)
DIVIDE = Opcode("divide", "T, T -> T", "f", attributes=(None, Mark.FAST, FastMath))
FLOOR_DIVIDE = Opcode("floor_divide", "T, T -> T", "iu")
MODULO = Opcode("modulo", "T, T -> T", "iu")
MINIMUM = Opcode("minimum", "T, T -> T", "iu")
MAXIMUM = Opcode("maximum", "T, T -> T", "iu")
AND = Opcode("and", "T, T -> T", "biu")
OR = Opcode("or", "T, T -> T", "biu")
XOR = Opcode("xor", "T, T -> T", "biu")
SHIFT_LEFT = Opcode("shift_left", "T, T -> T", "iu", attributes=(None, Mark.EXACT))
SHIFT_RIGHT = Opcode("shift_right", "T, T -> T", "iu")
NEGATE = Opcode("negate", "T -> T", "iuf")
#: The attribute is the function's name in C. "cexp.0" and "cexp.1" are the parts of `cexp`.
MATH = Opcode("math", "T, any... -> T", "iuf", attributes=(str,))

# Tests

EQUAL = Opcode("equal", "T, T -> bool")
NOT_EQUAL = Opcode("not_equal", "T, T -> bool")
LESS = Opcode("less", "T, T -> bool", "biuf")
LESS_EQUAL = Opcode("less_equal", "T, T -> bool", "biuf")
#: Whether the first operand lies from the second to the third, which are constants.
WITHIN = Opcode("within", "T, T, T -> bool", "iu")
#: Whether the opcode that is its attribute would give its exact result on these operands.
NO_OVERFLOW = Opcode("no_overflow", "T, T -> bool", "iu", attributes=(Opcode,))

# Other pure operations

SELECT = Opcode("select", "bool, T, T -> T", attributes=(None, Mark.SELDOM))
#: The further operand at this position, or any of them if there is none. See `transforms.tables`.
CHOOSE = Opcode("choose", "i64, T... -> T", stages=before(Stage.RACE_FREE))
#: So many constants become a chain of `select`, which folds if a loop over them is unrolled.
FEW_CHOICES = 64
CONVERT = Opcode(
    "convert", "T -> any", "biuf", attributes=(None, Mark.IN_RANGE, Mark.UNSIGNED_MASK)
)
BITCAST = Opcode("bitcast", "T -> any")
INPUT = Opcode("input", "-> any", attributes=(Capture, Input))
#: The input at an index for each axis of the table, or at the axis's end if the index is beyond it.
#: If they are leaves of arrays, all those inputs follow as operands, which only analyses look at.
INPUT_AT = Opcode("input_at", "i64, any... -> any", attributes=(InputTable,))
#: The number at this index among those that the bytes hold, or the last if it is beyond them.
CONSTANT_AT = Opcode("constant_at", "i64 -> any", attributes=(bytes,))
QUERY = Opcode("query", "-> any", attributes=(Query,))
#: pointer + index * stride, in bytes.
OFFSET = Opcode("offset", "T, i64, i64 -> T", "p")

# Checks. One that fails raises its message. Unless a `try` catches that, it ends the launch.

#: A condition that must hold, then the values that the message shows.
CHECK = Opcode("check", "bool, any...", effects=FAILS, attributes=(Message,))
#: A condition without which only the low bits of an integer are right. It is needed only if more
#: than those are used, so `transforms.overflow` removes it or makes it a `check`.
CHECK_EXACT = Opcode("check_exact", "bool, T", "biu", FAILS, (Message,), before(Stage.CHECKED))
#: An index, its axis's size, and the shape that the message shows. The result counts from the
#: start of the axis. Without a message, the index is not checked.
WRAP_INDEX = Opcode(
    "wrap_index", "i64, i64, i64... -> i64", effects=FAILS, attributes=(None, Message)
)
#: The same for an index that is not negative, and so needs no result.
CHECK_INDEX = Opcode(
    "check_index",
    "i64, i64, i64...",
    effects=FAILS,
    attributes=(Message,),
    stages=since(Stage.CHECKED),
)

# Memory

LOAD = Opcode("load", "T, any... -> any", "p", READS, (None, Mark.UPDATE))
STORE = Opcode("store", "T, any", "p", WRITES, (None, Mark.UPDATE))
#: A pointer and the update's operands. The result is the old value.
ATOMIC = Opcode("atomic", "T, any, any... -> any", "p", READS | WRITES, (Atomic,))
#: Says that an array is about to be changed in place, for `transforms.races.turns`. It does
#: nothing. A pointer, then the size and the stride of each axis.
CHANGE_ARRAY = Opcode("change_array", "T, i64...", "p", READS)
#: A local or private array. The attribute is the size of an element, and the operands are the
#: shape, until `transforms.allocation` replaces them.
ALLOCATE = Opcode("allocate", "i64... -> T", "p", WRITES, (int,))

# The heap. A `load` of an owner shares a reference with the memory, and a `store` gives it one.

_RUNTIME = READS | WRITES | USES_RUNTIME

#: The first operand, marked as pointing into memory that the second keeps alive. With a null
#: pointer, it is the address of the owner's block.
BORROW = Opcode("borrow", "any, owner* -> any", stages=before(Stage.COUNTED))
#: An owner for a block's address, which takes over a reference that was counted by hand.
ADOPT = Opcode("adopt", "heap* -> owner*", effects=_RUNTIME)
#: A `load` that takes over the reference of the memory, which must be overwritten or forgotten.
TAKE = Opcode("take", "heap* -> owner*", effects=_RUNTIME)
RETAIN = Opcode("retain", "owner*", effects=_RUNTIME, stages=since(Stage.COUNTED))
RELEASE = Opcode("release", "owner*", effects=_RUNTIME, stages=since(Stage.COUNTED))
#: Adds to the count of a block's references, for routines that count by hand. It frees nothing.
COUNT = Opcode("count", "heap*, i64", effects=_RUNTIME)
#: Gives up a reference to a block, and says whether it was the last. It frees nothing either.
DROP = Opcode("drop", "heap* -> bool", effects=_RUNTIME)
#: So many words on the stack of the function that it ends up in.
SCRATCH = Opcode("scratch", "-> heap*", effects=WRITES, attributes=(int,))
#: The address of constant bytes.
DATA = Opcode("data", "-> heap*", attributes=(bytes,))
#: A call of the C function that the attribute names, or without one of the first operand.
FOREIGN = Opcode(
    "foreign", "any... -> any", effects=READS | WRITES, attributes=(None, str, Inserted)
)
#: The address of a symbol of the process.
SYMBOL = Opcode("symbol", "-> heap*", attributes=(str,))

# Exceptions. An *error* is an owner; see `prelit_abi.heap`.

CATCH = Opcode("catch", "-> owner*", effects=_RUNTIME)
#: Fails with an error that exists already. With a message, it has a second operand, which becomes
#: its "context" or its "cause".
RERAISE = Opcode("reraise", "owner*...", effects=FAILS | USES_RUNTIME, attributes=(None, Message))
CHECK_STACK = Opcode("check_stack", "", effects=FAILS | USES_RUNTIME, attributes=(Message,))
#: Suspends a generator, whose call then returns these operands. It resumes here at the next call.
YIELD = Opcode("yield", "any...", effects=_RUNTIME)

# The work-group and the host

#: It has operands only if `transforms.allocation` has made it zero some local memory.
BARRIER = Opcode(
    "barrier", "i64...", effects=READS | WRITES | CONVERGES, attributes=(None, Mark.WATCHFUL)
)
#: The attribute is "shuffle", "any", "all", "ballot", "sum", "min" or "max".
SUBGROUP = Opcode("subgroup", "any, i64... -> any", effects=CONVERGES, attributes=(str,))
#: Gives a GPU's dead work-items the value that the live ones have.
SHARE = Opcode(
    "share",
    "T -> T",
    effects=CONVERGES,
    attributes=(None, Mark.WATCHFUL),
    stages=since(Stage.TARGET),
)
REPORT = Opcode("report", "any...", effects=REPORTS, attributes=(Message,))

# Control flow. The results of a construct or a call are the parameters of its `end`.

IF = Opcode("if", "bool", effects=CONTROLS, attributes=(None, Mark.USUAL, Mark.SELDOM))
LOOP = Opcode("loop", "label", effects=CONTROLS, attributes=(None, Mark.COUNTED))
BLOCK = Opcode("block", "", effects=CONTROLS, attributes=(None, Mark.LIVE))
#: Its operands are borrowed, and the caller owns its results.
CALL = Opcode(
    "call",
    "label",
    effects=CONTROLS | READS | WRITES | FAILS,
    attributes=(None, Mark.PARALLEL, Mark.PARALLEL_IF_LONG),
)
#: If anything fails in its first region, the second runs, which starts with `catch`.
TRY = Opcode("try", "", effects=CONTROLS | USES_RUNTIME)
JUMP = Opcode("jump", "label", effects=CONTROLS)
UNREACHABLE = Opcode("unreachable", "", effects=CONTROLS)

# Families

BINARY = frozenset(opcode for opcode in OPCODES.values() if opcode.signature == "T, T -> T")
COMPARISONS = frozenset({EQUAL, NOT_EQUAL, LESS, LESS_EQUAL})
DIVISIONS = frozenset({FLOOR_DIVIDE, MODULO})
#: Their first operand is a condition.
CHECKS = frozenset({CHECK, CHECK_EXACT})
INDEX_CHECKS = frozenset({WRAP_INDEX, CHECK_INDEX})
#: Their first operand is a pointer.
ACCESSES = frozenset({LOAD, STORE, ATOMIC})
CONSTRUCTS = frozenset({IF, LOOP, BLOCK, TRY})
#: Their operands go to the parameters of a label.
TRANSFERS = frozenset({JUMP, LOOP})
#: One of these ends each region.
TERMINATORS = frozenset({JUMP, UNREACHABLE})
