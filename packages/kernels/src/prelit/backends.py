"""The back-end interface, and finding a back-end by name."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property
from importlib import import_module
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from prelit_abi.describe import HostArray, RemoteArray

if TYPE_CHECKING:
    from collections.abc import Callable

    from numpy.typing import ArrayLike, DTypeLike

    from prelit.call import Call
    from prelit.specialise import Specialiser

#: A name for `backend`, what the device calls itself, and why it cannot be used, if it cannot.
DeviceStatus = tuple[str, str, str | None]

# A static table: scanning entry points costs 30 ms.
_BUILT_IN = {
    "cpu": ("prelit_cpu.backend", "CPUBackend"),
    "interpreter": ("prelit.interpreter", "InterpreterBackend"),
    "opencl": ("prelit_opencl.backend", "OpenCLBackend"),
    "oneapi": ("prelit_oneapi.backend", "OneAPIBackend"),
    "cuda": ("prelit_cuda.backend", "CUDABackend"),
    "metal": ("prelit_metal.backend", "MetalBackend"),
}
_ENTRY_POINTS = "prelit.backends"
#: They see each launch that no plan serves. Precompiling records launches so.
launch_observers: list[Callable[[Call], None]] = []
_instances: dict[str, Backend] = {}
_default_name = os.environ.get("PRELIT_BACKEND") or None


class BackendUnavailable(RuntimeError):
    """A back-end is unknown, not installed, or cannot run here."""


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

    def launch(self, call: Call) -> Any:
        """Run a checked call, and return what a sequential function returns."""
        raise NotImplementedError

    @classmethod
    def specialiser(cls, variant: str | None) -> Specialiser:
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

    return list(dict.fromkeys([*_BUILT_IN, *sorted(entry_points(group=_ENTRY_POINTS).names)]))


def check_backend_name(name: str) -> None:
    """Raise ValueError unless a back-end has this name, whether or not it can run here."""
    if name in _BUILT_IN:
        return
    classes = Backend.__subclasses__()  # an instance may be given to a launch without registering
    for cls in classes:
        classes += cls.__subclasses__()
    defined = [cls.name for cls in classes if isinstance(getattr(cls, "name", None), str)]
    if name in defined or name in backend_names():
        return
    from difflib import get_close_matches

    known = list(dict.fromkeys([*backend_names(), *defined]))
    nearest = get_close_matches(name.partition(":")[0].lower(), known, n=1, cutoff=0.7)
    cure = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {known}"
    raise ValueError(f"there is no back-end {name!r}; {cure}")


def backend_class(name: str) -> type[Backend]:
    try:
        if name in _BUILT_IN:
            module, cls = _BUILT_IN[name]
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


def find_specialiser(target: str) -> Specialiser:
    """Return what compiles for a target such as "cpu" or "cuda:sm_90". It starts no driver."""
    if not isinstance(target, str):
        raise TypeError(f"a target is a name such as 'cpu:x86-64-v3', not {target!r}")
    name, _, variant = target.partition(":")
    return backend_class(name).specialiser(variant or None)


def backend(name: str | Backend) -> Backend:
    """Return a back-end such as "cpu" or "cuda", or that of one device, such as "cuda:1"."""
    if isinstance(name, Backend):
        return name
    if not isinstance(name, str):
        raise TypeError(f"a back-end is given by its name, not by {name!r}")
    if name not in _instances:
        family, colon, number = name.partition(":")
        cls = backend_class(family)
        if colon and not number.isdecimal():
            raise BackendUnavailable(f"a device is given by its number, as in '{family}:0'")
        made = cls.on_device(int(number)) if colon else cls()
        _instances.setdefault(name, _instances.setdefault(made.label, made))
    return _instances[name]


def default_backend() -> Backend:
    return backend(_default_name or "cpu")


def choose_backend(call: Call) -> Backend:
    """Take the back-end that the call names, else that of its arrays, else the default."""
    for observe in launch_observers:
        observe(call)
    if call.backend is not None:
        chosen = backend(call.backend)
        for name, array in call.arrays.items():
            if isinstance(array, RemoteArray):
                refuse_foreign(call, chosen, array, name)
        return chosen
    owners = {
        x.backend: name for name, x in call.arrays.items() if isinstance(x, Array | RemoteArray)
    }
    if len(owners) > 1:
        names = " and ".join(sorted(repr(owner.label) for owner in owners))
        is_movable = not any(isinstance(array, RemoteArray) for array in call.arrays.values())
        cure = "pass backend=" if is_movable else "move them to one with asarray()"
        places = ", ".join(f"`{name}` is on {owner.label!r}" for owner, name in owners.items())
        raise TypeError(f"{call.name}() got arrays of the back-ends {names}: {places}; {cure}")
    if not owners:
        return default_backend()
    (owner,) = owners
    refuse_mixture(call, owner, call.arrays)
    return owner


def takes_numpy_arrays(owner: Backend) -> bool:
    """Whether they may be mixed with its own, without naming it."""
    return owner.owns_numpy_arrays or _default_name in (owner.name, owner.label)


def refuse_mixture(call: Call, owner: Backend, arrays: Mapping[str, object]) -> None:
    """Only a launch that names its back-end may have NumPy's arrays copied."""
    on_host = [name for name, array in arrays.items() if not isinstance(array, Array | RemoteArray)]
    if on_host and not takes_numpy_arrays(owner):
        raise TypeError(
            f"{call.name}() got NumPy arrays and arrays of the back-end {owner.name!r}; "
            f"move {', '.join(f'`{name}`' for name in on_host)} from the host with that "
            "back-end's asarray(), or pass backend="
        )


def refuse_foreign(call: Call, chosen: Backend, array: RemoteArray, name: str) -> None:
    if array.backend is not chosen:
        raise TypeError(
            f"{call.name}() runs on {chosen.label!r}, but `{name}` is on {array.backend.label!r}; "
            "move it with asarray(), or choose its device with backend="
        )
