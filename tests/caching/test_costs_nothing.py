"""Changes that leave a kernel's meaning alone cost no compile and report no invalidation."""

import os
import shutil

import pytest

from prelit_test_support.scratch_projects import Project, compiled, free, loaded

LAUNCH = "import main; launch(main.apply, 5)"
LIBRARY = """
from dataclasses import dataclass

DEBUG = False
UNUSED = 1

@dataclass
class Point:
    a: int
    def scaled(self):
        return self.a * 2
    def unused(self):
        return 0

def trace(x):
    return x + UNUSED

def scale(x, unused=1):
    if DEBUG:
        x = trace(x)
    assert x > 0, f"{x} is too small"
    return Point(x).scaled() + (lambda y: y - 0x10)(16)
"""
MAIN = """
import library

@prelit.kernel
def other(out, x):
    out[0] = x - 1

@prelit.kernel
def apply(out, x):
    out[0] = library.scale(x, 0) + 1
"""
EDITS = {
    "comment": [("library", "    assert", "    # größer\n\n    assert")],
    "docstring": [("library", "    if DEBUG", '    """Scale."""\n    if DEBUG')],
    "kernel_docstring": [("main", "    out[0] = library", '    "Apply."\n    out[0] = library')],
    "class_docstring": [("library", "    a: int", '    "A point."\n    a: int')],
    "formatting": [
        ("library", "self.a * 2", "(\n            self.a\n            *2\n        )"),
        ("library", "0x10", "1_6"),
        ("library", 'f"{x} is too small"', "f'{x} is ' 'too small'"),
        ("library", "if DEBUG:\n        x", "if (DEBUG): x"),
    ],
    "annotations": [("library", "scale(x, unused=1):", "scale(x: int, unused: int = 1) -> int:")],
    "future_import": [
        ("library", "import math", "from __future__ import annotations\nimport math")
    ],
    "moved_lines": [("main", "import library", "\n" * 300 + "import library")],
    "other_kernel": [("main", "x - 1", "x - 2")],
    "order_of_definitions": [
        ("library", "def trace(x):\n    return x + UNUSED\n", ""),
        ("library", "(16)\n", "(16)\ndef trace(x):\n    return x + UNUSED\n"),
    ],
    "order_of_imports": [
        ("main", "import library\n", ""),
        ("main", "import math", "import cmath, decimal, library\nimport math"),
    ],
    "form_of_import": [("main", "import library", "library = __import__('library')")],
    "indented_definition": [
        (
            "main",
            "@prelit.kernel\ndef apply(out, x):\n",
            "if True:\n  @prelit.kernel\n  def apply(out, x):\n",
        )
    ],
    "options_spelled_out": [("main", "kernel\ndef apply", "kernel(fastmath=False)\ndef apply")],
    "equal_constant": [("library", "DEBUG = False", "DEBUG = 1 > 2")],
    "unreached_global": [("library", "UNUSED = 1", "UNUSED = 2")],
    "unreached_global_deleted": [("library", "UNUSED = 1", "")],
    "unreached_helper": [("library", "x + UNUSED", "x - UNUSED")],
    "unreached_method": [("library", "return 0", "return 1")],
    "unreached_default": [("library", "unused=1", "unused=2")],
}


def make_project(root):
    project = Project(root)
    project.write(library=LIBRARY, main=MAIN)
    return project


@pytest.fixture(scope="module")
def warm_store(tmp_path_factory):
    project = make_project(tmp_path_factory.mktemp("warm"))
    assert project.run(LAUNCH) == compiled(11)
    return project.store


@pytest.fixture
def project(tmp_path, warm_store):
    """Both the project and its store have moved since the compile."""
    project = make_project(tmp_path)
    shutil.copytree(warm_store, project.store)
    return project


@pytest.mark.parametrize("name", EDITS)
def test_edit(project, name):
    with project.start() as process:
        assert process(LAUNCH) == loaded(11)
        shutil.copytree(project.store, before := project.folder / "before")
        for edit in EDITS[name]:
            project.edit(*edit)
        assert process(f"reload(main.library); reload(main); {LAUNCH}") == free(11)
    assert project.run(LAUNCH, PRELIT_CACHE_DIR=str(before)) == loaded(11)


def test_timestamps(project):
    for path in project.folder.parent.rglob("*"):
        os.utime(path, (1e9, 1e9))
    assert project.run(LAUNCH) == loaded(11)


