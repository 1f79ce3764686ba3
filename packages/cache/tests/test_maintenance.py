"""Checking, pruning and clearing a store that shares its folder with other files."""

import os

import pytest

from prelit_cache.digest import digest
from prelit_cache.store.eviction import make_room
from prelit_cache.store.inventory import Inventory
from prelit_cache.store.maintenance import clear, find_unusable, prune
from prelit_cache.store.reader import Store
from prelit_cache.store.usage import BLOCK, DEFAULT_CAP, read_usage

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links and POSIX permissions")

KEY, NAME = digest("key"), digest("name")
FILES = [f"entries/{KEY}/{NAME}", f"entries/{KEY}/code", f"aliases/{NAME}", f"notes/{NAME}"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.delenv("PRELIT_CACHE_SIZE", raising=False)
    store = Store(str(tmp_path / "cache"))
    store.add_variant(KEY, NAME, "kernel")
    store.add_variant(KEY, "code", "shared")
    store.write_alias(NAME, "fingerprint")
    store.write_note(NAME, "note")
    return store.folder


@pytest.fixture
def root(folder, tmp_path):
    return tmp_path / "cache" / "store-1"


def names(files):
    return {file.name for file in files}


def test_checking_is_not_a_use(folder):
    before = {file.name: file.status.st_mtime_ns for file in Inventory(folder).files}
    assert find_unusable(Inventory(folder)) == {}
    assert {file.name: file.status.st_mtime_ns for file in Inventory(folder).files} == before
    assert set(before) == set(FILES)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("length", [0, -1])
def test_damaged_file_is_found_and_pruned(folder, root, name, length):
    (root / name).write_bytes((root / name).read_bytes()[:length])
    assert names(find_unusable(Inventory(folder))) == {name}
    prune(Inventory(folder), DEFAULT_CAP)
    assert names(Inventory(folder).files) == set(FILES) - {name}


def test_prune_keeps_the_latest_files_and_live_writers_work(folder, root):
    dead, live = "temporary/." + "a" * 16, "temporary/." + "b" * 16
    (root / dead).touch()
    (root / live).touch()
    os.utime(root / dead, (0, 0))
    prune(Inventory(folder), 4 * BLOCK)
    assert names(Inventory(folder).files) == {*FILES[1:], live}
    assert read_usage(str(root)) == 4 * BLOCK


def test_clear_leaves_an_empty_folder_that_works(folder):
    Store(folder).add_variant("any", "name", 1)
    clear(Inventory(folder))
    assert os.listdir(folder) == []
    Store(folder).add_variant(KEY, NAME, 2)
    assert list(Store(folder).variants(KEY)) == [2]


@posix_only
@pytest.mark.parametrize(
    "delete_all",
    [lambda x: clear(Inventory(x)), lambda x: prune(Inventory(x), 0), lambda x: make_room(x, 0)],
    ids=["clear", "prune", "evict"],
)
def test_foreign_files_and_links_survive(folder, root, tmp_path, delete_all):
    places = ["..", ".", "entries", f"entries/{KEY}", "entries/mine", "aliases", "temporary"]
    foreign = [root / place / "thesis" for place in places]
    foreign += [root / "../other" / NAME, tmp_path / "outside" / NAME]
    for path in foreign:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    (root / "entries" / "empty").mkdir()
    links = {
        root / "entries" / digest(1): tmp_path / "outside",
        root / "aliases" / digest(1): tmp_path / "outside" / NAME,
    }
    for link, target in links.items():
        link.symlink_to(target)

    delete_all(folder)
    assert not any((root / name).exists() for name in FILES)
    assert {path.read_text() for path in foreign} == {"mine"}
    assert all(link.is_symlink() for link in links)
    assert (root / "entries" / "empty").is_dir()


@posix_only
@pytest.mark.parametrize("place", ["", "aliases"])
def test_linked_folder_is_reported_and_not_entered(folder, root, tmp_path, place):
    (root / place).rename(tmp_path / "moved")
    (root / place).symlink_to(tmp_path / "moved")
    before = set((tmp_path / "moved").rglob("*"))
    clear(inventory := Inventory(folder))
    assert inventory.problems == [f"{root / place}: it is a symbolic link"]
    assert set((tmp_path / "moved").rglob("*")) == before


@posix_only
def test_file_that_all_may_write_is_unusable(folder, root):
    (root / FILES[0]).chmod(0o666)
    assert list(find_unusable(Inventory(folder)).values()) == ["other users can write to it"]
