"""`np.linalg`, and covariances."""

import subprocess
import sys

import numpy as np
import pytest

import prelit
from prelit_abi import heap, lapack
from prelit_test_support.as_numpy import check, sample, varied

CLOSE = {"rtol": 1e-9, "atol": 1e-9, "names": {"la": np.linalg}}
ROUGHLY = CLOSE | {"rtol": 1e-4, "atol": 1e-4}


def squares(dtype=np.float64, stack=()):
    """Regular ones in each layout, and an empty, a singular and an oblong one."""
    regular = varied((*stack, 4, 4), (*stack, 1, 1), dtype=dtype)
    for each in regular:
        each += 30 * np.eye(each.shape[-1], dtype=dtype)[::-1]
    others = (0, 0), (3, 3), (2, 3)
    return [*regular, *(np.zeros((*stack, *shape), dtype) for shape in others)]


def oblongs(dtype=np.float64, stack=()):
    shapes = (5, 3), (3, 5), (40, 30), (0, 2), (2, 0)
    return [sample((*stack, *shape), dtype) for shape in shapes]


OF_SQUARES = [
    "la.inv(a), la.solve(a, a.mT), la.solve(a, np.ones(a.shape[-1], 'f4'))",
    "la.det(a), la.slogdet(a), la.slogdet(a).sign",
    "h = a @ a.mT.conj()\nla.cholesky(h), la.cholesky(h, upper=True)",
    "la.eigh(a), la.eigh(a, 'U').eigenvalues, la.eigvalsh(a, UPLO='u')",
    "la.svd(a, hermitian=True)[1], la.pinv(a, hermitian=True), la.matrix_rank(a, None, True)",
    "la.eig(a + 1j), la.eigvals(a - 2j)",  # in `a * 1j`, ties leave the order to rounding
    "la.matrix_power(a, 0), la.matrix_power(a, 1), la.matrix_power(a, 6), la.matrix_power(a, -2)",
    "la.cond(a), la.cond(a, -2), la.cond(a, 1), la.cond(a, 'fro')",
]
OF_OBLONGS = [
    "la.qr(a), la.qr(a, 'complete'), la.qr(a, mode='r'), la.qr(a, 'raw')",
    "la.svd(a), la.svd(a, False), la.svd(a, compute_uv=False), la.svdvals(a)",
    "la.pinv(a), la.pinv(a, 0.5), la.pinv(a, rtol=0.2)",
    "la.pinv(a, rtol=None)",
    "la.matrix_rank(a), la.matrix_rank(a, 9.0), la.matrix_rank(a, rtol=0.5)",
]


@pytest.mark.sweep(one_in=20)
@pytest.mark.parametrize(
    ("dtype", "stack"), [("f8", ()), ("c16", (2,)), ("f4", (2, 1)), ("i4", ())]
)
@pytest.mark.parametrize("text", OF_SQUARES + OF_OBLONGS)
def test_matrices_and_stacks(text, dtype, stack):
    a = (squares if text in OF_SQUARES else oblongs)(dtype, stack)
    if dtype == "i4" and "pinv" in text:
        a = [each for each in a if each.size]  # of which NumPy's pseudo-inverse has integers
    check(text, a=a, **(ROUGHLY if dtype == "f4" else CLOSE))


def test_systems_broadcast_and_can_be_singular():
    text = "try:\n    return la.solve(a, b)\nexcept la.LinAlgError:\n    return None"
    a = [sample((2, 1, 3, 3)), np.ones((1, 1, 3, 3)), sample((1, 1, 2, 2)), sample((1, 2, 3, 3))]
    check(text, a=a, b=sample((4, 3, 2), np.int8), **CLOSE)


@pytest.mark.sweep(one_in=6)
@pytest.mark.parametrize("dtype", ["f8", "c16", "f4"])
def test_least_squares(dtype):
    a = [*oblongs(dtype), np.ones((4, 2), dtype), sample((3, 2), dtype)]
    b = [sample((len(each), 2), dtype, seed=1) for each in a[:-1]]
    check("la.lstsq(a, b), la.lstsq(a, b[:, 0], 0.3)", a=a, b=b, **ROUGHLY)


