"""The disk store: one checksummed file per entry, published by renaming.

    root      = FOLDER/store-VERSION/
    entry     = root entries/KEY/VARIANT
    alias     = root aliases/DIGEST
    index     = root aliases/DIGEST           of a source file's path
    note      = root notes/DIGEST
    temporary = root temporary/.RANDOM        a file that is being written
    usage     = root usage                    its length is the store's size in blocks
    file      = "prelit" version:u16le checksum:16 payload
    payload   = plain data in marshal's format 4; an index's is {DIGEST: fingerprint, KEY: VARIANT}

The checksum is BLAKE2b of the file's name within the root and its payload. A file that fails
any check is a miss. No failure here ever stops a launch.

An index repeats the aliases of one source file's kernels, and names the latest variant under each
of their keys. It spares each kernel a file and a listing, and nothing depends on its being whole.

This module holds the layout. `reader` is all that a warm start needs, and it hands writes to
`writer`.
"""

from __future__ import annotations

import os
import sys

VERSION = 1
MAGIC = b"prelit" + VERSION.to_bytes(2, "little")
ROOT, TEMPORARY, USAGE = f"store-{VERSION}", "temporary", "usage"


def default_folder() -> str | None:
    """Return PRELIT_CACHE_DIR, else prelit's place in the platform's cache folder."""
    chosen = os.path.expanduser(os.environ.get("PRELIT_CACHE_DIR", ""))
    if chosen.startswith("~"):  # there is no such home folder
        return None
    if chosen:
        try:
            return os.path.abspath(chosen)
        except OSError:  # the working directory is gone, as the first write will report
            return chosen
    if sys.platform == "darwin":
        bases = [os.path.expanduser("~/Library/Caches")]
    else:
        bases = [os.environ.get("XDG_CACHE_HOME", ""), os.path.expanduser("~/.cache")]
    return next((os.path.join(base, "prelit") for base in bases if os.path.isabs(base)), None)


def folders_down_to(cache_folder: str | None, inner: str) -> list[str]:
    """List the cache folder, the store's root, and each folder from there to `inner`."""
    if cache_folder is None:
        raise OSError("there is no home folder")
    paths = [cache_folder, os.path.join(cache_folder, ROOT)]
    for part in inner.split("/"):
        paths.append(f"{paths[-1]}/{part}")
    return paths
