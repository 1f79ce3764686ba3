"""What a new user sees after a mistake: their own frames, and a hint that works."""

import fractions
import functools
import random
import traceback

import numpy as np
import pytest

import prelit
from prelit_test_support.kernel_text import define


def run(expression):
    names = {"random": random, "algorithms": prelit.algorithms, "cached": functools.cache(abs)}
    names["vectorised"] = np.vectorize(abs)
    return define(f"@function\ndef f(x): return {expression}", **names)["f"](np.array([3.0, 4.0]))


@pytest.mark.parametrize(
    ("mistake", "hint", "cured", "value"),
    [
        ("math.fsum(x)", "np.sum()", "np.sum(x)", 7),
        ("x.size()", "leave out the parentheses", "x.size", 2),
        ("x[0] ^ 2", "**", "x[0] ** 2", 9),
        ("cached(-1)", ".__wrapped__", "cached.__wrapped__(-1)", 1),
    ],
)
def test_following_a_hint_cures_the_mistake(mistake, hint, cured, value):
    with pytest.raises(prelit.CompileError) as caught:
        run(mistake)
    assert hint in str(caught.value).partition("hint: ")[2]
    assert run(cured or hint) == value


@pytest.mark.parametrize(
    ("mistake", "hint"),
    [
        ("np.linalg.tensorinv(x)", "write it as a Python helper"),
        ("np.random.get_state()", "draw the numbers before the launch"),
        ("algorithms.sum(x)", "call it from Python"),
        ("tuple(k for k in range(len(x)))", "prelit.Val(n)"),
        ("x == None", "with `is`"),
        ("x if x[0] else 0", "start from an array"),
        ("x[0][0]", "a single number"),
        ("random[0, 0]", "only arrays can be changed"),
        ("vectorised(x[0])", "the function that was vectorised"),
        ("x.shape - x.shape", "a tuple is not a vector"),
    ],
)
def test_a_hint_fits_the_mistake(mistake, hint):
    with pytest.raises(prelit.CompileError) as caught:
        run(mistake)
    assert hint in str(caught.value).partition("hint: ")[2]


@pytest.mark.parametrize(
    ("value", "cure"),
    [(fractions.Fraction(1, 2), "float"), ({1: 2}.values(), "put its items")],
)
def test_an_argument_is_not_sent_to_asarray_in_vain(value, cure):
    with pytest.raises(TypeError, match=cure):
        prelit.function(lambda x: 0)(value)


def test_a_sparse_matrix_is_passed_as_its_arrays():
    class Sparse:
        """Like SciPy's, which `np.asarray` wraps as a single object."""

        __len__ = toarray = tocsr = None

    with pytest.raises(TypeError, match=r"\.data, \.indices and \.indptr"):
        prelit.function(lambda x: 0)(Sparse())


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ("out[0] = narrow[0] * 2; pair[1][0] = 1", "pair[1]"),
        ("out[0] = narrow[0] * TABLE[1]", "TABLE"),
        ("out[0] = narrow[0] * scale", "scale"),
    ],
)
def test_the_data_that_is_float64_on_a_device_without_it_is_named(body, name):
    kernel = define(f"@kernel\ndef k(out, narrow, pair, scale): {body}", TABLE=np.ones(2))["k"]
    narrow = np.ones(2, np.float32)
    arguments = narrow.copy(), narrow, (narrow, np.ones(2)), np.float64(2)
    with pytest.raises(prelit.CompileError) as caught:
        kernel.compile(*arguments, ndrange=1, target="metal")
    assert f":2: `{name}` holds float64, which the device lacks" in str(caught.value)


def mistaken(x):
    return x & 1


LAUNCHES = {
    "kernel": lambda: prelit.kernel(mistaken)(1.0, ndrange=1),
    "function": lambda: prelit.function(mistaken)(1.0),
    "compile": lambda: prelit.function(mistaken).compile(1.0),
    "algorithm": lambda: prelit.algorithms.map(mistaken, np.ones(2)),
    "interpreter": lambda: prelit.function(mistaken)(1.0, backend="interpreter"),
}


def files_shown(launch):
    with pytest.raises(prelit.CompileError) as caught:
        launch()
    assert caught.value.__context__ is None or caught.value.__suppress_context__
    return [frame.filename for frame in traceback.extract_tb(caught.tb)]


@pytest.mark.parametrize("name", LAUNCHES)
def test_a_traceback_has_only_the_users_frames(name, monkeypatch):
    monkeypatch.delenv("PRELIT_TRACEBACK", raising=False)
    assert files_shown(LAUNCHES[name]) == [__file__] * (3 if name == "interpreter" else 2)


def test_a_variable_shows_the_compilers_frames(monkeypatch):
    monkeypatch.setenv("PRELIT_TRACEBACK", "full")
    assert any("frontend" in name for name in files_shown(LAUNCHES["kernel"]))
