"""Check the name of a back-end, which need not be able to run here."""

from __future__ import annotations

from difflib import get_close_matches
from typing import TYPE_CHECKING

from prelit.backends import BUILT_IN, Backend, backend_names

if TYPE_CHECKING:
    pass


def check_backend_name(name: str) -> None:
    """Raise ValueError unless a back-end has this name, whether or not it can run here."""
    if name in BUILT_IN:
        return
    classes = Backend.__subclasses__()  # an instance may be given to a launch without registering
    for cls in classes:
        classes += cls.__subclasses__()
    defined = [cls.name for cls in classes if isinstance(getattr(cls, "name", None), str)]
    if name in defined or name in backend_names():
        return
    known = list(dict.fromkeys([*backend_names(), *defined]))
    nearest = get_close_matches(name.partition(":")[0].lower(), known, n=1, cutoff=0.7)
    cure = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {known}"
    raise ValueError(f"there is no back-end {name!r}; {cure}")
