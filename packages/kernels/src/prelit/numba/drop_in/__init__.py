"""Stand in for the package `numba`: at `import numba`, at its module paths and in child Pythons."""
