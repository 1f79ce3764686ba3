"""Libraries that are written for Numba, unchanged, on Numba and on `prelit.numba`."""
