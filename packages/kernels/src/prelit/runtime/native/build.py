"""Compile the shared code. The wheel's build does that, or else the first launch."""

from __future__ import annotations

from prelit.runtime.permission import compiling_is_forbidden, refusal
from prelit_abi.artefact import Binary
from prelit_cache import IMPORTED_AT
from prelit_cache.events import Event, Phase
from prelit_cache.keys.identity import has_changed, package_folder
from prelit_cache.store.reader import default_store

NAMES = "launch", "launch-free-threaded", "pool"
_SOURCE_PACKAGES = "prelit", "prelit_abi", "prelit_cache", "prelit_compiler", "prelit_llvm"


def stored_or_compiled(name: str, machine: str, key: str, event: Event) -> Binary:
    for stored in default_store().variants(key):
        return Binary(*stored)
    reason = "it is neither in a package image nor in the store"
    if name in NAMES:
        reason = f"prelit's file {name}-{machine}.bin is missing or damaged; reinstall prelit"
    if compiling_is_forbidden():
        raise refusal(f"the shared {name} code", reason)
    event.kind, event.reason = "runtime_compiled", reason
    binary = compile_text(llvm_text(name), machine, to_ship=False)
    with Phase("store"):
        # The key has no compiler's identity, so it is enough that no file has changed under us.
        if not has_changed(list(map(package_folder, _SOURCE_PACKAGES)), IMPORTED_AT):
            default_store().add_variant(key, "code", plain_data(binary))
    return binary


def plain_data(binary: Binary) -> tuple[object, ...]:
    """The arguments of `Binary`. Their order is part of what LAUNCHER_VERSION stands for."""
    return binary.content, binary.slots, binary.exports


def llvm_text(name: str) -> str:
    """Any name but those in NAMES is "trampoline" and its scalars."""
    with Phase("import"):
        from prelit.runtime.native import launch, pool
        from prelit.runtime.native.words import SharedModule
    with Phase("optimise"):
        module = SharedModule(is_free_threaded=name == "launch-free-threaded")
        if name in NAMES:
            (pool if name == "pool" else launch).build(module)
        else:
            from prelit.runtime.native import trampoline

            trampoline.build(module, name.split()[1:])
        return str(module)


def compile_text(text: str, machine: str, to_ship: bool) -> Binary:
    """Code that a launch waits for is compiled with little effort."""
    with Phase("import"):
        from prelit_compiler.targets.cpu.target import CPUTarget
    target = CPUTarget(machine)
    with Phase("optimise"):
        program = target.program(text, effort=2 if to_ship else 0)
        program.run_passes("sroa", "simplify_cfg")
    with Phase("generate"):
        return target.generate(program)
