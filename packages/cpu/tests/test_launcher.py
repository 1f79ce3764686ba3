"""The shared launch code: its version, and the plans that it runs for a device."""

import ctypes
import mmap
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import prelit
from prelit.dispatch.launch import plan_and_run
from prelit.dispatch.lookup import CodeCache
from prelit.runtime import loader, shipped_code
from prelit.runtime.native.build import NAMES, llvm_text
from prelit.runtime.plans import Runner
from prelit.runtime.structs import LAUNCHER_VERSION, SUBMIT
from prelit_abi.artefact import Binary
from prelit_cache.digest import digest


def test_version_is_raised_with_every_change_to_the_shared_code():
    """If this fails, raise LAUNCHER_VERSION, and only then pin the new digest."""
    texts = [llvm_text(x) for x in (*NAMES, "trampoline", "trampoline int8 float32")]
    assert (LAUNCHER_VERSION, digest(texts)) == (23, "0161bc035ab78ace538a530e7271bb40")


def test_shipped_code_is_written_for_every_machine_and_only_when_it_is_out_of_date(
    monkeypatch, tmp_path
):
    for module in loader, shipped_code:
        monkeypatch.setattr(module, "shipped_path", lambda *x: str(tmp_path / " ".join(x)))
    files = [("pool", machine) for machine in shipped_code.MACHINES]
    assert len(shipped_code.write_shipped(files)) == len(files)
    for file in files:
        (_, slots, exports), _ = loader.read_shipped(*file)
        assert "serve" in dict(exports)
        assert not [symbol for symbol, _ in slots if "Time" in symbol]  # named by Python's version
    assert shipped_code.write_shipped(files) == []
    monkeypatch.setattr(shipped_code, "VERSION", "a later LLVM")
    assert shipped_code.write_shipped(files[:1]) == [str(tmp_path / "pool x86-64")]


@pytest.mark.parametrize("kept", [None, 0, -1], ids=["missing", "empty", "truncated"])
def test_shipped_code_that_is_not_intact_is_not_used(monkeypatch, tmp_path, kept):
    if kept is not None:
        content = Path(loader.shipped_path("pool", loader.host_machine())).read_bytes()
        (tmp_path / "file").write_bytes(content[:kept])
    monkeypatch.setattr(loader, "shipped_path", lambda *_: str(tmp_path / "file"))
    assert loader.read_shipped("pool", loader.host_machine()) is None


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_loaded_code_of_any_size_keeps_its_bytes_in_pages_that_cannot_be_written():
    page = mmap.PAGESIZE
    sizes = [1, page, page + 1, 5, 100 * page, *[3 * page - 1] * 40]
    images = [bytes([number + 1]) * size for number, size in enumerate(sizes)]
    starts = [
        loader.load(Binary(image, (), (("start", 0),)), ["start"])["start"] for image in images
    ]
    assert list(map(ctypes.string_at, starts, sizes)) == images
    maps = re.findall(r"^(\w+)-(\w+) r-x", Path("/proc/self/maps").read_text(), re.MULTILINE)
    for start, size in zip(starts, sizes, strict=True):
        assert start % page == 0
        assert any(int(low, 16) <= start <= int(high, 16) - size for low, high in maps)


def test_python_with_another_object_header_is_refused(monkeypatch):
    monkeypatch.setattr(loader, "OBJECT_HEADER", 32)
    with pytest.raises(prelit.BackendUnavailable, match="how this build of Python lays out"):
        loader.host_machine()


class Device(prelit.Backend):
    """Records the geometry and the first array's address, and runs nothing."""

    name = "device"

    def __init__(self, spare_words=0, **limits):
        super().__init__()
        self.limits = limits | {"spare_words": spare_words}
        self.submitted, self.slow_launches, self.error = [], 0, None

    def launch(self, call):
        self.slow_launches += 1
        code = CodeCache(prelit.backend("cpu").toolchain(None), load=lambda _: "never run")
        return plan_and_run(call, self, code, lambda *_: Runner(self.submit, **self.limits))

    def submit(self, number, address):
        assert number == SUBMIT
        spare = 8 * self.limits["spare_words"]
        ctypes.memset(address - spare, 0xFF, spare)
        self.submitted.append((ctypes.c_int64 * 4).from_address(address)[:])
        if self.error:
            raise self.error


@prelit.kernel
def clear(a):
    a[prelit.global_index()] = 0


@pytest.mark.parametrize("spare_words", [0, 3, 5000])
def test_device_gets_the_packed_buffer_with_its_own_group_sizes(spare_words):
    device = Device(spare_words, least_automatic=32, wanted_groups=10, largest_automatic=300)
    a = np.ones(1)
    expected = [[0, 1, 0], [5, 8, 1], [100, 32, 4], [1000, 128, 8], [10**6, 256, 3907]]
    for size, _, _ in expected:
        assert clear(a, ndrange=size, backend=device) is None
    assert device.submitted == [[*geometry, a.ctypes.data] for geometry in expected]
    assert (device.slow_launches, a[0]) == (1, 1)


def test_device_limits_the_group_and_its_error_is_the_launchs():
    device, a = Device(largest_group=100, wanted_groups=1), np.ones(1)
    clear(a, ndrange=1000, workgroup=100, backend=device)
    with pytest.raises(ValueError, match="workgroup 101 is over this device's limit of 100"):
        clear(a, ndrange=1000, workgroup=101, backend=device)
    clear(a, ndrange=1000, backend=device)
    assert [words[1] for words in device.submitted] == [100, 64]
    device.error = KeyError("lost")
    with pytest.raises(KeyError, match="lost"):
        clear(a, ndrange=1000, backend=device)
    assert len(device.submitted) == 3
