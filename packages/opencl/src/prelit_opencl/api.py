"""The parts of OpenCL's C interface that the back-end uses. A test holds them against cl.h."""

from __future__ import annotations

import ctypes
from ctypes import byref, c_int32, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any

from prelit.backends import BackendUnavailable
from prelit.device.interface import DriverError

CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL = 1 << 2, 0xFFFFFFFF
CL_PLATFORM_VERSION = 0x0901
CL_DEVICE_TYPE = 0x1000
CL_DEVICE_MAX_WORK_GROUP_SIZE, CL_DEVICE_MAX_WORK_ITEM_SIZES = 0x1004, 0x1005
CL_DEVICE_ADDRESS_BITS, CL_DEVICE_SINGLE_FP_CONFIG = 0x100D, 0x101B
CL_DEVICE_LOCAL_MEM_SIZE = 0x1023
CL_DEVICE_NAME, CL_DRIVER_VERSION, CL_DEVICE_EXTENSIONS = 0x102B, 0x102D, 0x1030
CL_DEVICE_SVM_CAPABILITIES, CL_DEVICE_IL_VERSION = 0x1053, 0x105B
CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 7
CL_MEM_READ_WRITE = 1
CL_PROGRAM_BINARY_SIZES, CL_PROGRAM_BINARIES, CL_PROGRAM_BUILD_LOG = 0x1165, 0x1166, 0x1183
CL_KERNEL_WORK_GROUP_SIZE, CL_KERNEL_EXEC_INFO_SVM_PTRS = 0x11B0, 0x11B6
CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL = 0x4201

ERRORS = {
    -1: "CL_DEVICE_NOT_FOUND",
    -2: "CL_DEVICE_NOT_AVAILABLE",
    -4: "CL_MEM_OBJECT_ALLOCATION_FAILURE",
    -5: "CL_OUT_OF_RESOURCES",
    -6: "CL_OUT_OF_HOST_MEMORY",
    -11: "CL_BUILD_PROGRAM_FAILURE",
    -30: "CL_INVALID_VALUE",
    -36: "CL_INVALID_COMMAND_QUEUE",
    -42: "CL_INVALID_BINARY",
    -54: "CL_INVALID_WORK_GROUP_SIZE",
    -59: "CL_INVALID_OPERATION",
    -61: "CL_INVALID_BUFFER_SIZE",
}
_NO_MEMORY = (-4, -6, -61)

# A letter for the result, and then for each parameter. A function that returns "p" and whose last
# parameter is "e" reports its status there.
TYPES = {"i": c_int32, "u": c_uint32, "l": c_uint64, "z": c_size_t, "p": c_void_p, "v": None}
SIGNATURES = {
    "clGetPlatformIDs": "i upp",
    "clGetPlatformInfo": "i puzpp",
    "clGetDeviceIDs": "i plupp",
    "clGetDeviceInfo": "i puzpp",
    "clGetExtensionFunctionAddressForPlatform": "p pp",
    "clCreateContext": "p pupppe",
    "clCreateCommandQueueWithProperties": "p pppe",
    "clCreateProgramWithIL": "p ppze",
    "clCreateProgramWithBinary": "p puppppe",
    "clBuildProgram": "i pupppp",
    "clGetProgramBuildInfo": "i ppuzpp",
    "clGetProgramInfo": "i puzpp",
    "clReleaseProgram": "i p",
    "clCreateKernel": "p ppe",
    "clGetKernelWorkGroupInfo": "i ppuzpp",
    "clSetKernelArg": "i puzp",
    "clSetKernelExecInfo": "i puzp",
    "clEnqueueNDRangeKernel": "i ppupppupp",
    "clFlush": "i p",
    "clFinish": "i p",
    "clSVMAlloc": "p plzu",
    "clSVMFree": "v pp",
    "clEnqueueSVMMemcpy": "i puppzupp",
    "clEnqueueSVMMemFill": "i pppzzupp",
    "clDeviceMemAllocINTEL": "p pppzue",
    "clMemBlockingFreeINTEL": "i pp",
    "clEnqueueMemcpyINTEL": "i puppzupp",
    "clEnqueueMemFillINTEL": "i pppzzupp",
}


def check(status: int, name: str) -> None:
    if status:
        error = MemoryError if status in _NO_MEMORY else DriverError
        raise error(f"OpenCL's {name} failed with {ERRORS.get(status, status)}")


class Library:
    """An OpenCL loader, or a driver that exports the interface itself."""

    def __init__(self, path: str, platform: int | None = None) -> None:
        try:
            self._library = ctypes.CDLL(path)
        except OSError as error:
            raise BackendUnavailable(
                f"OpenCL is not installed ({error}); install a driver and the ICD loader, "
                "or set PRELIT_OPENCL_LIBRARY to one"
            ) from None
        self.path = path
        self._platform = platform
        self._functions: dict[str, Any] = {}

    def function(self, name: str) -> Any:
        if name not in self._functions:
            function: Any
            if name.endswith("INTEL"):
                look_up = self.function("clGetExtensionFunctionAddressForPlatform")
                function = self._library._FuncPtr(look_up(self._platform, name.encode()))
            elif not (function := getattr(self._library, name, None)):
                raise BackendUnavailable(f"{self.path} is not OpenCL 2.1 or later: it lacks {name}")
            result, parameters = SIGNATURES[name].replace("e", "p").split()
            function.restype, function.argtypes = TYPES[result], [TYPES[x] for x in parameters]
            self._functions[name] = function
        return self._functions[name]

    def address(self, name: str) -> int:
        return int.from_bytes(self.function(name), "little")

    def call(self, name: str, *arguments: Any) -> Any:
        """Call a function, leaving out any parameter for its status, and raise if it fails."""
        signature, status = SIGNATURES[name], c_int32()
        if signature.endswith("e"):
            arguments += (byref(status),)
        result = self.function(name)(*arguments)
        check(result if signature.startswith("i") else status.value, name)
        return result

    def query(self, name: str, *arguments: Any) -> bytes:
        """Call one of the clGet...Info functions."""
        size = c_size_t()
        self.call(name, *arguments, 0, None, byref(size))
        answer = ctypes.create_string_buffer(size.value)
        self.call(name, *arguments, size, answer, None)
        return answer.raw

    def handles(self, name: str, *arguments: Any) -> list[int]:
        """List platforms or devices. Having none is an error to OpenCL."""
        count = c_uint32()
        if self.function(name)(*arguments, 0, None, byref(count)) or not count.value:
            return []
        found = (c_void_p * count.value)()
        self.call(name, *arguments, count, found, None)
        return list(found)
