"""The peers that are installed, and a description of the machine that names their versions."""

from importlib.util import find_spec

from prelit_harness.measure.machine import describe_machine
from prelit_harness.probes.stacks import JAX, NUMBA, TAICHI, WARP

_PEERS = {
    "Numba": (NUMBA, "numba"),
    "Warp": (WARP, "warp-lang"),
    "Taichi": (TAICHI, "taichi"),
    "JAX": (JAX, "jax"),
}
PEERS = {title: stack for title, (stack, _) in _PEERS.items() if find_spec(stack.name)}


def describe_setting():
    text = describe_machine("numpy", "llvmlite", *(_PEERS[title][1] for title in PEERS))
    missing = [title for title in _PEERS if title not in PEERS]
    return f"{text}." + (f" Not installed: {', '.join(missing)}." if missing else "")
