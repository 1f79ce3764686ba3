"""Write the editable form as text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat

from prelit_llvm.ir.nodes import (
    BINARY,
    CASTS,
    Instruction,
    Module,
    Operand,
    ParsedFunction,
    Variable,
)

_BRACKETS = {
    "array": "[{}]",
    "vector": "<{}>",
    "struct": "{{ {} }}",
    "packed": "<{{ {} }}>",
    "node": "!{{{}}}",
}


def aggregate(type_: str, kind: str, elements: Sequence[Operand]) -> Operand:
    """The constant with these elements. `kind` is that of the type's shape, or "node"."""
    texts = (each.text if each.type == "metadata" else str(each) for each in elements)
    return Operand(type_, _BRACKETS[kind].format(", ".join(texts)), tuple(elements))


def constant_expression(expression: Instruction) -> Operand:
    inside = _listed(expression.operands) if expression.opcode in BINARY else _operands(expression)
    text = _spaced(expression.opcode, *expression.flags, f"({inside})")
    return Operand(expression.type, text, expression=expression)


def print_module(module: Module) -> str:
    settings = {
        "source_filename": module.source_name,
        "target datalayout": module.data_layout,
        "target triple": module.triple,
    }
    named = module.named_metadata
    sections = [
        [f'{name} = "{text}"' for name, text in settings.items() if text],
        [f"{name} = type {body}" for name, body in module.types.items()],
        [_variable(variable) for variable in module.variables.values()],
        *([print_function(function)] for function in module.functions.values()),
        [f"{name} = !{{{', '.join(nodes)}}}" for name, nodes in named.items()],
        [f"{name} = {node.text}" for name, node in module.metadata.items()],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def _variable(variable: Variable) -> str:
    # LLVM's grammar has this one word after the address space, and all others before it.
    late = [word for word in variable.prefix if word == "externally_initialized"]
    head = _spaced(
        f"{variable.name} =",
        *(word for word in variable.prefix if word not in late),
        f"addrspace({variable.space})" if variable.space else "",
        *late,
        "constant" if variable.constant else "global",
        variable.element,
        variable.initialiser.text if variable.initialiser else "",
    )
    alignment = [f"align {variable.alignment}"] if variable.alignment else []
    return ", ".join([head, *alignment, *variable.suffix])


def print_function(function: ParsedFunction) -> str:
    parameters = [_spaced(each.type, *each.attributes, each.name) for each in function.parameters]
    if function.variadic:
        parameters.append("...")
    name = f"{function.name}({', '.join(parameters)})"
    head = _spaced(*function.prefix, function.result, name, *function.attributes)
    if not function.blocks:
        return _spaced("declare", *_attached(function.metadata), head)
    lines = [_spaced("define", head, *_attached(function.metadata), "{")]
    for block in function.blocks:
        lines.append(f"{block.name[1:]}:")
        lines += ["  " + print_instruction(instruction) for instruction in block.instructions]
    return "\n".join(lines) + "\n}"


def print_instruction(instruction: Instruction) -> str:
    words = [instruction.opcode, *instruction.flags]
    words.insert(0 if instruction.opcode == "call" else len(words), instruction.predicate)
    text = _spaced(
        instruction.name and f"{instruction.name} =",
        *words,
        _operands(instruction),
        instruction.scope and f"syncscope({instruction.scope})",
        *instruction.orderings,
    )
    if instruction.alignment:
        text += f", align {instruction.alignment}"
    if instruction.opcode == "alloca" and instruction.type.startswith("ptr "):
        text += "," + instruction.type.removeprefix("ptr")
    return ", ".join([text, *_attached(instruction.metadata)]) if instruction.metadata else text


def _operands(instruction: Instruction) -> str:
    opcode, operands = instruction.opcode, instruction.operands
    if opcode in BINARY or opcode in ("icmp", "fcmp"):
        return f"{operands[0]}, {operands[1].text}"
    if opcode in CASTS:
        return f"{operands[0]} to {instruction.type}"
    if opcode in ("load", "alloca", "getelementptr"):
        return _listed([instruction.element or instruction.type, *operands])
    if opcode == "call":
        pairs = zip(operands[:-1], chain(instruction.argument_attributes, repeat(())), strict=False)
        arguments = _listed(_spaced(value.type, *words, value.text) for value, words in pairs)
        callee = f"{instruction.element or instruction.type} {instruction.callee}({arguments})"
        return _spaced(callee, *instruction.attributes)
    if opcode in ("phi", "switch"):
        arms = list(zip(operands[::2], operands[1::2], strict=True))
        if opcode == "phi":
            return f"{instruction.type} " + _listed(f"[ {a.text}, {b.text} ]" for a, b in arms)
        cases = "".join(f"    {_listed(arm)}\n" for arm in arms[1:])
        return f"{_listed(arms[0])} [\n{cases}  ]"
    if opcode == "ret" and not operands:
        return "void"
    return _listed([*operands, *instruction.indices])


def _attached(metadata: Mapping[str, str]) -> list[str]:
    return [f"{kind} {node}" for kind, node in metadata.items()]


def _spaced(*words: str) -> str:
    return " ".join(filter(None, words))


def _listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))
