"""List a folder on Windows, with the time at which each file last changed in any way.

`os.stat` gives a file's creation there in place of that time. A folder's own entries have the
time, but cannot be trusted: that of a symbolic link describes the link, and NTFS updates only the
one hard link through which a file was changed. So each file that is asked about is opened.
"""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Iterator, Mapping
from ctypes import c_int64, c_void_p

assert sys.platform == "win32"

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateFileW.restype = c_void_p

_READ_ATTRIBUTES, _SHARE_ALL, _OPEN_EXISTING, _MAY_BE_A_FOLDER = 0x80, 0x7, 3, 0x02000000
_NO_HANDLE = c_void_p(-1).value
#: Whoever may list a folder may read its files' attributes, so a refusal means the same.
_ACCESS_DENIED, _DELETE_PENDING = 5, 303
#: FILE_BASIC_INFO: the times of the creation, and of the last access, write and change; and flags.
_BASIC_INFO, _BasicInfo = 0, c_int64 * 5
#: Times count steps of 100 ns from the year 1601. This is the start of 1970.
_EPOCH = 116_444_736_000_000_000

#: A file's size, and its modification and change times in nanoseconds.
Status = tuple[int, int, int]


class _Files(Mapping[str, Status]):
    def __init__(self, folder: str) -> None:
        self._folder, self._names = folder, dict.fromkeys(os.listdir(folder))

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> Status:
        if name not in self._names:
            raise KeyError(name)
        return _status(f"{self._folder}{os.sep}{name}")


def files_in(folder: str) -> Mapping[str, Status]:
    """The status of each file by its name. Links are followed."""
    if not os.path.isdir(folder):  # raise as other systems do, also for a path into a file
        parent, name = os.path.split(folder)
        if name and not os.path.exists(folder):
            files_in(parent or os.curdir)
            raise FileNotFoundError(folder)
        raise NotADirectoryError(folder)
    return _Files(folder)


def _status(path: str) -> Status:
    options = _READ_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, _MAY_BE_A_FOLDER, None
    handle = c_void_p(_kernel.CreateFileW(path, *options))
    if handle.value == _NO_HANDLE:
        error = ctypes.get_last_error()
        if error in (_ACCESS_DENIED, _DELETE_PENDING):
            raise FileNotFoundError(path)
        raise ctypes.WinError(error)
    times, size = _BasicInfo(), c_int64()
    try:
        if not (
            _kernel.GetFileInformationByHandleEx(handle, _BASIC_INFO, times, ctypes.sizeof(times))
            and _kernel.GetFileSizeEx(handle, ctypes.byref(size))
        ):
            raise ctypes.WinError(ctypes.get_last_error())
    finally:
        _kernel.CloseHandle(handle)
    _, _, written, changed, _ = times
    return size.value, _nanoseconds(written), _nanoseconds(changed or written)  # FAT has no change


def _nanoseconds(time: int) -> int:
    return (time - _EPOCH) * 100
