"""Operators, ufuncs and casts on single numbers."""
