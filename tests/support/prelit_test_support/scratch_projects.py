"""A folder of modules with a store of its own, and real processes that work in it step by step."""

import ast
import json
import os
import shutil
import subprocess
import sys
import textwrap
from typing import Any, NamedTuple

HEADER = "import math, operator\nimport numpy as np\nimport prelit\n"

# It imports nothing of prelit's, so that a test decides the order of imports.
_DRIVER = """
import ast, json, sys
from importlib import reload

def launch(kernel, *arguments, dtype="float64", **keywords):
    import numpy
    out = numpy.zeros(1, dtype)
    kernel(out, *arguments, ndrange=1, **keywords)
    return out.item()

def in_python(kernel, *arguments):
    out = [0]
    kernel.function(out, *arguments)
    return float(out[0])

def counters():
    module = sys.modules.get("prelit_cache.events")
    stats = module and module.stats()
    return [getattr(stats, name, 0) for name in ("compiled", "loaded", "invalidated")]

namespace = dict(__name__="steps", launch=launch, in_python=in_python, reload=reload, sys=sys)
for line in sys.stdin:
    before, body = counters(), ast.parse(json.loads(line)).body
    last = body.pop().value if isinstance(body[-1], ast.Expr) else None
    try:
        exec(compile(ast.Module(body, []), "<step>", "exec"), namespace)
        value = last and eval(compile(ast.Expression(last), "<step>", "eval"), namespace)
    except Exception as error:
        value = f"{type(error).__name__}: {error}"
    counts = [now - then for now, then in zip(counters(), before)]
    print(json.dumps([value, *counts], default=repr), flush=True)
"""


class Outcome(NamedTuple):
    """The value of a step's last expression, or its error as text, and what the step cost."""

    value: Any
    compiled: int = 0
    loaded: int = 0
    invalidated: int = 0


def compiled(value, count=1):
    return Outcome(value, compiled=count)


def recompiled(value, count=1):
    return Outcome(value, compiled=count, invalidated=count)


def loaded(value, count=1):
    return Outcome(value, loaded=count)


def free(value):
    return Outcome(value)


class Process:
    """Call it with a step: code that may use `launch`, `in_python`, `reload` and `sys`."""

    def __init__(self, folder, environment, flags):
        self._child = subprocess.Popen(
            [sys.executable, *flags, "-c", _DRIVER],
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __call__(self, code):
        ast.parse(code)
        print(json.dumps(code), file=self._child.stdin, flush=True)
        answer = self._child.stdout.readline()
        assert answer, f"the process ended with status {self._child.wait()} in: {code}"
        return Outcome(*json.loads(answer))

    def do(self, code):
        """Run statements that must neither fail nor cost anything."""
        assert self(code + "\nNone") == free(None)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._child.kill()
        self._child.communicate()


class Project:
    def __init__(self, root):
        self.folder = root / "project"
        self.store = root / "store"
        self.folder.mkdir(parents=True)

    def write(self, **modules):
        """Write each module, below the usual imports."""
        for name, text in modules.items():
            self.write_bytes(f"{name}.py", (HEADER + textwrap.dedent(text)).encode())

    def write_bytes(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        # Python would trust its .pyc after an edit that keeps the size and the second.
        shutil.rmtree(path.parent / "__pycache__", ignore_errors=True)

    def read(self, module):
        return (self.folder / f"{module}.py").read_text("utf-8")

    def edit(self, module, old, new):
        text = self.read(module)
        assert text.count(old) == 1
        self.write_bytes(f"{module}.py", text.replace(old, new).encode())

    def environment(self, first_on_path=(), **variables):
        path = [*map(str, first_on_path), *filter(None, [os.environ.get("PYTHONPATH")])]
        own = {"PRELIT_CACHE_DIR": str(self.store), "PYTHONPATH": os.pathsep.join(path)}
        return os.environ | own | {"OPENBLAS_NUM_THREADS": "1"} | variables

    def start(self, *flags, **variables):
        return Process(self.folder, self.environment(**variables), flags)

    def run(self, code, *flags, **variables):
        """Take one step in a new process."""
        with self.start(*flags, **variables) as process:
            return process(code)

    def python(self, *arguments, stdin="", **variables):
        return subprocess.run(
            [sys.executable, *arguments],
            cwd=self.folder,
            env=self.environment(**variables),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )
