"""The peers that are installed, and a description of the machine that names their versions."""

from importlib.util import find_spec

from prelit_harness.measure.machine import describe_machine
from prelit_harness.probes.stacks import JAX, NUMBA, TAICHI, WARP

_PEERS = {"Numba": NUMBA, "Warp": WARP, "Taichi": TAICHI, "JAX": JAX}
#: For a peer that is not installed under the name by which it is imported.
_DISTRIBUTIONS = {"warp": "warp-lang"}
PEERS = {title: stack for title, stack in _PEERS.items() if find_spec(stack.name)}


def describe_setting():
    distributions = [_DISTRIBUTIONS.get(stack.name, stack.name) for stack in PEERS.values()]
    text = describe_machine("numpy", "llvmlite", *distributions)
    missing = [title for title in _PEERS if title not in PEERS]
    return f"{text}." + (f" Not installed: {', '.join(missing)}." if missing else "")
