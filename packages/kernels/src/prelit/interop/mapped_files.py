"""Find what an `mmap.mmap` maps. Python does not say, so each system is asked in its own way."""

from __future__ import annotations

import ctypes
import gc
import mmap
import os
import re
import struct
import sys
from ctypes import c_int, c_uint64, c_void_p
from functools import cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from prelit.runtime.loader import SYSTEM, c_function

_MAPS = "/proc/self/maps"

#: macOS's `proc_regionwithpathinfo`, from <sys/proc_info.h>: the region's inheritance, its offset,
#: the number of its memory object and its address, and then its file's device, inode and path.
_REGION = struct.Struct("<8xI4xQ48xI4xQ8x I4xQ136x1024s")
_PROC_PIDREGIONPATHINFO, _VM_INHERIT_SHARE = 8, 0

#: How CPython's mmap object starts, after its header: the address, the size and the offset.
_OBJECT = struct.Struct("Pn8xq8x")
#: What follows on Windows: the handles of the section and of the file.
_HANDLES, _NO_FILE = struct.Struct("nn"), -1
_OBJECT_NAME_INFORMATION = 1


class File(NamedTuple):
    """A file, or other memory that can be mapped twice."""

    #: Who has numbered it. Two sources may number one device differently.
    source: str
    device: object
    #: 0 if `device` alone identifies it.
    inode: int
    path: str = ""


#: Anonymous memory, which no second mapping can reach.
ANONYMOUS = File("", None, 0)


class Mapping(NamedTuple):
    """The bytes from `address` on are those of `file` from `offset` on."""

    address: int
    #: None if it could be any.
    file: File | None
    offset: int
    #: False if writes stay in this process's copy, and None if they may.
    is_shared: bool | None


_mappings: WeakKeyDictionary[mmap.mmap, Mapping] = WeakKeyDictionary()


def describe(memory: mmap.mmap, memmap: np.memmap[Any, Any] | None) -> Mapping:
    """`memmap` is the array that has made it, if one has."""
    address = np.frombuffer(memory, np.uint8).__array_interface__["data"][0]
    mapping = _mappings.get(memory)
    if mapping is None or mapping.address != address:  # resizing may have moved it
        text = mmap.mmap.__repr__(memory)  # which alone shows these two
        offset, is_copy = int(re.findall(r"offset=(\d+)", text)[0]), "ACCESS_COPY" in text
        # On Unix, `flags=MAP_PRIVATE` makes a copy too, and leaves no trace in the object.
        is_known = is_copy or memmap is not None or SYSTEM == "windows"
        known = Mapping(address, None, offset, not is_copy if is_known else None)
        path = str(getattr(memmap, "filename", None) or "")
        mapping = _mappings[memory] = _identify(memory, known, path)
    return mapping


def _identify(memory: mmap.mmap, known: Mapping, path: str) -> Mapping:
    fields = _fields_of(memory, known)
    if SYSTEM == "windows":
        return known._replace(file=_ask_windows(known.address, fields) or _named(path))
    if fields is not None and _is_anonymous(fields):
        return known._replace(file=ANONYMOUS)
    if answer := _ask_macos(known) if SYSTEM == "macos" else _ask_linux(known):
        return answer
    if known.is_shared is None and _is_shared_memorys(memory):
        known = known._replace(is_shared=True)
    return known if fields is None else known._replace(file=_opened(_descriptor(fields), path))


def _ask_linux(known: Mapping) -> Mapping | None:
    try:
        with open(_MAPS, "rb") as lines:
            for line in lines:
                span, permissions, _, device, inode, *path = line.rstrip(b"\n").split(None, 5)
                low, high = (int(end, 16) for end in span.split(b"-"))
                if low <= known.address < high:
                    name, is_shared = os.fsdecode(b"".join(path)), b"s" in permissions
                    file = File("maps", device, int(inode), name) if int(inode) else ANONYMOUS
                    return known._replace(file=file, is_shared=is_shared)
    except OSError:
        pass
    return None


