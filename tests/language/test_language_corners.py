"""Corners of the language, on the CPU against plain Python."""

import contextlib
import textwrap

import numpy as np
import pytest

import prelit
from prelit_test_support.kernel_text import define

ITEMS = 19
PRELUDE = """
from dataclasses import dataclass
N = 5
@dataclass(order=True)
class Box:
    a: int
    def __call__(self, v): return self.a * v
    def __getitem__(self, k): return self.a + k
    def __contains__(self, v): return v == self.a
    def __add__(self, other): return Box(self.a + other.a)
    def __radd__(self, other): return Box(self.a - other)
@kernel
def launch(out, x, m, s, n):
    out[global_index()] = item(global_index(), x, m, s, n)
"""
STRUCT = np.dtype([("a", "i4"), ("v", "f4", (2,)), ("n", [("p", "i2"), ("q", "u1")])])

# Each is the body of `item(i, x, m, s, n)`.
CORNERS = {
    "constants of two types meet": "y = True if i > 2 else 1\nreturn y + y",
    "zeros of two signs meet": "return math.copysign(1, 0.0 if i > 2 else -0.0)",
    "a large constant passes a join": """
        y = 2**64 - 1
        if i > 2:
            m[i, 0] = 1
        return np.uint64(i) & y""",
    "closures bind late and defaults early": """
        fs = ()
        for k in (1, 2, i):
            fs += (lambda j=k: 100 * j + k,)
        return fs[0]() + fs[1]()""",
    "a closure sees a loop's variable change type": """
        y, total = 0, 0
        get = lambda: y
        for k in range(n):
            y += x[k] * 0.5
            total += get()
        return total""",
    "a returned closure has its maker's last values": """
        def make(v):
            get = lambda: v
            v += 10
            return get
        return make(i)() * make(1)()""",
    "nested generators": "return sum(sum(a * b for b in range(a) if b != 2) for a in range(i))",
    "a generator's variable hides its iterable": "return sum(x * i for x in x) + x[0]",
    "while with a walrus and else": """
        k = 0
        while (k := k + 1) < i:
            if k == 7:
                break
        else:
            k = -k
        return k""",
    "an unrolled loop with break, continue and else": """
        y = 1
        for a, (b, c) in enumerate(zip((1, 2, 3), reversed(m[i])), i):
            if c % 4 == 0:
                continue
            if c % 5 == 0:
                break
            y += a * b * c
        else:
            y = -y
        return y""",
    "break, continue and return under masks": """
        y = 0
        for a in range(i):
            for b in range(a, -1, -2):
                if x[b] == 0:
                    continue
                if x[b] > a:
                    break
                if y > 60:
                    return -y
                y += b
            y += 1
        return y""",
    "variables that earlier iterations bind": """
        y = 0
        for k in range(i):
            if k > 1:
                y += c
            if k > 0:
                c = b
            b = k * 0.5
        return y""",
    "types that settle late": """
        a = b = c = 0
        for k in range(i):
            a, b, c = b, c, x[k] / 4
        return a""",
    "a range is fixed when its loop starts": """
        y = 0
        for k in range(n):
            k, n = k + i, 0
            y += k
        return y""",
    "a view shrinks in a loop": """
        v, y = m[i], 0
        while len(v) > 1:
            y += v[0]
            v = v[::2][1:] if i % 2 else v[1:]
        return y""",
    "a negative step that varies": "v = x[i :: -(i % 3 + 1)]\nreturn 100 * len(v) + v[-1]",
    "new axes and transposes": "v = m[i, None, ..., 1:-1]\nreturn v.T[2, 0] + v.size",
    "filling slices": "m[i, 1:5:2] = i\nm[i][::-5] = -1\nreturn 0",
    "a structured element is a view": """
        element = s[i]
        element["a"] += i
        element["v"][i % 2] = 3
        s["n"]["q"][i] = element["a"] + 1
        return s[i]["n"]["q"]""",
    "private arrays swap in a loop": """
        a, b = private_array(3, np.int16), private_array(4, np.int16)
        a[:], b[:] = 1, 2
        for k in range(i):
            a, b = b, a
            a[k % 3] += b[0]
        return a[0] + len(a)""",
    "each call of a helper has its own private array": """
        def filled(v):
            a = private_array(2, np.int64)
            a[:] = v
            return a
        a, b = filled(i), filled(2)
        return 10 * a[0] + b[1]""",
    "special methods": "return Box(i)(2) + Box(1)[i] + (3 in Box(i)) + (7 + Box(i)).a",
    "records in reductions": "return max(Box(i), sum((Box(k) for k in range(n)), Box(1))).a",
    "operands are read from the left": "y = i\ny += (y := 5)\nreturn y + (y := 2 * y) + y",
    "nested tuples indexed at run time": "return ((1, 2), (3, 4.5))[i % 2][-(i // 2 % 2)]",
    "views, halves and bools cross barriers": """
        v, half, flag = m[i, ::2], np.float16(i), i > 3
        for k in range(n):
            barrier()
            if flag:
                half += np.float16(v[k % 3])
        return half""",
}


