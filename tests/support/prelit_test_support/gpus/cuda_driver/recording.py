"""Keep the LLVM IR of all PTX that is generated, where the test driver finds it.

This imports nothing of the compiler, so that a warm start stays one.
"""

import os
import sys
from importlib.machinery import PathFinder

_TARGET = "prelit_compiler.targets.gpu.ptx.target"


def start():
    if _TARGET in sys.modules:
        _record(sys.modules[_TARGET].PTXTarget)
    elif _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


def path_of(ptx):
    import hashlib

    folder = os.path.dirname(os.environ["PRELIT_CUDA_LIBRARY"])
    return os.path.join(folder, hashlib.sha256(ptx).hexdigest() + ".ll")


def _record(target):
    generate = target.generate
    if generate.__module__ == __name__:
        return

    def generate_and_record(self, program):
        binary = generate(self, program)
        # Not beside a real driver.
        if "prelit-executor-" in os.environ.get("PRELIT_CUDA_LIBRARY", ""):
            with open(path_of(binary.content), "w") as file:
                file.write(program.text())
        return binary

    target.generate = generate_and_record


class _Finder:
    @staticmethod
    def find_spec(name, path, target=None):
        if name != _TARGET:
            return None
        spec = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_and_record(module):
            execute(module)
            _record(module.PTXTarget)

        spec.loader.exec_module = execute_and_record
        return spec
