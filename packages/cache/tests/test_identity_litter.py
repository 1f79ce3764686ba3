"""What editors and tools leave in an editable install does not stop a launch."""

import pytest

from prelit_cache.keys.identity import survey


@pytest.mark.parametrize(
    "leave",
    [
        lambda folder: (folder / "TAGS").touch(),
        lambda folder: (folder / ".#fold.py").symlink_to("user@host.1234"),
    ],
    ids=["file without a suffix", "editor's lock"],
)
def test_litter_does_not_change_the_identity(tmp_path, leave):
    folder = tmp_path / "some_compiler"
    folder.mkdir()
    (folder / "fold.py").write_text("LIMIT = 1")
    before = survey([str(folder)])[0]
    leave(folder)
    assert survey([str(folder)])[0] == before
