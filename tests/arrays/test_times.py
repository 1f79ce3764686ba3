"""datetime64 and timedelta64, as scalars and in arrays."""

import numpy as np
import pytest

import prelit
from prelit.numba import njit
from prelit_test_support.as_numpy import check, sample

NAT = np.iinfo(np.int64).min
UNITS = "Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "7h", "3M"


def times(dtype, shape=9, layout="C", seed=0, has_nat=True):
    ticks = sample(shape, np.int64, layout, seed)
    ticks *= 37
    if has_nat:
        ticks[ticks % 5 == 0] = NAT
    return ticks.view(dtype)


def test_scalars_keep_their_units_between_calls():
    compiled = prelit.function(lambda t, d: t + d)
    for unit in ("D", "ms", "D", "5s"):
        t, d = np.datetime64("2024-02-28", unit), np.timedelta64(2, unit)
        assert repr(compiled(t, d)) == repr(t + d)
    assert np.isnat(compiled(t, np.timedelta64("NaT", unit)))


def test_a_constant_keeps_its_unit_between_calls():
    compiled = prelit.function(lambda d: d * 2)
    for d in (np.timedelta64(1, "s"), np.timedelta64(1000, "ms"), np.timedelta64("NaT", "s")):
        assert repr(compiled(prelit.Val(d))) == repr(d * 2)


def test_constructors_captures_and_messages(capsys):
    text = """
t = np.datetime64("2020-01-31") + np.timedelta64(n, "h")
print(t, f"{t - EPOCH}")
made = np.datetime64(n, "Y"), np.datetime64(t, "M"), np.timedelta64(n), np.datetime64("NaT")
t, made, str(t), t.dtype
"""
    check(text, n=-30, names={"EPOCH": np.datetime64("1970-01-01T00:00")})
    ours, theirs = capsys.readouterr().out.splitlines()
    assert ours == theirs


# NumPy gives `d // e` the class np.longlong, which is np.int64 in compiled code.
OPERATIONS = """(
    t + d, d + t, t - d, t - u, d + e, d - e, t + 3, d - 3, -d, +d, abs(d), np.sign(d),
    d * 3, 3 * d, d * x, x * d, d / 4, d / 0, d // -4, d / x, d / e, d % e,
    np.int64(d // e), np.int64(divmod(d, e)[0]), divmod(d, e)[1],
    t < u, t <= u, t > u, t >= u, t == u, t != u, d < e, d == e, d > 0,
    np.minimum(t, u), np.maximum(t, u), np.fmin(d, e), np.fmax(d, e),
    np.isnat(t), np.isnan(d), np.isfinite(t), np.isinf(d), t.astype(np.int64), d.astype(float),
)"""


def operands(first, second):
    dtypes = f"M8[{first}]", f"M8[{second}]", f"m8[{first}]", f"m8[{second}]"
    arrays = {name: times(x, 40, seed=n) for n, (name, x) in enumerate(zip("tude", dtypes))}
    arrays["e"][:4] = 0
    return arrays | {"x": sample(40, special=True)}


@pytest.mark.sweep(one_in=3)
@pytest.mark.parametrize("units", [("s", "ms"), ("Y", "M"), ("7h", "D")])
def test_operators_on_scalars(units):
    text = f"[{OPERATIONS} for t, u, d, e, x in zip(t, u, d, e, x)]"
    check(text, **operands(*units))


@pytest.mark.sweep(one_in=4)
def test_operators_on_arrays():
    check(OPERATIONS, **operands("s", "ms"))


def test_an_expression_and_an_update():
    text = """
t += d * 2
d[t > u], u[0] = 5, "2020-03"
np.where(np.isnat(t), u, t), (t - u) / np.timedelta64(1, "s")
"""
    check(text, **operands("ms", "ms"))


@pytest.mark.sweep(one_in=8)
@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("kind", "mM")
def test_conversions_between_units(kind, unit):
    ticks = np.append(np.arange(-280, 280), NAT) * (1 if unit in ("Y", "M", "3M") else 997)
    ticks[-1] = NAT
    targets = [x for x in UNITS if x != "ns" or unit in ("s", "ms", "us")]
    results = ", ".join(f"t.astype('{kind}8[{each}]')" for each in targets)
    check(f"[({results}) for t in a]", a=ticks.view(f"{kind}8[{unit}]"))


