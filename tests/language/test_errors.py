"""Errors are short, and show the user's file, line and text."""

import textwrap

import numpy as np
import pytest

import prelit
from prelit_test_support.kernel_text import define


def launch(body):
    """Run `body`, which starts on line 4 of its file."""
    text = "@kernel\ndef k(x, n):\n    i = global_index()\n" + textwrap.indent(body, "    ") + "\n"
    x = np.zeros(4)
    define(text)["k"](x, 2, ndrange=4)
    return x


def refusal(body):
    with pytest.raises(prelit.CompileError) as caught:
        launch(body)
    return str(caught.value).splitlines()


def marked(lines):
    return "".join(a for a, b in zip(lines[1], lines[2], strict=False) if b == "^")


@pytest.mark.parametrize(
    ("body", "text", "problem"),
    [
        ("import os", "import os", "`import` is not supported"),
        ("with x: pass", "with x: pass", "`with` is not supported"),
        ("match i:\n case 1: pass", "match i:", "`match` is not supported"),
        ("y = yield", "yield", "a kernel cannot be a generator"),
        ("abs(**x)", "abs(**x)", "`**` arguments are not supported"),
        ("x[i] = np.einsum(x)", "np.einsum(x)", "`np.einsum` is not supported"),
        ("return 1", "return 1", "a kernel cannot return a value"),
        ("x[i] = global_indx()", "global_indx", "did you mean `global_index`?"),
        ("x[i] = math.sqr(2)", "math.sqr", "did you mean `sqrt`?"),
        ("x[i] = x.shap[0]", "x.shap", "did you mean `shape`?"),
        ("x[i] = y; y = 1", "y", "`y` is read before it is given a value"),
        ("é = 'ü'; x[i] = 1 + (x[i] & 1)", "x[i] & 1", "`&` is not defined for float64 and int"),
        ("x[i] = x + 1", "x[i]", "index the array"),
        ("x[i / 2] = 1", "x[i / 2]", "convert it with int()"),
        ("x[None][(i, i), 0] = 1", "x[None][(i, i), 0]", "unpack the index"),
        ("x[i] = x.tofile()", "x.tofile", "lacks this method"),
        ("x[None][:] = 1, 2", "x[None][:]", "copy the elements in a loop"),
        ("_, *j = 0, i; x[j] = 1", "x[j]", "index with tuple() of it"),
        ("_, *j = 0, i; y = j == (i,)", "j == (i,)", "never equals a tuple"),
        ("x[i, i] = 1", "x[i, i]", "too many indices"),
        ("x[i] = 1j", "x[i]", "complex cannot be converted to float64"),
        ("y = x(i)", "x(i)", "index with [], not ()"),
        ("a, b = 1, 2, 3", "a, b", "cannot unpack 3 values into 2 names"),
        ("y = (lambda a: a)()", "(lambda a: a)()", "missing the argument `a`"),
        ("barrier(1)", "barrier(1)", "too many positional arguments"),
        ("y = local_array(i, int)", "local_array(i, int)", "the same for the whole launch"),
    ],
)
def test_a_refusal_has_the_line_and_a_caret(body, text, problem):
    lines = refusal(body)
    assert lines[0].startswith("<generated-") and ">:4: " in lines[0]
    assert marked(lines) == text
    assert problem in "\n".join(lines)
    assert len(lines) <= 5


def inner(values, scale):
    return values[0] ^ scale


def outer(values):
    return inner(values, 2) + 1


@prelit.kernel
def two_helpers_deep(x):
    x[0] = outer(x)


def test_an_error_two_helpers_deep():
    with pytest.raises(prelit.CompileError) as caught:
        two_helpers_deep(np.zeros(1, np.float32), ndrange=1)
    line = inner.__code__.co_firstlineno + 1
    assert str(caught.value).splitlines() == [
        f"{__file__}:{line}: `^` is not defined for float32 and int",
        "    return values[0] ^ scale",
        "           ^^^^^^^^^^^^^^^^^",
        "  in inner(values: float32[:], scale: int)",
        f"  called from {__file__}:{line + 4}: return inner(values, 2) + 1",
        f"  called from {__file__}:{line + 9}: x[0] = outer(x)",
        "  hint: a power is written **",
    ]


