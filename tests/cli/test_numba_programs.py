"""The commands and the pytest plugin, on programs that use Numba itself."""

import os
import re
import subprocess
import sys

import pytest

from prelit_harness.cli.main import main
from prelit_harness.orders import measure_orders
from prelit_harness.results.files import open_result
from prelit_harness.runs import Order, Script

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


UNUSUAL = """\
import numba, numpy
from numba.experimental import jitclass

@jitclass([("x", numba.f8)])
class Bag:
    def __init__(self): self.x = 1.0

@numba.njit(cache=True)
def unpack(bag): return bag.x

@numba.stencil
def smooth(a): return a[-1] + a[1]

@numba.jit(forceobj=True)
def lifted(n):
    object()
    for _ in range(n): pass

LARGE = numpy.zeros(10**6)

@numba.njit
def large(index): return LARGE[index]

def wrap(function):
    @numba.njit(cache=True)
    def wrapper(): return function(1)
    return wrapper

def eager(function): return numba.njit("i8()")(function)

@eager
def early(): return 1
"""


def test_cache_is_not_advised_where_it_cannot_help(tmp_path):
    (tmp_path / "unusual.py").write_text(UNUSUAL)
    _, compiles = explain(
        "from unusual import *\nimport numba.cuda\n"
        "unpack(Bag()); smooth(numpy.ones(3)); lifted(2); large(1); wrap(large)()\n"
        "numba.njit(lambda: 1)()"
    )
    kernels = [each for each in compiles if each.kind == "compiled"]
    expected = {
        "unusual.early": "signature compiles it at import",
        "Bag (Numba's ctor)": "uses a jitclass",
        "unusual.unpack": "uses a jitclass",
        "unusual.smooth": "a stencil is compiled at every call",
        "unusual.lifted": "has lifted code",
        "unusual.lifted (lifted block)": "has lifted this block",
        "unusual.large": "holds an address",
        "unusual.wrap.wrapper": "closes over a compiled function",
        "__main__.<lambda>": "has no source file",
    }
    assert [each.function for each in kernels] == list(expected)
    for each in kernels:
        assert expected[each.function] in each.reason, each
    assert [each.function for each in kernels if "Add cache" in each.remedy] == ["unusual.early"]
    assert open_result("out").subject.unobserved == ()  # importing numba.cuda compiles nothing


def test_counts_are_those_of_numbas_own_events(tmp_path):
    _, compiles = explain(
        "from library import *\n"
        "with numba.core.event.install_recorder('numba:compile') as log:\n"
        "    kept(1); kept(2); kept(1.0); large(1); takes(helper)\n"
        "functions = [x.data['dispatcher'].py_func for _, x in log.buffer if x.is_start]\n"
        "print(*(f'{x.__module__}.{x.__name__}' for x in functions), file=open('log', 'w'))"
    )
    logged = [name for name in (tmp_path / "log").read_text().split() if "library" in name]
    assert [each.function for each in compiles] == logged
    assert len(logged) == 7


def test_children_compile_the_same_function_however_they_start(tmp_path):
    (tmp_path / "script.py").write_text(
        "import multiprocessing, numba\n@numba.njit\ndef f(): pass\ndef work(): f()\n"
        "if __name__ == '__main__':\n"
        "    for method in 'fork', 'spawn':\n"
        "        child = multiprocessing.get_context(method).Process(target=work)\n"
        "        child.start(); child.join()"
    )
    assert main(["explain", "--json=out", "script.py"]) == 0
    work = open_result("out").profile.by_function["__main__.f"]
    assert [(each.kind, each.beside) for each in work] == [("compiled", "process")] * 2


def test_waiting_for_another_thread_is_not_compiling():
    _, compiles = explain(
        "import threading\nfrom library import *\n"
        "threads = [threading.Thread(target=f, args=[1]) for f in (helper, large)]\n"
        "[each.start() for each in threads]; [each.join() for each in threads]"
    )
    first, second = (each for each in compiles if each.function.startswith("library"))
    # The first thread takes its time just after it has let the second one in.
    assert second.started > first.started + first.seconds / 2


def test_numbas_stale_global_is_found(tmp_path):
    (tmp_path / "settings.py").write_text("SCALE = 1")
    (tmp_path / "patch.py").write_text("import settings\nsettings.SCALE = 2")
    (tmp_path / "script.py").write_text(
        "import numba, settings\n"
        "@numba.njit(cache=True)\ndef f(): return settings.SCALE\nprint(f())"
    )
    orders = [Order(before=("patch",))]
    matrix = measure_orders(Script("script.py", narrowed=False), orders, 1, find_stale=True)
    assert [outcome.stale for outcome in matrix.outcomes] == [False, True]


UFUNC_TESTS = """\
import numba, numpy, pytest

@numba.vectorize(identity="reorderable")
def add(x, y): return x + y

@numba.guvectorize("(n)->()")
def head(x, out): out[0] = x[0]

@numba.njit
def twice(x): return add(x, x)

@pytest.mark.parametrize("number", [1.0, 2.0])
def test_each(assert_compiles, number):
    x, out = numpy.full((2, 2), number), numpy.zeros(2)
    for count in (1, 0):
        with assert_compiles(count):
            assert add(x, x).sum() == 2 * add.reduce(x, axis=None) == 8 * number
        with assert_compiles(count):
            head(x, out)
        with assert_compiles(count):
            assert twice(number) == out.sum()
"""


def test_plugin_forgets_the_loops_of_ufuncs(tmp_path):
    (tmp_path / "test_it.py").write_text(UFUNC_TESTS)
    command = sys.executable, "-m", "pytest", "-p", "prelit_harness.pytest_plugin"
    report = subprocess.run(command, capture_output=True, text=True).stdout
    assert "2 passed" in report, report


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
    assert not list(tmp_path.rglob("*.nbc"))  # a test's patches must not reach the user's cache
    assert re.search(r"library\.kept +[\d.]+ +\d+% +2 +0 .*in a process", report), report
