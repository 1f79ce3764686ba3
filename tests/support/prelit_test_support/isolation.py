"""A pytest plugin that keeps tests away from the user's cache, and has all IR verified."""

import gc
import signal
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest


def ship_code_of_checkout():
    """Give a checkout the launcher that a wheel has, or each fresh process would compile it."""
    spec = find_spec("prelit")
    if spec is not None and Path(spec.origin).parents[1].name == "src":
        command = [sys.executable, "-m", "prelit.runtime.shipped_code"]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def pytest_configure(config):
    # Not a fixture: test modules may launch kernels while they are being collected.
    cache = tempfile.TemporaryDirectory(prefix="prelit-tests-")
    config.add_cleanup(cache.cleanup)
    patch = pytest.MonkeyPatch()
    config.add_cleanup(patch.undo)
    patch.setenv("PRELIT_CACHE_DIR", cache.name)
    for name in ("PRELIT_BACKEND", "PRELIT_COMPILE", "PRELIT_DUMP_IR", "PRELIT_LOG"):
        patch.delenv(name, raising=False)
    patch.setenv("PRELIT_VERIFY_IR", "1")
    # Otherwise OpenBLAS's idle threads spin in each child that imports NumPy, and slow other tests.
    patch.setenv("OPENBLAS_THREAD_TIMEOUT", "4")
    # At its usual pace, the collector takes up to a tenth of a process that compiles this much.
    gc.set_threshold(10_000)
    if not hasattr(config, "workerinput"):  # once, and not in each worker of xdist
        ship_code_of_checkout()
    # A shell's background job starts with Ctrl-C ignored, and the tests of it would never end.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def no_leaked_blocks():
    """Compiled code must free all that it has allocated and has not returned."""

    def count():
        functions = sys.modules.get("prelit.runtime.functions")
        return functions.leaked_blocks() if functions else 0

    before = count()
    yield
    if count() != before:
        gc.collect()  # a cycle, as through a traceback, may still have a handle
    assert count() == before


@pytest.fixture
def shared_bytecode(monkeypatch, pytestconfig, tmp_path_factory):
    """Spare each test of the harness the compiling of NumPy and the standard library."""
    folder = tmp_path_factory.getbasetemp()
    if hasattr(pytestconfig, "workerinput"):  # each worker of xdist has a folder inside the run's
        folder = folder.parent
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(folder / "bytecode"))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
