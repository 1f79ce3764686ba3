"""Members of IntEnum and IntFlag classes are numbers too."""

import math
from enum import IntEnum, IntFlag

import numpy as np
import pytest

from prelit import atomic_add, function, global_index, kernel
from prelit.testing.group import ITEMS, Group, assert_values, sample


class Level(IntEnum):
    BELOW = -1
    LOW = 0
    MIDDLE = 2
    HIGH = 300


class Access(IntFlag):
    READ = 1
    WRITE = 2
    RUN = 8


class Members(Group):
    def test_members_compare_with_numbers_and_each_other(self):
        def compare(i, data, given):
            chosen = Level.HIGH if data[i] > 0 else Level.MIDDLE
            by_value = data[i] == Level.MIDDLE, given < data[i], i >= given, chosen > given
            found = data[i] in (Level.LOW, Level.BELOW), given in (0, i), bool(given), not given
            return *by_value, *found, chosen is given, given is not Level.LOW, given is None

        for given in Level:
            self.check(compare, sample(np.int8), given)

    def test_members_compute_as_python_and_numpy_do(self):
        def compute(i, data, given):
            wide = data[i] + Level.HIGH, given * data[i], np.maximum(data[i], given)
            plain = given + i, -given, abs(given), i // Level.MIDDLE, math.isqrt(Level.HIGH)
            extremes = min(i, given), max(given, Level.LOW) is given, sum((given, Level.HIGH))
            return *wide, *plain, *extremes, given.value, int(given), data[i] + Level.MIDDLE.value

        for given in (Level.BELOW, Level.HIGH):
            self.check(compute, sample(np.uint8), given)

    def test_members_are_indices(self):
        def index(i, data, given):
            total = 0
            for k, step in enumerate(range(Level.BELOW, given), start=given):
                total += k * step
            mixed = (None, "text", i)[Level.MIDDLE]
            return data[given, Level.LOW], data[i][given:][0], (4, 5, 6)[given], mixed, total

        for given in (Level.BELOW, Level.MIDDLE):
            self.check(index, sample(shape=(ITEMS, 3)), given)

    def test_members_are_stored_as_their_values(self):
        @kernel
        def store(out, count, given):
            i = global_index()
            out[i] = given, Level.BELOW, Level.LOW if i % 2 else i
            out[i, 0] += Level.MIDDLE
            atomic_add(count, Level.LOW, given)
            count[0] += given

        out, count = self.zeros((ITEMS, 3), np.int8), self.zeros(1, np.int32)
        self.launch(store, out, count, Level.MIDDLE)
        assert_values(out, [(4, -1, 0 if i % 2 else i) for i in range(ITEMS)])
        assert_values(count, [4 * ITEMS])
        with pytest.raises(OverflowError):
            self.launch(store, out, count, Level.HIGH)

    def test_members_that_are_flags_combine_within_their_class(self):
        def combine(i, data, given):
            held = given
            if data[i] > 0:
                held |= Access.WRITE
            tests = Access.WRITE in held, held is (Access.READ | Access.WRITE), bool(held & i)
            inverses = ~held, (~(i % 16 & held)).value, held & ~Access.READ, held ^ -1
            return *tests, *inverses, data[i] & held, ~(data[i] & held), held + 1

        for given in (Access.READ, Access.READ | Access.RUN, Access(0)):
            self.check(combine, sample(), given)

    def test_members_meet_references_and_return_to_python(self):
        @function
        def pick(objects, given):
            found = None
            for each in (Level.LOW, Level.HIGH):
                if objects[0] is each:
                    found = each
            return found, objects[1] is given, given | Access.RUN, min(Level.HIGH, Level.MIDDLE)

        objects = self.upload(np.array([Level.HIGH, Access.READ], object))
        result = pick(objects, Access.READ, backend=self.device)
        expected = Level.HIGH, True, Access.READ | Access.RUN, Level.MIDDLE
        assert all(a is b for a, b in zip(result, expected, strict=True))
