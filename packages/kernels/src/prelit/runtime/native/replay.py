"""The launcher's side of `prelit.device.replay`."""

from __future__ import annotations

from prelit.runtime import structs as s
from prelit.runtime.native.words import Word, WordFunction
from prelit_abi import WORD


def submit(code: WordFunction, replay: Word, buffer: Word, worker: Word) -> None:
    """Repeat the driver calls of a device's last launch if they still serve, else ask Python."""
    in_python, done = code.builder.new_block("in_python"), code.builder.new_block("done")
    code.require(replay != 0, in_python)
    code.require(replay[s.REPLAY_GATE][0] == replay[s.REPLAY_EPOCH], in_python)
    last = replay[s.REPLAY_BUFFER]
    with code.count(0, replay[s.REPLAY_BUFFER_WORDS]) as word:
        is_data = word >= replay[s.REPLAY_GEOMETRY_WORDS]
        code.require(is_data | (last[word] == buffer[word]), in_python)
        last[word] = buffer[word]
    with code.count(0, replay[s.REPLAY_COUNT]) as number:
        call = replay + (number * s.CALL_WORDS + s.REPLAY_CALLS) * WORD
        status = code.call(*(call[word] for word in range(s.CALL_WORDS))).low_half()
        replay[s.REPLAY_STATUS] = status
        code.require(status == 0, in_python)
    code.builder.jump(done)
    code.builder.start(in_python)
    code.call("report", worker, s.SUBMIT, buffer)
    code.builder.enter(done)
