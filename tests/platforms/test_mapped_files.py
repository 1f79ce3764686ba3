"""Each system tells what a mapping maps in its own way. Where none does, a launch is refused."""

import ctypes
import mmap
import os
import sys
from multiprocessing.shared_memory import SharedMemory
from weakref import WeakKeyDictionary

import numpy as np
import pytest

import prelit
from prelit.interop import mapped_files
from prelit.runtime import loader

PAGE = mmap.ALLOCATIONGRANULARITY
LAST = 2 * PAGE // 8 - 1
windows = pytest.mark.skipif(sys.platform != "win32", reason="it is about Windows")
unix = pytest.mark.skipif(sys.platform == "win32", reason="it is about Unix")
pytestmark = pytest.mark.filterwarnings("error")


@prelit.function
def count_up(a, b):
    for i in range(1, len(a)):
        a[i] = b[i - 1] + 1
    return a[-1]


def answer_as(system, monkeypatch):
    if system != "this system" and sys.platform != "linux":
        pytest.skip("the stand-ins need Linux")
    if system == "macOS":
        from prelit_test_support.as_macos import LibSystem

        monkeypatch.setattr(mapped_files, "SYSTEM", "macos")
        library = LibSystem(loader.c_function)
        monkeypatch.setattr(mapped_files, "c_function", lambda name, *_: getattr(library, name))
    elif system == "macOS that refuses":
        monkeypatch.setattr(mapped_files, "SYSTEM", "macos")
        monkeypatch.setattr(mapped_files, "c_function", lambda *_: lambda *_: 0)
    elif system == "no /proc":
        monkeypatch.setattr(mapped_files, "SYSTEM", "linux")
        monkeypatch.setattr(mapped_files, "_MAPS", "/no/such/file")


ANSWERING, SILENT = ["this system", "macOS"], ["no /proc", "macOS that refuses"]


@pytest.fixture(params=ANSWERING + SILENT)
def answers(request, monkeypatch):
    """Whether the system says what is mapped at an address."""
    monkeypatch.setattr(mapped_files, "_mappings", WeakKeyDictionary())
    answer_as(request.param, monkeypatch)
    return request.param in ANSWERING


@pytest.fixture
def paths(tmp_path):
    for name in "ab":
        (tmp_path / name).write_bytes(bytes(2 * PAGE))
    return tmp_path / "a", tmp_path / "b"


def plain(path, length=0, **options):
    with open(path, "r+b") as file:
        return np.frombuffer(mmap.mmap(file.fileno(), length, **options), np.int64)


def anonymous(**options):
    return np.frombuffer(mmap.mmap(-1, 2 * PAGE, **options), np.int64)


def test_two_plain_mappings_of_a_file_are_one_or_are_refused(answers, paths):
    a, b = plain(paths[0]), plain(paths[0])
    if answers:
        assert count_up(a, b) == LAST
    else:  # either could be a private copy
        with pytest.raises(ValueError, match=r"`a` is written.*views of one mapping"):
            count_up(a, b)


def test_mappings_that_cannot_meet_stay_apart(answers, paths):
    assert count_up(plain(paths[0]), plain(paths[1])) == 1
    assert count_up(anonymous(), anonymous()) == 1
    assert count_up(anonymous(), plain(paths[1])) == 1
    assert count_up(plain(paths[1], PAGE), plain(paths[1], PAGE, offset=PAGE)) == 1


