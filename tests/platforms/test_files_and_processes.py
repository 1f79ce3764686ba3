"""The store and the harness, where systems differ: paths, open files, rights and processes."""

import os
import sys
import threading
import time
from contextlib import suppress

import pytest

from prelit_cache.keys.identity import survey
from prelit_cache.store import default_folder, maintenance, writer
from prelit_cache.store.inventory import Inventory
from prelit_cache.store.reader import Store
from prelit_harness.measure.processes import execute
from prelit_harness.measure.sandbox import Sandbox
from prelit_test_support.systems import make_writable_by_all

KEY = "ab" * 16
windows = pytest.mark.skipif(sys.platform != "win32", reason="it is about Windows")
pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("depth", [1, 12])
def test_the_store_works_in_a_long_path_that_is_not_ascii(monkeypatch, tmp_path, depth):
    monkeypatch.setenv("PRELIT_CACHE_DIR", str(tmp_path.joinpath(*["größe 大小 and more"] * depth)))
    folder, entry = default_folder(), b"\r\n\x1a\n"  # which a file in text mode would change
    assert folder.startswith("\\\\?\\") == (sys.platform == "win32" and depth > 1)
    Store(folder).add_variant(KEY, KEY, entry)
    assert list(Store(folder).variants(KEY)) == [entry]
    maintenance.clear(inventory := Inventory(folder))
    assert (len(inventory.removed), inventory.problems, os.listdir(folder)) == (1, [], [])


def test_an_entry_is_replaced_although_a_reader_has_it_open_for_a_while(tmp_path):
    store = Store(str(tmp_path))
    store.add_variant(KEY, "code", "old")
    with next(tmp_path.rglob("code")).open("rb") as reader:
        (closing := threading.Timer(0.05, reader.close)).start()
        store.add_variant(KEY, "code", "new")
        closing.join()
    assert list(store.variants(KEY)) == ["new"]


@windows
def test_the_default_folder_is_among_the_local_application_data(monkeypatch):
    monkeypatch.delenv("PRELIT_CACHE_DIR")
    monkeypatch.setenv("LOCALAPPDATA", r"C:\Users\me\AppData\Local")
    assert default_folder() == r"C:\Users\me\AppData\Local\prelit"


def test_a_store_that_everyone_may_write_is_not_used(tmp_path):
    Store(str(tmp_path)).add_variant(KEY, "code", "entry")
    make_writable_by_all(tmp_path)
    with pytest.warns(RuntimeWarning, match="other users can write to it"):
        assert list(Store(str(tmp_path)).variants(KEY)) == []


@pytest.mark.parametrize("is_open", [False, True])
def test_windows_folders_inherit_their_rights_from_a_private_one(monkeypatch, tmp_path, is_open):
    if is_open:
        make_writable_by_all(tmp_path)
    modes, make = [], os.mkdir
    monkeypatch.setattr(writer, "_FOLDERS_INHERIT_RIGHTS", True)
    monkeypatch.setattr(os, "mkdir", lambda path, mode: (modes.append(mode), make(path, 0o700)))
    Store(str(tmp_path / "cache")).add_variant(KEY, "code", "entry")
    assert modes == [0o700 if is_open else 0o777, *[0o777] * 4]


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_source_that_is_edited_through_another_link_has_a_new_identity(tmp_path, link):
    (source := tmp_path / "source.py").write_text("x = 1")
    (package := tmp_path / "package").mkdir()
    with suppress(OSError):
        link(source, package / "module.py")
    if not (package / "module.py").exists():
        pytest.skip("this system or this user cannot make such a link")
    paths = str(package), str(package / "module.py")
    before, status = [survey([path])[0] for path in paths], source.stat()
    time.sleep(0.05)  # for a coarse clock
    source.write_text("x = 2")
    os.utime(source, ns=(status.st_atime_ns, status.st_mtime_ns + 10**9))
    after = [survey([path])[0] for path in paths]
    assert None not in before + after and before[0] != after[0] and before[1] != after[1]


@windows
def test_a_files_status_is_read_from_the_file_and_not_from_its_folder(tmp_path):
    from prelit_cache.keys.windows import files_in

    (source := tmp_path / "module.py").write_text("x = 1")
    files = files_in(str(tmp_path))
    source.write_text("x = 100")
    assert files["module.py"][:2] == (7, source.stat().st_mtime_ns)
    assert (list(files), files.get("other.py")) == (["module.py"], None)
    source.unlink()
    with pytest.raises(FileNotFoundError):
        files["module.py"]


def test_the_harness_ends_a_process_with_all_its_descendants(tmp_path):
    """The grandchild appends to a file for as long as it lives."""
    signs = tmp_path / "signs"
    grandchild = f"import time\nwhile True: open({str(signs)!r}, 'a').write('.'); time.sleep(0.01)"
    child = f"""
import os, subprocess, sys, time
subprocess.Popen([sys.executable, "-c", {grandchild!r}])
while not os.path.exists({str(signs)!r}): time.sleep(0.01)"""
    files = tmp_path / "output", tmp_path / "errors"
    assert execute([sys.executable, "-c", child], os.environ, *files, timeout=100) == 0
    time.sleep(0.1)
    size = signs.stat().st_size
    time.sleep(0.3)
    assert signs.stat().st_size == size


def test_the_harness_sees_the_peak_of_memory_that_has_since_been_freed():
    with Sandbox() as sandbox:
        scripts = map(sandbox.write_script, ["pass", "b'x' * (int('200') << 20)"])
        small, large = (sandbox.run(each, sandbox.new_folder()).peak_bytes for each in scripts)
    assert 150 << 20 < large - small < 250 << 20
