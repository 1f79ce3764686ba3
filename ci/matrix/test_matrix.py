"""The load-order matrix of docs/internals/benchmarks.md. Every gate is a count or a result."""

import random
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from prelit.precompiling import precompile
from prelit_harness.measure.sandbox import Sandbox
from prelit_harness.orders import measure_orders, plan_orders
from prelit_harness.render.summaries import summarise
from prelit_harness.render.terminal import as_text
from prelit_harness.runs import PLAIN, Order, Script
from prelit_test_support.gpus import environments
from prelit_test_support.sampling import is_whole
from prelit_test_support.sweeps import SEED

# `import scipy` alone loads next to nothing.
REAL = ("pandas", "scipy.special", "sympy", "numba_user")
HEAVY = ("torch", "jax")
EXTENSIONS = ("dual_numbers", "lazy_values", "static_ints")
CONTROL = "saturation"

OTHER_USERS_OF_LLVM = {"numba", "Metal"}  # the stand-in for Metal runs kernels with it

KERNELS = 9
USERS_OF_THE_CONTROL = {"saxpy", "through_helpers", "through_a_record", "through_a_generator"}
#: With seven packages, eight permutations put prelit in each place among them.
PERMUTATIONS = 8
SAMPLED_ORDERS = 8

pytestmark = pytest.mark.usefixtures("shared_bytecode")
sources = pytest.mark.parametrize("source", ["store", "image"])


@pytest.fixture
def project(tmp_path):
    """A copy, as precompiling writes into it. Its scripts find the packages beside them."""
    return shutil.copytree(Path(__file__).with_name("project"), tmp_path / "project")


@pytest.fixture
def sandbox():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def script(project):
    return Script(project / "use_library.py")


def ship_image(script):
    """Give the library an image, and show that the image alone serves every kernel."""
    with Sandbox() as sandbox:
        cold = sandbox.run(script, sandbox.new_folder())
        targets = {event.target for event in cold.events if event.kind == "compiled"}
        precompile(str(script.path.with_name("library")), sorted(targets))
        run = sandbox.run(script, sandbox.new_folder())
    reasons = [event.reason for event in run.events if event.kind == "loaded"]
    assert reasons == ["found in the package image of library"] * (len(script.arguments) or KERNELS)
    assert run.count("runtime_compiled") == 0


def run_matrix(script, orders, source="store"):
    if source == "image":
        ship_image(script)
    matrix = measure_orders(script, orders, rounds=1, image=source == "image")
    print(as_text(summarise(matrix)))
    assert [outcome.failure for outcome in matrix.outcomes if outcome.failure] == []
    assert set(orders) <= {outcome.order for outcome in matrix.outcomes}
    return matrix


def assert_untouched(outcome, loaded=KERNELS):
    work = dict.fromkeys(("compiled", "invalidated", "inferred", "runtime_compiled"), 0)
    assert outcome.start.counts == work | {"loaded": loaded}, outcome.order.label()
    assert outcome.output_changed is False, outcome.order.label()
    if not outcome.start.packages & OTHER_USERS_OF_LLVM:
        assert "llvmlite" not in outcome.start.packages, outcome.order.label()


def assert_all_untouched(matrix):
    for outcome in matrix.outcomes:
        assert_untouched(outcome)
        assert {name.partition(".")[0] for name in outcome.order.packages} <= outcome.start.packages


def assert_control_is_caught(matrix, users=USERS_OF_THE_CONTROL, loaded=KERNELS):
    assert not matrix.passed
    for outcome in matrix.outcomes:
        if CONTROL not in outcome.order.packages:
            assert_untouched(outcome, loaded)
            continue
        assert outcome.kernels == users, outcome.order.label()
        counts = outcome.start.counts
        assert counts["compiled"] == counts["invalidated"] == len(users)
        assert outcome.output_changed
        for recompile in outcome.recompiles:
            assert recompile.packages == (CONTROL,)
            assert f"mul(float32, float32) was added by {CONTROL}" in recompile.reason


