"""DLPack and the CUDA array interface, both ways.

The other library is played through the driver itself. On the test driver, work waits in its stream
until that is synchronised, so a missing wait shows as stale data.
"""

import array
import ctypes
import gc
import weakref

import numpy as np
import pytest

import prelit


@prelit.kernel
def double(x):
    x[prelit.global_index()] *= 2


@prelit.kernel
def copy(target, source):
    i = prelit.global_index()
    target[i] = source[i]


@pytest.fixture(scope="module")
def gpu(driver):
    return prelit.backend("cuda")


class Library:
    """Memory that is being filled with `values` on a stream of its owner's."""

    def __init__(self, gpu, values, stream="own"):
        self.context = gpu.queue.device._context
        self.values = values = np.array(values, np.int32)
        self.stream = self.context.ask("cuStreamCreate", 1) if stream == "own" else stream
        self.address = self.context.ask("cuMemAlloc_v2", 64)
        self.context.call("cuMemsetD8Async", self.address, 0, 64, self.stream)
        self.wait()
        upload = self.address, values.ctypes.data, values.nbytes, self.stream
        self.context.call("cuMemcpyHtoDAsync_v2", *upload)

    def wait(self):
        self.context.call("cuStreamSynchronize", self.stream)

    def read(self, address=None):
        out = np.empty_like(self.values)
        download = out.ctypes.data, address or self.address, out.nbytes, self.stream
        self.context.call("cuMemcpyDtoHAsync_v2", *download)
        self.wait()
        return out.tolist()


class ByInterface:
    def __init__(self, library, **changes):
        self.__cuda_array_interface__ = {
            "shape": library.values.shape,
            "typestr": "<i4",
            "data": (library.address, False),
            "version": 3,
            "stream": library.stream,
        } | changes


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("rank", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("offset", ctypes.c_uint64),
    )


DELETER = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


class Managed(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("context", ctypes.c_void_p),
        ("deleter", DELETER),
        ("flags", ctypes.c_uint64),
        ("tensor", Tensor),
    )


def python_function(name, result, *parameters):
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


