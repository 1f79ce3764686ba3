"""The compiler's output does not depend on the hash seed or on where the source lies."""

import os
import subprocess
import sys

SCRIPT = """
from types import SimpleNamespace
import numpy as np
from prelit_compiler.ir.printer import format_function
from prelit_abi.language import barrier, global_index
from prelit_compiler.driver import Compilation
from prelit_abi.artefact import CompileJob
from prelit_compiler.targets.cpu.target import CPUTarget

def kernel(x, n):
    i = global_index()
    alpha, beta, gamma, delta = 0, 1.0, x[i], i
    mix = lambda: alpha + beta * gamma - delta
    for k in range(n):
        if x[k] > gamma:
            alpha, beta, delta = beta, gamma, delta + 1
        barrier()
        gamma += sum(value * alpha + beta for value in x[:delta])
    x[i] = mix()

call = SimpleNamespace(function=kernel, names=["x", "n"], values=[np.zeros(1, "f4"), 1])
result = Compilation(call, CompileJob.of(rank=1), CPUTarget("x86-64-v3"), [])
print(format_function(result.typed), result.program.text(), result.finish())
"""


def test_ir_edges_and_code_are_the_same_in_every_process(tmp_path):
    outputs = []
    for seed in range(3):
        script = tmp_path / f"script{seed}.py"
        script.write_text("\n" * seed + SCRIPT)
        environment = os.environ | {"PYTHONHASHSEED": str(seed)}
        outputs.append(subprocess.check_output([sys.executable, script], env=environment))
    assert b"Specialisation(" in outputs[0]
    assert outputs[0] == outputs[1] == outputs[2]
