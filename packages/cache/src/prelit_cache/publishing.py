"""Write the store's files. A warm start only reads, and never imports this."""

from __future__ import annotations

import os
from contextlib import suppress

from prelit_cache import usage
from prelit_cache.digest import encode_compactly, seal
from prelit_cache.store import MAGIC, TEMPORARY, USAGE, Store, check_folder, open_private, touch

_ATTEMPTS = 3


def write_file(store: Store, name: str, value: object) -> None:
    data = MAGIC + seal(name.encode(), encode_compactly(value))
    growth = usage.footprint(name, len(data)) - _present_footprint(store, name)
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            _publish(store, name, data)
            break
        except FileNotFoundError:  # another process may have just evicted the folder
            if not attempts_left:
                raise
    _keep_within_cap(store, max(growth, 0))


def _present_footprint(store: Store, name: str) -> int:
    """Each compile replaces an index, which would soon count for more than all the entries."""
    try:
        return usage.footprint(name, os.lstat(f"{store.root}/{name}").st_size)
    except OSError:
        return 0


def _publish(store: Store, name: str, data: bytes) -> None:
    _make_folders(store, TEMPORARY)
    temporary = f"{store.root}/{TEMPORARY}/.{os.urandom(8).hex()}"
    try:
        with open(temporary, "xb", opener=open_private) as file:
            file.write(data)
        touch(temporary)
        _make_folders(store, os.path.dirname(name))
        os.replace(temporary, f"{store.root}/{name}")
    except BaseException:
        if os.path.exists(temporary):
            os.unlink(temporary)
        raise


def _make_folders(store: Store, folder: str) -> None:
    for path in store.folders_down_to(folder):
        try:
            check_folder(path, follow_link=path == store.folder)
        except FileNotFoundError:
            _make_private_folders(path)
            check_folder(path, follow_link=path == store.folder)  # another may have come first
            if path == store.root:
                os.close(open_private(f"{path}/{USAGE}", os.O_WRONLY | os.O_CREAT))


def _make_private_folders(path: str) -> None:
    # os.makedirs gives its mode to the last folder only.
    if not os.path.isdir(path) and os.path.dirname(path) != path:
        _make_private_folders(os.path.dirname(path))
        with suppress(FileExistsError):
            os.mkdir(path, 0o700)


def _keep_within_cap(store: Store, growth: int) -> None:
    if not store.swept:
        store.swept = True
        usage.remove_abandoned(store.root)
    try:
        cap = usage.size_cap()
    except ValueError as error:
        cap = usage.DEFAULT_CAP
        store.warn("size", f"{error}. prelit uses {usage.show_size(cap)}.")
    total = usage.add_usage(store.root, growth)
    if total is None or total > cap:
        from prelit_cache.eviction import make_room

        make_room(os.path.dirname(store.root), cap)
