"""The first process compiles, and later ones load, without a compiler."""

import pathlib
import shutil
import zipfile

import pytest

import prelit
from prelit.runtime.loader import SYSTEM
from prelit_cache.keys.identity import package_folder

PROGRAM = """
def scaled(a, x):
    return a * np.sqrt(x)

@prelit.kernel
def saxpy(y, a, x):
    i = prelit.global_index()
    y[i] += scaled(a, x[i])

x, y = np.full(5, 9, np.float32), np.ones(5, np.float32)
saxpy(y, 2.0, x, ndrange=5)
report(y=y.tolist(), modules=sorted(sys.modules))
"""
WARM_MODULES = """
prelit prelit.backends prelit.decorators prelit.preload
prelit.dispatch prelit.dispatch.call prelit.dispatch.guards prelit.dispatch.identity
prelit.dispatch.keys prelit.dispatch.launch prelit.dispatch.lookup prelit.dispatch.provenance
prelit.runtime prelit.runtime.loader prelit.runtime.plans prelit.runtime.pool prelit.runtime.structs
prelit_abi prelit_abi.artefact prelit_abi.describe prelit_abi.language
prelit_abi.library_names
prelit_cache prelit_cache.digest prelit_cache.edges prelit_cache.events prelit_cache.images
prelit_cache.keys prelit_cache.keys.identity
prelit_cache.store prelit_cache.store.reader
prelit_cpu
"""
LIGHT_MODULES = {"__future__", "_blake2", "_opcode", "_opcode_metadata", "gc", "opcode"}
#: Kernels compiled, kernels loaded, and shared code compiled, which is shipped.
COLD, WARM = (1, 0, 0), (0, 1, 0)
#: Each system but Linux has its own calls in modules of their own.
OF_SYSTEM = {
    "linux": [],
    "macos": ["prelit.runtime.macos"],
    "windows": [
        "prelit.runtime.windows",
        "prelit_abi.symbols",
        "prelit_cache.store.windows",
        "prelit_cache.keys.windows",
    ],
}


def counts(result):
    assert result["y"] == [7.0] * 5
    return result["compiled"], result["loaded"], result["runtime_compiled"]


@pytest.fixture(scope="module")
def starts(new_project):
    project = new_project()
    return project.run(PROGRAM), project.run(PROGRAM)


def test_cold_start_compiles_and_warm_start_only_loads(starts):
    cold, warm = starts
    assert (counts(cold), counts(warm)) == (COLD, WARM)
    assert cold["inferred"] >= 2
    assert (warm["inferred"], warm["invalidated"], cold["stderr"], warm["stderr"]) == (0, 0, "", "")


def test_warm_start_imports_exactly_these_modules(starts, project):
    cold, warm = (set(each["modules"]) for each in starts)
    floor = project.folder / "main.py"
    floor.write_text(
        "import sys, numpy\nnames = list(sys.modules)\n"
        "import json\nprint(json.dumps({'modules': names}))"
    )
    added = warm - set(project.run(None)["modules"])
    assert "llvmlite" in cold - warm
    assert sorted(added - LIGHT_MODULES) == sorted(WARM_MODULES.split() + OF_SYSTEM[SYSTEM])


def test_further_warm_kernel_opens_one_file_and_lists_no_folder(project):
    second = """
def shifted(x):
    return x + 1

@prelit.kernel
def another(y):
    y[0] = shifted(y[0])

seen = []
sys.addaudithook(lambda event, _: seen.append(event) if event in ("open", "os.listdir") else None)
another(y, ndrange=1)
report(first=float(y[0]), seen=seen[:])
"""
    _, warm = project.run(PROGRAM + second), project.run(PROGRAM + second)
    assert (warm["first"], warm["loaded"], warm["seen"]) == (8, 2, ["open"])


def test_first_kernel_sets_off_no_full_collection_and_leaves_the_collector_as_it_was(project):
    # A full collection follows the second of the middle generation, which is now frequent.
    program = """
import gc
x = np.zeros(1)

@prelit.kernel
def first(x):
    x[0] = 1

gc.collect()
gc.set_threshold(700, 1, 1)
full = []
gc.callbacks.append(lambda _, details: full.append(details["generation"] == 2))
first(x, ndrange=1)
report(x=x[0], full=sum(full), threshold=gc.get_threshold()[:2], is_enabled=gc.isenabled())
"""
    for result in project.run(program), project.run(program):
        assert (result["x"], result["full"]) == (1, 0)
        assert (result["threshold"], result["is_enabled"]) == ([700, 1], True)


