"""Other compilers. Numba is a test dependency, and `tox -e peers` has the heavier ones."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec

import pytest

from prelit_harness.cli.main import main
from prelit_harness.latency import measure_latency
from prelit_harness.measure.phases import first_kernel_phases, timed_launch
from prelit_harness.measure.sandbox import Sandbox
from prelit_harness.probes.stacks import NUMBA, STACKS
from prelit_harness.results.files import open_result
from prelit_harness.runs import Script

NUMBA_SCRIPT = """\
import numba

@numba.njit
def helper(x):
    return x + 1

@numba.njit(cache=True)
def kept(x, y=1):
    return helper(x) * y

@numba.njit
def forgotten(x):
    return x

assert (kept(1, y=3), kept(2, y=3), forgotten(5)) == (6, 9, 5)
"""

PEER_SCRIPTS = {
    "warp": """\
import warp

@warp.kernel
def fill(x: warp.array(dtype=float)):
    x[warp.tid()] = 1.0

warp.launch(fill, 4, [warp.zeros(4, dtype=float, device="cpu")], device="cpu")
""",
    "taichi": """\
import taichi

@taichi.kernel
def one() -> int:
    return 1

taichi.init(taichi.cpu)
one()
""",
    "jax": "import jax\nadd = jax.jit(lambda x: x + 1)\nadd(1.0)\n",
}

pytestmark = pytest.mark.usefixtures("shared_bytecode")


def test_numbas_compiles_and_loads_are_counted(tmp_path):
    (tmp_path / "script.py").write_text(NUMBA_SCRIPT)
    latency = measure_latency(Script(tmp_path / "script.py", stack=NUMBA), rounds=1)
    assert (latency.subject.kernel, latency.image) == ("kept", None)
    assert latency.cold.counts == {"compiled": 2, "loaded": 0, "inferred": 1}
    assert latency.warm.counts == {"compiled": 1, "loaded": 1, "inferred": 0}
    for start, phase in ((latency.cold, "compile"), (latency.warm, "load")):
        spent = {name for name, seconds in start.phases.items() if seconds}
        # Whether the script spends a measurable time in these two depends on the machine.
        assert spent - {"imports", "setup"} == {
            "import numpy",
            "import numba",
            "script",
            phase,
            "run",
        }
        assert start.seconds < start.script_seconds
    assert os.listdir(tmp_path) == ["script.py"]


@pytest.mark.parametrize("name", PEER_SCRIPTS)
def test_peer_fills_the_private_cache_and_not_the_home_folder(tmp_path, name):
    if find_spec(name) is None:
        pytest.skip(f"{name} is not installed")
    with Sandbox() as sandbox:
        path, cache = sandbox.write_script(PEER_SCRIPTS[name]).path, sandbox.new_folder()
        run = sandbox.run(Script(path, (), STACKS[name], (("HOME", str(tmp_path)),)), cache)
        assert any(path.is_file() for path in cache.rglob("*"))
    assert not os.listdir(tmp_path)
    assert timed_launch(run) is None
    assert sum(first_kernel_phases(run).values()) == pytest.approx(run.seconds)


# What each peer's own log says for a compile and for a load, and the variables that turn it on.
PEER_LOGS = {
    "warp": (r"\(compiled\)", r"\(cached\)", {}),
    "taichi": (r"Cache kernel '", r"Create kernel '\w+' from cache", {"TI_LOG_LEVEL": "debug"}),
    "jax": ("CACHE MISS for", "compilation cache hit", {"JAX_LOGGING_LEVEL": "DEBUG"}),
}


@pytest.mark.parametrize("name", PEER_SCRIPTS)
def test_peers_counts_are_those_of_its_own_log(tmp_path, name):
    if find_spec(name) is None:
        pytest.skip(f"{name} is not installed")
    *patterns, variables = PEER_LOGS[name]
    environment = os.environ | STACKS[name].environment(tmp_path) | variables
    with Sandbox() as sandbox:
        script, cache = sandbox.write_script(PEER_SCRIPTS[name]), sandbox.new_folder()
        for expected in ([1, 0], [0, 1]):
            done = subprocess.run(
                [sys.executable, script.path], env=environment, capture_output=True
            )
            log = (done.stdout + done.stderr).decode()
            assert [len(re.findall(pattern, log)) for pattern in patterns] == expected, log
            run = sandbox.run(Script(script.path, narrowed=False), cache)
            counts = [run.count(kind) for kind in STACKS[name].counters]
            assert counts == ([sum(expected)] if name == "taichi" else expected)


@pytest.mark.parametrize("name", PEER_SCRIPTS)
def test_assert_compiles_sees_a_peer_in_each_test(tmp_path, name):
    if find_spec(name) is None:
        pytest.skip(f"{name} is not installed")
    setup, _, call = PEER_SCRIPTS[name].rstrip().rpartition("\n")
    test = "\ndef test_{}(assert_compiles):\n" + "".join(
        f"    with assert_compiles({count}):\n        {call}\n" for count in (1, 0)
    )
    (tmp_path / "test_it.py").write_text(setup + test.format("first") + test.format("second"))
    command = sys.executable, "-m", "pytest", "-p", "prelit_harness.pytest_plugin"
    environment = os.environ | STACKS[name].environment(tmp_path / "cache")
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "2 passed" in done.stdout, done.stdout


def test_jax_gives_stages_and_the_reason_for_a_retrace(tmp_path, capsys):
    if find_spec("jax") is None:
        pytest.skip("jax is not installed")
    code = "import jax, numpy\n@jax.jit\ndef f(x): return x + 1\nf(numpy.ones(2)); f(numpy.ones(3))"
    assert main(["explain", f"--json={tmp_path / 'out'}", "-c", code]) == 0
    first, second = open_result(tmp_path / "out").profile.by_function["f"]
    assert list(first.stages) == list(second.stages) == ["trace", "lower", "compile"]
    assert "traced again" not in first.reason
    assert "now f32[3] and before f32[2]" in second.reason
    assert "CACHE MISS" not in capsys.readouterr().err


def test_jax_blames_a_new_definition_and_not_a_shared_line(tmp_path):
    if find_spec("jax") is None:
        pytest.skip("jax is not installed")
    code = (
        "import jax\ndef f(x, n): return x * n\ndef g(x, n): return x + n\n"
        "for each, n in ((f, 1), (g, 1), (g, 2)): jax.jit(each, static_argnums=1)(1.0, n)\n"
        "for _ in range(2): jax.jit(lambda x: x)(1.0)"
    )
    assert main(["explain", f"--json={tmp_path / 'out'}", "-c", code]) == 0
    compiles = open_result(tmp_path / "out").profile.compiles
    assert [re.findall(r"traced again \((.*)\)", each.reason) for each in compiles] == [
        [],
        [],
        ["a static argument is now 2, and was 1"],
        [],
        ["the function is defined anew"],
    ]


@pytest.mark.parametrize("name", PEER_SCRIPTS)
def test_peers_own_log_is_no_part_of_the_output(name):
    """Otherwise the output would vary, and stale code could not be found."""
    if find_spec(name) is None:
        pytest.skip(f"{name} is not installed")
    with Sandbox() as sandbox:
        script = Script(sandbox.write_script(PEER_SCRIPTS[name]).path, narrowed=False)
        cache = sandbox.new_folder()
        cold = sandbox.run(script, cache)
        assert sandbox.run(script, sandbox.copy_folder(cache)).output == cold.output


@pytest.mark.parametrize(
    ("stack", "source", "message"),
    [
        ("prelit", "import warp", "it imports warp, not prelit: try --stack warp"),
        ("jax", "", "it never imports jax"),
        ("warp", "import warp", "total"),
    ],
)
def test_script_must_use_its_stack(tmp_path, capsys, stack, source, message):
    (tmp_path / "warp.py").touch()
    (tmp_path / "script.py").write_text(source)
    status = main(["latency", "--rounds=1", f"--stack={stack}", str(tmp_path / "script.py")])
    assert status == (message != "total")
    assert message in "".join(capsys.readouterr())
