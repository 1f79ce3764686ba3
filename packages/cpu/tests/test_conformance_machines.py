"""The conformance suite on the machines below the host's best, which have other lanes and masks.

Each runs a different sixth of the tests, or with PRELIT_WHOLE_SUITE=1 all of them.
"""

import sys

import pytest

from prelit.testing import Conformance
from prelit_cpu import CPUBackend, runnable_machines
from prelit_test_support.sampling import is_whole

pytestmark = pytest.mark.sweep

SYSTEM = "-windows" if sys.platform == "win32" else ""
MACHINES = [level + SYSTEM for level in ("x86-64-v3", "x86-64-v2", "x86-64")]


def suite_for(machine):
    if machine not in runnable_machines()[1:]:
        skip = pytest.mark.skip(reason=f"{machine} is not below this host's best machine")
        return skip(type("Suite", (Conformance,), {}))
    names = [name for name in dir(Conformance) if name.startswith("test_")]
    share = names[MACHINES.index(machine) :: 2 * len(MACHINES)]
    left_out = () if is_whole() else set(names) - set(share)
    return type("Suite", (Conformance,), {"backend": CPUBackend(machine)} | dict.fromkeys(left_out))


TestV3, TestV2, TestBaseline = map(suite_for, MACHINES)
