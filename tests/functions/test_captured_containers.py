"""Reading the lists, dicts and sets that sequential code captures."""

import pytest

import prelit

from .as_python import check, outcome

SCORES = {"b": 3, "a": 1}
WEIGHTS = {4: 0.5, -1: 2.0}
VOWELS = frozenset("ae")
PRIMES = [2, 3, 5]


def test_a_key_may_be_known_only_at_run_time():
    check(lambda word: [(SCORES.get(c), c in SCORES, c in VOWELS) for c in word], "abe")
    check(lambda n: (WEIGHTS.get(n, 0.0), n in WEIGHTS), 4, -1, 0, 4.0)
    check(lambda n: WEIGHTS[n], 4, 0)


def test_a_copy_may_change():
    def function(n):
        copy, other = dict(SCORES), {"z": n}
        copy["c"] = n
        other.update(SCORES)
        return copy, other, {**WEIGHTS, n: 1.0}, list(WEIGHTS), list(SCORES.items())

    check(function, 7)
    check(lambda n: (PRIMES[n:], PRIMES.count(n), PRIMES.index(n)), 2, 1)


def test_each_call_sees_the_present_keys_and_their_order():
    table, seen = {"a": 1, "b": 2}, {1}

    def function(n):
        return table.get("c", n), "d" in table, n in seen

    def copies(n):
        return dict(table), table["ab"[n]]

    changes = [
        lambda: None,
        lambda: table.update(a=table.pop("a")),
        lambda: table.update(c=table.pop("b")),
        lambda: table.update(b=5, d=0),
        seen.clear,
    ]
    compiled = {each: prelit.function(each) for each in (function, copies)}
    for change in changes:
        change()
        for plain, ours in compiled.items():
            assert [repr(outcome(ours, [1])) for _ in range(2)] == [repr(outcome(plain, [1]))] * 2


def test_a_change_is_refused():
    for function in (lambda: SCORES.pop("a"), lambda: PRIMES.append(7)):
        with pytest.raises(prelit.CompileError, match="can only be read"):
            prelit.function(function)()
