"""Find out which of a package's functions compile under the drop-in."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from prelit.backends import find_toolchain
from prelit.numba.ahead_of_time.declarations import declarations_in
from prelit.precompiling.packages import locate
from prelit.precompiling.protocol import Finding, PrecompileError, Request
from prelit.precompiling.recording import ProgramFailed, programs_for, record, usable_cores
from prelit.precompiling.sources import modules_of
from prelit_cache.images.reader import IMAGE_VERSION

_NO_TYPES = "no explicit signature, and no call, has given its types"
_NO_MODULE = "its module has a problem at import"
_NOT_DEFINED = "its definition has not run"


class Verdict(NamedTuple):
    """On a function, or on a module that cannot be imported."""

    name: str
    kind: str
    file: str
    line: int
    #: "compiles", "not tried", or "fails" if any of its signatures does.
    status: str
    #: Why it was not tried.
    reason: str
    #: Those with which it compiles. One that only compiled code calls has none.
    signatures: list[str]
    failures: list[Finding]


class Outcome(NamedTuple):
    package: str
    verdicts: list[Verdict]
    #: How the command or the workloads have failed, if they have.
    failure: str


def check(
    name: str,
    command: Sequence[str] = (),
    jobs: int | None = None,
) -> Outcome:
    """Compile for this machine whatever has types, from explicit signatures and from `command`.

    Without a command, the package's workloads supply the calls, if it has any.
    """
    package = locate(name, Path.cwd(), may_be_module=True)
    request = Request(
        IMAGE_VERSION,
        (find_toolchain("cpu").target,),
        package=package.name,
        location=str(package.location),
        jobs=jobs or usable_cores(),
        wants_findings=True,
    )
    modules = [x for x in modules_of(package.name, package.location) if not x.is_test_or_script]
    findings, failure = list(declarations_in(modules)), ""
    programs = programs_for(package.name, command, signatures=True)
    try:
        for message in record(request, package, programs, on_drop_in=True):
            if isinstance(message, Finding):
                findings.append(message)
    except ProgramFailed as error:
        failure = str(error)
    if not findings and not failure:
        raise PrecompileError(f"{package.name} has no function that is written for Numba")
    return Outcome(package.name, _verdicts(findings), failure)


def _verdicts(findings: Iterable[Finding]) -> list[Verdict]:
    groups: dict[tuple[str, int, str], list[Finding]] = {}
    broken_files = set()
    for each in findings:
        file = os.path.realpath(each.file) if os.path.exists(each.file) else each.file
        if each.kind == "module":
            broken_files.add(file)
        # The names tell apart a module from its first function, and the texts that `exec` has run.
        name = "" if each.kind == "module" else each.name.rpartition(".")[2]
        groups.setdefault((file, each.line, name), []).append(each)
    return [_verdict(groups[key], key[0] in broken_files) for key in sorted(groups)]


def _verdict(findings: Sequence[Finding], is_module_broken: bool) -> Verdict:
    first = findings[0]
    defined, compiled, failed, untried = (
        [each for each in findings if each.status == status]
        for status in ("defined", "compiles", "fails", "not tried")
    )
    failures: dict[tuple[str, int], Finding] = {}
    for each in sorted(failed, key=lambda each: (not each.signature, each)):
        failures.setdefault((each.problem, each.place[1]), each)
    reasons = sorted(each.problem for each in untried if each.problem)
    reasons.append(_NO_MODULE if is_module_broken else _NO_TYPES if defined else _NOT_DEFINED)
    return Verdict(
        first.name,
        [*defined, first][0].kind,
        first.file,
        first.line,
        "fails" if failed else "compiles" if compiled else "not tried",
        "" if failed or compiled else reasons[0],
        sorted({each.signature for each in compiled} - {""}),
        list(failures.values()),
    )
