"""`--stack`. Numba is a test dependency; the heavier peers are tried where they are installed."""

import os
from importlib.util import find_spec

import pytest

from prelit_harness.cli.main import main
from prelit_harness.latency import measure_latency
from prelit_harness.measure.phases import first_kernel_phases, timed_launch
from prelit_harness.measure.sandbox import Sandbox
from prelit_harness.probes.stacks import NUMBA, STACKS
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
    "jax": "import jax\njax.jit(lambda x: x + 1)(1.0)\n",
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
        assert spent == {"import numpy", "import numba", "script", phase, "run"}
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