def test_modules_renamed_into_a_package(project):
    project.edit("main", "import library", "from . import tools as library")
    project.write_bytes("package/tools.py", project.read("library").encode())
    project.write_bytes("package/kernels.py", project.read("main").encode())
    assert project.run("from package.kernels import apply; launch(apply, 5)") == loaded(11)


def test_hash_seed_and_order_of_first_calls_leave_the_same_entries(tmp_path):
    stores = []
    for seed, names in enumerate(["apply, other", "other, apply", "apply, other"]):
        project = make_project(tmp_path / str(seed))
        launches = f"from main import *; sorted(launch(k, 5) for k in ({names}))"
        assert project.run(launches, PYTHONHASHSEED=str(seed)) == compiled([4, 11], 2)
        files = project.store.glob("*/entries/*/*")
        stores.append({file.relative_to(project.store): file.read_bytes() for file in files})
    assert len(stores[0]) >= 2
    assert stores[0] == stores[1] == stores[2]
    assert project.run(launches, PYTHONHASHSEED="99") == loaded([4, 11], 2)


def failing_line(project):
    lines = project.read("library").splitlines()
    number = next(n for n, line in enumerate(lines, 1) if "assert" in line)
    return f'{project.folder / "library.py"}", line {number}, in scale\n    assert x > 0'


@pytest.mark.parametrize("place", ["DEBUG = False", "    assert"], ids=["above", "inside"])
def test_error_shows_the_new_line(project, place):
    fail = "import main; launch(main.apply, -5)"
    with project.start() as process:
        assert failing_line(project) in process(fail).value
        project.edit("library", place, "# moved\n" * 7 + place)
        live = process(f"reload(main.library); {fail}")
    assert failing_line(project) in live.value
    assert live == free(live.value)
    assert project.run(fail) == loaded(live.value)


FACTORIES = """
def make(count, factor, table, label=0):
    def helper(x):
        return x * factor

    @prelit.kernel
    def made(out, x):
        out[0] = helper(x) + count + table[0]
        if count < 0:
            out[0] = label

    return made
"""


def test_factory_run_again(project):
    project.write(factories=FACTORIES)
    for cost in compiled, loaded:
        with project.start() as process:
            process.do("from factories import *")
            assert process("launch(make(1, 2.0, np.zeros(1)), 5)") == cost(11)
            assert process("launch(make(2, 2.0, np.zeros(1)), 5)")[:3] == cost(12)[:3]
            assert process("launch(make(1, 3.0, np.ones(4)), 5)") == free(17)


def test_cell_that_only_unreached_code_reads(project):
    project.write(factories=FACTORIES)
    with project.start() as process:
        process.do("from factories import *")
        assert process("launch(make(1, 2.0, np.zeros(1), label=1), 5)") == compiled(11)
        assert process("launch(make(1, 2.0, np.zeros(1), label=2), 5)") == free(11)


RESTLESS = """
import warnings

STEP = 0

@prelit.kernel
def from_global(out):
    out[0] = 2**STEP  # which needs a constant

def from_cell(step):
    def made(out):
        out[0] = step
    return prelit.kernel(made)

def warnings_of(action):
    with warnings.catch_warnings(record=True, action="always") as caught:
        action()
    return [f"{each.category.__name__}: {each.message} ({each.filename})" for each in caught]
"""


@pytest.mark.parametrize(
    ("name", "kernel"), [("STEP", "m.from_global"), ("step", "m.from_cell(m.STEP)")]
)
def test_value_that_keeps_causing_recompiles_gets_one_warning(project, name, kernel):
    project.write(restless=RESTLESS)
    with project.start() as process:
        process.do("import restless as m")
        step = f"m.STEP += 1; m.warnings_of(lambda: launch({kernel}))"
        outcomes = [process(step) for _ in range(18)]
    assert [each.compiled for each in outcomes] == [1] * 18
    assert [len(each.value) for each in outcomes] == [0] * 8 + [1] + [0] * 9
    assert outcomes[8].value[0].startswith("RuntimeWarning")
    assert f"`{name}`" in outcomes[8].value[0]
    assert outcomes[8].value[0].endswith("(<string>)"), "it points at the launch"


def test_value_that_alternates_compiles_twice_and_gets_no_warning(project):
    project.write(restless=RESTLESS)
    with project.start() as process:
        process.do("import restless as m")
        step = "m.STEP ^= 1; m.warnings_of(lambda: launch(m.from_global))"
        outcomes = [process(step) for _ in range(20)]
    assert [each.compiled for each in outcomes] == [1, 1] + [0] * 18
    assert [each.value for each in outcomes] == [[]] * 20
