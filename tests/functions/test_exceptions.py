"""`try` and `raise` in compiled code."""

import itertools
import math
import operator

import numpy as np
import pytest

import prelit
from prelit_test_support.kernel_text import define

from .as_python import check

X = np.arange(1, 5)


class Refused(ValueError):
    def __init__(self, code, text):
        super().__init__(f"{code}: {text}")
        self.code = code


class Other(Exception):
    pass


def risky(x, n):
    if n == 10:
        raise Refused(n, "ten")
    if n == 11:
        raise Other
    if n == 12:
        return int(np.nan * n)
    if n == 13:
        return int(np.inf * n)
    return risky(x, n - 100) if n >= 100 else 12 // int(n) + int(x[n])


CASES = [(X, n) for n in (1, 0, 7, 10, 11, 12, 13, 101, 100, 107, 210, 211)]


def test_handlers_are_tried_in_order_and_see_the_variables_of_the_failure():
    def function(x, n):
        stage = 0
        try:
            stage = 1
            x[0] = 50
            value = risky(x, n)
            stage = 2
            x[1] = x[value]
            stage = 3
        except (ZeroDivisionError, IndexError):
            return stage, -1
        except Refused as error:
            return stage, -2 if isinstance(error, ValueError) else 0
        except ValueError:
            return stage, -3
        except ArithmeticError:
            return stage, -4
        else:
            stage += 10
        return stage, value

    check(function, *CASES, (X, -1), (X, 3))


def test_finally_runs_on_every_way_out():
    def function(log, x, n):
        for k in range(4):
            try:
                try:
                    if k == 0:
                        continue
                    if k == n:
                        break
                    if k + 1 == n:
                        return np.full(2, k)
                    log[k] += risky(x, n)
                finally:
                    log[k] += 100
            except IndexError:
                log[k] += 1000
            finally:
                log[4] += 1
        return np.zeros(2, int)

    check(function, *((np.zeros(5, int), *case) for case in CASES), (np.zeros(5, int), X, 3))


def test_finally_may_override_the_outcome():
    def function(x, n):
        try:
            return risky(x, n)
        finally:
            if n % 2:
                return -1  # noqa: B012

    check(function, *CASES)


def test_a_users_class_gets_its_arguments_and_a_note_of_the_frames():
    error = check(risky, (X, 210))
    assert (error.code, error.args) == (10, ("10: ten",))
    assert error.__notes__[0].count("in risky") == 3
    assert check(risky, (X, 11)).args == ()


def test_reraising_keeps_the_exception():
    def bare(x, n):
        try:
            return risky(x, n)
        except Exception:
            x[0] = -1
            raise

    def named(x, n):
        try:
            return risky(x, n)
        except Refused as error:
            raise error

    for function in (bare, named):
        error = check(function, *CASES, (X, 110))
        assert error.code == 10 and error.__context__ is None


def test_context_and_cause():
    def function(x, n):
        try:
            return risky(x, 10)
        except Refused as error:
            if n == 0:
                raise Other(n, x) from error
            if n == 1:
                raise Other from None
            return x[n]

    caused, hidden, implicit = (check(function, (X, n)) for n in (0, 1, 9))
    assert caused.__cause__.code == hidden.__context__.code == implicit.__context__.code == 10
    assert caused.args[0] == 0 and caused.args[1].tolist() == X.tolist()
    assert hidden.__suppress_context__ and not implicit.__suppress_context__


def test_a_caught_exception_is_printed_and_returned(capsys):
    @prelit.function
    def function(x, n):
        try:
            risky(x, n)
        except Exception as error:
            print(f"failed: {error}")
            return error

    assert function(X, 1) is None
    assert function(X, 110).code == 10
    assert capsys.readouterr().out == "failed: 10: ten\n"


def test_a_loop_goes_on_after_each_failure():
    def function(x, n):
        total, failures, kept = 0.0, 0, np.zeros(1)
        for k in range(n):
            try:
                scratch = np.full(3, k / 2)
                total += scratch[k % 5]
                kept = scratch
            except IndexError:
                failures += 1
        return total, failures, kept

    check(function, (X, 0), (X, 23), types=False)


def test_a_work_item_may_catch():
    @prelit.kernel
    def kernel(out, x):
        i = prelit.global_index()
        try:
            out[i] = risky(x, i)
        except (ArithmeticError, IndexError, ValueError):
            out[i] = -1

    out = np.zeros(11, int)
    kernel(out, X, ndrange=11)
    assert out.tolist() == [-1, 14, 9, 8, *[-1] * 7]
    with pytest.raises(Other):
        kernel(np.zeros(12), X, ndrange=12)


@pytest.mark.parametrize("size", [5, 100, 1000])
def test_sequential_code_makes_every_store_before_the_failing_statement(size):
    def beyond(out, x, n):
        for i in range(n):
            out[i] = 2 * x[i]

    def between(out, x, n):
        for i in range(len(x)):
            out[i] = 1
            out[i] += 12 // (i - len(x) + 2)

    def invariant(out, x, n):
        for i in range(len(x)):
            out[i] = 3
            out[i] += x[n]

    def overflows(out, x, n):
        total = 1 << 62
        for i in range(len(x)):
            out[i] = i + 1
            x[i] = total + (i == len(x) - 2) * total

    for function in (beyond, between, invariant, overflows):
        assert isinstance(
            check(function, (np.zeros(2 * size), np.arange(size), size + 9)), Exception
        )


