"""The bundle and its parts describe the same product, and each builds on its own."""

import ast
import configparser
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

import prelit

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = sorted(path.parent.name for path in ROOT.glob("packages/*/src"))


def read_settings(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())


def source_folder(folder):
    (path,) = ROOT.glob(f"packages/{folder}/src/*/py.typed")
    return path.parent


BUNDLE = read_settings(ROOT)
PARTS = {folder: read_settings(ROOT / "packages" / folder)["project"] for folder in FOLDERS}
DISTRIBUTIONS = {source_folder(folder).name: f"prelit-{folder}" for folder in FOLDERS}
PYOBJC = {
    "dispatch": "pyobjc-framework-libdispatch",
    "Metal": "pyobjc-framework-Metal",
    "objc": "pyobjc-core",
}


def names(requirements):
    return {re.match(r"[\w-]+", requirement)[0] for requirement in requirements}


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield node.module.partition(".")[0]


def test_bundle_repeats_the_third_party_dependencies():
    declared = {each for part in PARTS.values() for each in part["dependencies"]}
    third_party = {each for each in declared if not each.startswith("prelit-")}
    assert set(BUNDLE["project"]["dependencies"]) == third_party


@pytest.mark.parametrize("table", ["optional-dependencies", "scripts", "entry-points"])
def test_bundle_repeats_the_extras_and_entry_points(table):
    merged = {name: value for part in PARTS.values() for name, value in part.get(table, {}).items()}
    assert BUNDLE["project"].get(table, {}) == merged


def test_every_part_is_bundled_checked_and_tested():
    tools = BUNDLE["tool"]
    bundled = tools["hatch"]["build"]["targets"]["wheel"]["packages"]
    assert {ROOT / path for path in bundled} == set(map(source_folder, FOLDERS))
    assert set(tools["mypy"]["packages"]) == set(DISTRIBUTIONS)
    layers = tools["importlinter"]["contracts"][0]["layers"]
    assert set(" | ".join(layers).split(" | ")) == set(DISTRIBUTIONS)
    tox = configparser.ConfigParser()
    tox.read(ROOT / "tox.ini")
    assert set(FOLDERS) <= set(re.findall(r"\w+", tox["tox"]["env_list"]))


@pytest.mark.parametrize("folder", FOLDERS)
def test_part_shares_the_bundles_version_and_licence(folder):
    part, version = PARTS[folder], prelit.__version__
    assert (part["name"], part["version"]) == (f"prelit-{folder}", version)
    for field in ("version", "license", "requires-python"):
        assert part[field] == BUNDLE["project"][field]
    assert (ROOT / "packages" / folder / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    siblings = {each for each in part["dependencies"] if each.startswith("prelit-")}
    assert siblings <= {f"{name}=={version}" for name in DISTRIBUTIONS.values()}


@pytest.mark.parametrize("folder", FOLDERS)
def test_part_imports_only_what_it_declares(folder):
    part = PARTS[folder]
    extras = part.get("optional-dependencies", {}).values()
    declared = names(part["dependencies"]).union([part["name"]], *map(names, extras))
    imported = {
        (DISTRIBUTIONS | PYOBJC).get(package, package)
        for path in source_folder(folder).rglob("*.py")
        for package in imported_packages(path)
        if package not in sys.stdlib_module_names
    }
    assert imported <= declared


@pytest.mark.parametrize("folder", FOLDERS)
def test_part_builds_outside_the_repository(folder, tmp_path):
    copy = shutil.copytree(
        ROOT / "packages" / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__")
    )
    # This builds the source distribution, and then the wheel from that.
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", copy], check=True)
    (wheel,) = copy.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    source = copy / "src"
    files = {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}
    assert packed == files
