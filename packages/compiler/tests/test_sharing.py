"""Targets share typed functions, whatever the depth of their stacks of method tables."""

import gc
import math
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

from prelit_abi.artefact import CompileJob
from prelit_abi.language import global_index
from prelit_cache.events import events
from prelit_cache.methods import MethodTable
from prelit_compiler.driver import Compilation
from prelit_compiler.targets.cpu.target import CPUTarget


class Overlaid(CPUTarget):
    """Each overlay is a table that replaces one function; None is a table that replaces nothing."""

    def __init__(self, *overlays):
        super().__init__("x86-64-v2")  # which calls the C library, and so shows what it calls
        self.tables = [MethodTable(f"overlay {depth}") for depth in range(len(overlays))]
        for table, function in zip(self.tables, overlays, strict=True):
            if function is not None:
                table.add(function, (np.floating,), lambda frame, x: frame.apply(math.tanh, x))

    def method_tables(self):
        return self.tables


@pytest.fixture
def kernel():
    def sine(x):
        return math.sin(x)

    def cosine(x):
        return math.cos(x)

    def plain(x):
        return x * 2

    def wave(x):
        return sine(x) + plain(x)

    def kernel(a):
        i = global_index()
        a[i] = wave(a[i]) + cosine(a[i])

    return kernel


def compile_for(kernel, target, rank=1):
    """Return the compilation, and the names of the functions that it inferred."""
    before = len(events())
    call = SimpleNamespace(function=kernel, names=["a"], values=[np.zeros((1,) * rank)])
    compilation = Compilation(call, CompileJob.of(rank=rank), target, ())
    return compilation, {event.name for event in events()[before:] if event.kind == "inferred"}


def library_calls(compilation):
    return {name for name, _ in compilation.finish().binary.slots}


def test_later_targets_infer_only_what_reaches_their_overlays(kernel):
    first, inferred = compile_for(kernel, Overlaid(None))
    assert inferred == {"kernel", "wave", "sine", "cosine", "plain"}
    second, inferred = compile_for(kernel, Overlaid(None, math.exp, math.sin))
    assert inferred == {"kernel", "wave", "sine"}
    third, inferred = compile_for(kernel, Overlaid(None, None, math.log, math.cos))
    assert inferred == {"kernel", "cosine"}
    _, inferred = compile_for(kernel, Overlaid(math.exp, None, None, math.log))
    assert inferred == set()
    assert library_calls(first) == {"sin", "cos"}
    assert library_calls(second) == {"tanh", "cos"}
    assert library_calls(third) == {"sin", "tanh"}


def test_shared_functions_give_the_same_specialisation_as_fresh_ones(kernel):
    fresh, _ = compile_for(kernel, Overlaid())
    shared, inferred = compile_for(kernel, Overlaid())
    assert inferred == set()
    assert shared.finish().stored() == fresh.finish().stored()


def test_another_rank_infers_only_what_asks_for_indices(kernel):
    _kept, _ = compile_for(kernel, Overlaid())
    assert compile_for(kernel, Overlaid(), rank=2)[1] == {"kernel"}


def test_typed_functions_live_only_as_long_as_their_users(kernel):
    compilation, _ = compile_for(kernel, Overlaid())
    instance = weakref.ref(compilation.instance)
    del compilation
    gc.collect()
    assert instance() is None
    assert "plain" in compile_for(kernel, Overlaid())[1]
