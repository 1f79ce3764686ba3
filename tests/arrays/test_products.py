"""Products of vectors, matrices and stacks."""

import subprocess
import sys

import numpy as np
import pytest

import prelit
from prelit_test_support.as_numpy import check, sample, varied

CLOSE = {"rtol": 1e-11, "atol": 1e-9}
#: Empty, small, thin, and large with ragged ends.
SIZES = [(0, 3, 2), (2, 0, 3), (3, 4, 5), (1, 70, 50), (50, 70, 1), (60, 1, 60), (37, 71, 530)]


def pairs(sizes, dtype=np.float64):
    """Each pair of layouts, for each size."""
    a = [x for m, k, _ in sizes for x in varied((m, k), dtype=dtype) for _ in range(4)]
    b = [x for _, k, n in sizes for x in varied((k, n), dtype=dtype) * 4]
    return {"a": a, "b": b}


def test_vectors():
    vectors = varied(0, 3, 1000, special=True) + varied(300_001)
    check("a @ b, np.dot(2 * a, b)", a=vectors, b=vectors, **CLOSE)
    check("a @ b", a=[sample(3), sample(1)], b=sample(4))


def test_matrices_by_vectors():
    shapes = (0, 3), (3, 0), (3, 4), (37, 71), (701, 603), (9001, 37)
    x, y = (varied(*(shape[axis] for shape in shapes)) for axis in (1, 0))
    check("a @ x, y @ (2 * a)", a=varied(*shapes), x=x, y=y, **CLOSE)


def test_long_complex_vectors():
    v, a = varied(2100, 100_003, dtype=complex), varied((3, 2100), (3, 100_003), dtype=complex)
    check("v @ a[0], np.vdot(v, a[1]), a @ v, v @ a.T", v=v, a=a, **CLOSE)


def test_matrices():
    check("a @ b", **pairs(SIZES), **CLOSE)
    check("a @ a.T, a.T @ a, a[:, 1:] @ a[:, :-1].T", a=varied((40, 30)), **CLOSE)
    check(
        "a @ b",
        a=[sample((2, 3)), sample((7, 1001))],
        b=[sample((2, 3)), sample((1001, 1100))],
        **CLOSE,
    )


def test_integer_matrices():
    check("a @ b", **pairs([*SIZES, (201, 130, 70), (5, 402, 1100)], np.int32))


@pytest.mark.sweep(one_in=16)
@pytest.mark.parametrize("dtype", "? i1 u2 i8 f2 f4 c8 c16".split())
def test_each_dtype(dtype):
    tolerance = {"f2": 2e-3, "c16": 1e-12}.get(dtype, 1e-5)
    text = "a @ b, a @ b[:, 0], a[0] @ b, a[0] @ b[:, 0], np.vdot(a, a), a @ a.T"
    check(text, **pairs([(3, 4, 5), (37, 71, 33)], dtype), rtol=tolerance, atol=300 * tolerance)


@pytest.mark.sweep(one_in=8)
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((2, 3, 4), (4, 5)),
        ((2, 3, 4), (4,)),
        ((4,), (2, 4, 5)),
        ((3, 4), (2, 4, 5)),
        ((2, 1, 13, 14), (3, 14, 15)),
        ((2, 3, 4), (3, 4, 5)),
        ((0, 3, 4), (1, 4, 5)),
        ((9000, 4, 4), (9000, 4, 1)),
    ],
)
def test_stacks(left, right):
    check("a @ b", a=varied(left), b=varied(right), **CLOSE)
    if left[0] < 9:
        check("a.dot(b)", a=sample(left), b=sample(right), **CLOSE)


def test_results_are_stored():
    a, out = sample((3, 3)), [sample((3, 3)), sample((3, 3), layout="F"), sample((3, 4))]
    check("a @= a\nnp.matmul(a, a, out=out)", a=a, out=out, **CLOSE)
    check("np.dot(a, a, out)", a=a, out=out, **CLOSE)
    check("a @= b", a=a, b=sample((3, 1)))


