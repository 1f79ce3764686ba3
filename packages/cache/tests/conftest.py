import importlib.util
import itertools
import os
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture(autouse=True)
def empty_store(tmp_path, monkeypatch):
    monkeypatch.setenv("PRELIT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr("prelit_cache.keys._aliases", {})
    monkeypatch.setattr("prelit_cache.keys._by_code", {})


@pytest.fixture
def no_kept_texts(monkeypatch):
    """Leave a function no source but its file, whatever has run in this process."""
    # A kernel that an earlier test unpickled may have left its text.
    monkeypatch.setattr("prelit_cache.keys.source._accepted_texts", {})
    # If another test has imported prelit.numba, what `exec` and `eval` get is kept.
    monkeypatch.setattr("prelit_cache.compiled_texts._keep", lambda source: None)
    monkeypatch.setattr("prelit_cache.compiled_texts.texts", {})
    monkeypatch.setattr("prelit_cache.compiled_texts.trees", [])


@pytest.fixture
def module_of(tmp_path, monkeypatch):
    """Write text to a file, a new one unless it is named, and import it."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    numbers = itertools.count()

    def load(text, name=None):
        path = tmp_path / f"{name or f'module{next(numbers)}'}.py"
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        spec = importlib.util.spec_from_file_location(path.stem, path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return load


@pytest.fixture
def python():
    """Run a fresh Python with these arguments and variables, and return what it prints."""

    def run(*arguments, **variables):
        command = [sys.executable, *map(str, arguments)]
        result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    return run
