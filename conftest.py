"""Keep every pytest run, in every package, away from the user's cache and settings."""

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
