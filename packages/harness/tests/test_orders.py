"""The matrix's mechanics, with a stand-in for prelit."""

import itertools

import pytest

from prelit_harness.cli.main import main
from prelit_harness.errors import MeasurementError
from prelit_harness.orders import measure_orders, plan_orders
from prelit_harness.render.summaries import summarise
from prelit_harness.results.faults import find_faults
from prelit_harness.runs import PLAIN, Order, Script

# Its one kernel is compiled anew for each state of `rules`.
STAND_IN = """
    import os
    from prelit_cache.events import Event, record

    rules = set()

    def launch():
        key = "step " + " ".join(sorted(rules))
        stored = os.path.join(os.environ["PRELIT_CACHE_DIR"], key)
        event = Event("loaded" if os.path.exists(stored) else "compiled", "step", reason=key)
        open(stored, "a").close()
        event.times["run"] = 1e-6
        record(event)
"""
BOLD = "import prelit; prelit.rules.add('bold')"
BESIDE_FIRST = "import sys, prelit\nif 'first' in sys.modules: prelit.rules.add('both')"


@pytest.fixture
def project(write_script, tmp_path, monkeypatch):
    def write(ending="", **modules):
        for name, source in {"prelit": STAND_IN, "quiet": "", **modules}.items():
            write_script(source, name=f"{name}.py")
        return write_script(f"import prelit\nprelit.launch()\n{ending}")

    monkeypatch.chdir(tmp_path)
    return write


def permutations_of(orders):
    return [order.packages for order in orders if len(order.packages) > 1]


def test_one_package_takes_each_position():
    assert plan_orders(["a", "a"]) == [Order(("a",)), Order((), ("a",)), Order(late=("a",))]


def test_up_to_four_packages_take_every_order():
    assert permutations_of(plan_orders("abcd")) == list(itertools.permutations("abcd"))
    assert {len(order.before) for order in plan_orders("abcd")[12:]} == {0, 1, 2, 3, 4}


def test_more_packages_take_a_seeded_sample():
    sample = permutations_of(plan_orders("abcde"))
    assert len(set(sample)) == len(sample) == 24
    assert all(sorted(each) == list("abcde") for each in sample)
    assert sample == permutations_of(plan_orders("abcde"))
    assert sample != permutations_of(plan_orders("abcde", seed=1))


def test_packages_are_imported_where_the_order_says(write_script, sandbox, tmp_path):
    note = f"print(__name__, file=open({str(tmp_path / 'log')!r}, 'a'))\n"
    for name in ("prelit", "early", "unrelated", "middle", "last"):
        write_script(note, name=f"{name}.py")
    write_script("import prelit\n" + note, name="library.py")
    script = write_script(f"import unrelated\nimport library\n{note}raise SystemExit")
    sandbox.run(script, sandbox.new_folder(), Order(("early",), ("middle",), ("last",)))
    log = (tmp_path / "log").read_text()
    assert log.split() == "early unrelated prelit library middle __main__ last __main__".split()


def test_no_order_hides_anothers_miss(project):
    script = project(bold=BOLD)
    matrix = measure_orders(script, plan_orders(["bold"]), rounds=2)
    for outcome in matrix.outcomes:
        compiles = [sample.counts["compiled"] for sample in outcome.start.samples]
        assert compiles == [len(outcome.order.packages)] * 2
    assert not matrix.passed


def test_combination_is_blamed_if_no_package_does_it_alone(project):
    script = project(first="", second=BESIDE_FIRST)
    matrix = measure_orders(script, plan_orders(["second", "first"], late=False), rounds=1)
    (fault,) = find_faults(matrix.outcomes)
    assert fault.packages == ("first", "second")
    assert [order.packages for order in fault.orders] == [("first", "second")]


def faults_of(script, packages, **options):
    matrix = measure_orders(script, plan_orders(packages, late=False, **options), rounds=1)
    return matrix, {fault.packages for fault in find_faults(matrix.outcomes)}


