"""The size cap, and what else a write looks after."""

import os
import warnings

import pytest

from prelit_cache.digest import digest
from prelit_cache.store import eviction
from prelit_cache.store.inventory import Inventory, total_size
from prelit_cache.store.reader import Store
from prelit_cache.store.usage import BLOCK, DEFAULT_CAP, size_cap

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")

# A small entry takes two blocks, so the cap holds 20, and an eviction leaves 16.
CAP = 40 * BLOCK


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("PRELIT_CACHE_SIZE", str(CAP))
    return Store(str(tmp_path / "cache"))


@pytest.fixture
def root(tmp_path):
    return tmp_path / "cache" / "store-1"


@pytest.fixture
def scans(monkeypatch):
    seen = []
    monkeypatch.setattr(eviction, "Inventory", lambda x: seen.append(x) or Inventory(x))
    return seen


def add(store, *numbers):
    for number in numbers:
        store.add_variant(digest(number), digest("variant"), number)


def use(store, number):
    return next(store.variants(digest(number)), None)


def stored(store):
    return [number for number in range(200) if list(store.variants(digest(number)))]


def test_least_recently_used_entries_go_first(store, root):
    add(store, *range(20))
    assert [use(store, 0), use(store, 3)] == [0, 3]
    add(store, 20)
    assert stored(store) == [0, 3, *range(7, 21)]
    assert len(os.listdir(root / "entries")) == 16


def test_variant_that_is_passed_over_does_not_count_as_used(store):
    for name in "abc":
        store.add_variant("key", name, name)
    add(store, *range(17))
    for entry in store.variants("key"):
        if entry == "b":
            break
    add(store, 17)
    assert list(store.variants("key")) == ["b"]


def test_cap_holds_across_writers_that_seldom_scan(store, scans):
    for number in range(100):
        add(Store(store.folder), number)
        assert total_size(Inventory(store.folder).files) <= CAP
        assert len(scans) == max(0, (number - 15) // 5)
    assert stored(store) == list(range(80, 100))


def test_rewriting_a_file_evicts_nothing(store):
    add(store, 0)
    for number in range(100):
        store.write_note(digest("note"), number)
    assert stored(store) == [0]


def test_store_that_just_fits_loses_nothing_to_its_index_being_rewritten(store, scans):
    for number in range(19):
        add(store, number)
        store.add_to_index("a.py", {digest(number): digest("variant")})
    assert (stored(store), scans) == (list(range(19)), [])


def test_growing_index_goes_before_the_entries_that_it_names(store):
    for number in range(60):
        add(store, number)
        store.add_to_index("a.py", {digest((number, x)): digest(x) for x in range(32)})
        assert total_size(Inventory(store.folder).files) <= CAP
        assert len(os.listdir(f"{store.root}/entries")) >= min(number + 1, 12)


def test_lost_count_is_made_again(store, root, scans):
    add(store, *range(10))
    (root / "usage").unlink()
    add(store, *range(10, 20))
    assert (len(scans), len(stored(store))) == (1, 20)
    add(store, 20)
    assert (len(scans), len(stored(store))) == (2, 16)


def test_lower_cap_applies_at_the_next_write(store, monkeypatch):
    add(store, *range(10))
    monkeypatch.setenv("PRELIT_CACHE_SIZE", "20K")
    add(store, 10)
    assert stored(store) == [9, 10]


def test_alias_read_once_lasts_while_its_entry_is_used(store):
    store.write_alias(digest("code"), "fingerprint")
    for number in range(60):
        add(store, number)
        assert use(store, 0) == 0
    assert store.read_alias(digest("code")) == "fingerprint"


def test_unused_aliases_go_and_leave_room_for_entries(store):
    store.write_alias(digest("used"), "fingerprint")
    for number in range(100):
        store.write_alias(digest(number), "fingerprint")
        assert store.read_alias(digest("used")) == "fingerprint"
    add(store, *range(30))
    assert store.read_alias(digest(0)) is None
    assert store.read_alias(digest("used")) == "fingerprint"
    assert len(stored(store)) >= 12


def test_next_writer_deletes_only_abandoned_temporary_files(store, root):
    add(store, 0)
    old, recent, foreign = (root / "temporary" / x for x in ("." + "a" * 16, "." + "b" * 16, ".x"))
    for path in (old, recent, foreign):
        path.write_bytes(b"pre")
    for path in (old, foreign):
        os.utime(path, (0, 0))
    add(Store(store.folder), 1)
    assert set(old.parent.iterdir()) == {recent, foreign}


def test_write_survives_the_eviction_of_its_folder(store, monkeypatch):
    def evict_first(source, target):
        monkeypatch.setattr(os, "replace", replace)
        eviction.make_room(store.folder, CAP)
        assert not os.path.exists(os.path.dirname(target))
        replace(source, target)

    replace = os.replace
    monkeypatch.setattr(os, "replace", evict_first)
    add(store, 0)
    assert stored(store) == [0]


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("", DEFAULT_CAP),
        ("500M", 500 << 20),
        ("1.5g", 3 << 29),
        (" 2 GiB", 2 << 30),
        ("8192", 8192),
    ],
)
def test_sizes(monkeypatch, text, size):
    monkeypatch.setenv("PRELIT_CACHE_SIZE", text)
    assert size_cap() == size


@pytest.mark.parametrize("text", ["lots", "-1G", "0", "500", "2X", "nan", "1e9", "9" * 400])
def test_bad_size_warns_once_and_the_default_applies(store, monkeypatch, text):
    monkeypatch.setenv("PRELIT_CACHE_SIZE", text)
    with pytest.warns(RuntimeWarning, match=f"500M or 2G.*'{text}'.*uses 2G") as caught:
        add(store, *range(30))
    assert len(caught) == 1
    assert len(stored(store)) == 30


@posix_only
def test_all_is_private_whatever_the_umask(store, tmp_path):
    before = os.umask(0)
    try:
        add(store, *range(21))
    finally:
        os.umask(before)
    assert {path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")} == {0}


def share(path):
    path.chmod(0o1777)


def give_away(path):
    try:
        os.chown(path, os.geteuid() + 1, -1)
    except OSError:
        pytest.skip("only root can give a folder to another user")


@posix_only
@pytest.mark.parametrize("spoil", [share, give_away])
@pytest.mark.parametrize("place", ["..", ".", "entries", f"entries/{digest(0)}"])
def test_untrusted_folder_is_neither_read_nor_written(store, root, place, spoil):
    add(store, 0)
    spoil(root / place)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert use(store, 0) is None
        store.add_variant(digest(0), "other", 1)
    assert [str((root / place).resolve()) in str(each.message) for each in caught] == [True]
    assert os.listdir(root / "entries" / digest(0)) == [digest("variant")]
    assert not os.listdir(root / "temporary")


@posix_only
def test_only_the_cache_folder_itself_may_be_a_link(store, root, tmp_path):
    add(store, 0)
    (tmp_path / "link").symlink_to(store.folder)
    assert use(Store(str(tmp_path / "link")), 0) == 0
    (root / "entries").rename(tmp_path / "moved")
    (root / "entries").symlink_to(tmp_path / "moved")
    with pytest.warns(RuntimeWarning, match="entries: it is a symbolic link"):
        assert use(store, 0) is None


@posix_only
def test_named_pipe_in_an_entrys_place_is_a_miss(store, root):
    add(store, 0)
    os.mkfifo(root / "entries" / digest(0) / digest("pipe"), 0o600)
    assert list(store.variants(digest(0))) == [0]
