"""Arrays of fixed-width strings, and the bytes that they and `.tobytes()` give."""

import numpy as np
import pytest

import prelit
from prelit_test_support.as_numpy import check, sample, varied

WORDS = ["pear", "", "fig", "apple", "fig", "a\0b", "figs", "pea", "Z", "apple ", "b", "apples"]
BOTH = pytest.mark.parametrize("kind", "SU")


def words(kind):
    grid = np.array([*WORDS[:-1], "añ€😀" if kind == "U" else b"\xff\x80"], f"{kind}9")
    return [grid.reshape(3, 4), grid.reshape(4, 3).T]


@BOTH
def test_an_empty_string_is_trimmed_as_a_zero(kind):
    check("np.trim_zeros(a)", a=np.array(["", "0", "", "1", ""], kind))


@BOTH
def test_an_element_is_a_copy_without_its_padding(kind):
    def read(a):
        first = a[0, 0]
        a[0, 0] = "changed"
        return [first, *[word for row in a for word in row]]

    for a in words(kind):
        first, found = a[0, 0], prelit.function(read)(a)
        assert found == [first, *a.ravel().tolist()]
        assert {type(each) for each in found} == {str if kind == "U" else bytes}


@BOTH
def test_stores_cut_and_pad(kind):
    text = "a[0, 0] = 'much too long to fit'; a[0, 1] = a[2, 3]; a[1] = 'x'; a[2, :2] = a[0, 2:]"
    check(text, a=words(kind))


def test_only_ascii_goes_into_bytes():
    check("a[0] = s + s", a=np.zeros(2, "S3"), s="é")


@BOTH
def test_comparisons(kind):
    prefix = "b" if kind == "S" else ""
    check(f"a == {prefix}'fig', a[0] < a, a[0, 2] != a, a[0, 0] >= a[1, 1]", a=words(kind)[1])


@pytest.mark.sweep(one_in=4)
@BOTH
@pytest.mark.parametrize(
    "text",
    [
        "a[::-1, 1], a[[2, 0]], a[a > a[0, 2]], a.T.copy(), a.reshape(-1), a.dtype, a.itemsize",
        "np.sort(a), np.argsort(a, axis=None, kind='stable'), np.unique(a), np.union1d(a, a[0])",
        "np.zeros_like(a), np.ones(2, a.dtype), np.full(2, a[0, 0], a.dtype), np.vstack((a, a))",
        "np.array([a[0, 0], a[1, 1]], a.dtype), a.astype(a.dtype.kind + '2'), a[0, 2] in a[1]",
        "a[[0, 1], [1, 2]] = a[2, 0]; a[a == a[0, 0]] = 'new'; a[2].sort(); a[1].fill('w')",
        "a <= a[::-1], a >= a[0], a > a[:, :1], a == a[:2]",
    ],
)
def test_functions(text, kind):
    check(text, a=words(kind))


def test_fields():
    people = np.array([("Ada", 36), ("Grace", 85)], [("name", "U6"), ("age", "i4")])
    text = "a[0]['name'] = a[1]['name'].upper(); a[1] = ('Edsger W.', 72); a['name'] == 'GRACE'"
    check(text, a=people)


def test_tobytes_and_back():
    text = "a.tobytes(), a.tobytes('F'), np.frombuffer(a.tobytes(), a.dtype, offset=a.size and 4)"
    check(text, a=varied((3, 4), (0, 2), dtype=np.int32))


def test_operations_on_bytes():
    text = """
data = bytes(a) if len(a) else b"none"
tests = data == b"none", data < b"b", data[:2] != data[1:3], 98 in data, b"bc" in data, bool(data)
tests, len(data), data[-1], data[::-2], data[1:] + b"!", [x for x in data], data.decode(), data[3]
"""
    check(text, a=[np.array(x, np.uint8) for x in ([97, 98, 99, 0], [], [1], [200] * 5)])


@pytest.mark.parametrize(
    ("function", "problem"),
    [
        (lambda a: a + a, "is not defined for U3"),
        (lambda a: a == 1, "is not defined for U3"),
        (lambda a: a.fill(1), "cannot store int in an element of U3"),
        (lambda a: np.array(["x"]), "give a dtype with a length"),
    ],
)
def test_refusals(function, problem):
    with pytest.raises(prelit.CompileError, match=problem):
        prelit.function(function)(np.zeros(2, "U3"))


def test_kernels_take_no_strings():
    with pytest.raises(TypeError, match="<U3, which kernels do not support"):
        prelit.kernel(lambda a, b: None)(sample(), np.zeros(2, "U3"), ndrange=1)


def test_methods_of_bytes():
    check(
        """
word = a[0]
found = word.find(b"a"), word.isupper(), word.upper(), word.strip(a[1]), word.split(sep=b" ")
*found, b",".join([word, a[1]]), word * 2, -1 * word, word.hex(), len({word, b" pear p", a[1]})
""",
        a=np.array([b" pear p", b"p "]),
    )
