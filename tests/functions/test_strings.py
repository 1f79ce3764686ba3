"""Strings as run-time values, against plain Python."""

import enum
import itertools
from dataclasses import dataclass

import numpy as np
import pytest

import prelit

from .as_python import check, outcome

TEXTS = ["", "a", "Z", "7", " ", "abc", "abab", "Hello, World", "  a b\t\n", "ß", "naïve", "中文"]
TEXTS += ["a\0b", "\U0001f600 x", "\ud800a", "\udc00\ud800", "٣", "\x1c\u2003a\x85"]
PAIRS = list(itertools.product(TEXTS, repeat=2))
HUGE = 2**63 - 1


def test_comparisons():
    def compare(a, b):
        return a == b, a != b, a < b, a <= b, a > b, a >= b, a in b, bool(a), min(a, b), a + b

    check(compare, *PAIRS)


def test_comparisons_with_constants_and_other_values():
    def compare(a):
        rest = a[:]
        others = rest == 1, rest == None, rest != (1, 2), rest is None  # noqa: E711
        return others, rest == "a", "abc" < rest, rest in ("a", "abc"), rest in "aeiou7"

    check(compare, *TEXTS)


def test_indices_and_slices():
    check(lambda s, i: s[i], *itertools.product(TEXTS, (0, 1, -1, -3, 3, -HUGE)))
    bounds = -HUGE - 1, -20, -2, 0, 1, 3, 20, HUGE

    def cut(s, i, j, k):
        return s[i:j], s[i:], s[:j], s[i:j:k], s[::k], s[i::k], s[:j:k]

    check(lambda s, n: s[n or None : None if n > 1 else -1], ("abcd", 0), ("abcd", 1), ("abcd", 2))
    steps = -HUGE - 1, -2, -1, 0, 1, 3, HUGE
    check(cut, *itertools.product(("", "a", "Hello, \U0001f600"), bounds, bounds, steps))


def test_iteration_and_code_points():
    def walk(s):
        total, backwards = 0, ""
        for position, character in enumerate(s):
            total += position * ord(character) + ("a" <= character <= "z")
        for character in reversed(s):
            backwards += chr(ord(character))
        return total, backwards, len(s), sum(a == b for a, b in zip(s, backwards))

    check(walk, *TEXTS)
    check(lambda code: chr(code), 0, 127, 128, 0xD800, 0x10FFFF, 0x110000, -1, 2**40)
    check(lambda s: ord(s), *TEXTS)


def test_appending_changes_no_other_string():
    def grow(s, n):
        base = s + "-"
        first, second, shorter = base + "x", base + "y", base[:-1] + "z"
        for i in range(n):
            before, base = base, base + str(i)
            first = before + first[:2]
        return base, first, second, shorter, base + base

    check(grow, ("a", 0), ("é", 1), ("", 50))


def test_repeating():
    check(lambda s, n: (s * n, n * s), *itertools.product(("", "a", "xyé"), (-1, 0, 1, 2, 7)))
    check(lambda s, n: s * n, ("abc", HUGE), ("a", 2**61))


def test_constants_that_meet_become_strings():
    def sign(x):
        name = "zero"
        if x:
            name = "positive" if x > 0 else "negative"
        maybe = None if x == 2 else name
        return name, ("even", "odd")[x % 2], maybe, isinstance(name, str), type(name) is str

    check(sign, 0, 1, -2, 2)


def test_searching():
    def search(s, wanted, i, j):
        found = s.find(wanted), s.find(wanted, i, j), s.rfind(wanted, i, j), s.count(wanted, i, j)
        return found, s.startswith(wanted, i, j), s.endswith((wanted, "c"), None, j)

    bounds = -9, -2, 0, 1, 4, 5, HUGE
    texts, wanted = ("", "abab", "aaaa", "é中c"), ("", "a", "ab", "aa", "中")
    check(search, *itertools.product(texts, wanted, bounds, bounds))
    check(lambda s, wanted: (s.index(wanted), s.rindex(wanted)), *itertools.product(texts, wanted))


def test_character_classes_and_cases():
    def classify(s):
        letters = s.isalpha(), s.isalnum(), s.islower(), s.isupper(), s.upper(), s.lower()
        return letters, s.isdigit(), s.isdecimal(), s.isnumeric(), s.isspace(), s.isascii()

    check(classify, *TEXTS, *map(chr, range(300)), "ab1", "AB1", "12", "aB", "ΑΣ")


def test_each_code_point_is_stripped_as_in_python():
    def spaces():
        return "".join(chr(code) for code in range(0x110000) if not chr(code).strip())

    check(spaces)


def test_editing():
    def edit(s, t):
        stripped = s.strip(), s.lstrip(t), s.rstrip(t), s.removeprefix(t), s.removesuffix(t)
        return stripped, s.replace(t, "<>"), s.replace(t, "", 1), t.join(s), t.join((s, "x", s))

    check(edit, *PAIRS)
    check(lambda s, t: (s.partition(t), s.rpartition(t)), *PAIRS)


