"""`numba.core.cgutils`: helpers for the code generators of intrinsics, on llvmlite's builder."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from llvmlite import ir

from prelit.numba import types
from prelit.numba.drop_in.placeholders import placeholder

bool_t, int8_t, int32_t, intp_t = map(ir.IntType, (1, 8, 32, 64))
voidptr_t = int8_t.as_pointer()
true_bit, false_bit, true_byte, false_byte = bool_t(1), bool_t(0), int8_t(1), int8_t(0)

ARRAY_FIELDS = "meminfo", "parent", "nitems", "itemsize", "data", "shape", "strides"


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(f"module 'numba.core.cgutils' has no attribute {name!r}")
    return placeholder(f"numba.core.cgutils.{name}")


# Variables and declarations


def alloca_once(
    builder: Any, ty: Any, size: Any = None, name: str = "", zfill: bool = False
) -> Any:
    """A place on the stack, which a loop around the intrinsic does not allocate again."""
    place = builder.alloca(ty, intp_t(size) if isinstance(size, int) else size, name)
    if size is None or zfill:
        builder.store(ty(None), place)
    return place


def alloca_once_value(builder: Any, value: Any, name: str = "", zfill: bool = False) -> Any:
    place = builder.alloca(value.type, name=name)
    builder.store(value, place)
    return place


def get_or_insert_function(module: Any, fnty: Any, name: str) -> Any:
    return module.globals.get(name) or ir.Function(module, fnty, name)


def global_constant(
    builder_or_module: Any, name: str, value: Any, linkage: str = "internal"
) -> Any:
    module = getattr(builder_or_module, "module", builder_or_module)
    variable = ir.GlobalVariable(module, value.type, module.get_unique_name(name))
    variable.linkage, variable.global_constant, variable.initializer = linkage, True, value
    return variable


def make_bytearray(buf: bytes) -> Any:
    return ir.ArrayType(int8_t, len(buf))(bytearray(buf))


def printf(builder: Any, format: str, *args: Any) -> Any:
    text = global_constant(builder, "format", make_bytearray(format.encode() + b"\0"))
    prototype = ir.FunctionType(int32_t, [voidptr_t], var_arg=True)
    function = get_or_insert_function(builder.module, prototype, "printf")
    return builder.call(function, [builder.bitcast(text, voidptr_t), *args])


# Aggregates


def pack_array(builder: Any, values: Sequence[Any], ty: Any = None) -> Any:
    return _filled(builder, ir.ArrayType(ty or values[0].type, len(values)), values)


def pack_struct(builder: Any, values: Sequence[Any]) -> Any:
    return _filled(builder, ir.LiteralStructType([each.type for each in values]), values)


make_anonymous_struct = pack_struct


def _filled(builder: Any, type_: Any, values: Iterable[Any]) -> Any:
    aggregate = type_(ir.Undefined)
    for position, value in enumerate(values):
        aggregate = builder.insert_value(aggregate, value, position)
    return aggregate


def unpack_tuple(builder: Any, tup: Any, count: int | None = None) -> list[Any]:
    return [builder.extract_value(tup, n) for n in range(len(tup.type) if count is None else count)]


class _StructProxy:
    """An array or a complex number on the stack, whose fields are attributes."""

    _names: tuple[str, ...]
    _builder: Any
    _place: Any

    def __init__(self, type_: Any, context: Any, builder: Any, value: Any, ref: Any) -> None:
        names = ARRAY_FIELDS if isinstance(type_, types.Array) else ("real", "imag")
        place = alloca_once(builder, context.get_value_type(type_)) if ref is None else ref
        vars(self).update(_names=names, _builder=builder, _place=place)
        if value is not None:
            self._setvalue(value)

    def __getattr__(self, name: str) -> Any:
        return self._builder.load(self._get_ptr_by_name(name))

    def __setattr__(self, name: str, value: Any) -> None:
        self._builder.store(value, self._get_ptr_by_name(name))

    def _get_ptr_by_name(self, name: str) -> Any:
        if name not in self._names:
            raise AttributeError(f"{name!r} is none of the fields {', '.join(self._names)}")
        return gep_inbounds(self._builder, self._place, 0, self._names.index(name))

    def _getpointer(self) -> Any:
        return self._place

    def _getvalue(self) -> Any:
        return self._builder.load(self._place)

    def _setvalue(self, value: Any) -> None:
        self._builder.store(value, self._place)


def create_struct_proxy(fe_type: Any, kind: str = "value") -> Any:
    if not isinstance(fe_type, types.Array | types.Complex):
        placeholder(f"numba.core.cgutils.create_struct_proxy for {fe_type}")()

    def make(context: Any, builder: Any, value: Any = None, ref: Any = None) -> _StructProxy:
        return _StructProxy(fe_type, context, builder, value, ref)

    return make


# Tests


def get_null_value(ltype: Any) -> Any:
    return ltype(None)


def _compare_with_zero(builder: Any, operator: str, value: Any) -> Any:
    if not isinstance(value.type, ir.FloatType | ir.DoubleType):
        return builder.icmp_signed(operator, value, value.type(None))
    compare = builder.fcmp_unordered if operator == "!=" else builder.fcmp_ordered
    return compare(operator, value, value.type(None))


def is_null(builder: Any, val: Any) -> Any:
    return _compare_with_zero(builder, "==", val)


def is_not_null(builder: Any, val: Any) -> Any:
    return _compare_with_zero(builder, "!=", val)


def is_neg_int(builder: Any, val: Any) -> Any:
    return _compare_with_zero(builder, "<", val)


is_false = is_scalar_zero = is_null
is_true = is_not_scalar_zero = as_bool_bit = is_not_null
is_scalar_neg = is_neg_int


def is_pointer(ltyp: Any) -> bool:
    return isinstance(ltyp, ir.PointerType)


# Control flow


def if_likely(builder: Any, pred: Any) -> Any:
    return builder.if_then(pred, likely=True)


def if_unlikely(builder: Any, pred: Any) -> Any:
    return builder.if_then(pred, likely=False)


def ifnot(builder: Any, pred: Any) -> Any:
    return builder.if_then(builder.not_(pred))


def increment_index(builder: Any, val: Any) -> Any:
    return builder.add(val, val.type(1), flags=["nsw"])


class Loop(NamedTuple):
    index: Any
    do_break: Any


@contextmanager
def _counted(builder: Any, start: Any, stop: Any, step: Any, operator: str) -> Iterator[Loop]:
    counter = alloca_once_value(builder, start)
    head, body, after = map(builder.append_basic_block, ("head", "body", "after"))
    builder.branch(head)
    builder.position_at_end(head)
    index = builder.load(counter)
    builder.cbranch(builder.icmp_signed(operator, index, stop), body, after)
    builder.position_at_end(body)
    yield Loop(index, lambda: builder.branch(after))
    if not builder.block.is_terminated:
        builder.store(builder.add(index, step), counter)
        builder.branch(head)
    builder.position_at_end(after)


def for_range(builder: Any, count: Any, start: Any = None, intp: Any = None) -> Any:
    intp = intp or count.type
    return _counted(builder, intp(0) if start is None else start, count, intp(1), "<")


@contextmanager
def for_range_slice(
    builder: Any, start: Any, stop: Any, step: Any, intp: Any = None, inc: bool = True
) -> Iterator[tuple[Any, Any]]:
    """Gives the index, and how many turns came before."""
    turns = alloca_once(builder, intp or start.type)
    with _counted(builder, start, stop, step, "<" if inc else ">") as loop:
        count = builder.load(turns)
        builder.store(increment_index(builder, count), turns)
        yield loop.index, count


@contextmanager
def loop_nest(builder: Any, shape: Sequence[Any], intp: Any, order: str = "C") -> Iterator[Any]:
    if not shape:
        yield ()
        return
    outer, rest = (shape[0], shape[1:]) if order == "C" else (shape[-1], shape[:-1])
    with (
        for_range(builder, outer, intp=intp) as loop,
        loop_nest(builder, rest, intp, order) as inner,
    ):
        yield (loop.index, *inner) if order == "C" else (*inner, loop.index)


# Memory


def gep(builder: Any, ptr: Any, *inds: Any, **options: Any) -> Any:
    return builder.gep(ptr, [int32_t(x) if isinstance(x, int) else x for x in inds], **options)


def gep_inbounds(builder: Any, ptr: Any, *inds: Any, **options: Any) -> Any:
    return gep(builder, ptr, *inds, inbounds=True, **options)


def pointer_add(builder: Any, ptr: Any, offset: Any, return_type: Any = None) -> Any:
    """The offset is in bytes."""
    distance = intp_t(offset) if isinstance(offset, int) else offset
    moved = builder.gep(builder.bitcast(ptr, voidptr_t), [distance])
    return builder.bitcast(moved, return_type or ptr.type)


def get_item_pointer(
    context: Any,
    builder: Any,
    aryty: Any,
    ary: Any,
    inds: Sequence[Any],
    wraparound: bool = False,
    boundscheck: bool = False,
) -> Any:
    shape, strides = unpack_tuple(builder, ary.shape), unpack_tuple(builder, ary.strides)
    return get_item_pointer2(
        context, builder, ary.data, shape, strides, aryty.layout, inds, wraparound, boundscheck
    )


def get_item_pointer2(
    context: Any,
    builder: Any,
    data: Any,
    shape: Sequence[Any],
    strides: Sequence[Any],
    layout: str,
    inds: Sequence[Any],
    wraparound: bool = False,
    boundscheck: bool = False,
) -> Any:
    """It goes by the strides whatever the layout, as "C" here promises only a contiguous row."""
    if boundscheck:
        placeholder("numba.core.cgutils.get_item_pointer with boundscheck=True")()
    offset = intp_t(0)
    for index, size, stride in zip(inds, shape, strides, strict=False):
        position = index
        if wraparound:
            position = builder.select(is_neg_int(builder, index), builder.add(index, size), index)
        offset = builder.add(offset, builder.mul(position, stride))
    return pointer_add(builder, data, offset)


def sizeof(builder: Any, ptr_type: Any) -> Any:
    """That of what the pointer type points to."""
    return builder.ptrtoint(gep(builder, ptr_type(None), 1), intp_t)


def _on_bytes(builder: Any, name: str, target: Any, source: Any, size: Any) -> None:
    target = builder.bitcast(target, voidptr_t)
    source = builder.bitcast(source, voidptr_t) if is_pointer(source.type) else source
    overloaded = [each.type for each in (target, source) if is_pointer(each.type)]
    function = builder.module.declare_intrinsic(f"llvm.{name}", [*overloaded, size.type])
    builder.call(function, [target, source, size, false_bit])


def memset(builder: Any, ptr: Any, size: Any, value: Any) -> None:
    _on_bytes(builder, "memset", ptr, int8_t(value) if isinstance(value, int) else value, size)


def memcpy(builder: Any, dst: Any, src: Any, count: Any) -> None:
    """The count is of items."""
    _on_bytes(builder, "memcpy", dst, src, builder.mul(count, sizeof(builder, dst.type)))


def raw_memcpy(builder: Any, dst: Any, src: Any, count: Any, itemsize: Any, align: int = 1) -> None:
    _on_bytes(builder, "memcpy", dst, src, _product(builder, count, itemsize))


def raw_memmove(
    builder: Any, dst: Any, src: Any, count: Any, itemsize: Any, align: int = 1
) -> None:
    _on_bytes(builder, "memmove", dst, src, _product(builder, count, itemsize))


def _product(builder: Any, count: Any, size: Any) -> Any:
    return builder.mul(count, count.type(size) if isinstance(size, int) else size)
