"""The editable form.

Types are their LLVM spellings, as in the builder. Names keep their sigils, and an operand refers to
a definition by name: to replace an instruction, give its name to the last one of the replacement.
LLVM wants numbered names in rising order, so an instruction that moves needs a new name.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple


class IRError(ValueError):
    """The IR is damaged, or uses something that this package does not handle."""


class Operand(NamedTuple):
    """An operand. Blocks have the type "label", and nodes and their strings "metadata"."""

    type: str
    text: str
    elements: tuple[Operand, ...] = ()  # of a constant aggregate or vector, or a metadata node
    expression: Instruction | None = None  # of a constant expression

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


@dataclass(slots=True, eq=False)
class Instruction:
    """Operands stand in the order of the text, except that a call's callee is last.

    So a phi has (value, label)*, and a switch has value, label, (value, label)*.
    """

    opcode: str
    type: str = "void"  # of the result
    operands: list[Operand] = field(default_factory=list)
    name: str = ""
    flags: tuple[str, ...] = ()  # the words after the opcode: "nsw", "volatile", "spir_func", ...
    predicate: str = ""  # of a comparison; the operation of an atomicrmw; "tail" for such a call
    element: str = ""  # what alloca makes and getelementptr steps over; a variadic callee's type
    alignment: int = 0
    scope: str = ""  # the quoted name in syncscope(...)
    orderings: tuple[str, ...] = ()
    indices: tuple[int, ...] = ()  # of extractvalue and insertvalue
    attributes: tuple[str, ...] = ()  # of a call
    argument_attributes: tuple[tuple[str, ...], ...] = ()  # may be shorter than the arguments
    metadata: dict[str, str] = field(default_factory=dict)  # such as {"!tbaa": "!3"}

    @property
    def value(self) -> Operand:
        return Operand(self.type, self.name)

    @property
    def callee(self) -> str:
        """Such as "@llvm.sqrt.f32", or "" if this is no call."""
        return self.operands[-1].text if self.opcode == "call" else ""

    @property
    def arguments(self) -> list[Operand]:
        return self.operands[:-1]


@dataclass(slots=True, eq=False)
class Block:
    name: str
    instructions: list[Instruction] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Parameter:
    type: str
    name: str = ""
    attributes: tuple[str, ...] = ()  # such as "noalias", "align 8", "byval(%S)"
    pointee: str = "i8"  # what it points to in a format with typed pointers

    @property
    def value(self) -> Operand:
        return Operand(self.type, self.name)


@dataclass(slots=True, eq=False)
class ParsedFunction:
    name: str
    result: str
    parameters: list[Parameter] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)  # none in a declaration
    prefix: tuple[str, ...] = ()  # linkage, calling convention and the result's attributes
    attributes: tuple[str, ...] = ()  # all that follows the parameters, with groups written out
    variadic: bool = False
    metadata: dict[str, str] = field(default_factory=dict)

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks:
            yield from block.instructions


@dataclass(slots=True, eq=False)
class Variable:
    name: str
    element: str  # the type of its content
    initialiser: Operand | None = None
    space: int = 0
    constant: bool = False
    prefix: tuple[str, ...] = ()  # linkage and the like
    alignment: int = 0
    suffix: tuple[str, ...] = ()  # such as 'section "name"' and "!dbg !3"


@dataclass(slots=True, eq=False)
class Module:
    """Each dictionary is keyed by name, with the sigil."""

    source_name: str = ""
    triple: str = ""
    data_layout: str = ""
    types: dict[str, str] = field(default_factory=dict)  # named structs, and their bodies
    variables: dict[str, Variable] = field(default_factory=dict)
    functions: dict[str, ParsedFunction] = field(default_factory=dict)
    named_metadata: dict[str, list[str]] = field(default_factory=dict)
    metadata: dict[str, Operand] = field(default_factory=dict)

    def instructions(self) -> Iterator[Instruction]:
        for function in self.functions.values():
            yield from function.instructions()


# These three are in the order of their codes in bitcode.
ORDERINGS = ("unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst")
PREDICATES = {
    "icmp": ("eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"),
    "fcmp": (
        *("false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
        *("uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true"),
    ),
}
CASTS = (
    *("trunc", "zext", "sext", "fptoui", "fptosi", "uitofp", "sitofp", "fptrunc", "fpext"),
    *("ptrtoint", "inttoptr", "bitcast", "addrspacecast", "ptrtoaddr"),
)

BINARY = (
    *("add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or"),
    *("xor", "fadd", "fsub", "fmul", "fdiv", "frem"),
)
TERMINATORS = ("ret", "br", "switch", "unreachable")
