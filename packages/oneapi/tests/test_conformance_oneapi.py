"""The conformance suite, through the loader and its validation layer, on the test driver.

Intel's GPU compiler also compiles each kernel, for a real GPU with the test device's features.
"""

import subprocess

import numpy as np
import pytest

import prelit.testing
from prelit_test_support import tools


def compile_for(gpu, code, flags, folder):
    source, binary = folder / "kernel.spv", folder / f"kernel_{gpu}"
    source.write_bytes(code)
    command = [tools.find("ocloc"), "compile", "-spirv_input", "-file", source, "-device", gpu]
    command += ["-options", flags, "-output", binary.name, "-output_no_suffix"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, f"ocloc failed for {gpu}:\n{result.stdout}{result.stderr}"
    assert binary.read_bytes().startswith(b"\x7fELF")
    binary.unlink()


def test_the_real_compiler_refuses_float64_on_a_gpu_without_it(tmp_path):
    @prelit.kernel
    def halve(x):
        x[prelit.global_index()] *= 0.5

    code = halve.compile(np.ones(3), ndrange=3, target="oneapi").binary
    compile_for("pvc", code, "", tmp_path)
    with pytest.raises(AssertionError, match=r"(?i)double"):
        compile_for("dg2-g10", code, "", tmp_path)


def test_the_real_compiler_survives_an_or_of_equal_conditions(tmp_path):
    @prelit.kernel
    def extremes(out, x):
        out[0] = min(x) + max(x)  # each checks twice that there was an element

    code = extremes.compile(*np.ones((2, 3), np.int32), ndrange=1, target="oneapi").binary
    compile_for("pvc", code, "", tmp_path)


@pytest.mark.sampled(per_group=1)
class Suite(prelit.testing.Conformance):
    @pytest.fixture(autouse=True)
    def also_compile_for_a_real_gpu(self, gpus, monkeypatch, tmp_path):
        tools.find("ocloc")
        self.backend = gpus[self.number]
        device = self.backend.queue.device
        build = device.build

        def build_twice(code):
            compile_for(self.real_gpu, code, device.build_flags, tmp_path)
            return build(code)

        monkeypatch.setattr(device, "build", build_twice)


class TestWithFloat64(Suite):
    number, real_gpu = 0, "pvc"


class TestWithoutFloat64(Suite):
    number, real_gpu = 1, "dg2-g10"
