"""A damaged or unusable store is a miss, never a wrong entry or an error."""

import errno
import os
import pathlib
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from prelit_cache.store import default_folder
from prelit_cache.store.reader import Store, default_store
from prelit_test_support.systems import make_writable_by_all, posix_only

ENTRY = ("code", b"\x90\xc3", (1, -0.0, None))


@pytest.fixture
def store(tmp_path):
    store = Store(str(tmp_path / "nested" / "cache"))
    store.add_variant("key", "first", ENTRY)
    return store


@pytest.fixture
def file(store):
    (path,) = pathlib.Path(store.folder).rglob("first")
    return path


def test_entries_and_aliases_are_found_by_another_store_object(store):
    store.add_variant("key", "second", "replaced")
    store.add_variant("key", "second", "kept")
    store.write_alias("name", "value")
    again = Store(store.folder)
    assert (list(again.variants("key")), list(again.variants("other"))) == ([ENTRY, "kept"], [])
    assert (again.read_alias("name"), again.read_alias("other")) == ("value", None)


def test_index_spares_the_alias_file(store):
    store.add_to_index("a.py", {"name": "value"})
    again = Store(store.folder)
    assert (again.read_alias("name", "a.py"), again.read_alias("name", "b.py")) == ("value", None)


def test_variant_of_a_known_name_needs_no_listing(store, monkeypatch):
    store.add_variant("key", "second", 2)
    assert list(store.variants("key", but="second")) == [ENTRY]
    monkeypatch.setattr(os, "listdir", pytest.fail)
    assert (store.variant("key", "second"), store.variant("key", "evicted")) == (2, None)


def test_what_an_index_lacks_is_still_found(store):
    store.write_alias("name", "value")
    store.add_to_index("a.py", {"other": "value"})
    assert store.read_alias("name", "a.py") == "value"


@pytest.mark.parametrize("source", [type("Path", (str,), {})("a.py"), "\udcff.py", "<stdin>"])
def test_any_file_name_of_a_code_object_has_an_index(store, source):
    store.add_to_index(source, {"name": "value"})
    assert Store(store.folder).read_alias("name", str(source)) == "value"


def test_index_keeps_the_latest_items_of_all_writers(store, monkeypatch):
    monkeypatch.setattr("prelit_cache.store.reader._INDEX_ITEMS", 3)
    writers = store, Store(store.folder)
    for number, name in enumerate("abcad"):
        writers[number % 2].add_to_index("a.py", {name: str(number)})
    assert [Store(store.folder).read_alias(x, "a.py") for x in "abcd"] == ["3", None, "2", "4"]


def test_every_truncation_and_flipped_byte_is_a_miss_that_a_write_repairs(store, file):
    data = file.read_bytes()
    for n in range(len(data)):
        for damaged in (data[:n], data[:n] + bytes([data[n] ^ 1]) + data[n + 1 :], data + b"\0"):
            file.write_bytes(damaged)
            assert list(store.variants("key")) == []
    store.add_variant("key", "first", ENTRY)
    assert list(store.variants("key")) == [ENTRY]


def test_entry_moved_to_another_key_is_a_miss(store, file):
    file.parent.rename(file.parent.with_name("other"))
    assert list(store.variants("other")) == []


def test_litter_does_not_hide_an_intact_entry(store, file):
    file.with_name(".half-written").write_bytes(b"prelit")
    file.with_name("a-folder").mkdir()
    file.with_name("empty").touch()
    assert list(store.variants("key")) == [ENTRY]


def test_readers_see_whole_entries_while_writers_replace_them(store):
    entries = [bytes([n]) * 100_000 for n in range(4)]
    store.add_variant("key", "first", entries[0])

    def write_and_read(entry):
        store.add_variant("key", "first", entry)
        return list(store.variants("key"))

    with ThreadPoolExecutor(4) as pool:
        seen = list(pool.map(write_and_read, entries * 10))
    assert all(len(found) == 1 and found[0] in entries for found in seen)


