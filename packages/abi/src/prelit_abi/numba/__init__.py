"""What `prelit.numba` and the compiler's Numba dialect agree on."""
