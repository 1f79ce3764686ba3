"""The default number of threads follows the process's affinity and its cgroups' quotas."""

import os
import sys

import pytest

from prelit.runtime.cpu_quotas import cpu_quotas
from prelit.runtime.pool import default_thread_count

V1 = "5:cpuset:/other\n4:cpu,cpuacct:/jobs/7\n0::/\n"


def v1(folder, quota):
    return {
        f"cpu,cpuacct/{folder}/cpu.cfs_quota_us": f"{quota}\n",
        f"cpu,cpuacct/{folder}/cpu.cfs_period_us": "100000\n",
    }


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/\n", {"cpu.max": "250000 100000\n"}, [3]),
        ("0::/\n", {"cpu.max": "max 100000\n"}, []),
        ("0::/a/b:c\n", {"a/cpu.max": "200000 100000", "a/b:c/cpu.max": "400000 50000"}, [2, 8]),
        ("0::/a\n", {"a/cpu.max": "1000 100000", "b/cpu.max": "500000 100000"}, [1]),
        ("0::/../elsewhere\n", {"cpu.max": "100000 100000"}, []),  # outside its namespace
        ("0::/\nnonsense\n", {"cpu.max": "5 0"}, []),
        (V1, v1("jobs", 400000) | v1("jobs/7", -1), [4]),
        (V1, v1(".", 150000), [2]),  # a container without a namespace of its own
        (None, {}, []),
    ],
)
def test_quotas(membership, files, expected, tmp_path):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | ({"proc/self/cgroup": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cpu_quotas(str(tmp_path)) == expected


def test_the_least_limit_counts_unless_the_user_chooses(monkeypatch):
    for prefix in ("PRELIT", "NUMBA", "OMP"):
        monkeypatch.delenv(f"{prefix}_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(6), raising=False)
    for quotas, expected in ([], 6), ([8, 3], 3), ([8], 6):
        monkeypatch.setattr("prelit.runtime.cpu_quotas.cpu_quotas", quotas.copy)
        assert default_thread_count() == expected
    for value, expected in ("", 6), ("many", 6), ("0", 6), ("9", 6), ("4,2", 4), ("1", 1):
        monkeypatch.setenv("OMP_NUM_THREADS", value)
        assert default_thread_count() == expected
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    assert default_thread_count() == 2
    monkeypatch.setenv("PRELIT_NUM_THREADS", "12")
    assert default_thread_count() == 12


@pytest.mark.skipif(sys.platform != "linux", reason="it sets the affinity, and counts in /proc")
def test_a_worker_that_is_pinned_after_its_first_launch_starts_no_threads(project, monkeypatch):
    if default_thread_count() < 2:
        pytest.skip("needs two CPUs")
    monkeypatch.delenv("PRELIT_NUM_THREADS", raising=False)
    program = """
        import os
        @prelit.kernel
        def fill(y):
            i = prelit.global_index()
            y[i] = np.sin(i)
        y = np.zeros(1 << 21)
        fill(y, ndrange=1)
        def new_threads():
            before = len(os.listdir("/proc/self/task"))
            fill(y, ndrange=y.size)
            return len(os.listdir("/proc/self/task")) - before
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        pinned = new_threads(), prelit.backend("cpu").num_threads
        prelit.backend("cpu").num_threads = 3
        report(found=[*pinned, new_threads()])
    """
    assert project.run(program)["found"] == [0, 1, 2]
