"""Number a module's types, constants and attributes, and make their records."""

from __future__ import annotations

import struct
from collections.abc import Sequence

from prelit_llvm.bitcode.pointers import parameter_type, pointing_to, result_of_stepping
from prelit_llvm.bitcode.stream import Record, signed
from prelit_llvm.ir.nodes import CASTS, Instruction, IRError, Module, Operand, ParsedFunction
from prelit_llvm.ir.tokens import unquoted
from prelit_llvm.ir.types import pointer_in, shape_of

_SIMPLE_TYPES = {"void": 2, "float": 3, "double": 4, "half": 10, "metadata": 16, "bfloat": 23}
_INTEGER_TYPE, _POINTER, _ARRAY, _VECTOR, _STRUCT, _STRUCT_NAME, _NAMED = 7, 8, 11, 12, 18, 19, 20
_FUNCTION = 21
_SET_TYPE, _NULL, _UNDEF, _INTEGER, _FLOAT, _AGGREGATE, _STRING, _CAST = 1, 2, 3, 4, 6, 7, 8, 11
_ELEMENT_POINTER = 12


def unwritable(what: str) -> IRError:
    return IRError(f"{what} cannot be written as LLVM 14 bitcode")


class Types:
    def __init__(self, module: Module) -> None:
        self._named = module.types
        self._numbers: dict[object, int] = {}  # by spelling, and by record
        self.records: list[Record] = []
        self.count = 0

    def __getitem__(self, type_: str) -> int:
        if type_ not in self._numbers:
            record = self._record(type_)
            if type_ in self._named:
                self.records.append((_STRUCT_NAME, *unquoted(type_)))
                self._numbers[type_] = self._add((_NAMED, *record[1:]))
            else:
                self._numbers[type_] = self._once(record)
        return self._numbers[type_]

    def _add(self, record: Record) -> int:
        self.records.append(record)
        self.count += 1
        return self.count - 1

    def _once(self, record: Record) -> int:
        if record not in self._numbers:
            self._numbers[record] = self._add(record)
        return self._numbers[record]

    def _record(self, type_: str) -> Record:
        if type_ in _SIMPLE_TYPES:
            return (_SIMPLE_TYPES[type_],)
        if type_[-1] == "*":
            pointee, _, space = type_[:-2].rpartition(" addrspace(")
            return _POINTER, self[pointee], int(space)
        kind, number, members = shape_of(type_, self._named)
        if kind == "integer" and number <= 64:
            return _INTEGER_TYPE, number
        if kind == "pointer":
            return _POINTER, self["i8"], number
        if kind in ("array", "vector"):
            return _ARRAY if kind == "array" else _VECTOR, number, self[members[0]]
        if kind in ("struct", "packed"):
            return _STRUCT, kind == "packed", *(self[member] for member in members)
        raise unwritable(f"the type {type_}")

    def signature(self, function: ParsedFunction) -> int:
        parameters = [self[parameter_type(parameter)] for parameter in function.parameters]
        return self._once((_FUNCTION, function.variadic, self[function.result], *parameters))

    def pointer_to(self, function: ParsedFunction) -> int:
        return self._once((_POINTER, self.signature(function), 0))


class Values:
    """Variables, functions and then all constants, which are kept at the level of the module."""

    def __init__(self, module: Module, types: Types) -> None:
        self._module, self._types = module, types
        self.globals = {name: n for n, name in enumerate([*module.variables, *module.functions])}
        self.types = [
            *(
                types[pointing_to(v.element, pointer_in(v.space))]
                for v in module.variables.values()
            ),
            *map(types.pointer_to, module.functions.values()),
        ]
        self.records: list[Record] = []
        self._numbers: dict[tuple[object, object], int] = {}  # by spelling, and by record

    def __getitem__(self, value: Operand) -> int:
        key = value.type, value.text
        if key not in self._numbers:
            self._numbers[key] = self._constant(value)
        return self._numbers[key]

    def _add(self, type_: str, *record: int) -> int:
        type_number = self._types[type_]
        key = type_number, record
        if key not in self._numbers:
            if not self.records or self.types[-1] != type_number:
                self.records.append((_SET_TYPE, type_number))
            self._numbers[key] = len(self.types)
            self.records.append(record)
            self.types.append(type_number)
        return self._numbers[key]

    def _cast(self, number: int, type_: str, opcode: str = "bitcast") -> int:
        if self.types[number] == self._types[type_]:
            return number
        return self._add(type_, _CAST, CASTS.index(opcode), self.types[number], number)

    def _constant(self, value: Operand) -> int:
        type_, text = value.type, value.text
        if text in self.globals:
            return self._cast(self.globals[text], type_)
        if text in ("null", "zeroinitializer", "false", "0"):
            return self._add(type_, _NULL)
        if text in ("undef", "poison"):  # undef refines poison, and every reader knows it
            return self._add(type_, _UNDEF)
        if value.expression:
            return self._expression(value.expression)
        if text.startswith('c"'):
            content = unquoted(text)
            return self._add(type_, _STRING, *content) if content else self._add(type_, _NULL)
        kind, bits, _ = shape_of(type_, self._module.types)
        try:
            if kind == "integer":
                half, number = 1 << (bits - 1), 1 if text == "true" else int(text)
                return self._add(type_, _INTEGER, signed((number + half) % (2 * half) - half))
            if kind == "float":
                return self._add(type_, _FLOAT, _float_bits(type_, text))
        except (ValueError, KeyError, OverflowError):
            raise unwritable(f"the constant {value}") from None
        if text[0] not in "[<{s":
            raise unwritable(f"the constant {value}")
        elements = [self[element] for element in value.elements]
        return self._add(type_, _AGGREGATE, *elements) if elements else self._add(type_, _NULL)

    def _expression(self, expression: Instruction) -> int:
        first, *indices = (self[operand] for operand in expression.operands)
        if expression.opcode in CASTS:
            return self._cast(first, expression.type, expression.opcode)
        if expression.opcode != "getelementptr":
            raise unwritable(f"a constant {expression.opcode}")
        base = self._cast(first, pointing_to(expression.element, expression.type))
        pairs = [field for number in (base, *indices) for field in (self.types[number], number)]
        result = result_of_stepping(expression, self._module)
        stepped = self._add(result, _ELEMENT_POINTER, self._types[expression.element], *pairs)
        return self._cast(stepped, expression.type)


