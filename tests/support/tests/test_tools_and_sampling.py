"""The tests' own helpers: finding tools, and sampling the conformance suite."""

import os
import subprocess
import sys

import pytest

from prelit.testing import Conformance
from prelit.testing.sample import SAMPLE
from prelit_test_support import tools

SUITES = """
import pytest, prelit.testing

class TestPlain(prelit.testing.Conformance):
    pass

@pytest.mark.sampled
class TestSampled(prelit.testing.Conformance):
    pass

@pytest.mark.sampled(per_group=1)
class TestLeast(prelit.testing.Conformance):
    def test_of_its_own(self):
        pass

    def test_subgroup_lanes(self):
        pass
"""


def collect(folder, whole):
    (folder / "test_suites.py").write_text(SUITES)
    output = subprocess.check_output(
        [sys.executable, "-m", "pytest", "-pprelit_test_support.sampling", "--collect-only", "-q"],
        cwd=folder,
        env=os.environ | {"PRELIT_WHOLE_SUITE": whole},
        text=True,
    )
    found = {"TestPlain": set(), "TestSampled": set(), "TestLeast": set()}
    for line in output.splitlines():
        if line.startswith("test_suites.py::"):
            _, suite, name = line.split("::")
            found[suite].add(name)
    return found


def test_every_group_has_a_sample():
    assert set(SAMPLE) == {group.__name__ for group in Conformance.__bases__}


def test_a_marked_suite_keeps_its_sample_and_its_own_tests(tmp_path):
    found = collect(tmp_path, "0")
    assert found["TestSampled"] == {name for names in SAMPLE.values() for name in names}
    assert found["TestLeast"] == {names[0] for names in SAMPLE.values()} | {"test_of_its_own"}
    assert found["TestPlain"] > found["TestSampled"]


def test_the_whole_suite_can_be_asked_for(tmp_path):
    found = collect(tmp_path, "1")
    assert found["TestSampled"] == found["TestPlain"]


@pytest.mark.parametrize(("required", "outcome"), [("0", pytest.skip), ("1", pytest.fail)])
def test_a_missing_tool_says_how_to_get_it(required, outcome, monkeypatch, tmp_path):
    monkeypatch.setenv("PRELIT_REQUIRE_TOOLS", required)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BaseException, match=r"Debian's llvm-14.*ci/install_tools.py") as caught:
        tools.find("llvm-dis-14")
    assert caught.type is outcome.Exception


def test_a_missing_gpu_driver_names_the_option_that_installs_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PRELIT_REQUIRE_TOOLS", "1")
    monkeypatch.setitem(tools.GPU_DRIVERS, "rusticl", ("Mesa", tmp_path / "missing.so"))
    with pytest.raises(pytest.fail.Exception, match=r"`python ci/install_tools.py --gpu-drivers`"):
        tools.find("rusticl")


@pytest.mark.parametrize("name", tools.TOOLS)
def test_the_installer_supplies(name):
    assert tools.find(name).is_file()
