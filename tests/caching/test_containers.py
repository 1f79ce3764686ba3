"""Code that takes lists, dicts and sets is stored like any other, and is never stale."""

from prelit_test_support.scratch_projects import Project, compiled, free, loaded, recompiled

MAIN = """
import heapq
from typing import NamedTuple

class Item(NamedTuple):
    size: int
    count: int

@prelit.function
def smallest(items, seen):
    heap = []
    for item in items:
        heapq.heappush(heap, item.size)
        seen[item.size] = item.count
    return [heap[0], len(seen)]
"""
CALL = "import main; main.smallest([main.Item(3, 1), main.Item(2, 5)], {})"


def test_a_warm_start_loads_no_compiler_and_sees_an_edit_to_an_items_class(tmp_path):
    project = Project(tmp_path)
    project.write(main=MAIN)
    assert project.run(CALL) == compiled([2, 2])
    with project.start() as process:
        assert process(CALL) == loaded([2, 2])
        assert process("[x for x in ('llvmlite', 'prelit_compiler') if x in sys.modules]") == free(
            []
        )
        assert process("main.smallest([main.Item(9, 1)], {})") == free([9, 1])
        assert process(f"main.Item.size = main.Item.count; {CALL}") == recompiled([1, 2])