@pytest.mark.parametrize(
    ("first", "second", "faults", "culprits"),
    [
        ("", BESIDE_FIRST, {("first", "second")}, "first with second"),
        (BOLD, BESIDE_FIRST, {("first",), ("first", "second")}, "first and first with second"),
        (BOLD, BOLD, {("first",), ("second",), ("first", "second")}, "first and second"),
        ("import os, prelit; prelit.rules.add(os.urandom(8).hex())", "", {("first",)}, "first"),
    ],
    ids=["together", "worse together", "each alone", "reason varies"],
)
def test_bystander_is_never_blamed(project, first, second, faults, culprits):
    script = project(first=first, second=second)
    matrix, found = faults_of(script, ["first", "quiet", "second"])
    assert found == faults
    assert summarise(matrix).verdict.endswith(f"because of {culprits}.")


def test_packages_own_kernel_may_have_the_name_of_the_scripts(project):
    own = "import prelit; prelit.rules.add('own'); prelit.launch(); prelit.rules.clear()"
    assert measure_orders(project(own=own), plan_orders(["own"]), rounds=1).passed


def test_scripts_kernel_counts_though_the_package_launched_it_first(project):
    eager = f"{BOLD}; prelit.launch(); prelit.launch = lambda: None"
    other = "event = prelit.Event('loaded', 'other'); event.times['run'] = 0; prelit.record(event)"
    script = project(other, eager=eager)
    matrix, found = faults_of(script, ["eager"])
    assert found == {("eager",)}
    assert [outcome.kernels for outcome in matrix.outcomes] == [set(), {"step"}, {"step"}]


def test_script_that_chooses_its_own_cache_is_refused(project, tmp_path):
    """All orders would share it, and the first to compile would hide the others' misses."""
    script = project(bold=BOLD)
    choice = f"import os; os.environ['PRELIT_CACHE_DIR'] = {str(tmp_path)!r}\n"
    script.path.write_text(choice + script.path.read_text())
    with pytest.raises(MeasurementError, match="changes PRELIT_CACHE_DIR"):
        faults_of(script, ["bold"])


def test_package_that_comes_after_the_launch_is_owned_up_to(project, write_script):
    assert faults_of(project(), ["quiet"])[0].warnings == ()
    matrix, _ = faults_of(write_script("import script", name="outer.py"), ["quiet"])
    assert "packages after prelit come too late" in summarise(matrix).verdict


def test_output_that_was_steady_by_luck_blames_no_package(project):
    # The first three runs are plain ones.
    script = project("log = open('log', 'a'); log.write('.'); print(log.tell() > 3)")
    matrix, _ = faults_of(script, ["quiet"])
    assert [outcome.output_changed for outcome in matrix.outcomes] == [None] * 3


def test_broken_package_is_not_called_missing(project):
    with pytest.raises(MeasurementError, match=r"(?s)^looking for broken\.part .*'its_dependency'"):
        faults_of(project(broken="import its_dependency"), ["broken.part"])


def test_script_that_varies_by_itself_blames_no_package(project, capsys):
    project(
        "import os; prelit.rules.add(os.urandom(8).hex()); prelit.launch(); print(prelit.rules)"
    )
    assert main("orders --with quiet --rounds 1 script.py".split()) == 1
    report = capsys.readouterr().out
    assert "in 5 of 5 orders, because of the script itself." in report
    assert report.count("varies") == 5


def test_changed_output_alone_is_shown_but_passes(project, capsys):
    project("import sys; print('quiet' in sys.modules)")
    assert main("orders --with quiet --rounds 1 --no-late script.py".split()) == 0
    assert "No kernel recompiles in 3 orders. The output changes in 2" in capsys.readouterr().out


def test_failing_order_is_an_outcome(project, temporary_folder):
    script = project(picky="import sys; assert 'prelit' not in sys.modules, 'too late'")
    matrix = measure_orders(script, plan_orders(["picky"]), rounds=1)
    failed = [outcome for outcome in matrix.outcomes if outcome.failure]
    assert [each.order for each in failed] == [Order(after=("picky",)), Order(late=("picky",))]
    assert all("too late" in each.failure and "while picky" in each.failure for each in failed)
    assert not matrix.passed
    assert not list(temporary_folder.iterdir())


