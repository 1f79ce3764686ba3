"""`jitclass` and `structref`. The expected values are those of Numba 0.68."""

import gc
import weakref

import numpy as np
import pytest

from prelit.numba import TypingError, deferred_type, njit, optional, typeof, types
from prelit.numba.experimental import jitclass, structref
from prelit.numba.extending import overload_method
from prelit.numba.typed import List
from prelit.runtime.functions import leaked_blocks


@jitclass({"array": types.float32[:], "__count": types.int8})
class Bag:
    """Some numbers."""

    labels: list[str]

    def __init__(self, size, count=300):
        self.array = np.zeros(size, np.float32)
        self.__count = count
        self.labels = List()

    @property
    def count(self):
        return self.__count

    @count.setter
    def count(self, value):
        self.__count = value + 0.5

    def add(self, amount=1):
        self.array += amount
        self.labels.append("added")
        return self

    @staticmethod
    def twice(value):
        return 2 * value

    def __len__(self):
        return len(self.array)

    def __getitem__(self, position):
        return self.array[position]

    def __add__(self, other):
        return Bag(len(self) + other)

    def __rmul__(self, other):
        return other * len(self)

    def __str__(self):
        return f"bag of {len(self)}"


def use_bag():
    bag = Bag(2)
    first = bag.count
    bag.count += 1
    is_same = bag.add(amount=2).add().array[0] == bag[1]
    twice = Bag.twice(2), bag.twice(1.5)
    operators = len(bag + 3), 4 * bag, str(bag), bool(bag), isinstance(bag, Bag)
    return first, bag.count, is_same, bag[0], bag.labels[1], twice, operators


@pytest.mark.parametrize("decorate", [njit, lambda function: function], ids=["compiled", "python"])
def test_a_jitclass_has_fields_methods_properties_and_operators(decorate):
    expected = 44, 45, True, 3.0, "added", (4, 3.0), (5, 8, "bag of 2", True, True)
    assert decorate(use_bag)() == expected


def test_an_instance_is_shared_and_freed():
    before, array = leaked_blocks(), np.ones(4, np.float32)[::2]
    bag, watch = Bag(2), weakref.ref(array)
    bag.array = array
    njit((Bag.class_type.instance_type,))(lambda given: given.add())(bag)
    assert bag.array is array and array.tolist() == [2, 2]
    assert bag[1:].tolist() == [2] and Bag.__bases__[0].twice(1) == 2
    assert typeof(bag) is Bag.class_type.instance_type and Bag.__doc__ == "Some numbers."
    with pytest.raises(AttributeError):
        bag.unknown = 1
    del array, bag
    gc.collect()
    assert (watch(), leaked_blocks()) == (None, before)


def test_a_class_refers_to_itself_through_a_deferred_type():
    node_type = deferred_type()

    @jitclass([("value", types.int32), ("next", optional(node_type)), ("unset", node_type)])
    class Node:
        def __init__(self, value, following):
            self.value, self.next = value, following

    node_type.define(Node.class_type.instance_type)

    @njit
    def chain(length):
        head = None
        for value in range(length):
            head = Node(value, head)
        return head, List([head.next])

    head, rest = chain(100_000)  # which must be freed without recursion
    assert (head.value, rest[0].next.value, chain(2)[0].next.next) == (99_999, 99_997, None)
    with pytest.raises(AttributeError, match="has not been set"):
        head.unset  # noqa: B018


@pytest.mark.parametrize(
    ("members", "spec", "error", "message"),
    [
        ({"limit": 1}, {}, TypeError, "class members are not yet supported: limit"),
        ({"x": lambda self: 1}, {"x": types.int8}, NameError, "name shadowing: x"),
        ({"__iter__": lambda self: 1}, {}, TypeError, "Method '__iter__' is not supported"),
        ({}, {"x": int}, TypeError, "spec values should be Numba type instances"),
    ],
)
def test_what_numba_refuses_is_refused(members, spec, error, message):
    with pytest.raises(error, match=message):
        jitclass(type("Refused", (), members), spec)


@structref.register
class PairType(types.StructRef):
    def preprocess_fields(self, fields):
        return [(name, types.f8 if type_ is types.i8 else type_) for name, type_ in fields]


class Pair(structref.StructRefProxy):
    @property
    def weight(self):
        return weight_of(self)


structref.define_proxy(Pair, PairType, ["weight", "object"])
weight_of = njit(lambda pair: pair.weight)
PAIR = PairType([("weight", types.float64), ("object", types.float64[::1])])


@overload_method(PairType, "scale")
def _scale(pair, factor):
    assert pair is PAIR

    def scale(pair, factor):
        pair.weight *= factor
        pair.object[0] = pair.weight

    return scale


def test_a_structref_takes_the_types_of_its_arguments():
    @njit(PAIR(PAIR))
    def follow(pair):
        pair.scale(3)
        other = structref.new(PAIR)
        other.weight = Pair(object=pair, weight=1).object.weight + 1
        return other

    array = np.zeros(1)
    pair = Pair(2, array)
    other = follow(pair)
    assert (type(other), typeof(other)) == (Pair, PAIR)
    assert (repr(pair.weight), other.weight, array[0]) == ("6.0", 7.0, 6.0)
    with pytest.raises(TypingError, match=r"takes the arguments \(weight, object\)"):
        Pair(1)


def test_a_structref_refers_to_its_own_type():
    class LinkType(types.StructRef):
        def preprocess_fields(self, fields):
            return [fields[0], ("parent", types.Optional(self))]

    class Link(structref.StructRefProxy): ...

    structref.define_proxy(Link, LinkType, ["value", "parent"])
    assert njit(lambda: Link(1, Link(2, None)).parent.value)() == 2


def test_a_plain_list_in_a_field_keeps_its_arrays_alive():
    @njit
    def make(array):
        return Pair(0.5, [array])

    array = np.ones(1)
    pair, watch = make(array), weakref.ref(array)
    del array
    assert watch() is not None
    del pair
    assert watch() is None
