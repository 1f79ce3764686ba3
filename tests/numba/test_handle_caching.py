"""Code that uses typed containers, jitclasses, structrefs and generators is cached, never stale."""

from prelit_test_support.scratch_projects import Project

PROGRAM = """
from prelit.numba import njit, types
from prelit.numba.experimental import jitclass, structref
from prelit.numba.typed import List

@jitclass({"total": types.int32})
class Counter:
    def __init__(self):
        self.total = 1.5
    def doubled(self):
        return 2 * self.total

class BoxType(types.StructRef): ...
class Box(structref.StructRefProxy): ...
structref.define_proxy(Box, BoxType, ["counter"])

@njit
def results(counters):
    yield {"doubled": Box(counters[0]).counter.doubled()}

def main():
    return next(results(List([Counter()])))["doubled"]
"""


def test_a_second_process_compiles_nothing_and_sees_edits(tmp_path):
    project = Project(tmp_path)
    project.write(program=PROGRAM)
    step = "import program; [program.main(), 'llvmlite.binding' in sys.modules]"
    assert project.run(step).value == [2, True]
    warm = project.run(step)
    assert (warm.value, warm.compiled) == ([2, False], 0)
    project.edit("program", "2 * self", "4 * self")
    assert project.run(step).value[0] == 4
    project.edit("program", "types.int32", "types.float32")
    assert project.run(step).value[0] == 6
