"""Where the programs that the benchmarks run are."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
#: Each launches a first kernel, in a process of its own.
SCRIPTS = ROOT / "benchmarks/startup/scripts"
#: The packages of the load-order matrix.
MATRIX_PROJECT = ROOT / "ci/matrix/project"
