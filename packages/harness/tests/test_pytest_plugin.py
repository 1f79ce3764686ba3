"""The fixtures, in a project of their own."""

import re
import subprocess
import sys

TESTS = """\
import numpy as np
import prelit

@prelit.kernel
def scale(x, factor):
    x[prelit.global_index()] *= factor

def test_only_new_types_compile(assert_compiles):
    with assert_compiles(1) as compiles:
        scale(np.ones(4), 2.0, ndrange=4)
    assert [each.name for each in compiles] == ["scale"]
    with assert_compiles(0):
        scale(np.ones(9), 3.0, ndrange=9)

def test_surprise(assert_compiles):
    with assert_compiles(0):
        scale(np.ones(4, np.float32), 2.0, ndrange=4)

def test_earlier_tests_hide_nothing(assert_compiles):
    with assert_compiles(1):
        scale(np.ones(4), 2.0, ndrange=4)

def test_listed_packages(assert_load_orders):
    assert assert_load_orders("script.py", late=False).packages == ("json",)

def test_override(assert_load_orders):
    assert_load_orders("script.py", ["rough"], late=False)

def test_changed_output(assert_load_orders):
    assert_load_orders("script.py", ["colorsys"], late=False, stack="prelit")

def test_missing(assert_load_orders):
    assert_load_orders("script.py", ["absent"])
"""

SCRIPT = """\
import math, sys, prelit

@prelit.function
def grow(x):
    return math.exp(x)

grow(1.0)
print("colorsys" in sys.modules)
"""

ROUGH = """\
import math, prelit

@prelit.overload(math.exp, float)
def rough_exp(x):
    return 1 + x
"""


def test_fixtures_pass_and_fail_with_the_cause(write_script, tmp_path, monkeypatch):
    monkeypatch.setenv("PRELIT_CACHE_DIR", str(tmp_path / "own"))
    write_script("pytest_plugins = ['prelit_harness.pytest_plugin']", name="conftest.py")
    write_script("tool.prelit.orders.with = ['json']", name="pyproject.toml")
    for name, source in {"test_library.py": TESTS, "script.py": SCRIPT, "rough.py": ROUGH}.items():
        write_script(source, name=name)
    command = sys.executable, "-m", "pytest", "-rA", f"--basetemp={tmp_path / 'temporary'}"
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    assert {name: verdict for verdict, name in re.findall(r"(\w+) \S+::test_(\w+)", report)} == {
        "only_new_types_compile": "PASSED",
        "surprise": "FAILED",
        "earlier_tests_hide_nothing": "PASSED",
        "listed_packages": "PASSED",
        "override": "FAILED",
        "changed_output": "PASSED",
        "missing": "FAILED",
    }, report
    assert "expected 0 compiled, but the block compiled 1" in report
    assert "compiled scale(float32[:], float)" in report
    assert "the method rough_exp for exp(float) was added by rough" in report
    assert "UserWarning: No kernel recompiles in 3 orders. The output changes in 2" in report
    assert "absent is not installed" in report
    assert not (tmp_path / "own").exists()


def test_loading_it_imports_nothing_else():
    source = (
        "import sys, pytest; known = set(sys.modules); import prelit_harness.pytest_plugin; "
        "print(*sorted(set(sys.modules) - known))"
    )
    added = subprocess.check_output([sys.executable, "-c", source], text=True).split()
    assert added == ["prelit_harness", "prelit_harness.pytest_plugin"]
