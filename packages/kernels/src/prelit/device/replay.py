"""Let the launcher repeat a launch's driver calls itself, without entering Python.

It does so, holding the GIL, while the range and the groups stay the same and the queue's gate holds
the epoch that the calls were last made in. Python closes the gate before it submits or waits.
"""

from __future__ import annotations

import ctypes
from collections.abc import Sequence

from prelit.device.interface import DriverCall, DriverError
from prelit.runtime import structs as s
from prelit_abi import WORD
from prelit_abi.device_layout import HEADER_WORDS


class Replay:
    def __init__(self, gate: ctypes.c_int64, block_words: int, geometry_words: int) -> None:
        self.geometry: bytes | None = None
        self._block = (ctypes.c_int64 * block_words)()
        self._calls: Sequence[DriverCall] = ()
        self._record = record = (ctypes.c_int64 * s.REPLAY_WORDS)()
        self.address, self.block_address = ctypes.addressof(record), ctypes.addressof(self._block)
        record[s.REPLAY_GATE], record[s.REPLAY_EPOCH] = ctypes.addressof(gate), -1
        record[s.REPLAY_BUFFER] = self.block_address + HEADER_WORDS * WORD
        record[s.REPLAY_BUFFER_WORDS] = block_words - HEADER_WORDS
        record[s.REPLAY_GEOMETRY_WORDS] = geometry_words

    def learn(self, geometry: bytes, block_address: int, calls: Sequence[DriverCall]) -> None:
        """`calls` launch a copy of this block from `self.block_address`."""
        self._record[s.REPLAY_EPOCH], self.geometry = -1, None  # and so it stays after Ctrl-C
        ctypes.memmove(self._block, block_address, ctypes.sizeof(self._block))
        self._calls, self._record[s.REPLAY_COUNT] = calls, len(calls)  # they own the bytes
        for number, call in enumerate(calls):
            start = s.REPLAY_CALLS + number * s.CALL_WORDS
            self._record[start : start + len(call)] = [
                id(word) + s.BYTES_DATA if isinstance(word, bytes) else word for word in call
            ]
        self.geometry = geometry

    def allow(self, epoch: int) -> None:
        self._record[s.REPLAY_EPOCH] = epoch if self._calls and self.geometry else -1

    def check(self) -> None:
        """The launcher hands a launch back to Python if one of its calls failed."""
        if status := self._record[s.REPLAY_STATUS]:
            self._record[s.REPLAY_STATUS], self._record[s.REPLAY_EPOCH] = 0, -1
            raise DriverError(f"the driver refused a launch with the status {status}")
