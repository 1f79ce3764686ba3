"""`typed.List` and `typed.Dict`. The expected values are those of Numba 0.68."""

import copy
import enum
import gc
import heapq
import pickle
import threading
import weakref
from collections import namedtuple
from collections.abc import MutableMapping, MutableSequence

import numpy as np
import pytest

import prelit
from prelit import numba
from prelit.numba import TypingError, config, njit, prange, typeof, types
from prelit.numba.extending import overload
from prelit.numba.typed import Dict, List
from prelit.runtime.functions import leaked_blocks

Point = namedtuple("Point", "x y")
Colour = enum.IntEnum("Colour", "RED GREEN")
INTS = types.ListType(types.int64)


def test_a_list_acts_as_pythons_does():
    def exercise(items):
        items.extend([3, 1, 2, 1])
        items.insert(-1, 7)
        items[0] = 4
        seen = [items.pop(), items.pop(0), items.count(1), items.index(2), 7 in items, 9 in items]
        items += range(100, 200)
        del items[5::2], items[0]
        items[1:3] = [5, 6, 8]
        items.remove(6)
        items.reverse()
        seen += [list(items[part]) for part in (np.s_[::-9], np.s_[-99::-1], np.s_[3:-40])]
        items.sort(key=lambda item: item % 7, reverse=True)
        return seen, list(items.copy()), len(items), items[-1]

    assert exercise(List()) == exercise([])
    assert isinstance(List(), MutableSequence)


def test_a_dict_acts_as_pythons_does():
    def exercise(table):
        seen = [table.get("a"), "a" in table, list(table.items())]
        table.update(a=1.5, b=2.5, c=3.5, d=4.5)
        del table["a"]
        seen += [table.get("z", "none"), table.get("b"), table.pop("b"), table.popitem()]
        seen += [table.setdefault("e", 5.5), table.setdefault("c", 0.0), "c" in table, len(table)]
        with pytest.raises(KeyError, match="'missing'"):
            table["missing"]
        return seen, list(table), list(table.values()), dict(table.copy())

    assert exercise(Dict()) == exercise({})
    assert isinstance(Dict(), MutableMapping)


def test_they_show_compare_and_pickle():
    items, table = List([3, 1]), Dict([("a", 1.5)])
    assert (repr(items), repr(List())) == ("ListType[int64]([3, 1])", "ListType[Undefined]([])")
    assert repr(table) == "DictType[unicode_type,float64]<iv=None>({a: 1.5})"
    assert typeof(items) is items._list_type is INTS and items._dtype is types.int64
    assert items == List([3, 1]) != List() and not items < List([3]) and table == {"a": 1.5}
    for original in (items, table, List.empty_list(types.int64)):
        for twin in (pickle.loads(pickle.dumps(original)), copy.deepcopy(original)):
            assert (twin, typeof(twin)) == (original, typeof(original))


def test_changes_are_seen_on_both_sides():
    @njit
    def group(groups, numbers):
        for number in numbers:
            if number % 2 not in groups:
                groups[number % 2] = List.empty_list(types.int64)
            groups[number % 2].append(number)
        return groups[0]

    groups = Dict.empty(types.int64, INTS)
    evens = group(groups, List([1, 2, 4]))
    evens.append(6)
    group(groups, List([8]))
    assert list(evens) == list(groups[0]) == [2, 4, 6, 8]


def test_compiled_code_returns_typed_dicts_and_plain_lists():
    @njit
    def make(n):
        squares, nested = {}, Dict()
        for i in range(n):
            squares[i] = i * i / 2
            nested[i, "x"] = List()
            nested[i, "x"].append(np.float32(i))
        return squares, nested, [{n: "a"}], List(range(n)), {i: -i for i in range(n)}, dict()

    squares, nested, plain, counted, negated, empty = make(2)
    assert repr(squares) == "DictType[int64,float64]<iv=None>({0: 0.0, 1: 0.5})"
    assert typeof(nested).value_type == types.ListType(types.float32)
    assert (type(plain), type(plain[0]), plain[0][2]) == (list, Dict, "a")
    assert (typeof(counted), negated, type(empty), len(empty)) == (INTS, {0: 0, 1: -1}, Dict, 0)


def test_what_is_stored_or_sought_is_cast():
    @njit
    def fill():
        table = Dict.empty(key_type=types.float32, value_type=types.UniTuple(types.uint8, 2))
        table[0.1] = 257, 2
        first = List([1.5])
        first.append(2)
        return table[0.1], 0.1 in table, first, List.empty_list(numba.typeof(first))

    pair, is_found, first, empty = fill()
    assert (pair, is_found, repr(first)) == ((1, 2), True, "ListType[float64]([1.5, 2.0])")
    assert typeof(empty) == types.ListType(types.ListType(types.float64))
    with pytest.raises(TypingError, match="cannot safely cast float64 to int64"):
        List([1]).append(1.5)