def test_an_outer_product_is_a_snapshot():
    check("a += np.outer(a[0], a[1]) + np.outer(u, u)", a=sample((4, 4)), u=sample(4, np.int8))


@pytest.mark.sweep(one_in=8)
@pytest.mark.parametrize(
    "text",
    [
        "np.dot(2, v), np.dot(v, 2.5), np.dot(2, 3), np.dot([1, 2, 3], v), v @ (1, 2, 3)",
        "np.inner(v, v), np.inner(m, v), np.inner(v, m), np.inner(m, t), np.inner(2, m)",
        "np.outer(m, v), np.linalg.outer(v, v), np.linalg.matmul(m, v), np.vdot(m, m)",
        "np.kron(v, v), np.kron(m, m), np.kron(v, t), np.kron(m, 2)",
        "np.cross(v, v[::-1]), np.cross(m, v), np.cross(t, m), np.cross(m.T, m.T[::-1], axis=0)",
        "np.cross(m.T, v)",
        "np.trace(m), m.trace(1), np.trace(m, -9), np.trace(t, -1, 2, 1), t.trace(dtype='f4')",
        "np.tensordot(t, m), np.tensordot(v, m, 0), np.tensordot(m, v, 1), np.tensordot(m, m)",
        "np.tensordot(t, t, ([0, 2], [0, 2])), np.tensordot(t, m, (1, 0))",
        "np.tensordot(t, m.T)",
        "v @ 2",
    ],
)
def test_other_products(text):
    v, m, t = varied(3, dtype=np.int16), varied((4, 3), dtype=np.float32), varied((2, 4, 3))
    check(text, v=v[:3:2], m=m[:3:2], t=t[:3:2], rtol=1e-5, atol=1e-4)


def test_a_cross_product_in_the_plane_is_an_error():
    with pytest.raises(ValueError, match="no vectors of 2 elements"):
        prelit.function(lambda a: np.cross(a, a))(sample(2))


def test_an_unknown_keyword_is_refused():
    with pytest.raises(prelit.CompileError, match="axes"):
        prelit.function(lambda a: np.matmul(a, a, axes=[(0, 1)] * 3))(sample((2, 2)))


def test_products_in_a_parallel_loop():
    text = """
for k in prange(len(a)):
    out[k] = a[k] @ a[0]
    out[k, 0] += a[k] @ a[k, 0]
"""
    a = sample((6, 150, 150))
    check(text, a=a, out=np.zeros_like(a), names={"prange": prelit.prange}, **CLOSE)


PROGRAM = """
import sys, zlib
if sys.argv[1] == "without":
    sys.modules["scipy"] = None
import numpy as np, prelit

@prelit.function
def products(a):
    return a @ a, a @ a[0], a[0] @ a, a[0] @ a[:, :500], a[:9] @ a

products(np.ones((5, 5)))
assert not sys.modules.get("scipy")
a = np.random.default_rng(0).random((603, 603))
results = products(a)
for ours, theirs in zip(results, (a @ a, a @ a[0], a[0] @ a, a[0] @ a[:, :500], a[:9] @ a)):
    np.testing.assert_allclose(ours, theirs, 1e-12)
loaded = [bool(sys.modules.get(name)) for name in ("scipy", "llvmlite", "prelit_compiler")]
print(*loaded, zlib.crc32(b"".join(each.tobytes() for each in results)))
"""


def test_stored_code_runs_with_or_without_scipy_and_on_any_threads(tmp_path, monkeypatch):
    def run(scipy, threads):
        monkeypatch.setenv("PRELIT_NUM_THREADS", str(threads))
        return subprocess.check_output([sys.executable, script, scipy], text=True).split()

    (script := tmp_path / "program.py").write_text(PROGRAM)
    monkeypatch.setenv("PRELIT_CACHE_DIR", str(tmp_path / "cache"))
    *loaded, checksum = run("without", 1)
    assert loaded == ["False", "True", "True"]
    assert run("without", 3) == ["False", "False", "False", checksum]
    assert run("with", 2)[:3] == ["True", "False", "False"]
