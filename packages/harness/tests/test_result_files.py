import copy
import json
import random
import re

import pytest

from prelit_harness.cli.main import main
from prelit_harness.errors import MeasurementError
from prelit_harness.render.html import render_page
from prelit_harness.render.markdown import as_markdown
from prelit_harness.render.summaries import summarise
from prelit_harness.render.summaries.comparison import compare
from prelit_harness.results.files import open_result, save_result
from prelit_harness.runs import Order


def test_latency_of_version_1_opens(samples):
    latency = open_result(samples / "latency-1.json")
    assert (latency.subject.script, latency.subject.kernel) == ("simulate.py", "decay")
    assert [start.counts["compiled"] for start in latency.starts.values()] == [4, 0, 0]
    times = [round(start.seconds_beyond_numpy * 1e3, 1) for start in latency.starts.values()]
    assert times == [129.9, 14.7, 12.2]


def test_orders_of_version_1_open(samples):
    matrix = open_result(samples / "orders-1.json")
    assert matrix.packages == ("units", "fastexp")
    assert matrix[Order(late=("units",))].passed
    first, _ = matrix[Order(late=("fastexp",))].recompiles
    assert (first.kernel, first.through, first.packages) == ("decay", ("damping",), ("fastexp",))


@pytest.mark.parametrize("kind", ["latency", "orders"])
def test_saving_what_was_opened_loses_nothing(samples, tmp_path, kind):
    sample = samples / f"{kind}-1.json"
    save_result(open_result(sample), tmp_path / "copy")
    saved, original = (json.loads(path.read_text()) for path in (tmp_path / "copy", sample))
    assert without_later_fields(saved, original) == original
    assert open_result(tmp_path / "copy") == open_result(sample)


def without_later_fields(saved, original):
    if isinstance(original, dict):
        return {key: without_later_fields(saved[key], original[key]) for key in original}
    if isinstance(original, list):
        return [without_later_fields(*pair) for pair in zip(saved, original, strict=True)]
    return saved


def test_script_name_that_is_not_utf_8_is_kept(edited, tmp_path):
    path = edited("latency", lambda document: document["subject"].update(script="\udcff.py"))
    save_result(open_result(path), tmp_path / "copy")
    assert open_result(tmp_path / "copy").subject.script == "\udcff.py"


def test_unknown_fields_are_ignored(edited):
    extended = edited("latency", lambda document: document["warm"].update(colour="red"))
    assert open_result(extended) == open_result(edited("latency"))


@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        (
            "latency",
            lambda x: x.update(version=2),
            "has format version 2, and this prelit reads up",
        ),
        ("latency", lambda x: x.update(version="1"), "at version: expected `int`, got `str`"),
        ("latency", lambda x: x.update(format="asv"), "is not a file from `prelit latency --json`"),
        ("latency", lambda x: x.update(kind="speed"), "kind is 'speed', not latency or orders"),
        ("latency", lambda x: x.pop("warm"), "is damaged: object lacks the field `warm`"),
        ("latency", lambda x: x["cold"].update(samples=[]), "at cold: there are no samples"),
        (
            "latency",
            lambda x: x["cold"]["samples"][1]["phases"].update(run=float("nan")),
            "is damaged at cold.samples[1].phases[...]: expected `float` >= 0",
        ),
        ("latency", lambda x: x["cold"]["samples"][0].update(modules=True), "got `bool`"),
        ("latency", lambda x: x["cold"]["samples"][0].update(modules=2**63), "samples[0].modules"),
        ("latency", lambda x: x["cold"].update({"\ud800": 1}), "name is not valid text"),
        ("orders", lambda x: x["outcomes"].pop(0), "is damaged: a plain run is missing"),
    ],
)
def test_bad_document_is_explained(edited, kind, change, message):
    with pytest.raises(MeasurementError, match=re.escape(message)):
        open_result(edited(kind, change))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is not a file from"),
        (b"[1]", "is not a file from"),
        (b"\x89PNG\xff\x00", "is not a file from"),
        pytest.param(b"[" * 200_000, "is not a file from", id="deep"),
        (b'{"format": "prelit-results", "version": 1, "ki', "is damaged"),
        (None, "cannot read"),
    ],
)
def test_bad_file_is_explained_and_no_page_is_written(tmp_path, capsys, content, message):
    if content is not None:
        (tmp_path / "bad").write_bytes(content)
    assert main(["report", str(tmp_path / "bad"), "-o", str(tmp_path / "page")]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "page").exists()


def places(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("kind", ["latency", "orders"])
def test_any_damage_is_refused_or_harmless(edited, kind):
    generator, intact, opened = random.Random(0), open_result(edited(kind)), 0
    values = [None, 0, -1, 5e-324, 1e300, "", "\ud800", [], {}, True]

    def damage(document):
        for _ in range(generator.randint(1, 2)):
            owner, key = generator.choice(list(places(document)))
            owner[key] = copy.copy(generator.choice([*values, type(owner[key])()]))

    for _ in range(100):
        try:
            result = open_result(edited(kind, damage))
            summaries = summarise(result), compare(intact, result), compare(result, intact)
        except MeasurementError:
            continue
        opened += 1
        assert all(as_markdown(summary).encode() for summary in summaries)
        assert render_page([result]).encode()
    assert 5 < opened < 95


def test_bad_destination_is_refused_before_the_script_runs(write_script, tmp_path, capsys):
    script = write_script(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(SystemExit, match="2"):
        main(["latency", "--json", str(tmp_path / "absent" / "out.json"), str(script.path)])
    assert "there is no folder" in capsys.readouterr().err
    assert not (tmp_path / "ran").exists()


def test_failed_save_still_prints_the_measurement(write_script, tmp_path, capsys):
    folder = tmp_path / "results"
    folder.mkdir()
    script = write_script(f"import shutil; shutil.rmtree({str(folder)!r}, True)", launches=True)
    assert main(["latency", "--rounds=1", f"--json={folder / 'out'}", str(script.path)]) == 1
    output, errors = capsys.readouterr()
    assert "first kernel" in output
    assert "cannot write" in errors


def test_report_never_overwrites_its_input(edited, capsys):
    path = edited("latency")
    assert main(["report", path, "-o", path]) == 1
    assert "would overwrite" in capsys.readouterr().err
    assert open_result(path).subject.kernel == "decay"
