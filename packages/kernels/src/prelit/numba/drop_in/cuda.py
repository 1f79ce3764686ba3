"""`numba.cuda`, as on a machine without a GPU: kernels can be defined, and the probes say no."""

from __future__ import annotations

from types import FunctionType
from typing import Any, NoReturn

from prelit.numba.drop_in.placeholders import Placeholder

_PROBLEM = "prelit.numba does not support numba.cuda; write a prelit kernel to use a GPU"


class CudaSupportError(ImportError):
    """What libraries catch when they look for a GPU."""


class CudaDriverError(Exception): ...


class CudaAPIError(CudaDriverError): ...


class CudaRuntimeError(Exception): ...


class NvvmSupportError(ImportError): ...


def is_available() -> bool:
    return False


detect = is_supported_version = is_available


def is_cuda_array(obj: object) -> bool:
    return hasattr(obj, "__cuda_array_interface__")


def cuda_error() -> str:
    return _PROBLEM


def _raise_driver_not_found(*arguments: Any, **keywords: Any) -> NoReturn:
    raise CudaSupportError(_PROBLEM)


current_context = get_current_device = list_devices = select_device = _raise_driver_not_found


class _Devices:
    __getitem__ = __iter__ = __len__ = _raise_driver_not_found
    current = lst = property(_raise_driver_not_found)


gpus = _Devices()


def jit(func_or_sig: Any = None, *arguments: Any, **options: Any) -> Any:
    if not isinstance(func_or_sig, FunctionType) and not hasattr(func_or_sig, "py_func"):
        return jit
    kernel = Placeholder(f"numba.cuda.jit, with which `{func_or_sig.__name__}` is decorated")
    for name in ("__doc__", "__module__", "__name__", "__qualname__"):
        setattr(kernel, name, getattr(func_or_sig, name))
    return kernel


reduce = jit
