"""What replacing `math` operations with routines does to a compile."""

import ast
import math
import runpy
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import prelit
import prelit_compiler.library
from prelit_abi.artefact import CompileJob
from prelit_compiler import limits
from prelit_compiler.driver import Compilation
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import KernelIR, walk
from prelit_compiler.ir.scalars import FLOAT32, FLOAT64
from prelit_compiler.library import lookup as routines
from prelit_compiler.library.math import elementary
from prelit_compiler.library.math import functions as mathematics
from prelit_compiler.library.scalars import arithmetic
from prelit_compiler.library.scalars.complex_routines import from_library
from prelit_compiler.targets.arithmetic import INTRINSICS
from prelit_compiler.targets.cpu.machines import MACHINES, ROUTINES
from prelit_compiler.transforms.inline import inline_calls
from prelit_compiler.types.numbers import NUMBERS
from prelit_cpu import runnable_machines

from .math_table import assert_same_bits
from .without_math import BACKEND, WithoutMath, evaluate


def compiled(function, target, dtype=np.float32, **options):
    def kernel(a):
        i = prelit.global_index()
        a[i] = function(a[i])

    call = SimpleNamespace(function=kernel, names=["a"], values=[np.zeros(1, dtype)])
    return Compilation(call, CompileJob.of(rank=1, **options), target, ())


def operations(compilation):
    return list(walk([*compilation.kernel.prologue, *compilation.kernel.body]))


def library_calls(compilation):
    names = {each.attribute for each in operations(compilation) if each.opcode is op.MATH}
    return names - set(INTRINSICS)


