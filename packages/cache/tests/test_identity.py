"""A compiler's identity follows its files' content, without reading them at each start."""

import os
import shutil
import sys
import time

import pytest

from prelit_cache.keys.identity import package_folder, survey


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "some_compiler"
    (folder / "passes").mkdir(parents=True)
    (folder / "__init__.py").write_text("raise ImportError")
    (folder / "passes" / "fold.py").write_text("LIMIT = 1")
    return folder


def identity(folder):
    return survey([str(folder)])[0]


def test_copy_elsewhere_with_other_litter_has_the_same_identity(package, tmp_path):
    copy = shutil.copytree(package, tmp_path / "copy", copy_function=shutil.copy)
    (copy / "__pycache__").mkdir()
    (copy / "__pycache__" / "fold.py").touch()
    (copy / "py.typed").touch()
    assert identity(copy) == identity(package)


def test_edit_that_keeps_size_and_modification_time_is_seen(package):
    file, before = package / "passes" / "fold.py", identity(package)
    status = file.stat()
    time.sleep(0.05)  # until the file system's clock has ticked
    file.write_text("LIMIT = 2")
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert identity(package) != before


def test_added_and_renamed_files_are_seen_and_undoing_restores(package):
    original = identity(package)
    (package / "new.py").touch()
    added = identity(package)
    (package / "new.py").rename(package / "newer.py")
    assert len({original, added, identity(package)}) == 3
    (package / "newer.py").unlink()
    assert identity(package) == original


def test_folder_with_the_marker_does_not_count(package):
    (package / "passes" / "unused.txt").touch()
    before = survey([str(package)], "unused.txt")[0]
    (package / "passes" / "new.py").touch()
    assert survey([str(package)], "unused.txt")[0] == before != identity(package)
    (package / "new.py").touch()
    assert survey([str(package)], "unused.txt")[0] != before


def test_package_in_a_zip_file_is_known_by_that_file(package, tmp_path):
    def zipped():
        archive = shutil.make_archive(tmp_path / "app", "zip", tmp_path, package.name)
        inner = f"{archive}/{package.name}"
        whole = survey([inner])[0]
        assert whole is not None
        assert survey([inner, f"{inner}/passes/fold.py"])[0] == whole
        return whole

    before = zipped()
    (package / "passes" / "fold.py").write_text("LIMIT = 1000")
    assert zipped() != before


def test_unchanged_files_are_not_read_again(package, monkeypatch):
    first = identity(package)
    monkeypatch.setattr("prelit_cache.keys.identity._content", pytest.fail)
    assert identity(package) == first


def test_package_is_found_without_being_imported(package, monkeypatch):
    monkeypatch.syspath_prepend(package.parent)
    assert package_folder("some_compiler") == str(package)
    assert "some_compiler" not in sys.modules
    with pytest.raises(ModuleNotFoundError, match="no_such_compiler"):
        package_folder("no_such_compiler")


class StrictFinder:
    """As asv's is."""

    def find_spec(self, name, path, target):
        return None


class OldFinder:
    def find_module(self, name, path=None):
        return None


@pytest.mark.parametrize("finder", [StrictFinder, OldFinder])
def test_package_is_found_past_any_finder_that_import_accepts(package, monkeypatch, finder):
    monkeypatch.syspath_prepend(package.parent)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "meta_path", [finder(), *sys.meta_path])
        assert package_folder(package.name) == str(package)