def test_splitting():
    def split(s, t, n):
        rare = s.rsplit(None, n), s.splitlines(), s.split(maxsplit=n)
        return s.split(), s.split(None, n), rare, "a b".split(), s.split(t), s.split(t, n)

    texts = *TEXTS, " a  b c ", "a,b,,c,", "x\r\ny\n"
    check(split, *itertools.product(texts, ("", ",", "ab", " "), (-1, 0, 1, 2)))


def test_strings_in_containers():
    def count(text):
        counts = {}
        for word in text.lower().split():
            counts[word.strip(".,")] = counts.get(word.strip(".,"), 0) + 1
        words = sorted(counts, key=str.upper)
        return counts, " ".join(words), list(text[:3]), len(set(text)), "%(the)d" % counts  # noqa: UP031

    check(count, "The cat, the hat. É é", "")


def test_the_methods_that_python_runs():
    def rare(s, n):
        padded = s.center(n, "*"), s.zfill(n), s.expandtabs(tabsize=n)
        return padded, s.title(), s.isidentifier(), f"{s}:{n:>4}", hash(s)

    check(rare, *((text, 5) for text in TEXTS))
    check(lambda s, n: s[:].find(n), ("a", 1))


class Colour(enum.IntEnum):
    RED = 1


@dataclass
class Point:
    x: float
    name: str


def test_values_become_strings():
    def show(n, x, s):
        numbers = str(n), repr(n), str(np.int8(n & 7)), repr(np.int32(3)), str(n > 0), hex(n)
        others = str(Point(x, s)), repr(Colour.RED), str(None if n else x), str((n, s))
        template = "%5d|%r"
        return numbers, others, str(x), repr(s), ascii(s), format(x, "8.2e"), template % (n, s)

    check(show, (0, 0.1, "é"), (-HUGE - 1, 1e300, "'"), (HUGE, float("nan"), "\ud800"))


def test_f_strings():
    def label(n, x, s):
        text = f"{n}: {x:{n}.3f} {s!r:>8} {s} {n:#x}"
        return text, len(text), f"{s}", f"{x = }"

    check(label, (7, 2.5, "é"), (0, -0.0, ""))


def test_an_f_string_shows_an_array_as_it_was(capsys):
    def change(a):
        a[0] = 9
        return 0

    def show(a):
        text = f"{a}"
        print(f"{a}", change(a))
        return text

    assert prelit.function(show)(np.zeros(2, int)) == "[0 0]"
    assert capsys.readouterr().out == "[0 0] 0\n"


def test_strings_become_numbers():
    numbers = "0", "-12", "+3", " 4 ", "1_0", "-", "", "1.5", "x", "٣", str(HUGE), str(-HUGE - 1)
    check(lambda s: int(s), *numbers)
    check(lambda s: float(s), *numbers, "nan", "-inf", "1e400")
    check(lambda s, base: int(s, base), ("ff", 16), ("0b11", 0), ("2", 2), ("1", 99))
    with pytest.raises(OverflowError, match="does not fit in 64 bits"):
        prelit.function(lambda s: int(s))(str(HUGE + 1))


def test_an_exception_from_python_can_be_caught():
    def parse(s):
        try:
            return int(s), ""
        except KeyError:
            return -2, "the wrong handler"
        except ValueError as error:
            return -1, str(error) + repr(error)

    check(parse, "12", "twelve", "")


def test_an_exception_from_python_reaches_the_caller():
    def inner(s):
        try:
            return float(s)
        except ValueError as error:
            if str(error):
                raise
        return 0.0

    def outer(s):
        return inner(s)

    error = check(outer, "x")
    assert error.args == outcome(outer, ["x"]).args
    (note,) = error.__notes__
    assert note.index("return inner(s)") < note.index("return float(s)")


def test_the_text_of_a_caught_exception():
    def describe(s):
        try:
            raise KeyError(s + "!")
        except KeyError as error:
            return f"caught {error}"

    check(describe, "a", "b")


def test_strings_pass_through_calls_and_generators():
    def reverse(s):
        return s if len(s) < 2 else reverse(s[1:]) + s[0]

    def pairs(s):
        for i in range(len(s) - 1):
            yield (s + "!")[i : i + 2]

    check(lambda s: (reverse(s), "/".join(pairs(s))), *TEXTS)


def test_identity_is_refused():
    def same(n):
        return str(n) is WORD

    with pytest.raises(prelit.CompileError, match="compare values with =="):
        prelit.function(same)(1)


WORD = "1"


@pytest.mark.parametrize(
    "body, problem",
    [
        (lambda i: ("a" if i else "b") == "a", "on another path"),
        (lambda i: len("abc"), "`len` is not defined for 'abc'"),
        (lambda i: str(i) == "1", "`str` is not supported in a kernel"),
        (lambda i: "a".upper() == "A", "no attribute `upper`"),
    ],
)
def test_a_kernel_has_only_constant_strings(body, problem):
    @prelit.kernel
    def kernel(out):
        out[0] = body(prelit.global_index())

    with pytest.raises(prelit.CompileError, match=problem):
        kernel(np.zeros(1), ndrange=1)
