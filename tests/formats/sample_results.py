"""Where the committed images are, and what the package `sample` among them computes."""

import math
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).resolve().parent / "committed_image"


def expected():
    states = np.arange(4096)
    for _ in range(2000):
        states = (states * 48271 + 1) % 2147483647
    return {
        "arrays": [[-1.5, 38.5, 1598.5], [-0.5, 88.5, 2498.5]],
        "records": [(0, 0.0), (1, -5.0), (0, 0.0)],
        "closures": [7.0, 7.5, 9.0],
        "errors": [
            None,
            ("ValueError", "-3 is negative", 'raise ValueError(f"{a[index]} is negative")'),
            (
                "IndexError",
                "index 2 is out of bounds for axis 0 of `a`, whose shape is (2,)",
                'print(f"item {index} of {len(a)}:", a[index])',
            ),
        ],
        "printing": "item 0 of 2: 4\nitem 1 of 2: -3\n",
        "barriers": ([*range(11, -1, -1), *range(23, 11, -1)], 24),
        "threads": states.tolist(),
        "function": ("Span(low=3, high=4)", round(math.atan2(3, 4), 12)),
        "calls": ([0, 1, 7, 2, 5, 8], ("TooLong", "3 takes 7 steps")),
    }
