"""Run a loop's iterations in lanes; see `vector_loops`.

They run only if no iteration touches what an earlier neighbour writes. The ordinary loop does all
the rest, so errors and results stay exact.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial, reduce

from prelit_compiler.ir.nodes import element_bytes
from prelit_compiler.ir.scalars import FLOAT64, INT64, Scalar, integer_range
from prelit_compiler.targets.arithmetic import convert, llvm_type, neutral_element
from prelit_compiler.targets.cpu.atomics import update_plainly
from prelit_compiler.targets.cpu.emitter import Emitter
from prelit_compiler.targets.cpu.lanes import Mask, full_mask
from prelit_compiler.targets.cpu.operations import lower_operation
from prelit_compiler.targets.cpu.outline import CheckedSum
from prelit_compiler.targets.cpu.subgroups import reduce_lanes
from prelit_compiler.targets.cpu.versions import AccessPair, VectorLoop, Version
from prelit_llvm.builder import FunctionBuilder, Value, constant

_ZERO = constant("i64", 0)
#: Of the range of a total, to leave room for the rounding of the floats that bound it.
_SAFE_PART = 0.999
#: Fewer iterations than this are quicker one by one than under a mask.
_SHORTEST_TAIL = 5


def run_in_lanes(
    emitter: Emitter,
    loop: VectorLoop,
    carried: Sequence[Value],
    pause: Value,
    lower_body: Callable[[Version], None],
) -> None:
    """Make what iterations it can before `pause`, or else pause where the interior starts.

    `carried` are the variables of the loop's counter and totals.
    """
    b, version, interior = emitter.b, loop.version, loop.interior
    first = b.load("i64", carried[0])
    trip_count = b.binary("sub", b.load("i64", pause), first)
    with b.when(b.compare("sge", trip_count, _SHORTEST_TAIL if loop.has_tail else version.lanes)):
        outer, saved, mask = emitter.version, emitter.saved, emitter.mask
        emitter.switch_to(version, {})
        emitter.mask = full_mask(b, emitter.mask_type)
        emitter.queries["group_start", version.axis] = emitter.affine(first)
        emitter.queries["group_extent", version.axis] = emitter.affine(trip_count)
        emitter.queries["global_index", version.axis] = emitter.affine(first, 1)
        for operation in (*version.kernel.prologue, *interior.preheader, *loop.addressing):
            lower_operation(emitter, operation)
        start, stop = (emitter.get(end).base for end in (interior.start, interior.stop))
        is_usable = b.compare("slt", start, stop)
        with b.when(b.binary("and", is_usable, _are_independent(emitter, loop, trip_count))):
            b.choose(
                b.compare("eq", start, 0),
                lambda: _run_vectors(emitter, loop, carried, stop, lower_body),
                lambda: b.store(b.binary("add", first, start), pause),
            )
        emitter.switch_to(outer, saved)
        emitter.mask = mask


def _run_vectors(
    emitter: Emitter,
    loop: VectorLoop,
    carried: Sequence[Value],
    trip_count: Value,
    lower_body: Callable[[Version], None],
) -> None:
    b, version, results = emitter.b, loop.version, loop.version.kernel.end.parameters
    first = b.load("i64", carried[0])
    end = b.binary("add", first, b.binary("and", trip_count, -version.lanes))
    types = list(map(emitter.held_type, results))
    totals = list(map(b.variable, types))
    for name, result, variable in zip(loop.reductions, results, totals, strict=True):
        b.store(constant(emitter.held_type(result), neutral_element(name, result.type)), variable)
    reached, done = b.variable("i64"), b.new_block("lanes_done")

    def run_vector(counter: Value, mask: Mask) -> None:
        emitter.mask = mask
        emitter.queries["global_index", version.axis] = emitter.affine(counter, 1)
        before = list(map(b.load, types, totals))
        for number, total in enumerate(before):
            emitter.queries["operand", number] = emitter.varying(total)
        lower_body(version)
        for result, old, variable in zip(results, before, totals, strict=True):
            new = emitter.held(result, emitter.get(result))
            b.store(new if mask.is_full else b.select(mask.vector, new, old), variable)

    emitter.fallback = done
    with b.count(first, end, version.lanes) as counter:
        b.store(counter, reached)
        run_vector(counter, full_mask(b, emitter.mask_type))
    b.store(end, reached)
    if loop.has_tail:
        rest = b.binary("and", trip_count, version.lanes - 1)
        b.require(b.compare("sge", rest, _SHORTEST_TAIL), done)
        run_vector(end, _first_lanes(emitter, rest))
        b.store(b.binary("add", end, rest), reached)
    emitter.fallback = None
    b.enter(done)
    found = [
        reduce_lanes(b, name, result.type, b.load(emitter.held_type(result), variable))
        for name, result, variable in zip(loop.reductions, results, totals, strict=True)
    ]
    with ExitStack() as conditions:
        for each in loop.checked_sums:
            scalar = results[each.total].type
            start = b.load(llvm_type(scalar), carried[1 + each.total])
            fits = _stays_in_range(b, each, scalar, start, found[each.largest_step], trip_count)
            conditions.enter_context(b.when(fits))
        b.store(b.load("i64", reached), carried[0])
        # After an element's value comes the flag that says whether it is current.
        slots = carried[1:-1] if loop.element else carried[1:]
        for name, result, total, slot in zip(loop.reductions, results, found, slots, strict=False):
            update = partial(update_plainly, b, "add" if name == "sum" else name, result.type)
            update(slot, total)
            if loop.element and slot is slots[-1]:
                # Only an iteration that has run shows that the element's index is in range.
                with b.when(b.compare("ne", b.load("i64", reached), first)):
                    update(emitter.get(loop.element.operands[0]).base, total)


def _first_lanes(emitter: Emitter, count: Value) -> Mask:
    b = emitter.b
    bits = b.binary("sub", b.binary("shl", constant("i64", 1), count), 1)
    return Mask(b, b.cast("bitcast", b.cast("trunc", bits, f"i{emitter.count}"), emitter.mask_type))


def _stays_in_range(
    b: FunctionBuilder,
    checked: CheckedSum,
    scalar: Scalar,
    start: Value,
    largest: Value,
    trip_count: Value,
) -> Value:
    """Whether a sum fits after each of its steps, even if they all went the same way."""
    start, largest = (convert(b, each, scalar, FLOAT64) for each in (start, largest))
    count = b.binary(
        "fmul", convert(b, trip_count, INT64, FLOAT64), checked.steps_per_iteration / _SAFE_PART
    )
    reach = b.binary("fmul", b.binary("fadd", largest, 1.0), count)
    low, high = (limit * _SAFE_PART for limit in integer_range(scalar))
    fits = b.compare("olt", b.binary("fadd", start, reach), high)
    if checked.may_fall:
        fits = b.binary("and", fits, b.compare("ogt", start, b.binary("fadd", reach, low)))
    return fits


def _are_independent(emitter: Emitter, loop: VectorLoop, trip_count: Value) -> Value:
    b = emitter.b
    conditions = [_keep_apart(emitter, pair, trip_count) for pair in loop.pairs]
    holds = reduce(lambda x, y: b.binary("and", x, y), conditions, constant("i1", 1))
    # Else LLVM's strength reduction reasons from each comparison, which can take many seconds.
    return b.emit("i1", f"freeze {holds}") if conditions else holds


def _keep_apart(emitter: Emitter, accesses: AccessPair, trip_count: Value) -> Value:
    """Whether lanes keep the order in which the two accesses reach any byte that they share."""
    b, pair = emitter.b, (accesses.one, accesses.other)
    one, other = (emitter.get(access.operands[0]) for access in pair)
    in_step = one.step == other.step
    count = constant("i64", emitter.count) if in_step else trip_count
    starts, reaches = [], []
    for access, pointer in zip(pair, (one, other), strict=True):
        start, step = b.cast("ptrtoint", pointer.base, "i64"), pointer.step or 0
        if step < 0:
            start = b.binary("add", start, b.binary("mul", b.binary("sub", count, 1), step))
        starts.append(start)
        one_element = constant("i64", element_bytes(access))
        reaches.append(b.binary("mul", count, abs(step)) if step else one_element)
    gap = b.binary("sub", starts[1], starts[0])
    is_after = b.compare("sge", gap, reaches[0])
    is_before = b.compare("sle", gap, b.binary("sub", _ZERO, reaches[1]))
    are_apart = b.binary("or", is_after, is_before)
    size = element_bytes(pair[0])
    if in_step and one.step == 2 * size == 2 * element_bytes(pair[1]):
        interleave = b.compare("eq", b.binary("and", gap, 2 * size - 1), size)
        are_apart = b.binary("or", are_apart, interleave)
    if not in_step or not one.step:
        return are_apart
    if accesses.loads_first and size == element_bytes(accesses.other) == abs(one.step or 0):
        # The load is ahead, as in `a[i] = a[i + 1]`, and sees the old element either way.
        return b.binary("or", are_apart, b.compare("sle" if one.step == size else "sge", gap, 0))
    return b.binary("or", are_apart, b.compare("eq", gap, 0))
