"""Intrinsics that build LLVM's IR."""

import pickle

import numpy as np
import pytest
from llvmlite import ir
from prelit.numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from prelit.numba.cpython.unsafe.tuple import tuple_setitem
from prelit.numba.np.unsafe.ndarray import to_fixed_tuple

from prelit import numba
from prelit.numba import cgutils, njit, types
from prelit.numba.extending import intrinsic
from prelit_test_support.scratch_projects import Project


def of_one_int(build):
    return intrinsic(lambda _, x: (types.int64(types.int64), lambda c, b, s, a: build(b, a[0])))


def test_arguments_are_cast_to_the_signature():
    @intrinsic
    def popcount(typingctx, word, extra=2):
        def generate(context, builder, signature, arguments):
            count = context.cast(builder, builder.ctpop(arguments[0]), types.uint8, types.float32)
            return builder.fadd(count, arguments[1])

        return types.float32(types.uint8, types.float32), generate

    both = njit(lambda x: (popcount(x), popcount(extra=0.5, word=x)))
    assert both(0x1FF) == (10.0, 8.5)
    with pytest.raises(NotImplementedError, match="intrinsic popcount"):
        popcount(1)


def test_half_precision():
    @intrinsic
    def tripled_half(typingctx, bits):
        def generate(context, builder, signature, arguments):
            single = builder.fpext(builder.bitcast(arguments[0], ir.HalfType()), ir.FloatType())
            half = builder.fptrunc(builder.fmul(single, single.type(3)), ir.HalfType())
            return builder.bitcast(half, ir.IntType(16))

        return types.uint16(types.uint16), generate

    halves = np.array([0.1, -7, np.inf, 6e-8], np.float16)
    tripled = njit(lambda bits: np.array([tripled_half(x) for x in bits]))(halves.view(np.uint16))
    assert tripled.view(np.float16).tolist() == (halves * 3).tolist()


def test_loops_over_arrays_and_gives_tuples():
    @intrinsic
    def row_sum(typingctx, matrix, row):
        def generate(context, builder, signature, arguments):
            array = context.make_array(matrix)(context, builder, arguments[0])
            total = cgutils.alloca_once_value(builder, context.get_constant(types.float64, 0))
            with cgutils.for_range(builder, cgutils.unpack_tuple(builder, array.shape)[1]) as loop:
                place = cgutils.get_item_pointer(
                    context, builder, matrix, array, [arguments[1], loop.index], wraparound=True
                )
                with cgutils.if_likely(builder, cgutils.is_true(builder, builder.load(place))):
                    builder.store(builder.fadd(builder.load(total), builder.load(place)), total)
            items = [builder.load(total), array.nitems, cgutils.true_bit]
            return context.make_tuple(builder, signature.return_type, items)

        return types.Tuple([types.float64, types.intp, types.boolean])(matrix, row), generate

    matrix = np.arange(12.0).reshape(3, 4)
    both = njit(lambda a: (row_sum(a, 0), row_sum(a[:, 1::2], -1)))
    assert both(matrix) == ((6.0, 12, True), (20.0, 6, True))


def test_an_array_that_it_returns_keeps_its_memory():
    @intrinsic
    def first_half(typingctx, vector):
        def generate(context, builder, signature, arguments):
            array = cgutils.create_struct_proxy(vector)(context, builder, value=arguments[0])
            array.shape = cgutils.pack_array(
                builder, [builder.lshr(array.nitems, cgutils.intp_t(1))]
            )
            context.nrt.incref(builder, vector, array._getvalue())
            return array._getvalue()

        return vector(vector), generate

    @njit
    def halves(n):
        first = first_half(np.arange(n))
        return first, first_half(np.full(n, -1))

    assert [each.tolist() for each in halves(6)] == [[0, 1, 2], [-1, -1, -1]]


def test_atomics_in_a_parallel_loop():
    @intrinsic
    def fetch_add(typingctx, counter, value):
        def generate(context, builder, signature, arguments):
            array = context.make_array(counter)(context, builder, arguments[0])
            return builder.atomic_rmw("add", array.data, arguments[1], "monotonic")

        return types.int64(counter, types.int64), generate

    @njit(parallel=True)
    def tickets(n):
        counter, seen = np.zeros(1, np.int64), np.zeros(n, np.int64)
        for _ in numba.prange(n):
            seen[fetch_add(counter, 1)] += 1
        return counter[0], seen.min()

    assert tickets(100_000) == (100_000, 1)


def test_stack_slots_outlive_the_function_that_allocates_them():
    @intrinsic
    def stack_empty(typingctx, size, dtype):
        def generate(context, builder, signature, arguments):
            return cgutils.alloca_once(builder, context.get_value_type(dtype.dtype), arguments[0])

        return types.CPointer(dtype.dtype)(types.int64, dtype), generate

    @njit(inline="always")
    def scratch():
        return numba.carray(stack_empty(64, np.float64), (32, 2), dtype=np.float64)

    @njit
    def total(n):
        result = 0.0
        for i in range(n):  # which would overflow the stack, if each turn allocated
            first, second = scratch(), scratch()
            first[i % 32], second[i % 32] = 1.0, 2.0
            result += first[i % 32, 1] * second[i % 32, 0]
        return result

    assert total(100_000) == 200_000.0


def test_numbas_own_intrinsics():
    @njit
    def run(a, i):
        items = to_fixed_tuple(a, 3)
        return tuple_setitem(items, i, 9), leading_zeros(np.uint8(i)), trailing_zeros(i * 8)

    assert run(np.arange(6)[::2], 1) == ((0, 9, 4), 7, 3)
    with pytest.raises(numba.TypingError, match="must be a constant"):
        njit(lambda a, n: to_fixed_tuple(a, n))(np.arange(3), 3)


