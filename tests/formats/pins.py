"""Tie what each stored format holds, and what compiled code means, to the format's number.

`observing` describes the formats as they are now, and NAME.json as they were when the number was
last raised. test_formats.py compares the two, and `ci/renew_formats.py` writes the files.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
#: Each format, and where its number is.
NUMBERS = {
    "image": "IMAGE_VERSION in prelit_cache/images/reader.py",
    "store": "VERSION in prelit_cache/store/__init__.py",
    "pickle": "_VERSION in prelit/pickling.py",
    "results": "VERSION in prelit_harness/results/files.py",
}


def observe(name):
    """Return {"version": number, "items": {...}}, from a new process with an empty store."""
    with tempfile.TemporaryDirectory() as scratch:
        run = subprocess.run(
            [sys.executable, str(FOLDER / "observing.py"), name, scratch],
            env=os.environ | {"PRELIT_CACHE_DIR": f"{scratch}/store"},
            capture_output=True,
            text=True,
        )
    assert run.returncode == 0, run.stdout + run.stderr
    return json.loads(run.stdout.splitlines()[-1])


def changes(pinned, observed):
    """List the pinned items that no longer hold. A new item contradicts nothing that is stored."""
    now = observed["items"]
    return [
        f"{item}: was {was}, is {now.get(item, 'gone')}"
        for item, was in pinned["items"].items()
        if now.get(item) != was
    ]


def renew(path, observed):
    """Write the pins, unless they change under the same number. Return whether it is a new one."""
    pinned = json.loads(path.read_text()) if path.exists() else {"version": 0, "items": {}}
    is_raised = observed["version"] > pinned["version"]
    found = changes(pinned, observed)
    if not is_raised and (found or observed["version"] < pinned["version"]):
        advice = f"Raise {NUMBERS[path.stem]} above {pinned['version']}, or undo these changes:"
        raise ValueError("\n  ".join([advice, *found]))
    lines = [f"  {json.dumps(item)}: {json.dumps(x)}" for item, x in observed["items"].items()]
    items = ",\n".join(sorted(lines))
    path.write_text(f'{{"version": {observed["version"]}, "items": {{\n{items}\n}}}}\n')
    return is_raised
