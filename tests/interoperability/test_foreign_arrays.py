"""Other libraries' arrays are used in place, wherever an ndarray may stand, or are refused."""

import array
import ctypes
import dataclasses
import gc
import mmap
import types
import weakref
from typing import NamedTuple

import numpy as np
import pytest

import prelit
from prelit.dispatch.call import choose_backend

each_backend = pytest.mark.parametrize("backend", ["cpu", "interpreter"])


@prelit.kernel
def double(x):
    x[prelit.global_index()] *= 2


@prelit.function
def total(x):
    result = 0.0
    for i in range(x.size):
        result += x[i]
    return result


class ByDLPack:
    def __init__(self, values):
        self.values = values

    def __dlpack_device__(self):
        return 1, 0

    def __dlpack__(self, **keywords):
        return self.values.__dlpack__(**keywords)


class ByOldDLPack(ByDLPack):
    def __dlpack__(self, stream=None):
        return self.values.__dlpack__()


class ByInterface:
    def __init__(self, values):
        self.values = values
        self.__array_interface__ = values.__array_interface__


class ByCopy:
    """It ignores `copy`, as classes from before NumPy 2 do."""

    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values.copy()


def mapped(values):
    memory = mmap.mmap(-1, values.nbytes)
    memory[:] = values.tobytes()
    return memoryview(memory).cast("d")


def frozen(values):
    values.setflags(write=False)
    return values


WRITABLE = {
    "array": lambda values: array.array("d", values),
    "ctypes": lambda values: (ctypes.c_double * len(values))(*values),
    "mmap": mapped,
    "strided memoryview": lambda values: memoryview(values.repeat(2))[::2],
    "dlpack": ByDLPack,
    "reversed dlpack": lambda values: ByDLPack(values[::-1].copy()[::-1]),
    "interface": ByInterface,
}
READ_ONLY = {
    "bytes": lambda values: values.astype(np.uint8).tobytes(),
    "memoryview": lambda values: memoryview(values).toreadonly(),
    "dlpack": lambda values: ByDLPack(frozen(values)),
    "old dlpack": ByOldDLPack,
    "interface": lambda values: ByInterface(frozen(values)),
    "copy": ByCopy,
}


def contents(foreign):
    return list(getattr(foreign, "values", foreign))


@each_backend
@pytest.mark.parametrize("kind", WRITABLE)
def test_writes_reach_the_owner(kind, backend):
    for size in 3, 5:  # the second launch takes the first one's plan
        foreign = WRITABLE[kind](np.arange(float(size)))
        double(foreign, ndrange=size, backend=backend)
        assert contents(foreign) == list(range(0, 2 * size, 2))


@each_backend
@pytest.mark.parametrize("kind", READ_ONLY)
def test_read_only_arrays_are_read_and_never_written(kind, backend):
    foreign = READ_ONLY[kind](np.arange(4.0))
    double(WRITABLE.get(kind, mapped)(np.arange(4.0)), ndrange=4)  # leaves a plan for the class
    assert total(foreign, backend=backend) == 6
    with pytest.raises(ValueError, match=r"`x`.* read-only"):
        double(foreign, ndrange=4, backend=backend)
    assert contents(foreign) == [0, 1, 2, 3]


def test_they_share_numpys_specialisation_and_repeat_without_the_slow_path(monkeypatch):
    double(np.ones(2), ndrange=2)
    before, slow = prelit.stats().compiled, []
    arrays = [array.array("d", [1, 2]), ByDLPack(np.array([1.0, 2.0]))]
    for foreign in arrays:
        double(foreign, ndrange=2)
    monkeypatch.setattr(
        "prelit.decorators.choose_backend", lambda x: slow.append(x) or choose_backend(x)
    )
    for foreign in arrays * 2:
        double(foreign, ndrange=2)
    assert [contents(foreign) for foreign in arrays] == [[8, 16]] * 2
    assert (prelit.stats().compiled, slow) == (before, [])
    double(ByDLPack(np.ones(2, np.int8)), ndrange=2)
    assert len(slow) == 1


def test_each_launch_sees_the_present_memory_dtype_and_size():
    growing = array.array("d", [1])
    assert total(growing) == 1
    growing.extend([2] * 100_000)  # BufferError if a launch still held the buffer
    assert total(growing) == 200_001
    changing = ByDLPack(np.ones(2))
    assert total(changing) == 2
    changing.values = np.full(6, 3, np.int16)[::2]
    assert total(changing) == 9


def test_a_launch_keeps_nothing_alive():
    foreign = ByDLPack(np.ones(2))
    references = weakref.ref(foreign), weakref.ref(foreign.values)
    kernel = prelit.kernel(double.function)
    kernel(foreign, ndrange=2)
    kernel(foreign, ndrange=2)
    del foreign
    gc.collect()
    assert [each() for each in references] == [None, None]


