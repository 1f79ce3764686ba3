"""The attributes that carry an augmented assignment to an element, such as `a[i] += v`.

The front end emits it as Python runs it, with two operations marked:

    old = load pointer
    ...                                    the right side
    current = load [UPDATE] pointer, old
    ...                                    the operator, applied to `current`
    store [UPDATE] pointer, new

`transforms.races` removes the marks. Where no other work-item can update the element, `current`
is just `old`. Elsewhere, what lies between the marks becomes one indivisible step.
"""

from __future__ import annotations

from typing import NamedTuple

UPDATE = "update"
#: An `if` on a value of the prologue that nearly every launch makes true. It has no results.
USUAL = "usual"
#: An `atomic` that swaps both parts of a complex number, if both have the expected bits. Its
#: operands are a pointer, the expected parts and the new parts. Its result says whether it did.
SWAP_PAIR = "swap pair"
#: An `atomic` like "cas", on the 64 bits of a complex64. These may be aligned to only 4 bytes.
SWAP_PACKED = "swap packed"


class Combined(NamedTuple):
    """An `atomic` whose address the items of a row share, and that none of them looks at again.

    A target may combine their operands, and apply the total as late as the end of the group.
    """

    name: str
    #: Whether the whole group has one address for it, from start to end.
    is_one_address: bool
