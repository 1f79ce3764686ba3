"""Python's statements, expressions and built-in functions, against plain Python."""

import operator

import numpy as np

from prelit import function, global_index, kernel, unroll
from prelit.testing.group import ITEMS, Group, assert_values, sample


class Constructs(Group):
    def test_construct_arguments_of_a_launch(self):
        @kernel
        def combine(out, scale=2, *terms, offset=100):
            out[global_index()] = scale * global_index() + sum(terms) + offset

        out, i = self.zeros(ITEMS), np.arange(ITEMS)
        self.launch(combine, out)
        assert_values(out, 2 * i + 100)
        self.launch(combine, offset=5, scale=3, out=out)
        assert_values(out, 3 * i + 5)
        self.launch(combine, out, 4, 10, 20)
        assert_values(out, 4 * i + 130)

    def test_construct_arguments_of_a_helper(self):
        def digits(a, /, b=2, *rest, c=3):
            return 1000 * a + 100 * b + 10 * c + len(rest) + sum(rest)

        def call(i, data):
            pair = (i, data[i])
            return digits(i), digits(i, c=i, b=5), digits(*pair), digits(1, *pair, *pair, c=0)

        self.check(call, sample())

    def test_construct_conditions(self):
        def decide(i, data):
            n = int(data[i])
            chains = (-5 < n <= 5, 0 <= n < i != 20, not n, n > 0 and i % 2 == 0 or i == 3)  # noqa: RUF021
            values = (n and i, n % 3 or i % 2 or 7, n if n > i else -i if n else 99)
            if (half := n // 2) > 3:
                kind = 1
            elif half < -3:
                kind = 2
            else:
                kind = 3
            return (*chains, *values, half, kind)

        self.check(decide, sample())

    def test_construct_conditions_evaluate_only_what_python_does(self):
        def note(log, digit, result):
            log[0] = 10 * log[0] + digit
            return result

        def evaluate(i, logs):
            log = logs[i]
            either = note(log, 1, i % 2) and note(log, 2, i % 3) or note(log, 3, i)  # noqa: RUF021
            chain = note(log, 4, 5) < note(log, 5, i) < note(log, 6, 20)
            chosen = note(log, 7, 1) if note(log, 8, i % 4) else note(log, 9, 2)
            digits, log[0] = log[0], 0
            return either, chain, chosen, digits

        self.check(evaluate, np.zeros((ITEMS, 1), np.int64))

    def test_construct_ranges_with_any_step(self):
        def digest(*bounds):
            result = 0
            for value in range(*bounds):
                result = (31 * result + value + 1) % 10007
            return result

        def loop(i, data):
            step, backwards = int(data[i]) or 1, 0
            for value in reversed(range(1, i, 3)):
                backwards = 2 * backwards + value
            constant = (digest(i), digest(3, i, 4), digest(i, -5, -3), backwards)
            return (*constant, digest(-i, i, step), digest(i, -i, step), digest(data[i]))

        self.check(loop, sample())

    def test_construct_range_that_ends_at_the_largest_int(self):
        def count(i, limits):
            steps = 0
            for _ in range(limits[i] - i, limits[i], 16):
                steps += 1
            return (steps,)

        self.check(count, np.full(ITEMS, 2**63 - 1))

    def test_construct_break_continue_and_else(self):
        def search(i, data):
            skipped, k = 0, -1
            for k in range(i):
                if data[k] < 0:
                    skipped += 1
                    continue
                if data[k] == data[i]:
                    break
            else:
                skipped = -skipped
            n, steps = i + 1, 0
            while n != 1:
                n = 3 * n + 1 if n % 2 else n // 2
                steps += 1
                if steps == 15:
                    break
            else:
                steps += 100
            return skipped, k, n, steps

        self.check(search, sample())

    def test_construct_return_from_nested_loops(self):
        def find(table, wanted):
            for row in range(table.shape[0]):
                for column in range(table.shape[1]):
                    if table[row, column] == wanted:
                        return row, column
            return -1, -1

        def call(i, data, table):
            return find(table, data[i])

        self.check(call, sample(), sample(shape=(4, 6), seed=1))

    def test_construct_iteration_over_arrays(self):
        def iterate(i, table, weights):
            dot = weighted = corners = backwards = 0
            for value, weight in zip(table[i], weights):
                dot += value * weight
            for k, value in enumerate(table[i], 1):
                weighted += k * value
            for row in table[: i % 4]:
                corners += row[-1]
            for k, (a, b) in enumerate(zip(reversed(table[i]), range(i))):
                backwards = 2 * backwards + a * b + k
            return dot, weighted, corners, backwards

        self.check(iterate, sample(shape=(ITEMS, 5)), sample(shape=4))

    def test_construct_iteration_over_tuples_and_unroll(self):
        def iterate(i, data):
            total, grown = 0, ()
            for value in (data[i], 2, np.int8(3), True):
                total = 3 * total + value
            for k in unroll(range(1, 7, 2)):
                grown += (k * i,)
            partial = 0
            for k in unroll(range(5)):
                if k == i % 3:
                    continue
                if k > i % 7:
                    break
                partial += (1, 10, 100, 1000, 10000)[k]
            return (total, *grown, partial)

        self.check(iterate, sample())

    def test_construct_slices(self):
        def cut(i, data, table):
            start, step = i - 18, i % 3 + 1
            lengths = (len(data[start:]), len(data[:start]), len(data[start : 3 * i : step]))
            sums = (sum(data[i::-step]), sum(data[-100:start]), sum(table[:, i % 5]))
            views = (table[i][2], table[1:, ::2][i // 2, 1], table.T[3, i], table[..., 1][i])
            return lengths + sums + views

        self.check(cut, sample(), sample(shape=(ITEMS, 5)))

    def test_construct_attributes_of_arrays_and_numbers(self):
        def describe(i, table):
            rows, columns = table.shape
            sizes = (rows, columns, len(table), table.ndim, table.size, table[i:].shape[0])
            number = table[i, 0]
            dtypes = (table.dtype == np.int8, number.dtype == np.float32, table.dtype.type(i) * 100)
            return (*sizes, table.T.shape[-1], *dtypes, number.real, number.imag)

        self.check(describe, sample(np.int8, (ITEMS, 5)))

    def test_construct_builtins_on_numbers(self):
        def apply(i, data):
            n, x = int(data[i]), np.float32(data[i]) / 4
            extremes = (abs(n), abs(x), min(n, i), max(n, i, 10), min((3, n, i)), max(x, 0.5))
            powers = (pow(n, 3), pow(2, i % 20), pow(i, 13, 7))
            return (*extremes, *powers, round(x), round(7 * n, -1), *divmod(n, 7), *divmod(x, -2))

        self.check(apply, sample(), dtype=np.float32)

    def test_construct_builtins_on_sequences(self):
        def apply(i, table):
            row = table[i]
            whole = (sum(row), min(row), max(row), any(row[:1]), all(row), sum((i, 2), 10))
            squares = sum(value * value for value in row if value > 0)
            extremes = (min(abs(value) for value in row), max(row[k] - k for k in range(3)))
            tests = (any(value > 15 for value in row), all(value != i for value in row))
            return (*whole, squares, *extremes, *tests, *tuple((i, 1)))

        self.check(apply, sample(shape=(ITEMS, 5)))

    def test_construct_isinstance_and_none_are_settled_at_compile_time(self):
        # Were these branches run-time ones, the returns could not meet.
        def wrap(value, fallback=None):
            if value is None:
                return fallback
            if isinstance(value, tuple):
                return value
            if isinstance(value, np.ndarray):
                return (value[0], len(value))
            return (value, 1 if isinstance(value, (np.integer, bool)) else 2)

        def call(i, data):
            return wrap(None, (0, i)) + wrap((i,)) + wrap(data) + wrap(data[i]) + wrap(i)

        self.check(call, sample())

    def test_construct_recursion_on_types(self):
        def flatten(value):
            if not isinstance(value, tuple):
                return (value,)
            return flatten(value[0]) + flatten(value[1:]) if len(value) else ()

        def call(i, data):
            return flatten((i, ((data[i], 2), -i)))

        self.check(call, sample())

    def test_construct_assignments(self):
        def annotated(value: np.int8) -> np.int8:
            result: np.int8 = 1000 * value
            return result

        def assign(i, data):
            a = b = i
            a += 5
            a *= 3
            a //= 2
            a <<= 2
            a ^= b
            a %= 50
            rebound = data[i]
            rebound = (rebound, np.float32(rebound) / 2)
            del b
            return annotated(i), a, rebound[0], int(rebound[1])

        self.check(assign, sample())

    def test_construct_operator_module(self):
        def apply(i, data):
            n = data[i]
            arithmetic = (operator.add(n, i), operator.floordiv(n, 3), operator.invert(n))
            return (*arithmetic, operator.le(n, i), operator.not_(n), operator.getitem(data, -i))

        self.check(apply, sample())

    def test_construct_sequential_function(self):
        @function
        def accumulate(data, start=0):
            total = start
            for k in range(len(data)):
                total += data[k]
                data[k] = total
            return total, len(data), total > 0, start < 1, start / 2

        data = self.upload(sample())
        results = accumulate(data, start=5, backend=self.device)
        total = sample().sum() + 5
        assert results == (total, ITEMS, total > 0, False, 2.5), results
        assert tuple(map(type, results)) == (np.int32, int, np.bool_, bool, float), results
        assert_values(data, sample().cumsum() + 5)
