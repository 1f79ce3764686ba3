"""The primitive by which library routines use the thread pool."""

import numpy as np
import pytest

import prelit
from prelit_compiler.library.memory.primitives import c_call
from prelit_compiler.library.parallel.primitives import parallel_for, thread_count


@pytest.fixture(params=[1, 3], autouse=True)
def threads(request, monkeypatch):
    monkeypatch.setattr(prelit.backend("cpu"), "num_threads", request.param)
    return request.param


def scale_row(k, out, x, factor, negates):
    for j in range(x.shape[1]):
        out[k, j] = -x[k, j] * factor if negates else x[k, j] * factor


@prelit.function
def scale(out, x, factor, negates):
    parallel_for(len(x), scale_row, out, x, factor, negates)
    return thread_count()


@pytest.mark.parametrize("count", [0, 1, 2, 1000])
def test_each_turn_runs_once_and_inputs_may_be_read_only(count, threads):
    x = np.arange(count * 5.0).reshape(count, 5)
    x.flags.writeable, out = False, np.zeros_like(x)
    assert scale(out, x, np.float32(2), np.True_) == threads
    np.testing.assert_array_equal(out, -2 * x)


def fail_from(k, out, first):
    scratch = np.ones(3)
    while k > first + 500:  # only the failure of an earlier turn ends these
        scratch[0] += 1
    out[k if k < first else len(out) + k] = scratch[0]


@prelit.function
def fail(out, first):
    parallel_for(len(out), fail_from, out, first)


def test_the_lowest_failure_reaches_the_caller_and_stops_the_later_turns():
    out = np.zeros(3000)
    with pytest.raises(IndexError, match="3700"):
        fail(out, 700)
    assert out.sum() == 700


def meet(k, threads):
    threads[k] = c_call("PyThread_get_thread_ident", int)
    while not threads[1 - k] and thread_count() > 1:
        pass


@prelit.function
def meet_in_pairs(threads):
    parallel_for(2, meet, threads)


def test_turns_run_at_once(threads):
    found = np.zeros(2, np.int64)
    meet_in_pairs(found)
    assert len(set(found)) == min(threads, 2)