def test_every_function_that_the_library_can_emit_has_a_routine():
    rules = [rule for each in arithmetic.RULES.values() for rule in each.values()]
    rules += [rule for _, rule in mathematics._REAL.values()]
    names = {x.args[0] if getattr(x, "func", None) is from_library else x for x in rules}
    for file in Path(prelit_compiler.library.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "intrinsic":
                names.add(getattr(node.args[0], "value", None))
    names = {name.partition(".")[0] for name in names if isinstance(name, str)}
    assert names - {*op.OPCODES, arithmetic.SAME, *INTRINSICS} == set(routines.MODULES)


@pytest.mark.parametrize("name", routines.MODULES)
def test_a_float32_routine_has_no_wider_float_and_cannot_fail(name):
    module = import_module(f"{elementary.__name__}.{routines.MODULES[name]}")
    operands = [FLOAT32] * getattr(module, name).__code__.co_argcount
    if name == "ldexp":
        operands[1] = NUMBERS["int32"].scalar
    routine, inlined = routines.typed_routine(name, *operands), KernelIR(name)
    inlined.body, inlined.end = routine.body, routine.end
    inline_calls(inlined, {}, lambda _: True)
    body = list(walk([*inlined.prologue, *inlined.body]))
    computed = [each for each in body if each.result]
    types = {x.type for each in computed for x in (each.result, *each.operands)}
    assert {scalar for scalar in types if scalar.kind == "f"} == {FLOAT32}
    assert not [each for each in body if each.opcode.can_fail]


def test_only_what_the_target_lacks_is_replaced_inside_routines_too():
    def function(x):
        return math.asinh(x) + math.sin(x) + math.exp(x)

    assert library_calls(compiled(function, WithoutMath())) == set()
    assert library_calls(compiled(function, WithoutMath(["exp", "log1p"]))) == {"exp", "log1p"}


@pytest.mark.parametrize("width", [FLOAT32, FLOAT64])
def test_weak_floats_use_the_routine_of_the_targets_width(width):
    compilation = compiled(lambda x: math.exp(float(x)), WithoutMath(weak_float=width))
    fused = [each for each in operations(compilation) if each.attribute == "fma"]
    assert {each.result.type for each in fused} == {width}


def test_equal_calls_and_both_parts_of_a_complex_result_share_one_copy():
    def loops(function, dtype):
        return [each.opcode for each in operations(compiled(function, WithoutMath(), dtype))].count(
            op.LOOP
        )

    assert loops(lambda x: math.sin(x) * math.sin(x), np.float32) == 1
    assert loops(lambda z: np.exp(z), np.complex128) == 2  # the sine's and the cosine's


def test_routines_add_no_edges_and_no_events_and_are_inferred_once():
    def function(x):
        return math.lgamma(x)

    plain = compiled(function, WithoutMath(["lgamma"]))
    routines._infer.cache_clear()
    before = len(prelit.events())
    for _ in range(2):
        assert compiled(function, WithoutMath()).graph.edges == plain.graph.edges
    assert [each.name for each in prelit.events()[before:]] == ["kernel", "kernel"]
    assert routines._infer.cache_info().misses == 1


@pytest.mark.skipif(not MACHINES[runnable_machines()[0]].has_fma, reason="needs fused multiply-add")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_cpu_calls_the_routines_that_are_measured_against_mpmath(dtype):
    """Those measurements are of inlined routines. The CPU's own must give the same bits."""
    binary = math.pow, math.hypot, math.atan2
    unary = tuple(getattr(math, name) for name in sorted(ROUTINES - {x.__name__ for x in binary}))

    @prelit.kernel
    def apply_all(out, x, y):
        i = prelit.global_index()
        for row, function in enumerate(unary):
            out[row, i] = function(x[i])
        for row, function in enumerate(binary, len(unary)):
            out[row, i] = function(x[i], y[i])

    random, size = np.random.default_rng(0), np.dtype(dtype).itemsize
    special = [0.0, -0.0, np.inf, -np.inf, np.nan, np.finfo(dtype).smallest_subnormal]
    anything = np.frombuffer(random.bytes(500 * size), dtype)
    x = np.concatenate([anything, random.normal(0, 3, 500), special], dtype=dtype)
    own, inlined = np.zeros((2, len(ROUTINES), len(x)), dtype)
    for out, backend in (own, "cpu"), (inlined, BACKEND):
        apply_all(out, x, np.roll(x, 3), ndrange=len(x), backend=backend)
    assert_same_bits(own, inlined)


def test_an_error_keeps_its_callers_when_routines_are_inlined():
    def pick(x):
        return x[9]

    @prelit.kernel
    def kernel(x):
        x[0] = math.exp(pick(x))

    with pytest.raises(IndexError, match=r"(?s)in kernel.*in pick"):
        kernel(np.zeros(1), ndrange=1, backend=BACKEND)


def test_fastmath_still_applies_to_the_users_own_arithmetic():
    compilation = compiled(lambda x: math.exp(x) * x, WithoutMath(), fastmath=True)
    assert compilation._lowered.llvm.count("reassoc") == 2  # once in each version of the body


@pytest.mark.parametrize("backend", [BACKEND, "cpu"], ids=["inlined", "called"])
def test_uniform_and_conditional_calls_give_what_the_interpreter_gives(backend):
    @prelit.kernel
    def kernel(out, x, scale):
        i = prelit.global_index()
        shared = prelit.local_array(int(math.log2(scale)), np.float64)
        shared[prelit.local_index()] = math.cos(x[i]) if i % 2 else math.sin(scale)
        for _ in range(int(math.fmod(scale, 7.0))):
            prelit.barrier()
            out[i] += shared[7 - prelit.local_index()] * math.cos(x[i]) + math.sin(scale)

    x, actual, expected = np.geomspace(1, 1e30, 32), np.zeros(32), np.zeros(32)
    kernel(actual, x, 256.0, ndrange=32, workgroup=8, backend=backend)
    kernel(expected, x, 256.0, ndrange=32, workgroup=8, backend="interpreter")
    assert expected.all()
    np.testing.assert_allclose(actual, expected, rtol=1e-14)


def test_too_many_inlined_routines_are_refused(monkeypatch):
    def function(x):
        for _ in prelit.unroll(range(100)):
            x = math.sin(x)
        return x

    monkeypatch.setattr(limits, "OPERATIONS", 5000)
    with pytest.raises(prelit.CompileError, match="mathematical functions inlined") as error:
        evaluate(function, np.zeros(1))
    assert "x = math.sin(x)" in str(error.value)


SCRIPT = """
import math, operator, sys
import numpy as np, prelit
from without_math import evaluate

def loaded():
    return {name.split(".")[-1] for name in sys.modules if ".library.math.elementary." in name}

for function in (operator.mul, operator.add, operator.sub):
    prelit.overload(function, np.float32, np.float32)(lambda a, b: a)
prelit.overload(math.log1p, np.float32)(lambda a: a)
x = np.full(1, 0.5, np.float32)
evaluate(math.lgamma, x, backend="cpu")
evaluate(math.sqrt, x)
assert not loaded()
assert abs(evaluate(math.asinh, x)[0] - math.asinh(0.5)) < 1e-7
assert "hyperbolic" in loaded() and "circular" not in loaded()
"""


def test_routines_are_imported_when_needed_and_never_see_overloads(tmp_path, monkeypatch):
    monkeypatch.setenv("PRELIT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=":")
    (tmp_path / "main.py").write_text(SCRIPT)
    subprocess.run([sys.executable, tmp_path / "main.py"], check=True)


def test_the_coefficients_are_what_their_generator_gives():
    generator = runpy.run_path(str(Path(__file__).parents[2] / "ci" / "coefficients.py"))
    assert generator["OUTPUT"].read_text() == generator["source"]()


def test_a_shape_that_comes_out_of_a_routines_loop_is_refused():
    @prelit.kernel
    def kernel(out, n):
        out[0] = len(prelit.local_array(int(math.gamma(n)), np.float64))

    with pytest.raises(prelit.CompileError, match="shape"):
        kernel(np.zeros(1), 4.0, ndrange=1, backend=BACKEND)
