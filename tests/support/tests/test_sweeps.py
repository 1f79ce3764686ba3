"""The plugin that samples sweeps."""

import os
import subprocess
import sys

import pytest

TESTS = """
import pytest

@pytest.mark.sweep(one_in=4)
@pytest.mark.parametrize("number", range(21))
def test_swept(number):
    pass

SOME = [pytest.param(number, marks=pytest.mark.sweep(one_in=10)) for number in range(1, 11)]

@pytest.mark.parametrize("number", [0, *SOME])
def test_partly_swept(number):
    pass

@pytest.mark.sweep
@pytest.mark.parametrize("number", range(3))
def test_that_sizes_itself(number):
    pass
"""


@pytest.fixture
def collect(tmp_path):
    (tmp_path / "test_cases.py").write_text(TESTS)

    def collect(*arguments, whole="0", seed="0"):
        command = [sys.executable, "-m", "pytest", "-pprelit_test_support.sweeps", "--co", "-q"]
        variables = {"PRELIT_WHOLE_SUITE": whole, "PRELIT_GENERATED_SEED": seed}
        variables["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        output = subprocess.check_output(
            [*command, *arguments], cwd=tmp_path, env=os.environ | variables, text=True
        )
        return [line.partition("::")[2] for line in output.splitlines() if "::" in line]

    return collect


def counts(names):
    tests = "test_swept", "test_partly_swept", "test_that_sizes_itself"
    return [sum(name.startswith(test) for name in names) for test in tests]


def test_the_sample_is_a_share_of_the_marked_cases_and_follows_the_seed(collect):
    sample = collect()
    assert counts(sample) == [6, 2, 3]
    assert "test_partly_swept[0]" in sample
    assert collect() == sample != collect(seed="1")


def test_every_case_can_be_asked_for_together_or_alone(collect):
    whole = collect(whole="1")
    assert counts(whole) == [21, 11, 3]
    left_out = min(set(whole) - set(collect()))
    assert collect(f"test_cases.py::{left_out}") == [left_out]
