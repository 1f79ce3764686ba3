"""Benchmarks that asv tracks across commits. Those named `track_count_*` have no noise.

asv imports this folder as a top-level package, and names each series after its module and class.
"""

import sys
from pathlib import Path

# This makes the rest of benchmarks/ importable too.
sys.path.append(str(Path(__file__).resolve().parents[2]))
