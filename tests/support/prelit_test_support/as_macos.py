"""Have prelit take macOS's path on Linux: its code generation, and its calls of the system.

Stand-ins for those calls keep to Apple's constants and documented rules, and then ask Linux. They
say nothing of Apple's mathematical library, its code signing or its kernel.
"""

import ctypes
import os
import plistlib
import sys
from ctypes import c_char, c_int, c_int64, c_long, c_size_t, c_uint16, c_uint32, c_uint64, c_void_p
from importlib.machinery import PathFinder

_PRIVATE, _JIT, _ANONYMOUS = 0x2, 0x800, 0x1000
_LINUX_PRIVATE_ANONYMOUS = 0x22
_WRITE, _EXECUTE = 2, 4
_STATUS, _ENTITLEMENTS, _VALID, _HARDENED = 0, 7, 0x1, 0x10000
_FOR_ORDINARY_PAGES = "allow-unsigned-executable-memory", "disable-executable-page-protection"
_FAILED = c_void_p(-1).value
_REGION_WITH_PATH, _INHERIT_SHARE, _INHERIT_COPY = 8, 0, 1


def _structure(*rows):
    """Each row is a C type and the names of its fields. ctypes lays them out as C would."""
    fields = [(name, kind) for kind, names in rows for name in names.split()]
    return type("Structure", (ctypes.Structure,), {"_fields_": fields})


_Region = _structure(
    (c_uint32, "protection max_protection inheritance flags"),
    (c_uint64, "offset"),
    (c_uint32, "behavior wired tag resident now_private swapped dirtied references shadow_depth"),
    (c_uint32, "share_mode private_resident shared_resident obj_id depth"),
    (c_uint64, "address size"),
)
_Status = _structure(
    (c_uint32, "dev"),
    (c_uint16, "mode nlink"),
    (c_uint64, "ino"),
    (c_uint32, "uid gid"),
    (c_int64 * 2, "atime mtime ctime birthtime"),
    (c_int64, "size blocks"),
    (c_uint32, "blksize flags gen rdev"),
    (c_int64 * 2, "spare"),
)
_RegionWithPath = _structure(
    (_Region, "region"),
    (_Status, "status"),
    (c_int, "type pad"),
    (c_int * 2, "fsid"),
    (c_char * 1024, "path"),
)


class LibSystem:
    """With `entitlements`, the process is under the Hardened Runtime and has only those."""

    def __init__(self, linux, entitlements=None):
        self._linux = linux
        self._entitlements = entitlements
        self._region = None
        #: The address and the size of each range that has been flushed.
        self.flushed = []

    def _allows(self, entitlement):
        return self._entitlements is None or entitlement in self._entitlements

    def mmap(self, address, size, protection, flags, file, offset):
        assert flags & ~_JIT == _PRIVATE | _ANONYMOUS
        if flags & _JIT and (self._region or not self._allows("allow-jit")):
            return _FAILED
        assert flags & _JIT or not protection & _EXECUTE
        function = self._linux("mmap", c_void_p, c_void_p, c_size_t, c_int, c_int, c_int, c_long)
        start = function(address, size, protection, _LINUX_PRIVATE_ANONYMOUS, file, offset)
        if flags & _JIT:
            self._region = start, size
            if os.uname().machine == "aarch64":
                self.pthread_jit_write_protect_np(1)
        return start

    def mprotect(self, start, size, protection):
        assert start % os.sysconf("SC_PAGE_SIZE") == 0
        if not any(map(self._allows, _FOR_ORDINARY_PAGES)):
            protection &= ~_EXECUTE  # the call succeeds, and the process dies in the page
        return self._protect(start, size, protection)

    def csops(self, process, question, answer, size):
        assert process == os.getpid() and question in (_STATUS, _ENTITLEMENTS)
        if question == _STATUS:
            data = bytes(c_uint32(_VALID | (0 if self._entitlements is None else _HARDENED)))
        else:
            names = "allow-jit", *_FOR_ORDINARY_PAGES
            xml = plistlib.dumps({f"com.apple.security.cs.{x}": self._allows(x) for x in names})
            data = b"\xfa\xde\x71\x71" + (len(xml) + 8).to_bytes(4, "big") + xml
        assert len(data) <= size
        ctypes.memmove(answer, data, len(data))
        return 0

    def proc_pidinfo(self, process, flavor, address, answer, size):
        """It gives the region at or after the address, and returns 0 if it fails."""
        assert process == os.getpid() and flavor == _REGION_WITH_PATH
        with open("/proc/self/maps", "rb") as lines:
            rows = [line.rstrip(b"\n").split(None, 5) for line in lines]
        for span, permissions, offset, device, inode, *rest in rows:
            low, high = (int(end, 16) for end in span.split(b"-"))
            if address < high and size >= ctypes.sizeof(_RegionWithPath):
                found, path = _RegionWithPath(), b"".join(rest)
                region, status = found.region, found.status
                region.inheritance = _INHERIT_SHARE if b"s" in permissions else _INHERIT_COPY
                region.address, region.size, region.offset = low, high - low, int(offset, 16)
                region.obj_id = int(inode)
                if not path.startswith((b"/dev/shm/", b"/dev/zero")):  # which are no files there
                    status.dev, status.ino = int(device.replace(b":", b""), 16), int(inode)
                    found.path = path
                ctypes.memmove(answer, bytes(found), ctypes.sizeof(found))
                return ctypes.sizeof(found)
        return 0

    def pthread_jit_write_protect_np(self, is_protected):
        self._protect(*self._region, 1 | (_EXECUTE if is_protected else _WRITE))

    def _protect(self, *arguments):
        return self._linux("mprotect", c_int, c_void_p, c_size_t, c_int)(*arguments)

    def sys_icache_invalidate(self, start, size):
        self.flushed.append((start, size))
        ctypes.CDLL("libgcc_s.so.1")["__clear_cache"](c_void_p(start), c_void_p(start + size))

    def pthread_get_stackaddr_np(self, thread):
        return sum(self._stack(thread))

    def pthread_get_stacksize_np(self, thread):
        return self._stack(thread)[1]

    def _stack(self, thread):
        attributes, bottom, size = ctypes.create_string_buffer(128), c_size_t(), c_size_t()
        if self._linux("pthread_getattr_np", c_int, c_void_p, c_void_p)(thread, attributes):
            # With large pages, qemu does not list the first thread's stack. It has 8 MiB.
            return c_size_t.in_dll(ctypes.pythonapi, "__libc_stack_end").value - (7 << 20), 7 << 20
        get_stack = self._linux("pthread_attr_getstack", c_int, c_void_p, c_void_p, c_void_p)
        get_stack(attributes, ctypes.byref(bottom), ctypes.byref(size))
        return bottom.value, size.value


class _Finder:
    """Changes the loader as soon as it has run, before any module takes names from it."""

    def __init__(self, entitlements):
        self._entitlements = entitlements

    def find_spec(self, name, path, target=None):
        if name != "prelit.runtime.loader":
            return None
        spec = PathFinder.find_spec(name, path)
        run_module = spec.loader.exec_module
        spec.loader.exec_module = lambda module: (run_module(module), self._change(module))
        return spec

    def _change(self, loader):
        linux = loader.c_function
        loader.library = library = LibSystem(linux, self._entitlements)
        loader.c_function = lambda name, *types: getattr(library, name, None) or linux(name, *types)
        loader.SYSTEM = "macos"
        loader._MACHINES["macos", "aarch64"] = loader._MACHINES["macos", "arm64"]


def install(entitlements=None):
    """Call it before prelit is imported."""
    sys.meta_path.insert(0, _Finder(entitlements))
