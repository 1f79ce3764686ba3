"""Lower indexing, loads and stores.

A linear index is checked at its first and last running lane, and gives one vector access.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from prelit_compiler.ir import nodes
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import Constant, Operation, element_bytes
from prelit_compiler.targets.arithmetic import llvm_type
from prelit_compiler.targets.cpu.emitter import (
    Emitter,
    from_memory,
    load_value,
    memory_type,
    to_memory,
)
from prelit_compiler.targets.cpu.lanes import Lanes
from prelit_compiler.targets.cpu.narrow_rows import WIDEST_ROW
from prelit_compiler.targets.cpu.scattered import (
    column_addresses,
    load_each,
    made_safe,
    store_each,
    strided_addresses,
)
from prelit_llvm.builder import FunctionBuilder, Value, constant, mangled, vector_of, zero

_ANY_ALIGNMENT = constant("i32", 1)


def index(emitter: Emitter, operation: Operation, operands: Sequence[Lanes]) -> Lanes:
    """Check an index, unless the operation has no message, and count it from the start."""
    b = emitter.b
    position, size, *shape = operands
    wraps, checks = operation.opcode is op.WRAP_INDEX, operation.attribute is not None

    def wrapped(value: Value, length: Value) -> Value:
        if not wraps:
            return value
        return b.select(b.compare("slt", value, 0), b.binary("add", value, length), value)

    def as_vector() -> Value:
        return wrapped(emitter.vector(position), emitter.vector(size))

    def check_vector() -> Value:
        vector = as_vector()
        if checks:
            inside = emitter.varying(b.compare("ult", vector, emitter.vector(size)))
            emitter.require_all(inside, operation, [position, *shape])
        return vector

    def check_scalar() -> Value:
        scalar = wrapped(position.base, size.base)
        if checks:
            inside = emitter.affine(b.compare("ult", scalar, size.base))
            emitter.require_all(inside, operation, [position, *shape])
        return scalar

    def check_ends() -> None:
        first, last = (b.compare("ult", wrapped(end, size.base), size.base) for end in ends)
        culprit = emitter.affine(b.select(first, ends[1], ends[0]))
        emitter.require_all(
            emitter.affine(b.binary("and", first, last)), operation, [culprit, *shape]
        )

    if position.narrow and size.is_uniform and checks:
        return _narrow_index(emitter, position.narrow, operation.operands[1], check_vector)
    if position.step is None or not size.is_uniform:
        if not (wraps and checks):
            return emitter.varying(check_vector())
        given = emitter.vector(position)
        is_plain = emitter.in_no_lane(b.compare("uge", given, emitter.vector(size)))
        vector = b.choose(is_plain, lambda: given, lambda: emitter.cold(check_vector))
        assert vector is not None
        return emitter.varying(vector)
    if position.is_uniform:
        if not wraps or isinstance(operation.operands[0], Constant):
            return emitter.affine(check_scalar())
        is_plain = b.compare("ult", position.base, size.base)
        scalar = b.choose(is_plain, lambda: position.base, lambda: emitter.cold(check_scalar))
        assert scalar is not None
        return emitter.affine(scalar)
    ends = emitter.ends(position)
    if position.is_affine and not wraps:
        check_ends()
        return position
    plain = b.binary("and", *(b.compare("ult", end, size.base) for end in ends))
    if position.holds is not None:
        plain = b.binary("and", plain, position.holds)
    if checks:
        with b.when(b.binary("xor", plain, 1), likely=False):
            emitter.cold(check_ends if position.is_affine else check_vector)
    lanes = emitter.probable(position.base, position.step, plain, as_vector)
    lanes.depth = position.depth + 1
    return lanes


def _narrow_index(
    emitter: Emitter, narrow: Value, size: nodes.Value, check_fully: Callable[[], Value]
) -> Lanes:
    b, wide = emitter.b, vector_of("i64", emitter.count)
    limit = b.intrinsic("umin", emitter.get(size).base, constant("i64", 1 << 31))
    limit = b.splat(b.cast("trunc", limit, "i32"), emitter.count)
    always_fits = isinstance(size, Constant) and size.value <= 1 << 31
    type_ = narrow.type if always_fits else wide

    def zero_if_idle(vector: Value) -> Value:
        return vector if emitter.mask.is_full else b.select(emitter.mask.vector, vector, 0)

    checked = b.choose(
        emitter.in_no_lane(b.compare("uge", narrow, limit)),
        lambda: b.cast("zext", zero_if_idle(narrow), type_),
        lambda: emitter.cold(lambda: b.cast("trunc", zero_if_idle(check_fully()), type_)),
    )
    assert checked is not None
    lanes = emitter.varying(b.cast("zext", checked, wide))
    lanes.is_in_range = True
    return lanes


def _contiguous(
    emitter: Emitter,
    pointer: Lanes,
    size: int,
    whole: Callable[[], Value | None],
    masked: Callable[[], Value | None],
    singly: Callable[[], Value | None],
) -> Value | None:
    """Access neighbouring elements in the best way that the machine and the mask allow."""
    b, narrowest = emitter.b, emitter.machine.masked_bytes
    condition, usual = pointer.holds, masked
    if emitter.mask.is_full:
        usual = whole
    elif narrowest is None or size < narrowest:
        full = emitter.mask.full
        condition, usual = b.binary("and", condition, full) if condition else full, whole
    return b.choose(condition, usual, lambda: emitter.cold(singly)) if condition else usual()


def load(emitter: Emitter, operation: Operation, operands: Sequence[Lanes]) -> Lanes:
    assert operation.result is not None
    b, (pointer,), scalar = emitter.b, operands, operation.result.type
    element = llvm_type(scalar)
    if pointer.is_uniform:
        return emitter.affine(load_value(b, element, pointer.base))
    type_ = vector_of(memory_type(element), emitter.count)

    def masked(name: str, address: Value) -> Value:
        name = f"llvm.masked.{name}.{mangled(type_)}.{mangled(address.type)}"
        return b.call(type_, name, address, _ANY_ALIGNMENT, emitter.mask.vector, zero(type_))

    if pointer.step == scalar.bits // 8:
        vector = _contiguous(
            emitter,
            pointer,
            scalar.bits // 8,
            lambda: b.load(type_, pointer.base, 1),
            lambda: masked("load", pointer.base),
            lambda: emitter.each_lane(operands, lambda each: b.load(memory_type(element), each, 1)),
        )
    elif _runs_backwards(emitter, operation, pointer):
        vector = _reversed(emitter, b.load(type_, _last_address(emitter, operation, pointer), 1))
    elif _alternates(emitter, operation, pointer):
        vector = _load_column(emitter, pointer.base, memory_type(element), 2)
    elif operation.operands[0] in emitter.version.narrow_strides:
        column = partial(_load_column, emitter, pointer.base, memory_type(element))
        vector = _by_width(emitter, operation, column)
    else:
        note_scattered(emitter, operation)
        if addresses := strided_addresses(emitter, pointer):
            vector = load_each(emitter, memory_type(element), addresses)
        elif first := emitter.version.cheap_gathers.columns.get(operation):
            addresses = column_addresses(emitter, pointer, first)
            vector = load_each(emitter, memory_type(element), addresses)
        elif emitter.machine.free_masks and scalar.bits >= 32:
            vector = masked("gather", emitter.vector(pointer))
        else:
            vector = gather(b, type_, made_safe(emitter, pointer, emitter.vector(pointer)))
    assert vector is not None
    return emitter.varying(from_memory(b, vector, vector_of(element, emitter.count)))


def _runs_backwards(emitter: Emitter, access: Operation, pointer: Lanes) -> bool:
    is_whole = pointer.is_affine and emitter.mask.is_full and not emitter.launch.rank
    return is_whole and pointer.step == -element_bytes(access)


def _last_address(emitter: Emitter, access: Operation, pointer: Lanes) -> Value:
    return emitter.b.offset(pointer.base, (1 - emitter.count) * element_bytes(access))


def _reversed(emitter: Emitter, vector: Value) -> Value:
    return emitter.b.shuffle(vector, vector, range(emitter.count)[::-1])


def _alternates(emitter: Emitter, access: Operation, pointer: Lanes) -> bool:
    """Whether a loop's lanes take every other element, as for one part of complex numbers."""
    is_whole = pointer.is_affine and emitter.mask.is_full and not emitter.launch.rank
    return is_whole and emitter.machine.may_alternate(access, pointer.step)


