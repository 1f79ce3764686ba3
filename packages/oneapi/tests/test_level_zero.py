"""What is particular to Level Zero: starting it, ordering commands, memory, and its binaries."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import prelit
from prelit.device.interface import DriverError
from prelit_oneapi import api, backend, structures
from prelit_test_support import tools
from prelit_test_support.gpus import level_zero
from prelit_test_support.gpus.native_launches import NativeLaunches

pytestmark = pytest.mark.sampled

MEBIBYTE = 1 << 20

SCRIPT = """
import sys
import numpy as np
import prelit
from prelit_oneapi.device import LevelZeroDevice

@prelit.kernel
def double(x):
    x[prelit.global_index()] *= 2

builds, build = [], LevelZeroDevice.build
LevelZeroDevice.build = lambda *arguments: builds.append(1) or build(*arguments)
try:
    x = prelit.backend("oneapi").asarray(np.arange(3))
except prelit.BackendUnavailable as error:
    print(error)
else:
    double(x, ndrange=3)
    print(x.to_numpy(), "builds:", len(builds), "LLVM:", "llvmlite" in sys.modules)
"""


@pytest.fixture
def run(tmp_path):
    def run(variables, script=SCRIPT):
        (tmp_path / "script.py").write_text(script)
        variables = os.environ | {"PRELIT_CACHE_DIR": str(tmp_path / "store")} | variables
        command = [sys.executable, tmp_path / "script.py"]
        return subprocess.check_output(command, env=variables, text=True).strip()

    return run


@prelit.kernel
def scale(x, factor):
    x[prelit.global_index()] *= factor


def test_importing_loads_neither_the_loader_nor_the_compiler(run):
    script = (
        "import sys, prelit_oneapi.backend; print(*sys.modules, open('/proc/self/maps').read())"
    )
    loaded = run({}, script)
    assert "prelit_oneapi.api" in loaded
    for name in ("libze", "llvmlite", "prelit_compiler.targets", "ctypes.util"):
        assert name not in loaded


def test_compiling_needs_no_loader(monkeypatch):
    monkeypatch.setenv("PRELIT_ONEAPI_LIBRARY", "libabsent.so")
    for target in ("oneapi", "oneapi:no-float64"):
        compiled = scale.compile(np.ones(3, np.float32), 0.5, ndrange=3, target=target)
        assert compiled.binary.startswith(b"\x03\x02\x23\x07")


@pytest.mark.parametrize(
    ("library", "message"),
    [
        ("libabsent.so", "the Level Zero loader is not installed: libabsent.so"),
        ("libm.so.6", "libm.so.6 is not the Level Zero loader"),
    ],
)
def test_a_missing_loader_is_named(run, library, message):
    assert message in run({"PRELIT_ONEAPI_LIBRARY": library})


@pytest.mark.parametrize("loader", ["level-zero", "debian-level-zero"])
def test_a_missing_driver_is_named(run, loader):
    variables = {"PRELIT_ONEAPI_LIBRARY": tools.find(loader), "ZE_ENABLE_ALT_DRIVERS": "absent.so"}
    assert "Level Zero finds no driver with a GPU" in run(variables)


@pytest.mark.parametrize(("system", "need"), [("linux", "/dev/dri"), ("win32", "graphics driver")])
def test_a_missing_driver_is_explained_in_the_systems_own_terms(monkeypatch, system, need):
    def refuse(*_):
        raise DriverError("no driver")

    monkeypatch.setattr(api, "Loader", lambda _: SimpleNamespace(call=refuse))
    monkeypatch.setattr(backend, "sys", SimpleNamespace(platform=system))
    with pytest.raises(prelit.BackendUnavailable, match=f"{need}$"):
        backend.OneAPIBackend().find_devices()


@pytest.mark.parametrize(
    ("devices", "message"),
    [
        ("", "the driver found none"),
        ("03", "Neural processor is not a GPU; Integrated GPU without SPIR-V takes no SPIR-V"),
    ],
)
def test_a_missing_device_is_named(run, devices, message):
    assert message in run(level_zero.environment() | {"PRELIT_TEST_DEVICES": devices})


def test_the_drivers_binary_is_stored_and_rebuilt_when_it_must_be(run):
    variables = level_zero.environment()
    assert run(variables) == "[0 2 4] builds: 1 LLVM: True"
    assert run(variables) == "[0 2 4] builds: 0 LLVM: False"
    for change in ("PRELIT_TEST_REFUSE_BINARIES", "PRELIT_TEST_DRIVER_RELEASE"):
        assert run(variables | {change: "2"}) == "[0 2 4] builds: 1 LLVM: False"


def test_the_validation_layer_is_on(gpus):
    # The test driver ignores these flags, so only the layer can refuse them.
    device = gpus[0].queue.device
    loader, description = device._loader, structures.ContextDescription()
    assert loader.ask("zeContextCreate", device._driver, description)
    description.flags = 1 << 20
    with pytest.raises(DriverError, match="INVALID_ENUMERATION"):
        loader.ask("zeContextCreate", device._driver, description)


def test_devices_of_all_drivers_are_listed_with_integrated_ones_last(gpus):
    names = [
        "Test GPU",
        "Old GPU without float64",
        "Neural processor",
        "Integrated GPU without SPIR-V",
    ]
    assert gpus[0].devices() == names
    assert ["float64" in gpu.capabilities for gpu in gpus] == [True, False]
    assert gpus[0].limits == {"workgroup": 512, "local_bytes": 32 << 10}


def test_a_device_may_lack_wide_atomics(gpus, monkeypatch):
    device = gpus[0].queue.device
    ask = device._loader.ask

    def without_atomics(name, *arguments):
        answer = ask(name, *arguments)
        if name == "zeDeviceGetModuleProperties":
            answer.flags &= ~4
        return answer

    monkeypatch.setattr(device._loader, "ask", without_atomics)
    assert not device.lacks
    assert type(device)(device._loader, device._driver, device._handle).lacks == {"atomics64"}


def test_float64_is_refused_where_the_device_has_none(gpus):
    x = gpus[1].ones(3, np.float32)
    scale(x, 0.1, ndrange=3)
    assert (x.to_numpy() == np.float32(0.1)).all()
    with pytest.raises(prelit.CompileError, match="float64"):
        scale(x, np.float64(0.1), ndrange=3)


def test_a_group_is_held_to_the_kernels_own_limit(gpus):
    x = gpus[0].ones(1000, np.float32)
    scale(x, 3.0, ndrange=1000, workgroup=256)
    with pytest.raises(ValueError, match="256"):
        scale(x, 3.0, ndrange=1000, workgroup=257)
    assert (x.to_numpy() == 3).all()


def test_a_failed_build_shows_the_drivers_log(gpus):
    with pytest.raises(DriverError, match=r"MODULE_BUILD_FAILURE\nthis is not SPIR-V$"):
        gpus[0].queue.device.build(bytes(64))


def test_exhausted_memory_is_a_memory_error_and_loses_nothing(gpus):
    # The device has 1,024 MiB, and allocates over 256 only when asked to relax its limit.
    gpu = gpus[0]
    with pytest.raises(MemoryError, match="Test GPU has no room"):
        gpu.empty(1 << 40, np.uint8)
    held = gpu.empty(600 * MEBIBYTE, np.uint8)
    with pytest.raises(MemoryError, match="Test GPU has no room"):
        gpu.empty(600 * MEBIBYTE, np.uint8)
    del held
    again = gpu.empty(600 * MEBIBYTE, np.uint8)
    again[-2:] = 7
    assert again[-2:].to_numpy().tolist() == [7, 7]


@pytest.mark.parametrize(("number", "barriers"), [(0, 0), (1, 1)])
def test_only_an_old_driver_needs_barriers(gpus, number, barriers, monkeypatch):
    x, names = gpus[number].ones(3, np.float32), []
    monkeypatch.setattr(api, "check", lambda name, status: names.append((name, status)))
    gpus[number].queue.device.clear(x._address, 4)
    monkeypatch.undo()
    assert names == [("zeCommandListAppendBarrier", 0)] * barriers
    assert x.to_numpy().tolist() == [0, 1, 1]


class TestLaunches(NativeLaunches):
    @pytest.fixture(params=[0, 1], ids=["new", "old"])
    def gpu(self, gpus, request, monkeypatch):
        if "threads" in request.node.name:
            monkeypatch.setenv("PRELIT_TEST_SLOW_LISTS", "1")
        return gpus[request.param]


def test_targets_and_options_follow_the_device(gpus):
    new, old = (gpu.queue.device for gpu in gpus)
    assert (new.targets, old.targets) == (["oneapi:subgroups-16", "oneapi"], ["oneapi:no-float64"])
    assert all("correctly-rounded-divide" in device.build_flags for device in (new, old))
    with pytest.raises(ValueError, match="different devices"):
        gpus[0].event().seconds_since(gpus[1].event())


def test_a_clock_that_wraps_round_still_gives_the_time_between(gpus):
    device, readings = gpus[0].queue.device, gpus[0].asarray([2**32 - 96, 96], np.uint64)
    start, end = (1, readings._address), (2, readings._address + 8)
    assert device.seconds_between(start, end) == pytest.approx(192 / 19.2e6)


@pytest.mark.parametrize("after", ["zeCommandListAppendBarrier", "zeEventHostSynchronize"])
def test_an_interrupted_wait_does_not_spoil_the_next(gpus, after, monkeypatch):
    def interrupt(name, status):
        if name == after:
            raise KeyboardInterrupt

    x = gpus[0].ones(3, np.float32)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(api, "check", interrupt)
        gpus[0].queue.device.wait()
    scale(x, 2.0, ndrange=3)
    assert (x.to_numpy() == 2).all()
