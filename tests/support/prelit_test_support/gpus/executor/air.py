"""Stand-ins for AIR's calls, with the meanings that Metal's shading language gives them."""

from itertools import pairwise
from typing import NamedTuple

import llvmlite.binding as llvm

from prelit_llvm.ir.editing import Editor, rewrite
from prelit_llvm.ir.nodes import Block, Operand, Parameter, ParsedFunction
from prelit_llvm.ir.reader import read_module
from prelit_test_support.gpus.executor import primitives
from prelit_test_support.gpus.executor.air_faults import flush_subnormals, truncate_thread_pointers
from prelit_test_support.gpus.executor.host import Memory, compile_module

DEVICE, THREADGROUP = 1, 3
_SPACES = {
    0: Memory.PRIVATE,
    DEVICE: Memory.DEVICE | Memory.ARGUMENTS,
    2: Memory.CONSTANT,
    THREADGROUP: Memory.LOCAL,
}
_POSITIONS = {
    "air.thread_position_in_threadgroup": "thread",
    "air.threadgroup_position_in_grid": "group",
}
_SCOPES = {"global": ("ptr addrspace(1)", "2"), "local": ("ptr addrspace(3)", "1")}
_UPDATES = {
    f"{name}.{sign}.i32": name for name in ("add", "sub", "and", "or", "xor") for sign in "su"
}
_UPDATES |= {"min.s.i32": "min", "max.s.i32": "max", "min.u.i32": "umin", "max.u.i32": "umax"}
_UPDATES |= {"xchg.i32": "xchg"}
_DEVICE_UPDATES = {"add.f32": "fadd", "sub.f32": "fsub"}
_EXACT = {name: name for name in ("sqrt", "fabs", "floor", "ceil", "trunc", "rint", "fma")}
_EXACT |= {"fmin": "minnum", "fmax": "maxnum"}
_LIBRARY = {"exp", "exp2", "log", "log2", "log10", "pow", "atan2"}
_LIBRARY |= {a + f + h for a in ("", "a") for f in ("sin", "cos", "tan") for h in ("", "h")}


class Kernel(NamedTuple):
    library: bytes  # for `running.Executable`
    buffers: dict  # (address space, location) -> the least number of bytes


def read_bitcode(bitcode):
    module = llvm.parse_bitcode(bitcode, llvm.create_context())
    module.verify()
    return read_module(str(module))


def fields_of(module, node):
    """A metadata node as a list, of ints, strings, lists and the texts of other constants."""
    return [
        fields_of(module, text)
        if text in module.metadata
        else int(text)
        if type_ == "i32"
        else text.removeprefix('!"').removesuffix('"')
        for type_, text, *_ in module.metadata[node].elements
    ]


def compile_kernel(bitcode):
    """The launch's arguments are the content of buffer 0."""
    module = read_bitcode(bitcode)
    assert module.triple.startswith("air64")
    truncate_thread_pointers(module)
    flush_subnormals(module)
    rewrite(module, _stand_in)
    buffers = _bind_arguments(module)
    module.named_metadata.clear()
    return Kernel(compile_module(module, _SPACES), buffers)


def _bind_arguments(module):
    """Define `start`, which passes what the metadata asks for."""
    (node,) = module.named_metadata["!air.kernel"]
    name, _, described = fields_of(module, node)
    start = ParsedFunction("@start", "void", [Parameter("ptr", "%arguments")], [Block("%entry")])
    editor, buffers, arguments = Editor(module, start), {}, {}
    for number, kind, *fields in described:
        if kind == "air.buffer":
            after = dict(pairwise(fields))
            place = after["air.address_space"], after["air.location_index"]
            buffers[place] = after["air.arg_type_size"]
            arguments[number] = _buffer(editor, place)
        else:
            arguments[number] = _position(editor, _POSITIONS[kind])
    ordered = [arguments[number] for number in range(len(described))]
    assert [each.type for each in ordered] == [p.type for p in module.functions[name].parameters]
    editor.call("void", name, *ordered)
    editor.emit("ret", "void")
    start.blocks[0].instructions = editor.output
    module.functions[start.name] = start
    return buffers


def _buffer(editor, place):
    if place == (THREADGROUP, 0):
        return primitives.local_memory(editor, "ptr addrspace(3)")
    assert place == (DEVICE, 0), "only the first buffer of each space has a stand-in"
    return editor.cast("addrspacecast", Operand("ptr", "%arguments"), "ptr addrspace(1)")


def _position(editor, name):
    vector = Operand("<3 x i32>", "undef")
    for axis in range(3):
        index = primitives.position(editor, name, axis)
        vector = editor.emit("insertelement", vector.type, vector, index, Operand("i32", str(axis)))
    return vector


def _stand_in(editor, call):
    if not call.callee.startswith("@air."):
        return None
    match call.callee.split(".")[1:], call.arguments:
        # 3 orders both device and threadgroup memory; 1 is the threadgroup.
        case ["wg", "barrier"], [Operand(text="3"), Operand(text="1")]:
            return primitives.barrier(editor)
        case ["simd_shuffle", "u", "i32"], [value, Operand(type="i16") as lane]:
            return primitives.shuffle(editor, value, editor.cast("zext", lane, "i32"))
        case ["simd_ballot", "i64"], [vote]:
            votes = editor.cast("zext", primitives.ballot(editor, vote), "i64")
            return editor.emit(
                "or", "i64", votes, Operand("i64", str(0x5A << 32))
            )  # undefined bits
        case ["atomic", memory, *name], [
            pointer,
            *values,
            Operand(text="0"),
            scope,
            Operand(type="i1"),
        ]:
            assert (pointer.type, scope.text) == _SCOPES[memory]
            return _atomic(editor, memory, ".".join(name), pointer, values)
        case ["popcount", width], [value]:
            return editor.call(call.type, f"@llvm.ctpop.{width}", value)
        case [name, "f32"], values if name in _EXACT:
            return editor.call("float", f"@llvm.{_EXACT[name]}.f32", *values)
        case [name, "f32"], values if name in _LIBRARY:
            return editor.call("float", f"@{name}f", *values)
    raise NotImplementedError(f"{call.callee} has no stand-in for these arguments")


def _atomic(editor, memory, name, pointer, values):
    if name != "cmpxchg.weak.i32":
        (value,) = values
        update = (_UPDATES | _DEVICE_UPDATES if memory == "global" else _UPDATES)[name]
        options = {"predicate": update, "orderings": ("monotonic",)}
        return editor.emit("atomicrmw", value.type, pointer, value, **options)
    box, new, _ = values
    expected = editor.emit("load", "i32", box)
    pair = editor.emit(
        "cmpxchg", "{ i32, i1 }", pointer, expected, new, orderings=("monotonic",) * 2
    )
    found = editor.emit("extractvalue", "i32", pair, indices=(0,))
    editor.emit("store", "void", found, box)
    return found
