"""The built-in methods, a file for each family. `tables.built_in_tables` loads them all.

A method takes the frame and typed arguments, and emits IR. The files named `*_routines` are written
in the kernel language instead, and are inferred like any helper.
"""
