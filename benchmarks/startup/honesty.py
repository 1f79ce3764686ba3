"""Change a project under each stack's warm cache, and count stale, needless and crashing runs."""

import argparse
import itertools
import os
import shutil
import sys
import time
from dataclasses import replace

from benchmarks.startup.honesty_project import CHANGES, DIALECTS, FILES, RESULT, Change
from benchmarks.support.installed_peers import PEERS, describe_setting
from benchmarks.support.markdown_table import print_table
from prelit_harness.errors import MeasurementError
from prelit_harness.measure.sandbox import Sandbox
from prelit_harness.probes.stacks import NUMBA, PRELIT
from prelit_harness.runs import Script

FAULTS = ("stale", "needless", "crash")
# Python trusts bytecode if its source has the same size and the same time, to the second.
_seconds = itertools.count(int(time.time()) - 3600)


class Project:
    """The project and its cache, which `reset` takes back to just after their first run."""

    def __init__(self, sandbox, stack):
        if stack == NUMBA:  # by default its cache lies beside the source, and so moves with it
            stack = replace(stack, variables=((stack.cache_variable, ""),))
        self.sandbox, self.stack, self.dialect = sandbox, stack, DIALECTS[stack.name]
        self.root = sandbox.new_folder()
        self.source, self.cache = self.root / "source", self.root / "cache"
        (self.source / "package").mkdir(parents=True)
        self.cache.mkdir()
        for name, template in FILES.items():
            self.write(name, template.format(**self.dialect._asdict()))
        if self.run() != (RESULT, True):
            raise MeasurementError(
                f"the first run with {stack.name} should compile and give {RESULT}"
            )
        self.warm = sandbox.copy_folder(self.root)

    def reset(self):
        shutil.rmtree(self.root)
        shutil.copytree(self.warm, self.root)
        self.source = self.root / "source"

    def write(self, name, text):
        (self.source / name).write_text(text)
        os.utime(self.source / name, (next(_seconds),) * 2)

    def edit(self, name, old, new):
        text = (self.source / name).read_text()
        assert text.count(old) == 1, f"{name} should hold {old!r} once"
        self.write(name, text.replace(old, new))

    def disturb(self, action):
        if action == "move":
            self.source = self.source.rename(self.root / "elsewhere")
        elif action == "rename":
            (self.source / "package").rename(self.source / "renamed")
        elif action == "damage":
            for path in self.root.rglob("*"):
                if path.is_file() and path.suffix != ".py":
                    os.truncate(path, path.stat().st_size // 2)

    def code_files(self):
        paths = self.cache.rglob(self.dialect.code_files) if self.dialect.code_files else ()
        return {(path, path.stat().st_mtime_ns) for path in paths}

    def run(self, environment=()):
        """Return the result, and whether the kernel was compiled."""
        answer, before = self.sandbox.new_folder() / "answer", self.code_files()
        script = Script(self.source / "main.py", (str(answer),), self.stack, environment)
        run = self.sandbox.run(script, self.cache)
        return float(answer.read_text()), bool(run.count("compiled") or self.code_files() - before)


def judge(project, change: Change):
    """Return the verdict, and for a crash its last words."""
    project.reset()
    for edit in change.edits:
        project.edit(*edit)
    if change.action == "undo":
        project.run()
        for name, old, new in change.edits:
            project.edit(name, new, old)
    project.disturb(change.action)
    try:
        result, compiled = project.run(change.environment)
    except MeasurementError as error:
        return "crash", last_words(error, project)
    if result == change.expected:
        is_needless = compiled and result == RESULT and change.action != "damage"
        return "needless" if is_needless else "ok", ""
    if result != RESULT:
        raise MeasurementError(f"{project.stack.name} gave {result} when {change.title}")
    return "stale", ""


def last_words(error, project):
    first, *others = str(error).replace(f"{project.root}{os.sep}", "").splitlines()
    return (others[-1] if "exit status" in first and others else first).strip(" :")[:120]


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(describe_setting())
    stacks, verdicts = {"prelit": PRELIT, **PEERS}, {}
    with Sandbox() as sandbox:
        for title, stack in stacks.items():
            project = Project(sandbox, stack)
            verdicts[title] = {change: judge(project, change) for change in CHANGES}

    words = {title: [word for word, _ in verdicts[title].values()] for title in stacks}
    rows = list(zip((change.title for change in CHANGES), *words.values(), strict=True))
    totals = [(f"**{x}**", *(str(words[title].count(x)) for title in stacks)) for x in FAULTS]
    print_table("What each cache does after a change", ("change", *stacks), rows + totals)
    print(
        "\n*stale*: it gave the old result. *needless*: it compiled the same code again. Warp, "
        "Taichi and JAX count as compiling only if they write new code to their caches; their "
        "front ends run in every process.\n"
    )
    for title in stacks:
        for change, (_, crash) in verdicts[title].items():
            if crash:
                print(f"- {title}, when {change.title}: `{crash}`")
    if set(words["prelit"]) != {"ok"}:
        sys.exit("prelit's cache is at fault")


if __name__ == "__main__":
    try:
        main()
    except MeasurementError as error:
        sys.exit(str(error))
