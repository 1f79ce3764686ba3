"""Linked images run on the host, and what cannot be in one is refused."""

import ctypes
import math
from ctypes import CFUNCTYPE, c_double, c_int64

import pytest

from prelit_llvm.linker import LinkError, link
from prelit_llvm.machine import TargetModule

SINE = """
declare double @sin(double)
define dso_local double @f(double %x) nounwind "no-builtins" {
  %scaled = fmul double %x, 1.25
  %y = call double @sin(double %scaled)
  %z = fadd double %y, 3.375
  ret double %z
}
define dso_local double @tail(double %x) nounwind "no-builtins" {
  %y = tail call double @sin(double %x)
  ret double %y
}
"""
UNARY = CFUNCTYPE(c_double, c_double)


@pytest.mark.parametrize("effort", [0, 2])
def test_image_with_constants_and_a_library_call_runs_anywhere(host_program, load_image, effort):
    linked = link(host_program(SINE, effort=effort).object_code())
    assert [name for name, _ in linked.slots] == ["sin"]
    for addresses in (load_image(linked), load_image(linked)):
        assert set(addresses) == {"f", "tail"}
        assert UNARY(addresses["f"])(2.0) == math.sin(2.5) + 3.375
        assert UNARY(addresses["tail"])(2.0) == math.sin(2.0)


def test_slot_alone_decides_what_is_called(host_program, load_image):
    linked = link(host_program(SINE).object_code())
    negate = UNARY(lambda x: -x)
    assert UNARY(load_image(linked, sin=negate)["f"])(2.0) == 0.875


def test_outside_variable_is_read_through_its_slot(host_program, load_image):
    text = """
    @outside = external global i64
    define dso_local i64 @f() nounwind {
      %x = load i64, ptr @outside
      ret i64 %x
    }"""
    variable = c_int64(1234)
    linked = link(host_program(text).object_code())
    assert CFUNCTYPE(c_int64)(load_image(linked, outside=ctypes.pointer(variable))["f"])() == 1234


def test_vector_pool_is_aligned_after_an_odd_sized_table(native):
    text = """
    @odd = internal constant [3 x i8] c"abc"
    define dso_local i64 @f(ptr %p, i64 %n) nounwind {
      %x = load <2 x double>, ptr %p, align 8
      %y = fmul <2 x double> %x, <double 1.5, double -2.5>
      store <2 x double> %y, ptr %p, align 8
      %place = getelementptr i8, ptr @odd, i64 %n
      %letter = load i8, ptr %place
      %result = zext i8 %letter to i64
      ret i64 %result
    }"""
    data = (c_double * 2)(2, 4)
    assert native(text, c_int64, ctypes.c_void_p, c_int64)(data, 2) == ord("c")
    assert list(data) == [3, -10]


def test_jump_table_reaches_every_case(native):
    operations = ["add", "sub", "mul", "xor", "shl", "or", "and"]
    arms = " ".join(f"i64 {n}, label %{name}" for n, name in enumerate(operations))
    cases = "".join(f"{x}:\n%r{x} = {x} i64 %x, 3\nret i64 %r{x}\n" for x in operations)
    text = f"""define dso_local i64 @f(i64 %n, i64 %x) nounwind {{
      switch i64 %n, label %other [{arms}]
      {cases} other: ret i64 -1
    }}"""
    f = native(text, c_int64, c_int64, c_int64)
    assert [f(n, 10) for n in range(8)] == [13, 7, 30, 9, 80, 11, 2, -1]


@pytest.mark.parametrize(
    ("text", "architecture", "cpu", "message"),
    [
        ("@counter = dso_local global i64 1", "x86_64", "x86-64", "writable data"),
        ("@counter = dso_local global i64 0", "aarch64", "generic", "writable data"),
        (
            "@shared = constant i64 1\ndefine ptr @f() nounwind { ret ptr @shared }",
            "x86_64",
            "x86-64",
            "shared is reached through a table; make it dso_local",
        ),
        (
            "@own = external thread_local global i64\ndefine ptr @f() nounwind { ret ptr @own }",
            "x86_64",
            "x86-64",
            r"x86-64 relocation \d+ is not supported",
        ),
        (
            "@own = external thread_local global i64\ndefine ptr @f() nounwind { ret ptr @own }",
            "aarch64",
            "generic",
            r"AArch64 relocation \d+ is not supported",
        ),
        (SINE, "riscv64", "generic-rv64", "ELF machine 243 is not supported"),
    ],
    ids=["data", "zeroed", "preemptible", "x86-tls", "arm-tls", "machine"],
)
def test_what_a_flat_image_cannot_hold_is_refused(text, architecture, cpu, message):
    object_code = TargetModule(text, f"{architecture}-unknown-linux-gnu", cpu).object_code()
    with pytest.raises(LinkError, match=message):
        link(object_code)
