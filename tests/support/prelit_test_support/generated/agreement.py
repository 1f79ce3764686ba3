"""Compare a back-end with the interpreter on generated kernels, bit for bit."""

import os

import numpy as np
from hypothesis import HealthCheck, Phase, given, settings, strategies

from prelit_test_support.generated.random_kernels import RandomKernel
from prelit_test_support.sweeps import SEED


def outcome(kernel, backend):
    try:
        return kernel.run(backend)
    except (IndexError, OverflowError, ValueError, ZeroDivisionError) as error:
        return error


def bits(buffer):
    if buffer.dtype.kind == "f":
        buffer = np.where(np.isnan(buffer), buffer.dtype.type("nan"), buffer)
    return buffer.view(f"u{buffer.itemsize}")


def compare(kernel, backend="cpu", reference="interpreter"):
    """Assert that the back-ends agree, and return whether the kernel ran to its end."""
    expected, actual = outcome(kernel, reference), outcome(kernel, backend)
    errors = [each if isinstance(each, Exception) else None for each in (expected, actual)]
    if any(errors):
        # Which of several failing items is reported is open, so the errors may differ.
        assert all(errors), f"{reference} raised {errors[0]!r}, and {backend} {errors[1]!r}"
        return False
    for name in expected:
        wrong = bits(actual[name]) != bits(expected[name])
        assert not wrong.any(), (
            f"{name} at {np.argwhere(wrong).tolist()} is {actual[name][wrong].tolist()} "
            f"on {backend} and {expected[name][wrong].tolist()} on {reference}"
        )
    return True


def assert_agreement(backend, count):
    count = int(os.environ.get("PRELIT_GENERATED_KERNELS", count))
    finished = {}

    # A smaller seed gives no smaller kernel, so there is nothing to shrink.
    @settings(
        max_examples=count,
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
            finished[hash(kernel.text)] = compare(kernel, backend)
        except Exception as error:
            error.add_note(str(kernel))
            raise

    agree()
    assert len(finished) >= 0.95 * count
    assert sum(finished.values()) >= 0.8 * len(finished) - 2
