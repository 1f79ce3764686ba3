"""What the builder writes is valid IR, and computes what it says."""

import math
import struct
from ctypes import c_double, c_float, c_int64, c_void_p

import pytest

from prelit_llvm import builder
from prelit_llvm.builder import FunctionBuilder, Module, constant


def integer_function(parameters=1):
    return FunctionBuilder(Module(), "f", "i64", ["i64"] * parameters)


@pytest.mark.parametrize(
    ("type_", "element", "lanes", "bits", "suffix"),
    [
        ("i1", "i1", None, 1, "i1"),
        ("double", "double", None, 64, "f64"),
        ("<16 x float>", "float", 16, 512, "v16f32"),
        ("<4 x ptr>", "ptr", 4, 256, "v4p0"),
    ],
)
def test_types_are_taken_apart_and_put_together(type_, element, lanes, bits, suffix):
    assert (builder.element_of(type_), builder.lanes_of(type_)) == (element, lanes)
    assert (builder.bits_of(type_), builder.mangled(type_)) == (bits, suffix)
    assert builder.vector_of(element, lanes) == type_


@pytest.mark.parametrize(
    ("type_", "number", "text"),
    [
        ("i8", 255, "i8 -1"),
        ("i8", 128, "i8 -128"),
        ("i64", 2**64 + 5, "i64 5"),
        ("ptr", 0, "ptr null"),
        ("<4 x i16>", 65535, "<4 x i16> splat (i16 -1)"),
    ],
)
def test_integer_constants_wrap_to_their_width(type_, number, text):
    assert str(constant(type_, number)) == text


@pytest.mark.parametrize(("type_", "ctype"), [("float", c_float), ("double", c_double)])
@pytest.mark.parametrize("number", [-0.0, 1.5, 2.0**-149, -math.inf, math.nan])
def test_float_constants_keep_their_bits(native, type_, ctype, number):
    b = FunctionBuilder(Module(), "f", type_, [])
    b.terminate(f"ret {constant(type_, number)}")
    assert struct.pack("d", native(b.module, ctype)()) == struct.pack("d", number)


def test_counted_loop_with_a_condition(native):
    b = integer_function(2)
    total = b.variable("i64")
    b.store(constant("i64", 0), total)
    with b.count(*b.parameters, step=3) as n, b.when(b.compare("ne", b.binary("and", n, 1), 0)):
        b.store(b.binary("add", b.load("i64", total), n), total)
    b.terminate(f"ret {b.load('i64', total)}")
    f = native(b.module, c_int64, c_int64, c_int64)
    for start, stop in [(0, 20), (-7, 8), (5, 5), (9, 1)]:
        assert f(start, stop) == sum(n for n in range(start, stop, 3) if n & 1)


def test_choose_merges_branches_that_have_blocks_of_their_own(native):
    b = integer_function()
    (x,) = b.parameters

    def rare():
        return b.choose(b.compare("eq", x, 0), lambda: constant("i64", 99), lambda: x)

    result = b.choose(b.compare("sgt", x, 0), lambda: b.binary("mul", x, 2), rare)
    b.terminate(f"ret {result}")
    assert list(map(native(b.module, c_int64, c_int64), (4, 0, -3))) == [8, 99, -3]


def test_switch_reaches_each_case_and_the_default(native):
    b = integer_function()
    blocks = {n: b.new_block("case") for n in (1, 2, 7)}
    default = b.new_block("default")
    b.switch(b.parameters[0], default, blocks)
    for n, block in [*blocks.items(), (-1, default)]:
        b.start(block)
        b.terminate(f"ret i64 {n * 10}")
    assert list(map(native(b.module, c_int64, c_int64), (1, 2, 7, 3))) == [10, 20, 70, -10]


def test_return_inside_a_condition_is_not_overwritten(native):
    b = integer_function()
    with b.when(b.compare("slt", b.parameters[0], 0), likely=False):
        b.terminate("ret i64 -1")
    b.terminate("ret i64 1")
    assert list(map(native(b.module, c_int64, c_int64), (-5, 5))) == [-1, 1]


def test_variable_made_in_a_loop_is_allocated_once():
    b = integer_function()
    with b.count(constant("i64", 0), b.parameters[0]):
        place = b.variable("i8")
    assert f"{place.text} = alloca i8" in b.entry.instructions


def test_vectors_are_loaded_combined_and_stored(native):
    b = FunctionBuilder(Module(), "f", "double", ["ptr", "double"])
    pointer, scale = b.offset(b.parameters[0], 8), b.parameters[1]
    scaled = b.binary("fmul", b.load("<4 x double>", pointer, 8), b.splat(scale, 4))
    result = b.select(b.compare("ogt", scaled, 0.0), b.intrinsic("sqrt", scaled), -1.0)
    b.store(result, pointer, 8)
    b.terminate(f"ret {b.extract(result, constant('i64', 2))}")
    data = (c_double * 6)(7, 2, -8, 18, 32, 7)
    assert native(b.module, c_double, c_void_p, c_double)(data, 2.0) == 6.0
    assert list(data) == [7, 2, -1, 6, 8, 7]


def test_function_called_before_it_is_defined_is_not_also_declared(native):
    b = integer_function()
    b.terminate(f"ret {b.call('i64', 'g', b.call('i64', 'g', b.parameters[0]))}")
    g = FunctionBuilder(b.module, "g", "i64", ["i64"])
    g.terminate(f"ret {g.binary('mul', g.parameters[0], 3)}")
    assert native(b.module, c_int64, c_int64)(2) == 18
