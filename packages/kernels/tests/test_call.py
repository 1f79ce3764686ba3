"""What a launch checks before any back-end sees it, and which back-end then does."""

import os
import subprocess
import sys
from collections import namedtuple

import numpy as np
import pytest

import prelit

Pair = namedtuple("Pair", "first second")


class Recorder(prelit.Backend):
    def __init__(self, name="recorder"):
        super().__init__()
        self.name, self.calls = name, []

    def launch(self, call):
        self.calls.append(call)
        return "result"


@prelit.kernel
def sample(a, /, b, c=3, *rest, d=4):
    pass


@prelit.kernel
def unary(x):
    pass


def checked(kernel, *arguments, **keywords):
    recorder = Recorder()
    kernel(*arguments, **{"ndrange": 1, **keywords}, backend=recorder)
    (call,) = recorder.calls
    return call


@pytest.mark.parametrize(
    ("arguments", "keywords", "expected"),
    [
        ((1, 2), {}, {"a": 1, "b": 2, "c": 3, "d": 4}),
        ((1,), {"d": 7, "c": 6, "b": 5}, {"a": 1, "b": 5, "c": 6, "d": 7}),
        ((1, 2, 5, 6, 7), {}, {"a": 1, "b": 2, "c": 5, "d": 4, "rest[0]": 6, "rest[1]": 7}),
    ],
)
def test_arguments_bind_as_in_python(arguments, keywords, expected):
    call = checked(sample, *arguments, **keywords)
    assert dict(zip(call.names, call.values, strict=True)) == expected


@pytest.mark.parametrize(
    ("kernel", "arguments", "keywords", "message"),
    [
        (sample, (1,), {}, r"sample\(\) is missing the argument 'b'"),
        (sample, (1, 2), {"b": 2}, "multiple values for argument 'b'"),
        (sample, (1, 2), {"e": 2}, "unexpected keyword argument 'e'"),
        (sample, (1, 2), {"rest": ()}, "unexpected keyword argument 'rest'"),
        (sample, (), {"a": 1, "b": 2}, "unexpected keyword argument 'a'"),
        (unary, (1, 2), {}, r"takes 1 positional arguments? \(x\) but got 2"),
    ],
)
def test_arguments_that_python_would_refuse_are_refused(kernel, arguments, keywords, message):
    with pytest.raises(TypeError, match=message):
        checked(kernel, *arguments, **keywords)


@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        ((1, Pair(2, [3])), TypeError, r"`x\[1\](\[1\]|\.second)` of unary\(\) is a list"),
        (object(), TypeError, "`x`.*pass a dataclass"),
        (np.array(["text"]), TypeError, "`x`.*dtype .U4"),
        ((0,) * 4097, TypeError, "`x`.*over 4096 items"),
        (eval("(" * 40 + "1" + ",)" * 40), TypeError, "nested over 32 deep"),
        (2**63, OverflowError, "`x`.*64 signed bits"),
        ((-(2**63) - 1,), OverflowError, r"`x\[0\]`"),
    ],
    ids=["nested list", "object", "strings", "long", "deep", "large", "small"],
)
def test_value_that_no_kernel_takes_is_refused_by_its_path(value, error, message):
    with pytest.raises(error, match=message):
        checked(unary, value)


def test_signature_follows_types_and_constants_but_not_data():
    def signature(value):
        return checked(unary, value).signature

    assert signature((1, np.zeros((2, 3)))) == signature((2, np.ones((9, 9))[::2]))
    arrays = [np.zeros(4), np.zeros(4)[::2], np.zeros(4, "f4"), np.zeros((4, 1))]
    constants = map(prelit.Val, (1, 2, True, 0.0, -0.0))
    values = [1, True, 1.0, np.float64(1), None, (1,), *arrays, *constants]
    assert len(set(map(signature, values))) == len(values)


