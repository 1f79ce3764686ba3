"""`prelit devices`, and back-ends that other packages register."""

import os
import re
import subprocess
import sys

import pytest

from prelit_test_support import tools

PLUGIN = """
import prelit

class Paper(prelit.Backend):
    name = "paper"

    def launch(self, call):
        print("launched", call.name)

class Broken(prelit.Backend):
    name = "broken"

    def devices(self):
        raise OSError("the cable is loose")
"""
ENTRY_POINTS = """[prelit.backends]
paper = plugin:Paper
broken = plugin:Broken
absent = nowhere:Absent
wrong = plugin:prelit
"""


@pytest.fixture
def python(tmp_path):
    (tmp_path / "plugin.py").write_text(PLUGIN)
    (metadata := tmp_path / "plugin-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: plugin\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(ENTRY_POINTS)

    def run(*arguments, **variables):
        environment = os.environ | {"PYTHONPATH": str(tmp_path)} | variables
        return subprocess.check_output([sys.executable, *arguments], env=environment, text=True)

    return run


def test_it_lists_what_works_and_why_the_rest_does_not(python):
    library = str(tools.find("intel-opencl"))
    lines = python("-m", "prelit_harness", "devices", PRELIT_OPENCL_LIBRARY=library).splitlines()
    rows = {
        name: rest for name, *rest in (re.split(r"\s{2,}", x.strip(), maxsplit=2) for x in lines)
    }
    assert [rows[name][0] for name in ("cpu", "interpreter", "opencl:0", "paper")] == ["yes"] * 4
    assert rows["broken"] == ["no", "the cable is loose"]
    assert "No module named 'nowhere'" in rows["absent"][1]
    assert "is no prelit.Backend" in rows["wrong"][1]


def test_a_registered_backend_runs_launches(python):
    source = "import prelit\n@prelit.kernel\ndef k(): pass\nk(ndrange=1, backend='paper')"
    assert python("-c", source) == "launched k\n"
