"""How much CPU time Linux's control groups allow this process."""

from __future__ import annotations

import math
import os


def cpu_quotas(root: str = "") -> list[int]:
    """The CPUs' worth of time that each cgroup over this process allows, rounded up."""
    quotas = []
    for line in _read(f"{root}/proc/self/cgroup").splitlines():
        controllers, _, path = line.partition(":")[2].partition(":")
        if controllers and "cpu" not in controllers.split(","):
            continue
        # Version 2 names no controllers. A container may have its own group mounted at the top,
        # so that the folders below do not exist.
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        steps = [step for step in path.split("/") if step]
        if ".." in steps:  # the group lies outside this container's view
            continue
        for depth in range(len(steps) + 1):
            folder = "/".join([f"{root}/sys/fs/cgroup", controllers, *steps[:depth]])
            words = " ".join(_read(f"{folder}/{name}") for name in names).split()
            if len(words) == 2 and all(word.isdecimal() and int(word) for word in words):
                quota, period = map(int, words)
                quotas.append(math.ceil(quota / period))
    return quotas


def _read(path: str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""