@pytest.mark.parametrize(
    ("ndrange", "workgroup", "expected"),
    [
        (0, None, ((0,), None)),
        (np.int8(5), np.uint64(8), ((5,), (8,))),
        ([2, 3], np.array([1, 2]), ((2, 3), (1, 2))),
        ((2,) * 8, 1, ((2,) * 8, (1,) * 8)),
        (2**56, 2**16, ((2**56,), (2**16,))),
    ],
)
def test_sizes_become_tuples_of_ints(ndrange, workgroup, expected):
    call = checked(unary, 0, ndrange=ndrange, workgroup=workgroup)
    assert repr((call.ndrange, call.workgroup)) == repr(expected)


@pytest.mark.parametrize(
    ("ndrange", "workgroup", "error", "message"),
    [
        (None, None, TypeError, r"unary\(\) needs ndrange="),
        *(
            (bad, None, TypeError, "ndrange must be an int or a tuple of ints")
            for bad in (4.0, True, "4", (4, None), ((4,),), range(4), np.ones((2, 2), int))
        ),
        ((), None, ValueError, "1 to 8 axes, not 0"),
        ((1,) * 9, None, ValueError, "1 to 8 axes, not 9"),
        ((4, -1), None, ValueError, "ndrange must be at least 0"),
        ((2**28, 2**28 + 1), None, ValueError, "over the limit"),
        (4, 0, ValueError, "workgroup must be at least 1"),
        (4, 2.0, TypeError, "workgroup must be an int"),
        ((4, 4), (256, 257), ValueError, "over the limit of 65,536"),
        ((4, 4), 2, ValueError, "differ in rank"),
    ],
)
def test_bad_sizes_are_refused(ndrange, workgroup, error, message):
    with pytest.raises(error, match=message):
        checked(unary, 0, ndrange=ndrange, workgroup=workgroup)


def test_function_has_no_range_and_returns_the_backends_result():
    recorder = Recorder()
    assert prelit.function(lambda ndrange: 0)(ndrange=5, backend=recorder) == "result"
    assert [(call.ndrange, call.values) for call in recorder.calls] == [((), [5])]


def test_only_functions_without_launch_keywords_become_kernels():
    with pytest.raises(TypeError, match="compiles Python functions"):
        prelit.kernel(np.sin)
    with pytest.raises(TypeError, match="cannot have a parameter `workgroup`"):
        prelit.kernel(lambda workgroup: None)


def test_arrays_choose_the_backend_unless_one_is_named():
    first, second = Recorder("first"), Recorder("second")
    unary((1, Pair(first.zeros(4)[1:], 2)), ndrange=1)
    assert (len(first.calls), len(second.calls)) == (1, 0)
    unary(first.zeros(4), ndrange=1, backend=second)
    assert (len(first.calls), len(second.calls)) == (1, 1)
    with pytest.raises(TypeError, match=r"`x\[1\]` is on 'first'; pass backend="):
        unary((second.zeros(1), first.zeros(1)), ndrange=1)


def test_backend_is_made_once_and_a_wrong_name_lists_the_right_ones():
    interpreter = prelit.backend("interpreter")
    assert prelit.backend("interpreter") is prelit.backend(interpreter) is interpreter
    with pytest.raises(prelit.BackendUnavailable, match=r"'abacus'; choose from .*'interpreter'"):
        unary(0, ndrange=1, backend="abacus")
    with pytest.raises(TypeError, match="given by its name, not by 0"):
        unary(0, ndrange=1, backend=0)


@pytest.mark.parametrize(
    ("default", "expected"),
    [("interpreter", "42"), ("", "BackendUnavailable: the 'cpu' back-end is not installed")],
)
def test_default_backend_comes_from_the_environment_else_is_the_cpu(default, expected):
    program = (
        "import sys, prelit\n"
        "sys.modules['prelit_cpu'] = None\n"
        "print(prelit.function(lambda x: x + 1)(41))"
    )
    result = subprocess.run(
        [sys.executable, "-c", program],
        env=os.environ | {"PRELIT_BACKEND": default},
        capture_output=True,
        text=True,
    )
    assert expected in (result.stdout + result.stderr).splitlines()[-1]
