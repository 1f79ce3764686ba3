"""What `prelit precompile` and `prelit check` need for a package that is written for Numba.

`check` and `declarations` run in the command's own process. The rest run in the processes that
record for it: the `observer` in all of them, and the `runner` in the one that compiles the explicit
`signatures`.
"""
