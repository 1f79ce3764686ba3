"""A GPU with one stream, in its primary context."""

from __future__ import annotations

import ctypes

from prelit.device.interface import Device, DriverError, Program
from prelit_compiler.targets.gpu.ptx.architectures import CAPABILITIES
from prelit_cuda import api
from prelit_cuda.context import Context
from prelit_cuda.program import CUDAProgram, assemble


class CUDADevice(Device):
    def __init__(self, driver: api.Driver, ordinal: int) -> None:
        self._driver = driver
        self._ordinal = ordinal
        self._handle = driver.ask("cuDeviceGet", ordinal)
        name = ctypes.create_string_buffer(256)
        driver.call("cuDeviceGetName", name, len(name), self._handle)
        self.name = name.value.decode(errors="replace")
        major = self._attribute(api.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        minor = self._attribute(api.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
        capability = 10 * major + minor
        # The driver assembles PTX that was written for any older GPU.
        self.targets = [f"cuda:sm_{each}" for each in reversed(CAPABILITIES) if each <= capability]
        if not self.targets:
            oldest = min(CAPABILITIES) / 10
            self.problem = f"has compute capability {major}.{minor}, and prelit needs {oldest}"
        self.identity = (self.name, f"sm_{capability}", str(driver.version))
        self.group_limit = self._attribute(api.CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
        self.group_axis_limits = (
            self._attribute(api.CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
            self._attribute(api.CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
        )
        self.group_count_limits = (
            self._attribute(api.CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
            self._attribute(api.CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
            self._attribute(api.CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z),
        )
        self.local_bytes = self._attribute(
            api.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
        )

    def _attribute(self, number: int) -> int:
        return int(self._driver.ask("cuDeviceGetAttribute", number, self._handle))

    def open(self) -> None:
        self._context = Context(self._driver, self._handle, is_default=self._ordinal == 0)
        # It neither waits for the default stream, where other libraries work, nor holds it up.
        self.stream = self._context.ask("cuStreamCreate", api.CU_STREAM_NON_BLOCKING)

    def allocate(self, size: int) -> int:
        return int(self._context.ask("cuMemAlloc_v2", size))

    def free(self, address: int) -> None:
        self._context.call("cuMemFree_v2", address)

    def upload(self, address: int, host_address: int, size: int) -> None:
        self._context.call("cuMemcpyHtoDAsync_v2", address, host_address, size, self.stream)

    def download(self, host_address: int, address: int, size: int) -> None:
        self._context.call("cuMemcpyDtoHAsync_v2", host_address, address, size, self.stream)

    def copy(self, address: int, source: int, size: int) -> None:
        self._context.call("cuMemcpyDtoDAsync_v2", address, source, size, self.stream)

    def clear(self, address: int, size: int) -> None:
        self._context.call("cuMemsetD8Async", address, 0, size, self.stream)

    def wait(self) -> None:
        self._context.call("cuStreamSynchronize", self.stream)

    def wait_for_stream(self, stream: int) -> None:
        """Wait for another library's work. The default streams, 1 and 2, are handles too."""
        self._context.call("cuStreamSynchronize", stream)

    def device_number_of(self, address: int) -> int:
        """The device that holds another library's memory."""
        number, question = ctypes.c_int(), api.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
        self._context.call("cuPointerGetAttribute", ctypes.byref(number), question, address)
        return number.value

    def build(self, code: bytes) -> Program:
        return self._load(assemble(self._context, code))

    def restore(self, binary: bytes) -> Program | None:
        try:
            return self._load(binary)
        except DriverError:
            return None

    def _load(self, cubin: bytes) -> Program:
        return CUDAProgram(self._context, self.stream, cubin, self.local_bytes)
