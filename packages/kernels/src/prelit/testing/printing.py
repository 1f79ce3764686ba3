"""`print` in a kernel writes what Python would, in one piece for each call."""

from typing import Any, NamedTuple

import numpy as np

from prelit import global_index, kernel
from prelit.testing.group import ITEMS, Group, sample


class Point(NamedTuple):
    x: Any
    y: Any


@kernel
def _run(function, *arguments):
    function(global_index(), *arguments)


class Printing(Group):
    def _assert_prints_as_python(self, capsys, function, *arrays, ordered=False):
        self.require("printing")
        for i in range(ITEMS):
            function(i, *arrays)
        expected = capsys.readouterr().out.splitlines(keepends=True)
        self.launch(_run, function, *map(self.upload, arrays))
        actual = capsys.readouterr().out.splitlines(keepends=True)
        if not ordered:
            actual, expected = sorted(actual), sorted(expected)
        assert expected
        assert actual == expected, f"printed {actual}, not {expected}"

    def test_printing_numbers_and_strings(self, capsys):
        def show(i, integers, floats):
            print("item", i, integers[i], floats[i], i > 3, integers[i] > 0, np.uint64(integers[i]))

        floats = sample(np.float32) * np.float32(0.1)
        floats[:3] = np.nan, -np.inf, -0.0
        self._assert_prints_as_python(capsys, show, sample(np.int8), floats)

    def test_printing_float64_and_complex_numbers(self, capsys):
        def show(i, doubles, complexes):
            print(doubles[i], i / 4, complexes[i], complex(complexes[i]))

        self._assert_prints_as_python(capsys, show, sample() / 7, sample() * (1 - 0.5j))

    def test_printing_formatted_strings(self, capsys):
        def show(i, data):
            print(f"{i:03d}|{data[i]:8.3f}|{i:#x}|{data[i]}|{i=}|{{100%d}} \N{DEGREE SIGN}")

        self._assert_prints_as_python(capsys, show, sample(np.float32) / 8)

    def test_printing_tuples_and_records(self, capsys):
        def show(i, data):
            print((i, (data[i], "text")), (i,), Point(i, data[i]), None)

        self._assert_prints_as_python(capsys, show, sample())

    def test_printing_only_where_control_reaches(self, capsys):
        def show(i, data):
            if data[i] > 0:
                for step in range(i % 3):
                    print(i, step)
                print("the same text from several items")

        self._assert_prints_as_python(capsys, show, sample())

    def test_printing_of_one_item_keeps_its_order(self, capsys):
        def show(i):
            if i == 20:
                for step in range(3):
                    print(i, step, sep="-", end=", ")
                print()
                print("done")

        self._assert_prints_as_python(capsys, show, ordered=True)
