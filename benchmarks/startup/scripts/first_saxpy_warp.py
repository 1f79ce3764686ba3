"""first_saxpy.py in Warp, on the CPU."""

import numpy as np
import warp


@warp.kernel
def saxpy(y: warp.array(dtype=float), a: float, x: warp.array(dtype=float)):
    i = warp.tid()
    y[i] = a * x[i] + y[i]


x, y = np.ones(64, np.float32), np.zeros(64, np.float32)
warp.launch(saxpy, 64, [y, 2.0, x], device="cpu")
assert y.tolist() == [2.0] * 64