def _by_width(
    emitter: Emitter, access: Operation, build: Callable[[int], Value | None]
) -> Value | None:
    """Build an access for each width that its narrow rows may have."""
    b, size = emitter.b, element_bytes(access)
    stride = emitter.version.narrow_strides[access.operands[0]]

    def from_width(width: int) -> Value | None:
        if width == 1:
            return build(width)
        has_it = b.compare("eq", emitter.get(stride).base, width * size)
        return b.choose(has_it, lambda: build(width), lambda: from_width(width - 1), likely=None)

    if isinstance(stride, Constant):  # with any other width, this version never runs
        return build(min(max(stride.value // size, 1), WIDEST_ROW))
    return from_width(WIDEST_ROW)


def _column_mask(emitter: Emitter, width: int) -> Value:
    """Of rows that lie one after another, the first element of each running lane's."""
    count, mask = emitter.count, emitter.mask.vector
    order = [count if place % width else place // width for place in range(width * count)]
    return emitter.b.shuffle(mask, zero(mask.type), order)


def _load_column(emitter: Emitter, start: Value, element: str, width: int) -> Value:
    b, wide = emitter.b, vector_of(element, width * emitter.count)
    name = f"llvm.masked.load.{mangled(wide)}.p0"
    rows = b.call(wide, name, start, _ANY_ALIGNMENT, _column_mask(emitter, width), zero(wide))
    return b.shuffle(rows, rows, range(0, width * emitter.count, width))


def _store_column(emitter: Emitter, start: Value, column: Value, width: int) -> None:
    b = emitter.b
    rows = b.shuffle(column, column, [place // width for place in range(width * emitter.count)])
    name = f"llvm.masked.store.{mangled(rows.type)}.p0"
    b.call("void", name, rows, start, _ANY_ALIGNMENT, _column_mask(emitter, width))


def note_scattered(emitter: Emitter, operation: Operation) -> None:
    if (operation.opcode, operation.site) in emitter.along_rows:
        return
    name, verb = ("gather", "read") if operation.opcode is op.LOAD else ("scatter", "write")
    emitter.note(operation, f"{name}: neighbouring work-items do not {verb} neighbouring elements")


def gather(b: FunctionBuilder, type_: str, addresses: Value) -> Value:
    everywhere = constant(addresses.type.replace("ptr", "i1"), 1)
    name = f"llvm.masked.gather.{mangled(type_)}.{mangled(addresses.type)}"
    return b.call(type_, name, addresses, _ANY_ALIGNMENT, everywhere, zero(type_))


def store(emitter: Emitter, operation: Operation, operands: Sequence[Lanes]) -> None:
    b, (pointer, value) = emitter.b, operands
    size = element_bytes(operation)

    def store_one(address: Value, element: Value) -> None:
        b.store(to_memory(b, element), address, 1)

    def singly() -> None:
        emitter.each_lane(operands, store_one)

    if pointer.is_uniform:
        store_one(
            pointer.base,
            value.base if value.is_uniform else emitter.in_lane(value, emitter.mask.last),
        )
        return
    if _runs_backwards(emitter, operation, pointer):
        backwards = _reversed(emitter, to_memory(b, emitter.vector(value)))
        b.store(backwards, _last_address(emitter, operation, pointer), 1)
        return
    if _alternates(emitter, operation, pointer):
        _store_column(emitter, pointer.base, to_memory(b, emitter.vector(value)), 2)
        return
    if pointer.step != size and operation.operands[0] in emitter.version.narrow_strides:
        column = to_memory(b, emitter.vector(value))
        _by_width(emitter, operation, partial(_store_column, emitter, pointer.base, column))
        return
    if pointer.step != size:
        note_scattered(emitter, operation)
        if addresses := strided_addresses(emitter, pointer):
            store_each(emitter, to_memory(b, emitter.vector(value)), addresses)
        else:
            emitter.each_lane(operands, store_one, is_short=True)
        return
    vector = to_memory(b, emitter.vector(value))

    def whole() -> None:
        b.store(vector, pointer.base, 1)

    def masked() -> None:
        name = f"llvm.masked.store.{mangled(vector.type)}.p0"
        b.call("void", name, vector, pointer.base, _ANY_ALIGNMENT, emitter.mask.vector)

    def masked_if_need_be() -> None:
        b.choose(emitter.mask.full, whole, masked)  # AVX2's masked store is slow on AMD

    usual = masked if emitter.machine.free_masks else masked_if_need_be
    _contiguous(emitter, pointer, size, whole, usual, singly)
