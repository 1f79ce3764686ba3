"""The back-end interface, and finding a back-end by name."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from importlib import import_module
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from prelit_abi.describe import HostArray
from prelit_cache import YoungCollections

if TYPE_CHECKING:
    from collections.abc import Callable

    from numpy.typing import ArrayLike, DTypeLike

    from prelit_compiler.targets.interface import Target

#: A name for `backend`, what the device calls itself, and why it cannot be used, if it cannot.
DeviceStatus = tuple[str, str, str | None]

# Back-ends are plug-ins, which prelit finds by name. Its own are listed here and not as
# entry points, because a scan of those costs 30 ms.
BUILT_IN = {
    "cpu": ("prelit_cpu", "CPUBackend"),
    "interpreter": ("prelit.interpreter", "InterpreterBackend"),
    "opencl": ("prelit_opencl.backend", "OpenCLBackend"),
    "oneapi": ("prelit_oneapi.backend", "OneAPIBackend"),
    "cuda": ("prelit_cuda.backend", "CUDABackend"),
    "metal": ("prelit_metal.backend", "MetalBackend"),
}
_ENTRY_POINTS = "prelit.backends"
_instances: dict[str, Backend] = {}
_default_name = os.environ.get("PRELIT_BACKEND") or None


class BackendUnavailable(RuntimeError):
    """A back-end is unknown, not installed, or cannot run here."""


class Toolchain:
    """What compiles for one target of a back-end. It needs no device.

    `package` is the back-end's own, whose files are part of the compiler's identity.
    `make_target(for_image=False)` imports the compiler's target; code for a package image must not
    depend on the host that builds it. `image_targets` are those whose code the back-end can take
    from an image, best first.
    """

    def __init__(
        self,
        backend: str,
        package: str,
        target: str,
        make_target: Callable[..., Target],
        image_targets: Sequence[str],
    ) -> None:
        self.backend = backend
        self.package = package
        self.target = target
        self.make_target = make_target
        self.image_targets = image_targets


class Backend:
    """What runs kernels. The defaults suit a back-end that works in the host's memory."""

    name: str
    #: The CPU's and the interpreter's settings, named here for type checkers.
    num_threads: int
    subgroup_size: int
    #: Whether a launch may mix this back-end's arrays with NumPy's without naming it.
    owns_numpy_arrays = False
    #: The optional features that the conformance suite asks about.
    capabilities = frozenset(
        {"atomics64", "complex", "float16", "float64", "printing", "references", "subgroups"}
    )
    #: The most items in a "workgroup", and its most "local_bytes".
    limits: Mapping[str, int] = MappingProxyType({"workgroup": 1 << 16, "local_bytes": 16 << 20})

    #: What compiles its launches, if anything does.
    _toolchain: Toolchain | None = None

    @cached_property
    def _array_class(self) -> Any:
        return type("Array", (Array,), {"backend": self})

    @cached_property
    def label(self) -> str:
        """Its name, with its device's number if there can be several."""
        return self.name

    @classmethod
    def on_device(cls, number: int) -> Backend:
        """Make the back-end "NAME:number"."""
        raise BackendUnavailable(f"the {cls.name!r} back-end has no numbered devices")

    @classmethod
    def survey(cls) -> list[DeviceStatus]:
        """List the devices, usable or not, or raise BackendUnavailable."""
        return [(cls.name, device, None) for device in cls().devices()]

    def load(self, call: Any) -> None:
        """Get a call's code ahead of its launch, to tell errors in compiling from the others."""

    def launch(self, call: Any) -> Any:
        """Run a checked `prelit.dispatch.call.Call`. Return what a sequential function returns."""
        # Not an abstract method: a subclass without it must still be able to list its devices.
        raise NotImplementedError

    @classmethod
    def toolchain(cls, variant: str | None) -> Toolchain:
        """Return what compiles for the target "NAME:variant" or "NAME". It needs no device."""
        raise ValueError(f"the {cls.name!r} back-end compiles nothing")

    def devices(self) -> list[str]:
        """Name the devices that this back-end can use."""
        return ["host"]

    def synchronize(self) -> None:
        """Wait until every launch has finished, and raise the first failure among them."""

    def empty(self, shape: int | tuple[int, ...], dtype: DTypeLike = float) -> Any:
        """A new array on this back-end, whose contents are undefined."""
        return np.empty(shape, dtype).view(self._array_class)

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike = float) -> Any:
        """A new array on this back-end, filled with 0."""
        return np.zeros(shape, dtype).view(self._array_class)

    def ones(self, shape: int | tuple[int, ...], dtype: DTypeLike = float) -> Any:
        """A new array on this back-end, filled with 1."""
        return np.ones(shape, dtype).view(self._array_class)

    def asarray(self, values: ArrayLike, dtype: DTypeLike | None = None) -> Any:
        """Copy `values` to this back-end, unless they are there already with this dtype."""
        if type(values) is self._array_class:
            return np.asanyarray(values, dtype)
        return np.array(values, dtype).view(self._array_class)

    def __repr__(self) -> str:
        return f"<prelit back-end {self.label!r}>"


