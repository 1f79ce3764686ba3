"""LLVM 14's own view of bitcode."""

import subprocess

from prelit_test_support import tools


def through_llvm_14(bitcode):
    """Verify the bitcode, and return it as text."""
    # opt refuses a triple that it has no code generator for, such as AIR's.
    for name, *options in (
        ["opt-14", "-mtriple=unknown", "-verify", "-o=/dev/null"],
        ["llvm-dis-14"],
    ):
        result = subprocess.run([tools.find(name), *options], input=bitcode, capture_output=True)
        assert (result.returncode, result.stderr.decode()) == (0, "")
    return result.stdout.decode()
