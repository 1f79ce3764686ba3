"""Open the store's files and folders, and refuse those that another user could have written."""

from __future__ import annotations

import os
import stat
from time import time_ns
from typing import TYPE_CHECKING, Any

from prelit_cache.digest import unseal
from prelit_cache.store import MAGIC

if TYPE_CHECKING:
    pass

# In a file's place, a link is not followed and a named pipe is not waited for.
_OPEN_FLAGS = os.O_NOFOLLOW | os.O_NONBLOCK


class UntrustedError(OSError):
    """Entries are machine code, so whoever could have written one must be trusted."""


def read_file(root: str, name: str) -> Any:
    """Return a file's data, or None if it is damaged."""
    path = f"{root}/{name}"
    descriptor = open_private(path, os.O_RDONLY)
    try:
        status = os.fstat(descriptor)
        _check_private(path, status)
        data = os.read(descriptor, status.st_size)
    finally:
        os.close(descriptor)
    return unseal(os.fsencode(name), data[len(MAGIC) :]) if data.startswith(MAGIC) else None


def check_folder(path: str, follow_link: bool) -> None:
    """Raise OSError unless this is a folder that the store may use."""
    status = os.stat(path, follow_symlinks=follow_link)
    if stat.S_ISLNK(status.st_mode):
        raise UntrustedError(None, "it is a symbolic link", path)
    if not stat.S_ISDIR(status.st_mode):
        raise NotADirectoryError(None, "it is not a folder", path)
    _check_private(path, status)


def _check_private(path: str, status: os.stat_result) -> None:
    if status.st_mode & stat.S_IWOTH:
        raise UntrustedError(None, "other users can write to it", path)
    if status.st_uid and status.st_uid != os.geteuid():
        raise UntrustedError(None, "another user owns it", path)


def open_private(path: str, flags: int) -> int:
    return os.open(path, flags | _OPEN_FLAGS, 0o600)


def touch(path: str) -> None:
    # The file system's own clock ticks too slowly to order one process's uses.
    now = time_ns()
    os.utime(path, ns=(now, now))