def test_moved_file_with_new_lines_docstring_and_hash_seed_still_loads(new_project):
    first, second = new_project(), new_project()
    first.run(PROGRAM, PYTHONHASHSEED="1")
    edited = "\n\n# new\n" + PROGRAM.replace("x):\n", 'x):\n    """New."""\n')
    result = second.run(edited, PYTHONHASHSEED="2", PRELIT_CACHE_DIR=str(first.cache))
    assert counts(result) == WARM


def test_simultaneous_cold_starts_agree_and_store_identical_entries(new_project):
    shared, alone = new_project(), new_project()
    shared.write("main.py", PROGRAM)
    processes = [shared.start(None, PYTHONHASHSEED=seed) for seed in "12"]
    assert [shared.finish(each)["y"] for each in processes] == [[7.0] * 5] * 2
    alone.run("\n\n" + PROGRAM, PYTHONHASHSEED="3")
    first, second = (
        {path.parts[-2:]: path.read_bytes() for path in each.cache.glob("*/entries/*/*")}
        for each in (shared, alone)
    )
    assert len(first) == COLD[0] + COLD[2]
    assert first == second


def test_prelit_in_a_zip_file_compiles_and_then_loads(project):
    with zipfile.ZipFile(archive := project.folder / "app.zip", "w") as file:
        for name in (
            "prelit",
            "prelit_cache",
            "prelit_abi",
            "prelit_compiler",
            "prelit_cpu",
            "prelit_llvm",
        ):
            folder = pathlib.Path(package_folder(name))
            for source in [*folder.rglob("*.py"), *folder.rglob("*.bin")]:
                file.write(source, source.relative_to(folder.parent))
    program = f"{PROGRAM}\nassert 'app.zip' in prelit.__file__"
    runs = [project.run(program, PYTHONPATH=str(archive)) for _ in range(2)]
    assert list(map(counts, runs)) == [COLD, WARM]


def test_damaged_store_is_compiled_again_and_repaired(project):
    project.run(PROGRAM)
    for path in project.cache.rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:-1])
    assert [counts(project.run(PROGRAM)) for _ in range(2)] == [COLD, WARM]


def test_unusable_cache_folder_warns_once_and_the_kernel_runs(project):
    project.cache.touch()
    result = project.run(PROGRAM)
    assert counts(result) == COLD
    assert result["stderr"].count("prelit cannot cache compiled code") == 1


def test_log_says_which_helper_was_edited(project):
    project.run(PROGRAM)
    result = project.run(PROGRAM.replace("a * np", "-a * np"), PRELIT_LOG="1")
    assert (result["y"], result["invalidated"], result["compiled"]) == ([-5.0] * 5, 1, 1)
    assert "prelit: invalidated saxpy(float32[:], float, float32[:])" in result["stderr"]
    assert "helper __main__.scaled has changed" in result["stderr"]


def test_stored_code_reports_an_error_at_the_line_where_it_is_now(project):
    program = PROGRAM.replace("ndrange=5)", "ndrange=6)").replace("saxpy(y, 2", "try: saxpy(y, 2")
    program = program.replace("report(", "except IndexError as error: report(error=str(error), ")
    project.run(program)
    result = project.run("\n" * 20 + program)
    lines = (project.folder / "main.py").read_text().splitlines()
    line = lines.index("    y[i] += scaled(a, x[i])") + 1
    assert result["compiled"] == 0
    assert f'main.py", line {line}, in saxpy' in result["error"]


def test_launch_code_is_compiled_again_for_another_launcher_version(project):
    copy = shutil.copytree(pathlib.Path(prelit.__file__).parent, project.folder / "prelit")
    program = "report(result=prelit.function(lambda x: x + 1)(41))"
    assert project.run(program)["result"] == 42
    records = copy / "runtime/structs.py"
    edited = records.read_text().replace(") = OPCODES", ") = reversed(OPCODES)")
    records.write_text(edited + "LAUNCHER_VERSION += 1\n")
    result = project.run(program)
    assert (result["result"], result["runtime_compiled"]) == (42, 1)
