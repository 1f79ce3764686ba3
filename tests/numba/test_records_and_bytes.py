"""Structured scalars and bytes as arguments and as results."""

import sys

import numpy as np
import pytest

import prelit
from prelit import numba
from prelit.numba import njit, types

PARTICLE = np.dtype([("mass", "f8"), ("position", "f4", 3), ("name", "S4")])


def move(particle, step):
    particle["mass"] += 1
    particle["position"][:] += step
    return particle["position"], particle


@pytest.mark.parametrize(
    "decorator, refusal", [(njit, numba.TypingError), (prelit.function, ValueError)]
)
def test_a_structured_scalar_is_written_in_place(decorator, refusal):
    compiled, particles = decorator(move), np.zeros(2, PARTICLE)
    particle = particles[1]
    references = sys.getrefcount(particle)
    for _ in range(2):
        position, _ = compiled(particle, 0.5)
    position[0] = 7
    assert particles["mass"].tolist() == [0, 2] and particles["position"][1].tolist() == [7, 1, 1]
    del position, _
    assert sys.getrefcount(particle) == references

    alone = particle.copy()
    assert compiled(alone, 1.0)[0].tolist() == alone["position"].tolist() == [8, 2, 2]
    particles.flags.writeable = False
    with pytest.raises(refusal, match="read-only"):
        compiled(particles[0], 0.5)
    assert not decorator(lambda each: each["position"])(particles[0]).flags.writeable


def test_a_kernel_cannot_write_a_structured_scalar():
    @prelit.kernel
    def weigh(particle):
        particle["mass"] = 1

    with pytest.raises(prelit.CompileError, match="cannot be written"):
        weigh(np.zeros(1, [("mass", "f8")])[0], ndrange=1, backend="cpu")


def test_a_returned_record_is_a_copy_with_attributes():
    particles = np.zeros(2, PARTICLE)
    record, dtype = njit(lambda a: (a[1], a.dtype))(particles)
    record.mass = 3
    assert record["mass"] == 3 and not particles["mass"].any() and dtype == PARTICLE
    assert njit(lambda a: a.dtype)(particles) == PARTICLE


def test_a_signature_takes_a_longer_record_and_a_string_for_its_characters():
    particles = np.ones(1, PARTICLE)
    shorter = numba.from_dtype(np.dtype([("mass", "f8")]))
    assert njit((shorter,))(lambda each: each.mass)(particles[0]) == 1

    @njit((numba.from_dtype(PARTICLE)[:], types.CharSeq(4)))
    def rename(a, name):
        a[0].name = name

    rename(particles, "proton")
    assert particles["name"][0] == b"prot"


def test_bytes_are_not_taken_for_an_array():
    double = njit(lambda x: x + x)
    codes = np.frombuffer(b"ab", np.uint8)
    assert [double(b"ab"), double(np.bytes_(b"c")), double(b"")] == [b"abab", b"cc", b""]
    assert double(codes).tolist() == [194, 196]
    assert njit(lambda x: (x[0], hash(x), x.upper()))(b"ab") == (97, hash(b"ab"), b"AB")
    assert numba.typeof(b"ab") == types.Bytes(types.uint8, 1, "C") != numba.typeof(codes)


def test_frombuffer_copies_bytes_only_if_they_are_not_aligned():
    data, read = bytes(range(9)), njit(lambda x, start: np.frombuffer(x[start:], np.int16, 4))
    for start in (0, 1):
        found = read(data, start)
        assert found.tobytes() == data[start : start + 8] and not found.flags.writeable
        assert np.shares_memory(found, np.frombuffer(data, np.uint8)) == (start == 0)
