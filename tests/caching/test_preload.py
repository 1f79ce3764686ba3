"""A warm start takes its modules from one file, and never in place of a source that has changed."""

import os
import shutil
import sys

import pytest

from prelit_test_support.scratch_projects import Project

from .package_copies import append, copy_package

#: The modules that Python has to find and read for itself.
NOT_PRELOADED = ["prelit", "prelit.preload", "prelit_abi", "prelit_cache", "prelit_cpu"]
OF_OTHER_SYSTEMS = ".macos", ".symbols", ".windows"
ORDINARY_IMPORTS = """
import prelit, prelit_cpu
from importlib.machinery import SourceFileLoader
ours = {name: module for name, module in sys.modules.items() if name.startswith("prelit")}
sorted(name for name, module in ours.items() if type(module.__loader__) is SourceFileLoader)
"""


class Installation:
    """A copy of prelit, with bytecode of its own."""

    def __init__(self, folder):
        self.project = Project(folder)
        self.kernels = copy_package("prelit", self.project.folder)
        self.abi = copy_package("prelit_abi", self.project.folder)
        self.file = self.kernels / f"__pycache__/preload_writer.{sys.implementation.cache_tag}.pyc"
        self.file.unlink(missing_ok=True)

    def run(self, code, *flags):
        variables = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": ""}
        return self.project.run(code, *flags, **variables).value

    def is_preloaded(self):
        ordinary = self.run(ORDINARY_IMPORTS)
        return [name for name in ordinary if not name.endswith(OF_OTHER_SYSTEMS)] == NOT_PRELOADED


@pytest.fixture
def installed(tmp_path):
    return Installation(tmp_path)


def test_first_start_writes_it_if_python_may_write_and_a_damaged_one_is_replaced(installed):
    installed.run("import prelit", "-B")
    assert not installed.file.exists()
    assert [installed.is_preloaded(), installed.is_preloaded()] == [False, True]
    whole = installed.file.read_bytes()
    for damaged in (
        whole[: len(whole) // 2],
        whole.replace(b"prelit-preload 3", b"prelit-preload 2"),
    ):
        installed.file.write_bytes(damaged)
        assert [installed.is_preloaded(), installed.is_preloaded()] == [False, True]


def test_modules_are_as_python_would_make_them(installed):
    facts = """
import inspect, pkgutil, prelit, prelit.runtime.loader as module, prelit.runtime as package
specs = module.__spec__, package.__spec__
(
    [(x.name, x.parent, x.origin, x.cached, x.submodule_search_locations) for x in specs],
    (module.__file__, module.__doc__, module.load.__code__.co_filename),
    inspect.getsource(module.load),
    [each.name for each in pkgutil.iter_modules(package.__path__)],
)
"""
    ordinary = installed.run(facts, "-B")
    assert len(ordinary) == 4
    assert [installed.is_preloaded(), installed.is_preloaded()] == [False, True]
    assert installed.run(facts) == ordinary


def test_edits_take_effect_in_a_new_process_and_at_a_reload(installed):
    source, value = installed.abi / "language.py", "import prelit, prelit_abi.language as m; m.EDIT"
    append(source, "\nEDIT = 1\n")
    assert installed.run(value) == 1
    # Python trusts a .pyc file after such an edit, until that is removed.
    status = source.stat()
    source.write_bytes(source.read_bytes().replace(b"EDIT = 1", b"EDIT = 2"))
    os.utime(source, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert installed.run(value) == 1
    shutil.rmtree(installed.abi / "__pycache__")
    assert installed.run(value) == 2
    for number, first in enumerate(["prelit", "prelit_abi.language"], 3):
        assert installed.is_preloaded()
        edit = f"with open(m.__file__, 'a') as file: file.write('EDIT = {number}\\n')"
        assert installed.run(f"import {first}; {value}\n{edit}\nreload(m).EDIT") == number
        assert installed.run(value) == number


def test_copy_of_an_installation_gets_a_file_of_its_own(installed, tmp_path):
    installed.run("import prelit")
    copy = Installation(tmp_path / "copy")
    copy.file.write_bytes(installed.file.read_bytes())
    assert [copy.is_preloaded(), copy.is_preloaded()] == [False, True]
