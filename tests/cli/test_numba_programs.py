"""The commands and the pytest plugin, on programs that use Numba itself."""

import os
import re
import subprocess
import sys

import pytest

from prelit_harness.cli.main import main
from prelit_harness.results.files import open_result

LIBRARY = """\
import numba, numpy

@numba.njit
def helper(x): return x + 1

@numba.njit(cache=True)
def kept(x): return helper(x)

LARGE = numpy.zeros(10**6)

@numba.njit(cache=True)
def large(index): return LARGE[index]

@numba.njit(cache=True)
def takes(function): return function(1)
"""

EAGER = """\
import numba

@numba.njit("f8(f8)")
def explicit(x): return x

@numba.vectorize(["f8(f8)"])
def elementwise(x): return x

@numba.guvectorize(["void(f8[:], f8[:])"], "(n)->(n)")
def rowwise(x, out): out[0] = x[0]

@numba.cfunc("f8(f8)")
def callback(x): return x
"""

TESTS = """\
import library

def test_first(assert_compiles):
    with assert_compiles(1):
        library.kept(1)
    with assert_compiles(0):
        library.kept(2)

def test_surprise(assert_compiles):
    with assert_compiles(0):
        library.kept(1)
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, shared_bytecode):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "library.py").write_text(LIBRARY)


def explain(code):
    assert main(["explain", "--json=out", "-c", code]) == 0
    profile = open_result("out").profile
    return profile, [each for each in profile.compiles if each.kind != "support"]


def test_each_kind_of_function_has_its_caller_and_cause(tmp_path, capsys):
    (tmp_path / "eager.py").write_text(EAGER)
    profile, compiles = explain(
        "import eager\nfrom library import *\nkept(1); kept(1.0); large(1); takes(helper)"
    )
    expected = [
        ("eager.explicit", "float64", "eager:3", "signature compiles it at import"),
        ("eager.elementwise", "float64", "eager:6", "explicit signature"),
        ("eager.rowwise", "array(float64, 1d, A)", "eager:9", "explicit signature"),
        ("eager.callback", "float64", "eager:12", "explicit signature"),
        ("library.kept", "int64", "__main__:3", "does not have it yet"),
        ("library.helper", "int64", "kept", "without cache=True"),
        ("library.kept", "float64", "__main__:3", "new signature"),
        ("library.helper", "float64", "kept", "without cache=True"),
        ("library.large", "int64", "__main__:3", "large global array"),
        ("library.takes", "type(CPUDispatcher", "__main__:3", "takes a compiled function"),
        ("library.helper", "Literal", "takes", "without cache=True"),
    ]
    for each, (function, signature, caller, cause) in zip(compiles, expected, strict=True):
        assert (each.function, each.caller) == (function, caller)
        assert each.signature.startswith(signature) and cause in each.reason, each
    assert {profile.imports[each.parent].module for each in compiles[:4]} == {"eager"}
    report = capsys.readouterr().out
    assert "8 kernels compiled" in report
    assert "drop the explicit signature: eager." in report.partition("What would save most")[2]

    # Numba's own counters are the reference, and they show that the causes hold in a second run.
    _, compiles = explain(
        "from library import *\nkept(1); large(1); takes(helper)\n"
        "assert [len(f.stats.cache_hits) for f in (kept, large, takes)] == [1, 0, 0]"
    )
    assert [each.kind for each in compiles] == ["loaded", "compiled", "compiled", "inferred"]

    (tmp_path / "library.py").write_text(LIBRARY + "# edited\n")
    _, compiles = explain("import library; library.kept(1)")
    assert "source file was changed or touched" in compiles[0].reason


def test_versus_runs_both_and_compares_the_outputs(tmp_path, capsys):
    (tmp_path / "script.py").write_text("import library\nprint(library.kept(1))")
    assert main("latency --rounds=1 --versus=prelit --json=out script.py".split()) == 0
    latency = open_result("out")
    assert (latency.subject.stack, latency.versus.outputs_agree) == ("numba", True)
    assert [start.counts["compiled"] for start in latency.starts.values()] == [1, 0, 1, 0]
    assert {each.stack for each in latency.versus.cold.profile.compiles} == {"prelit"}
    assert "The outputs agree." in capsys.readouterr().out


def test_plugin_sees_numba_in_each_test_and_in_workers(tmp_path):
    (tmp_path / "test_it.py").write_text(TESTS)
    plugins = "-p", "prelit_harness.pytest_plugin", "-p", "xdist.plugin"
    report = subprocess.run(
        [sys.executable, "-m", "pytest", *plugins, "-n1", "--compiles=5", "-rA"],
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    ).stdout
    verdicts = re.findall(r"^(\w+) test_it.py::test_(\w+)", report, re.MULTILINE)
    assert verdicts == [("PASSED", "first"), ("FAILED", "surprise")], report
    assert "numba compiled kept(int64), from test_it:11" in report
    assert re.search(r"library\.kept +[\d.]+ +\d+% +2 +0 .*in a process", report), report
