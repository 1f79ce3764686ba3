"""Functions, records, overloads and errors on the interpreter."""

import gc
import operator
import subprocess
import sys
import weakref
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

import prelit
from prelit import Val

SCALE = 2


def run(function, *arguments, **keywords):
    return prelit.function(function)(*arguments, backend="interpreter", **keywords)


class Pair(NamedTuple):
    first: object
    second: object

    def __rmul__(self, factor):
        return Pair(factor * self.first, factor * self.second)


@dataclass(frozen=True)
class Ratio:
    top: object
    bottom: object

    # Each of these would trap if it ran as plain Python with a `bottom` of 0.
    @property
    def value(self):
        return self.__divide()

    def __divide(self):
        return self.top / self.bottom

    def __add__(self, other):
        return Ratio(self.top // self.bottom + other, 1)

    def __bool__(self):
        return self.top % self.bottom > 0

    def __getitem__(self, power):
        return self.value**power

    def __call__(self, factor):
        return factor / self.bottom

    @classmethod
    def whole(cls, top):
        return Ratio(top // 0.0, 1) if cls is Ratio else None


class Doubled(Ratio):
    def __add__(self, other):
        return super().__add__(2 * other)


@pytest.fixture(autouse=True)
def no_overloads(monkeypatch):
    monkeypatch.setattr("prelit.dispatch.method_tables", {})


def test_arguments_arrive_by_every_route():
    def gather(a, /, b=2, *rest, c, d=Val(4)):  # noqa: B008
        return a, b, rest, c, d

    assert run(gather, 1, c=3) == (1, 2, (), 3, 4)
    assert run(gather, Val(1), 5, 6, Val(7), d=8, c=3) == (1, 5, (6, 7), 3, 8)


def test_val_is_unwrapped_inside_tuples_and_records():
    ratio = Ratio(Val(1), (Val(2), Pair(Val(3), 4)))
    assert run(lambda value: value, ratio) == Ratio(1, (2, Pair(3, 4)))
    assert isinstance(ratio.top, Val)


def test_rebound_names_are_seen_live(monkeypatch):
    offset = 1

    def helper(x):
        return x + offset

    @prelit.function
    def compute(x):
        return helper(x) * SCALE

    assert compute(1, backend="interpreter") == 4
    offset = 2
    monkeypatch.setitem(globals(), "SCALE", 10)
    assert compute(1, backend="interpreter") == 30
    helper.__code__ = (lambda x: x - offset).__code__
    assert compute(1, backend="interpreter") == -10


def total(values):
    return values[0] // 0.0 + 1 + total(values[1:]) if len(values) else 0


def test_every_kind_of_helper_is_rewritten():
    wrapped = prelit.function(lambda x: x // 0.0)

    def compute(given, x):
        def nested(y: np.no_such_class = x // 0.0):  # annotations do not run
            return y + x // 0.0

        generated = sum(k // 0.0 for k in prelit.unroll(range(3)) if k / 0.0 > 0)
        return wrapped(x), given(x), nested(), (lambda: x / 0.0)(), generated, total((1, 2))

    assert run(compute, lambda x: x // 0.0, 5) == (np.inf,) * 6


def test_methods_of_records_are_rewritten():
    def compute(ratio):
        grown = ratio
        grown += 3
        chosen = ratio or Ratio.whole(7)
        return ratio.value, ratio[1], ratio(1), grown, chosen, not ratio, Doubled(1, 0.0) + 1

    infinite = Ratio(np.inf, 1)
    expected = (np.inf, np.inf, np.inf, infinite, infinite, True, infinite)
    assert run(compute, Ratio(1, 0.0)) == expected


def test_numpy_numbers_defer_to_records():
    assert run(lambda x, pair: x * pair, np.float32(2), Pair(1, 2)) == Pair(2, 4)


def test_tuples_and_records_compare_by_value():
    def compare(x):
        return (x, 1) == (x, 1), x in (x, 2), x not in (0, 1), Ratio(x, 1) != Ratio(x, 1)

    assert run(compare, np.nan) == (False, False, True, True)
    assert run(compare, np.int8(1)) == (True, True, False, False)


def test_operands_are_evaluated_once_and_in_order(capsys):
    def note(value):
        print(value, end=" ")
        return value

    def compute(x):
        x[note(0)] += note(1)
        x[note(3) - 2] = note(2)
        return note(4) < note(6) < note(5) < note(9), (note(0) and note(9)) or (y := note(7)), y

    x = np.zeros(2)
    assert run(compute, x) == (False, 7, 7)
    assert capsys.readouterr().out == "0 1 2 3 4 6 5 0 7 "
    assert x.tolist() == [1, 2]


def test_print_writes_in_one_piece(monkeypatch):
    pieces = []
    monkeypatch.setattr(sys, "stdout", type("Stream", (), {"write": pieces.append})())
    run(lambda x: print(x, f"{x / 0.0:5.1f}", sep="|"), 1)
    assert pieces == ["1|  inf\n"]


def test_views_and_structured_elements():
    def compute(a, grid):
        a[0].x, a[0]["n"] = 1.5, np.int64(300)
        a[0].v[1] = 2
        a["x"][0] += 1
        a[1] = a[0]
        a[1].n += 1
        grid[0, ::2] = 9.9
        (p, q, r), [*rest] = grid
        return p + q + r, len(rest), grid.T[-1, 0], grid[..., 1][1], max(reversed(grid[1]))

    a = np.zeros(2, [("x", "f4"), ("n", "u1"), ("v", "i2", 2)])
    assert run(compute, a, np.arange(6).reshape(2, 3)) == (19, 3, 9, 4, 5)
    assert [a[name].tolist() for name in "xnv"] == [[2.5, 2.5], [44, 45], [[0, 2], [0, 2]]]


def test_overloads_of_operators_functions_and_indexing():
    def outside(x):
        raise NotImplementedError

    prelit.overload(operator.add, Pair, object)(lambda a, b: Pair(a.first + b, a.second // 0.0))
    prelit.overload(operator.getitem, Pair, float)(lambda pair, key: key)
    prelit.overload(outside, np.floating)(lambda x: "floating")
    prelit.overload(outside, np.float32)(lambda x: "float32")
    prelit.overload(outside, np.integer)(lambda x: "everywhere")
    prelit.overload(outside, np.integer, backend="interpreter")(lambda x: "here")
    prelit.overload(outside, int, backend="cpu")(lambda x: "elsewhere")

    def compute(pair):
        pair += 1
        return pair, pair[0.5], pair[0], outside(1.0), outside(np.float32(1)), outside(1)

    assert run(compute, Pair(1, 1)) == (Pair(2, np.inf), 0.5, 2, "floating", "float32", "here")


def test_built_in_functions_do_not_see_overloads():
    prelit.overload(operator.add, np.int8, np.int8)(lambda a, b: a)
    assert run(lambda x: (x + x, operator.add(x, x), sum((x, x))), np.int8(1)) == (1, 1, 2)


def test_a_tie_between_overloads_is_an_error():
    prelit.overload(operator.sub, Pair, object)(lambda a, b: 1)
    prelit.overload(operator.sub, object, Pair)(lambda a, b: 2)
    with pytest.raises(prelit.CompileError, match=r"\(Pair, object\) and .*\(object, Pair\)"):
        run(lambda pair: pair - pair, Pair(1, 2))


def test_an_index_error_names_the_array_and_writes_nothing_outside():
    @prelit.kernel(boundscheck=False)
    def shift(x):
        x[prelit.global_index() + 1] = 1

    memory = np.zeros(11)
    with pytest.raises(IndexError) as caught:
        shift(memory[:10], ndrange=10, backend="interpreter")
    assert str(caught.value) == (
        "index 10 is out of bounds for axis 0 of `x`, whose shape is (10,)\n"
        f'  File "{__file__}", line {shift.function.__code__.co_firstlineno + 2}, in shift\n'
        "    x[prelit.global_index() + 1] = 1"
    )
    assert caught.traceback[-1].name == "shift"
    assert memory[10] == 0


class Custom(Exception):
    pass


@pytest.mark.parametrize("cls", [Custom, KeyError])
def test_a_raised_error_keeps_its_class(cls):
    def fail(n):
        raise cls(f"bad {n}")

    with pytest.raises(cls, match=r'^bad 3\n  File ".*", line \d+, in fail\n    raise cls'):
        run(lambda n: fail(n), 3)


def test_assert():
    def check(n):
        assert n < 0, f"{n} is too large"

    with pytest.raises(AssertionError, match=r"^1 is too large\n  File"):
        run(check, 1)


def test_a_read_only_array_can_only_be_read():
    def store(x):
        x[0] = x[1]

    x = np.broadcast_to(7, 3)
    assert run(lambda x: x[2], x) == 7
    with pytest.raises(ValueError, match="`x`, which is read-only"):
        run(store, x)
    with pytest.raises(ValueError, match="`x`, which is read-only"):
        run(lambda x: prelit.atomic_add(x, 0, 1), x)


def test_what_cannot_be_a_kernel(monkeypatch):
    # If another test has imported prelit.numba, the text that `eval` gets is kept.
    monkeypatch.setattr("prelit_cache.compiled_texts._keep", lambda source: None)
    monkeypatch.setattr("prelit_cache.compiled_texts.texts", {})
    with pytest.raises(prelit.CompileError, match="source of `<lambda>` is not available"):
        run(eval("lambda: 1"))
    with pytest.raises(prelit.CompileError, match="needs a @kernel"):
        run(lambda: prelit.global_index())
    with pytest.raises(prelit.CompileError, match="returns nothing"):
        prelit.kernel(lambda: 1)(ndrange=1, backend="interpreter")


def test_a_launch_lets_go_of_its_arrays():
    @prelit.kernel
    def fill(x):
        x[prelit.global_index()] = 1
        prelit.barrier()

    x = np.zeros(4)
    reference = weakref.ref(x)
    gc.disable()
    try:
        fill(x, ndrange=4, backend="interpreter")
        del x
        assert reference() is None
    finally:
        gc.enable()


def test_no_module_of_the_compiler_is_loaded():
    script = (
        "import sys, prelit\n"
        "prelit.function(lambda: 1 + 1)(backend='interpreter')\n"
        "packages = 'prelit_compiler', 'prelit_abi.'\n"
        "print(*sorted(name for name in sys.modules if name.startswith(packages)))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    names = (
        "artefact describe errors language library_names "
        "numba numba.casts numba.forms numba.implementations real_numba"
    )
    assert output.split() == [f"prelit_abi.{name}" for name in names.split()]
