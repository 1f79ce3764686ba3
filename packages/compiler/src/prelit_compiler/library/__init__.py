"""The built-in methods, a file for each family. `catalogue` loads them all.

A *method* takes the frame and typed arguments, and emits IR. A *routine* is written in the kernel
language instead, and is inferred like any helper. `frontend.tables` registers both.
"""
