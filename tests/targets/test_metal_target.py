"""Compiling for Metal beside other targets, and without a Mac."""

import math

import numpy as np

import prelit
from prelit_test_support import tools
from prelit_test_support.scratch_projects import Project

LIBRARY = """
    @prelit.kernel
    def scale(a, x):
        a[prelit.global_index()] *= x

    @prelit.workload
    def once():
        scale(np.ones(3, np.float32), 2.0, ndrange=3)
"""
ON_A_MAC = """
import numpy as np, pytest, library, prelit
from prelit_test_support.gpus import metal_stand_in

metal_stand_in.install(pytest.MonkeyPatch())
a = prelit.backend("metal").ones(3, np.float32)
library.scale(a, 2.5, ndrange=3)
print(a.to_numpy(), prelit.stats().compiled, prelit.stats().loaded)
"""


def test_an_image_made_here_serves_the_stand_in(tmp_path):
    tools.find("cc"), tools.find("opt-14")
    project = Project(tmp_path)
    project.write(**{"library/__init__": LIBRARY})
    made = project.python("-m", "prelit_harness", "precompile", "library", "--target", "metal")
    assert made.returncode == 0, made.stderr
    run = project.python("-c", ON_A_MAC, PRELIT_COMPILE="never")
    assert run.stdout == "[2.5 2.5 2.5] 0 1\n", run.stderr


def test_only_what_reaches_metals_table_is_inferred_again():
    def halve(x):
        return x * 0.5 + math.sin(x)

    def root(n):
        return math.isqrt(n)

    @prelit.kernel
    def both(a, n):
        i = prelit.global_index()
        a[i] = halve(a[i]) + root(n)

    def inferred_for(target):
        before = len(prelit.events())
        kept.append(both.compile(np.zeros(4, np.float32), 9, ndrange=4, target=target))
        return {event.name for event in prelit.events()[before:] if event.kind == "inferred"}

    kept = []
    assert inferred_for("cpu") == {"both", "halve", "root"}
    assert inferred_for("metal") == {"both", "root"}
