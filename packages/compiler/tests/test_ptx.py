"""The shape of the PTX. packages/cuda runs it."""

import re
from types import SimpleNamespace

import numpy as np
import pytest

from prelit_abi.artefact import CompileJob
from prelit_abi.errors import CompileError
from prelit_abi.language import (
    atomic_add,
    atomic_max,
    barrier,
    global_index,
    local_array,
    local_index,
    subgroup_ballot,
    subgroup_sum,
)
from prelit_compiler.driver import Compilation
from prelit_compiler.targets.gpu.ptx.architectures import CAPABILITIES
from prelit_compiler.targets.gpu.ptx.target import PTXTarget

X, U = np.zeros(8, np.float32), np.zeros((8, 8), np.float32)


def ptx_of(function, *values, rank=1, variant="sm_90", **options):
    names = function.__code__.co_varnames[: len(values)]
    call = SimpleNamespace(function=function, names=names, values=values)
    compilation = Compilation(call, CompileJob.of(rank=rank, **options), PTXTarget(variant), ())
    return compilation.finish().binary.content.decode()


def instructions(ptx, *names):
    """The instructions that start with these words, with their modifiers."""
    return re.findall(rf"^\t((?:{'|'.join(names)})\b\S*)", ptx, re.MULTILINE)


def accesses(ptx):
    return sorted(each for each in instructions(ptx, "ld", "st") if ".param." not in each)


def saxpy(y, a, x):
    i = global_index()
    y[i] = a * x[i] + y[i]


def stencil(out, u):
    i, j = global_index()
    out[i + 1, j + 1] = u[i, j + 1] + u[i + 2, j + 1] + u[i + 1, j] + u[i + 1, j + 2]


@pytest.mark.parametrize(
    ("function", "values", "rank", "loads"), [(saxpy, (X, 2.0, X), 1, 2), (stencil, (U, U), 2, 4)]
)
def test_arguments_are_read_in_place_and_arrays_as_global(function, values, rank, loads):
    ptx = ptx_of(function, *values, rank=rank, boundscheck=False)
    assert accesses(ptx) == ["ld.global.b32"] * loads + ["st.global.b32"]
    for text in (ptx, ptx_of(function, *values, rank=rank)):
        assert ".local" not in text
        assert instructions(text, "cvta", "call", "div", "rem", "trap") == []


def test_only_fastmath_fuses():
    # Without .rn, ptxas would be free to fuse them.
    strict, fast = (ptx_of(saxpy, X, 2.0, X, fastmath=each) for each in (False, True))
    assert re.findall(r"\S+\.f32", strict)[-2:] == ["mul.rn.f32", "add.rn.f32"]
    assert instructions(fast, "fma") == ["fma.rn.f32"]


@pytest.mark.parametrize("fastmath", [False, True])
def test_quotients_and_roots_are_exact_and_keep_subnormals(fastmath):
    def function(x):
        x[0] = np.sqrt(x[1]) / x[2] + np.sin(x[3]) + np.exp(x[4])

    ptx = ptx_of(function, X, fastmath=fastmath)
    assert {"sqrt.rn.f32", "div.rn.f32"} <= set(instructions(ptx, "sqrt", "div"))
    assert not re.search(r"approx|\.ftz|\.extern \.func", ptx)


def test_local_arrays_are_shared_memory():
    def mirror(x):
        shared = local_array(8, np.float32)
        shared[local_index()] = x[global_index()]
        barrier()
        x[global_index()] = shared[7 - local_index()]

    ptx = ptx_of(mirror, X, boundscheck=False)
    usual = ["ld.global.b32", "ld.shared.b32", "st.global.b32", "st.shared.b32"]
    # A group that leaves some elements unwritten zeroes them first, and waits for that too.
    assert accesses(ptx) == [*usual, "st.shared.b64"]
    assert instructions(ptx, "bar") == ["bar.sync"] * 2


@pytest.mark.parametrize(
    ("function", "dtype", "expected"),
    [
        (atomic_add, np.int32, ["add.u32"]),
        (atomic_add, np.float64, ["add.f64"]),
        (atomic_add, np.float32, ["add.f32", "cas.b32"]),  # the second is for tiny terms
        (atomic_max, np.int64, ["max.s64"]),
        (atomic_max, np.uint32, ["max.u32"]),
    ],
)
def test_atomics_are_instructions(function, dtype, expected):
    def update(x, atomic):
        atomic(x, 0, x[1])

    ptx = ptx_of(update, X.astype(dtype), function, boundscheck=False)
    assert sorted(each.split(".global.")[1] for each in instructions(ptx, "atom")) == expected
    assert instructions(ptx, "fence", "membar") == []


def test_subgroups_are_warps():
    def total(x):
        x[global_index()] = subgroup_sum(x[global_index()]) + subgroup_ballot(x[0] > 0)

    ptx = ptx_of(total, X, boundscheck=False)
    assert instructions(ptx, "shfl") == ["shfl.sync.idx.b32"] * 5
    assert instructions(ptx, "vote") == ["vote.sync.ballot.b32"]
    assert instructions(ptx, "bar") == []


@pytest.mark.parametrize("capability", CAPABILITIES)
def test_llvm_knows_every_target(capability):
    assert f".target sm_{capability}\n" in ptx_of(saxpy, X, 2.0, X, variant=f"sm_{capability}")


def test_plain_cuda_is_the_oldest_and_others_are_refused():
    assert PTXTarget(None).name == "cuda:sm_70"
    with pytest.raises(ValueError, match="no CUDA target 'sm_35'; choose from sm_70, "):
        PTXTarget("sm_35")


@pytest.mark.parametrize(
    "instruction",
    ["call float @llvm.sin.f32(float %x)", "frem float %x, %x"],
)
def test_what_would_end_the_process_or_be_wrong_is_refused(instruction):
    llvm = f"""
        declare float @llvm.sin.f32(float)
        define ptx_kernel void @kernel(ptr %out, float %x) {{
          %y = {instruction}
          store float %y, ptr %out
          ret void
        }}"""
    with pytest.raises(CompileError, match="cuda:sm_70"):
        PTXTarget(None).optimise(llvm)
