"""Where fusing could change the order of things, and arrays without axes."""

import numpy as np
import pytest

import prelit
from prelit_test_support.as_numpy import check, sample

BASES, EXPONENTS = np.array([1, 2, 0, 3]), np.array([3, 1, -2, 0])


def test_a_negative_exponent_raises_before_anything_is_stored_and_can_be_caught():
    check("try:\n a[:] = a ** b + 1\nexcept ValueError:\n return -1\n0", a=BASES, b=EXPONENTS)
    check("try:\n return a[0] ** b[2]\nexcept ValueError:\n return a[1]", a=BASES, b=EXPONENTS)
    check("(a ** b).shape", a=BASES, b=EXPONENTS)


def test_where_keeps_a_negative_exponent_from_raising_and_broadcasts():
    check("np.power(a, b, out=a, where=b >= 0)", a=BASES, b=EXPONENTS)
    check("np.power(a, n, out=a, where=a > 9)", a=BASES.astype(np.int8), n=-1)
    check("np.add(a[0], 1, where=a >= 0)", a=BASES)
    check("np.add(a, 1, out=a, where=a)", a=BASES)


def test_the_square_of_bools_has_numpys_dtype():
    check("a ** 2, np.power(a, 2), a ** 2.0, a ** 3", a=sample(4, bool))


def test_a_bound_that_clips_nothing_need_not_fit_the_dtype():
    text = "np.clip(a, -1, 300), a.clip(-n, n), np.clip(a, 2, n), np.clip(a[0], -n, 3)"
    check(text, a=sample(9, np.uint8), n=1000)
    check("np.clip(a, n, None)", a=sample(9, np.uint8), n=1000)


def test_an_array_without_axes_is_reduced_and_converted():
    text = "z.sum(), z.max(), z.any(), z.mean(), z.std(), z.sum(axis=0), z.astype(np.float32)"
    check(text, z=np.array(2.5))
    check("np.sum(x), np.mean(x), np.var(x)", x=1.5)
    check("z.sum(axis=1)", z=np.array(2.5))


def test_an_index_array_without_axes_gives_a_copy():
    check("a[k][0] = 99\na[k] += 1\na[k], a[:, k], a[k, k]", a=sample((3, 3)), k=np.array(1))


def test_an_integer_beside_an_empty_index_array_is_checked():
    check("a[k, 5]", a=sample((3, 3)), k=np.zeros(0, int))
    check("a[k, 5] = 1", a=sample((3, 3)), k=np.zeros(0, int))


def test_a_store_checks_the_shape_before_the_indices():
    check("a[k] = a", a=sample(3), k=np.array([0, 7]))


def test_a_bound_may_turn_out_to_be_none():
    text = "low = 0.0 if flags[0] else None\nnp.clip(a, low, 2), a.clip(low), np.clip(a[0], low, 2)"
    check(text, a=-sample(5), flags=[np.array([True]), np.array([False])])


def test_positions_are_found_in_sequences():
    check("np.nonzero(x), np.where(x), np.argwhere(x), np.flatnonzero(x)", x=[0, 2, 0, 5])
    check("np.flatnonzero(x)", x=np.array(3))


def test_geomspace_refuses_arrays_by_name():
    with pytest.raises(prelit.CompileError, match="geomspace of arrays"):
        prelit.function(lambda a: np.geomspace(a, 9, 3))(np.ones(2))


def test_only_arrays_share_memory():
    check("k = [1, 2]\nnp.may_share_memory(k, k), np.may_share_memory(n, n)", n=3)


def test_a_bool_and_a_range_are_indices():
    text = "a[flag], a[1, ..., np.True_], a[flag, :, [1, 0]], a[range(2)], a[:, range(n, 0, -1)]"
    for flag in (True, False):
        check(text.replace("flag, :", "True, :"), a=sample((3, 4)), flag=flag, n=3 * flag)
        check(
            "a[flag] = 1; a[0, flag] = a[1] + 1; a[range(1, 3), 0] = 5", a=sample((3, 4)), flag=flag
        )


def test_an_empty_mask_or_value_need_not_fit():
    masks = [np.zeros(shape, bool) for shape in ((0, 4), (3, 0), (0, 5), (2, 4))]
    check("a[mask] = 1; a[mask], a[mask[:, :1].ravel()]", a=sample((3, 4)), mask=masks)
    values = [np.zeros(shape) for shape in ((2, 0), (0, 0), (0, 1), (2, 1))]
    check("a[index] = value", a=sample(3), index=np.zeros(0, int), value=values)


def test_options_that_may_be_none():
    text = """
out, axis = (b, 0) if given else (None, None)
np.add(a, 1, out=out), np.cumsum(a, axis, out=out), a.sum(axis=axis), np.roll(m, 1, axis)
"""
    for given in (True, False):
        check(text, a=sample(5), b=sample(5), m=sample((2, 3)), given=given)


def test_an_option_that_may_be_none_cannot_decide_the_rank():
    with pytest.raises(prelit.CompileError, match="float64"):
        prelit.function(lambda a, n: a.sum(axis=n if n else None))(sample((2, 3)), 1)


def test_sum_of_arrays():
    text = "sum([row for row in a]), sum(2 * row for row in a), sum(a, 0.5), sum((1, a[0], 2))"
    check(text, a=sample((3, 4), np.int8))
    with pytest.raises(ValueError, match="give an array as `start`"):
        prelit.function(lambda a: sum(a))(np.zeros((0, 2)))


def test_i0_of_a_number_is_an_array():
    check("np.i0(x)", x=1.5, rtol=1e-14)


def test_shares_memory_is_exact():
    text = "[np.shares_memory(a[::2], b) for b in (a[1::2], a[2:3], a.copy())]"
    check(text, a=sample(8))


def test_polynomials():
    def build(c, ends):
        p = np.polynomial.Polynomial(c, ends)
        return p, np.polynomial.Polynomial(p.coef * 2, window=p.domain + p.window)

    compiled, coefficients = prelit.function(build), np.array([1, 2, 0])
    assert compiled(coefficients, np.arange(2)) == build(coefficients, np.arange(2))
    with pytest.raises(ValueError, match="Domain has wrong number"):
        compiled(coefficients, np.arange(3))
    first = prelit.function(lambda p: p.coef[0] + p.domain[1])
    assert [first(np.polynomial.Polynomial([n, 1])) for n in (3, 4)] == [4, 5]


def test_other_names_for_functions():
    aliases = [f"np.{name}(a)" for name in ("row_stack", "trapz") if name in vars(np)]
    text = """
        np.amax(a), np.amin(a), np.around(a), a.conjugate(), np.empty_like(a).shape,
        np.ones_like(a), np.full_like(a, 2), np.intc([1]), np.intp(2), np.uintc(3), np.uintp((4,)),
    """
    check(f"({text} {', '.join(aliases)})", a=sample((2, 3)), rtol=1e-14)