def test_two_memmaps_are_one_even_if_neither_covers_the_other(answers, paths):
    assert count_up(*(np.memmap(paths[0], np.int64, "r+") for _ in range(2))) == LAST
    later, earlier = (np.memmap(paths[1], np.int64, "r+", x, PAGE // 8 + 2) for x in (8, 0))
    count_up(later, earlier)
    assert later[:6].tolist() == [0, 1, 1, 2, 2, 3]


def test_shared_memory_is_one_with_itself_alone(answers):
    first, other = (SharedMemory(create=True, size=800) for _ in range(2))
    second = SharedMemory(first.name)
    try:
        assert count_up(*(np.ndarray(100, np.int64, x.buf) for x in (first, other))) == 1
        assert count_up(*(np.ndarray(100, np.int64, x.buf) for x in (first, second))) == 99
    finally:
        first.unlink()
        other.unlink()


@unix
def test_a_file_that_takes_anothers_name_is_not_that_file(answers, paths):
    old = np.memmap(paths[0], np.int64, "r+")
    os.replace(paths[1], paths[0])
    assert count_up(old, np.memmap(paths[0], np.int64, "r+")) == 1


@unix
def test_a_copy_that_only_its_flags_show_never_writes_to_the_file(answers, paths):
    copy, shared = plain(paths[0], flags=mmap.MAP_PRIVATE), plain(paths[0])
    if answers:
        assert count_up(copy, shared) == 1
    else:
        with pytest.raises(ValueError, match="second mapping"):
            count_up(copy, shared)
    assert not shared.any()


@unix
@pytest.mark.skipif(sys.version_info < (3, 13), reason="`trackfd` is newer")
def test_a_mapping_without_a_descriptor_is_not_taken_for_anonymous(answers, paths):
    a, b = (plain(paths[0], trackfd=False) for _ in range(2))
    if answers:
        assert count_up(a, b) == LAST
    else:
        with pytest.raises(ValueError, match="the system does not say"):
            count_up(a, b)


@pytest.mark.skipif(sys.version_info < (3, 13), reason="`trackfd` is newer")
def test_linux_knows_anonymous_memory_however_it_was_made():
    if loader.SYSTEM != "linux":
        pytest.skip("it is about Linux")
    for flags in mmap.MAP_PRIVATE, mmap.MAP_SHARED:
        a, b = (anonymous(flags=flags, trackfd=False) for _ in range(2))
        assert count_up(a, b) == 1


def test_a_mapping_that_nothing_identifies_may_be_read_but_not_written(monkeypatch, paths):
    monkeypatch.setattr(mapped_files, "_identify", lambda memory, known, path: known)
    a, b = plain(paths[0]), plain(paths[0])
    assert prelit.function(lambda a, b: a[0] + b[0])(a, b) == 0
    assert count_up(a[:8], b[8:16]) == 1
    assert count_up(a, a[:]) == LAST
    with pytest.raises(ValueError, match="`a` is written, and the system does not say"):
        count_up(a, b)
    prelit.algorithms.map(lambda x: x, b[:-1], out=a[1:])  # which copies what it may overwrite
    assert a.tolist() == [0, *range(LAST)]


def test_answers_of_two_sources_about_one_file_do_not_make_it_two(monkeypatch, paths):
    a, b = (np.memmap(paths[0], np.int64, "r+") for _ in range(2))
    mapped_files.describe(a.base, a)
    answer_as("no /proc", monkeypatch)
    with pytest.raises(ValueError, match="the system does not say"):
        count_up(a, b)


@windows
def test_a_tagname_makes_two_mappings_one_however_it_is_spelled():
    name = f"prelit-{os.getpid()}"
    first = anonymous(tagname=name)
    assert count_up(first, anonymous(tagname=f"{name}-other")) == 1
    assert count_up(first, anonymous()) == 1
    for spelling in name, f"Local\\{name}":
        first[:] = 0
        assert count_up(first, anonymous(tagname=spelling)) == LAST


@windows
def test_a_tagname_may_lead_to_a_file(paths):
    name = f"prelit-{os.getpid()}-file"
    tagged = plain(paths[0], tagname=name)
    assert count_up(plain(paths[0]), anonymous(tagname=name)) == tagged[-1] == LAST


@unix
def test_macos_record_of_a_region_has_the_size_of_its_declaration():
    from prelit_test_support import as_macos

    assert mapped_files._REGION.size == ctypes.sizeof(as_macos._RegionWithPath) == 1272
