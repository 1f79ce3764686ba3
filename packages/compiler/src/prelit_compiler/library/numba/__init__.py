"""Numba's dialect: where its types and values differ from Python's, and what only it has."""
