"""Device arrays, which every GPU back-end shares, on a real driver."""

import gc
import pickle
import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import basic_indices

import prelit
from prelit import backends

SHAPE = (4, 5, 6)
HOST = np.arange(120, dtype=np.int32).reshape(SHAPE)


@prelit.kernel
def negate(x):
    x[prelit.global_index()] *= -1


@pytest.fixture
def freed(gpu, monkeypatch):
    """The addresses that the driver is asked to free."""
    gc.collect()
    gpu.synchronize()
    addresses, free = [], gpu.queue.device.free
    monkeypatch.setattr(gpu.queue.device, "free", lambda x: (addresses.append(x), free(x)))
    return addresses


def test_views_read_and_write_as_numpys_do(on_runtime):
    @settings(max_examples=200, derandomize=True, database=None, deadline=None)
    @given(basic_indices(SHAPE, allow_newaxis=True))
    def agree(index):
        array, expected = on_runtime("intel-opencl").asarray(HOST), HOST.copy()
        assert np.array_equal(array[index].T.copy().to_numpy(), expected[index].T)
        array[index] = expected[index] = -expected[index]
        assert np.array_equal(array.to_numpy(), expected)

    agree()


def test_a_kernel_writes_through_a_view(gpu):
    array, expected = gpu.asarray(HOST), HOST.copy()
    for index in (np.s_[1, ::-2, 3], np.s_[2, 1], np.s_[:, 0, 0]):
        negate(array[index], ndrange=len(array[index]))
        expected[index] *= -1
    negate(array.reshape(-1, 6).T[2], ndrange=20)
    expected[..., 2] *= -1
    assert np.array_equal(array.to_numpy(), expected)


def test_overlapping_assignment_reads_before_it_writes(gpu):
    array = gpu.asarray(np.arange(6))
    array[1:] = array[:-1]
    array[:2] = array[4:]
    assert array.to_numpy().tolist() == [3, 4, 1, 2, 3, 4]


@pytest.mark.parametrize("index", [4, (0, -6), (0, 0, 0, 0), [0, 1], True, 1.0, (..., ...), "x"])
def test_a_bad_index_is_refused(gpu, index):
    with pytest.raises(IndexError):
        gpu.asarray(HOST)[index]


def test_what_cannot_be_done_without_a_copy_is_refused(gpu):
    array = gpu.asarray(HOST)
    with pytest.raises(ValueError, match="contiguous"):
        array.T.reshape(-1)
    with pytest.raises(ValueError, match="without a copy"):
        np.asarray(array, copy=False)
    with pytest.raises(TypeError, match="dtype <U1"):
        gpu.asarray(["a"])
    with pytest.raises(ValueError, match="negative"):
        gpu.empty((2, -1))


def test_shapes_are_taken_and_refused_as_by_numpy(gpu):
    assert gpu.zeros(np.array([2, 3])).shape == (2, 3)
    assert gpu.zeros(np.array(2)).shape == (2,)
    for shape in [(0, 1 << 70), (0, 1 << 40, 1 << 40), (1,) * 65]:
        with pytest.raises(ValueError, match=r"dimension|too big"):
            gpu.empty(shape)


def test_an_array_without_axes_is_a_number_and_no_sequence(gpu):
    array = gpu.asarray([1j, 2])
    assert list(map(complex, array)) == [1j, 2]
    with pytest.raises(TypeError, match="without axes"):
        iter(array[0])


def test_conversions_to_the_host(gpu, monkeypatch):
    array = gpu.asarray(HOST.astype(">i4"))
    assert (int(array[1, 0, 1]), float(array[0, 0, 2]), bool(array[0, 0, 0])) == (31, 2.0, False)
    assert np.array_equal(np.asarray(array), HOST)
    monkeypatch.setitem(backends._instances, gpu.label, gpu)
    restored = pickle.loads(pickle.dumps(array[1]))
    assert restored.backend is gpu
    assert np.array_equal(restored.to_numpy(), HOST[1])


def test_an_object_array_keeps_its_objects_alive(gpu):
    class Thing: ...

    things = np.array([Thing(), Thing()])
    first, array = weakref.ref(things[0]), gpu.asarray(things).copy()
    del things
    gpu.synchronize()
    assert array[::-1].to_numpy()[1] is first()
    assert gpu.zeros(2, object).to_numpy().tolist() == [0, 0]
    del array
    gpu.synchronize()
    assert first() is None


def test_an_object_array_lets_go_of_what_it_no_longer_holds(gpu, capsys):
    class Thing:
        def __init__(self, name):
            self.name = name

        def __str__(self):
            return self.name

    array = gpu.asarray(np.array([*map(Thing, "abcdef")]).reshape(2, 3))
    alive = [*map(weakref.ref, array.to_numpy().flat)]
    prelit.kernel(lambda things: print(things[0, 2]))(array, ndrange=1)
    array[:, ::-2] = Thing("new")
    array[1, 1] = array[0, 1]
    assert [each() is not None for each in alive] == [False, True, False, False, False, False]
    assert [*map(str, array.T.to_numpy().flat)] == ["new", "new", "b", "b", "new", "new"]
    prelit.kernel(lambda things: print(things[1, 1], things[1, 2]))(array, ndrange=1)
    gpu.synchronize()
    assert capsys.readouterr().out == "c\nb new\n"


def test_memory_outlives_its_array_until_the_work_is_done(gpu, freed):
    array = gpu.zeros(100, np.int32)
    view = array[10:]
    del array
    gpu.synchronize()
    negate(view, ndrange=90)
    del view
    assert freed == []
    gpu.synchronize()
    assert len(freed) == 1


def test_a_program_that_never_waits_still_frees_memory(gpu, freed):
    for _ in range(10):
        gpu.empty(100 << 20, np.uint8)
    assert len(freed) >= 6


@pytest.mark.parametrize("size", [1 << 50, 1 << 70])
def test_exhausted_memory_is_named_and_spoils_nothing(gpu, size):
    with pytest.raises(MemoryError, match=f"no room for {size:,} bytes"):
        gpu.empty(size, np.uint8)
    assert gpu.ones(2).to_numpy().tolist() == [1, 1]
