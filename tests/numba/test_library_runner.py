"""The runner of other libraries' tests accounts for each test, whatever the others do."""

import runpy
from pathlib import Path

RUNNER = Path(__file__).parents[2] / "ci/libraries"

SUITE = """
import os, time
import numba, pytest

def test_crash():
    os._exit(3)

def test_hang():
    time.sleep(1000)

def test_wrong():
    assert numba.__name__ == "numba"

@pytest.mark.download
def test_marked():
    raise SystemExit("this is excluded")

def test_right():
    assert numba.__name__ == "prelit.numba"
"""


def test_a_run_goes_on_after_a_crash_and_a_hang(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(RUNNER)
    run_tests = runpy.run_path(str(RUNNER / "run.py"))["run_tests"]
    (tmp_path / "test_it.py").write_text(SUITE)
    choice = dict(seconds=3, pattern="", excluded="download", one_in=1, offset=0, names=None)
    outcomes = run_tests("prelit", tmp_path, ["test_it.py"], tmp_path / "log", **choice)
    assert {name: outcome for name, (outcome, _) in outcomes.items()} == {
        "test_it.py::test_crash": "crashed or out of time",
        "test_it.py::test_hang": "crashed or out of time",
        "test_it.py::test_wrong": "failed",
        "test_it.py::test_right": "passed",
    }


def test_a_library_gets_no_fixture_of_the_checkout_around_it(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(RUNNER)
    runner = runpy.run_path(str(RUNNER / "run.py"))
    (tmp_path / "pytest.ini").touch()
    (tmp_path / "conftest.py").write_text("raise SystemExit('this is not for libraries')")
    source = tmp_path / "build" / f"resampy-{runner['RELEASES']['resampy']['version']}"
    source.mkdir(parents=True)
    (source / "test_it.py").write_text("def test_right(): assert 1 + 1 == 2")
    root = runner["source_of"]("resampy", source.parent)
    choice = dict(seconds=60, pattern="", excluded=None, one_in=1, offset=0, names=None)
    outcomes = runner["run_tests"]("prelit", root, ["test_it.py"], tmp_path / "log", **choice)
    assert [outcome for outcome, _ in outcomes.values()] == ["passed"]
