"""The arithmetic of phases, on written-out logs."""

from dataclasses import replace

import pytest

from prelit_harness.errors import MeasurementError
from prelit_harness.measure.phases import first_kernel_phases
from prelit_harness.measure.samples import start_of
from prelit_harness.runs import Event, Import, Run, Script


def event(kind, started, **times):
    return Event(kind, "step", "", started, times)


def make_run(events, imports=()):
    return Run(Script("script.py"), 100, 900, 0, None, imports, events, frozenset())


def phases(events, imports=()):
    found = first_kernel_phases(make_run(events, imports))
    return {phase: seconds for phase, seconds in found.items() if seconds}


def test_time_before_the_launch_is_imports_and_script():
    imports = Import("numpy", 101, 111), Import("prelit", 112, 114), Import("prelit_cpu", 118, 119)
    assert phases([event("loaded", 120, verify=1, load=2, run=4)], imports) == {
        "import numpy": 10,
        "import prelit": 3,
        "script": 7,
        "verify": 1,
        "load": 2,
        "run": 4,
    }


def test_numpy_imported_by_prelit_counts_as_numpy():
    imports = Import("numpy", 101, 111), Import("prelit", 100, 113)
    found = phases([event("loaded", 113, run=1)], imports)
    assert found == {"import numpy": 10, "import prelit": 3, "run": 1}


def test_runtime_events_count_only_inside_the_first_launch():
    events = [
        event("runtime_compiled", 101, generate=20),
        event("runtime_compiled", 124, generate=30),  # inside only thanks to the one before
        event("compiled", 100, generate=2, run=3),
        event("runtime_compiled", 160, generate=50),
    ]
    assert phases(events) == {"generate": 52, "run": 3}


def test_later_kernels_and_imports_do_not_count():
    events = [event("loaded", 100, run=5), event("compiled", 105, infer=7, run=1)]
    assert phases(events, [Import("prelit_llvm", 106, 108)]) == {"run": 5}


def test_compiling_ahead_of_the_launch_counts_once():
    events = [event("compiled", 101, infer=2, **{"import": 5}), event("loaded", 110, run=1)]
    found = phases(events, [Import("prelit_llvm", 102, 107)])
    assert found == {"script": 3, "import": 5, "infer": 2, "run": 1}


def test_compiling_is_not_launching():
    with pytest.raises(MeasurementError, match="launched no kernel"):
        phases([event("compiled", 101, infer=2)])


@pytest.mark.parametrize(("driver", "launch"), [(100, 120), (101, 100)])
def test_driver_counts_before_the_launch_and_within_it(driver, launch):
    events = [event("driver", driver, driver=20), event("loaded", launch, load=1, driver=8, run=1)]
    assert phases(events) == {"driver": 28, "load": 1, "run": 1}


def test_added_package_is_left_out_but_not_the_stack_that_it_imports():
    imports = Import("numpy", 103, 113), Import("prelit", 102, 115)
    events = [event("compiled", 120, infer=5, run=1), event("loaded", 152, run=1)]
    run = replace(make_run(events, imports), added=(Import("extension", 101, 150),))
    found = {phase: seconds for phase, seconds in first_kernel_phases(run).items() if seconds}
    assert found == {"import numpy": 10, "import prelit": 3, "script": 3, "run": 1}


def test_first_kernel_counts_again_after_a_late_import():
    events = [event("loaded", 100, run=1), event("compiled", 160, infer=5, run=1)]
    events.append(Event("compiled", "other", "", 170, {"infer": 50, "run": 1}))
    found = first_kernel_phases(replace(make_run(events), restarted=150))
    assert (found["infer"], found["run"], found["script"]) == (5, 2, 0)


def test_unknown_phases_are_kept():
    assert phases([event("loaded", 100, link=8, run=1)]) == {"link": 8, "run": 1}


def test_one_slow_round_does_not_move_the_medians():
    runs = [make_run([event("loaded", 101, run=seconds)]) for seconds in (2, 90, 3)]
    start = start_of(runs)
    assert (start.seconds, start.phases["run"], start.totals) == (4, 3, [3, 91, 4])
