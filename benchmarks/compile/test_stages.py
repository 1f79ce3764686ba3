"""Each stage of the compiler, on the n-body kernel, for every kind of target.

A stage is timed inside a whole compile, so that it gets fresh input and none of the pipeline is
repeated here.
"""

import time
from types import FunctionType
from unittest import mock

import numpy as np
import pytest

import prelit
from benchmarks.throughput.suite import problems, with_prelit
from prelit.backends import find_toolchain
from prelit.dispatch.call import Call
from prelit_abi.artefact import CompileJob
from prelit_compiler import driver
from prelit_compiler.frontend.inference import Inference
from prelit_compiler.ir.nodes import KernelIR
from prelit_compiler.pipeline import passes_for

ROUNDS = 15
TARGETS = ("cpu:x86-64-v3", "opencl", "cuda:sm_90", "metal")


class StageClock:
    """A timer for pytest-benchmark that runs only inside the function that it watches."""

    def __init__(self):
        self.seconds, self.calls = 0.0, 0

    def __call__(self):
        return self.seconds

    def watch(self, function):
        def timed(*arguments):
            started = time.perf_counter()
            try:
                return function(*arguments)
            finally:
                self.seconds += time.perf_counter() - started
                self.calls += 1

        return timed


CLOCK = StageClock()


@pytest.fixture
def time_stage(benchmark, monkeypatch):
    monkeypatch.delenv("PRELIT_VERIFY_IR")
    arguments, original = problems.n_body(np.float32, size=8).arguments, with_prelit.n_body

    def compile_afresh(target):
        # A copy shares no typed IR with the last one.
        kernel = prelit.kernel(FunctionType(original.__code__, original.__globals__))
        call = Call(kernel, arguments, {}, 8)
        return driver.Compilation(call, CompileJob.of(rank=1), target, ()).finish()

    def time_stage(target):
        calls = CLOCK.calls
        assert benchmark.pedantic(
            compile_afresh, (target,), rounds=ROUNDS, warmup_rounds=1
        ).binary.content
        assert CLOCK.calls > calls

    return time_stage


def make_target(name):
    return find_toolchain(name).make_target(for_image=True)


def pass_names(target):
    return [each.name for each in passes_for(target, KernelIR("k", 1), launch=mock.Mock())]


@pytest.mark.benchmark(group="stages that targets share", timer=CLOCK)
def test_infer(time_stage, monkeypatch):
    monkeypatch.setattr(Inference, "infer_launch", CLOCK.watch(Inference.infer_launch))
    time_stage(make_target(TARGETS[0]))


@pytest.mark.benchmark(group="stages that targets share", timer=CLOCK)
@pytest.mark.parametrize("name", pass_names(make_target(TARGETS[0])))
def test_pass(time_stage, monkeypatch, name):
    def watched_passes(*arguments):
        passes = passes_for(*arguments)
        return [x._replace(run=CLOCK.watch(x.run)) if x.name == name else x for x in passes]

    monkeypatch.setattr(driver, "passes_for", watched_passes)
    time_stage(make_target(TARGETS[0]))


@pytest.mark.benchmark(group="stages of each target", timer=CLOCK)
@pytest.mark.parametrize("stage", ["lower", "optimise", "generate"])
@pytest.mark.parametrize("name", TARGETS)
def test_target(time_stage, monkeypatch, name, stage):
    target = make_target(name)
    monkeypatch.setattr(target, stage, CLOCK.watch(getattr(target, stage)))
    time_stage(target)
