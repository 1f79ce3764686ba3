"""Shrink a store, least recently used first. A file's modification time is its last use.

Nothing is locked: a reader whose file goes has a miss, and a writer whose folder goes tries again.
"""

from __future__ import annotations

import os
from collections.abc import Iterable

from prelit_cache.store import ROOT, TEMPORARY
from prelit_cache.store.inventory import File, Inventory, total_size
from prelit_cache.store.usage import BLOCK, is_abandoned, read_usage, set_usage

# Going well below the cap spreads the cost of a scan over many writes.
_SHARE_KEPT = 0.8
_SHARE_FOR_ALIASES = 0.25


def make_room(folder: str, cap: int) -> None:
    before = read_usage(os.path.join(folder, ROOT))
    inventory = Inventory(folder)
    limit = int(cap * _SHARE_KEPT)
    evict(inventory, limit)
    if inventory.exists:
        meanwhile = max(0, read_usage(inventory.root) - before)
        # Files that cannot be deleted must not make every later write scan again.
        set_usage(inventory.root, min(total_size(inventory.files), limit) + meanwhile)


def evict(inventory: Inventory, limit: int) -> None:
    """Delete abandoned temporary files, and enough others that `limit` bytes hold the rest."""
    temporary = [file for file in inventory.files if file.kind == TEMPORARY]
    doomed = [file for file in temporary if is_abandoned(file.status)]
    size = 0
    for file in _by_worth((file for file in inventory.files if file.kind != TEMPORARY), limit):
        size += file.size
        if size > limit:
            doomed.append(file)
    inventory.remove(reversed(doomed))


def _by_worth(files: Iterable[File], limit: int) -> list[File]:
    """Order files from the last to go to the first.

    A process reads an alias once, perhaps long before it uses an entry that the alias leads to.
    So the latest aliases outlast every entry, within a share that leaves the entries their room.
    An index that is too large for that share goes first, since it mostly repeats other files.
    """
    aliases, others, indexes = [], [], []
    room = limit * _SHARE_FOR_ALIASES
    for file in sorted(files, key=lambda file: file.status.st_mtime_ns, reverse=True):
        if file.kind == "aliases" and file.size <= room:
            room -= file.size
            aliases.append(file)
        elif file.kind == "aliases" and file.size > BLOCK:
            indexes.append(file)
        else:
            others.append(file)
    return aliases + others + indexes
