"""An OpenCL device.

Kernels get addresses as plain words, so memory is Intel's unified kind where there is that
extension, and else shared virtual memory, of which each kernel must be told every piece.
"""

from __future__ import annotations

import ctypes
import operator
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import byref, c_char_p, c_size_t, c_uint32, c_void_p

from prelit.device.interface import Device, DriverCall, DriverError, Program, Submit, Triple
from prelit_opencl import api, pocl

_ALIGNMENT = 128
_NO_EVENTS = 0, 0, 0
_FEATURES = {"cl_khr_fp64": "float64", "cl_khr_int64_base_atomics": "atomics64"}
_TRIPLE = struct.Struct("3N")


def _text(answer: bytes) -> str:
    return answer.rstrip(b"\0").decode(errors="replace").strip()


def _is_on_path(program: str) -> bool:
    # shutil would cost a warm start 2 ms.
    return any(os.access(os.path.join(folder, program), os.X_OK) for folder in os.get_exec_path())


class OpenCLDevice(Device):
    def __init__(self, library: api.Library, platform: int, handle: int) -> None:
        self.library, self.handle = library, handle
        self.name = _text(self._ask(api.CL_DEVICE_NAME))
        self.is_gpu = bool(self._number(api.CL_DEVICE_TYPE) & api.CL_DEVICE_TYPE_GPU)
        version = _text(library.query("clGetPlatformInfo", platform, api.CL_PLATFORM_VERSION))
        self.identity = "opencl", version, self.name, _text(self._ask(api.CL_DRIVER_VERSION))
        extensions = _text(self._ask(api.CL_DEVICE_EXTENSIONS)).split()
        self.is_unified = "cl_intel_unified_shared_memory" in extensions
        self._is_pocl_on_cpu = "PoCL" in version and not self.is_gpu
        self.problem = self._find_problem()
        self.lacks = frozenset(name for x, name in _FEATURES.items() if x not in extensions)
        self.targets = ["opencl:no-float64" if "float64" in self.lacks else "opencl"]
        self.group_limit = self._number(api.CL_DEVICE_MAX_WORK_GROUP_SIZE)
        self.group_axis_limits = struct.unpack_from(
            "NN", self._ask(api.CL_DEVICE_MAX_WORK_ITEM_SIZES)
        )
        # OpenCL states no limit, but drivers count groups in 32 bits.
        self.group_count_limits = (1 << 31) - 1, 65535, 65535
        self.local_bytes = self._number(api.CL_DEVICE_LOCAL_MEM_SIZE)
        #: The pieces of shared virtual memory, replaced whenever they change.
        self.pieces: frozenset[int] = frozenset()
        self.pocl_method: str | None = None

    def _ask(self, question: int) -> bytes:
        with suppress(DriverError):  # an older driver does not know the question
            return self.library.query("clGetDeviceInfo", self.handle, question)
        return b""

    def _number(self, question: int) -> int:
        return int.from_bytes(self._ask(question), "little")

    def _find_problem(self) -> str | None:
        if b"SPIR-V" not in self._ask(api.CL_DEVICE_IL_VERSION):
            return "takes no SPIR-V"
        if self._number(api.CL_DEVICE_ADDRESS_BITS) != 64:
            return "has no 64-bit addresses"
        if not self.is_unified and not self._number(api.CL_DEVICE_SVM_CAPABILITIES):
            return "has neither shared virtual memory nor unified shared memory"
        # Without it every call succeeds, and no kernel runs.
        if self._is_pocl_on_cpu and not _is_on_path("ld"):
            return "needs the linker `ld` on PATH"
        return None

    def open(self) -> None:
        if self._is_pocl_on_cpu:
            self.pocl_method = pocl.chosen_method()
            self.identity += (self.pocl_method,)
        call, devices = self.library.call, byref(c_void_p(self.handle))
        self.context = call("clCreateContext", None, 1, devices, None, None)
        self.queue = call("clCreateCommandQueueWithProperties", self.context, self.handle, None)

    @contextmanager
    def generating_code(self) -> Iterator[None]:
        """Wrap the calls in which the driver may generate machine code."""
        if self.pocl_method is None:
            yield
            return
        self.wait()  # its threads must not be reading the environment while that changes
        with pocl.method_in_environment(self.pocl_method):
            try:
                yield
            finally:
                self.wait()

    def allocate(self, size: int) -> int:
        call, context = self.library.call, self.context
        try:
            if self.is_unified:
                address = call(
                    "clDeviceMemAllocINTEL", context, self.handle, None, size, _ALIGNMENT
                )
            elif address := call("clSVMAlloc", context, api.CL_MEM_READ_WRITE, size, _ALIGNMENT):
                self.pieces |= {address}
        except DriverError as error:  # drivers differ in how they say it
            raise MemoryError(str(error)) from None
        if not address:
            raise MemoryError
        return int(address)

    def free(self, address: int) -> None:
        self.pieces -= {address}
        name = "clMemBlockingFreeINTEL" if self.is_unified else "clSVMFree"
        self.library.call(name, self.context, address)

    def copy(self, address: int, source: int, size: int) -> None:
        name = "clEnqueueMemcpyINTEL" if self.is_unified else "clEnqueueSVMMemcpy"
        self.library.call(name, self.queue, False, address, source, size, *_NO_EVENTS)

    upload = download = copy  # type: ignore[assignment]

    def clear(self, address: int, size: int) -> None:
        name = "clEnqueueMemFillINTEL" if self.is_unified else "clEnqueueSVMMemFill"
        self.library.call(name, self.queue, address, b"\0", 1, size, *_NO_EVENTS)

    def wait(self) -> None:
        self.library.call("clFinish", self.queue)

    def build(self, code: bytes) -> Program:
        return self._finish(
            self.library.call("clCreateProgramWithIL", self.context, code, len(code))
        )

    def restore(self, binary: bytes) -> Program | None:
        lists = map(byref, (c_void_p(self.handle), c_size_t(len(binary)), c_char_p(binary)))
        with suppress(DriverError):
            return self._finish(
                self.library.call("clCreateProgramWithBinary", self.context, 1, *lists, None)
            )
        return None

    def _finish(self, program: int) -> Program:
        library, floats = self.library, self._number(api.CL_DEVICE_SINGLE_FP_CONFIG)
        can_round = floats & api.CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
        options = b"-cl-fp32-correctly-rounded-divide-sqrt" if can_round else b""
        try:
            with self.generating_code():
                library.call("clBuildProgram", program, 0, None, options, None, None)
                return _Program(self, program)
        except DriverError as error:
            question = program, self.handle, api.CL_PROGRAM_BUILD_LOG
            log = _text(library.query("clGetProgramBuildInfo", *question))
            library.call("clReleaseProgram", program)
            raise DriverError(f"{error} on {self.name}\n{log}".strip()) from None


