"""first_saxpy.py in JAX."""

# NumPy comes first, so that its import is timed alike on all sides.
import numpy as np  # isort: skip
import jax


@jax.jit
def saxpy(y, a, x):
    return a * x + y


x, y = np.ones(64, np.float32), np.zeros(64, np.float32)
assert np.asarray(saxpy(y, 2.0, x)).tolist() == [2.0] * 64
