"""Load the code that takes a native call and runs a sequential launch for it, without Python.

There is one piece of stored code for each signature. Each copy that is loaded has its own *record*.
"""

from __future__ import annotations

from functools import cache

from prelit.runtime.loader import host_machine, load, shared_key
from prelit.runtime.native.build import stored_or_compiled
from prelit.runtime.structs import ENTRY_SYMBOL
from prelit_abi.artefact import Binary
from prelit_cache.events import Event, record
from prelit_cache.images import find_images

#: The dtypes of the result, which may be "void", and the parameters. None takes a frame's address.
Scalars = tuple[str, ...] | None


def load_trampoline(scalars: Scalars, entry_record: int) -> int:
    return load(_code_for(scalars), ["enter"], {ENTRY_SYMBOL: entry_record})["enter"]


def trampoline_name(scalars: Scalars) -> str:
    return " ".join(["trampoline", *(scalars or ())])


@cache
def _code_for(scalars: Scalars) -> Binary:
    name, machine = trampoline_name(scalars), host_machine()
    event, key = Event("runtime_loaded", name, target=f"cpu:{machine}"), shared_key(name, machine)
    shipped = next((code for image in find_images() for code in image.read(key)), None)
    code = Binary(*shipped) if shipped else stored_or_compiled(name, machine, key, event)
    record(event)
    return code
