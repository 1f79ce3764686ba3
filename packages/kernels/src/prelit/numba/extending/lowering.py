"""Run an intrinsic's code generator, and keep what it builds as text. This loads no LLVM."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

from llvmlite import ir

from prelit.numba import cgutils, types
from prelit.numba.errors import TypingError
from prelit.numba.extending.contexts import Context
from prelit_abi import WORD
from prelit_abi.numba.foreign import STATIC_KINDS
from prelit_abi.numba.forms import kind_of
from prelit_cache.digest import digest

_CONTEXT = Context()
#: On the lowest levels of x86-64, `half` takes a runtime library that few processes have.
_FOR_ONE_CPU = re.compile(r'@"llvm\.(x86|aarch64)\.| asm | half\b')
_PARTS = types.BaseTuple, types.Complex


def lower(signature: Any, generate: Callable[..., Any]) -> tuple[Any, ...]:
    """Return the fields of a `prelit_llvm.fragments.Fragment`."""
    leaves = [leaf for each in signature.args for leaf in _leaf_types(each)]
    prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *leaves])
    function = ir.Function(ir.Module(), prototype, "intrinsic")
    for position, argument in enumerate(function.args):
        argument.name = f"operand.{position}"
    builder = ir.IRBuilder(function.append_basic_block("entry"))
    results, *operands = function.args
    remaining = iter(operands)
    arguments = tuple(_assemble(builder, each, remaining) for each in signature.args)
    result, wanted = generate(_CONTEXT, builder, signature, arguments), signature.return_type
    if _leaf_types(wanted):
        expected = _CONTEXT.get_value_type(wanted)
        if getattr(result, "type", None) != expected:
            found = getattr(result, "type", result)
            raise TypingError(f"its code gives {found}, but its signature says {wanted}")
        for position, leaf in enumerate(_take_apart(builder, wanted, result)):
            stored = builder.zext(leaf, cgutils.int8_t) if leaf.type == cgutils.bool_t else leaf
            place = cgutils.pointer_add(builder, results, position * WORD, stored.type.as_pointer())
            builder.store(stored, place)
    builder.ret_void()
    return _as_text(function)


def _part_types(type_: Any) -> Any:
    return [type_.underlying_float] * 2 if isinstance(type_, types.Complex) else type_.types


def _leaf_types(type_: Any) -> list[Any]:
    """`InlineCode` says what the leaves are."""
    if isinstance(type_, _PARTS):
        return [leaf for each in _part_types(type_) for leaf in _leaf_types(each)]
    whole = _CONTEXT.get_value_type(type_)
    if isinstance(type_, types.Array):
        data = whole.elements[cgutils.ARRAY_FIELDS.index("data")]
        return [data, *[cgutils.intp_t] * (2 * type_.ndim), cgutils.voidptr_t]
    return [] if kind_of(type_.form) in STATIC_KINDS else [whole]


def _assemble(builder: Any, type_: Any, leaves: Iterator[Any]) -> Any:
    if isinstance(type_, _PARTS):
        parts = [_assemble(builder, each, leaves) for each in _part_types(type_)]
        return _CONTEXT.make_tuple(builder, type_, parts)
    if isinstance(type_, types.Array):
        data, *sizes, owner = (next(leaves) for _ in _leaf_types(type_))
        size = _CONTEXT.get_abi_sizeof(_CONTEXT.get_data_type(type_.dtype))
        shape, strides = sizes[: type_.ndim], sizes[type_.ndim :]
        array = _CONTEXT.make_helper(builder, type_)
        return _CONTEXT.populate_array(array, data, shape, strides, size, owner)._getvalue()
    if isinstance(type_, types.IntegerLiteral | types.BooleanLiteral):
        return _CONTEXT.get_constant(type_, type_.literal_value)
    return next(leaves) if _leaf_types(type_) else _CONTEXT.get_dummy_value()


def _take_apart(builder: Any, type_: Any, value: Any) -> list[Any]:
    if isinstance(type_, _PARTS):
        parts = zip(_part_types(type_), cgutils.unpack_tuple(builder, value), strict=True)
        return [leaf for part in parts for leaf in _take_apart(builder, *part)]
    if isinstance(type_, types.Array):
        array = _CONTEXT.make_helper(builder, type_, value)
        sizes = (cgutils.unpack_tuple(builder, each) for each in (array.shape, array.strides))
        return [array.data, *(size for each in sizes for size in each), array.meminfo]
    return [value] if _leaf_types(type_) else []


def _as_text(function: Any) -> tuple[Any, ...]:
    module = function.module
    others = [each for each in module.globals.values() if each is not function]
    own = [x for x in others if getattr(x, "blocks", None) or getattr(x, "initializer", None)]
    for each in own:
        each.linkage = "internal"
    # What it defines gets a name that no other intrinsic can have given to something else.
    mark = digest(tuple(map(str, others)))[:12]
    names = {each.name: f"{each.name}.{mark}" for each in own}

    def with_metadata(text: str) -> str:
        """A node is written where it is used, since its number means nothing in another module."""

        def node(match: re.Match[str]) -> str:
            return with_metadata(str(module.metadata[int(match[1])]).partition(" = ")[2].strip())

        return re.sub(r"(?<=[ {])!(\d+)\b", node, text) if module.metadata else text

    def finished(value: Any) -> str:
        text = re.sub(r'@"([^"]*)"', lambda x: f'@"{names.get(x[1], x[1])}"', str(value))
        return with_metadata(text).strip()

    blocks = tuple((x.name, tuple(map(finished, x.instructions))) for x in function.blocks)
    declared = tuple((names.get(each.name, each.name), finished(each)) for each in others)
    return blocks, declared, _host() if _FOR_ONE_CPU.search(repr((blocks, declared))) else ""


def _host() -> str:
    features = import_module("numpy._core._multiarray_umath").__cpu_features__
    return digest(tuple(sorted(filter(features.get, features))))
