"""`prelit compare`, on edited copies of the samples."""

import html

import pytest
from markdown_it import MarkdownIt

from prelit_harness.cli.main import main


@pytest.fixture
def compare(capsys):
    def run(*words):
        status = main(["compare", *words])
        return status, "".join(capsys.readouterr())

    return run


def warm(milliseconds=(20, 21, 22), numpy=0.1, machine="this one", **fields):
    def change(document):
        document["subject"]["machine"] = machine
        template = document["warm"]["samples"][0] | {"peak_bytes": 30_000_000} | fields
        document["warm"]["samples"] = [
            template | {"phases": {"import numpy": numpy, "verify": each / 1e3}}
            for each in milliseconds
        ]

    return change


@pytest.mark.parametrize(
    ("after", "status", "text"),
    [
        (warm(), 0, "No regression."),
        (warm((40, 42, 44)), 1, "Warm cache: 2.00x the time"),
        (warm((40, 42, 44)), 1, "of that, verify"),
        (warm((10, 11, 12)), 0, "better"),
        (warm((22.5, 23, 23.5)), 0, "1.10x"),  # within the threshold
        (warm((21, 42, 44)), 0, "2.00x the time may be noise"),  # the ranges overlap
        (warm((40, 42, 44), numpy=0.2), 0, "2.00x"),  # the whole machine was slower
        (warm((40, 42)), 0, "not judged on fewer than 3 rounds"),
        (warm((40, 42, 44), machine="another"), 0, "Times and memory are not judged"),
        (warm((40, 42)), 0, "**No regression in the counts, but times were not judged.**"),
        (warm(machine="another"), 0, "**No regression in the counts, but times were not judged.**"),
        (warm(counts={"runtime_compiled": 1}), 1, "launch code compiled 0 to 1"),
        (warm(peak_bytes=60_000_000), 1, "2.00x the memory"),
        (warm(peak_bytes=None), 0, "No regression."),
        (warm(counts={"compiled": 1}, machine="another"), 1, "kernels compiled 0 to 1"),
        (warm(packages=["numpy", "pandas"]), 0, "now also imports pandas"),
    ],
)
def test_latencies(edited, compare, after, status, text):
    found, report = compare(edited("latency", warm()), edited("latency", after))
    assert (found, text in report) == (status, True), report


def test_one_stalled_run_does_not_excuse_a_slowdown(edited, compare):
    before = edited("latency", warm((20, 21, 90, 22, 21)))
    assert compare(before, edited("latency", warm((80, 81, 82, 83, 84))))[0] == 1
    too_few = edited("latency", warm((20, 21, 90)))
    assert compare(too_few, edited("latency", warm((30, 31, 32))))[0] == 0


def test_compile_in_one_round_is_a_regression(edited, compare):
    def compile_once(document):
        document["warm"]["samples"][1]["counts"]["compiled"] = 1

    assert compare(edited("latency"), edited("latency", compile_once))[0] == 1


@pytest.mark.parametrize("kind", ["latency", "orders"])
def test_lost_package_image_is_a_regression(edited, compare, kind):
    shipped, lost = (
        edited(kind, lambda document, names=names: document.update(shipped_by=names))
        for names in (["physics"], [])
    )
    status, report = compare(shipped, lost)
    assert (status, "The package image of physics is gone" in report) == (1, True)
    assert compare(lost, shipped)[0] == 0


def test_new_order_did_not_do_as_before(edited, compare):
    before = edited("orders", lambda document: document["outcomes"].pop(2))
    status, report = compare(before, edited("orders"))
    assert (status, "9 orders did as before.<br>\n1 new order passed." in report) == (0, True)


def test_threshold_can_be_raised(edited, compare):
    files = edited("latency", warm()), edited("latency", warm((30, 31, 32)))
    assert [compare(f"--threshold={percent}", *files)[0] for percent in (40, 60)] == [1, 0]


def test_more_kernels_in_a_cold_start_are_no_regression(edited, compare):
    def add_kernel(document):
        for sample in document["cold"]["samples"]:
            sample["counts"]["compiled"] += 1

    status, report = compare(edited("latency"), edited("latency", add_kernel))
    assert (status, "+1" in report) == (0, True)


def harmless(document):
    for outcome in document["outcomes"]:
        outcome.update(recompiles=[], output_changed=False)