VERSIONED = b"dltensor_versioned"
new_capsule = python_function(
    "PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)
capsule_pointer = python_function(
    "PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p
)


class ByDLPack:
    def __init__(self, library, flags=0, major=1):
        self.library, self.flags, self.major = library, flags, major
        self.streams, self.lent, self.deleted = set(), [], []

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        self.streams.add(stream)
        self.library.wait()
        shape = (ctypes.c_int64 * 1)(len(self.library.values))
        tensor = Tensor(self.library.address - 8, (2, 0), 1, 0, 32, 1, shape, None, 8)
        deleter = DELETER(lambda _: self.deleted.append(managed.tensor.device[:]))
        managed = Managed((self.major, 0), None, deleter, self.flags, tensor)
        self.lent.append(managed)
        return new_capsule(ctypes.addressof(managed), VERSIONED, None)


@pytest.mark.parametrize("stream", ["own", 1, 2])
def test_a_launch_follows_the_owners_stream_and_ends_before_returning(gpu, stream):
    for values in [1, 2, 3], [4, 5, 6], [7, 8, 9]:  # by the slow path, then by the plan
        library = Library(gpu, values, stream)
        double(ByInterface(library), ndrange=3)
        assert library.read() == [2 * x for x in values]


def test_an_earlier_interface_means_the_default_stream(gpu):
    library = Library(gpu, [1, 2], stream=1)
    double(ByInterface(library, version=2, stream=None), ndrange=2)
    assert library.read() == [2, 4]


def test_strides_and_empty_arrays(gpu):
    library = Library(gpu, [1, 2, 3])
    backwards = {"shape": (2,), "strides": (-8,), "data": (library.address + 8, False)}
    double(ByInterface(library, **backwards), ndrange=2)
    double(ByInterface(library, shape=(0,), data=(0, False)), ndrange=0)
    assert library.read() == [2, 2, 6]


def test_dlpack_is_given_our_stream_and_each_tensor_is_deleted_once(gpu):
    library = Library(gpu, [1, 2, 3])
    foreign = ByDLPack(library)
    foreign.__cuda_array_interface__ = ByInterface(library, version=2).__cuda_array_interface__
    double(foreign, ndrange=3)
    del foreign.__cuda_array_interface__
    double(foreign, ndrange=3)
    gc.collect()
    assert library.read() == [4, 8, 12]
    assert foreign.streams == {gpu.queue.device.stream}
    assert foreign.deleted == [[2, 0]] * len(foreign.lent)


def test_read_only_memory_is_read_and_never_written(gpu):
    library = Library(gpu, [1, 2])
    double(ByInterface(library), ndrange=2)
    for foreign in ByInterface(library, data=(library.address, True)), ByDLPack(library, flags=1):
        copy(ours := gpu.zeros(2, np.int32), foreign, ndrange=2)
        assert ours.to_numpy().tolist() == [2, 4]
        with pytest.raises(ValueError, match=r"`x`.* read-only"):
            double(foreign, ndrange=2)
    assert library.read() == [2, 4]


def test_the_address_chooses_the_device(gpu):
    if len(gpu.devices()) < 2:
        pytest.skip("needs two GPUs")
    library = Library(prelit.backend("cuda:1"), [1, 2])
    with pytest.raises(TypeError, match="'cuda:0' and 'cuda:1'"):
        copy(gpu.zeros(2, np.int32), ByInterface(library), ndrange=2)
    assert gpu.asarray(ByInterface(library)).to_numpy().tolist() == [1, 2]


def test_asarray_copies_and_host_arrays_are_staged(gpu):
    library = Library(gpu, [1, 2])
    double(ours := gpu.asarray(ByInterface(library)), ndrange=2)
    assert (ours.to_numpy().tolist(), library.read()) == ([2, 4], [1, 2])
    host = array.array("i", [0, 0])
    with pytest.raises(TypeError, match="pass backend="):
        copy(host, ByInterface(library), ndrange=2)
    copy(host, ByInterface(library), ndrange=2, backend="cuda")
    assert list(host) == [1, 2]
    with pytest.raises(TypeError, match="runs on 'interpreter', but `x` is on 'cuda:0'"):
        double(ByInterface(library), ndrange=2, backend="interpreter")


def test_bad_descriptions_are_refused(gpu):
    library = Library(gpu, [1, 2])
    for message, foreign in {
        "stream is 0": ByInterface(library, stream=0),
        "has a mask": ByInterface(library, mask=ByInterface(library)),
        "version 4": ByInterface(library, version=4),
        "no memory": ByInterface(library, data=(0, False)),
        "not aligned": ByInterface(library, data=(library.address + 2, False)),
        "holds objects": ByInterface(library, typestr="|O"),
        "byte-swapped": ByInterface(library, typestr=">i4"),
        "cuPointerGetAttribute": ByInterface(library, data=(library.values.ctypes.data, False)),
        "DLPack 2": ByDLPack(library, major=2),
    }.items():
        with pytest.raises(TypeError, match=f"argument `x` .*{message}"):
            double(foreign, ndrange=2)
    library.wait()


def test_our_interface(gpu):
    ours, library = gpu.asarray([1, 2, 3], np.int32), Library(gpu, [0, 0, 0])
    double(ours, ndrange=3)
    interface = ours.__cuda_array_interface__
    address, is_read_only = interface.pop("data")
    assert (library.read(address), is_read_only) == ([2, 4, 6], False)
    expected = {"shape": (3,), "typestr": "<i4", "descr": [("", "<i4")], "strides": None}
    assert interface == expected | {"version": 3, "stream": gpu.queue.device.stream}
    assert ours[::-2].__cuda_array_interface__["strides"] == (-8,)
    assert ours[:0].__cuda_array_interface__["data"] == (0, False)
    assert not hasattr(gpu.empty(1, object), "__cuda_array_interface__")


def test_our_capsule_shares_the_memory_and_keeps_it(gpu):
    ours, library = gpu.asarray([[1, 2], [3, 4]], np.int32).T, Library(gpu, [0] * 4)
    double(ours, ndrange=(2, 2))
    assert ours.__dlpack_device__() == (2, 0)
    capsule = ours.__dlpack__(stream=library.stream, max_version=(1, 0))
    alive = weakref.ref(ours)
    del ours
    managed = Managed.from_address(capsule_pointer(capsule, VERSIONED))
    tensor = managed.tensor
    assert (managed.version[0], managed.flags, tensor.device[:]) == (1, 0, [2, 0])
    assert (tensor.code, tensor.bits, tensor.lanes) == (0, 32, 1)
    assert (tensor.shape[: tensor.rank], tensor.strides[: tensor.rank]) == ([2, 2], [1, 2])
    assert library.read(tensor.data + tensor.offset) == [2, 4, 6, 8]
    assert alive() is not None
    del capsule
    assert alive() is None


def test_our_capsules_other_forms(gpu):
    ours = gpu.asarray([1, 2], np.int32)
    capsules = ours.__dlpack__(), ours.__dlpack__(copy=True)
    shared, copied = (Tensor.from_address(capsule_pointer(each, b"dltensor")) for each in capsules)
    assert shared.device[:] == copied.device[:] == [2, 0]
    assert shared.data == ours.__cuda_array_interface__["data"][0] != copied.data
    capsule = ours.__dlpack__(copy=True, max_version=(1, 0))
    assert Managed.from_address(capsule_pointer(capsule, VERSIONED)).flags == 2
    assert np.from_dlpack(ours, device="cpu").tolist() == [1, 2]
    with pytest.raises(BufferError, match="cannot be shared"):
        np.from_dlpack(ours, device="cpu", copy=False)
    with pytest.raises(ValueError, match="not 0"):
        ours.__dlpack__(stream=0)


def test_a_failure_is_raised_before_the_output_is_lent(gpu):
    double(ours := gpu.zeros(2, np.int32), ndrange=3)
    with pytest.raises(IndexError):
        ours.__dlpack__()


def test_algorithms_read_a_copy_and_do_not_write(gpu):
    theirs = ByInterface(Library(gpu, [3, 1, 2]))
    assert prelit.algorithms.sort(theirs).to_numpy().tolist() == [1, 2, 3]
    with pytest.raises(TypeError, match="another library's array on a GPU"):
        prelit.algorithms.map(abs, theirs, out=theirs)
