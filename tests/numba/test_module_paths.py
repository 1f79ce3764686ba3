"""Libraries import from Numba's inner modules. What the drop-in lacks fails only in use."""

from importlib import import_module

import pytest

from prelit import numba
from prelit.numba import errors, types


def test_inner_paths_lead_to_the_same_objects():
    from prelit.numba.core.types.scalars import Integer
    from prelit.numba.core.typing import signature
    from prelit.numba.core.typing.typeof import typeof
    from prelit.numba.np.numpy_support import as_dtype, is_nonelike

    assert numba.core.types is types and numba.core.config is numba.config
    assert import_module("prelit.numba.core.errors") is errors
    assert Integer is types.Integer and typeof is numba.typeof
    assert signature(types.void, types.int8) == types.void(types.int8)
    assert as_dtype(types.float32) == "float32" and is_nonelike(types.Omitted(None))


@pytest.mark.parametrize("path", ["np.ufunc.tbbpool", "targets", "npyufunc", "typed.nothing"])
def test_what_libraries_probe_for_is_absent(path):
    with pytest.raises(ImportError):
        import_module(f"prelit.numba.{path}")


def test_a_module_can_define_cuda_kernels_but_not_launch_them():
    from prelit.numba import cuda

    @cuda.jit("void(f8[:])", fastmath=True)
    def fill(out):
        """Documented."""

    assert not cuda.is_available() and fill.__doc__ == "Documented."
    with pytest.raises(errors.UnsupportedError, match=r"numba\.cuda\.jit, with which `fill`"):
        fill[1, 1](None)
    with pytest.raises(errors.UnsupportedError, match=r"numba\.cuda\.to_device"):
        cuda.to_device([1])
    with pytest.raises(cuda.cudadrv.error.CudaSupportError):
        print(cuda.cudadrv.devices.gpus.current)


def test_a_module_can_extend_the_lowering_but_not_use_that():
    from prelit.numba.core.datamodel import models, register_default
    from prelit.numba.core.typing.typeof import typeof_impl

    class Interval: ...

    class IntervalType(types.Type):
        def __init__(self):
            super().__init__(name="Interval")

    @typeof_impl.register(Interval)
    def _(value, context):
        return IntervalType()

    @register_default(IntervalType)
    class Model(models.StructModel): ...

    assert IntervalType() is IntervalType() and not isinstance(1, models.StructModel)
    with pytest.raises(errors.UnsupportedError, match=r"datamodel\.models\.StructModel"):
        Model(None, None)
    with pytest.raises(ValueError, match=r"Interval, whose type comes from .*typeof_impl"):
        numba.typeof(Interval())


def test_compiled_code_names_the_feature_that_it_lacks():
    from prelit.numba.cpython.unsafe.tuple import build_full_slice_tuple

    from prelit.numba.extending import lower_builtin

    def lowered(x):
        """Only its lowering says what it does."""

    lower_builtin(lowered, types.int64)(lambda context, builder, signature, arguments: None)
    with pytest.raises(errors.TypingError, match="lower_builtin, which defines `lowered`"):
        numba.njit(lambda x: lowered(x))(1)
    with pytest.raises(errors.TypingError, match=r"cpython\.unsafe\.tuple\.build_full_slice_tuple"):
        numba.njit(lambda x: build_full_slice_tuple(x))(1)


def test_an_overload_may_ask_about_types_that_no_value_has():
    assert isinstance(types.List(types.f8), types.LiteralList | types.containers.List)
    assert not isinstance(types.misc.Omitted(1), (types.Generator, types.containers.UniTuple))


def test_our_functions_are_recognised_as_compiled():
    assert isinstance(numba.njit(lambda: 1), numba.core.registry.CPUDispatcher)


def test_a_star_brings_all_of_extending():
    names = {}
    exec("from prelit.numba.extending import *", names)
    assert names["as_numba_type"](float) == numba.float64
    assert {"intrinsic", "get_cython_function_address", "lower_builtin"} <= names.keys()
