"""Share device memory with other libraries, by DLPack and by the CUDA array interface.

NumPy writes and reads the DLPack capsules, so their deleters are native code that may run in any
thread, at any time. It does so for a *stand-in*: an ndarray at the device's address, whose elements
nothing may touch. Only the capsule's device is changed here.
"""

from __future__ import annotations

import ctypes
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from prelit.backends import backend
from prelit.device.queue import address_of
from prelit.foreign import CPU, CUDA, CUDA_MANAGED, from_dlpack
from prelit_abi.device_layout import alignment_of

if TYPE_CHECKING:
    from prelit.device.array import DeviceArray

_DEVICE_KINDS = {"cuda": CUDA, "opencl": 4, "metal": 8, "oneapi": 14}
_OTHER_KIND = 12
_VERSIONED = b"dltensor_versioned"
_FLAGS_OFFSET, _IS_COPIED = 24, 2
#: By a capsule's name, the offset of `dl_tensor.device` in what it points to.
_DEVICE_OFFSETS = {b"dltensor": 8, _VERSIONED: 40}
_NO_WAIT, _LEGACY_STREAM = -1, 1
_INTERFACE_VERSION = 3

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _device_field(capsule: object) -> Any:
    name = _capsule_name(capsule)
    address = _capsule_pointer(capsule, name)
    if name not in _DEVICE_OFFSETS:
        raise BufferError(f"a capsule named {name!r} is not DLPack's, or was used before")
    if name == _VERSIONED and (major := ctypes.c_uint32.from_address(address).value) != 1:
        raise BufferError(f"DLPack {major} is not supported")
    return (ctypes.c_int32 * 2).from_address(address + _DEVICE_OFFSETS[name])


def _stand_in(interface: dict[str, Any], owner: object) -> np.ndarray[Any, Any]:
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner))


# Lending


def dlpack_device(array: DeviceArray) -> tuple[int, int]:
    name, _, number = array.backend.label.partition(":")
    return _DEVICE_KINDS.get(name, _OTHER_KIND), int(number)


