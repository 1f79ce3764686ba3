import itertools
import json
import tempfile
import textwrap
from pathlib import Path

import pytest

from prelit_harness.measure.sandbox import Sandbox
from prelit_harness.runs import Script

# A compiler in miniature: it keeps a file in the cache and logs its work as a launch does.
LAUNCH = """
import os
from prelit_cache.events import Event, Phase, record

stored = os.path.join(os.environ["PRELIT_CACHE_DIR"], "stored")
event = Event("loaded" if os.path.exists(stored) else "compiled", "[bold]step")
with Phase("load" if event.kind == "loaded" else "store", event):
    open(stored, "a").close()
with Phase("run", event):
    record(event)
"""


@pytest.fixture(autouse=True)
def always_share_bytecode(shared_bytecode):
    pass


@pytest.fixture
def temporary_folder(monkeypatch, tmp_path):
    """The folder in which the harness, in this process or another, makes its own."""
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def sandbox():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def write_script(tmp_path):
    def write(source="", *arguments, launches=False, name="script.py"):
        path = tmp_path / name
        path.write_text((LAUNCH if launches else "") + textwrap.dedent(source))
        return Script(path, arguments)

    return write


@pytest.fixture
def run(sandbox):
    return lambda script: sandbox.run(script, sandbox.new_folder())


@pytest.fixture
def samples():
    """Files that version 1 wrote. They must open in every later release, so never edit them."""
    return Path(__file__).with_name("samples")


@pytest.fixture
def edited(samples, tmp_path):
    """Write a copy of a sample, after a function has changed its document."""
    numbers = itertools.count()

    def write(kind, change=lambda document: None):
        document = json.loads((samples / f"{kind}-1.json").read_text())
        change(document)
        path = tmp_path / f"{kind}-{next(numbers)}.json"
        path.write_text(json.dumps(document))
        return str(path)

    return write