class Array(HostArray):
    """An array in the host's memory that chooses the back-end of the launches that it is in."""

    backend: Backend

    def to_numpy(self) -> np.ndarray[Any, Any]:
        """Return a copy, as a device's array would."""
        return np.array(self)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return restore_array, (self.backend.label, np.asarray(self))


def restore_array(name: str, values: ArrayLike) -> Any:
    return backend(name).asarray(values)


def backend_names() -> list[str]:
    """The built-in back-ends, and those that other packages register."""
    from importlib.metadata import entry_points

    return list(dict.fromkeys([*BUILT_IN, *sorted(entry_points(group=_ENTRY_POINTS).names)]))


def backend_class(name: str) -> type[Backend]:
    try:
        if name in BUILT_IN:
            module, cls = BUILT_IN[name]
            return getattr(import_module(module), cls)  # type: ignore[no-any-return]
        from importlib.metadata import entry_points

        for entry in entry_points(group=_ENTRY_POINTS, name=name):
            found = entry.load()
            if isinstance(found, type) and issubclass(found, Backend):
                return found
            raise BackendUnavailable(f"{entry.value}, the {name!r} back-end, is no prelit.Backend")
    except ImportError as error:
        raise BackendUnavailable(f"the {name!r} back-end is not installed: {error}") from error
    known = ", ".join(map(repr, backend_names()))
    raise BackendUnavailable(f"there is no back-end {name!r}; choose from {known}")


def find_toolchain(target: str) -> Toolchain:
    """Return what compiles for a target such as "cpu" or "cuda:sm_90". It starts no driver."""
    if not isinstance(target, str):
        raise TypeError(f"a target is a name such as 'cpu:x86-64-v3', not {target!r}")
    name, _, variant = target.partition(":")
    return backend_class(name).toolchain(variant or None)


def backend(name: str | Backend) -> Backend:
    """Return a back-end such as "cpu" or "cuda", or that of one device, such as "cuda:1"."""
    if isinstance(name, Backend):
        return name
    if not isinstance(name, str):
        raise TypeError(f"a back-end is given by its name, not by {name!r}")
    if name not in _instances:
        family, colon, number = name.partition(":")
        with YoungCollections():
            cls = backend_class(family)
            if colon and not number.isdecimal():
                raise BackendUnavailable(f"a device is given by its number, as in '{family}:0'")
            made = cls.on_device(int(number)) if colon else cls()
        _instances.setdefault(name, _instances.setdefault(made.label, made))
    return _instances[name]


def default_backend() -> Backend:
    return backend(_default_name or "cpu")


def takes_numpy_arrays(owner: Backend) -> bool:
    """Whether they may be mixed with its own, without naming it."""
    return owner.owns_numpy_arrays or _default_name in (owner.name, owner.label)
