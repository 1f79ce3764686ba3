"""Call the runtime from Python."""

import atexit
import ctypes
import functools
import shutil
import subprocess
import tempfile
from ctypes import c_size_t, c_uint32, c_void_p
from pathlib import Path

import numpy as np

from prelit_test_support import tools

RUNTIME_SOURCE = Path(__file__).with_name("runtime.c")


class Fault(RuntimeError):
    """The code did what a GPU does not allow."""


class _Launch(ctypes.Structure):
    _fields_ = (
        ("start", c_void_p),
        ("arguments", c_void_p),
        ("argument_bytes", c_size_t),
        ("groups", c_uint32 * 3),
        ("size", c_uint32 * 3),
        ("local_bytes", c_size_t),
    )


@functools.cache
def runtime_path():
    folder = tempfile.mkdtemp(prefix="prelit-executor-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = Path(folder, "libexecutor.so")
    command = [tools.find("cc"), "-O2", "-shared", "-fPIC", "-o", path, RUNTIME_SOURCE]
    subprocess.run(command, check=True)
    return path


@functools.cache
def _runtime():
    # A PyDLL keeps the GIL, and so makes one call at a time.
    library = ctypes.PyDLL(runtime_path(), ctypes.RTLD_GLOBAL)
    library.executor_allocate.restype = c_void_p
    library.executor_free.restype = c_size_t
    library.executor_message.restype = ctypes.c_char_p
    return library


def allocate(size):
    """Return the address of `Memory.DEVICE`."""
    address = _runtime().executor_allocate(c_size_t(size))
    if address is None:
        raise MemoryError(f"the executor cannot allocate {size} bytes")
    return address


def free(address):
    assert _runtime().executor_free(c_void_p(address)), "this is no allocation"


def device_array(values):
    """A NumPy array in `Memory.DEVICE`."""
    values = np.asarray(values)
    memory = (ctypes.c_char * values.nbytes).from_address(allocate(values.nbytes))
    array = np.frombuffer(memory, values.dtype).reshape(values.shape)
    array[...] = values
    return array


class Executable:
    """What `host.compile_module` returned, loaded."""

    def __init__(self, library):
        _runtime()
        # The file stays: the loader would take another with its name or inode for this one.
        descriptor, path = tempfile.mkstemp(".so", dir=runtime_path().parent)
        with open(descriptor, "wb") as file:
            file.write(library)
        self._start = ctypes.cast(ctypes.CDLL(path).start, c_void_p)

    def run(self, arguments, groups, size, local_bytes=0):
        """`arguments` are the bytes of `Memory.ARGUMENTS`. Axes come fastest first."""
        assert 0 < np.prod(size) <= 1024
        block = (ctypes.c_longdouble * (len(arguments) // 16 + 1))()
        ctypes.memmove(block, arguments, len(arguments))
        address = ctypes.addressof(block)
        launch = _Launch(self._start, address, len(arguments), groups, size, local_bytes)
        if _runtime().executor_run(ctypes.byref(launch)):
            raise Fault(_runtime().executor_message().decode())
