"""Each example on the manual's pages about other libraries runs by itself."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
TEXT = (DOCS / "interoperability.md").read_text() + (DOCS / "clusters.md").read_text()
BLOCKS = re.findall(r"^```python\n(.*?)^```", TEXT, re.MULTILINE | re.DOTALL)


def test_each_block_checks_its_result(project, run):
    pytest.importorskip("numba")
    pytest.importorskip("pandas")
    assert len(BLOCKS) >= 3
    for block in BLOCKS:
        assert "assert " in block
        project.write_bytes("block.py", block.encode())
        run("block.py")