def arguments():
    x, m = np.arange(ITEMS) * 7 % 11 - 3, np.arange(ITEMS * 6).reshape(ITEMS, 6)
    return x, m, np.zeros(ITEMS, STRUCT), 4


def assert_matches_python(body):
    text = PRELUDE + "def item(i, x, m, s, n):\n" + textwrap.indent(textwrap.dedent(body), "    ")
    out, actual, expected = np.zeros(ITEMS), arguments(), arguments()
    define(text, __name__=__name__)["launch"](out, *actual, ndrange=ITEMS, workgroup=12)
    item = define(text, __name__=__name__, private_array=np.empty, barrier=lambda: None)["item"]
    assert out.tolist() == [item(i, *expected) for i in range(ITEMS)]
    assert all(map(np.array_equal, actual, expected))


@pytest.mark.parametrize("name", CORNERS)
def test_a_corner_computes_what_python_does(name):
    assert_matches_python(CORNERS[name])


@pytest.mark.parametrize("binding", ["if i: y = 1", "for y in range(i): pass"])
def test_an_item_that_reads_an_unbound_variable_fails(binding):
    with pytest.raises(UnboundLocalError, match="`y`"):
        assert_matches_python(f"{binding}\nreturn y")


def test_a_function_returns_pythons_types():
    @prelit.function
    def mixed(v):
        return v, (1.5, ()), None, "a", np.float16(v), 1j * v, v > 0, np.int8(v) > 0, -0.0, 2**70

    assert repr(mixed(3)) == repr(mixed.function(3))


NAMES_AND_CONSTANTS = {
    "an inner else breaks the outer loop": """
        y = 0
        for a in range(n):
            for b in range(n):
                y = b + i
                if x[b] > i:
                    break
            else:
                break
            y = 0
        return y""",
    "an inner else continues the outer loop": """
        y = total = 0
        for a in range(n):
            total += y
            for b in range(n):
                y = b + i
                if x[b] > i:
                    break
            else:
                continue
            y = 0
        return total""",
    "a generator's variable hides a global": "return sum(N for N in range(N))",
    "a large bound of min": "return min(i, 2**64)",
    "a large power beside a float": "return np.float64(i) + 2**200",
    "a union with None": "return isinstance(i, int | None)",
    "a float from a constant string": "return min(i, float('inf'))",
}


@pytest.mark.parametrize("name", NAMES_AND_CONSTANTS)
def test_names_and_constants_mean_what_they_do_in_python(name):
    assert_matches_python(NAMES_AND_CONSTANTS[name])


@pytest.mark.parametrize(
    "body",
    [
        "y = 1\ndef outer(): return lambda: y\nget = outer()\ny = i\nreturn get()",
        "y = 0\nadd = lambda v: y + v\nreturn add(y := i)",
        "k = 1\nitems = (v * k for v in (1, 2))\nk = i\nreturn sum(items)",
        "items = (v for v in (1, i))\nreturn sum(items) + sum(items)",
        "z = zip(x, x)\nreturn sum(a for a, _ in z) + sum(b for _, b in z)",
        "y = 0\nany((y := v) > 20 for v in m[i])\nreturn y",
    ],
)
def test_late_binding_and_spent_iterators_are_right_or_refused(body):
    with contextlib.suppress(prelit.CompileError):
        assert_matches_python(body)


def test_a_function_returns_a_dtype_as_itself():
    assert isinstance(prelit.function(lambda x: x.dtype)(np.zeros(1)), np.dtype)


@pytest.mark.parametrize("backend", ["cpu", "interpreter"])
def test_a_tuple_fills_a_structured_element_with_array_fields(backend):
    dtype = np.dtype([("a", "i4"), ("b", "i2", (2, 2)), ("c", [("x", "i1"), ("y", "f4")])])
    records = np.zeros(3, dtype)

    @prelit.kernel
    def fill(records):
        i = prelit.global_index()
        records[i] = (i, ((1, 2), (3, i)), (5, 6.5))

    fill(records, ndrange=3, backend=backend)
    assert (records == np.array([(i, ((1, 2), (3, i)), (5, 6.5)) for i in range(3)], dtype)).all()


@pytest.mark.parametrize(
    "body",
    [
        "return sum(tuple(v * i for v in (1, 2, 3)))",
        "return range(3, 200, 2)[i] + range(50)[-1 - i]",
        "return min(np.uint8(i), 1000) + max(np.uint8(i), -i)",
        "y = 0\ndef outer(): return lambda: y\nget = outer()\ny = i\nreturn get()",
        "y = 0\nadd = lambda v: y + v\nreturn add(y := i)",
    ],
)
def test_built_ins_and_closures_match_python(body):
    assert_matches_python(body)


def test_a_barrier_may_stand_in_the_else_of_an_early_return():
    @prelit.kernel
    def reverse(a, n):
        i, tile = prelit.global_index(), prelit.local_array(40, a.dtype)
        if i >= n:
            return
        else:
            tile[i] = a[i]
            prelit.barrier()
            a[i] = tile[n - 1 - i]

    a = np.arange(40)
    reverse(a, 21, ndrange=40, workgroup=40)
    assert a.tolist() == [*range(20, -1, -1), *range(21, 40)]