@pytest.mark.parametrize("source", ["store", pytest.param("image", marks=pytest.mark.sweep)])
def test_no_order_compiles_or_invalidates(script, source):
    orders = plan_orders([*REAL, *EXTENSIONS], PERMUTATIONS)
    # An image's edges are checked by the same code as the store's, so its orders are sampled.
    if source == "image" and not is_whole():
        orders = random.Random(SEED).sample(orders, SAMPLED_ORDERS)
    assert_all_untouched(run_matrix(script, orders, source))


@pytest.mark.heavy
@sources
def test_no_order_with_torch_and_jax_compiles_or_invalidates(script, source):
    mixtures = plan_orders([*HEAVY, *REAL, *EXTENSIONS], permutations=3)[-3:]
    orders = [*plan_orders(HEAVY), *mixtures]
    assert_all_untouched(run_matrix(script, orders, source))


@sources
def test_control_is_caught_in_every_position_for_exactly_its_users(script, source):
    orders = plan_orders([CONTROL, *EXTENSIONS], permutations=5)
    assert_control_is_caught(run_matrix(script, orders, source))


@pytest.mark.parametrize(
    "source", ["store", pytest.param("image", marks=pytest.mark.sweep(one_in=4))]
)
@pytest.mark.parametrize("backend", environments.BACKENDS)
def test_gpu_is_touched_by_the_control_alone(script, monkeypatch, backend, source):
    environments.provide(backend, monkeypatch)
    kernels = "saxpy", "built_in_product", "group_totals"  # a few, as drivers build slowly
    script = replace(script, arguments=kernels, environment=(("PRELIT_BACKEND", backend),))
    harmless = (*EXTENSIONS, "pandas")
    orders = [Order(before=harmless), Order(after=harmless), Order(late=harmless)]
    matrix = run_matrix(script, [*orders, *plan_orders([CONTROL])], source)
    assert matrix.subject.target.startswith(backend)
    assert_control_is_caught(matrix, {"saxpy"}, len(kernels))


@pytest.mark.parametrize("backend", ["cpu", "opencl"])
def test_broadcast_and_sum_are_untouched(project, monkeypatch, backend):
    environments.provide(backend, monkeypatch)
    path = shutil.copy(
        Path(__file__).parents[2] / "benchmarks/startup/scripts/first_algorithms.py", project
    )
    script = Script(path, environment=(("PRELIT_BACKEND", backend),))
    order = Order(*((name,) for name in EXTENSIONS))  # one in each position
    # The kernel, the broadcast, its dtype and the sum.
    assert_untouched(run_matrix(script, [order])[order], loaded=4)


def test_extensions_work_and_leave_each_others_kernels_alone(project):
    # The script imports them too, so only an earlier import changes their order.
    orders = [Order(before=each.packages) for each in plan_orders(EXTENSIONS, late=False)]
    matrix = run_matrix(Script(project / "use_extensions.py"), list(dict.fromkeys(orders)))
    for outcome in matrix.outcomes:
        assert_untouched(outcome, loaded=len(EXTENSIONS))


@pytest.mark.parametrize(
    "packages",
    [(*REAL, *EXTENSIONS), pytest.param(HEAVY, marks=pytest.mark.heavy)],
    ids=["usual", "heavy"],
)
def test_code_compiled_beside_other_packages_is_the_same(sandbox, script, packages):
    """The orders above start warm, and so never put LLVM to work beside another of its users."""

    def compile_all(order):
        cache = sandbox.new_folder()
        assert sandbox.run(script, cache, order).count("compiled") == KERNELS
        return {path.relative_to(cache): path.read_bytes() for path in cache.glob("*/entries/*/*")}

    plain = compile_all(PLAIN)
    assert len(plain) >= KERNELS
    for order in (Order(before=packages), Order(after=packages), Order(late=packages)):
        assert compile_all(order) == plain, order.label()


def test_numba_makes_the_same_code_after_we_have_compiled(sandbox, project):
    script = Script(project / "show_numba_code.py")
    alone = sandbox.run(script, sandbox.new_folder())
    after_us = sandbox.run(script, sandbox.new_folder(), Order(before=("use_library",)))
    assert after_us.count("compiled") == KERNELS
    assert after_us.output == alone.output