class _Program(Program):
    def __init__(self, device: OpenCLDevice, handle: int) -> None:
        self._device, self._handle, library = device, handle, device.library
        self._kernel = library.call("clCreateKernel", handle, b"kernel")
        question = self._kernel, device.handle, api.CL_KERNEL_WORK_GROUP_SIZE
        (self.group_limit,) = struct.unpack(
            "N", library.query("clGetKernelWorkGroupInfo", *question)
        )
        self._pieces: frozenset[int] = frozenset()
        self._launch_shapes: set[object] = set()
        if device.is_unified:
            self._declare(api.CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, c_uint32(True))

    def _declare(self, name: int, value: c_uint32 | ctypes.Array[c_void_p]) -> None:
        size = ctypes.sizeof(value)
        self._device.library.call("clSetKernelExecInfo", self._kernel, name, size, byref(value))

    def binary(self) -> bytes:
        with self._device.generating_code():
            return self._binary()

    def _binary(self) -> bytes:
        library = self._device.library
        sizes = library.query("clGetProgramInfo", self._handle, api.CL_PROGRAM_BINARY_SIZES)
        binary = ctypes.create_string_buffer(*struct.unpack("N", sizes))
        places = c_void_p(ctypes.addressof(binary))
        question = self._handle, api.CL_PROGRAM_BINARIES, ctypes.sizeof(places), byref(places)
        library.call("clGetProgramInfo", *question, None)
        return binary.raw

    def _steps(
        self, block: int, block_bytes: int, counts: Triple, sizes: Triple, local_bytes: int
    ) -> list[tuple[str, DriverCall]]:
        kernel, queue = self._kernel, self._device.queue
        shape = _TRIPLE.pack(*map(operator.mul, counts, sizes)), _TRIPLE.pack(*sizes)
        steps: list[tuple[str, DriverCall]] = [("clSetKernelArg", (kernel, 0, block_bytes, block))]
        if local_bytes:
            steps.append(("clSetKernelArg", (kernel, 1, local_bytes, 0)))
        steps.append(("clEnqueueNDRangeKernel", (queue, kernel, 3, 0, *shape, *_NO_EVENTS)))
        if self._device.is_gpu:  # its driver may hold work back until then
            steps.append(("clFlush", (queue,)))
        return steps

    def submitter(self, block_bytes: int, has_local_memory: bool) -> Submit:
        device = self._device

        def submit(block: int, counts: Triple, sizes: Triple, local_bytes: int) -> None:
            if not device.is_unified and self._pieces is not device.pieces:
                pieces = device.pieces
                self._declare(api.CL_KERNEL_EXEC_INFO_SVM_PTRS, (c_void_p * len(pieces))(*pieces))
                self._pieces = pieces
            for name, arguments in self._steps(block, block_bytes, counts, sizes, local_bytes):
                if status := device.library.function(name)(*arguments):
                    api.check(status, name)

        def submit_to_pocl(block: int, counts: Triple, sizes: Triple, local_bytes: int) -> None:
            shape = pocl.launch_shape(counts, sizes)
            if shape in self._launch_shapes:
                submit(block, counts, sizes, local_bytes)
                return
            with device.generating_code():
                submit(block, counts, sizes, local_bytes)
            self._launch_shapes.add(shape)

        return submit if device.pocl_method is None else submit_to_pocl

    def calls(
        self, block: int, block_bytes: int, counts: Triple, sizes: Triple, local_bytes: int
    ) -> list[DriverCall]:
        if not self._device.is_unified:  # the pieces may change between launches
            return []
        steps = self._steps(block, block_bytes, counts, sizes, local_bytes)
        return [(self._device.library.address(name), *arguments) for name, arguments in steps]
