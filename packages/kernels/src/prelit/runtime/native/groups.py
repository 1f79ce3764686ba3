"""The launcher's check of a range, and its choice of automatic work-groups."""

from __future__ import annotations

from prelit.runtime import structs as s
from prelit.runtime.native.words import Variable, Word, WordFunction
from prelit.runtime.structs import MAXIMUM_ITEMS
from prelit_abi import WORD
from prelit_llvm.builder import Block, constant

#: A vector of long items takes up to three times as long as one of them alone, so two threads
#: may finish this many sooner without it.
_MOST_SINGLE_ITEMS = 4


def size_groups(code: WordFunction, table: Word, buffer: Word, miss: Block) -> Word:
    """Check the sizes, fill in the groups' size and count on each axis, and count the groups.

    Bad sizes are a miss, and Python then says what is wrong with them.
    """
    rank = table[s.PLAN_RANK]
    sizes, counts = buffer + rank * WORD, buffer + rank * 2 * WORD
    items, in_group, groups = Variable(code, 1), Variable(code, 1), Variable(code, 1)
    with code.count(0, rank) as axis:
        code.require(buffer[axis] >= 0, miss)
        _multiply_within(code, items, code.most(buffer[axis], 1), MAXIMUM_ITEMS, miss)
    share = code.most(items.get() // table[s.PLAN_WANTED_GROUPS], 1)
    wanted = code.most(share, table[s.PLAN_LEAST_AUTOMATIC])
    room = Variable(code, _power_of_two(code, code.least(wanted, table[s.PLAN_LARGEST_AUTOMATIC])))
    width = Variable(code, room.get())  # of the last axis
    with code.when(table[s.PLAN_SPREAD_WIDTH] != 0):
        with code.when(items.get() <= width.get()):
            width.set(code.select(items.get() <= _MOST_SINGLE_ITEMS, 1, table[s.PLAN_SPREAD_WIDTH]))
        room.set(code.least(room.get(), _power_of_two(code, share)))
    with code.count(0, rank) as step:
        axis = rank - step - 1
        with code.when(table[s.PLAN_AUTOMATIC] != 0):
            limit = code.select(step == 0, width.get(), code.most(room.get(), 1))
            sizes[axis] = code.least(_power_of_two(code, code.most(buffer[axis], 1)), limit)
            with code.when((step == 0) & (axis > 0) & (table[s.PLAN_TILE_WIDTH] != 0)):
                left = room.get() >> _logarithm(code, code.most(buffer[axis - 1], 1))
                sizes[axis] = code.least(sizes[axis], code.most(table[s.PLAN_TILE_WIDTH], left))
            room.set(room.get() >> _logarithm(code, sizes[axis]))
        code.require(sizes[axis] > 0, miss)
        _multiply_within(code, in_group, sizes[axis], table[s.PLAN_LARGEST_GROUP], miss)
        counts[axis] = (buffer[axis] + sizes[axis] - 1) // sizes[axis]
        groups.set(groups.get() * counts[axis])
    return groups.get()


def _multiply_within(
    code: WordFunction, product: Variable, factor: Word, limit: Word | int, miss: Block
) -> None:
    code.require(factor.high_product(product.get()) == 0, miss)
    product.set(product.get() * factor)
    code.require((product.get() >= 0) & (product.get() <= limit), miss)


def _power_of_two(code: WordFunction, number: Word) -> Word:
    """The least power of two that is at least `number`."""
    return code.word(1) << _logarithm(code, number)


def _logarithm(code: WordFunction, number: Word) -> Word:
    """To base two, rounded up."""
    zeros = code.word(code.builder.intrinsic("ctlz", (number - 1).value, constant("i1", 0)))
    return code.word(64) - zeros
