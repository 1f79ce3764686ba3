"""An image that an earlier prelit wrote still loads and runs.

If this fails, the change breaks the wheels that users have. Undo it, or raise both image versions
and run committed_image/write.py.
"""

import ast
import math
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from prelit_cache.image import HEADER, IMAGE_VERSION, OLDEST_IMAGE_VERSION
from scratch_projects import Project

FOLDER = Path(__file__).resolve().parent / "committed_image"
PROGRAM = """
import prelit, sample
{}
print(repr((sample.results(), [(each.kind, each.name) for each in prelit.events()])))
"""
NEW_LAUNCHER = "import prelit.launcher.loader; prelit.launcher.loader.LAUNCHER_VERSION = -1"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="images hold code for Linux")


def expected():
    states = np.arange(4096)
    for _ in range(2000):
        states = (states * 48271 + 1) % 2147483647
    return {
        "arrays": [[-1.5, 38.5, 1598.5], [-0.5, 88.5, 2498.5]],
        "records": [(0, 0.0), (1, -5.0), (0, 0.0)],
        "closures": [7.0, 7.5, 9.0],
        "errors": [
            None,
            ("ValueError", "-3 is negative", 'raise ValueError(f"{a[index]} is negative")'),
            (
                "IndexError",
                "index 2 is out of bounds for axis 0 of `a`, whose shape is (2,)",
                'print(f"item {index} of {len(a)}:", a[index])',
            ),
        ],
        "printing": "item 0 of 2: 4\nitem 1 of 2: -3\n",
        "barriers": ([*range(11, -1, -1), *range(23, 11, -1)], 24),
        "threads": states.tolist(),
        "function": ("Span(low=3, high=4)", round(math.atan2(3, 4), 12)),
    }


@pytest.mark.parametrize(
    ("version", "upgrade"),
    [
        *((x, "") for x in range(OLDEST_IMAGE_VERSION, IMAGE_VERSION + 1)),
        (IMAGE_VERSION, NEW_LAUNCHER),
    ],
)
def test_committed_image_runs_without_compiling_a_kernel(tmp_path, version, upgrade):
    project = Project(tmp_path)
    image = shutil.copytree(FOLDER / "sample", project.folder / "sample") / "__prelit__/image"
    if version < IMAGE_VERSION:
        shutil.copy(FOLDER / f"sample-{version}.image", image)
    assert HEADER.unpack_from(image.read_bytes())[1] == version
    run = project.python("-Bc", PROGRAM.format(upgrade), PRELIT_NUM_THREADS="2")
    assert (run.returncode, run.stderr) == (0, "")
    results, events = ast.literal_eval(run.stdout)
    assert results == expected()
    kinds = [kind for kind, _ in events if not kind.startswith("runtime_")]
    assert kinds == ["loaded"] * 7
    assert "pool" in {name for _, name in events}
    assert ("runtime_compiled" if upgrade else "runtime_loaded", "launch") in events


def test_image_of_version_1_passes_the_check(tmp_path):
    project = Project(tmp_path)
    package = shutil.copytree(FOLDER / "sample", project.folder / "sample")
    shutil.copy(FOLDER / "sample-1.image", package / "__prelit__/image")
    run = project.python("-m", "prelit_harness", "precompile", "--check", "sample")
    assert (run.returncode, run.stderr) == (0, "")


def test_fastmath_code_of_version_1_is_not_run_and_the_rest_is(tmp_path):
    program = "import cancelling, prelit; print(cancelling.results(), prelit.stats())"
    run = Project(tmp_path).python("-Bc", program, first_on_path=[FOLDER])
    assert run.stdout.startswith("[nan, nan] Stats(compiled=1, loaded=1,"), run.stderr
