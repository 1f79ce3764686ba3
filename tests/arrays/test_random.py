"""Compiled code draws the streams of NumPy and of Python, and leaves their states as they would."""

import random
import threading

import numpy as np
import pytest

import prelit
from prelit_abi import random_sources
from prelit_test_support.as_numpy import check, sample
from prelit_test_support.kernel_text import define
from prelit_test_support.scratch_projects import Project, compiled, loaded

BITS = [getattr(np.random, x) for x in ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")]
VALID = {
    **dict.fromkeys(["beta", "f", "gamma", "noncentral_chisquare", "vonmises", "wald"], "x, 2"),
    **dict.fromkeys(["gumbel", "laplace", "logistic", "lognormal", "normal", "uniform"], "-1, x"),
    **dict.fromkeys(["chisquare", "exponential", "geometric", "logseries", "pareto"], "x"),
    **dict.fromkeys(["poisson", "power", "rayleigh", "standard_gamma", "standard_t"], "x"),
    **dict.fromkeys(["binomial", "negative_binomial"], "400, x"),
    "hypergeometric": "5, 6, np.int64(10 * x > 1) + 3",
    "noncentral_f": "x, 2, 3",
    "triangular": "0, x, 1",
    "weibull": "x",
    "zipf": "1 + x",
}


def generator(bits=np.random.PCG64):
    return np.random.Generator(bits(7))


def check_global(text, *rows):
    """Each row has the value of `x` for one call."""
    plain = define(f"def f(x):\n    {text}\n", random=random)["f"]
    function = prelit.function(plain)
    for x in rows or [0]:
        outcomes = []
        for each in (function, plain):
            random.seed(3)
            np.random.seed(4)
            try:
                result = repr(each(x))
            except (ValueError, IndexError, OverflowError) as error:
                result = type(error)
            outcomes.append((result, random.getstate(), np.random.randn(3).tolist()))
        assert outcomes[0][0] == outcomes[1][0]
        assert outcomes[0] == outcomes[1]


def test_single_draws_follow_every_bit_generator():
    @prelit.function
    def draws(g, n):
        return [
            (g.random(), g.integers(n), g.integers(-(2**62), 2**62), g.uniform(1, n), g.normal())
            for _ in range(50)
        ]

    for bits in BITS:
        ours, theirs = generator(bits), generator(bits)
        assert repr(draws(ours, 9)) == repr(draws.function(theirs, 9))
        assert ours.bytes(12) == theirs.bytes(12)
    with pytest.raises(ValueError, match="high <= 0"):
        draws(ours, 0)


@pytest.mark.sweep(one_in=12)
@pytest.mark.parametrize("name", VALID)
def test_distributions(name):
    call = f"g.{name}({VALID[name]}"
    values = [np.array([x]) for x in (0.3, 0.9, 0.0, -0.0, 1.0, -2.0, np.nan)]
    check(f"x = a[0]\n{call}), {call}), {call}, size=(2, 3))", g=generator(), a=values)
    check(f"{call})", g=generator(), x=np.array([[0.2, 0.5]]))
    call = call.replace("g.", "np.random.", 1)
    check_global(f"return {call}), {call}, 2)", 0.3, -1.0)


def test_arrays_and_options():
    text = """g.random(3, np.float32), g.normal(a, 2), g.integers(1, 9, (2, 2), np.uint8, True)"""
    check(text, g=generator(), a=sample((2, 3)))
    check("g.shuffle(a), g.choice(a[0]), g.choice(a, 2, False)", g=generator(), a=sample((4, 3)))


@pytest.mark.sweep(one_in=6)
@pytest.mark.parametrize(
    "text",
    [
        "g.random(dtype=np.float32), g.standard_normal(dtype='float32'), g.standard_cauchy()",
        "g.standard_exponential(), g.standard_exponential(method='inv'), g.standard_normal(out=a)",
        "g.integers(5, dtype=int), g.integers(2, dtype=bool), g.integers(5, dtype=np.int8)",
        "g.integers(3, 3, endpoint=True), g.integers(2**64, dtype=np.uint64), g.integers([4, 9])",
        "g.choice(5), g.choice(3, p=[0.1, 0.2, 0.7]), g.choice([1.5, 2.5]), g.choice(a, axis=1)",
        "g.choice(range(2, 9), 2), g.permutation(range(3)), g.random((2, 0)), g.standard_normal(2)",
        "x = g.normal(size=(3, 2))\nx[0] += 1\ng.shuffle(x)\nx.T[1:], g.permuted(a.T).ravel()",
        "g.choice(a[0, :0])",
        "g.permutation(5), g.permutation(a, axis=1), g.permuted(a, axis=0), g.permutation([3, 4])",
        "x = [1, 2, 3, 4, 5]\ng.shuffle(x)\ng.shuffle(a[::-1], axis=1)\nx",
        "g.dirichlet((1, 2), 3), g.multinomial(9, [0.5, 0.5]), g.multinomial([3, 4], [0.5, 0.5])",
        "g.multivariate_normal(a[0], np.eye(3), 2), g.multivariate_hypergeometric([4, 5], 3)",
        "h = np.random.default_rng(5)\nh.random(), g.random(), h.normal(size=2), h.random(), h, g",
        "h = np.random.RandomState(5)\nh.rand(), h.randn(), h.randint(7), h.rand(2, 1)",
        "[np.random.default_rng(n).random() for n in range(40)]",
    ],
)
def test_other_draws(text):
    check(text, g=generator(), a=sample((4, 3)))


def test_generators_may_be_captured_or_in_containers():
    captured, copy = generator(), generator()
    function = prelit.function(lambda: captured.random())
    assert [function(), function()] == [copy.random(), copy.random()]
    captured = generator(np.random.SFC64)
    assert function() == generator(np.random.SFC64).random()
    text = "[g.random() for _ in range(3) for g in many], pair[1].random()"
    check(text, many=generator().spawn(20), pair=(1, generator()))


def test_numpys_global_stream():
    draws = "np.random.rand(), np.random.randint(x), np.random.randn(), np.random.uniform(1, 2)"
    check_global(f"return [({draws}) for _ in range(9)]", 5, 2**40, 0)
    check_global("np.random.seed(x); return np.random.random(), np.random.choice(9)", 1, -1)


def test_the_spare_normal_number_passes_to_python_and_back():
    def draws(n):
        return [(np.random.normal(0.1, 3), random.gauss(0.1, 3)) for _ in range(n)]

    outcomes = []
    for each in (prelit.function(draws), draws):
        random.seed(3)
        np.random.seed(4)
        outcomes.append([(each(n), draws(n % 3)) for n in (1, 1, 2, 3, 1, 3, 999, 1)])
    assert outcomes[0] == outcomes[1]


def test_numpy_draws_the_normal_numbers_if_its_own_differ(monkeypatch):
    monkeypatch.setattr(random_sources, "_place_of_spare", lambda: None)
    check_global("return np.random.randn(), np.random.rand(), np.random.normal(x)")


def test_pythons_global_stream():
    draws = "random.random(), random.randint(1, x), random.randrange(x), random.uniform(2, x)"
    check_global(f"return [({draws}) for _ in range(300)], random.gauss(0, 1)", 1, 6, 2**45, 0)


@pytest.mark.sweep(one_in=4)
@pytest.mark.parametrize(
    "text",
    [
        "random.seed(x); return random.random(), random.getrandbits(40), random.randrange(1, 9, 3)",
        "return [random.getrandbits(64) for _ in range(8)], random.randrange(x, 2**62 + 5)",
        "y = list(range(x)); random.shuffle(y); return y, random.choice(y), random.choice('abc')",
        "return random.sample(range(x), 3), random.choices([1.5, 2.5], [1, x], k=4)",
        "return random.expovariate(2), random.betavariate(1, x), random.triangular()",
        "y = np.arange(x); np.random.shuffle(y); return y, np.random.permutation(y)",
        "return np.random.randn(2, x), np.random.ranf(2), np.random.randint(0, x, 3, np.int8)",
    ],
)
def test_other_global_draws(text):
    check_global(text, 70, 0)


@prelit.function
def fill(g, h, out):
    for i in prelit.prange(len(out)):
        out[i] = g.random(), h.random()


def test_the_turns_of_a_parallel_loop_draw_in_order():
    out, g = np.empty((100_000, 2)), generator()
    fill(g, g, out)
    np.testing.assert_array_equal(out, generator().random(out.shape))


def test_threads_that_share_generators_draw_each_number_once():
    g, h, out = generator(), generator(np.random.MT19937), np.empty((3, 200_000, 2))
    jobs = [(fill, (g, h, out[0])), (fill, (h, g, out[1])), (g.random, (None, float, out[2]))]
    fill(g, h, out[0, :0])
    threads = [threading.Thread(target=f, args=x, daemon=True) for f, x in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(60)
    expected = generator().random(800_000), generator(np.random.MT19937).random(400_000)
    np.testing.assert_array_equal(np.sort(out, None), np.sort(np.concatenate(expected)))


def test_a_launch_that_fails_gives_back_what_it_borrowed():
    @prelit.function
    def fail(g):
        raise KeyError(g.random())

    g, taken = generator(), []
    with pytest.raises(KeyError):
        fail(g)
    thread = threading.Thread(target=lambda: taken.append(g.bit_generator.lock.acquire(False)))
    thread.start()
    thread.join()
    assert taken == [True]
    check_global("[random.random() for _ in range(99)]; random.gauss(0, 1); raise ValueError")


def test_what_is_not_supported_is_named():
    for text in ("g.normal(sigma=1)", "g.bytes(3)", "np.random.get_state()"):
        function = prelit.function(define(f"def f(g):\n    return {text}\n")["f"])
        with pytest.raises(prelit.CompileError, match=r"`(sigma|bytes|.*get_state)`"):
            function(generator())
    for draw in (np.random.rand, random.random):
        with pytest.raises(prelit.CompileError, match=r"(?s)in a kernel.*prelit\.random"):
            prelit.kernel(lambda f: print(f()))(draw, ndrange=1)
    with pytest.raises(TypeError, match=r"prelit\.random"):
        prelit.kernel(lambda g: None)(generator(), ndrange=1)


def test_stored_code_serves_another_process(tmp_path):
    project = Project(tmp_path)
    source = """
        import random
        ours = prelit.function(lambda: random.randint(0, 99))
        numpys = prelit.function(lambda g: int(g.integers(100)) + np.random.randint(100))
        """
    project.write(library=source)
    program = """import library, random, sys, numpy as np
random.seed(1); first = library.ours(); assert "numpy.random" not in sys.modules
np.random.seed(1); [first, library.numpys(np.random.default_rng(1))]"""
    total = np.random.default_rng(1).integers(100) + np.random.RandomState(1).randint(100)
    expected = [random.Random(1).randint(0, 99), total]
    assert project.run(program) == compiled(expected, 2)
    warm = f"{program}\n[x for x in ('llvmlite', 'prelit_compiler') if x in sys.modules]"
    assert project.run(program) == loaded(expected, 2)
    assert project.run(warm) == loaded([], 2)


def test_an_empty_size_gives_an_array_without_axes():
    def draw(rng):
        return rng.normal(size=()), rng.integers(9, size=()), rng.random((), np.float32)

    ours, theirs = (f(np.random.default_rng(1)) for f in (prelit.function(draw), draw))
    assert [(type(x), x.dtype, x) for x in ours] == [(type(x), x.dtype, x) for x in theirs]


@pytest.mark.parametrize("name, scale, size", [("scale", "wide", 2), ("size", 1.0, (2.5,))])
def test_an_argument_of_the_wrong_type_is_named_before_any_draw(name, scale, size):
    draw = prelit.function(lambda rng, scale, size: rng.normal(0, scale, size))
    with pytest.raises(prelit.CompileError, match=f"Argument {name} is not"):
        draw(np.random.default_rng(1), scale, size)
