"""Sequential functions beside Numba's: their speed, and the cost of a library of them."""