def test_a_real_matrix_has_numpys_eigenvalues_or_an_error():
    check("la.eig(a)", a=[np.triu(sample((4, 4))) + 0.01, np.full((2, 2), np.nan)], **CLOSE)
    rotation = np.array([[0.0, -1], [1, 0]])
    if np.linalg.eigvals(np.eye(2)).dtype.kind == "c":
        check("la.eig(a)", a=rotation, **CLOSE)
    else:
        with pytest.raises(ValueError, match=r"astype\(complex\)"):
            prelit.function(lambda a: np.linalg.eig(a))(rotation)


@pytest.mark.sweep(one_in=6)
@pytest.mark.parametrize("text", ["la.svd(a)", "la.det(a), la.inv(a)", "la.cond(a, 1)"])
def test_matrices_with_nan(text):
    check(text, a=np.array([[1, np.nan], [2, 3]]), **CLOSE)


@pytest.mark.sweep(one_in=6)
@pytest.mark.parametrize("text", ["la.inv(a[0])", "la.det(a.astype('f2'))", "la.qr(a, 'whole')"])
def test_what_numpy_refuses(text):
    assert isinstance(check(text, a=sample((2, 2)), **CLOSE), prelit.CompileError)


def test_the_euclidean_norm():
    a = varied((0, 2), (3, 4), special=True) + varied((30, 40))
    check("la.norm(a), la.norm(a - 1, axis=1, keepdims=True)", a=a, **CLOSE)


@pytest.mark.sweep(one_in=16)
@pytest.mark.parametrize("dtype", ["f8", "c8", "i2"])
@pytest.mark.parametrize(
    "text",
    [
        "[la.norm(a[0, 0], p) for p in (0.0, 1.0, 2.0, 3.0, -1.5, np.inf, -np.inf)]",
        "[la.norm(a[0], p) for p in (1.0, -1.0, 2.0, -2.0, np.inf, -np.inf)]",
        "la.norm(a[0], 'fro'), la.norm(a, 'nuc', (2, 0), True), la.matrix_norm(a, ord=1)",
        "la.norm(a, keepdims=True), la.norm(a, 1, -2), la.norm(a, 3, (0,)), la.norm([3, 4])",
        "la.norm(a[0], 3)",
        "la.norm(a, 2)",
    ],
)
def test_other_norms(text, dtype):
    check(text, a=varied((2, 3, 4), dtype=dtype)[:3:2], **ROUGHLY)


@pytest.mark.sweep(one_in=12)
@pytest.mark.parametrize("dtype", ["f8", "c16", "i2"])
@pytest.mark.parametrize(
    "text",
    [
        "np.cov(a), np.cov(a, rowvar=False, bias=True), np.cov(a[0]), np.cov(a[0], a[1], ddof=2)",
        "np.cov(a, a, False), np.cov(a.real, dtype=np.float32), np.cov(a[:, :1])",
        "np.cov(a, fweights=w), np.cov(a, aweights=w / 2), np.cov(a, None, True, False, 0, w, w)",
        "np.corrcoef(a), np.corrcoef(a[0], a[1]), np.corrcoef(a, rowvar=False), np.corrcoef(a[0])",
    ],
)
def test_covariances(text, dtype):
    w = [np.arange(40), np.arange(40) % 3, np.arange(39), np.arange(40) - 1]
    check(text, a=varied((9, 40), dtype=dtype), w=w, **ROUGHLY)


def test_a_matrix_of_one_variable_is_an_error():
    with pytest.raises(ValueError, match="as a vector"):
        prelit.function(lambda a: np.cov(a))(sample((1, 4)))


def test_scipy_has_every_routine_with_the_expected_parameters():
    table = np.zeros(heap.LAPACK_WORDS, np.int64)
    assert len(lapack.ROUTINES) <= len(table)
    for position in range(len(lapack.ROUTINES)):
        lapack.find_routine(table.ctypes.data, position)
    assert len(set(table[table > 0])) == len(lapack.ROUTINES)


def test_without_scipy_the_error_names_the_extra():
    program = """
import sys
sys.modules["scipy"] = None
import numpy as np, prelit

@prelit.function
def f(a):
    print(np.linalg.norm(a[0]))
    return np.linalg.inv(a)

f(np.eye(2))
"""
    done = subprocess.run([sys.executable, "-c", program], text=True, capture_output=True)
    assert done.stdout == "1.0\n"
    assert "ImportError: this function of np.linalg needs SciPy" in done.stderr
    assert "prelit[linalg]" in done.stderr
