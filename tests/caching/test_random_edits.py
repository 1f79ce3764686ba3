"""Under random edits, every result is Python's and every count is the least that is needed.

PRELIT_EDIT_SCENARIOS sets the number of scenarios.
"""

import os
import random

import pytest

from prelit_test_support.scratch_projects import Outcome, Project

from . import random_programs as programs

SCENARIOS = int(os.environ.get("PRELIT_EDIT_SCENARIOS", "3"))
PROCESSES = 4
STEPS = 8


class Scenario:
    def __init__(self, seed, project):
        self.rng = random.Random(seed)
        self.project = project
        self.program = programs.random_program(self.rng)
        self.history = [self.program]
        self.extensions = []
        self.stored = {}
        self.in_memory = set()
        self.layouts = dict.fromkeys(programs.MODULES + programs.EXTENSIONS, 0)
        self.log = []
        project.write(hooks=programs.HOOKS_TEXT)
        self.write(self.layouts)

    def write(self, modules):
        for module in modules:
            text = programs.module_text(self.program, module, self.layouts[module])
            self.project.write(**{module: text})

    def lay_out_anew(self):
        module = self.rng.choice(programs.MODULES)
        self.layouts[module] = self.rng.random()
        self.write([module])
        return module

    def become(self, program):
        """Edit the files, and return the names whose definitions changed."""
        changed = [name for name in program if program[name] != self.program[name]]
        self.program = program
        self.history.append(program)
        self.log.append({name: program[name] for name in changed})
        self.write(sorted(set(map(programs.home, changed))))
        return changed

    def edit(self):
        if self.rng.random() < 0.25:
            return self.become(self.rng.choice(self.history[:-1] or self.history))
        return self.become(self.program | dict([programs.random_edit(self.rng, self.program)]))

    def do(self, process, code):
        self.log.append(code)
        process.do(code)

    def import_in_random_order(self, process):
        self.in_memory = set()
        self.extensions = self.rng.sample(programs.EXTENSIONS, self.rng.randint(0, 4))
        modules = [*programs.MODULES, *self.extensions]
        self.do(process, "import " + ", ".join(self.rng.sample(modules, len(modules))))

    def change_live(self, process):
        choice = self.rng.random()
        if choice < 0.2:
            self.extensions.append(self.rng.choice(programs.EXTENSIONS))
            self.do(process, f"import {self.extensions[-1]}")
        elif choice < 0.35:
            self.do(process, f"reload({self.lay_out_anew()})")
        else:
            for name in self.edit():
                module = programs.home(name)
                if name in programs.CONSTANTS and self.rng.random() < 0.5:
                    self.do(process, f"{module}.{name} = {self.program[name]}")
                elif module in (*programs.MODULES, *self.extensions):
                    self.do(process, f"reload({module})")

    def check_launches(self, process):
        for kernel in self.rng.sample(programs.KERNELS, len(programs.KERNELS)):
            x = self.rng.choice([3, 4, 5, 2.5])
            used = programs.footprint(self.program, self.extensions, kernel, type(x))
            variants = self.stored.setdefault((kernel, self.program[kernel], type(x)), set())
            expected = Outcome(
                programs.run_in_python(self.program, self.extensions, kernel, x),
                compiled=used not in variants,
                loaded=used in variants and (used, type(x)) not in self.in_memory,
                invalidated=used not in variants and bool(variants),
            )
            self.log.append(code := f"launch({programs.home(kernel)}.{kernel}, {x})")
            assert process(code) == expected, "\n".join(map(str, self.log))
            variants.add(used)
            self.in_memory.add((used, type(x)))


@pytest.mark.parametrize("seed", range(SCENARIOS))
def test_random_edits_registrations_and_import_orders(seed, tmp_path):
    scenario = Scenario(seed, Project(tmp_path))
    for _ in range(PROCESSES):
        with scenario.project.start(PYTHONHASHSEED=str(scenario.rng.randrange(99))) as process:
            scenario.import_in_random_order(process)
            scenario.check_launches(process)
            for _ in range(STEPS):
                scenario.change_live(process)
                scenario.check_launches(process)
        scenario.edit()
        scenario.lay_out_anew()
