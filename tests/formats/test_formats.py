"""Neither a stored format nor the meaning of compiled code changes under the same number."""

import json
import sys

import pytest

from prelit_test_support.scratch_projects import Project, compiled

from . import pins

ADVICE = "raise {}, or undo the change; then run `python ci/renew_formats.py`"


@pytest.mark.skipif(sys.platform != "linux", reason="the pins are those of Linux")
@pytest.mark.parametrize("name", pins.NUMBERS)
def test_format_is_as_pinned_for_its_number(name):
    pinned = json.loads((pins.FOLDER / f"{name}.json").read_text())
    observed = pins.observe(name)
    assert pins.changes(pinned, observed) == [], ADVICE.format(pins.NUMBERS[name])
    assert observed == pinned, "run `python ci/renew_formats.py`"


@pytest.mark.parametrize(
    ("version", "items", "is_allowed"),
    [
        (2, {"a": 1, "new": 2}, True),
        (2, {"a": 2}, False),
        (2, {}, False),
        (1, {"a": 1}, False),
        (3, {"a": 2}, True),
    ],
)
def test_pins_change_only_with_a_higher_number(tmp_path, version, items, is_allowed):
    path = tmp_path / "image.json"
    old, new = {"version": 2, "items": {"a": 1}}, {"version": version, "items": items}
    pins.renew(path, old)
    if is_allowed:
        assert pins.renew(path, new) == (version > 2)
    else:
        with pytest.raises(ValueError, match=r"Raise IMAGE_VERSION .* above 2"):
            pins.renew(path, new)
    assert json.loads(path.read_text()) == (new if is_allowed else old)


def test_pickle_of_version_1_opens_with_its_overload(tmp_path):
    """It names its functions, since a pickle that holds their code serves one Python only."""
    project = Project(tmp_path)
    project.write(
        library="""
        def one(x): return 1
        def two(x): return 2

        @prelit.function
        def call(x): return one(x)
        """
    )
    path = str(pins.FOLDER / "kernel-1.pickle")
    assert project.run(f"import pickle; pickle.load(open({path!r}, 'rb'))(0)") == compiled(2)
