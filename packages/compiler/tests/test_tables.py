"""The front end finds attributes, iteration and in-place operators in the method tables."""

import operator
import statistics
from types import SimpleNamespace

import numpy as np
import pytest

from prelit_abi.artefact import CompileJob
from prelit_abi.errors import CompileError
from prelit_cache.methods import MethodTable
from prelit_compiler.driver import Compilation
from prelit_compiler.frontend import iteration
from prelit_compiler.frontend.attributes import attribute
from prelit_compiler.frontend.tables import method, routine
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import constant_of, walk
from prelit_compiler.targets.cpu.target import CPUTarget
from prelit_compiler.types.values import weak_int

TABLE = MethodTable("test")


@attribute("answer", np.ndarray, TABLE)
def _answer(frame, array):
    return weak_int(42)


@routine(operator.iadd, np.ndarray, table=TABLE)
def _add_in_place(array, value):
    array[0] = value
    return array


@routine(statistics.fmean, tuple, table=TABLE)
def _mean(values, weights=None):
    return sum(values) // len(values) if weights is None else weights


# An int counts down from itself.
method(iteration.prepare, int, table=TABLE)(lambda frame, number: number)
method(iteration.length, int, table=TABLE)(lambda frame, number: number.leaf)
method(iteration.unrolled_length, int, table=TABLE)(lambda frame, number: number.constant)


@method(iteration.element, int, table=TABLE)
def _count_down(frame, number, position):
    return weak_int(frame.ir.binary(op.SUBTRACT, number.leaf, position))


class ExtendedTarget(CPUTarget):
    def method_tables(self):
        return [TABLE]


def reads_an_attribute(x):
    x[0] = x.answer


def updates_in_place(x):
    x += 7.0


def calls_a_routine(x):
    x[0] = statistics.fmean((2, 4))
    x[1] = statistics.fmean((2, 4), weights=9)


def iterates(x):
    for number in 3:
        x[number] = number


@pytest.mark.parametrize(
    ("function", "stored", "refusal"),
    [
        (reads_an_attribute, [42], "has no attribute `answer`"),
        (updates_in_place, [7], "cannot be cast to int64"),
        (calls_a_routine, [3, 9], None),
        (iterates, [3, 2, 1], "cannot be iterated over"),
    ],
)
def test_a_method_in_a_table_is_all_that_it_takes(function, stored, refusal):
    call = SimpleNamespace(function=function, names=["x"], values=[np.zeros(8, np.int64)])
    extended = Compilation(call, CompileJob.of(rank=0), ExtendedTarget("x86-64"), ())
    stores = [each for each in walk(extended.kernel.body) if each.opcode is op.STORE]
    assert [constant_of(store.operands[1]) for store in stores] == stored
    # What was inferred for one target is not reused where the tables differ.
    with pytest.raises(CompileError, match=refusal):
        Compilation(call, CompileJob.of(rank=0), CPUTarget("x86-64"), ())