def test_a_handler_that_could_never_run_is_refused():
    def patient(x):
        try:
            return x[1]
        except (IndexError, KeyboardInterrupt):
            return 0.0

    with pytest.raises(prelit.CompileError, match="cannot catch Ctrl-C"):
        prelit.function(patient)(np.ones(2))


def test_a_handler_reads_the_parts_of_an_exception():
    def function(x, n):
        try:
            return risky(x, n), "", False
        except Refused as error:
            (text,) = error.args
            return (
                int(error.code) + len(error.args),
                str(text),
                error.code == 10 and error.code in (9, n),
            )
        except Exception as error:
            return int(error.__cause__ is None), f"{type(error).__name__}", type(error) is Other

    def missing(x, n):
        try:
            return risky(x, n)
        except Exception as error:
            return int(error.code)

    def key(n):
        try:
            return {1: 2}[n] * 0.5, None
        except KeyError as error:
            return float(error.args[0]), error.args

    check(function, *CASES)
    check(missing, *CASES)
    check(key, 1, 5)


def make_error(n):
    return Refused(n, text=f"{n} is odd") if n % 2 else Other()


def test_an_exception_is_a_value():
    def retry(x, n):
        last = None
        for k in range(n):
            try:
                return x[k + 9]
            except IndexError as error:
                last = error
        raise last

    def function(n):
        errors = [make_error(k) for k in range(n)]
        raise errors[-1] from (errors[0] if n > 2 else None)

    check(retry, (X, 2), (X, 0))
    error = check(function, 0, 1, 2, 4)
    assert (error.code, error.args, type(error.__cause__)) == (3, ("3: 3 is odd",), Other)


def test_a_failure_among_the_arguments_of_raise_gets_no_cause():
    def function(n):
        raise Other(1 // n) from ValueError

    assert type(check(function, 1).__cause__) is ValueError
    assert check(function, 0).__cause__ is None


def test_the_name_of_an_exception_ends_with_its_handler():
    def function(x, n):
        error = Other()
        for k in range(2):
            try:
                x[k] = risky(x, n)
            except IndexError as error:  # noqa: F841
                break
        return isinstance(error, Other)

    assert isinstance(check(function, (X, 1), (X, 7)), UnboundLocalError)


def test_an_assertion_has_pythons_arguments():
    text = "def function(n):\n    assert n != 1\n    assert n != 2, n\n"  # pytest rewrites ours
    function = define(text)["function"]
    assert (check(function, 1).args, check(function, 2).args) == ((), (2,))


@pytest.mark.parametrize(
    ("compute", "error"),
    [
        (lambda n: (n << 62) >> 61, OverflowError),
        (lambda n: int(1e30 * n) % 7, OverflowError),
        (lambda n: int("9" * 9 * n) % 7, OverflowError),
        (lambda n: len([100 * n, np.uint8(n)]), OverflowError),
        (lambda n: int(n ** (2 - n)), ValueError),
        (lambda n: len({np.nan * n}), ValueError),
        (lambda n: len(sorted([np.nan * n, 1.0])), ValueError),
    ],
)
def test_no_handler_catches_what_python_would_not_raise(compute, error):
    def catches(log, n):
        try:
            return compute(n)
        except Exception:
            return -1
        except:  # noqa: E722
            return -2
        finally:
            log[0] = 1

    def drops(log, n):
        try:
            log[0] = compute(n)
        finally:
            return -1  # noqa: B012

    compute(3)
    log = np.zeros(1)
    with pytest.raises(error):
        prelit.function(catches)(log, 3)
    assert log[0] == 1
    with pytest.raises(error):
        prelit.function(drops)(log, 3)


FLOATS = [0.0, -0.0, 1.0, -1.0, 0.5, -3.0, 2.0, 1000.0, 1e308, np.inf, -np.inf, np.nan]


@pytest.mark.parametrize(
    "function",
    [
        *(operator.truediv, operator.floordiv, operator.mod, math.pow, math.fmod, math.log),
        lambda a, b: abs(a) ** b,
        lambda a, b: math.sqrt(a) + math.log10(b),
        lambda a, b: math.exp(a) + math.acos(b),
        lambda a, b: math.gamma(a) + math.sin(b),
        lambda a, b: math.lgamma(a) + math.atanh(b),
    ],
)
def test_floats_raise_if_a_handler_waits_for_that(function):
    def classify(a, b):
        try:
            function(a, b)
        except ZeroDivisionError:
            return 1
        except (ValueError, OverflowError) as error:
            return 2 + isinstance(error, ValueError)
        return 0

    check(classify, *itertools.product(FLOATS, FLOATS))


def test_floats_give_infinity_under_other_handlers():
    def function(x, a):
        try:
            return x[0] + 1 / a
        except IndexError:
            return 0.0

    assert prelit.function(function)(X, 0.0) == np.inf


def test_a_work_item_prints_a_caught_exception_without_its_trace(capsys):
    @prelit.kernel
    def kernel():
        try:
            raise ValueError(prelit.global_index())
        except ValueError as error:
            print(error)

    kernel(ndrange=1)
    assert capsys.readouterr().out == "0\n"