def _ask_macos(known: Mapping) -> Mapping | None:
    ask = c_function("proc_pidinfo", c_int, c_int, c_int, c_uint64, c_void_p, c_int)
    answer = ctypes.create_string_buffer(_REGION.size)
    question = os.getpid(), _PROC_PIDREGIONPATHINFO, known.address
    if ask(*question, ctypes.addressof(answer), len(answer)) != len(answer):
        return None
    inheritance, offset, number, start, device, inode, path = _REGION.unpack(answer.raw)
    is_shared = inheritance == _VM_INHERIT_SHARE
    if inode:
        file = File("region", device, inode, os.fsdecode(path.partition(b"\0")[0]))
    elif number and is_shared and offset + known.address - start == known.offset:
        # Shared memory has no file here. If it is large it has several objects, and only the first
        # passes the test of the offset.
        file = File("memory object", None, number)
    else:
        return None
    return known._replace(file=file, is_shared=is_shared)


def _ask_windows(address: int, fields: bytes | None) -> File | None:
    if sys.platform != "win32":
        return None
    name, this_process = ctypes.create_unicode_buffer(1 << 15), c_void_p(-1)
    ask = ctypes.WinDLL("kernel32").K32GetMappedFileNameW
    if ask(this_process, c_void_p(address), name, len(name)):
        # It is a path among the system's objects, to a device or else to a drive's letter.
        return _named(rf"\\?\GLOBALROOT{name.value}".replace("GLOBALROOT\\??\\", ""))
    if fields is None:
        return None
    section, file = _HANDLES.unpack_from(fields)
    ask = ctypes.WinDLL("ntdll").NtQueryObject
    question = c_void_p(section), _OBJECT_NAME_INFORMATION
    if file != _NO_FILE or ask(*question, name, ctypes.sizeof(name), None):
        return None
    # The system's name is the same for each way of spelling a `tagname`.
    size, text = struct.unpack_from("HP", name)
    return File("section", ctypes.wstring_at(text, size // 2), 0) if size else ANONYMOUS


def _named(path: str) -> File | None:
    """Only on Windows, where a file that is mapped cannot be replaced."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    # Some file systems give files no numbers.
    device = status.st_dev if status.st_ino else os.path.normcase(os.path.realpath(path))
    return File("stat", device, status.st_ino, path)


def _opened(descriptor: int, path: str) -> File | None:
    try:
        status = os.fstat(descriptor)
    except OSError:
        return None
    return File("stat", status.st_dev, status.st_ino, path) if status.st_ino else None


def _fields_of(memory: mmap.mmap, known: Mapping) -> bytes | None:
    """The object's bytes after `_OBJECT`, or None if it does not start as CPython's does."""
    if sys.implementation.name != "cpython":
        return None
    fields = _bytes_of(memory)
    is_as_expected = _OBJECT.unpack_from(fields) == (known.address, len(memory), known.offset)
    return fields[_OBJECT.size :] if is_as_expected else None


def _bytes_of(memory: mmap.mmap) -> bytes:
    return ctypes.string_at(id(memory), mmap.mmap.__basicsize__)[object.__basicsize__ :]


def _descriptor(fields: bytes) -> int:
    return int.from_bytes(fields[:4], sys.byteorder, signed=True)


def _is_anonymous(fields: bytes) -> bool:
    """A mapping of a file has no descriptor either, if it was made with `trackfd=False`."""
    return _descriptor(fields) == -1 and all(fields[x] for x in _places_of_trackfd())


@cache
def _places_of_trackfd() -> list[int]:
    """The flag has moved between versions of Python, so two mappings show where it is."""
    if sys.version_info < (3, 13):
        return []
    with mmap.mmap(-1, 1) as tracked, mmap.mmap(-1, 1, trackfd=False) as untracked:
        first, second = (_bytes_of(each)[_OBJECT.size :] for each in (tracked, untracked))
    return [place for place in range(len(first)) if first[place] != second[place]]


def _is_shared_memorys(memory: mmap.mmap) -> bool:
    module = sys.modules.get("multiprocessing.shared_memory")
    return module is not None and any(
        issubclass(type(each), module.SharedMemory) and each._mmap is memory
        for each in gc.get_objects()
    )
