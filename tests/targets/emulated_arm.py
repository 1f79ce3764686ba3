"""Run Debian's Python for AArch64 under qemu-user, with the prelit that this Python would import.

usage: python tests/targets/emulated_arm.py -m pytest packages/cpu/tests/test_conformance_cpu.py

That Python cannot start another, so tests of fresh processes do not work in it.
"""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from prelit_test_support import tools

PACKAGES = (
    "prelit",
    "prelit_cache",
    "prelit_abi",
    "prelit_compiler",
    "prelit_cpu",
    "prelit_llvm",
    "prelit_test_support",
)


def run(*arguments, first_on_path=(), variables=None, **options):
    python = tools.find("arm-python")
    ours = [Path(find_spec(name).origin).parent.parent for name in PACKAGES]
    path = [*first_on_path, tools.find("arm-numpy").parents[1], *ours]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, path)),
        "OPENBLAS_NUM_THREADS": "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",  # this Python's plugins may be for x86-64
        **(variables or {}),
    }
    environment.pop("PYTHONPYCACHEPREFIX", None)  # it would hide the bytecode that is installed
    # The oldest common core, so that an instruction beyond the target's baseline ends the run.
    qemu = [tools.find("qemu-aarch64"), "-cpu", "cortex-a53", "-L", python.parents[2]]
    return subprocess.run([*qemu, python, *arguments], env=environment, **options)


if __name__ == "__main__":
    sys.exit(run(*sys.argv[1:]).returncode)
