"""In a package image, keep each function's machine code once, however many entries call it.

An entry there has the name of each such *object* where one in the store has its sections.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from prelit_abi.artefact import Sections
from prelit_cache.digest import digest

if TYPE_CHECKING:
    from prelit_cache.images.reader import Image


def without_objects(entry: Sections) -> tuple[Sections, dict[str, Sections]]:
    """Return the entry for an image, and its objects by their names."""
    sections, objects, functions = dict(entry), {}, []
    for binary, *table in sections["functions"]:
        if name := binary and digest(binary):
            objects[name] = binary
        functions.append((name, *table))
    return tuple((sections | {"functions": tuple(functions)}).items()), objects


def with_objects(entry: Sections, image: Image) -> Sections | None:
    """Undo that, or return None if the image has lost one of the objects."""
    sections = dict(entry)
    names = {name for name, *_ in sections["functions"] if name}
    objects = image.read_many(names)
    if len(objects) < len(names):
        return None
    functions = tuple((name and objects[name], *table) for name, *table in sections["functions"])
    return tuple((sections | {"functions": functions}).items())
