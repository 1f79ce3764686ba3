"""The compute-bound kernels in ISPC, on one thread and, like the others, without fused arithmetic.

It needs `ispc` and `cc` on PATH.
"""

import ctypes
import shutil
import subprocess
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.throughput.suite import problems

KERNELS = ("n_body", "black_scholes", "mandelbrot", "matmul")
#: For each of prelit's targets, ISPC's for one and for two registers.
TARGETS = {
    "cpu:x86-64-v4": ("avx512skx-i32x16", "avx512skx-i16x32"),
    "cpu:x86-64-v3": ("avx2-i32x8", "avx2-i32x16"),
    "cpu:x86-64-v2": ("sse4-i32x4", "sse4-i32x8"),
    "cpu:x86-64": ("sse2-i32x4", "sse2-i32x8"),
    "cpu:aarch64": ("neon-i32x4", "neon-i32x8"),
}


def is_installed():
    return bool(shutil.which("ispc") and shutil.which("cc"))


@cache
def library(real, target):
    name = "float" if real is np.float32 else "double"
    definitions = [f"-DREAL={name}"]
    for key, value in vars(problems).items():
        if key.isupper() and isinstance(value, int | float):
            text = value if isinstance(value, int) else f"((uniform {name}){value!r}d)"
            definitions.append(f"-D{key}={text}")
    options = ["-O2", "--pic", "--woff", "--opt=disable-fma", f"--target={target}", *definitions]
    with tempfile.TemporaryDirectory() as folder:
        source, stem = Path(__file__).with_name("kernels.ispc"), f"{folder}/kernels"
        subprocess.run(["ispc", *options, source, "-o", f"{stem}.o"], check=True)
        subprocess.run(["cc", "-shared", f"{stem}.o", "-o", f"{stem}.so", "-lm"], check=True)
        return ctypes.CDLL(f"{stem}.so")


def bind(name, arguments, real, target):
    pointers = [ctypes.c_void_p(each.ctypes.data) for each in arguments]
    return partial(getattr(library(real, target), name), *pointers, len(arguments[1]))
