"""From Python's syntax tree to typed IR, by abstract interpretation.

`inference` makes an instance of each function for its argument types. A `frame` holds the state of
one, and `statements`, `loops`, `expressions` and `calls` advance it. `capture` is the only way out
to live Python objects, and `recorder` makes an edge of each look-up.
"""
