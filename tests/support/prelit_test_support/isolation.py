"""A pytest plugin that keeps tests away from the user's cache, and has all IR verified."""

import importlib.util
import tempfile

import pytest


def pytest_configure(config):
    # Not a fixture: test modules may launch kernels while they are being collected.
    cache = tempfile.TemporaryDirectory(prefix="prelit-tests-")
    config.add_cleanup(cache.cleanup)
    patch = pytest.MonkeyPatch()
    config.add_cleanup(patch.undo)
    patch.setenv("PRELIT_CACHE_DIR", cache.name)
    for name in ("PRELIT_BACKEND", "PRELIT_COMPILE", "PRELIT_LOG"):
        patch.delenv(name, raising=False)
    if importlib.util.find_spec("prelit_compiler") is not None:
        patch.setattr("prelit_compiler.driver.Compilation.verifies", True)


@pytest.fixture
def shared_bytecode(monkeypatch, tmp_path_factory):
    """Spare each test of the harness the compiling of NumPy and the standard library."""
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.getbasetemp() / "bytecode"))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
