"""The kernel compiler. `pipeline` reads as the whole of it.

`language`, `values`, `errors` and `specialisation` are leaf modules: a warm start imports them and
nothing else from this package.
"""
