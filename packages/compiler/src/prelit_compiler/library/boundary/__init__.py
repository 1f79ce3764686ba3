"""Between compiled values and Python's objects.

`box` makes an object. It runs while the GIL is held, and gives a new reference, or null with
Python's exception set. A container may hold such nulls, so whoever gets the whole checks for that.
"""
