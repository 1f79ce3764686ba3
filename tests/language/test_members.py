"""What kernels refuse of IntEnum and IntFlag members, and when a member causes a compile."""

import enum

import numpy as np
import pytest

import prelit
from prelit_test_support.kernel_text import define


def test_an_argument_is_data_and_a_captured_member_is_never_stale():
    Level, Other = enum.IntEnum("Level", "A B"), enum.IntEnum("Other", {"A": 7})
    captured = Level.A
    add = prelit.function(lambda given: (given + captured, given))
    assert add(Level.A) == (2, 1)
    compiled = prelit.stats().compiled
    assert add(Level.B) == (3, 2)
    assert prelit.stats().compiled == compiled
    captured = Level.B
    assert add(Level.B) == (4, 2)
    assert add(Other.A)[1] is Other.A
    captured = Other.A
    assert add(Other.A) == (14, 7)


def test_members_print_as_in_python(capsys):
    Access = enum.IntFlag("Access", "READ WRITE")

    def show(given):
        print(given, (given | Access.WRITE,), f"{given:03d} {~given!r}")

    show(Access.READ)
    prelit.function(show)(Access.READ)
    expected, printed = capsys.readouterr().out.splitlines()
    assert printed == expected


def test_an_operator_that_the_class_gains_is_refused():
    Level = enum.IntEnum("Level", "A B")
    add = prelit.function(lambda given: given + 1)
    assert add(Level.A) == 2
    Level.__add__ = lambda self, other: 50
    assert add(Level.A, backend="interpreter") == 50
    with pytest.raises(prelit.CompileError, match="Level has its own `__add__`"):
        add(Level.A)


class Labelled(enum.IntEnum):
    def __new__(cls, number, label):
        member = int.__new__(cls, number)
        member._value_ = label
        return member

    A = 1, "a"


Strict = enum.IntFlag("Strict", "A B", boundary=enum.STRICT)
Access = enum.IntFlag("Access", "READ WRITE")
CLASSES = {cls.__name__: cls for cls in (Labelled, Strict, Access)}


@pytest.mark.parametrize(
    ("text", "error", "problem"),
    [
        ("Labelled.A.value", prelit.CompileError, "a reference can only"),
        ("Strict.A | 4", prelit.CompileError, "its own rule for bits"),
        ("Access.READ if objects.size else 0", prelit.CompileError, "take the member's .value"),
        ("Access.READ.name", prelit.CompileError, "only a member's .value"),
        ("Access.READ | -100", ValueError, "bits that Access lacks"),
        ("objects[0] is Access.READ | Access.WRITE", ValueError, "no identity"),
    ],
)
def test_what_a_kernel_cannot_answer_as_python_does_is_an_error(text, error, problem):
    names = define(f"@function\ndef f(objects): return {text}", **CLASSES)
    with pytest.raises(error, match=problem):
        names["f"](np.array([Access(3)], object))
