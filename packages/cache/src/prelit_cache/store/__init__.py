"""The disk store: one checksummed file per entry, published by renaming.

    root       = FOLDER/store-VERSION/
    entry      = root entries/KEY/VARIANT
    alias      = root aliases/DIGEST
    index      = root aliases/DIGEST           of a source file's path
    provenance = root aliases/DIGEST           of that path and a compiler's name
    object     = root objects/DIGEST
    note       = root notes/DIGEST
    temporary  = root temporary/.RANDOM        a file that is being written
    usage      = root usage                    its length is the store's size in blocks
    file       = "prelit" version:u16le checksum:16 payload
    payload    = plain data in marshal's format 4; an index's is {DIGEST: fingerprint}

The checksum is BLAKE2b of the file's name within the root and its payload. A file that fails
any check is a miss. No failure here ever stops a launch.

An index repeats the aliases of one source file's kernels, and a provenance names their latest
entries. They spare each kernel a file and a listing, and nothing depends on their being whole.

This module holds what `reader` and `writer` share: the layout, and which files may be trusted.
"""

from __future__ import annotations

import os
import stat
import sys
from time import sleep, time_ns
from typing import Any

from prelit_cache.digest import unseal

VERSION = 1
MAGIC = b"prelit" + VERSION.to_bytes(2, "little")
ROOT, TEMPORARY, USAGE = f"store-{VERSION}", "temporary", "usage"

if sys.platform == "win32":
    _OPEN_FLAGS = os.O_BINARY
else:  # in a file's place, a link is not followed and a named pipe is not waited for
    _OPEN_FLAGS = os.O_NOFOLLOW | os.O_NONBLOCK
#: Windows' paths end at 259 characters, unless they are in their extended form.
_LONGEST_PLAIN_FOLDER = 160
#: Windows refuses readers while a writer renames the file, and several writers may follow closely.
_PAUSES_TO_READ = (0.001, 0.004, 0.015, 0.06) if os.name == "nt" else ()
#: The tag of a junction, which is Windows' other kind of link to a folder.
_JUNCTION = 0xA0000003


class UntrustedError(OSError):
    """Entries are machine code, so whoever could have written one must be trusted."""


def default_folder() -> str | None:
    """Return PRELIT_CACHE_DIR, else prelit's place in the platform's cache folder."""
    chosen = os.path.expanduser(os.environ.get("PRELIT_CACHE_DIR", ""))
    if chosen.startswith("~"):  # there is no such home folder
        return None
    if chosen:
        try:
            return _with_room(os.path.abspath(chosen))
        except OSError:  # the working directory is gone, as the first write will report
            return chosen
    if sys.platform == "darwin":
        bases = [os.path.expanduser("~/Library/Caches")]
    elif sys.platform == "win32":
        bases = [os.environ.get("LOCALAPPDATA", ""), os.path.expanduser(r"~\AppData\Local")]
    else:
        bases = [os.environ.get("XDG_CACHE_HOME", ""), os.path.expanduser("~/.cache")]
    folders = (os.path.join(base, "prelit") for base in bases if os.path.isabs(base))
    return next(map(_with_room, folders), None)


def _with_room(folder: str) -> str:
    """Spell an absolute path so that the store's longest names fit below it."""
    if os.name != "nt" or len(folder) <= _LONGEST_PLAIN_FOLDER or folder.startswith("\\\\?"):
        return folder
    folder = os.path.normpath(folder)
    return rf"\\?\UNC{folder[1:]}" if folder.startswith("\\") else rf"\\?\{folder}"


def path_in(root: str, name: str) -> str:
    """A name has "/" between its parts, which Windows' extended paths do not take."""
    return f"{root}{os.sep}{name.replace('/', os.sep)}"


def folders_down_to(cache_folder: str | None, inner: str) -> list[str]:
    """List the cache folder, the store's root, and each folder from there to `inner`."""
    if cache_folder is None:
        raise OSError("there is no home folder")
    paths = [cache_folder, os.path.join(cache_folder, ROOT)]
    for part in inner.split("/"):
        paths.append(path_in(paths[-1], part))
    return paths


def read_file(root: str, name: str) -> Any:
    """Return a file's data, or None if it is damaged."""
    path = path_in(root, name)
    descriptor = _open_to_read(path)
    try:
        status = os.fstat(descriptor)
        _check_private(path, status)
        data = os.read(descriptor, status.st_size)
    finally:
        os.close(descriptor)
    return unseal(os.fsencode(name), data[len(MAGIC) :]) if data.startswith(MAGIC) else None


def _open_to_read(path: str) -> int:
    for pause in _PAUSES_TO_READ:
        try:
            return open_private(path, os.O_RDONLY)
        except PermissionError:
            sleep(pause)
    return open_private(path, os.O_RDONLY)


def check_folder(path: str, follow_link: bool) -> None:
    """Raise OSError unless this is a folder that the store may use."""
    status = os.stat(path, follow_symlinks=follow_link)
    if stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION:
        raise UntrustedError(None, "it is a symbolic link", path)
    if not stat.S_ISDIR(status.st_mode):
        raise NotADirectoryError(None, "it is not a folder", path)
    _check_private(path, status)


def _check_private(path: str, status: os.stat_result) -> None:
    is_open, is_foreign = exposure_of(path, status)
    if is_open:
        raise UntrustedError(None, "other users can write to it", path)
    if is_foreign:
        raise UntrustedError(None, "another user owns it", path)


def exposure_of(path: str, status: os.stat_result) -> tuple[bool, bool]:
    """Whether every user may write to it, and whether another user owns it."""
    if sys.platform == "win32":
        from prelit_cache.store import windows

        return windows.exposure_of(path)
    return bool(status.st_mode & stat.S_IWOTH), status.st_uid not in (0, os.geteuid())


def open_private(path: str, flags: int) -> int:
    if os.name == "nt" and os.path.islink(path):
        raise OSError(None, "it is a symbolic link", path)
    return os.open(path, flags | _OPEN_FLAGS, 0o600)


def touch(path: str) -> None:
    # The file system's own clock ticks too slowly to order one process's uses.
    now = time_ns()
    os.utime(path, ns=(now, now))
