"""The numbers of a result.

Their bounds are checked when a file is opened. They keep out NaN, and figures whose sums overflow.
"""

from typing import Annotated

from msgspec import Meta

_LARGEST_NUMBER = 2**63 - 1
Seconds = Annotated[float, Meta(ge=0, le=_LARGEST_NUMBER)]
Count = Annotated[int, Meta(ge=0, le=_LARGEST_NUMBER)]