class Pair(NamedTuple):
    first: object
    second: object


@dataclasses.dataclass
class Holder:
    pair: Pair


TABLE = ByDLPack(np.array([10.0, 20.0]))
SETTINGS = types.SimpleNamespace(tables={"a": (ByInterface(np.array([100.0, 200.0])),)})


@each_backend
def test_in_tuples_records_defaults_cells_and_globals(backend, monkeypatch):
    count = array.array("q", [0, 0])

    @prelit.kernel
    def gather(holder, parts, weight=ByCopy(np.array([1000.0]))):  # noqa: B008
        i = prelit.global_index()
        (far,) = SETTINGS.tables["a"]
        holder.pair.first[i] = holder.pair.second[i] + parts[0][i] + TABLE[i] + far[i] + weight[0]
        count[i] += len(TABLE)

    out = array.array("d", [0, 0])
    arguments = Holder(Pair(out, b"\1\2")), (ByDLPack(np.array([0.5, 0.25])),)
    gather(*arguments, ndrange=2, backend=backend)
    assert list(out) == [1111.5, 1222.25]
    monkeypatch.setitem(globals(), "TABLE", ByDLPack(np.array([30.0, 40.0, 0.0])))
    gather(*arguments, ndrange=2, backend=backend)
    assert (list(out), list(count)) == ([1131.5, 1242.25], [5, 5])


class OnlyByCopying(ByDLPack):
    def __dlpack__(self, copy=None, **keywords):
        if copy is False:
            raise BufferError("that takes a copy")
        return self.values.__dlpack__(copy=True, **keywords)


class OnAnotherGPU(ByDLPack):
    def __dlpack_device__(self):
        return 10, 0


def released():
    with memoryview(b"1") as view:
        return view


@each_backend
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: OnlyByCopying(np.ones(1)), "OnlyByCopying that kernels cannot.*takes a copy"),
        (lambda: OnAnotherGPU(np.ones(1)), "DLPack's kind 10"),
        (released, "released"),
        (lambda: memoryview(bytearray(9))[1:].cast("d"), "not aligned"),
        (lambda: ByInterface(np.ones(1, ">f8")), "byte-swapped"),
    ],
)
def test_unusable_arrays_are_named(make, message, backend):
    with pytest.raises(TypeError, match=f"argument `x` of double.. is .*{message}"):
        double(make(), ndrange=1, backend=backend)


@each_backend
def test_an_unusable_captured_array_is_named(backend):
    table = released()
    with pytest.raises(prelit.CompileError, match="`table` is a memoryview that kernels cannot"):
        prelit.function(lambda: table[0])(backend=backend)


@each_backend
def test_a_ctypes_structure_stays_an_object(backend):
    class Settings(ctypes.Structure):
        _fields_ = (("step", ctypes.c_double),)

    settings = Settings(0.5)
    assert prelit.function(lambda: settings.step * 3)(backend=backend) == 1.5


def test_arrays_of_the_cpu_back_end_export_dlpack():
    ours = prelit.backend("cpu").ones(2)
    theirs = np.from_dlpack(ours)
    double(ours, ndrange=2)
    assert theirs.tolist() == [2, 2]


@each_backend
def test_pandas_columns_are_read_only_views(backend):
    pandas = pytest.importorskip("pandas")
    from prelit.interop.foreign import view

    frame = pandas.DataFrame({"a": [1.0, 2.0], "b": [3, 4], "c": pandas.array([5, None])})
    assert [total(x, backend=backend) for x in (frame["a"], frame.b, frame.index)] == [3, 7, 1]
    assert np.shares_memory(view(frame["a"]), frame["a"].to_numpy())
    with pytest.raises(ValueError, match=r"`x`.* read-only"):
        double(frame["a"], ndrange=2, backend=backend)
    assert frame["a"].tolist() == [1, 2]
    for unusable in frame["c"], frame["b"].astype("category"), frame:
        with pytest.raises(TypeError, match="that kernels cannot use in place"):
            total(unusable, backend=backend)
    frame.loc[0, "a"] = 10
    assert total(frame["a"], backend=backend) == 12


@each_backend
def test_numba_functions_are_helpers(backend):
    numba = pytest.importorskip("numba")

    @numba.njit
    def square(x):
        return x * x

    @numba.njit(fastmath=True)
    def norm(x, y=4.0):
        return np.sqrt(square(x) + square(y))

    apply = prelit.function(lambda f, x: f(x) + norm(x))
    assert (apply(square, 3.0, backend=backend), apply(norm, 3.0, backend=backend)) == (14, 10)
    norm = numba.njit(lambda x: -x)
    assert apply(square, 3.0, backend=backend) == 6
    assert square.signatures == norm.signatures == []  # Numba compiled nothing

    @prelit.overload(square, int)
    def _(x):
        return 100

    assert apply(square, 3, backend=backend) == 97