def calling(name):
    def build(builder, x):
        prototype = ir.FunctionType(x.type, [x.type])
        return builder.call(cgutils.get_or_insert_function(builder.module, prototype, name), [x])

    return build


def with_unknown_instruction(builder, x):
    return builder.asm(ir.FunctionType(x.type, []), "no_such_instruction $0", "=r", [], True)


@pytest.mark.parametrize(
    ("build", "phrase"),
    [
        (lambda builder, x: builder.fadd(x, x), "LLVM refuses"),
        (lambda builder, x: builder.trunc(x, ir.IntType(8)), "its code gives i8"),
        (lambda builder, x: 1 // 0, "ZeroDivisionError"),
        (calling("no_such_function"), "no_such_function is not found"),
        (with_unknown_instruction, "LLVM refuses"),
    ],
)
def test_bad_code_is_a_typing_error(build, phrase):
    bad = of_one_int(build)
    with pytest.raises(numba.TypingError, match=phrase):
        njit(lambda x: bad(x))(1)


def test_calls_a_function_of_the_process():
    absolute = of_one_int(calling("labs"))
    assert njit(lambda x: absolute(x) + absolute(2 * x))(-4) == 12


def test_a_second_process_compiles_only_if_the_code_differs(tmp_path):
    project = Project(tmp_path)
    project.write(
        script="""
        import os, sys, prelit
        from prelit import numba

        @numba.extending.intrinsic
        def combine(typingctx, x):
            return x(x), lambda c, builder, s, a: getattr(builder, sys.argv[1])(a[0], a[0])

        print(numba.njit(lambda x: combine(x))(5), prelit.stats().compiled, end=" ")
        print("llvmlite.binding" in sys.modules)
        """
    )
    runs = [project.python("script.py", name) for name in ("add", "add", "mul")]
    assert [x.stdout.strip() for x in runs] == ["10 1 True", "10 0 False", "25 1 True"], runs


def test_pickles_by_value_and_takes_complex_numbers_and_literals():
    @intrinsic(prefer_literal=True)
    def repeated(typingctx, z, count):
        result = types.UniTuple(types.complex64, count.literal_value)

        def generate(context, builder, signature, arguments):
            narrow = context.cast(builder, arguments[0], z, types.complex64)
            return context.make_tuple(builder, result, [narrow] * len(result))

        return result(z, count), generate

    copy = pickle.loads(pickle.dumps(repeated))
    assert njit(lambda z: copy(z, 2) + copy(z.real, 1))(1 + 2j) == (1 + 2j, 1 + 2j, 1)


def test_only_an_array_without_gaps_is_called_contiguous():
    @intrinsic
    def is_dense(typingctx, matrix):
        return types.boolean(matrix), lambda *_: cgutils.bool_t(matrix.layout == "C")

    @intrinsic
    def third(typingctx, matrix):
        def generate(context, builder, signature, arguments):
            array = context.make_array(matrix)(context, builder, arguments[0])
            return builder.load(cgutils.gep(builder, array.data, 2))

        return (matrix.dtype(matrix), generate) if matrix.layout == "C" else None

    matrix, read = np.arange(6).reshape(2, 3), njit(lambda a: third(a))
    assert njit(lambda a: (is_dense(a), is_dense(a[:, :2])))(matrix) == (True, False)
    assert read(matrix) == 2
    with pytest.raises(TypeError, match="only contiguous arrays"):
        read(matrix[:, :2])


def test_an_array_with_gaps_is_not_called_contiguous_within_a_tuple():
    @intrinsic
    def is_dense(typingctx, pair):
        return types.boolean(pair), lambda *_: cgutils.bool_t(pair[1].layout == "C")

    f = njit(lambda a: (is_dense((1, a)), is_dense((1, a[:, :2]))))
    assert f(np.ones((2, 3))) == (True, False)


def test_a_literal_that_it_refuses_is_offered_as_a_plain_number():
    @intrinsic(prefer_literal=True)
    def is_literal(typingctx, x):
        if x != types.literal(2):
            return types.boolean(x), lambda *_: cgutils.bool_t(isinstance(x, types.Literal))

    assert njit(lambda x: (is_literal(1), is_literal(2), is_literal(x)))(1) == (True, False, False)


def test_a_library_may_steer_numbas_cache():
    from prelit.numba.core.caching import NullCache

    negated = of_one_int(lambda builder, x: builder.neg(x))
    negated._set_uuid("0123456789abcdef")
    function = njit(lambda x: negated(x))
    function._cache = NullCache()
    assert function(3) == -3


@pytest.mark.parametrize(("dtype", "code"), [("U3", types.uint32), ("S3", types.uint8)])
def test_pointer_into_an_array_of_strings(dtype, code):
    @intrinsic
    def codes_at(typingctx, words, index):
        def generate(context, builder, signature, arguments):
            array = context.make_array(words)(context, builder, arguments[0])
            item = cgutils.get_item_pointer(context, builder, words, array, [arguments[1]])
            return builder.bitcast(item, context.get_data_type(code).as_pointer())

        return types.CPointer(code)(words, types.intp), generate

    second_code = njit(lambda words, i: codes_at(words, i)[1])
    words = np.array(["abc", "de", "fgh"], dtype)
    assert [second_code(words, i) for i in range(3)] == list(b"beg")
    assert second_code(words[::2], 1) == ord("g")


def test_inline_assembly_runs():
    def after_a_nop(builder, word):
        prototype = ir.FunctionType(word.type, [word.type])
        return builder.asm(prototype, "nop", "=r,0", [word], side_effect=True)

    unchanged = of_one_int(after_a_nop)
    assert njit(lambda x: unchanged(x) + 1)(41) == 42
