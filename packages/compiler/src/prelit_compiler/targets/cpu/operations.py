"""Lower the operations that are not control flow, each as a scalar wherever it can be."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

from prelit_compiler.analysis.uniformity import step_of
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Inserted, Mark
from prelit_compiler.ir.nodes import Constant, Operation
from prelit_compiler.ir.opcodes import Opcode
from prelit_compiler.ir.scalars import BOOL, FLOAT64, INT64, PRIVATE, Scalar
from prelit_compiler.syntax.diagnostics import error_at
from prelit_compiler.targets.arithmetic import convert, is_power_of_two, llvm_type, lower_arithmetic
from prelit_compiler.targets.cpu import atomics, memory, subgroups
from prelit_compiler.targets.cpu.costs import is_function_call
from prelit_compiler.targets.cpu.emitter import Emitter, load_value
from prelit_compiler.targets.cpu.lanes import Lanes
from prelit_compiler.targets.cpu.prefetches import prefetch_after
from prelit_compiler.targets.cpu.scattered import describe_offset
from prelit_llvm.builder import FunctionBuilder, Value, lanes_of, mangled, reshaped, vector_of, zero

_DEEPEST_PROBABLE = 16
_EXACT_QUOTIENTS = 1 << 52


def lower_operation(emitter: Emitter, operation: Operation) -> None:
    operands = list(map(emitter.get, operation.operands))
    if operation in emitter.buffers:
        lanes = emitter.buffers[operation].access(operands)
    elif emitter.version.kernel.uses_runtime and _is_for_runtime(operation):
        lanes = emitter.lower_with_runtime(operation, operands)
    else:
        lanes = _LOWERINGS.get(operation.opcode, _compute)(emitter, operation, operands)
    if operation.result is not None and lanes is not None:
        if emitter.uniformity.step(operation.result) is None and lanes.is_affine:
            lanes = emitter.varying(emitter.vector(lanes))
        emitter.define(operation.result, lanes)
    emitter.size.follow(operation, lanes)
    if operation.opcode in (op.LOAD, op.STORE):
        prefetch_after(emitter, operation)


def _is_for_runtime(operation: Operation) -> bool:
    return operation.opcode.uses_runtime or operation.opcode is op.CALL


def _has_routine(emitter: Emitter, operation: Operation) -> bool:
    """Sequential code has no lanes to gain, and keeps the results that Python gives."""
    return emitter.uses_routines and operation.attribute in emitter.machine.routines


def _compute(emitter: Emitter, operation: Operation, operands: Sequence[Lanes]) -> Lanes:
    def scalar() -> Value:
        return _apply(emitter, operation, [lanes.base for lanes in operands])

    def vector() -> Value:
        return _apply_to_vectors(emitter, operation, operands)

    b = emitter.b
    step = step_of(operation, [lanes.step for lanes in operands])
    conditions = [lanes.holds for lanes in operands if lanes.holds is not None]
    if step is not None and not conditions:
        return emitter.affine(scalar(), step)
    depth = 1 + max(lanes.depth for lanes in operands)
    is_index = operation.opcode is op.CONVERT and operation.result in emitter.version.only_indices
    if is_index and (narrow := _narrow_index(emitter, operation, operands[0])):
        lanes = emitter.deferred(vector, depth)
        lanes.narrow = narrow
        return lanes
    is_scattered = operation.opcode is op.OFFSET and step is None and depth <= _DEEPEST_PROBABLE
    if is_scattered or operation.result in emitter.version.narrow_strides:
        lanes = emitter.deferred(vector, depth)
        describe_offset(emitter, lanes, operands)
        if lanes.stride or lanes.column_of or lanes.indexing:
            return lanes
    row_buffers = emitter.version.row_buffers
    if row_buffers and operation in row_buffers.addressing and depth <= _DEEPEST_PROBABLE:
        return emitter.deferred(vector, depth)
    if depth > _DEEPEST_PROBABLE or is_function_call(operation):
        return emitter.varying(vector())
    if step is not None:
        base = scalar()
    elif (unchanged := _usually_unchanged(emitter, operation, operands)) is not None:
        index, is_unchanged = unchanged
        base, step = index.base, index.step or 0
        conditions += is_unchanged
    else:
        return emitter.varying(vector())
    lanes = emitter.probable(
        base, step, reduce(lambda x, y: b.binary("and", x, y), conditions), vector
    )
    lanes.depth = depth
    return lanes


def _narrow_index(emitter: Emitter, conversion: Operation, operand: Lanes) -> Value | None:
    """Most indices that come from data fit 32 bits, in which they are twice as quick to check."""
    b, source = emitter.b, conversion.operands[0].type
    type_ = vector_of("i32", emitter.count)
    if operand.step is not None:
        return None
    if source.kind in "iu" and source.bits <= 32:
        return b.cast("sext" if source.kind == "i" else "zext", emitter.vector(operand), type_)
    if source.kind != "f" or source.bits < 32:
        return None
    real = emitter.vector(operand)
    fits = b.compare("olt", b.intrinsic("fabs", real), float(1 << 31))
    return b.select(fits, b.cast("fptosi", real, type_), -1)


def _usually_unchanged(
    emitter: Emitter, operation: Operation, operands: Sequence[Lanes]
) -> tuple[Lanes, list[Value]] | None:
    """For a linear index that is clamped or wrapped round, the conditions under which it is not."""
    b, opcode = emitter.b, operation.opcode
    if opcode not in (op.MINIMUM, op.MAXIMUM, op.MODULO) or operation.operands[0].type.kind != "i":
        return None
    index, limit = (
        operands[::-1] if opcode is not op.MODULO and operands[0].is_uniform else operands
    )
    if not index.step or not limit.is_uniform:
        return None
    first, last = emitter.ends(index)
    low, high = (first, last) if index.step > 0 else (last, first)
    conditions = [b.compare("sle", low, high)]
    if opcode is op.MODULO:
        return index, [*conditions, b.compare("sge", low, 0), b.compare("slt", high, limit.base)]
    inside = (
        b.compare("sle", high, limit.base)
        if opcode is op.MINIMUM
        else b.compare("sge", low, limit.base)
    )
    return index, [*conditions, inside]


def _apply(emitter: Emitter, operation: Operation, values: Sequence[Value]) -> Value:
    b = emitter.b
    if operation.opcode is op.OFFSET:
        return b.offset(values[0], b.binary("mul", *values[1:]))
    if operation.attribute is Mark.SELDOM and not lanes_of(values[0].type):
        return b.select_seldom(*values)
    if operation.opcode is op.SELECT:
        # Else LLVM may make a branch of it, which in a merge or a search is wrong half the time.
        return b.emit(values[1].type, f"select {', '.join(map(str, values))}, !unpredictable !{{}}")
    is_of_float = operation.operands[0].type.kind == "f"
    if operation.attribute is Mark.IN_RANGE and is_of_float and operation.result:
        return _truncate(b, values[0], operation.result.type)
    if _tests_product(operation) and not lanes_of(values[0].type):
        sign = "u" if operation.operands[0].type.kind == "u" else "s"
        name = f"llvm.{sign}mul.with.overflow.i64"
        wraps = b.emit("i1", f"extractvalue {b.call('{i64, i1}', name, *values)}, 1")
        return b.binary("xor", wraps, 1)
    if not is_function_call(operation):
        return lower_arithmetic(b, operation, values)
    if _has_routine(emitter, operation):
        symbol = f"routine.{operation.attribute}.{mangled(values[0].type)}"
        emitter.routines[symbol] = operation, [value.type for value in values]
        return b.call(values[0].type, symbol, *values)
    if _has_quick_fmod(emitter, operation):
        return _fmod(emitter, values, lambda: _call_library(b, operation, values))
    return _call_library(b, operation, values)


def _has_quick_fmod(emitter: Emitter, operation: Operation) -> bool:
    return operation.opcode is op.MATH and operation.attribute == "fmod" and emitter.machine.has_fma


def _fmod(emitter: Emitter, values: Sequence[Value], call_library: Callable[[], Value]) -> Value:
    from prelit_compiler.targets.cpu.remainders import quick_fmod

    return quick_fmod(emitter, values[0], values[1], call_library)


def _call_library(b: FunctionBuilder, operation: Operation, values: Sequence[Value]) -> Value:
    name, _, part = operation.attribute.partition(".")
    if part:  # of a complex result
        return b.emit("double", f"extractvalue {b.call('{double, double}', name, *values)}, {part}")
    return b.call(values[0].type, f"{name}f" if values[0].type == "float" else name, *values)


def _apply_to_vectors(emitter: Emitter, operation: Operation, operands: Sequence[Lanes]) -> Value:
    opcode = operation.opcode
    if _has_quick_fmod(emitter, operation):
        vectors = list(map(emitter.vector, operands))
        return _fmod(emitter, vectors, lambda: _lane_by_lane(emitter, operation, operands))
    if is_function_call(operation) and not _has_routine(emitter, operation):
        emitter.note(operation, f"lane by lane: library call {operation.attribute.split('.')[0]}")
        return _lane_by_lane(emitter, operation, operands)
    if opcode in op.DIVISIONS and not is_power_of_two(operation.operands[1]):
        return _divide_vectors(emitter, operation, operands)
    if _tests_product(operation):
        return _test_vector_product(emitter, operation, operands)
    source, result = operation.operands[0].type, operation.result and operation.result.type
    if opcode is op.CONVERT and result == INT64 and source.kind == "f" and source.bits >= 32:
        return _truncate_vector(emitter, operation, operands[0])
    if opcode is op.OFFSET and operands[1].is_uniform and operands[2].is_uniform:
        distance = emitter.b.binary("mul", operands[1].base, operands[2].base)
        return emitter.b.offset(emitter.vector(operands[0]), distance)
    if opcode is op.SELECT and operands[0].is_uniform and operation.operands[1].type == BOOL:
        masks = (emitter.as_mask(emitter.vector(lanes)) for lanes in operands[1:])
        return emitter.from_mask(emitter.b.select(operands[0].base, *masks))
    may_stay_scalar = opcode in (op.OFFSET, op.SELECT) and operands[0].is_uniform
    first = operands[0].base if may_stay_scalar else emitter.vector(operands[0])
    return _apply(emitter, operation, [first, *map(emitter.vector, operands[1:])])


def _lane_by_lane(emitter: Emitter, operation: Operation, operands: Sequence[Lanes]) -> Value:
    result = emitter.each_lane(operands, lambda *values: _apply(emitter, operation, values))
    assert result is not None
    return result


def _truncate_vector(emitter: Emitter, operation: Operation, operand: Lanes) -> Value:
    """Most floats that become integers fit 32 bits, which every CPU converts to in one step."""
    b, vector = emitter.b, emitter.vector(operand)
    large = b.compare("uge", b.intrinsic("fabs", vector), float(1 << 31))

    def through_32_bits() -> Value:
        narrow = b.cast("fptosi", vector, reshaped(vector.type, "i32"))
        frozen = b.emit(narrow.type, f"freeze {narrow}")  # idle lanes may not fit
        return b.cast("sext", frozen, reshaped(vector.type, "i64"))

    result = b.choose(
        emitter.in_no_lane(large), through_32_bits, lambda: _apply(emitter, operation, [vector])
    )
    assert result is not None
    return result


def _truncate(b: FunctionBuilder, real: Value, result: Scalar) -> Value:
    """Convert without saturating. Freezing gives some value to idle lanes, which may not fit."""
    is_signed = result.kind == "i" or result.bits < 32
    wide = reshaped(real.type, f"i{max(result.bits, 32)}")
    whole = b.emit(wide, f"freeze {b.cast('fptosi' if is_signed else 'fptoui', real, wide)}")
    return b.cast("trunc", whole, reshaped(real.type, llvm_type(result)))


def _tests_product(operation: Operation) -> bool:
    """Whether this asks if a product of two unknown words fits."""
    if (operation.opcode, operation.attribute) != (op.NO_OVERFLOW, op.MULTIPLY):
        return False
    return not any(isinstance(x, Constant) or x.type.bits < 64 for x in operation.operands)


def _test_vector_product(
    emitter: Emitter, operation: Operation, operands: Sequence[Lanes]
) -> Value:
    """Most factors fit 32 bits, and then no more need be known."""
    b, vectors = emitter.b, list(map(emitter.vector, operands))
    shift = 1 << 31 if operation.operands[0].type.kind == "i" else 0
    both = b.binary("or", *(b.binary("add", vector, shift) for vector in vectors))
    small = b.compare("ult", both, 1 << 32)
    result = b.choose(
        emitter.in_no_lane(b.binary("xor", small, 1)),
        lambda: small,
        lambda: _apply(emitter, operation, vectors),
    )
    assert result is not None
    return result


def _divide_vectors(emitter: Emitter, operation: Operation, operands: Sequence[Lanes]) -> Value:
    """No CPU divides vectors of integers, but float64 gives their exact quotient while they fit."""
    b, scalar = emitter.b, operation.operands[0].type
    dividend, divisor = map(emitter.vector, operands)

    def through_floats() -> Value:
        usual = b.compare("ne", divisor, 0)
        safe = b.select(usual, divisor, 1)
        ratio = b.binary("fdiv", *(convert(b, x, scalar, FLOAT64) for x in (dividend, safe)))
        whole = b.cast("fptosi", b.intrinsic("floor", ratio), ratio.type.replace("double", "i64"))
        quotient = b.cast("trunc", b.emit(whole.type, f"freeze {whole}"), dividend.type)
        if operation.opcode is op.FLOOR_DIVIDE:
            return b.select(usual, quotient, 0)
        return b.binary("sub", dividend, b.binary("mul", quotient, safe))

    if scalar.bits < 64:
        return through_floats()
    shift = _EXACT_QUOTIENTS if scalar.kind == "i" else 0
    both = b.binary("or", b.binary("add", dividend, shift), b.binary("add", divisor, shift))
    large = b.compare("uge", both, 2 * _EXACT_QUOTIENTS)
    vectors = [
        lanes if lanes.is_uniform else emitter.varying(vector)
        for lanes, vector in zip(operands, (dividend, divisor), strict=True)
    ]
    result = b.choose(
        emitter.in_no_lane(large),
        through_floats,
        lambda: _lane_by_lane(emitter, operation, vectors),
    )
    assert result is not None
    return result


def _input(emitter: Emitter, operation: Operation, _: Sequence[Lanes]) -> Lanes:
    assert operation.result is not None
    scalar = operation.result.type
    offset = emitter.offset_of(operation.attribute, scalar)
    pointer = emitter.b.offset(emitter.launch_buffer(), offset)
    return emitter.affine(load_value(emitter.b, llvm_type(scalar), pointer))


def _input_at(emitter: Emitter, operation: Operation, operands: Sequence[Lanes]) -> Lanes:
    from prelit_compiler.targets.cpu.tables import input_at  # few kernels need it

    return input_at(emitter, operation, operands)


def _constant_at(emitter: Emitter, operation: Operation, operands: Sequence[Lanes]) -> Lanes:
    from prelit_compiler.targets.cpu.tables import constant_at

    return constant_at(emitter, operation, *operands)


def _data(emitter: Emitter, operation: Operation, _: Sequence[Lanes]) -> Lanes:
    return emitter.affine(emitter.b.module.constant_bytes(operation.attribute))


def _foreign(emitter: Emitter, operation: Operation, operands: Sequence[Lanes]) -> Lanes:
    assert operation.result is not None and emitter.count == 1
    values, emitter.may_hold_gil = [each.base for each in operands], True
    if isinstance(operation.attribute, Inserted):
        from prelit_llvm.fragments import insert, suits

        if not suits(operation.attribute.fragment, architecture := emitter.machine.architecture):
            problem = f"an intrinsic has built code for this CPU, which {architecture} cannot run"
            raise error_at(operation.site, problem)
        insert(emitter.b, operation.attribute.fragment, values)
        return emitter.affine(zero("i64"))
    # Some C compilers count on the caller to extend a narrow integer in a register. On the stack,
    # Apple's give it only its own size.
    for position, operand in enumerate(operation.operands):
        if (value := values[position]).type in ("i8", "i16"):
            extension = "signext" if operand.type.kind == "i" else "zeroext"
            values[position] = Value(f"{value.type} {extension}", value.text)
    callee = operation.attribute or values.pop(0)
    return emitter.affine(emitter.b.call(llvm_type(operation.result.type), callee, *values))


def _symbol(emitter: Emitter, operation: Operation, _: Sequence[Lanes]) -> Lanes:
    if operation.attribute == "release_capsule":
        from prelit_compiler.targets.cpu.blocks import capsule_destructor

        return emitter.affine(capsule_destructor(emitter.b.module))
    if operation.attribute == "release_handle":
        from prelit_compiler.targets.cpu.blocks import handle_destructor

        place = emitter.place_in_table("release")
        return emitter.affine(handle_destructor(emitter.b.module, place))
    return emitter.affine(emitter.b.module.external(operation.attribute))


def _allocate(emitter: Emitter, operation: Operation, operands: Sequence[Lanes]) -> Lanes:
    assert operation.result is not None
    b, space = emitter.b, operation.result.type
    start = b.binary("mul", operands[0].base, emitter.count if space == PRIVATE else 1)
    pointer = b.offset(emitter.memory[space], start)
    return emitter.affine(pointer, emitter.uniformity.step(operation.result) or 0)


def _atomic(emitter: Emitter, operation: Operation, operands: Sequence[Lanes]) -> Lanes | None:
    if not (operation.attribute.shared_by and operands[0].is_uniform):
        return atomics.atomic(emitter, operation, operands)
    from prelit_compiler.targets.cpu.combined_atomics import CombinedAtomic  # few kernels need it

    if (operation, emitter.count) not in emitter.combined_atomics:
        emitter.combined_atomics[operation, emitter.count] = CombinedAtomic(emitter, operation)
    return emitter.combined_atomics[operation, emitter.count].access(operands)


def _report(emitter: Emitter, operation: Operation, operands: Sequence[Lanes]) -> None:
    if emitter.count == 1:
        emitter.report(operation, [lanes.base for lanes in operands])
    else:
        emitter.note(operation, "lane by lane: print")
        emitter.each_lane(operands, lambda *values: emitter.report(operation, values))


_LOWERINGS: dict[Opcode, Callable[[Emitter, Operation, Sequence[Lanes]], Lanes | None]] = {
    op.ALLOCATE: _allocate,
    op.ATOMIC: _atomic,
    op.CHECK: lambda emitter, each, operands: emitter.require_all(operands[0], each, operands[1:]),
    op.CHECK_INDEX: memory.index,
    op.CONSTANT_AT: _constant_at,
    op.DATA: _data,
    op.FOREIGN: _foreign,
    op.INPUT: _input,
    op.INPUT_AT: _input_at,
    op.LOAD: memory.load,
    op.QUERY: lambda emitter, operation, _: emitter.queries[operation.attribute],
    op.REPORT: _report,
    op.SCRATCH: lambda emitter, each, _: emitter.affine(
        emitter.b.variable(f"[{each.attribute} x i64]")
    ),
    op.STORE: memory.store,
    op.SUBGROUP: subgroups.collective,
    op.SYMBOL: _symbol,
    op.WRAP_INDEX: memory.index,
}