def to_dlpack(
    array: DeviceArray,
    stream: Any,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    device = dlpack_device(array)
    wanted = device if dl_device is None else tuple(dl_device)
    # Before 2.1, NumPy knows no versions. A consumer must take the older capsule too.
    is_versioned = max_version is not None and not np.__version__.startswith("2.0.")
    options: dict[str, Any] = {"max_version": max_version} if is_versioned else {}
    if wanted == (CPU, 0) and copy is not False:
        host: Any = array.to_numpy()
        return host.__dlpack__(stream=stream, **options, **{"copy": True} if options else {})
    if wanted != device or device[0] != CUDA:
        raise BufferError(
            f"an array on {array.backend.label!r} cannot be shared with the DLPack device "
            f"{wanted}; ask for a copy on the CPU, or use .to_numpy()"
        )
    if stream is not None and (type(stream) is not int or stream == 0 or stream < _NO_WAIT):
        raise ValueError(f"a CUDA stream is None, -1 or a positive int, not {stream!r}")
    array = array.copy() if copy else array
    if copy or stream != _NO_WAIT:
        array.backend.synchronize()
    capsule = _stand_in(_layout(array, BufferError), array).__dlpack__(**options)
    _device_field(capsule)[:] = device
    if copy and _capsule_name(capsule) == _VERSIONED:
        flags = _capsule_pointer(capsule, _VERSIONED) + _FLAGS_OFFSET
        ctypes.c_uint64.from_address(flags).value = _IS_COPIED
    return capsule


def cuda_interface(array: DeviceArray) -> dict[str, Any]:
    if array.backend.name != "cuda":
        raise AttributeError(f"an array on {array.backend.label!r} has no CUDA array interface")
    interface = _layout(array, AttributeError)
    # Naming the stream is enough for a consumer that follows version 3. Waiting serves the others
    # too, and raises a kernel's failure before its output is used.
    array.backend.synchronize()
    device: Any = array.backend.queue.device
    return interface | {"stream": device.stream}


def _layout(array: DeviceArray, refusal: type[Exception]) -> dict[str, Any]:
    if array.dtype.hasobject:
        raise refusal("an array of objects cannot be shared")
    return {
        "shape": array.shape,
        "typestr": array.dtype.str,
        "descr": array.dtype.descr,
        "data": (array._address if array.size else 0, False),
        "strides": None if array._is_packed() else array.strides,
        "version": _INTERFACE_VERSION,
    }


# Borrowing


class _Borrowed:
    """Takes an Allocation's place. All that uses it must wait for the device before letting go."""

    def __init__(self, owner: object, is_writable: bool) -> None:
        self.owner = owner
        self.is_writable = is_writable


def borrow(value: Any, device: tuple[int, int] | None) -> DeviceArray:
    """View a CUDA array, once the work that its owner has queued is ordered before ours.

    `device` is what it says of itself through DLPack, if it has that.
    """
    if device and device[0] not in (CUDA, CUDA_MANAGED):
        raise BufferError(
            f"it is on a device of DLPack's kind {int(device[0])}; move it to the CPU"
        )
    interface = getattr(value, "__cuda_array_interface__", None)
    gpu: Any = backend(f"cuda:{device[1]}" if device and device[0] == CUDA else "cuda")
    # Only version 3 names a stream. DLPack has the owner order its work before a stream of ours.
    if device and (interface is None or interface["version"] < _INTERFACE_VERSION):
        stand_in = _read_capsule(value, gpu.queue.device.stream)
        is_writable = stand_in.flags.writeable if interface is None else not interface["data"][1]
        stream = None
    else:
        stand_in, stream = _read_interface(interface, value)
        is_writable = stand_in.flags.writeable
    address = address_of(stand_in) if stand_in.size else 0
    if address and not (device and device[0] == CUDA):
        with gpu.queue.lock:
            gpu = backend(f"cuda:{gpu.queue.device.device_number_of(address)}")
    if stream is not None:
        with gpu.queue.lock:
            gpu.queue.device.wait_for_stream(stream)
    memory = _Borrowed((value, stand_in.base), is_writable)
    array: DeviceArray = gpu._array_class(
        stand_in.shape, stand_in.dtype, (memory, address, stand_in.strides)
    )
    steps = [step for size, step in zip(array.shape, array.strides, strict=True) if size > 1]
    if array.size and any(x % alignment_of(array._description[1]) for x in (address, *steps)):
        raise ValueError("it is not aligned as a GPU needs")
    return array


def _read_interface(interface: Any, owner: object) -> tuple[np.ndarray[Any, Any], int | None]:
    if interface["version"] > _INTERFACE_VERSION:
        raise ValueError(f"version {interface['version']} of its interface is not supported")
    if interface.get("mask") is not None:
        raise ValueError("it has a mask")
    # An earlier version does not say, and its libraries work on the default stream.
    stream = interface.get("stream") if interface["version"] == 3 else _LEGACY_STREAM
    if stream is not None and (type(stream) is not int or stream <= 0):
        raise ValueError(f"its stream is {stream!r}, which the interface does not allow")
    address, is_read_only = interface["data"]
    if not address and 0 not in interface["shape"]:
        raise ValueError("it has no memory")
    layout = {
        key: interface[key] for key in ("shape", "typestr", "descr", "strides") if key in interface
    }
    stand_in = _stand_in(layout | {"data": (address or 1, is_read_only), "version": 3}, owner)
    if stand_in.dtype.hasobject:
        raise ValueError("it holds objects")
    return stand_in, stream


def _read_capsule(value: Any, stream: int) -> np.ndarray[Any, Any]:
    changed = []

    def export(**keywords: Any) -> Any:
        capsule = value.__dlpack__(**keywords | {"stream": stream})
        field = _device_field(capsule)
        changed.append((capsule, field, field[:]))
        field[:] = CPU, 0
        return capsule

    try:
        return from_dlpack(value, export)
    finally:  # the tensor still lives, in the result or the traceback; its deleter may read this
        for _, field, device in changed:
            field[:] = device
