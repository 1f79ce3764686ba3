"""Run one workload in this process, and write what it measured as JSON.

Usage: python -m benchmarks.libraries.worker COMPILER WORKLOAD CALLS OUTPUT
"""

import importlib
import json
import sys
import time
import warnings


def seconds_of(run):
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def peak_bytes():
    """`getrusage` would count the memory of the process that started this one."""
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024


def measure(compiler, workload, calls):
    """With no `calls`, it stops at the first result."""
    started = time.perf_counter()
    if compiler == "prelit":
        import prelit.numba

        prelit.numba.install()
    result = workload.first()
    report = {
        "first": time.perf_counter() - started,
        "result": result.ravel().tolist(),
        "has_llvm": "llvmlite.binding" in sys.modules,
    }
    if compiler == "prelit":
        compiled = [each for each in prelit.events() if each.kind == "compiled"]
        report["compiled"] = [(each.name, each.reason) for each in compiled]
    if calls:
        run = workload.prepare()
        run()
        report["steady"] = min(seconds_of(run) for _ in range(calls))
        report["peak_bytes"] = peak_bytes()
    return report


def main():
    compiler, name, calls, output = sys.argv[1:]
    warnings.simplefilter("ignore")
    report = measure(compiler, importlib.import_module(name), int(calls))
    with open(output, "w") as file:
        json.dump(report, file)


if __name__ == "__main__":
    main()
