"""Operators and ufuncs on whole arrays."""

import operator

import numpy as np
import pytest

import prelit
from prelit_compiler.library.scalars.arithmetic import RULES
from prelit_test_support.as_numpy import check, sample, varied

VECTORS, MATRICES = varied(37, 1, 0), varied((5, 19), (1, 3), (3, 1), (0, 2))
DTYPES = "bool uint8 int16 int64 uint64 float16 float32 float64 complex64 complex128".split()


def test_an_expression_over_every_layout():
    check("a * b - 2 * a", a=VECTORS, b=varied(37, 37, 1)[::-1])
    check("-a / (abs(b) + 1)", a=MATRICES, b=MATRICES[1:])
    check("a + b", a=varied((2, 3, 4), (2, 1, 4)), b=sample((2, 3, 4)))


def test_broadcasting_is_decided_at_run_time():
    shapes = [(3, 20), (1, 20), (3, 1), (1, 1), (2, 20), (0, 20), (3, 0)]
    check("a + b", a=[sample(x) for x in shapes for _ in shapes], b=list(map(sample, shapes)))
    check("x[:, None] * y + a", x=sample(3), y=[sample(n) for n in (20, 1, 2)], a=sample((3, 20)))
    check("a + b, b * b", a=sample(3), b=sample(()))


@pytest.mark.sweep(one_in=12)
@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        (name, dtype)
        for name in [*RULES, "less", "equal", "greater_equal"]
        for dtype in DTYPES
        if dtype[0] != "c" or "c" in "".join(RULES.get(name, "c"))
    ],
)
def test_each_ufunc(name, dtype):
    ufunc, is_real = getattr(np, name), dtype[0] != "c"
    operands = {x: sample(40, dtype, seed=ord(x), special=is_real) for x in "ab"[: ufunc.nin]}
    if name in ("fmin", "fmax", "nextafter", "power", "float_power"):  # NumPy's zeros vary
        operands["a"] += operands["a"] == 0
    if name == "reciprocal" and dtype == "int64":  # for 0, NumPy's answer depends on the CPU
        operands["a"] += operands["a"] == 0
    rtol = 64 * np.finfo(np.result_type(dtype, np.float16)).eps
    check(f"np.{name}({', '.join(operands)})", rtol=rtol, **operands)


@pytest.mark.sweep(one_in=3)
@pytest.mark.parametrize("dtype", DTYPES)
def test_python_numbers_take_the_dtype_of_the_array(dtype):
    check("a + 2, a * 0.5, a == 300, a * 1j", a=sample(20, dtype))
    check("a + n", a=[sample(3, dtype), sample(0, dtype)], n=300)


@pytest.mark.parametrize(
    ("dtype", "expected"), [("i2", 0), ("u4", 0), ("i4", -(2**31)), ("i8", -(2**63))]
)
def test_reciprocal_of_an_integer_zero_is_numpys_on_x86(dtype, expected):
    reciprocal = prelit.function(lambda a: np.reciprocal(a))
    assert reciprocal(np.array([0, 1, 2], dtype)).tolist() == [expected, 1, 0]


def test_powers():
    check("a**2, a**0.5, a**-1, k**2, k**3", a=sample(20, special=True), k=sample(9, np.int8))
    check("a**1.5, 2**a", a=sample(20, np.float32), rtol=1e-6)
    check("k**n", k=sample(9, int), n=-1)


@pytest.mark.parametrize(
    "text",
    [
        "m += m.T",
        "m[1:] = m[:-1]",
        "m -= m[0]",
        "m[:, ::-1] = m * 2",
        "m[:, 0] += m[1] * m[1, 0]",
        "np.multiply(m[::-1], m, out=m)",
        "m[2, 1:] *= m[2, :-1]",
    ],
)
def test_sides_that_overlap(text):
    check(text, m=varied((18, 18), (2, 2)))


def test_arguments_that_overlap():
    memory = sample(60)
    starts = 0, 1, 10, 11, 12, 30
    check("a += 2 * b", a=memory[10:40], b=[memory[k : k + 30] for k in starts])
    # NumPy itself overlooks an overlap between vectors whose elements differ in size.
    expected = memory.view(np.int32)[:30].tolist()
    prelit.function(lambda a, b: operator.setitem(a, ..., b))(
        memory[:30], memory.view(np.int32)[:30]
    )
    assert memory[:30].tolist() == expected


def test_a_mismatch_raises_before_anything_is_written():
    check("a[:] = b + 1", a=sample((2, 3)), b=[sample(x) for x in [(2, 2), (1, 3), (2, 1), (3, 3)]])
    check("a += b", a=[sample(1), sample(3)], b=sample(3))
    check("a[...] = b", a=sample(3), b=[sample((1, 3)), sample((2, 3))])
    check("a += b", a=sample(3), b=sample((1, 3)))


