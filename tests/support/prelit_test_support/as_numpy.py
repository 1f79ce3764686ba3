"""Compare compiled NumPy code with NumPy: values, dtypes, shapes, views, stores and errors."""

import ast
import copy
import itertools
import warnings

import numpy as np

import prelit
from prelit_test_support.kernel_text import define

LAYOUTS = "C", "F", "strided", "reversed"
_SPECIAL = np.nan, np.inf, -np.inf, -0.0, 0.0


def sample(shape=7, dtype=np.float64, layout="C", seed=0, special=False):
    """A seeded array of small numbers, with repeats. `special` mixes in NaN, infinities and 0."""
    random, dtype = np.random.default_rng(seed), np.dtype(dtype)
    values = random.integers(0 if dtype.kind in "ub" else -9, 2 if dtype.kind == "b" else 10, shape)
    if dtype.kind in "fc":
        values = values + random.choice([0, 0.25, 0.7], shape)
        if special:
            values = np.where(random.random(shape) < 0.3, random.choice(_SPECIAL, shape), values)
    if dtype.kind == "c":
        values = values + 1j * random.integers(-3, 4, shape)
    values = np.array(values, dtype, order="F" if layout == "F" else "C")
    if layout in ("C", "F") or not values.ndim:
        return values
    step = 2 if layout == "strided" else -1
    spread = np.zeros([abs(step) * size for size in values.shape], dtype)
    view = spread[(slice(None, None, step),) * values.ndim]
    view[...] = values
    return view


def varied(*shapes, dtype=np.float64, special=False):
    """One sample of each shape in each layout. The layouts that are not C share their code."""
    cases = enumerate(itertools.product(shapes, LAYOUTS))
    return [sample(shape, dtype, layout, seed, special) for seed, (shape, layout) in cases]


def check(text, *, rtol=0, atol=0, names=None, **arguments):
    """Run statements, of which a last expression is the result, both ways and compare them.

    An argument that is a list of arrays stands for one call with each, and several such lists go
    in step. The shorter ones repeat. `names` are globals. Return the last compiled result.
    """
    plain = _function(text, arguments, names or {})
    compiled, actual = prelit.function(plain), None
    columns = [each if _is_column(each) else [each] for each in arguments.values()]
    for row in range(max(map(len, columns), default=1)):
        given = [column[row % len(column)] for column in columns]
        ours, theirs = _cloned(given), _cloned(given)
        actual, expected = _outcome(compiled, ours), _outcome(plain, theirs)
        try:
            _assert_same(actual, expected, rtol, atol)
            _assert_same(ours, theirs, rtol, atol)
            assert _sharing(actual, ours) == _sharing(expected, theirs), "the views differ"
        except AssertionError as error:
            error.add_note(f"in `{text}`, given {given}")
            raise
    return actual


def _is_column(value):
    return type(value) is list and value and all(isinstance(x, np.ndarray) for x in value)


def _function(text, arguments, names):
    *body, last = ast.parse(text.strip()).body
    body.append(ast.Return(last.value) if isinstance(last, ast.Expr) else last)
    lines = "\n".join(map(ast.unparse, body)).replace("\n", "\n    ")
    return define(f"def f({', '.join(arguments)}):\n    {lines}\n", **names)["f"]


def _cloned(values):
    """Copy arrays with their strides, and with whatever memory they share."""
    bases = {}

    def clone(value):
        if type(value) in (tuple, list):
            return type(value)(map(clone, value))
        if not isinstance(value, np.ndarray):
            return copy.deepcopy(value)
        base = value.base if isinstance(value.base, np.ndarray) else value
        if id(base) not in bases:
            bases[id(base)] = base.copy(order="K")
        memory = bases[id(base)].ravel(order="K")
        offset = value.ctypes.data - base.ctypes.data if value.size else 0
        return np.ndarray(value.shape, value.dtype, memory, offset, value.strides)

    return clone(values)


def _outcome(function, arguments):
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        try:
            return function(*arguments)
        except Exception as error:
            return error


def _assert_same(actual, expected, rtol, atol):
    if isinstance(expected, Exception):
        # What NumPy refuses for its types or its ranks alone, prelit may refuse as it compiles.
        is_refused = isinstance(actual, prelit.CompileError) and "not supported" not in str(actual)
        is_alike = isinstance(actual, Exception) and isinstance(expected, type(actual))
        assert is_refused or is_alike, f"{actual!r} in place of {expected!r}"
        return
    if isinstance(actual, Exception):
        raise actual
    assert type(actual) is type(expected), f"{actual!r} in place of {expected!r}"
    if isinstance(expected, tuple | list):
        assert len(actual) == len(expected), f"{actual!r} in place of {expected!r}"
        for ours, theirs in zip(actual, expected):
            _assert_same(ours, theirs, rtol, atol)
    elif isinstance(expected, np.random.Generator):
        assert actual.bytes(16) == expected.bytes(16), "the generators are in different states"
    elif (rtol or atol) and np.asarray(expected).dtype.kind in "fc":
        np.testing.assert_allclose(actual, expected, rtol, atol, strict=True)
    else:
        np.testing.assert_array_equal(actual, expected, strict=True)


def _arrays(value):
    if isinstance(value, tuple | list):
        return [array for each in value for array in _arrays(each)]
    return [value] if isinstance(value, np.ndarray) else []


def _sharing(result, arguments):
    return [np.shares_memory(x, y) for x in _arrays(result) for y in _arrays(arguments)]
