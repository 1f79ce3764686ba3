"""The image file, and finding the images of imported packages."""

import importlib
import random
import sys
import types
import zipfile

import pytest

from prelit_cache import images
from prelit_cache.digest import digest, encode
from prelit_cache.events import events
from prelit_cache.images import find_images
from prelit_cache.images import reader as image_module
from prelit_cache.images.reader import HEADER, IMAGE_VERSION, MAGIC, ROW, Image
from prelit_cache.images.writer import encode_image, replace_file

VALUES = {digest(number): (number, b"code" * number) for number in range(5)}
ENTRIES = [(name, encode(value)) for name, value in VALUES.items()]
CONTENT = encode_image(ENTRIES)


def readable(image):
    return {name: value for name in VALUES for value in image.read(name)}


def test_entries_come_back_with_their_variants_whatever_their_order():
    entries = [*ENTRIES, (digest(0), encode("variant"))]
    content = encode_image(entries)
    random.Random(0).shuffle(entries)
    assert encode_image(entries * 2) == content
    image = Image("library", "", content)
    assert set(image.read(digest(0))) == {"variant", (0, b"")}
    assert (list(image.read(digest(9))), image.names(), image.problem) == ([], sorted(VALUES), "")


def test_any_changed_byte_is_noticed_and_outside_the_header_costs_one_entry():
    for position in range(len(CONTENT)):
        damaged = bytearray(CONTENT)
        damaged[position] ^= 0x81
        image = Image("library", "", bytes(damaged))
        found = readable(image)
        image.check_index()
        assert found.items() <= VALUES.items()
        assert len(found) >= len(VALUES) - 1 or position < HEADER.size
        assert image.problem.startswith("the package image of library "), position


def test_truncation_costs_only_the_entries_that_are_cut(tmp_path):
    counts = []
    for size in range(len(CONTENT)):
        (tmp_path / "image").write_bytes(CONTENT[:size])
        image = Image("library", str(tmp_path / "image"))
        counts.append(len(readable(image)))
        image.check_index()
        assert image.problem == "the package image of library is damaged"
    assert counts == sorted(counts)
    assert set(counts) == set(range(len(VALUES)))


@pytest.mark.parametrize("number", [*range(IMAGE_VERSION), IMAGE_VERSION + 1])
def test_other_version_is_skipped_with_one_event(number):
    version = number.to_bytes(2, "little")
    before = len(events())
    image = Image("library", "path", MAGIC + version + CONTENT[len(MAGIC) + 2 :])
    assert (readable(image), image.names()) == ({}, [])
    (event,) = events()[before:]
    assert (event.kind, event.name) == ("skipped", "path")
    assert f"has image version {number}" in event.reason


def test_aliases_are_read_once_for_the_whole_image(monkeypatch):
    aliases = {digest(number): digest(-number) for number in range(100)}
    image = Image("library", "", encode_image([(image_module.ALIASES, encode(aliases))]))
    assert image.aliases() == aliases
    monkeypatch.setattr(Image, "_pieces", pytest.fail)
    assert image.aliases() == aliases


def test_one_entry_of_a_thousand_costs_the_index_and_itself(monkeypatch):
    content = encode_image((digest(n), encode((n, bytes(5000)))) for n in range(1000))
    name, read, summed = digest(500), [], []
    fetch, checksum = Image._pieces, image_module.checksum

    def counted(image, places):
        read.append([size for _, size in places])
        return fetch(image, places)

    monkeypatch.setattr(Image, "_pieces", counted)
    for module in ("images.reader", "digest"):
        monkeypatch.setattr(
            f"prelit_cache.{module}.checksum", lambda x: summed.append(len(x)) or checksum(x)
        )
    assert next(Image("library", "", content).read(name))[0] == 500
    assert read == [[HEADER.size], [1000 * ROW.size], [*summed, HEADER.size]]
    assert sum(summed) < 5100


def test_image_that_is_replaced_under_a_process_is_read_afresh(tmp_path):
    path = str(tmp_path / "image")
    replace_file(path, CONTENT)
    image = Image("library", path)
    replace_file(path, encode_image([*ENTRIES, (digest("new"), encode("new"))]))
    assert (readable(image), image.problem) == (VALUES, "")

    replace_file(path, CONTENT)
    image = Image("library", path)
    replace_file(path, MAGIC + b"\xff" + CONTENT[len(MAGIC) + 1 :])  # no entry moves
    assert readable(image) == {}
    assert "has image version 255" in image.problem


def test_replacing_leaves_an_equal_file_alone_and_no_litter(tmp_path):
    path = tmp_path / "new" / "image"
    assert [replace_file(str(path), each) for each in (b"a", b"a", b"b")] == [True, False, True]
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], b"b")


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put packages with images on the path, in a folder or an archive, and import them."""

    for state in ("_images", "_examined", "_namespaces"):
        monkeypatch.setattr(images, state, type(getattr(images, state))())

    def install(*names, zipped=False):
        with zipfile.ZipFile(tmp_path / "packages.zip", "w") as archive:
            for folder in (name.replace(".", "/") for name in names):
                archive.mkdir(folder.partition("/")[0]) if "/" in folder else None
                archive.writestr(f"{folder}/__init__.py", "")
                archive.writestr(f"{folder}/__prelit__/image", CONTENT)
            if not zipped:
                archive.extractall(tmp_path / "packages")
        monkeypatch.syspath_prepend(tmp_path / ("packages.zip" if zipped else "packages"))
        importlib.invalidate_caches()
        for name in names:
            importlib.import_module(name)

    yield install
    for name in [name for name in sys.modules if name.startswith("shipped_")]:
        del sys.modules[name]


def found(module=None):
    images = [each for each in find_images(module) if each.package.startswith("shipped_")]
    assert all(readable(image) == VALUES for image in images)
    return [image.package for image in images]


@pytest.mark.parametrize("zipped", [False, True])
def test_own_package_comes_first_and_the_others_by_name(install, zipped):
    assert found() == []
    install("shipped_c", "shipped_b.inner", "shipped_a", zipped=zipped)
    assert found("__main__") == ["shipped_a", "shipped_b.inner", "shipped_c"]
    assert found("shipped_c.kernels") == ["shipped_c", "shipped_a", "shipped_b.inner"]
    assert found("shipped_b.inner") == ["shipped_b.inner", "shipped_a", "shipped_c"]


def test_package_that_joins_a_known_namespace_is_found(install):
    install("shipped_b.one")
    assert found() == ["shipped_b.one"]
    install("shipped_b.another")
    assert found() == ["shipped_b.another", "shipped_b.one"]


def test_odd_modules_are_passed_by_and_lazy_ones_stay_asleep(install, monkeypatch):
    class Lazy(types.ModuleType):
        __dict__ = property(lambda self: pytest.fail("it was woken"))

        def __getattribute__(self, name):
            pytest.fail("it was woken")

    posing, gone = types.ModuleType("posing"), types.ModuleType("gone")
    posing.__path__, gone.__path__ = None, [None, "no such folder", __file__]
    install("shipped_a")
    with monkeypatch.context() as patch:
        for number, module in enumerate([None, object(), Lazy("lazy"), posing, gone]):
            patch.setitem(sys.modules, f"odd{number}", module)
        assert found("odd2") == ["shipped_a"]
