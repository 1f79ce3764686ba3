"""Write a whole module."""

from __future__ import annotations

from collections.abc import Sequence

from prelit_llvm.bitcode.body import ONE, Body, Tables
from prelit_llvm.bitcode.metadata import KINDS, Metadata
from prelit_llvm.bitcode.pointers import with_typed_pointers
from prelit_llvm.bitcode.stream import Record, Stream
from prelit_llvm.bitcode.tables import Attributes, Types, Values, convention_in, unwritable
from prelit_llvm.ir.editing import definitions
from prelit_llvm.ir.nodes import Module, ParsedFunction, Variable
from prelit_llvm.ir.tokens import unquoted

_MODULE, _ATTRIBUTE_LISTS, _ATTRIBUTE_GROUPS, _CONSTANTS, _BODY, _IDENTIFICATION = range(8, 14)
_ATTACHMENTS, _TYPES, _NAMES, _SCOPES = 16, 17, 23, 26
_VERSION, _TRIPLE, _DATA_LAYOUT, _VARIABLE, _FUNCTION, _ATTACHMENT, _SOURCE = 1, 2, 3, 7, 8, 11, 16
_LINKAGES = {"external": 0, "appending": 2, "internal": 3, "extern_weak": 7, "common": 8}
_LINKAGES |= {"private": 9, "available_externally": 12, "weak": 16, "weak_odr": 17}
_LINKAGES |= {"linkonce": 18, "linkonce_odr": 19}


def write_bitcode(module: Module) -> bytes:
    """The module must be valid, and is left as it is. Raises IRError for what LLVM 14 lacks.

    Local names are dropped, and so are the attributes, flags and attachments that LLVM 14 does not
    know. It is for the caller to use no intrinsic that is newer.
    """
    types = Types(module)
    values = Values(module, types)
    tables = Tables(module, types, values, Attributes(), {'"singlethread"': 0, "": 1})
    functions = [with_typed_pointers(module, function) for function in definitions(module)]

    # A function's own values are numbered after the constants, so find all of those first.
    names = bytearray()
    symbols = [_variable(each, tables, names) for each in module.variables.values()]
    symbols += [_function(each, tables, names) for each in module.functions.values()]
    metadata = Metadata(module, values)
    for instruction in (each for function in functions for each in function.instructions()):
        operands = instruction.arguments if instruction.callee else instruction.operands
        for operand in [*operands, ONE] if instruction.opcode == "alloca" else operands:
            if operand.text[0] != "%":
                values[operand]  # looking a constant up gives it its number
    bodies = [Body(tables, function).records() for function in functions]

    stream = Stream()
    stream.data += b"BC\xc0\xde"
    stream.block_of(_IDENTIFICATION, [(1, *b"prelit"), (2, 0)])  # the producer and the epoch
    with stream.block(_MODULE):
        stream.records([(_VERSION, 2)])
        stream.block_of(_TYPES, [(1, types.count), *types.records])
        stream.block_of(_ATTRIBUTE_GROUPS, tables.attributes.group_records())
        stream.block_of(_ATTRIBUTE_LISTS, tables.attributes.list_records())
        settings = {_TRIPLE: module.triple, _DATA_LAYOUT: module.data_layout}
        settings[_SOURCE] = module.source_name
        stream.records((code, *unquoted(f'"{text}"')) for code, text in settings.items())
        stream.records(symbols)
        stream.block_of(_CONSTANTS, values.records)
        metadata.write(stream)
        stream.block_of(_SCOPES, [(1, *unquoted(scope or '""')) for scope in tables.scopes])
        for function, body in zip(functions, bodies, strict=True):
            with stream.block(_BODY):
                stream.records(body)
                stream.block_of(_ATTACHMENTS, _attachments(function, metadata))
    with stream.block(_NAMES):
        stream.blob((1,), bytes(names))
    return bytes(stream.data)


def _name(name: str, names: bytearray) -> tuple[int, int]:
    """Add a name to the table, and return its offset and length."""
    text = b"" if name[1:].isdigit() else unquoted(name)
    if text.startswith(b"llvm."):  # an intrinsic's name spells its pointers' types
        parts = text.split(b".")
        text = b".".join(p + b"i8" if p[:1] == b"p" and p[1:].isdigit() else p for p in parts)
    names += text
    return len(names) - len(text), len(text)


def _linkage(words: Sequence[str]) -> int:
    return next((_LINKAGES[word] for word in words if word in _LINKAGES), 0)


def _unnamed_address(words: Sequence[str]) -> int:
    return 1 if "unnamed_addr" in words else 2 if "local_unnamed_addr" in words else 0


def _variable(variable: Variable, tables: Tables, names: bytearray) -> Record:
    for word in (*variable.prefix, *variable.suffix):
        if word.startswith(("section ", "thread_local")):
            raise unwritable(f"the {word} of {variable.name}")
    return (
        *(_VARIABLE, *_name(variable.name, names), tables.types[variable.element]),
        variable.constant | 2 | variable.space << 2,  # 2: the type is that of the content
        tables.values[variable.initialiser] + 1 if variable.initialiser else 0,
        *(_linkage(variable.prefix), variable.alignment.bit_length()),
        *(0, 0, 0),  # section, visibility and thread-local mode
        *(_unnamed_address(variable.prefix), "externally_initialized" in variable.prefix),
    )


def _function(function: ParsedFunction, tables: Tables, names: bytearray) -> Record:
    parameters = (parameter.attributes for parameter in function.parameters)
    return (
        *(_FUNCTION, *_name(function.name, names), tables.types.signature(function)),
        *(convention_in(function.prefix), not function.blocks, _linkage(function.prefix)),
        tables.attributes.number(function.attributes, function.prefix, *parameters),
        *(0, 0, 0, 0),  # alignment, section, visibility and collector
        _unnamed_address(function.attributes),
    )


def _attachments(function: ParsedFunction, metadata: Metadata) -> list[Record]:
    records: list[Record] = []
    for number, instruction in enumerate(function.instructions()):
        kept = [
            (KINDS[k], metadata[node]) for k, node in instruction.metadata.items() if k in KINDS
        ]
        if kept:
            records.append((_ATTACHMENT, number, *(field for pair in kept for field in pair)))
    return records