def test_signatures_and_locals_declare_their_types():
    @njit(types.ListType(types.int32)(INTS), locals={"counts": types.DictType(types.i8, types.f4)})
    def narrow(items):
        counts, result = {}, List()
        for item in items:
            counts[item] = 1
            result.append(np.int32(item + counts[item].itemsize))
        return result

    assert repr(narrow(List([1]))) == "ListType[int32]([5])"
    with pytest.raises(TypeError, match="No matching definition"):
        narrow(List([1.5]))
    with pytest.raises(TypingError, match="has no type yet"):
        njit(lambda items: len(items))(List())


def test_times_take_the_unit_of_their_list():
    items = List([np.timedelta64(1, "s")])
    items.append(np.timedelta64(1, "m"))
    assert repr(items) == "ListType[timedelta64[s]]([1 seconds, 60 seconds])"


def test_named_tuples_and_members_are_items():
    items = List([(Point(1, 2.5), Colour.GREEN, "é")])
    assert items[0] == (Point(1, 2.5), Colour.GREEN, "é")
    assert list(map(type, items[0])) == [Point, Colour, str]


def test_a_record_is_copied():
    array = np.zeros(1, "i4,f8")
    items = List([array[0]])
    items[0]["f0"] = 3  # Python gets a copy too, as it does from Numba
    assert items[0].item() == (0, 0)

    @njit
    def change(items):
        items[0].f0 = 7

    change(items)
    assert (items[0].item(), array[0].item()) == ((7, 0), (0, 0))


def test_an_array_is_shared_and_lives_as_long_as_its_list():
    @njit
    def split(array):
        parts = List.empty_list(types.float64[::1])
        parts.append(array)
        parts.append(array[2:])
        parts.append(np.ones(2))
        return parts

    before, array = leaked_blocks(), np.arange(4.0)
    parts, watch = split(array), weakref.ref(array)
    assert parts[0] is array and leaked_blocks() > before
    del array
    parts[1][0] = 9
    ones = parts[2]
    assert parts[0].tolist() == [0, 1, 9, 3]
    with pytest.raises(TypeError, match="not contiguous"):
        parts.append(np.ones(4)[::2])
    del parts
    gc.collect()
    assert (watch(), leaked_blocks(), ones.tolist()) == (None, before, [1, 1])


def test_the_library_takes_them_as_it_takes_lists():
    @njit
    def use(items):
        heapq.heapify(items)
        heapq.heappush(items, 0)
        return np.asarray(items).sum(), sorted(items), isinstance(items, List), max(items)

    assert use(List([3, 1])) == (4, [0, 1, 3], True, 3)
    assert prelit.function(lambda items: sum(items))(List([3, 1])) == 4


def test_a_loop_notices_that_its_list_grows():
    @njit
    def double(items):
        for item in items:
            items.append(item)

    with pytest.raises(RuntimeError, match="list was mutated during iteration"):
        double(List([1]))


def test_a_display_with_mixed_items_cannot_change():
    @njit
    def read(x):
        table, items = {"a": x, "b": "text", "c": np.ones(2)}, [x, "text"]
        return table["b"], table["c"].sum(), "z" in table, list(table.keys()), items[0], len(items)

    @njit
    def change():
        {"a": 1, "b": "text"}["a"] = 2

    assert read(1) == ("text", 2, False, ["a", "b", "c"], 1, 2)
    with pytest.raises(TypingError, match="Cannot mutate a literal dictionary"):
        change()


def test_an_overload_sees_the_constants_of_a_mixed_display():
    def show(display): ...

    @overload(show)
    def _show(display):
        text = str(display.literal_value)
        return lambda display: text

    shown = njit(lambda: (show({"a": 1, "b": np.ones(1)}), show(["x", 1j])))()
    assert shown == (
        f"{{Literal[str](a): Literal[int](1), Literal[str](b): {types.float64[::1]!r}}}",
        "[Literal[str](x), complex128]",
    )


def test_python_lists_hold_them_as_arguments():
    first, second = List([1]), List([2, 3])
    njit(lambda lists: lists[1].append(len(lists[0])))([first, second])
    assert list(second) == [2, 3, 1]


def test_threads_may_share_them():
    @njit(parallel=True, nogil=True)
    def read(rows):
        total = 0.0
        for i in prange(200_000):
            row = rows[i % 2] if i % 3 else rows[0]
            total += row[0]
        return total

    @njit
    def write(items):
        for i in range(200_000):
            items.append(i)

    rows, items, totals = List([np.ones(1), np.ones(1)]), List([0]), []

    def work():
        for _ in range(3):
            totals.append(read(rows))
            write(items)

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (totals, len(items)) == ([200_000] * 12, 1 + 12 * 200_000)


def test_without_the_jit_they_are_pythons(monkeypatch):
    monkeypatch.setattr(config, "DISABLE_JIT", 1)
    made = List([1]), List.empty_list(types.int64), Dict(), Dict.empty(types.int64, types.int64)
    assert list(map(type, made)) == [list, list, dict, dict]
