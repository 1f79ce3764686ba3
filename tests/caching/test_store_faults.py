"""Real launches, in fresh processes, on stores that are damaged, unusable, contended or small."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from prelit_cache.store.inventory import Inventory, total_size
from prelit_cache.store.maintenance import find_unusable
from prelit_cache.store.usage import BLOCK
from prelit_test_support.systems import posix_only

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and permissions")

# Runs its first argument, then launches one specialisation for each of the others.
SCRIPT = """\
import json, os, sys
import numpy as np
import prelit

def shifted(value):
    return value + 1

@prelit.kernel
def fill(x, factor):
    i = prelit.global_index()
    x[i] = shifted(i) * factor

# Shared code goes through the store too, as in a checkout that has not been installed.
import prelit.runtime.loader
prelit.runtime.loader.shipped_path = lambda *_: "absent"

exec(sys.argv[1])
results = []
for factor in map(int, sys.argv[2:]):
    x = np.zeros(4, np.int64)
    fill(x, prelit.Val(factor), ndrange=4)
    results.append(x.tolist())
# Only a launch that is slow by chance needs the thread pool.
shared = [x for x in prelit.events() if x.kind == "runtime_compiled" and x.name != "pool"]
counts = prelit.stats().compiled, prelit.stats().loaded, len(shared)
print(json.dumps([results, counts, list(sys.modules)]))
"""

NO_HOME = """
import pwd
pwd.getpwuid = {}.__getitem__
for name in ("HOME", "XDG_CACHE_HOME", "PRELIT_CACHE_DIR"):
    os.environ.pop(name, None)
