"""Pickle a dispatcher: by name if it can be imported, and else by value, with its text.

By value it pickles as

    unpickle(version, identity, payload, outside)

`payload` is a series of pickles that share their objects: the dispatcher, a `_State` for it and for
each other one that it reaches, None, and the texts. `outside` is as for kernels.

A process has one dispatcher for each identity, so a worker keeps its code from task to task, and a
dispatcher that comes back is the original.
"""

from __future__ import annotations

import io
import os
import pickle
from collections import deque
from typing import Any
from weakref import WeakValueDictionary

from prelit.pickling import Pickler, Unpickler, is_importable
from prelit.runtime.loader import compile_lock
from prelit_cache.keys.source import accept_text

_VERSION = 1

#: The class imports this module, and so `reduce` is given it.
Dispatcher = Any

#: The dispatcher, its identity, the arguments of its class, whether it takes new signatures, and
#: the (parameters, result, is_declared) of those that it must keep.
_State = tuple[Dispatcher, str, tuple[Any, ...], bool, list[tuple[Any, Any, bool]]]

_by_identity: WeakValueDictionary[str, Dispatcher] = WeakValueDictionary()
#: Keeps the latest arrivals alive between a worker's tasks.
_recent: deque[Dispatcher] = deque(maxlen=128)


def reduce(dispatcher: Dispatcher, cls: type) -> Any:
    if is_importable(dispatcher):
        return dispatcher.__qualname__
    pickler = _Pickler(file := io.BytesIO(), cls)
    pickler.dump(dispatcher)
    for each in pickler.dispatchers:  # it grows meanwhile
        pickler.dump(_state(each))
    pickler.dump(None)
    pickler.dump(list(pickler.texts))
    return unpickle, (_VERSION, _identity(dispatcher), file.getvalue(), pickler.outside)


def reduce_wrapper(wrapper: Any, make: Any, *arguments: Any) -> Any:
    """For what another decorator has made of a function, which is among the `arguments`."""
    if is_importable(wrapper):
        return wrapper.__qualname__
    pickler = Pickler(file := io.BytesIO())
    pickler.dump(arguments)
    pickler.dump(list(pickler.texts))
    return unpickle_wrapper, (make, file.getvalue(), pickler.outside)


def unpickle_wrapper(make: Any, payload: bytes, outside: list[Any]) -> Any:
    unpickler = Unpickler(payload, outside)
    arguments = unpickler.load()
    for text in unpickler.load():
        accept_text(text)
    return make(*arguments)


def unpickle(version: int, identity: str, payload: bytes, outside: list[Any]) -> Dispatcher:
    if version > _VERSION:
        raise pickle.UnpicklingError("a later release of prelit pickled this function")
    dispatcher = _by_identity.get(identity)
    if dispatcher is None:
        unpickler = Unpickler(payload, outside)
        dispatcher, states = unpickler.load(), list(iter(unpickler.load, None))
        for text in unpickler.load():
            accept_text(text)
        with compile_lock():
            _restore([state for state in states if _by_identity.get(state[1]) is not state[0]])
    if dispatcher not in _recent:
        _recent.append(dispatcher)
    return dispatcher


class _Pickler(Pickler):
    def __init__(self, file: io.BytesIO, cls: type) -> None:
        super().__init__(file)
        self._class = cls
        self.dispatchers: list[Dispatcher] = []

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, self._class) or is_importable(value):
            return super().reducer_override(value)
        # Its state comes later, as functions may call each other in a circle.
        self.dispatchers.append(value)
        return _known_or_blank, (type(value), _identity(value))


def _identity(dispatcher: Dispatcher) -> str:
    if dispatcher._identity is None:
        dispatcher._identity = os.urandom(16).hex()
        _by_identity[dispatcher._identity] = dispatcher
    return str(dispatcher._identity)


def _state(dispatcher: Dispatcher) -> _State:
    is_open = dispatcher._can_compile
    signatures = [
        (each.parameters, each.result, each.is_declared)
        for each in dispatcher._overloads.values()
        if each.is_declared or not is_open
    ]
    arguments = dispatcher.py_func, dispatcher.locals, dispatcher.targetoptions
    return dispatcher, _identity(dispatcher), arguments, is_open, signatures


def _known_or_blank(cls: Any, identity: str) -> Dispatcher:
    return _by_identity.get(identity) or cls.__new__(cls)


def _restore(states: list[_State]) -> None:
    for dispatcher, _, arguments, _, _ in states:
        dispatcher.__init__(*arguments)
    # A signature freezes the callees too, so they must all be there by now.
    for dispatcher, identity, _, is_open, signatures in states:
        if not is_open:
            dispatcher.freeze()
        for signature in signatures:
            dispatcher._add(*signature)
        dispatcher._can_compile, dispatcher._identity = is_open, identity
        _by_identity[identity] = dispatcher
