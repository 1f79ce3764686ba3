"""A string argument may go as data, which only the count of compiles shows."""

from collections import namedtuple

import numpy as np
import pytest

import prelit
from prelit_test_support.scratch_projects import Project, compiled, free, loaded

WORDS = ["kitten", "sitting", "", "é\ud800", "kitten!", "add"]
Job = namedtuple("Job", "dtype text")


def compiles(function, calls):
    """Compare each call with plain Python, types too, and count the compiles."""
    compiled_function, before = prelit.function(function), prelit.stats().compiled
    for call in calls:
        assert repr(compiled_function(*call)) == repr(function(*call))
    return prelit.stats().compiled - before


def distance(a, b):
    if a == b or not a:
        return np.int64(len(b) * (a != b))
    row = np.zeros(len(b) + 1, np.int64)
    for j in range(len(row)):
        row[j] = j
    for i, x in enumerate(a):
        corner, row[0] = row[0], i + 1
        for j, y in enumerate(b):
            corner, row[j + 1] = row[j + 1], min(corner + (x != y), row[j] + 1, row[j + 1] + 1)
    return row[-1]


def test_strings_that_are_looked_into_compile_once():
    assert compiles(distance, [(a, b) for b in WORDS[1:] for a in WORDS]) == 1


def test_strings_that_are_only_compared_go_as_data_once_they_change():
    def greet(name):
        return name + "!", name == "add", "it" in name, f"<{name}>"

    assert compiles(greet, [(word,) for word in WORDS]) == 2


def test_a_string_that_chooses_a_type_stays_a_constant():
    def pick(mode):
        return 1 if mode + "s" == "ints" else 2.5

    assert compiles(pick, [("int",), ("float",), ("other",), ("int",)]) == 3


def test_a_string_that_chooses_what_a_loop_does_stays_a_constant():
    def combine(mode, a, b):
        return a + b if mode == "add" else a * b

    def fold(mode, n):
        total = 1
        for i in range(1, n):
            total = combine(mode, total, i)
        return total

    assert compiles(fold, [("add", 5), ("mul", 5), ("other", 5)]) == 3


def test_a_field_stays_a_constant_beside_data():
    table = np.array([(1, 2.5)], [("int8", "i1"), ("float32", "f4")])

    def measure(job):
        return table[job.dtype][0], len(job.text)

    calls = [(Job(name, word),) for name in ("int8", "float32") for word in WORDS]
    assert compiles(measure, calls) == 2


def test_a_string_that_is_needed_both_ways_stays_a_constant():
    table = np.array([(1, 2.5)], [("a", "i1"), ("b", "f4")])
    calls = [("A!",), ("B!",), ("A!",)]
    assert compiles(lambda name: table[name[0].lower()][0], calls) == 2


def test_val_keeps_a_string_constant():
    function, before = prelit.function(lambda s: s[::-1]), prelit.stats().compiled
    assert [function(prelit.Val(word)) for word in ("ab", "cd")] == ["ba", "dc"]
    assert prelit.stats().compiled - before == 2


def test_many_strings_in_a_tuple():
    def lengths(words):
        return sum(len(word) for word in words)

    calls = [(tuple("x" * n + str(k) for k in range(20)),) for n in range(3)]
    assert compiles(lengths, calls) == 1


def test_code_for_strings_takes_nothing_else():
    function = prelit.function(lambda s: len(s))
    assert (function("abc"), function((1, 2)), function(np.str_("abcd"))) == (3, 2, 4)
    with pytest.raises(TypeError, match="a subclass of str"):
        function(type("Name", (str,), {})("a"))


def test_the_next_process_finds_the_code_for_any_string(tmp_path):
    project = Project(tmp_path)
    project.write(
        main="""
        @prelit.function
        def parse(text):
            try:
                return int(text.title().strip())
            except ValueError:
                return -1
        """
    )
    with project.start() as process:
        assert process("from main import parse; parse(' 1234567')") == compiled(1234567)
        assert process("parse('x')") == free(-1)
    stored = b"".join(path.read_bytes() for path in project.store.rglob("*") if path.is_file())
    assert b"1234567" not in stored
    program = "from main import parse; [parse('+8'), parse('y'), 'llvmlite' in sys.modules]"
    assert project.run(program, PRELIT_COMPILE="never") == loaded([8, -1, False])
