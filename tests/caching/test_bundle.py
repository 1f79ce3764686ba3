"""A warm start takes its modules from one file, and never in place of a source that has changed."""

import os
import sys

import pytest

from prelit_test_support.scratch_projects import Project

from .package_copies import append, copy_package

#: The modules that Python has to find and read for itself.
NOT_BUNDLED = ["prelit", "prelit.bundle", "prelit_abi", "prelit_cache", "prelit_cpu"]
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
        self.bundle = self.kernels / f"__pycache__/bundle_writer.{sys.implementation.cache_tag}.pyc"
        self.bundle.unlink(missing_ok=True)

    def run(self, code, *flags):
        variables = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": ""}
        return self.project.run(code, *flags, **variables).value

    def is_bundled(self):
        return self.run(ORDINARY_IMPORTS) == NOT_BUNDLED


@pytest.fixture
def installed(tmp_path):
    return Installation(tmp_path)


def test_first_start_writes_it_if_python_may_write_and_a_damaged_one_is_replaced(installed):
    installed.run("import prelit", "-B")
    assert not installed.bundle.exists()
    assert [installed.is_bundled(), installed.is_bundled()] == [False, True]
    whole = installed.bundle.read_bytes()
    for damaged in whole[: len(whole) // 2], whole.replace(b"prelit-bundle 3", b"prelit-bundle 2"):
        installed.bundle.write_bytes(damaged)
        assert [installed.is_bundled(), installed.is_bundled()] == [False, True]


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
    ordinary = installed.run(facts)
    assert len(ordinary) == 4
    assert installed.is_bundled()
    assert installed.run(facts) == ordinary


def test_edits_take_effect_in_a_new_process_and_at_a_reload(installed):
    source, value = installed.abi / "language.py", "import prelit, prelit_abi.language as m; m.EDIT"
    append(source, "\nEDIT = 1\n")
    assert installed.run(value) == 1
    # An installer may keep the size and the time. It removes only that package's own bytecode.
    status = source.stat()
    installed.project.edit("prelit_abi/language", "EDIT = 1", "EDIT = 2")
    os.utime(source, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert installed.run(value) == 2
    assert installed.is_bundled()
    edit = "with open(m.__file__, 'a') as file: file.write('EDIT = 3')"
    assert installed.run(f"{value}\n{edit}\nreload(m).EDIT") == 3


def test_copy_of_an_installation_gets_a_bundle_of_its_own(installed, tmp_path):
    installed.run("import prelit")
    copy = Installation(tmp_path / "copy")
    copy.bundle.write_bytes(installed.bundle.read_bytes())
    assert [copy.is_bundled(), copy.is_bundled()] == [False, True]
