"""`prelit report`, in Chromium."""

import json
import re
from pathlib import Path

import pytest

from prelit_harness.cli.main import main
from prelit_harness.results.explanation import Explanation
from prelit_harness.results.files import open_result, save_result
from prelit_harness.results.profile import Compile, ModuleImport, Profile
from prelit_test_support import tools

SAMPLES = Path(__file__).resolve().parents[2] / "packages/harness/tests/samples"
LATENCY, ORDERS = SAMPLES / "latency-1.json", SAMPLES / "orders-1.json"


@pytest.fixture(scope="module")
def browser():
    chromium, driver = tools.find("chromium"), tools.find("chromedriver")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = str(chromium)
    for argument in (
        "--headless",
        "--no-sandbox",  # it cannot start as root, or in most containers
        "--disable-dev-shm-usage",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ):
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(str(driver))) as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path):
    def show(*results, scheme="light", width=1000):
        page = tmp_path / "page.html"
        assert main(["report", *map(str, results), "-o", str(page)]) == 0
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        browser.get(page.as_uri())
        assert browser.get_log("browser") == []  # a blocked request would be logged
        return lambda selector, value="x.innerText": browser.execute_script(
            f"return [...document.querySelectorAll(arguments[0])].map(x => {value})", selector
        )

    return show


def test_bars_are_to_scale(show):
    select, latency = show(LATENCY), open_result(LATENCY)
    assert select(".bars .time") == ["129.9 ms", "14.7 ms", "12.2 ms", "157.9 ms"]
    widths = dict(select(".bar span", "[x.title, x.getBoundingClientRect().width]"))
    pixels_a_second = widths["import numpy: 157.9 ms"] / latency.floor.seconds
    for title, phase in (("import compiler: 63.0 ms", "import"), ("optimise: 15.0 ms", "optimise")):
        assert widths[title] == pytest.approx(latency.cold.phases[phase] * pixels_a_second, abs=0.5)
    colours = select(".legend i", "getComputedStyle(x).backgroundColor")
    assert len(set(colours)) == len(colours) == 10


def test_heat_map_and_trees_point_at_the_package(show):
    select = show(ORDERS)
    assert select(".faulty", "x.title") == [
        "fastexp, prelit",
        "prelit, fastexp",
        "prelit, (launch), fastexp",
        "prelit, units, fastexp",
        "fastexp, prelit, units",
    ]
    colours = dict(select(".cell", "[x.title, getComputedStyle(x).backgroundColor]"))
    assert luminance(colours["fastexp, prelit"]) < luminance(colours["units, prelit"]) - 0.1
    assert select(".tree li li li code") == [
        f"decay({dtype}[:]) for cpu:x86-64-v4" for dtype in ("float32", "float64")
    ]


def luminance(colour):
    """As WCAG defines it, of `rgb(0-255 ...)` or `color(srgb 0-1 ...)`."""
    channels = [
        float(x) / (255 if colour.startswith("rgb") else 1) for x in re.findall(r"[\d.]+", colour)
    ]
    linear = [x / 12.92 if x <= 0.04045 else ((x + 0.055) / 1.055) ** 2.4 for x in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_is_legible_and_fits_a_phone(show, scheme):
    select = show(LATENCY, ORDERS, scheme=scheme, width=380)
    colours = "[getComputedStyle(x).color, getComputedStyle(x).backgroundColor]"
    ((_, paper),) = select("body", colours)
    assert (luminance(paper) < 0.5) == (scheme == "dark")
    on_paper = [(ink, paper) for ink, _ in select("h2, .quiet, .bad td", colours)]
    for pair in (*on_paper, *select(".cell, .verdict", colours)):
        darker, lighter = sorted(map(luminance, pair))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair
    assert select("html", "x.scrollWidth - x.clientWidth") == [0]


def test_names_stay_text(show, tmp_path):
    name = """"'></title></style><img src=x onerror="document.title=1">{{ 6 * 7 }}&amp;"""
    elements = show(LATENCY, ORDERS)("*", "x.tagName")
    for path in (LATENCY, ORDERS):
        text = path.read_text()
        for word in ("simulate.py", "decay", "damping", "fastexp", "optimise", "AMD"):
            text = text.replace(word, json.dumps(name + "\u202e")[1:-1] + word)
        (tmp_path / path.name).write_text(text)

    select = show(tmp_path / LATENCY.name, tmp_path / ORDERS.name)
    assert select("*", "x.tagName") == elements
    assert select(".tree li li > code")[0] == name + "\\u202edamping"
    assert select(".faulty", "x.title")[0] == name + "\\u202efastexp, prelit"
    assert name in select("title", "x.textContent")[0]


def test_large_timeline_is_to_scale_and_its_names_stay_text(show, tmp_path):
    name = '"><img src=x>'
    imports = [ModuleImport(name, None, 0.0, 5.0, 1.0)]
    imports += [ModuleImport(f"part{n}", 0, n / 500, 0.002, 0.002) for n in range(2000)]
    compiles = [
        Compile(
            f"{name}{n}",
            name,
            "numba",
            "compiled",
            name,
            name,
            name,
            None,
            5 + n / 100,
            {name: 0.01},
            0.0,
            "",
        )
        for n in range(500)
    ]
    profile = Profile(10.0, tuple(imports), tuple(compiles))
    save_result(Explanation(open_result(LATENCY).subject, profile), tmp_path / "large.json")

    select = show(tmp_path / "large.json", width=380)
    whole, importing, *_ = select(".flames span", "x.getBoundingClientRect().width")
    assert importing == pytest.approx(whole / 2, abs=0.5)
    assert len(select(".flames span")) < 100
    assert select(".flames .import", "x.textContent")[0] == name
    assert select("img") == []
    assert select("details", "x.querySelectorAll('tbody tr').length") == [2502, 500, 500]
    assert select("html", "x.scrollWidth - x.clientWidth") == [0]
    assert len(select("section > .wide tbody tr")) < 60