def test_script_that_cannot_run_twice_is_explained(project):
    script = project("assert not hasattr(prelit, 'ran'); prelit.ran = True")
    with pytest.raises(MeasurementError, match="--no-late"):
        measure_orders(script, plan_orders(["quiet"]), rounds=1)


def test_scripts_own_variables_reach_every_run(project):
    path = project("import os; os.environ['PLATE']").path
    script = Script(path, environment=(("PLATE", "steel"),))
    assert measure_orders(script, [Order(("quiet",))], rounds=1)[PLAIN].passed


@pytest.mark.parametrize(
    ("words", "settings", "message"),
    [
        ("--with quiet,absent,gone.part", "", "absent, gone.part are not installed"),
        ("--with scikit-learn", "", "'scikit-learn' is not a name that `import` takes"),
        ("", "", "name the packages"),
        ("", "tool.prelit.orders.with = ['absent']", "absent is not installed"),
        ("", "tool.prelit.orders.with = 'quiet'", "must be a list of names"),
        ("", "tool.prelit = 3", "must be a list of names"),
        ("", "[tool", "cannot read"),
    ],
)
def test_bad_packages_are_refused_before_the_script_runs(
    project, tmp_path, temporary_folder, capsys, words, settings, message
):
    project("open('ran', 'w')")
    (tmp_path / "pyproject.toml").write_text(settings)
    assert main(["orders", *words.split(), "script.py"]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "ran").exists()
    assert not list(temporary_folder.iterdir())


# As with Numba, the saved code does not notice that a package has changed what it computes.
FORGETFUL = """
import pathlib
saved = pathlib.Path(prelit.os.environ["PRELIT_CACHE_DIR"], "answer")
if not saved.exists():
    saved.write_text(str(getattr(prelit, "answer", 1)))
print(saved.read_text())
"""


def test_output_that_an_empty_cache_would_change_is_stale(project, capsys):
    project(FORGETFUL, patch="import prelit; prelit.answer = 2")
    assert main("orders --with patch --rounds 1 --no-late script.py".split()) == 1
    report = capsys.readouterr().out
    assert "Stale code runs in 2 of 3 orders" in report
    endings = [line.split()[-1] for line in report.splitlines() if "x " in line[-12:]]
    assert endings == ["same", "stale", "stale"]


def test_package_that_makes_the_output_vary_is_not_stale(project):
    noisy = "import os, prelit; prelit.noise = os.urandom(8)"
    script = project("print(getattr(prelit, 'noise', 0))", noisy=noisy)
    matrix = measure_orders(script, [Order(("noisy",))], rounds=1, find_stale=True)
    assert [outcome.stale for outcome in matrix.outcomes] == [False, None]


def test_cold_run_that_times_out_is_not_stale(project):
    slow = """
        import os, time
        if not os.listdir(os.environ["PRELIT_CACHE_DIR"]):
            time.sleep(60)
    """
    script = project(slow=slow)
    matrix = measure_orders(script, [Order(("slow",))], rounds=1, timeout=3, find_stale=True)
    assert [outcome.stale for outcome in matrix.outcomes] == [False, None]
    assert "Stale code cannot be ruled out in 1 of them" in summarise(matrix).verdict


def test_stale_code_is_found_beside_warps_log(project):
    warp = """
        import os, time
        print("Kernel cache:", os.environ["WARP_CACHE_PATH"])
        print(f"Module m 5aa6e44 load on device 'cpu' took {time.time()} ms  (cached)")
    """
    script = project(
        f"import warp\n{FORGETFUL}", warp=warp, patch="import prelit; prelit.answer = 2"
    )
    matrix = measure_orders(script, [Order(("patch",))], rounds=1, find_stale=True)
    assert [outcome.stale for outcome in matrix.outcomes] == [False, True]


def test_script_without_a_compiler_is_not_told_to_import_one(project, capsys):
    project()
    assert main("orders --with quiet --rounds 1 --no-late -c print(1)".split()) == 0
    assert capsys.readouterr().out.splitlines()[-1] == (
        "Timed 3 orders. The script uses no compiler that is observed. "
        "The script has no import statement, so no package could be imported after one."
    )
