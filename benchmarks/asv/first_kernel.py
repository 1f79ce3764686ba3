"""A 64-element saxpy in a fresh process, without NumPy's import, in each load order too.

Times are `track_` benchmarks, not `timeraw_` ones, because the harness has to prepare the caches
and interleave the runs.
"""

from dataclasses import replace

from benchmarks.support.paths import SCRIPTS
from prelit_harness.latency import measure_latency
from prelit_harness.measure.images import prepare_image_start
from prelit_harness.measure.phases import first_kernel_phases, first_launch
from prelit_harness.measure.rounds import interleave
from prelit_harness.measure.samples import sample_of, start_of
from prelit_harness.measure.sandbox import Sandbox
from prelit_harness.orders import measure_orders
from prelit_harness.results.samples import Start
from prelit_harness.runs import PLAIN, Order

from .common import BACKENDS, ROUNDS, STARTS, saxpy_script, unit

POSITIONS = ("before", "after", "late")
EXTENSIONS = ("dual_numbers", "lazy_values", "static_ints")
REAL_PACKAGES = ("pandas", "scipy.special", "sympy", "numba_user")


class _Starts:
    """`setup_cache` returns a `Start` of the harness for each combination of parameters."""

    timeout = 3600

    def setup(self, starts, *parameters):
        self.start = starts[parameters]

    @unit("seconds")
    def track_latency(self, *_):
        return self.start.seconds_beyond_numpy

    @unit("kernels")
    def track_count_compiled(self, *_):
        return self.start.counts["compiled"]

    @unit("kernels")
    def track_count_invalidated(self, *_):
        return self.start.counts["invalidated"]

    @unit("functions")
    def track_count_inferred(self, *_):
        return self.start.counts["inferred"]


class Plain(_Starts):
    params = (BACKENDS, STARTS)
    param_names = ("back-end", "start")

    def setup_cache(self):
        starts = {}
        for backend in BACKENDS:
            latency = measure_latency(saxpy_script(backend), ROUNDS)
            starts |= {(backend, start): getattr(latency, start) for start in STARTS}
        return starts | {"floor": latency.floor}

    @unit("seconds")
    def track_import(self, *_):
        return self.start.phases["import prelit"]

    @unit("MB")
    def track_peak_memory(self, *_):
        return self.start.peak_megabytes

    @unit("compiles")
    def track_count_runtime_compiled(self, *_):
        return self.start.counts["runtime_compiled"]

    @unit("modules beyond NumPy's")
    def track_count_modules(self, starts, *_):
        return self.start.modules - starts["floor"].modules


def measure_positions(backends, packages):
    orders = {position: Order(**{position: packages}) for position in POSITIONS}
    starts = {}
    for backend in backends:
        script = saxpy_script(backend)
        found = {"cold": measure_cold(script, list(orders.values()))}
        for start in ("warm", "image"):
            matrix = measure_orders(script, list(orders.values()), ROUNDS, image=start == "image")
            if failures := [each.failure for each in matrix.outcomes if each.failure]:
                raise RuntimeError(failures[0])
            found[start] = {each.order: each.start for each in matrix.outcomes}
        starts |= {(backend, x, y): found[x][orders[y]] for x in STARTS for y in POSITIONS}
    return starts


def measure_cold(script, orders):
    runs = {order: [] for order in orders}
    with Sandbox() as sandbox:
        for order in (PLAIN, orders[0]):  # untimed, for the bytecode cache
            sandbox.run(script, sandbox.new_folder(), order)
        for order in interleave(orders, ROUNDS):
            runs[order].append(sandbox.run(script, sandbox.new_folder(), order))
    return {order: start_of(each) for order, each in runs.items()}


class BesideExtensions(_Starts):
    params = (BACKENDS, STARTS, POSITIONS)
    param_names = ("back-end", "start", "imported")

    def setup_cache(self):
        return measure_positions(BACKENDS, EXTENSIONS)


class BesideRealPackages(_Starts):
    params = (("cpu",), STARTS, POSITIONS)
    param_names = BesideExtensions.param_names

    def setup_cache(self):
        return measure_positions(["cpu"], REAL_PACKAGES)


def to_the_end(run):
    """Count all that follows the first kernel too, but for the imports that an order added."""
    launch, phases = first_launch(run), first_kernel_phases(run)
    added = sum(x.finished - x.started for x in run.added if x.started > launch.started)
    own = [x for x in run.events if (x.name, x.signature) == (launch.name, launch.signature)]
    rest = run.finished - launch.started - sum(event.seconds for event in own) - added
    return sample_of(run, phases | {"the rest": rest})


def measure_whole_script(script, orders):
    with Sandbox() as sandbox:
        imaged, warm = prepare_image_start(sandbox, script).script, sandbox.new_folder()
        sandbox.run(script, warm, orders["before"])  # untimed, for both caches
        samples = {(start, position): [] for start in STARTS for position in orders}
        for start, position in interleave(list(samples), ROUNDS):
            cache = sandbox.copy_folder(warm) if start == "warm" else sandbox.new_folder()
            run = sandbox.run(imaged if start == "image" else script, cache, orders[position])
            samples[start, position].append(to_the_end(run))
    return {case: Start(tuple(each)) for case, each in samples.items()}


class ThenBroadcastAndSum(_Starts):
    params = (BACKENDS, STARTS, ("never", *POSITIONS))
    param_names = BesideExtensions.param_names

    def setup_cache(self):
        orders = {"never": PLAIN} | {each: Order(**{each: EXTENSIONS}) for each in POSITIONS}
        starts = {}
        for backend in BACKENDS:
            script = replace(saxpy_script(backend), path=SCRIPTS / "first_algorithms.py")
            found = measure_whole_script(script, orders)
            starts |= {(backend, *case): start for case, start in found.items()}
        return starts
