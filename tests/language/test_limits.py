"""Each limit in docs/language.md is refused by name, and what is just inside it works."""

import textwrap

import numpy as np
import pytest

import prelit
from prelit_test_support.kernel_text import define


def launch(body, helpers="", n=1, ndrange=1, workgroup=None):
    x = np.zeros(1)
    text = f"{helpers}\n@kernel\ndef k(x, n):\n{textwrap.indent(body, '    ')}\n"
    define(text)["k"](x, n, ndrange=ndrange, workgroup=workgroup)
    return x[0]


def assert_refused(problem, *arguments):
    with pytest.raises(prelit.CompileError, match=problem) as caught:
        launch(*arguments)
    assert str(caught.value).startswith("<generated-")
    assert len(str(caught.value).splitlines()) <= 12


def chain(length, result, last="v + 1"):
    """Helpers from `h1` on, each of which returns `result` with the next in place of `{0}`."""
    lines = [f"def h{n}(v): return {result.format(f'h{n + 1}')}" for n in range(1, length)]
    return "\n".join([*lines, f"def h{length}(v): return {last}"])


def test_work_items():
    with pytest.raises(ValueError, match=f"limit of {2**56:,}"):
        launch("pass", ndrange=(2**28, 2**28 + 1))
    with pytest.raises(ValueError, match="limit of 65,536"):
        launch("pass", workgroup=65537)
    assert launch("barrier()\natomic_add(x, 0, 1)", ndrange=65536, workgroup=65536) == 65536


def test_recursion_with_barriers_must_end_at_compile_time():
    total = "def total(v): return v + total(v - 1) if v else 0"
    assert launch("x[0] = total(n)", total, n=40) == sum(range(41))
    assert launch("barrier()\nx[0] = total(31)", total) == sum(range(32))
    assert_refused("`total` calls itself", "barrier()\nx[0] = total(40)", total)
    assert_refused("`total` calls itself", "barrier()\nx[0] = total(n)", total)


def test_depth_of_calls():
    assert launch("x[0] = h1(n)", chain(500, "{0}(v)")) == 2
    assert_refused("limit of 500", "x[0] = h1(n)", chain(501, "{0}(v)"))


def test_unrolling():
    body = "y = 0\nfor j in unroll(range({})): y += j\nx[0] = y"
    assert launch(body.format(4096)) == sum(range(4096))
    assert_refused("limit of 4,096", body.format(4097))
    assert_refused("limit of 4,096", body.format(2**62))


def test_items_of_a_tuple():
    assert launch("x[0] = T[-1]", "T = tuple(range(4096))") == 4095
    assert_refused("4096 items", "x[0] = T[-1]", "T = tuple(range(4097))")
    assert_refused("4,096 items", "y = (1,) * 2**40")
    assert_refused("limit of 4,096", "y = tuple(range(4097))")


def test_nested_expressions_and_blocks():
    assert launch("x[0] = " + "-" * 190 + "n") == 1
    assert_refused("limit of 200", "x[0] = " + "-" * 200 + "n")
    assert_refused("limit of 200", "if n: pass\n" + "elif n: pass\n" * 200)
    assert launch("x[0] = h1(n)", chain(10, "-" * 100 + "{0}(v)")) == 2  # each function has its own


def test_a_long_sum_is_not_nesting():
    assert launch("x[0] = " + " + ".join(["n"] * 500)) == 500


def test_nested_loops_whose_accumulator_changes_type():
    loops = "".join(" " * depth + "for j in range(n):\n" for depth in range(19))
    assert launch(f"y = 0\n{loops}{' ' * 19}y += x[0] + 1\nx[0] = y") == 1


def test_nested_tuples():
    assert launch("t = n\n" + "t = (t,)\n" * 32 + "x[0] = t" + "[0]" * 32) == 1
    assert_refused("32 deep", "t = n\n" + "t = (t,)\n" * 33)
    assert_refused("too large", "t = n\n" + "t = (t, t)\n" * 30)


def test_operations():
    assert launch("x[0] = h1(n)", chain(8, "{0}({0}(v))")) == 129
    assert launch("x[0] = h1(n)", chain(20, "{0}({0}(v))")) == 2**19 + 1
    inlined = "barrier()\nx[0] = h1(n)"
    assert_refused("limit of 200,000 operations", inlined, chain(30, "{0}({0}(v))"))


@pytest.mark.parametrize(("function", "mebibytes"), [("local_array", 16), ("private_array", 1)])
def test_memory(function, mebibytes):
    body = f"a = {function}({{}}, np.uint8)\na[-1] = 7\nx[0] = a[-1]"
    size, problem = mebibytes << 20, f"limit of {mebibytes} MiB"
    assert launch(body.format(size)) == launch(body.format("n"), n=size) == 7
    assert_refused(problem, body.format(size + 1))
    assert_refused(problem, body.format(size) + "\n" + body.format(1))
    for shape, n in (("n", size + 1), ("(n, n)", 2**32)):
        with pytest.raises(ValueError, match=problem):
            launch(f"{function}({shape}, np.uint8)", n=n)


def test_a_long_chain_of_or():
    assert_refused("limit of", "x[0] = " + " or ".join(f"n == {k}" for k in range(2000)))


def test_items_of_a_tuple_display():
    assert_refused("4,?096", "t = (n,) * 4096\nt = (*t, *t)")
