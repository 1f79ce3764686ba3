"""Compile the shared code: ahead of time for Linux, and elsewhere at the first launch.

The packages ship a file for each piece and architecture, which `ci/shared_code.py` writes:

    file    = checksum:16 payload
    payload = (linked code, digest of its LLVM text, llvmlite's version), in marshal's format 2

The checksum is BLAKE2b of the code's key and the payload, so another launcher refuses the file.
"""

from __future__ import annotations

import sys
from importlib import import_module
from typing import Any

from prelit.compiling import store_shared_code
from prelit.launcher.loader import SHARED_CODE, shared_key
from prelit.refusing import compiling_is_forbidden, refusal
from prelit_cache.digest import digest, encode, seal
from prelit_cache.events import Event, Phase
from prelit_cache.store.reader import default_store

#: Each piece and machine that the packages ship.
SHIPPED = [(name, machine) for name in SHARED_CODE for machine in ("x86-64", "aarch64")]


def stored_or_compiled(name: str, machine: str, event: Event | None) -> tuple[Any, ...]:
    key = shared_key(name, machine)
    code: tuple[Any, ...] | None = next(default_store().variants(key), None)
    if code is None:
        reason = "it is neither shipped for this system nor in the store"
        if sys.platform == "linux":
            reason = f"prelit's file {name}-{machine}.bin is missing or damaged; reinstall prelit"
        if compiling_is_forbidden():
            raise refusal(f"the shared {name} code", reason)
        if event is not None:
            event.kind, event.reason = "runtime_compiled", reason
        code = _compile(shared_text(name), machine, to_ship=False)
        with Phase("store"):
            store_shared_code(SHARED_CODE[name].partition(".")[0], key, code)
    return code


def shipped_content(name: str, machine: str) -> bytes:
    from prelit_llvm.machine import VERSION

    text = shared_text(name)
    payload = _compile(text, machine, to_ship=True), digest(text), VERSION
    return seal(bytes.fromhex(shared_key(name, machine, "linux")), encode(payload))


def shared_text(name: str) -> str:
    with Phase("import"):
        from prelit_llvm.builder import Module

        builder = import_module(SHARED_CODE[name])
    with Phase("optimise"):
        builder.build(module := Module())
        return str(module)


def _compile(text: str, machine: str, to_ship: bool) -> tuple[Any, ...]:
    """Code that a launch waits for is compiled with little effort."""
    with Phase("import"):
        from prelit_compiler.targets.cpu.target import CPUTarget
    target = CPUTarget(machine, portable=to_ship)
    with Phase("optimise"):
        program = target.program(text, effort=2 if to_ship else 0)
        program.run_passes("sroa", "simplify_cfg")
    with Phase("generate"):
        return target.generate(program)
