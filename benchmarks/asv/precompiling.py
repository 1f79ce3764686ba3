"""Compile ahead of time: whole packages, one target after another, and through deep stacks."""

import operator
import shutil
import subprocess
import sys

import prelit
from benchmarks.support.paths import MATRIX_PROJECT, ROOT
from prelit.dispatch.call import Call
from prelit_abi.artefact import CompileJob
from prelit_cache.images import IMAGE_FILE
from prelit_cache.methods import MethodTable
from prelit_compiler.driver import Compilation
from prelit_compiler.targets.cpu.target import CPUTarget

from .common import TARGETS, Once, fresh_library, unit

PACKAGES = {
    "smoothing": ROOT / "examples/smoothing/src/smoothing",
    "library": MATRIX_PROJECT / "library",
}


def count_inferred(action, *arguments):
    before = prelit.stats().inferred
    action(*arguments)
    return prelit.stats().inferred - before


class Package(Once):
    """The whole of `prelit precompile`, as its user waits for it."""

    params = (tuple(PACKAGES), TARGETS)
    param_names = ("package", "target")
    repeat = 3

    def setup(self, package, _):
        super().setup()
        without_image = shutil.ignore_patterns("__prelit__")
        self.package = shutil.copytree(
            PACKAGES[package], self.folder / package, ignore=without_image
        )

    def time_precompile(self, _, target):
        command = "precompile", self.package, "--target", target
        subprocess.run(
            [sys.executable, "-m", "prelit_harness", *command],
            check=True,
            stdout=subprocess.DEVNULL,
        )

    @unit("bytes")
    def track_image_size(self, package, target):
        self.time_precompile(package, target)
        return (self.package / IMAGE_FILE).stat().st_size


def compile_library(library, target):
    for kernel, arguments in library.items():
        assert kernel.compile(*arguments, ndrange=8, target=target).binary


class SecondTarget(Once):
    params = (("nothing", "cpu:x86-64-v2", "opencl"), TARGETS)
    param_names = ("after", "target")

    def setup(self, first, target):
        super().setup()
        self.library = fresh_library()
        if first != "nothing":
            compile_library(self.library, first)
        compile_library(fresh_library(), target)  # imports the target

    def time_compile(self, _, target):
        compile_library(self.library, target)

    @unit("functions")
    def track_count_inferred(self, _, target):
        return count_inferred(compile_library, self.library, target)


class Overlaid(CPUTarget):
    """Each overlay knows the operators that the kernels use, but for another class."""

    def __init__(self, overlays):
        super().__init__("x86-64-v3")
        self.overlays = [MethodTable(f"overlay {depth}") for depth in range(overlays)]
        for table in self.overlays:
            for function in (operator.add, operator.mul, operator.getitem, operator.setitem):
                table.add(function, (Overlaid,), None, variadic=True)

    def method_tables(self):
        return self.overlays


class TableStack(Once):
    """The tables lie above the two built-in ones."""

    params = (1, 2, 3, 4, 5, 6, 7, 8)
    param_names = ("tables",)

    def setup(self, tables):
        super().setup()
        self.target, self.library = Overlaid(tables), fresh_library()
        self.time_compile(tables)  # imports the compiler
        self.library = fresh_library()

    def time_compile(self, _):
        for kernel, arguments in self.library.items():
            Compilation(
                Call(kernel, arguments, {}, 8), CompileJob.of(rank=1), self.target, ()
            ).finish()

    @unit("functions")
    def track_count_inferred(self, tables):
        return count_inferred(self.time_compile, tables)
