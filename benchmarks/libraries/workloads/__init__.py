"""A short program for each library, through its documented interface.

Importing one imports the library's other dependencies, but neither the library nor Numba. It has:

- `first()`, which imports the library and returns the numbers of a first example;
- `prepare()`, which returns a function that does a realistic piece of work;
- `EDIT`, a file of the library, a helper's name and a replacement within that helper, which changes
  the result of `first()`.
"""