def test_reader_waits_for_several_writers_where_they_shut_it_out(store, monkeypatch):
    refusals, open_file = [PermissionError] * 3, os.open

    def refuse_at_first(*arguments):
        if refusals:
            raise refusals.pop()
        return open_file(*arguments)

    monkeypatch.setattr("prelit_cache.store._PAUSES_TO_READ", (0, 0, 0))
    monkeypatch.setattr(os, "open", refuse_at_first)
    assert (list(store.variants("key")), refusals) == ([ENTRY], [])


@posix_only("umask")
def test_files_and_folders_are_private_whatever_the_umask(tmp_path):
    previous = os.umask(0)
    try:
        Store(str(tmp_path / "new" / "cache")).add_variant("key", "first", ENTRY)
    finally:
        os.umask(previous)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.rglob("*")} == {0o600, 0o700}


@pytest.mark.parametrize("part", ["file", "root"])
def test_world_writable_store_is_not_trusted(store, file, part):
    make_writable_by_all(file if part == "file" else file.parents[2])
    with pytest.warns(RuntimeWarning, match="other users can write to .*PRELIT_CACHE_DIR"):
        assert list(store.variants("key")) == []


@pytest.mark.parametrize("part", ["file", "folder"])
def test_entry_is_checked_at_each_read(store, file, part):
    assert list(store.variants("key")) == [ENTRY]
    make_writable_by_all(file if part == "file" else file.parent)
    with pytest.warns(RuntimeWarning, match="other users can write to"):
        assert Store(store.folder).variant("key", "first") is None
    with pytest.warns(RuntimeWarning, match="other users can write to"):
        assert list(store.variants("key")) == []


@pytest.mark.parametrize(
    ("failing", "number"), [("os.open", errno.EROFS), ("os.replace", errno.ENOSPC)]
)
def test_read_only_or_full_disk_warns_once_and_still_serves(
    store, file, monkeypatch, failing, number
):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    # Permissions would not stop root.
    with monkeypatch.context() as patch, pytest.warns(RuntimeWarning) as caught:
        patch.setattr(failing, fail)
        store.add_variant("key", "second", 2)
        store.add_variant("key", "third", 3)
    assert [os.strerror(number) in str(each.message) for each in caught] == [True]
    assert list(store.variants("key")) == [ENTRY]
    assert os.listdir(file.parent) == ["first"]
    assert list(pathlib.Path(store.folder).rglob(".*")) == []


def test_folder_that_is_a_file_warns_and_misses(file):
    store = Store(str(file))
    with pytest.warns(RuntimeWarning, match="cannot cache compiled code in .*first"):
        store.add_variant("key", "first", ENTRY)
    assert list(store.variants("key")) == []


def test_store_without_a_folder_warns_and_misses():
    store = Store(None)
    store.write_alias("name", "value")  # in silence, or the one warning would be spent
    with pytest.warns(RuntimeWarning, match="no home folder"):
        store.add_variant("key", "variant", "value")
    assert (store.read_alias("name"), list(store.variants("key"))) == (None, [])


@posix_only("such paths")
@pytest.mark.parametrize(
    ("platform", "chosen", "xdg", "expected"),
    [
        ("linux", "~/mine", "/xdg", "/home/user/mine"),
        ("linux", "", "/xdg", "/xdg/prelit"),
        ("linux", "", "relative", "/home/user/.cache/prelit"),
        ("darwin", "", "/xdg", "/home/user/Library/Caches/prelit"),
    ],
)
def test_default_folder_follows_the_platform(monkeypatch, platform, chosen, xdg, expected):
    monkeypatch.setattr(sys, "platform", platform)
    monkeypatch.setenv("HOME", "/home/user")
    monkeypatch.setenv("XDG_CACHE_HOME", xdg)
    monkeypatch.setenv("PRELIT_CACHE_DIR", chosen)
    assert default_folder() == default_store().folder == expected
