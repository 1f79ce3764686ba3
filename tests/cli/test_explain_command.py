"""`prelit explain` on real kernels. The reasons are matched by their key words only."""

import re

import pytest

from prelit_harness.cli.main import main

SCRIPT = """\
import sys
{before}
import numpy as np
import prelit
{after}

STEPS = {steps}

def inner(value):
    return {body}

def outer(value):
    return inner(value) + 1

@prelit.kernel
def far(x):
    x[0] = outer(x[0])

@prelit.kernel
def near(x):
    x[0] = inner(x[0])

@prelit.kernel
def apart(x):
    x[0] = 1

for kernel in (far, near, apart):
    kernel(np.ones(1, sys.argv[1]), ndrange=1)
{ending}
"""

EXTENSION = """\
import numpy as np
import prelit

@prelit.overload(np.cbrt, np.floating)
def rough_root(value):
    return value / 3
"""

USUAL = {"before": "", "after": "", "steps": 3, "body": "np.cbrt(value) * STEPS", "ending": ""}
THROUGH_INNER = {"inner": 1, "outer": 2, "near": 2, "far": 3}


@pytest.fixture
def explain(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PRELIT_CACHE_DIR", str(tmp_path / "cache"))
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "extension.py").write_text(EXTENSION)

    def run(dtype="float32", status=0, **changes):
        (tmp_path / "script.py").write_text(SCRIPT.format(**USUAL | changes))
        found = main(["explain", str(tmp_path / "script.py"), dtype])
        output, errors = capsys.readouterr()
        assert found == status, errors
        return output.partition("\nWhere the time goes")[0] + errors

    return run


def assert_tree(report, *words, expected=THROUGH_INNER):
    """There is one cause, which has these words and leads to `far` and `near` at these depths."""
    tree, summary = report.split("\n\n")
    cause, *lines = tree.splitlines()
    for word in words:
        assert re.search(rf"\b{word}\b", cause.rpartition("  (")[0]), report
    depths = {match[2]: len(match[1]) // 4 for x in lines if (match := re.match(r"(\W+)(\w+)", x))}
    assert depths == expected, report
    assert re.match(r"2 kernels compiled in .* ms, 1 kernel loaded", summary)


def test_edits_are_traced_through_helpers(explain):
    assert "3 kernels compiled" in explain()
    assert re.fullmatch(r"0 kernels compiled, 3 kernels loaded in .*\n", explain())
    assert_tree(explain(steps=4), "STEPS", "3", "4")
    edited = explain(steps=4, body="np.cbrt(value) - STEPS")
    assert_tree(edited, "inner", expected={"outer": 1, "near": 1, "far": 2})


@pytest.mark.parametrize("place", ["before", "after"])
def test_method_is_traced_to_its_module_and_line(explain, place):
    explain()
    assert_tree(explain(**{place: "import extension"}), "cbrt", "extension", "[45]")


def test_new_dtype_is_named(explain):
    explain()
    report = explain("float64")
    causes = [tree.splitlines()[0] for tree in report.split("\n\n")[:-1]]
    assert causes
    assert all("float32" in cause and "float64" in cause for cause in causes), report
    assert "far(float64[:]) for cpu" in report


def test_launch_that_fails_is_shown_with_those_before_it(explain):
    report = explain(status=1, ending="apart(np.ones(0, np.int8), ndrange=1)")
    assert "apart(int8[:])" in report
    assert "4 kernels compiled" in report
    assert "IndexError" in report


def test_unusable_cache_is_pointed_out(explain, tmp_path):
    (tmp_path / "cache").touch()
    assert "prelit cannot cache compiled code" in explain()
