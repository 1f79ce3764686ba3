"""Metal's library files."""

import random
import struct

import pytest

from prelit_compiler.targets.gpu.air.metallib import write_metallib
from prelit_test_support.gpus.metallib_reader import MetallibError, read_metallib


def random_kernels(rng):
    return {
        "".join(rng.choices("kernel_é0", k=rng.randrange(1, 40))): rng.randbytes(
            4 * rng.randrange(99)
        )
        for _ in range(rng.randrange(1, 5))
    }


def kernels_in(data):
    return {entry.name: entry.bitcode for entry in read_metallib(data).functions}


@pytest.mark.parametrize("seed", range(20))
def test_kernels_come_back_as_they_went_in(seed):
    kernels = random_kernels(random.Random(seed))
    assert kernels_in(write_metallib(kernels)) == kernels


def test_the_header_and_the_tags_are_those_of_macos_14():
    data = write_metallib({"foo": b"BC\xc0\xde"})
    assert data[:16].hex(" ", 4) == "4d544c42 01800200 07000081 0e000000"
    # The file's size, and then the offset and size of each section.
    assert struct.unpack_from("<9Q", data, 16) == (287, 88, 121, 239, 8, 247, 8, 255, 32)
    library = read_metallib(data)
    assert (library.file_version, library.macos_version) == ((1, 2, 7), (14, 0, 0))
    tags = library.functions[0].tags
    assert list(tags) == [b"NAME", b"TYPE", b"HASH", b"OFFT", b"VERS", b"MDSZ"]
    assert (tags[b"TYPE"], tags[b"VERS"].hex()) == (b"\2", "0200060003000100")
    assert data[255:279].hex(" ", 4) == "dec0170b 00000000 14000000 04000000 ffffffff 4243c0de"


@pytest.mark.parametrize("seed", range(4))
def test_damage_is_refused_or_leaves_the_code_whole(seed):
    kernels = random_kernels(random.Random(seed))
    data, refused = write_metallib(kernels), 0
    for position in range(len(data)):
        with pytest.raises(MetallibError, match="not a sound metallib"):
            read_metallib(data[:position])
        damaged = bytearray(data)
        damaged[position] ^= 1 << (position + seed) % 8
        try:
            functions = read_metallib(bytes(damaged)).functions
        except MetallibError:
            refused += 1
        else:  # no hash covers names, versions or the identifier
            assert [entry.bitcode for entry in functions] == list(kernels.values())
    assert refused > len(data) * 0.6


def test_the_fault_is_named():
    data = write_metallib({"foo": bytes(8)})
    for damaged, message in [
        (b"\x7fELF" + data[4:], "does not start with MTLB"),
        (data + b"\0", "it has 288 bytes, but its header says 287"),
        (data.replace(b"HASH", b"HUSH"), "a function has no HASH tag"),
        (data[:-1] + b"\1", "the code of 'foo' does not match its hash"),
    ]:
        with pytest.raises(MetallibError, match=message):
            read_metallib(damaged)
