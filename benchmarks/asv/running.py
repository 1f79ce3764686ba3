"""A process that has launched a kernel already: new signatures, new kernels, launches, speed."""

import itertools
import runpy
import time
import tracemalloc
from statistics import median

import numpy as np

import prelit
from benchmarks.throughput.suite import problems, with_prelit

from .common import BACKENDS, InEmptyStore, Once, unit

SIZE = 64
NEW_DTYPES = ("i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1")
NEW_KERNELS = 30
LAUNCHES = 10_000
COMPILING = ("infer", "optimise", "generate", "driver")

NEW_KERNEL = """
@prelit.kernel
def kernel_{number}(y, a, x):
    i = prelit.global_index()
    y[i] = a * x[i] + x[(i + {number}) % len(x)]
"""


def saxpy(y, a, x):
    i = prelit.global_index()
    y[i] = a * x[i] + y[i]


class _Warm(InEmptyStore):
    params = BACKENDS
    param_names = ("back-end",)
    timeout = 600

    def setup(self, backend):
        super().setup()
        self.backend, self.kernel = prelit.backend(backend), prelit.kernel(saxpy)
        self.y, self.x = self.backend.zeros(SIZE, "f4"), self.backend.ones(SIZE, "f4")
        self.kernel(self.y, 2.0, self.x, ndrange=SIZE)
        assert (self.y.to_numpy() == 2).all()


class NewSignature(_Warm):
    def launch_new_dtypes(self):
        """Yield each first launch's seconds, and those of them spent compiling the kernel."""
        for dtype in NEW_DTYPES:
            y, x = self.backend.zeros(SIZE, dtype), self.backend.ones(SIZE, dtype)
            known, started = len(prelit.events()), time.perf_counter()
            self.kernel(y, 2, x, ndrange=SIZE)
            seconds = time.perf_counter() - started
            (event,) = (each for each in prelit.events()[known:] if each.kind == "compiled")
            assert (y.to_numpy() == 2).all()
            yield seconds, sum(event.times.get(phase, 0) for phase in COMPILING)

    @unit("seconds")
    def track_launch(self, _):
        return median(seconds for seconds, _ in self.launch_new_dtypes())

    @unit("seconds")
    def track_host(self, _):
        return median(seconds - compiling for seconds, compiling in self.launch_new_dtypes())

    @unit("compiles")
    def track_count_runtime_compiled(self, _):
        before = prelit.stats().runtime_compiled
        list(self.launch_new_dtypes())
        return prelit.stats().runtime_compiled - before


class NewKernels(Once, _Warm):
    repeat = 3
    # Code is also kept in memory, and by drivers, so no sample repeats another's kernels.
    numbers = itertools.count(1)

    def setup(self, backend):
        super().setup(backend)
        numbers = list(itertools.islice(self.numbers, NEW_KERNELS))
        path = self.folder / "kernels.py"
        path.write_text(
            "".join(["import prelit\n", *(NEW_KERNEL.format(number=n) for n in numbers)])
        )
        names = runpy.run_path(str(path))
        self.kernels = [names[f"kernel_{number}"] for number in numbers]

    def time_thirty(self, _):
        before = prelit.stats().compiled
        for kernel in self.kernels:
            kernel(self.y, 2.0, self.x, ndrange=SIZE)
        self.backend.synchronize()
        assert prelit.stats().compiled - before == NEW_KERNELS


class Launch(_Warm):
    def teardown(self, _):
        self.backend.synchronize()
        super().teardown()

    def time_launch(self, _):
        self.kernel(self.y, 2.0, self.x, ndrange=SIZE)

    def time_launch_and_wait(self, _):
        self.kernel(self.y, 2.0, self.x, ndrange=SIZE)
        self.backend.synchronize()

    def trace(self):
        self.time_launch_and_wait(None)
        launches = itertools.repeat(None, LAUNCHES)
        tracemalloc.start()
        for each in launches:
            self.time_launch_and_wait(each)
        retained, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return retained, peak

    @unit("bytes")
    def track_retained(self, _):
        return self.trace()[0]

    @unit("bytes")
    def track_allocated_at_once(self, _):
        return self.trace()[1]


class Throughput(InEmptyStore):
    params = (BACKENDS, ("mandelbrot", "n_body", "saxpy"))
    param_names = ("back-end", "kernel")
    timeout = 600

    def setup(self, backend, name):
        super().setup()
        self.backend = prelit.backend(backend)
        problem = getattr(problems, name)(np.float32)
        self.kernel = prelit.kernel(getattr(with_prelit, name))
        self.sizes = with_prelit.sizes(name, problem.arguments)
        self.arguments = [
            self.backend.asarray(each) if isinstance(each, np.ndarray) else each
            for each in problem.arguments
        ]
        self.time_kernel()
        agree = np.isclose(self.arguments[0].to_numpy(), problem.expected, rtol=1e-3)
        assert agree.all() if backend == "cpu" else agree.mean() > 0.99  # a GPU may round otherwise

    def time_kernel(self, *_):
        self.kernel(*self.arguments, **self.sizes)
        self.backend.synchronize()
