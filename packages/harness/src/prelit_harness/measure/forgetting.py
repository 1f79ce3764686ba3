"""Make each stack forget the code that it holds in memory, so that the next call compiles.

Only JAX and Warp have an interface for that. The forgotten code is kept alive, since an object of
an earlier test may still point into it.
"""

from __future__ import annotations

import gc
import sys
from typing import Any

_forgotten: list[object] = []


def forget_compiled_code() -> None:
    for name, forget in {
        "prelit.dispatch.lookup": _forget_prelit,
        "numba.core.dispatcher": _forget_numba,
        "numba.np.ufunc.dufunc": _forget_ufuncs,
        "numba.np.ufunc.gufunc": _forget_generalised_ufuncs,
        "jax": _forget_jax,
        "warp": _forget_warp,
        "taichi.lang.impl": _forget_taichi,
    }.items():
        module = sys.modules.get(name)
        if getattr(module, "__name__", None) == name:  # and not prelit.numba's stand-in
            forget(module)


def _instances(cls: type) -> list[Any]:
    # isinstance() would ask each object for its `__class__`, and so wake lazy proxies.
    return [each for each in gc.get_objects() if issubclass(type(each), cls)]


def _forget_prelit(lookup: Any) -> None:
    dispatch = sys.modules["prelit.dispatch"]
    for cache in _instances(lookup.CodeCache):
        _forgotten.append(cache._variants)
        cache._variants = {}
    for kernel in _instances(dispatch.Dispatcher):
        kernel._last_edges = ()
    dispatch.generation["current"] = object()  # which fails every plan's guard


def _forget_numba(module: Any) -> None:
    for dispatcher in _instances(module.Dispatcher):
        # A function with explicit signatures could not compile again.
        if dispatcher._can_compile and dispatcher.overloads and not _is_numbas(dispatcher):
            _forgotten.append(dict(dispatcher.overloads))
            dispatcher._reset_overloads()


def _forget_ufuncs(module: Any) -> None:
    """NumPy cannot take a loop out of a ufunc, so each gets a new ufunc to forward to."""
    for function in _instances(module.DUFunc):
        dispatcher = function._dispatcher
        if not function._frozen and dispatcher.overloads and not _is_numbas(dispatcher):
            _forgotten.append((function.ufunc, function._keepalive, dict(dispatcher.overloads)))
            dispatcher.overloads.clear()
            identity = function.identity
            if identity is None and function.reorderable:
                identity = "reorderable"
            identity = module.ufuncbuilder.parse_identity(identity)
            module._internal._DUFunc.__init__(function, dispatcher, identity=identity)
            function._lower_me.libs.clear()


def _forget_generalised_ufuncs(module: Any) -> None:
    for function in _instances(module.GUFunc):
        builder = function.gufunc_builder
        if function.is_dynamic and not function._frozen and builder._sigs:
            _forgotten.append((function.ufunc, dict(builder._cres)))
            for table in (builder._sigs, builder._cres, builder.nb_func.overloads):
                table.clear()
            function.build_ufunc()


def _is_numbas(dispatcher: Any) -> bool:
    return str(dispatcher.py_func.__module__).partition(".")[0] == "numba"


def _forget_jax(jax: Any) -> None:
    jax.clear_caches()


def _forget_warp(warp: Any) -> None:
    for module in _instances(type(warp.get_module(__name__))):
        _forgotten.append(dict(module.execs))
        module.unload()


def _forget_taichi(module: Any) -> None:
    for kernel in module.get_runtime().kernels:
        _forgotten.append(dict(kernel.compiled_kernels))
        kernel.compiled_kernels.clear()
