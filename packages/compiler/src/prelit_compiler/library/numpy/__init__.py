"""NumPy's functions and objects, other than its arrays and its ufuncs on numbers."""
