"""first_saxpy.py in Taichi, on the CPU."""

import numpy as np
import taichi


@taichi.kernel
def saxpy(y: taichi.types.ndarray(), a: float, x: taichi.types.ndarray()):
    for i in y:
        y[i] = a * x[i] + y[i]


taichi.init(taichi.cpu)
x, y = np.ones(64, np.float32), np.zeros(64, np.float32)
saxpy(y, 2.0, x)
assert y.tolist() == [2.0] * 64
