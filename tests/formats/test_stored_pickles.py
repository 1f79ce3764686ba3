"""Kernels that a release pickled still open, and new pickles use only names that never move."""

import importlib.util
import pickle
import pickletools
import subprocess
import sys
from pathlib import Path

import pytest

from prelit_test_support.scratch_projects import Project, compiled

FOLDER = Path(__file__).resolve().parent
ARE_PUBLIC = """
import operator
names = value.function.__globals__["HOST_NAMES"]
len(names) > 50 and all(x is operator.attrgetter(name)(prelit) for name, x in names.items())
"""


@pytest.fixture(scope="module")
def new_pickles(tmp_path_factory):
    path = tmp_path_factory.mktemp("pickles") / "new.pickle"
    subprocess.run([sys.executable, FOLDER / "write_pickles.py", path], check=True)
    return pickle.loads(path.read_bytes())[1]


@pytest.fixture(params=["version 1", "this version"])
def run(request, tmp_path):
    """Return what runs code in a new process, where `value` has been unpickled."""
    magic, pickles = pickle.loads((FOLDER / "kernels-by-value-1.pickle").read_bytes())
    if request.param == "this version":
        pickles = request.getfixturevalue("new_pickles")
    elif magic != importlib.util.MAGIC_NUMBER:
        pytest.skip("the stored pickles hold the bytecode of Python 3.11")

    return lambda name, code: run_with(tmp_path, pickles[name], code)


def run_with(folder, data, code):
    return Project(folder).run(f"import pickle, prelit\nvalue = pickle.loads({data!r})\n{code}")


@pytest.mark.parametrize(
    ("name", "result"), [("closure", 20.5), ("imported_names", 6), ("overloaded", 700)]
)
def test_kernel_by_value_runs(run, name, result):
    assert run(name, "launch(value)") == compiled(result)


def test_every_public_object_arrives_as_itself(run):
    assert run("carrier", ARE_PUBLIC).value is True


def test_array_arrives_on_its_back_end(run):
    assert run("array", "value.backend.name, value.tolist()").value == ["interpreter", [1, 1]]


@pytest.mark.parametrize(
    ("name", "code", "result"),
    [
        ("closure", "value(7)", [23.5, True]),
        (
            "elementwise",
            "str(value(np.int8([1, 2])).dtype), value(np.int8(1)).item()",
            ["float32", 2],
        ),
        ("generalised", "value(np.ones((2, 3))).tolist()", [3, 3]),
        ("containers", "list(value[0]), dict(value[1])", [[1, 2], {"a": 1.5}]),
        ("type", "value is prelit.numba.float32[:, ::1]", True),
    ],
)
def test_stored_object_of_the_drop_in_opens(name, code, result, tmp_path):
    magic, pickles = pickle.loads((FOLDER / "dispatchers-by-value-1.pickle").read_bytes())
    if magic != importlib.util.MAGIC_NUMBER:
        pytest.skip("the stored pickles hold the bytecode of Python 3.11")
    assert run_with(tmp_path, pickles[name], f"import numpy as np\n{code}").value == result


def module_names(data):
    """The strings in a pickle, and in the pickles within it, that name a module of prelit."""
    for _, argument, _ in pickletools.genops(data):
        if isinstance(argument, bytes) and argument.startswith(pickle.PROTO):
            yield from module_names(argument)
        elif isinstance(argument, str) and argument.startswith("prelit"):
            yield argument


def test_new_pickles_name_only_modules_that_never_move(new_pickles):
    names = {name for data in new_pickles.values() for name in module_names(data)}
    # `prelit.call` is listed for the helper's name alone, and may be missing when it is opened.
    expected = {"prelit", "prelit.algorithms", "prelit.backends", "prelit.pickling"}
    assert names - {"prelit.call"} == expected