def test_casts_of_results():
    check("k += a", k=sample(3, int), a=sample(3))
    check("k[:] = a * 3", k=sample(9, np.int16), a=sample(9))
    check("f *= a; u -= 1", f=sample(9, np.float32), a=sample(9), u=sample(9, np.uint8))
    check(
        "np.add(a, a, dtype=np.float32), np.add(a, 1, k, casting='unsafe')",
        a=sample(),
        k=sample(7, int),
    )
    check("np.negative(a, out=b, where=a > 0)", a=sample(), b=sample(seed=1))
    check("np.divmod(a, 2, a, b), np.add(1, 2, out=a)", a=sample(), b=sample(seed=1))


@pytest.mark.sweep(one_in=3)
@pytest.mark.parametrize("dtype", DTYPES)
def test_astype(dtype):
    check("a.astype(t), k.astype(t)", a=abs(sample(20)), k=sample(20, int) * 50, t=np.dtype(dtype))
    check("a.astype(a.dtype), a.astype(a.dtype, copy=False)", a=sample(3, dtype))


def test_a_named_result_is_a_snapshot():
    check("b = a + 1\na[0] = 100\nb, a * 1", a=sample())
    check("total = 0.0\nfor_now = total + a\nfor_now += a\nfor_now", a=sample())


def test_an_operand_is_computed_before_a_later_one_writes():
    def clear(x):
        x[:] = 0
        return 1

    names = {"clear": clear}
    check("(a + 1) * clear(a)", a=sample(), names=names)
    check("np.add(-a, clear(a))", a=sample(), names=names)
    check("b[clear(a) :] = a[1:] * 2", a=sample(), b=sample(), names=names)
    check("(a * 2).clip(clear(a), 5)", a=sample(), names=names)
    text = "try:\n    return (a + 1) * (k := clear(a)) + a[n]\nexcept IndexError:\n    return -a"
    check(text, a=sample(), n=9, names=names)


def test_an_expression_makes_no_temporary():
    def count_loops(function):
        compiled = prelit.function(function).compile(sample(), sample())
        text = compiled.code("llvm")
        return text.count("define "), text.count("fmul <")

    one, _ = count_loops(lambda a, b: a * b)
    many, vector_products = count_loops(lambda a, b: np.where(a > b, abs(a * b) + 1, -b) - a)
    assert many == one and vector_products == 1


def test_functions_that_broadcast():
    a, z = varied((3, 18), special=True), sample(5, complex)
    check("np.where(a > 0, a, b), np.where(b, 1, 2.5)", a=a, b=sample(18, np.float32))
    check("np.clip(a, -1, b), a.clip(max=2), np.round(a, 1)", a=a, b=sample(18))
    check("z.real, z.imag, z.conj(), np.real(z * 2), b.real, b.imag", z=z, b=sample())


def test_the_result_lies_in_memory_as_its_operands_do():
    assert check("a * 2 + 1", a=sample((3, 4), layout="F")).flags.f_contiguous
    assert check("a + b", a=sample((3, 4), layout="F"), b=sample((3, 4))).flags.c_contiguous


def test_an_unknown_keyword_is_named():
    with pytest.raises(prelit.CompileError, match="subok"):
        prelit.function(lambda a: np.add(a, a, subok=False))(sample())


@pytest.mark.parametrize("shape", [(300_001,), (3, 100_003), (100_003, 3), (2, 500, 301)])
def test_a_long_expression_is_shared_among_threads(shape):
    a = [sample(shape), sample(shape, layout="reversed")]
    check("b = a * a[..., :1] + 1\na += b[..., ::-1]\nb", a=a)


def test_no_result_depends_on_the_number_of_threads(monkeypatch):
    function, results = prelit.function(lambda a: np.exp(a) * np.sin(a)), []
    for threads in (1, 2, 3):
        monkeypatch.setattr(prelit.backend("cpu"), "num_threads", threads)
        results.append(function(np.linspace(-3, 3, 100_003)).tobytes())
    assert len(set(results)) == 1
    # Nor on whether an element is computed in a vector.
    assert results[0] == function(np.linspace(-3, 3, 100_003).repeat(2)[::2]).tobytes()


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_the_modulus_neither_overflows_nor_underflows(dtype):
    limits = np.finfo(dtype)
    parts = np.array(
        [0, limits.smallest_subnormal, limits.tiny, 0.3, limits.max / 2, np.inf, np.nan]
    )
    z = np.empty((7, 7), dtype)
    z.real, z.imag = parts[:, None], parts
    check("abs(z)", z=z, rtol=2 * limits.eps)
