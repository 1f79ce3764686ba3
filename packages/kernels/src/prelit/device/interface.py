"""All that a GPU back-end supplies: a `Device` for each that its driver finds.

Addresses are plain ints, on the host as on the device. A device runs its work in order. The shared
code calls `open` first, makes one call at a time (from any thread), frees only what
no unfinished work uses, and makes no call after a fork.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

Triple = tuple[int, int, int]

#: Start a launch: (the argument block's address on the host, the number of groups, their size,
#: the bytes of local memory). Axes come fastest first. The block may change once this returns.
Submit = Callable[[int, Triple, Triple, int], object]
#: A C function's address and up to 9 arguments: words, or bytes to pass by address. It returns an
#: int that is 0 on success.
DriverCall = tuple[int | bytes, ...]


class DriverError(RuntimeError):
    """A call into a driver failed. Raise MemoryError in its place if memory ran out."""

    __module__ = "prelit"


class Program(ABC):
    """A kernel that the driver has built. Its entry is named "kernel"."""

    #: The most work-items in one of its groups.
    group_limit: int

    @abstractmethod
    def binary(self) -> bytes:
        """The driver's own form, for `Device.restore`; empty if it has none."""

    @abstractmethod
    def submitter(self, block_bytes: int, has_local_memory: bool) -> Submit:
        """Return what launches it. The entry takes the block by value, and then any local memory.

        Every launch calls the result, so it should do no more than call the driver.
        """

    def calls(
        self, block: int, block_bytes: int, counts: Triple, sizes: Triple, local_bytes: int
    ) -> Sequence[DriverCall]:
        """Optionally, up to 4 calls that do what `Submit` would, for native code to repeat.

        They run with the GIL, so they must not block, and while any call but a `Submit` may be
        running in another thread.
        """
        return ()


class Device(ABC):
    """Making one only asks the driver about it."""

    name: str
    #: Why prelit cannot use it, as in "takes no SPIR-V". If set, only `name` need be too.
    problem: str | None = None
    #: All that decides whether a stored `Program.binary` fits, such as the driver's version.
    identity: tuple[str, ...]
    #: The targets whose code it runs, best first. The first is compiled for.
    targets: Sequence[str]
    #: The optional features of `Backend.capabilities` that it lacks.
    lacks: frozenset[str] = frozenset()
    #: The most work-items in a group, in all and on its two fastest axes.
    group_limit: int
    group_axis_limits: tuple[int, int]
    #: The most groups on each axis of one launch. Larger ranges are launched in parts.
    group_count_limits: Triple
    local_bytes: int

    @abstractmethod
    def open(self) -> None:
        """Make the context and the queue."""

    @abstractmethod
    def allocate(self, size: int) -> int:
        """Return memory that any kernel may reach by its address, aligned to 16 bytes at least."""

    @abstractmethod
    def free(self, address: int) -> None:
        """Release what `allocate` returned."""

    @abstractmethod
    def upload(self, address: int, host_address: int, size: int) -> None:
        """Queue a copy. The host's memory stays as it is until the next `wait`."""

    @abstractmethod
    def download(self, host_address: int, address: int, size: int) -> None:
        """Queue a copy. The host's memory is not read until the next `wait`."""

    @abstractmethod
    def copy(self, address: int, source: int, size: int) -> None:
        """Queue a copy between two ranges of the device that do not overlap."""

    @abstractmethod
    def clear(self, address: int, size: int) -> None:
        """Queue a fill with zeros."""

    @abstractmethod
    def wait(self) -> None:
        """Return when all queued work is done. Release the GIL meanwhile."""

    @abstractmethod
    def build(self, code: bytes) -> Program:
        """Build the target's portable code, or raise DriverError with the driver's log."""

    @abstractmethod
    def restore(self, binary: bytes) -> Program | None:
        """Load a `Program.binary`, or return None if the driver refuses it."""
