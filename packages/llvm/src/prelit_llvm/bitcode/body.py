"""Encode the instructions of a function whose pointers are typed."""

from __future__ import annotations

from typing import NamedTuple

from prelit_llvm.bitcode.stream import Record, signed
from prelit_llvm.bitcode.tables import Attributes, Types, Values, convention_in, unwritable
from prelit_llvm.ir.nodes import (
    CASTS,
    ORDERINGS,
    PREDICATES,
    Instruction,
    Module,
    Operand,
    ParsedFunction,
)
from prelit_llvm.ir.printer import print_instruction
from prelit_llvm.ir.types import layout_of

_BINARY = {"add": 0, "sub": 1, "mul": 2, "udiv": 3, "sdiv": 4, "urem": 5, "srem": 6, "shl": 7}
_BINARY |= {"lshr": 8, "ashr": 9, "and": 10, "or": 11, "xor": 12}
_BINARY |= {"fadd": 0, "fsub": 1, "fmul": 2, "fdiv": 4, "frem": 6}
_FLOAT_FLAGS = {"nnan": 2, "ninf": 4, "nsz": 8, "arcp": 16, "contract": 32, "afn": 64}
_FLOAT_FLAGS |= {"reassoc": 128, "fast": 254}
_BINARY_FLAGS = {"nuw": 1, "nsw": 2, "exact": 1, **_FLOAT_FLAGS}
_UPDATES = (
    *("xchg", "add", "sub", "and", "nand", "or", "xor"),
    *("max", "min", "umax", "umin", "fadd", "fsub"),
)
# Instructions that are their operands alone. A "t" marks one whose type the reader cannot tell.
_PLAIN = {
    "extractelement": (6, "tt"),
    "insertelement": (7, "t-t"),
    "shufflevector": (8, "t--"),
    "ret": (10, "t"),
    "unreachable": (15, ""),
    "extractvalue": (26, "t"),
    "insertvalue": (27, "tt"),
    "freeze": (58, "t"),
}
_BLOCK_COUNT, _BINARY_CODE, _CAST, _BRANCH, _SWITCH, _PHI = 1, 2, 3, 11, 12, 16
_ALLOCA, _LOAD, _COMPARE, _SELECT, _CALL, _FENCE, _ATOMIC_LOAD = 19, 20, 28, 29, 34, 36, 41
_ELEMENT_POINTER, _STORE, _ATOMIC_STORE, _EXCHANGE, _NEGATE, _UPDATE = 43, 44, 45, 46, 56, 59
ONE = Operand("i32", "1")  # the count of an alloca that states none


class Tables(NamedTuple):
    module: Module
    types: Types
    values: Values  # with all of the module's constants
    attributes: Attributes
    scopes: dict[str, int]


