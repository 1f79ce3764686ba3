"""NumPy programs, compiled unchanged, beside NumPy and Numba."""
