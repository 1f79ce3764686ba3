"""`prelit latency` on real kernels."""

import re
from pathlib import Path

import pytest

from prelit_harness.cli.main import main
from prelit_harness.latency import measure_latency
from prelit_harness.probes.stacks import PRELIT
from prelit_harness.runs import Script

HEAT = Path(__file__).resolve().parents[2] / "examples" / "heat.py"

FILL = """\
import prelit
import numpy as np

@prelit.kernel
def fill(x):
    x[prelit.global_index()] = 1

"""


pytestmark = pytest.mark.usefixtures("shared_bytecode")


@pytest.fixture
def report_on(tmp_path, capsys):
    def report(ending):
        script = tmp_path / "fill.py"
        script.write_text(FILL + ending)
        status = main(["latency", "--rounds", "1", "--stack", "prelit", str(script)])
        return status, "".join(capsys.readouterr())

    return report


def test_heat_example_compiles_when_cold_and_only_loads_when_warm(tmp_path, monkeypatch):
    monkeypatch.setenv("PRELIT_CACHE_DIR", str(tmp_path / "own"))
    latency = measure_latency(Script(HEAT), rounds=1)
    cold, warm = latency.cold, latency.warm

    assert latency.subject.kernel == "diffuse"
    assert (cold.counts["compiled"], cold.counts["loaded"]) == (1, 0)
    assert (warm.counts["compiled"], warm.counts["loaded"], warm.counts["inferred"]) == (0, 1, 0)
    assert "llvmlite" in cold.packages
    assert "llvmlite" not in warm.packages
    assert (latency.image.counts["compiled"], latency.image.counts["loaded"]) == (0, 1)
    assert (latency.image.counts["runtime_compiled"], latency.shipped_by) == (0, ())
    assert "llvmlite" not in latency.image.packages
    assert not (tmp_path / "own").exists()
    assert not list(HEAT.parent.glob("__prelit__"))

    always = {"import numpy", "import prelit", "script", "run"}
    compiling = {"infer", "optimise", "generate", "store"}
    assert always | compiling <= {phase for phase, seconds in cold.phases.items() if seconds > 0}
    assert always | {"load"} <= {phase for phase, seconds in warm.phases.items() if seconds > 0}
    for start in (cold, warm):  # nothing is counted twice
        assert start.seconds <= start.script_seconds

    ours = {name for name in cold.packages if re.fullmatch(r"prelit\w*", name)}
    assert ours <= set(PRELIT.packages)


def test_counts_cover_the_whole_script(report_on):
    status, report = report_on("for dtype in 'fd': fill(np.zeros(4, dtype), ndrange=4)")
    assert status == 0, report
    assert "(fill)" in report
    assert re.search(r"kernels compiled +2 +0 +0\b", report)
    assert re.search(r"kernels loaded +0 +2 +2\b", report)


def test_only_the_image_start_uses_a_shipped_image_and_shows_its_gaps(tmp_path, capsys):
    library, script = tmp_path / "library", tmp_path / "script.py"
    library.mkdir()
    (library / "__init__.py").write_text(FILL)
    script.write_text(
        "import sys, numpy, library\n"
        "for dtype in sys.argv[1]: library.fill(numpy.zeros(4, dtype), ndrange=4)"
    )
    assert main(["precompile", str(library), "--target=cpu", f"--from={script} f"]) == 0
    files = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    assert main(["latency", "--rounds=1", str(script), "fd"]) == 0
    report = capsys.readouterr().out
    assert re.search(r"kernels compiled +2 +0 +1\b", report)
    assert "from the package image of library" in report
    assert "From a package image it still compiles 1 kernel" in report

    assert main(["orders", "--image", "--with=json", str(script), "d"]) == 1
    assert "the package image does not serve" in capsys.readouterr().err
    assert files == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("", "launched no kernel"),
        ("fill.compile(np.zeros(4), ndrange=4)", "launched no kernel"),
        ("fill(np.zeros(4), ndrange=5)", "IndexError"),
    ],
)
def test_script_without_a_finished_launch_is_explained(report_on, ending, message):
    status, report = report_on(ending)
    assert status == 1
    assert message in report