def test_only_new_recompiles_are_a_regression(edited, compare):
    clean, faulty = edited("orders", harmless), edited("orders")
    status, report = compare(clean, faulty)
    assert status == 1
    assert "5 load orders got worse" in report
    assert "rough_exp for exp(float32) was added by fastexp" in report
    assert compare(faulty, faulty)[0] == 0
    status, report = compare(faulty, clean)
    assert (status, report.count("better")) == (0, 5)


@pytest.mark.parametrize("fault", [{"output_changed": True}, {"start": None, "failure": "no"}])
def test_new_failure_or_output_is_a_regression(edited, compare, fault):
    after = edited("orders", lambda document: document["outcomes"][2].update(fault))
    status, report = compare(edited("orders"), after)
    assert (status, "1 load order got worse" in report) == (1, True)


def test_unlike_files_are_refused(edited, compare):
    numba = edited("latency", lambda document: document["subject"].update(stack="numba"))
    for other, message in (
        (edited("orders"), "the first file is from `latency` and the second from `orders`"),
        (numba, "the first file measures prelit and the second numba"),
        ("absent.json", "cannot read absent.json: No such file or directory"),
    ):
        assert compare(edited("latency"), other) == (2, f"prelit compare: {message}\n")


@pytest.mark.parametrize(
    "name", ["a|b", "<b>x</b>", "[x](y)", "__init__ *x*", "````", "&lt; ~~x~~"]
)
def test_names_stay_text_in_markdown(edited, compare, name):
    def rename(document):
        document["subject"]["machine"] = name
        for outcome in document["outcomes"]:
            outcome["order"]["before"] = [name for _ in outcome["order"]["before"]]
            for recompile in outcome["recompiles"]:
                recompile["reason"] = name

    _, report = compare(edited("orders", harmless), edited("orders", rename))
    page, text = MarkdownIt().enable(["table", "strikethrough"]).render(report), html.escape(name)
    assert f"<td><strong>{text}, prelit</strong></td>" in page
    assert f'<code class="language-text">{text}  (' in page
    assert f" {text}.</sub>" in page


def whole(seconds=0.426, pandas=0.0, solve=(0.1,)):
    return warm(
        script_seconds=seconds,
        imports={"numpy": 0.1, "pandas": pandas},
        compiles={"physics.solve": solve},
    )


@pytest.mark.parametrize(
    ("after", "status", "text"),
    [
        (whole(), 0, "No regression."),
        (whole(1.583), 1, "whole run, ms beyond numpy 326.0 to 1483.0"),
        (warm(script_seconds=1.583), 1, "too old to have the time of each import"),
        (whole(pandas=0.3), 1, "import pandas, ms 0.0 to 300.0"),
        (whole(pandas=0.01), 0, "No regression."),  # too small a part of the run
        (whole(solve=(0.05, 0.05)), 1, "compiles of physics.solve 1 to 2"),
        (whole(solve=(0.2,)), 1, "compiling physics.solve, ms 100.0 to 200.0"),
        (whole(solve=()), 0, "better"),
    ],
)
def test_what_follows_the_first_kernel_is_judged(edited, compare, after, status, text):
    found, report = compare(edited("latency", whole()), edited("latency", after))
    assert (found, text in report) == (status, True), report


def test_newly_stale_order_is_a_regression(edited, compare):
    after = edited("orders", lambda document: document["outcomes"][2].update(stale=True))
    status, report = compare(edited("orders"), after)
    assert (status, "0 recompiled, stale" in report) == (1, True)


@pytest.mark.parametrize(("seconds", "status"), [(0.426, 0), (1.583, 1)])
def test_change_that_adds_or_removes_a_compiler_is_judged(edited, compare, seconds, status):
    def only_imports(document):
        whole(seconds)(document)
        document["subject"].update(stack="python", kernel="", target="")
        for sample in document["warm"]["samples"]:
            sample["phases"] = {"import numpy": 0.1, "imports": seconds - 0.1}

    found, report = compare(edited("latency", whole()), edited("latency", only_imports))
    assert (found, "Only one file has a first kernel" in report) == (status, True), report


def test_names_mention_nobody_on_github(edited, compare):
    code = "@numba.njit #12"
    after = edited("latency", lambda document: document["subject"].update(arguments=[code]))
    page = MarkdownIt().render(compare(edited("latency"), after)[1])
    assert "@<!-- -->numba.njit #<!-- -->12" in page
