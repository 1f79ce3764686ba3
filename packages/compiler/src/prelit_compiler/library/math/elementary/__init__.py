"""The functions of C's mathematical library, in the kernel language, for targets that lack them.

Each routine serves float32 and float64, and computes only in its operand's type. It cannot fail,
and it has no branch on its common path. A call through `math` may go to the target's own function.
"""