"""

NO_WORKING_DIRECTORY = "os.mkdir('gone'); os.chdir('gone'); os.rmdir('../gone')\n"

# Dies with half of its Nth file written. The last line holds all racers until each is ready.
RACER = """
import builtins, prelit_cache.store.writer
writes = []
def open_or_die(path, mode, **options):
    file = builtins.open(path, mode, **options)
    writes.append(path)
    if len(writes) == {fatal_write}:
        def write(data):
            os.write(file.fileno(), data[: len(data) // 2])
            os.kill(os.getpid(), 9)
        file.write = write
    return file
prelit_cache.store.writer.open = open_or_die
print(flush=True); sys.stdin.read()
"""


class Outcome(NamedTuple):
    #: Kernels compiled, kernels loaded, and shared launch code compiled.
    counts: tuple[int, int, int]
    warnings: list[str]
    modules: list[str]


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.cache = folder / "cache"
        self.root = self.cache / "store-1"
        self.environment = {"PRELIT_CACHE_DIR": str(self.cache), "PRELIT_CACHE_SIZE": ""}
        (folder / "script.py").write_text(SCRIPT)

    def start(self, *factors, prelude="", wrapper=(), warnings="always"):
        script = self.folder / "script.py"
        return subprocess.Popen(
            [*wrapper, sys.executable, "-W", warnings, script, prelude, *map(str, factors)],
            cwd=self.folder,
            env=os.environ | self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *factors, **options):
        return finish(self.start(*factors, **options), factors)

    def files(self):
        return Inventory(str(self.cache)).files


def finish(process, factors):
    try:
        output, errors = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == 0, errors
    results, counts, modules = json.loads(output)
    assert results == [[factor * value for value in (1, 2, 3, 4)] for factor in factors]
    return Outcome(tuple(counts), [x for x in errors.splitlines() if "Warning: " in x], modules)


def require(command, reason):
    if not shutil.which(command[0]) or subprocess.run(command, capture_output=True).returncode:
        pytest.skip(reason)


def assert_one_warning(outcome, cause):
    assert outcome.counts == (2, 0, 1)
    assert len(outcome.warnings) == 1
    assert cause in outcome.warnings[0]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def flip_bit(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-1], lambda data: b"", flip_bit],
    ids=["truncated", "emptied", "bit-flipped"],
)
def test_damaged_files_are_detected_and_replaced(project, damage):
    assert project.run(2).counts == (1, 0, 1)
    shared = list(project.root.glob("entries/*/code"))
    kernels = [path for path in project.root.glob("entries/*/*") if path not in shared]
    # A helper's alias is not read while an entry carries it, so the compile is what repairs it.
    # Only a compile writes the index and the provenance, too.
    aliases = list(project.root.glob("aliases/*"))
    for paths, counts in [(kernels + aliases, (1, 0, 0)), (shared + aliases, (0, 1, 1))]:
        for path in paths:
            path.write_bytes(damage(path.read_bytes()))
        assert project.run(2)[:2] == (counts, [])
        unusable = [file.name for file in find_unusable(Inventory(str(project.cache)))]
        left = [name for name in unusable if Path(name).name != "code"]  # the pool's, if any
        assert len(left) == 3 * counts[1], "only those three may stay, and only after a load"
    final = project.run(2)
    assert final[:2] == ((0, 1, 0), [])
    assert "prelit_cache.keys.syntax" not in final.modules


@posix_only("modes")
def test_read_only_folder_warns_once_and_still_serves(project):
    project.run(2)
    wrapper = ()
    if os.geteuid() == 0:
        wrapper = ("setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override")
    for path in (project.cache, *project.cache.rglob("*")):
        path.chmod(0o500 if path.is_dir() else 0o400)
    try:
        refused = ["sh", "-c", '! mkdir "$0"', project.cache / "trial"]
        require([*wrapper, *refused], "permissions do not bind this user, and setpriv cannot help")
        assert project.run(2, wrapper=wrapper)[:2] == ((0, 1, 0), [])
        outcome = project.run(2, 3, 4, wrapper=wrapper)
    finally:
        for path in (project.cache, *project.cache.rglob("*")):
            path.chmod(0o700)
    assert outcome.counts == (2, 1, 0)
    assert ["Permission denied" in warning for warning in outcome.warnings] == [True]


@posix_only("mount")
def test_full_disk_warns_once(project):
    project.cache.mkdir()
    mount = 'mount -t tmpfs -o size=8k,mode=700 none "$0" && exec "$@"'
    wrapper = ("unshare", "--map-root-user", "--mount", "sh", "-c", mount, project.cache)
    require([*wrapper, "true"], "a small file system needs a mount namespace")
    assert_one_warning(project.run(2, 3, wrapper=wrapper), "No space left")


@posix_only("limit on a file's size")
def test_write_that_fails_halfway_leaves_nothing(project):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))"
    project.environment["PYTHONDONTWRITEBYTECODE"] = "1"
    assert_one_warning(project.run(2, 3, prelude=limit), "too large")
    assert project.files() == []


@pytest.mark.parametrize(
    ("folder", "prelude", "cause", "warnings"),
    [
        ("script.py", "", "not a folder", "always"),
        ("script.py/cache", "", "Not a directory", "error"),
        ("link", "os.symlink('unmounted/disk', 'link')", "No such file", "always"),
        ("cache", NO_WORKING_DIRECTORY, "No such file", "error"),
        ("", NO_HOME, "no home folder", "always"),
        ("", NO_HOME + NO_WORKING_DIRECTORY, "no home folder", "error"),
        ("cache", "os.mkdir('cache'); os.chmod('cache', 0o777)", "other users", "error"),
    ],
    ids=["file", "under a file", "missing", "no directory", "no home", "neither", "shared"],
)
@posix_only("such errors and links")
def test_unusable_folder_warns_once(project, folder, prelude, cause, warnings):
    project.environment["PRELIT_CACHE_DIR"] = folder
    assert_one_warning(project.run(2, 3, prelude=prelude, warnings=warnings), cause)
    assert not list(project.folder.rglob("store-*"))


def test_folder_that_goes_missing_is_made_again(project):
    prelude = "fill(np.zeros(4), 1, ndrange=4); import shutil; shutil.rmtree('cache')"
    assert project.run(2, prelude=prelude)[:2] == ((2, 0, 1), [])
    assert project.run(2)[:2] == ((0, 1, 1), [])


def test_bad_size_warns_once_and_caching_goes_on(project):
    project.environment["PRELIT_CACHE_SIZE"] = "plenty"
    assert_one_warning(project.run(2, 3, warnings="error"), "PRELIT_CACHE_SIZE")
    assert project.run(2, 3).counts == (0, 2, 0)


def test_racers_survive_writers_that_are_killed(project):
    # A doomed racer also has kernels of its own, so it gets to its Nth write whoever comes first.
    survivors = [(2, 3), (3, 2)] * 5
    doomed = [(2, 3, *range(10 * n, 10 * n + n)) for n in range(1, 7)]
    racers = [project.start(*x, prelude=RACER.format(fatal_write=0)) for x in survivors]
    racers += [project.start(*x, prelude=RACER.format(fatal_write=len(x) - 2)) for x in doomed]
    try:
        for racer in racers:
            assert racer.stdout.readline() == "\n"
        assert not project.cache.exists()
        for racer in racers:
            racer.stdin.close()
            racer.stdin = None
        for racer, factors in zip(racers, survivors, strict=False):
            outcome = finish(racer, factors)
            assert (outcome.counts[0] + outcome.counts[1], outcome.warnings) == (2, [])
        for racer in racers[len(survivors) :]:
            racer.communicate(timeout=300)
            assert racer.returncode == (9 if os.name == "nt" else -signal.SIGKILL)
    finally:
        for racer in racers:
            racer.kill()

    following = project.run(2, 3)
    assert following[:2] == ((0, 2, 0), [])
    assert find_unusable(Inventory(str(project.cache))) == {}

    halves = list(project.root.glob("temporary/.*"))
    assert len(halves) == len(doomed)
    for path in halves:
        os.utime(path, (0, 0))
    assert project.run(4).counts == (1, 0, 0)
    assert not list(project.root.glob("temporary/.*"))


def test_kernel_in_use_outlasts_newer_ones(project):
    filling = project.run(*range(1, 9))
    assert "prelit_cache.store.eviction" not in filling.modules
    warm = project.run(1)
    assert warm.counts == (0, 1, 0)
    assert not {"prelit_cache.store.eviction", "prelit_cache.store.usage"} & set(warm.modules)

    cap = total_size(project.files()) + BLOCK
    project.environment["PRELIT_CACHE_SIZE"] = str(cap)
    assert project.run(9).counts == (1, 0, 0)
    assert total_size(project.files()) <= cap

    project.environment["PRELIT_CACHE_SIZE"] = ""
    kept = project.run(1, 8, 9)
    assert kept.counts == (0, 3, 0)
    assert "prelit_cache.keys.syntax" not in kept.modules  # no alias was lost
    assert project.run(2).counts == (1, 0, 0)