def _float_bits(type_: str, text: str) -> int:
    if text[:3] in ("0xH", "0xR"):
        return int(text[3:], 16)
    # Any other float is written as the double that has its value.
    wide = int(text, 16) if text[:2] == "0x" else int.from_bytes(struct.pack(">d", float(text)))
    code, width, fraction = {
        "half": ("e", 16, 10),
        "float": ("f", 32, 23),
        "double": ("d", 64, 52),
    }[type_]
    (number,) = struct.unpack(">d", wide.to_bytes(8))
    if number == number:
        return int.from_bytes(struct.pack(f">{code}", number))
    # Converting a NaN would set its quiet bit.
    exponent = (1 << (width - 1)) - (1 << fraction)
    return wide >> 63 << (width - 1) | exponent | wide % (1 << 52) >> (52 - fraction)


_ATTRIBUTES = {"alwaysinline": [2], "noalias": [9], "nocapture": [11], "captures(none)": [11]}
_ATTRIBUTES |= {
    "noinline": [14],
    "nounwind": [18],
    "readnone": [20],
    "readonly": [21],
    "signext": [24],
}
_ATTRIBUTES |= {"zeroext": [34], "nonnull": [39], "convergent": [43], "norecurse": [48]}
_ATTRIBUTES |= {"immarg": [60], "willreturn": [61], "nofree": [62], "nosync": [63], "noundef": [68]}
_ATTRIBUTES |= {"mustprogress": [70], "writeonly": [52], "memory(none)": [20], "memory(read)": [21]}
_ATTRIBUTES |= {"memory(argmem: read)": [45, 21], "memory(argmem: readwrite)": [45]}
# These decide how an argument is passed. Any other that is not above only helps an optimiser.
_ESSENTIAL = ("byval(", "byref(", "sret(", "inalloca(", "inreg", "addrspace(", "section ")
_PLAIN, _WITH_NUMBER, _KEY, _KEY_AND_VALUE = 0, 1, 3, 4
_ALIGNMENT, _GROUP, _LIST, _WHOLE_FUNCTION = 1, 3, 2, 0xFFFFFFFF


class Attributes:
    def __init__(self) -> None:
        self._groups: dict[Record, int] = {}
        self._lists: dict[Record, int] = {(): 0}

    def number(self, own: Sequence[str], *result_and_parameters: Sequence[str]) -> int:
        """The number of the attributes of a function or a call."""
        groups = []
        for place, words in ((_WHOLE_FUNCTION, own), *enumerate(result_and_parameters)):
            on_function = place == _WHOLE_FUNCTION
            if fields := [field for word in words for field in _attribute(word, on_function)]:
                groups.append(self._groups.setdefault((place, *fields), len(self._groups) + 1))
        return self._lists.setdefault(tuple(groups), len(self._lists))

    def group_records(self) -> list[Record]:
        return [(_GROUP, number, *group) for group, number in self._groups.items()]

    def list_records(self) -> list[Record]:
        return [(_LIST, *groups) for groups in self._lists if groups]


def _attribute(word: str, on_function: bool) -> list[int]:
    if word.startswith(_ESSENTIAL):
        raise unwritable(f"the attribute {word}")
    if word[0] == '"':
        texts = [unquoted(f'"{text}"') + b"\0" for text in word[1:-1].split('"="')]
        return [_KEY if len(texts) == 1 else _KEY_AND_VALUE, *b"".join(texts)]
    if word.startswith("align ") and not on_function:
        return [_WITH_NUMBER, _ALIGNMENT, int(word[6:])]
    return [field for kind in _ATTRIBUTES.get(word, ()) for field in (_PLAIN, kind)]


_CONVENTIONS = {"fastcc": 8, "coldcc": 9, "ptx_kernel": 71, "ptx_device": 72}
_CONVENTIONS |= {"spir_func": 75, "spir_kernel": 76, "ccc": 0}


def convention_in(words: Sequence[str]) -> int:
    for word in words:
        if word in _CONVENTIONS:
            return _CONVENTIONS[word]
        if word.endswith("cc") or word.startswith("cc "):
            raise unwritable(f"the calling convention {word}")
    return 0