@pytest.mark.parametrize(
    "body",
    [
        "y = np.uint64(1)\nif i:\n    y = np.int8(i)\nx[i] = y",
        "y = x\nfor k in range(n):\n    y = x[k]\nx[i] = y",
        "if i: y = 1\nelse:\n    y = (1, 2)\nx[i] = y",
    ],
)
def test_a_conflict_where_paths_meet_shows_both_lines(body):
    message = "\n".join(refusal(body))
    assert ">:4: " in message and ">:6: " in message
    assert all(line.strip() in message for line in body.splitlines()[0:3:2])


@pytest.mark.parametrize(
    "body",
    [
        "if i: barrier()",
        "if x[i]: barrier()",
        "if atomic_add(x, 0, 1): barrier()",
        "for k in range(i): barrier()",
        "for k in range(n):\n    barrier()\n    if i: break",
        "for k in range(n):\n    if i: continue\n    barrier()",
        "def wait():\n    if i: return\n    barrier()\nwait()",
        "y = 0\nif i: y = 1\nif y: barrier()",
        "if i: x[i] = subgroup_sum(1)",
    ],
)
def test_a_divergent_barrier_is_refused_with_its_cause(body):
    lines = refusal(body)
    assert "all work-items of a group must reach" in lines[0]
    assert marked(lines).startswith(("barrier(", "subgroup_sum("))
    assert lines[3].endswith(("may differ between them", "some may leave here"))


@pytest.mark.parametrize(
    "body",
    [
        "if n: barrier()",
        "if group_index() == 0: barrier()",
        "while x[0] < 0: barrier()",
        "for k in range(n):\n    barrier()\n    if i: continue",
        "for k in range(n):\n    if i > 9: return\n    barrier()",
        "for k in range(n):\n    assert i < 9\n    barrier()",
        "for k in range(i): pass\nbarrier()",
    ],
)
def test_a_uniform_barrier_is_accepted(body):
    assert launch(body + "\nx[i] = i").tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("body", "exception", "problem"),
    [
        ("x[i + 1] = 1", IndexError, "4 is out of bounds for axis 0 of `x`, whose shape is (4,)"),
        ("assert i < 3, f'item {i}'", AssertionError, "item 3"),
        ("raise ValueError('no')", ValueError, "no"),
        ("x[i] = np.int8(1) + 64 * n", OverflowError, "128 out of bounds for int8"),
        ("x[i] = (1, 2)[n]", IndexError, "2 is out of range for a tuple of 2 items"),
        ("x[::n - 2][0] = 1", ValueError, "slice step cannot be zero"),
        ("a, b = x", ValueError, "cannot unpack 4 values into 2 names"),
    ],
)
def test_a_failure_at_run_time_shows_its_file_and_line(body, exception, problem):
    with pytest.raises(exception) as caught:
        launch(body)
    first, place, source = str(caught.value).splitlines()
    assert first.endswith(problem)
    assert place.startswith('  File "<generated-') and place.endswith("line 4, in k")
    assert source.strip() == body


@pytest.mark.parametrize("body", ["x[i] = np.finfo(np.longdouble).eps", "if False: yield"])
def test_odd_python_is_refused(body):
    assert ">:4: " in refusal(body)[0]


def test_a_conflict_in_a_conditional_expression_marks_that_line():
    assert ">:4: " in refusal("x[i] = x[0] if i else x")[0]


def test_an_error_in_a_generator_shows_no_internal_names():
    assert "<RESULT>" not in "\n".join(refusal("x[i] = sum(v & 1 for v in x)"))
