"""Find the runtimes and tools that tests use. ci/install_tools.py installs them all.

`find("spirv-val")` returns a path. If there is none it skips the test, or the module being
collected, and says how to get one; with PRELIT_REQUIRE_TOOLS=1 it fails instead.
"""

import os
import shutil
from pathlib import Path

import pytest

# ci/install_tools.py fills the same place.
FOLDER = Path(os.environ.get("PRELIT_TOOLS_DIR") or Path.home() / ".cache/prelit-test-tools")
CONDA, NVIDIA = FOLDER / "conda", FOLDER / "nvidia/nvidia/cu13"
CUDA = Path("/usr/local/cuda")
_LIBRARIES = "usr/lib/x86_64-linux-gnu"
DEBIAN_LIBRARIES = Path("/", _LIBRARIES)

# For each name: where it comes from, and the places to try. A string is looked up on PATH.
TOOLS = {
    # OpenCL libraries, for PRELIT_OPENCL_LIBRARY. Conda's loader sees only conda's PoCL.
    "pocl": ("conda-forge's pocl-cpu and ocl-icd", CONDA / "lib/libOpenCL.so.1"),
    "intel-opencl": ("PyPI's intel-opencl-rt", FOLDER / "intel/lib/libintelocl.so"),
    # It takes no SPIR-V. This is the path for OCL_ICD_VENDORS, with the loader below. It shares
    # a library name with the other PoCL, so it needs a process of its own.
    "debian-pocl": ("Debian's pocl-opencl-icd", Path("/etc/OpenCL/vendors/pocl.icd")),
    "debian-opencl": ("Debian's ocl-icd-libopencl1", DEBIAN_LIBRARIES / "libOpenCL.so.1"),
    "cl.h": ("conda-forge's opencl-headers", CONDA / "include/CL/cl.h"),
    # Not from PATH: Debian's spirv-val rejects valid code.
    **{
        name: ("conda-forge's spirv-tools", CONDA / "bin" / name)
        for name in ("spirv-val", "spirv-dis", "spirv-as")
    },
    "level-zero": ("conda-forge's level-zero", CONDA / "lib/libze_loader.so.1"),
    "debian-level-zero": ("Debian's libze1", DEBIAN_LIBRARIES / "libze_loader.so.1"),
    "ze_api.h": ("Debian's libze-dev", Path("/usr/include/level_zero/ze_api.h")),
    "ocloc": ("Debian's intel-opencl-icd", "ocloc"),
    "ptxas": ("the CUDA toolkit", "ptxas", CUDA / "bin/ptxas", NVIDIA / "bin/ptxas"),
    "cuda.h": ("the CUDA toolkit", CUDA / "include/cuda.h", NVIDIA / "include/cuda.h"),
    **{
        f"{name}-14": ("Debian's llvm-14", f"{name}-14")
        for name in ("llvm-as", "llvm-dis", "llvm-bcanalyzer", "opt", "llc", "lli")
    },
    "qemu-aarch64": ("Debian's qemu-user", "qemu-aarch64"),
    "arm-python": ("Debian's python3.11 for arm64", FOLDER / "arm/usr/bin/python3.11"),
    "arm-numpy": ("PyPI's wheels for AArch64", FOLDER / "arm-wheels/numpy/__init__.py"),
    "chromium": ("Debian's chromium", "chromium"),
    "chromedriver": ("Debian's chromium-driver", "chromedriver"),
    "cc": ("a C compiler, such as Debian's gcc", "cc", "gcc", "clang"),
}
# The installer supplies these only when asked, since no default environment uses them. Each needs
# a process of its own; see gpus/unpacked_drivers.py.
GPU_DRIVERS = {
    "rusticl": (
        "Debian 13's mesa-opencl-icd",
        FOLDER / "mesa" / _LIBRARIES / "libRusticlOpenCL.so.1",
    ),
    "intel-gpu": (
        "Debian sid's libze-intel-gpu1",
        FOLDER / "intel-gpu" / _LIBRARIES / "libze_intel_gpu.so.1",
    ),
}


def find(name):
    __tracebackhide__ = True
    source, *places = (TOOLS | GPU_DRIVERS)[name]
    for place in places:
        path = shutil.which(place) if isinstance(place, str) else place
        if path is not None and os.path.exists(path):
            return Path(path)
    option = " --gpu-drivers" if name in GPU_DRIVERS else ""
    reason = f"needs {name}, from {source}: run `python ci/install_tools.py{option}`"
    if os.environ.get("PRELIT_REQUIRE_TOOLS") == "1":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason, allow_module_level=True)
