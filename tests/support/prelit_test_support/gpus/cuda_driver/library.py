"""Build the test driver, and point a process at it."""

import functools
import os
import subprocess
from pathlib import Path

from prelit_test_support import tools
from prelit_test_support.gpus.cuda_driver import recording
from prelit_test_support.gpus.executor.runtime import RUNTIME_SOURCE, runtime_path

_HERE = Path(__file__).parent


@functools.cache
def library_path():
    runtime = runtime_path()
    path = runtime.with_name("libcuda.so.1")
    command = [tools.find("cc"), "-O1", "-Wall", "-Werror", "-shared", "-fPIC", "-o", path]
    includes = [f"-I{header.parent}" for header in (tools.find("cuda.h"), RUNTIME_SOURCE)]
    places = [f'-DRUNTIME="{runtime}"', f'-DFOLDER="{runtime.parent}"']
    subprocess.run([*command, *includes, *places, _HERE / "driver.c", runtime], check=True)
    return path


def use_test_driver(monkeypatch):
    """Do so in this process and in those that it starts."""
    tools.find("ptxas")
    monkeypatch.setenv("PRELIT_CUDA_LIBRARY", str(library_path()))
    monkeypatch.setenv("PYTHONPATH", str(_HERE / "site"), prepend=os.pathsep)
    recording.start()
