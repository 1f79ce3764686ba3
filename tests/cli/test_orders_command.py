"""`prelit orders` on real kernels."""

import pytest

from prelit_harness.cli.main import main
from prelit_harness.results.files import open_result
from prelit_harness.runs import PLAIN, Order

FILES = {
    "physics.py": """\
import math
import prelit

def damping(x):
    return math.exp(-x)

@prelit.kernel
def decay(x):
    x[prelit.global_index()] = damping(x[prelit.global_index()])

@prelit.kernel
def shift(x):
    x[prelit.global_index()] += 1
""",
    "simulate.py": """\
import numpy as np
from physics import decay, shift

x = np.ones(4, np.float32)
shift(x, ndrange=4)
decay(x, ndrange=4)
print(x)
""",
    "rough.py": """\
import math, numpy, prelit

@prelit.overload(math.exp, numpy.floating)
def rough_exp(x):
    return 1 + x
""",
    "units.py": """\
import operator, typing, prelit

print("units, version 1")

class Metres(typing.NamedTuple):
    value: float

@prelit.overload(operator.add, Metres, object)
def add(a, b):
    return Metres(a.value + b)

@prelit.function
def longer(a):
    return a + 1

assert longer(Metres(1.0), backend="cpu").value == 2
""",
}


@pytest.fixture
def project(tmp_path, shared_bytecode, monkeypatch):
    monkeypatch.setenv("PRELIT_CACHE_DIR", str(tmp_path / "own"))
    monkeypatch.chdir(tmp_path)
    for name, source in FILES.items():
        (tmp_path / name).write_text(source)
    return tmp_path


@pytest.mark.parametrize("source", ["warm", "image"])
def test_only_the_overriding_package_is_blamed_and_only_for_its_kernel(project, capsys, source):
    options = "--with units,rough --rounds 1 --json out.json" + " --image" * (source == "image")
    assert main(["orders", *options.split(), "simulate.py"]) == 1
    matrix = open_result("out.json")

    assert (matrix.source, len(matrix.outcomes)) == (source, 2 + 2 * 3 + 2)
    for outcome in matrix.outcomes:
        overridden = "rough" in outcome.order.packages
        assert outcome.output_changed == overridden, outcome.order
        assert len(outcome.recompiles) == overridden, outcome.order
        for each in outcome.recompiles:
            assert (each.kernel, each.signature) == ("decay", "float32[:]")
            assert (each.packages, each.through, each.invalidated) == (
                ("rough",),
                ("damping",),
                True,
            )
            assert "rough_exp for exp(float32) was added by rough" in each.reason
    assert matrix[PLAIN].start.counts["loaded"] == 2
    assert matrix[Order(late=("units",))].start.counts["compiled"] == 1  # its own

    report = capsys.readouterr().out
    assert "Kernels recompile in 5 of 10 orders, because of rough." in report
    assert "rough_exp" in report
    assert {path.name for path in project.iterdir()} == {*FILES, "out.json"}
