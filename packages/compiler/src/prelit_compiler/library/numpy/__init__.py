"""NumPy's functions of arrays, one family to a file. `families` says which file has each."""
