"""The test driver's assembler, which driver.c calls."""

import re
import struct
import subprocess
import tempfile
import traceback
from pathlib import Path

from prelit_test_support import tools
from prelit_test_support.gpus.cuda_driver.recording import path_of
from prelit_test_support.gpus.executor.nvvm import compile_kernel


def run_ptxas(ptx, capability):
    """Return its report, or raise ValueError with it. Like the driver's linker, it relocates."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.ptx").write_bytes(ptx)
        options = ["--compile-only", "--verbose", "--warning-as-error", f"-arch=sm_{capability}"]
        command = [tools.find("ptxas"), *options, "kernel.ptx"]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if result.returncode:
        raise ValueError(result.stderr)
    return result.stderr


def assemble(ptx, capability):
    """Return a `Cubin` of driver.c, or else the log."""
    try:
        registers = int(re.search(r"Used (\d+) registers", run_ptxas(ptx, capability))[1])
        (parameter_bytes,) = re.findall(rb"\.param \.align \d+ \.b8 kernel_param_0\[(\d+)\]", ptx)
        library = compile_kernel(Path(path_of(ptx)).read_text())
    except Exception:
        return traceback.format_exc().encode()
    # Each quarter of a multiprocessor has 512 registers for each lane, given out in eights.
    most_threads = min(512 // (registers + -registers % 8) * 4 * 32, 1024)
    fields = capability, int(parameter_bytes), most_threads, len(library)
    return struct.pack("8s4I", b"TESTBIN", *fields) + library
