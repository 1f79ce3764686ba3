import json
import os
import subprocess
import sys
import textwrap

import pytest

import prelit

PRELUDE = """\
import sys
import numpy as np
import prelit
def report(**values):
    import json
    counts = {name: getattr(prelit.stats(), name) for name in prelit.stats().__slots__}
    print(json.dumps(counts | values), flush=True)
"""


class Project:
    """A folder of scripts with a cache of its own, which starts empty."""

    def __init__(self, folder):
        self.folder = folder
        self.cache = folder / "cache"

    def write(self, name, text):
        (self.folder / name).write_text(PRELUDE + textwrap.dedent(text))

    def start(self, text, *arguments, **variables):
        if text is not None:
            self.write("main.py", text)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("PRELIT_")}
        return subprocess.Popen(
            [sys.executable, "-B", str(self.folder / "main.py"), *arguments],
            env=inherited | {"PRELIT_CACHE_DIR": str(self.cache)} | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def finish(self, process):
        """Return the counters and values of the script's last `report`, and its stderr."""
        try:
            output, errors = process.communicate(timeout=120)
        finally:
            process.kill()
        assert process.returncode == 0, errors
        return json.loads(output.splitlines()[-1]) | {"stderr": errors}

    def run(self, text, *arguments, **variables):
        return self.finish(self.start(text, *arguments, **variables))


@pytest.fixture(scope="session")
def new_project(tmp_path_factory):
    return lambda: Project(tmp_path_factory.mktemp("project"))


@pytest.fixture
def project(new_project):
    return new_project()


@pytest.fixture
def slow_launches(monkeypatch):
    """The names of the kernels that no plan served, one for each such launch."""
    names, cpu = [], prelit.backend("cpu")
    launch = type(cpu).launch

    def counted(self, call):
        names.append(call.name)
        return launch(self, call)

    monkeypatch.setattr(type(cpu), "launch", counted)
    return names
