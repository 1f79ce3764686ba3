"""Records choose their methods, and private names their meaning, as in Python."""

from collections import namedtuple
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from prelit.testing.group import Group, sample

__scale, _Private__scale = 1, 5


class Private:
    @staticmethod
    def use(i, data, __offset=7):
        __local = i
        _Private__local = data[i]

        def __inner(__value):
            return __value * __scale

        return __scale, __local, __inner(i), __offset


@dataclass(order=True)
class Key:
    priority: Any
    label: Any = field(default=0, compare=False)


@dataclass(eq=False)
class Job(Key):
    payload: Any = 0


@dataclass(order=True)
class Backwards:
    value: Any


Backwards.__lt__ = Backwards.__gt__

Pair = namedtuple("Pair", "first second")


class Loose(Pair):
    """Inherits `!=` from tuple, which does not ask `==`."""

    def __eq__(self, other):
        return self.first == other.first

    def __len__(self):
        return self.second


class Swapped(Pair):
    first, second = Pair.second, Pair.first

    def __getitem__(self, index):
        return 0.5


@dataclass
class Base:
    value: Any

    def __add__(self, other):
        return 1

    def __radd__(self, other):
        return 2

    def __rmul__(self, other):
        return other * 200

    def __pow__(self, other, modulus=7):
        return modulus

    def __round__(self, ndigits=-1):
        return ndigits

    def __len__(self):
        return self.value


class Inheriting(Base):
    pass


class Overriding(Base):
    __array_ufunc__ = None

    def __radd__(self, other):
        return 3


class ObjectModel(Group):
    def test_objects_compare_the_fields_of_the_class_that_wrote_the_comparison(self):
        def compare(i, data, given):
            made = Job(i % 3, i, data[i])
            reversed_order = Backwards(i) < Backwards(9)
            return made < given, made == given, made != given, made >= given, reversed_order

        self.check(compare, sample(), Job(1, 2, 3))

    def test_objects_that_are_tuples_keep_the_methods_that_they_do_not_override(self):
        def compare(i, data):
            loose, same_first = Loose(1, i % 2), Loose(1, 0)
            unrelated = Swapped(1, 5) == loose
            return loose == same_first, loose != same_first, bool(loose), unrelated

        self.check(compare, sample())

    def test_objects_that_are_tuples_give_what_their_members_say(self):
        def read(i, data, given):
            made = Swapped(i, data[i])
            return given.first, given.second, made.first, made.second, int(given[0] * 4)

        self.check(read, sample(), Swapped(3, 4))

    def test_objects_try_a_reflected_method_first_only_if_a_subclass_overrides_it(self):
        def add(i, data):
            return Base(i) + Inheriting(i), Base(i) + Overriding(i), i + Base(i)

        self.check(add, sample())

    def test_objects_pass_through_built_in_functions(self):
        def call(i, data):
            length = len(Base(abs(data[i])))
            return round(Base(i), ndigits=2), round(Base(i), None), length << 40

        self.check(call, sample())

    def test_objects_get_the_operands_that_python_and_numpy_hand_them(self):
        def call(i, data):
            powers = pow(Base(i), 2, 3), pow(Base(i), 2)
            return data[i] * Base(i), data[i] * Overriding(i), *powers, type(data.dtype) is np.dtype

        self.check(call, sample(np.uint8))

    def test_objects_have_private_names(self):
        self.check(Private.use, sample())
