"""The command that shows a change to leave the generated code alone."""

import runpy
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCRIPT = runpy.run_path(str(ROOT / "ci" / "compare_llvm.py"))


@pytest.fixture(scope="module")
def dumps(tmp_path_factory):
    """Two dumps of one benchmark kernel, from separate processes."""
    folders = [tmp_path_factory.mktemp("dumps") / "dump" for _ in range(2)]
    for folder in folders:
        SCRIPT["dump"](ROOT, folder, ["--only", "benchmark_saxpy"])
    return folders


def test_the_same_source_gives_the_same_text_for_every_target(dumps, capsys):
    targets = {path.parent.name for path in dumps[0].rglob("*.ll")}
    assert targets == {"host", "cpu-x86-64-v3", "cuda-sm_70", "opencl", "metal"}
    assert SCRIPT["compare"](*dumps) == 0
    assert "The LLVM text is the same" in capsys.readouterr().out


def test_a_changed_instruction_and_a_missing_kernel_are_both_found(dumps, tmp_path, capsys):
    changed = shutil.copytree(dumps[1], tmp_path / "changed")
    cuda, metal = (next((changed / target).iterdir()) for target in ("cuda-sm_70", "metal"))
    cuda.write_text(cuda.read_text().replace("fmul", "fdiv"))
    metal.unlink()
    assert SCRIPT["compare"](dumps[0], changed) == 1
    report = capsys.readouterr().out
    assert "fdiv" in report and "2 of " in report and f"metal/{metal.name}" in report


def test_an_empty_selection_proves_nothing(tmp_path):
    assert SCRIPT["compare"](tmp_path, tmp_path) == 1
