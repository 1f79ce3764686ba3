"""A line of JSON for each change of a test's outcome: `[name, outcome, text, seconds]`."""

import json
from pathlib import Path

CRASHED = "crashed or out of time"


def read_log(path: Path) -> dict[str, tuple[str, str]]:
    """The last outcome of each test, and its text."""
    lines = path.read_text().splitlines() if path.exists() else []
    return {name: (outcome, text) for name, outcome, text, _ in map(json.loads, lines)}


def write_log(path: Path, name: str, outcome: str, text: str = "", seconds: float = 0) -> None:
    with path.open("a") as file:
        print(json.dumps([name, outcome, text[-6000:], round(seconds, 2)]), file=file)
