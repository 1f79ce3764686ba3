"""Reading relocatable objects."""

import pytest

from prelit_llvm import elf
from prelit_llvm.machine import TargetModule

TEXT = """
@table = internal constant [4 x i8] c"\\01\\02\\03\\04", align 32
declare void @outside(ptr)
define dso_local void @f() nounwind {
  call void @outside(ptr @table)
  ret void
}
"""


def read(text, architecture="x86_64", cpu="x86-64"):
    return elf.read_object(
        TargetModule(text, f"{architecture}-unknown-linux-gnu", cpu).object_code()
    )


@pytest.mark.parametrize(
    ("architecture", "cpu", "machine"),
    [("x86_64", "x86-64", elf.X86_64), ("aarch64", "generic", elf.AARCH64)],
)
def test_object_has_its_sections_symbols_and_relocations(architecture, cpu, machine):
    source = read(TEXT, architecture, cpu)
    symbols = {symbol.name: symbol for symbol in source.symbols}
    assert source.machine == machine
    assert set(source.sections) == {symbols["f"].section, symbols["table"].section}
    assert source.sections[symbols["table"].section] == (b"\1\2\3\4", 32, False)
    assert (symbols["f"].exported, symbols["table"].exported) == (True, False)
    assert {each.section for each in source.relocations} == {symbols["f"].section}
    assert {each.symbol.section for each in source.relocations} == {0, symbols["table"].section}
    assert [each.symbol.name for each in source.relocations if not each.symbol.section] == [
        "outside"
    ]


def test_variable_lies_in_a_writable_section():
    (section,) = read("@counter = dso_local global i16 258").sections.values()
    assert (section.data, section.writable) == (b"\2\1", True)


@pytest.mark.parametrize(
    "data", [b"", b"\xcf\xfa\xed\xfe" + bytes(99), b"\x7fELF\1\1" + bytes(99), b"\x7fELF\2\2"]
)
def test_other_formats_are_refused(data):
    with pytest.raises(ValueError, match="not a little-endian 64-bit ELF object"):
        elf.read_object(data)
