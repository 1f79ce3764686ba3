import ctypes
import mmap
import platform
import sys

import pytest

from prelit_llvm.linker import link
from prelit_llvm.machine import TargetModule, host_triple


@pytest.fixture
def host_program():
    cpu = "x86-64" if host_triple().startswith("x86_64") else "generic"
    return lambda text, **options: TargetModule(str(text), host_triple(), cpu, **options)


@pytest.fixture
def load_image():
    """Load an image as the linker's header says, and return its exports' addresses."""
    if sys.platform != "linux" or platform.machine() not in ("x86_64", "aarch64"):
        pytest.skip("linked code runs on Linux only")
    library = ctypes.CDLL("libm.so.6")
    library.mprotect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
    mappings = []

    def load(linked, **symbols):
        pages = mmap.mmap(-1, len(linked.code), mmap.MAP_PRIVATE)
        mappings.append(pages)
        pages.write(linked.code)
        for name, offset in linked.slots:
            symbol = symbols[name] if name in symbols else getattr(library, name)
            pages[offset : offset + 8] = bytes(ctypes.cast(symbol, ctypes.c_void_p))
        start = ctypes.addressof(ctypes.c_char.from_buffer(pages))
        assert library.mprotect(start, len(pages), mmap.PROT_READ | mmap.PROT_EXEC) == 0
        return {name: start + offset for name, offset in linked.exports}

    yield load
    for pages in mappings:
        pages.close()


@pytest.fixture
def native(host_program, load_image):
    """Turn a module into its function `f`, with these ctypes for its result and parameters."""

    def build(module, *prototype):
        addresses = load_image(link(host_program(module).object_code()))
        return ctypes.CFUNCTYPE(*prototype)(addresses["f"])

    return build
