"""A back-end's identity covers every file that it compiles with."""

import ast
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from prelit.dispatch.identity import compiler_paths, unused_marker
from prelit_cache.keys.identity import metadata_under, package_folder

BACKENDS = ["cpu", "cuda", "metal", "oneapi", "opencl"]
COMPILER = "prelit_llvm", "prelit_cache", "prelit_abi", "prelit_compiler"

PROGRAM = """
import math, sys
import numpy as np
import prelit

@prelit.kernel
def wave(y):
    i = prelit.global_index()
    prelit.barrier()
    prelit.atomic_add(y, i, math.erf(y[i]) ** y[0])

assert wave.compile(np.ones(4, np.float32), ndrange=4, workgroup=4, target=sys.argv[1]).binary
for name, module in sys.modules.items():
    if name.startswith("prelit_"):
        print(module.__file__)
"""


def covered_files(backend):
    package = f"prelit_{backend}"
    metadata = metadata_under([*compiler_paths(package).values()], unused_marker(package))
    return {Path(path) for path, *_ in metadata}


@cache
def imported_files(file):
    """The compiler's files that any import statement in `file` names, in functions too."""
    names = []
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            names += [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            names += [node.module, *(f"{node.module}.{each.name}" for each in node.names)]
    places = [
        Path(package_folder(package), *inner)
        for package, *inner in (name.split(".") for name in names)
        if package in COMPILER
    ]
    files = [each for place in places for each in (place.with_suffix(".py"), place / "__init__.py")]
    return set(filter(Path.exists, files))


@pytest.mark.parametrize("backend", BACKENDS)
def test_identity_covers_all_that_its_files_could_import(backend):
    covered = covered_files(backend)
    imported = {each for file in covered for each in imported_files(file)}
    assert len(imported) > 50
    assert imported - covered == set()


@pytest.mark.parametrize("backend", BACKENDS)
def test_identity_covers_all_that_a_compile_imports(backend):
    command = [sys.executable, "-c", PROGRAM, backend]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    imported = set(map(Path, output.splitlines()))
    assert len(imported) > 50
    assert imported - covered_files(backend) == set()


def test_only_the_cpu_leaves_out_the_gpu_targets():
    targets = set(Path(package_folder("prelit_compiler"), "targets/gpu").rglob("*.py"))
    assert targets <= covered_files("cuda")
    assert targets - covered_files("cpu") == targets != set()
