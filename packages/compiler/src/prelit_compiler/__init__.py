"""The compiler, from Python functions to machine code. `driver` reads as the whole of it."""
