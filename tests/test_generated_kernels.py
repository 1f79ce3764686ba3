"""Whole generated kernels give the same bits on the CPU back-end and on the interpreter."""

import os

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, settings, strategies

from random_kernels import RandomKernel

COUNT = int(os.environ.get("PRELIT_GENERATED_KERNELS", "150"))
SEED = int(os.environ.get("PRELIT_GENERATED_SEED", "0"))


def outcome(kernel, backend):
    try:
        return kernel.run(backend)
    except (IndexError, OverflowError) as error:
        return error


def bits(buffer):
    if buffer.dtype.kind == "f":
        buffer = np.where(np.isnan(buffer), buffer.dtype.type("nan"), buffer)
    return buffer.view(f"u{buffer.itemsize}")


def compare(kernel):
    """Assert that the back-ends agree, and return whether the kernel ran to its end."""
    expected, actual = outcome(kernel, "interpreter"), outcome(kernel, "cpu")
    errors = [each if isinstance(each, Exception) else None for each in (expected, actual)]
    if any(errors):
        # Which of several failing items is reported is open, so the errors may differ.
        assert all(errors), f"the interpreter raised {errors[0]!r}, and the CPU {errors[1]!r}"
        return False
    for name in expected:
        wrong = bits(actual[name]) != bits(expected[name])
        assert not wrong.any(), (
            f"{name} at {np.argwhere(wrong).tolist()} is {actual[name][wrong].tolist()} on the CPU "
            f"and {expected[name][wrong].tolist()} on the interpreter"
        )
    return True


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param("3:21", id="continue in a loop's else keeps variables alive"),
    ],
)
def test_kernels_that_once_disagreed(seed):
    assert compare(RandomKernel(seed))


def test_cpu_and_interpreter_agree():
    finished = {}

    # A smaller seed gives no smaller kernel, so there is nothing to shrink.
    @settings(
        max_examples=COUNT,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    @given(strategies.integers(0, 2**64))
    def agree(number):
        kernel = RandomKernel(f"{SEED}:{number}")
        try:
            finished[hash(kernel.text)] = compare(kernel)
        except Exception as error:
            error.add_note(str(kernel))
            raise

    agree()
    assert len(finished) >= 0.95 * COUNT
    assert sum(finished.values()) >= 0.8 * len(finished) - 2


def test_a_seed_repeats_its_kernel():
    assert str(RandomKernel(1)) == str(RandomKernel(1)) != str(RandomKernel(2))


def test_the_kernels_use_the_whole_language():
    texts = [RandomKernel(seed).text for seed in range(200)]
    for word in (
        *("elif", "while", "break", "continue", "return\n", "= helper", "= exchange(", "unroll"),
        *("        barrier()", "private_array", "atomic_", "twin[", "order[i]", "matrix["),
        *("np.float16", "np.uint64", "np.bool_", "row, column = global_index()"),
    ):
        assert sum(word in text for text in texts) >= 5, word
