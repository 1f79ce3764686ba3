"""Describe the module and the kernel's arguments, as Apple's compiler does for macOS 14."""

from __future__ import annotations

from collections import Counter

from prelit_compiler.targets.gpu.air.metallib import AIR_VERSION, LANGUAGE_VERSION, MACOS_VERSION
from prelit_llvm.ir.editing import add_metadata
from prelit_llvm.ir.nodes import Module, Operand, Parameter, ParsedFunction
from prelit_llvm.ir.printer import aggregate
from prelit_llvm.ir.types import layout_of, space_of

_TRIPLE = "air64-apple-macosx" + ".".join(map(str, MACOS_VERSION))
_DATA_LAYOUT = (
    "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-f32:32:32-f64:64:64-v16:16:16"
    "-v24:32:32-v32:32:32-v48:64:64-v64:64:64-v96:128:128-v128:128:128-v192:256:256-v256:256:256"
    "-v512:512:512-v1024:1024:1024-n8:16:32"
)
_LIMITS = {"device_buffers": 31, "constant_buffers": 31, "threadgroup_buffers": 31}
_LIMITS |= {"textures": 128, "read_write_textures": 8, "samplers": 16}
# Metal's fast math assumes that there is no NaN, so `fastmath` is left to the instructions' flags.
_OPTIONS = ("denorms_disable", "fast_math_disable", "framebuffer_fetch_enable")
_WARN_IF_DIFFERENT, _TAKE_THE_LARGER = 2, 7  # how a linker merges a module's flag

_Field = Operand | int | str


def describe_module(module: Module, kernel: ParsedFunction) -> None:
    def node(*fields: _Field) -> Operand:
        return add_metadata(module, [_as_value(field) for field in fields])

    module.source_name, module.triple, module.data_layout = kernel.name[1:], _TRIPLE, _DATA_LAYOUT
    locations: Counter[str] = Counter()  # each address space has its own
    arguments = [
        node(number, *_argument(module, parameter, locations))
        for number, parameter in enumerate(kernel.parameters)
    ]
    sdk = aggregate("[2 x i32]", "array", [_as_value(part) for part in MACOS_VERSION[:2]])
    lists = {
        "!llvm.module.flags": [
            node(_WARN_IF_DIFFERENT, "SDK Version", sdk),
            *(node(_TAKE_THE_LARGER, f"air.max_{name}", most) for name, most in _LIMITS.items()),
        ],
        "!llvm.ident": [node("prelit")],
        "!air.version": [node(*AIR_VERSION, 0)],
        "!air.language_version": [node("Metal", *LANGUAGE_VERSION, 0)],
        "!air.compile_options": [node(f"air.compile.{option}") for option in _OPTIONS],
        "!air.kernel": [node(Operand("ptr", kernel.name), node(), node(*arguments))],
    }
    module.named_metadata = {name: [each.text for each in nodes] for name, nodes in lists.items()}


def _argument(module: Module, parameter: Parameter, locations: Counter[str]) -> list[_Field]:
    name, space = parameter.name[1:], space_of(parameter.type)
    if space is None:
        return [f"air.{name}", "air.arg_type_name", "uint3", "air.arg_name", name]
    locations[parameter.type] += 1
    size, alignment, _ = layout_of(parameter.pointee, module.types)
    return [
        *("air.buffer", "air.location_index", locations[parameter.type] - 1, 1),
        "air.read" if "readonly" in parameter.attributes else "air.read_write",
        *("air.address_space", space),
        *("air.arg_type_size", size, "air.arg_type_align_size", alignment),
        *("air.arg_type_name", "uchar" if size == 1 else "Block", "air.arg_name", name),
    ]


def _as_value(field: _Field) -> Operand:
    if isinstance(field, Operand):
        return field
    return (
        Operand("i32", str(field)) if isinstance(field, int) else Operand("metadata", f'!"{field}"')
    )