class Body:
    def __init__(self, tables: Tables, function: ParsedFunction) -> None:
        self._tables, self._types, self._function = tables, tables.types, function
        self._next = len(tables.values.types) + len(function.parameters)
        results = [each for each in function.instructions() if each.type != "void"]
        self._locals = {
            each.name: number
            for number, each in enumerate(function.parameters + results, len(tables.values.types))
        }
        self._blocks = {block.name: number for number, block in enumerate(function.blocks)}

    def records(self) -> list[Record]:
        records: list[Record] = [(_BLOCK_COUNT, len(self._blocks))]
        for instruction in self._function.instructions():
            records.append(self._record(instruction))
            self._next += instruction.type != "void"
        return records

    def _absolute(self, value: Operand) -> int:
        return self._locals[value.text] if value.text[0] == "%" else self._tables.values[value]

    def _operands(self, values: list[Operand], marks: str) -> list[int]:
        """Operands count back from the instruction. One that lies ahead may need its type."""
        fields = []
        for value, mark in zip(values, marks, strict=False):
            distance = self._next - self._absolute(value)
            fields.append(distance % (1 << 32))
            if distance <= 0 and mark == "t":
                fields.append(self._types[value.type])
        return fields

    def _record(self, instruction: Instruction) -> Record:
        opcode, values, types = instruction.opcode, instruction.operands, self._types
        floats = _flags(instruction, _FLOAT_FLAGS)
        if opcode in _BINARY:
            flags = _flags(instruction, _BINARY_FLAGS)
            return _BINARY_CODE, *self._operands(values, "t-"), _BINARY[opcode], *flags
        if opcode in CASTS and opcode != "ptrtoaddr":
            return _CAST, *self._operands(values, "t"), types[instruction.type], CASTS.index(opcode)
        if opcode in _PLAIN:
            code, marks = _PLAIN[opcode]
            return code, *self._operands(values, marks), *instruction.indices
        match opcode:
            case "icmp":
                predicate = 32 + PREDICATES[opcode].index(instruction.predicate)
                return _COMPARE, *self._operands(values, "t-"), predicate
            case "fcmp":
                predicate = PREDICATES[opcode].index(instruction.predicate)
                return _COMPARE, *self._operands(values, "t-"), predicate, *floats
            case "fneg":
                return _NEGATE, *self._operands(values, "t"), 0, *floats
            case "select":
                return _SELECT, *self._operands([*values[1:], values[0]], "t-t"), *floats
            case "getelementptr":
                head = "inbounds" in instruction.flags, types[instruction.element]
                return _ELEMENT_POINTER, *head, *self._operands(values, "t" * len(values))
            case "call":
                return self._call(instruction, floats)
            case "br" | "switch" | "phi":
                return self._control(instruction)
        return self._memory(instruction)

    def _control(self, instruction: Instruction) -> Record:
        values = [each for each in instruction.operands if each.type != "label"]
        blocks = [self._blocks[each.text] for each in instruction.operands if each.type == "label"]
        if instruction.opcode == "br":
            return _BRANCH, *blocks, *self._operands(values, "-")
        if instruction.opcode == "phi":
            code, numbers = _PHI, [signed(self._next - self._absolute(each)) for each in values]
        else:
            code, numbers = (
                _SWITCH,
                [*self._operands(values, "-"), *map(self._absolute, values[1:])],
            )
        pairs = (field for pair in zip(numbers, blocks, strict=True) for field in pair)
        return code, self._types[values[0].type], *pairs

    def _call(self, call: Instruction, floats: list[int]) -> Record:
        tables, callee = self._tables, self._tables.module.functions.get(call.callee)
        if callee is None:
            raise unwritable(f"the indirect call {print_instruction(call)}")
        attributes = tables.attributes.number(
            call.attributes, call.flags, *call.argument_attributes
        )
        tail = {"": 0, "tail": 1, "musttail": 1 | 1 << 14, "notail": 1 << 16}[call.predicate]
        manner = tail | convention_in(call.flags) << 1 | 1 << 15 | bool(floats) << 17
        target = self._types.signature(callee), self._next - tables.values.globals[callee.name]
        marks = ("-" * len(callee.parameters)).ljust(len(call.arguments), "t")
        return _CALL, attributes, manner, *floats, *target, *self._operands(call.arguments, marks)

    def _memory(self, instruction: Instruction) -> Record:
        opcode, values, types = instruction.opcode, instruction.operands, self._types
        volatile, scopes = "volatile" in instruction.flags, self._tables.scopes
        atomic = [1 + ORDERINGS.index(ordering) for ordering in instruction.orderings]
        if atomic:
            atomic.insert(1, scopes.setdefault(instruction.scope, len(scopes)))

        def alignment(type_: str) -> int:
            natural = instruction.alignment or layout_of(type_, self._tables.module.types).alignment
            return natural.bit_length()

        match opcode:
            case "alloca" if instruction.type in ("ptr", f"{instruction.element} addrspace(0)*"):
                count = values[0] if values else ONE
                head = types[instruction.element], types[count.type], self._absolute(count)
                return _ALLOCA, *head, alignment(instruction.element) | 1 << 6
            case "load":
                rest = types[instruction.type], alignment(instruction.type), volatile, *atomic
                return _ATOMIC_LOAD if atomic else _LOAD, *self._operands(values, "t"), *rest
            case "store":
                rest = alignment(values[0].type), volatile, *atomic
                return (
                    _ATOMIC_STORE if atomic else _STORE,
                    *self._operands(values[::-1], "tt"),
                    *rest,
                )
            case "fence":
                return _FENCE, *atomic
            case "cmpxchg":
                rest = volatile, *atomic, "weak" in instruction.flags, alignment(values[1].type)
                return _EXCHANGE, *self._operands(values, "tt-"), *rest
            case "atomicrmw" if instruction.predicate in _UPDATES and "ptr" not in instruction.type:
                rest = _UPDATES.index(instruction.predicate), volatile, *atomic
                return _UPDATE, *self._operands(values, "tt"), *rest, alignment(instruction.type)
        raise unwritable(print_instruction(instruction))


def _flags(instruction: Instruction, known: dict[str, int]) -> list[int]:
    """Newer flags are dropped, which only tells an optimiser less."""
    bits = sum(known.get(flag, 0) for flag in instruction.flags)
    return [bits] if bits else []