def test_the_calendar_over_several_cycles():
    days = np.arange(-900_000, 200_000).view("M8[D]")
    check("months = a.astype('M8[M]'); months, months.astype('M8[D]')", a=days)


FUNCTIONS = [
    "a.min(), a.max(axis=0), np.nanmin(a), np.nanmax(a, axis=1), np.ptp(a)",
    "a.argmin(), np.nanargmax(a, axis=1), np.max(a, initial=a[0, 0]), np.maximum.accumulate(a)",
    "np.sort(a), np.argsort(a, axis=0, kind='stable'), np.unique(a), np.partition(a[0], 2)[2]",
    "np.searchsorted(np.sort(a[0]), a[1]), np.isin(a, a[0]), a[0, 0] in a[1]",
    "a[::-1, 1], a[[2, 0]], a[a > a[0, 0]], a.T.copy(), a.reshape(-1), a.view(np.int64)",
    "np.diff(a), np.concatenate((a, a)), np.roll(a, 1), np.take(a, [1, 3]), np.repeat(a, 2)",
    "np.zeros_like(a), np.full(2, a[0, 0]), np.array([a[0, 0], a[1, 1]]), a.astype(a.dtype.type)",
    "a[0] = a[1]; a[2, 0] = 7; a[2, 1:] = a[0, 0]; a[[0, 1], [1, 2]] = a[2, 0]; a[1].sort()",
    "min(a[0]), max(a[0, 0], a[1, 1]), np.clip(a, a[0, 0], a[1, 1]), np.array_equal(a, a)",
]


@pytest.mark.sweep(one_in=6)
@pytest.mark.parametrize("text", FUNCTIONS)
@pytest.mark.parametrize("dtype", ["M8[D]", "m8[us]"])
def test_functions(text, dtype):
    arrays = [times(dtype, (3, 20), x, n, n > 0) for n, x in enumerate(("C", "C", "strided"))]
    check(text, a=arrays)


def test_totals_of_durations():
    text = "a.sum(), a.sum(axis=0), a.mean(), a.cumsum(), sum(a[0]), np.median(a, axis=1)"
    check(text, a=[times("m8[s]", (3, 20), has_nat=False), times("m8[s]", (3, 20))])


def test_numbas_dialect_has_them_too():
    def shift(t, d):
        total = d[0]
        for each in d[1:]:
            total += each * 2
        return t[0] + total, t + d, max(t[0], t[1]), t[0] < t[1], total / d[0], t.min(), d.sum()

    t, d = times("M8[D]", has_nat=False), times("m8[h]", has_nat=False)
    for ours, theirs in zip(njit(shift)(t, d), shift(t, d), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def test_fields_and_lists():
    events = np.zeros(3, [("when", "M8[s]"), ("size", "i4")])
    text = "a[1]['when'] = given[0]; given.append(a['when'][0] + 1); a['when'] + 1, given"
    check(text, a=events, given=[np.datetime64(5, "s")])
    with pytest.raises(TypeError, match=r"item \[1\] is a datetime64\[D\], among items"):
        prelit.function(lambda x: len(x))([np.datetime64(5, "s"), np.datetime64(5, "D")])


@pytest.mark.parametrize(
    ("function", "problem"),
    [
        (lambda t: t + t, "`\\+` is not defined for datetime64"),
        (lambda t: float(t), "cannot be converted to float"),
        (lambda t: np.nansum(np.full(2, t - t)), "takes only numbers"),
        (lambda t: np.gradient(np.full(2, t)), "takes only numbers"),
        (lambda t: t.item(), "cannot become one of Python's objects"),
        (lambda t: {t: 1}, "cannot be a key"),
        (lambda t: t if t > t else 1.5, "datetime64"),
        (lambda t: np.datetime64("now"), "would be that of the compile"),
        (lambda t: np.timedelta64(1, "M") + np.timedelta64(1, "D"), "is not defined"),
    ],
)
def test_refusals(function, problem):
    with pytest.raises(prelit.CompileError, match=problem):
        prelit.function(function)(np.datetime64(1, "s"))


def test_kernels_take_no_times():
    dates = np.zeros(3, "M8[D]")
    with pytest.raises(TypeError, match=r"datetime64\[D\], which kernels do not support"):
        prelit.kernel(lambda a: None)(dates, ndrange=1)
    with pytest.raises(prelit.CompileError, match="which kernels do not support"):
        prelit.kernel(lambda: print(len(dates)))(ndrange=1)
