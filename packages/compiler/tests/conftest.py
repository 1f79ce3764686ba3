"""Compile plain functions without the `prelit` package."""

from types import SimpleNamespace

import pytest

from prelit_abi.artefact import CompileJob
from prelit_compiler.driver import Compilation
from prelit_compiler.targets.cpu.target import CPUTarget


@pytest.fixture
def compiled():
    """Return a function that compiles `function` for `values`."""

    def compile_(function, *values, machine="x86-64-v3", tables=(), rank=1, **options):
        names = function.__code__.co_varnames[: len(values)]
        call = SimpleNamespace(function=function, names=names, values=values)
        return Compilation(call, CompileJob.of(rank=rank, **options), CPUTarget(machine), tables)

    return compile_
