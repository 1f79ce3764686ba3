"""AArch64 relocations, checked on any host by decoding the patched instructions."""

import struct

import pytest

from prelit_llvm.linker import link
from prelit_llvm.machine import TargetModule


def linked(text):
    linked = link(TargetModule(text, "aarch64-unknown-linux-gnu", "generic").object_code())
    return linked.code, dict(linked.slots), dict(linked.exports)


def word_at(code, place):
    return struct.unpack_from("<I", code, place)[0]


def signed(number, bits):
    return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def find(code, start, mask, pattern):
    return next(n for n in range(start, len(code), 4) if word_at(code, n) & mask == pattern)


def addressed(code, start):
    """The offset that the first ADRP from `start`, and the ADD or LDR after it, work out."""
    place = find(code, start, 0x9F000000, 0x90000000)
    first, second = word_at(code, place), word_at(code, place + 4)
    page = (place >> 12) + signed((first >> 5 & 0x7FFFF) << 2 | first >> 29 & 3, 21)
    assert second >> 5 & 31 == first & 31
    if second & 0xFFC00000 == 0x91000000:
        scale = 0
    else:
        assert second & 0x3B000000 == 0x39000000
        scale = 4 if second & 0x04800000 == 0x04800000 else second >> 30
    return (page << 12) + ((second >> 10 & 0xFFF) << scale)


@pytest.mark.parametrize(("marker", "opcode"), [("notail", 0x94000000), ("tail", 0x14000000)])
def test_call_reaches_a_stub_that_jumps_through_the_slot(marker, opcode):
    code, slots, exports = linked(f"""
    declare void @outside()
    define dso_local void @f() nounwind {{
      {marker} call void @outside()
      ret void
    }}""")
    place = find(code, exports["f"], 0xFC000000, opcode)
    stub = place + 4 * signed(word_at(code, place), 26)
    load, jump = word_at(code, stub), word_at(code, stub + 4)
    assert load & 0xFF000000 == 0x58000000
    assert stub + 4 * signed(load >> 5, 19) == slots["outside"]
    assert jump == 0xD61F0000 | (load & 31) << 5


def test_call_to_an_earlier_function_branches_backwards():
    code, _, exports = linked("""
    define dso_local void @g() nounwind section ".text.first" { ret void }
    define dso_local void @f() nounwind section ".text.second" {
      notail call void @g()
      ret void
    }""")
    place = find(code, exports["f"], 0xFC000000, 0x94000000)
    assert place + 4 * signed(word_at(code, place), 26) == exports["g"] < place


@pytest.mark.parametrize("padding", [48, 4096 + 2000, 7 * 4096 + 4000])
@pytest.mark.parametrize("type_", ["i8", "i16", "i32", "i64", "<2 x i64>"])
def test_load_of_each_width_finds_its_constant_pages_away(type_, padding):
    code, _, exports = linked(f"""
    @padding = dso_local constant [{padding} x i8] zeroinitializer
    @value = internal constant [16 x i8] c"sixteen letters.", align 16
    define dso_local {type_} @f() nounwind {{
      %x = load volatile {type_}, ptr @value, align 16
      ret {type_} %x
    }}""")
    assert addressed(code, exports["f"]) == code.index(b"sixteen letters.") > padding


def test_address_of_a_constant_includes_its_addend():
    code, _, exports = linked("""
    @padding = dso_local constant [9001 x i8] zeroinitializer
    @value = internal constant [7 x i8] c"letters"
    define dso_local ptr @f() nounwind { ret ptr getelementptr (i8, ptr @value, i64 3) }""")
    assert addressed(code, exports["f"]) == code.index(b"ters")


def test_outside_variable_is_found_in_its_slot():
    code, slots, exports = linked("""
    @padding = dso_local constant [9001 x i8] zeroinitializer
    @outside = external global i64
    define dso_local ptr @f() nounwind { ret ptr @outside }""")
    assert addressed(code, exports["f"]) == slots["outside"]


def test_unwind_table_points_back_at_its_function():
    code, _, exports = linked("define dso_local i64 @f(i64 %x) uwtable { ret i64 %x }")
    common = code.index(b"zR\0") - 9
    start_field = common + 4 + word_at(code, common) + 8
    assert start_field + signed(word_at(code, start_field), 32) == exports["f"]
