"""The native code that every launch shares: run a plan, size the groups, call the kernel.

A launch starts on the calling thread, with the GIL. The kernel polls as it goes, and only when
that shows it to be long is the GIL released and the rest of the range shared with the pool.
"""

from __future__ import annotations

from prelit.call import MAXIMUM_ITEMS
from prelit.launcher import records as r
from prelit.launcher.instruction_code import Instructions, clear_failed_lookup, items_of, length_of
from prelit.launcher.records import BYTES_DATA, GIVEN, OBJECT_HEADER
from prelit.launcher.words import Code, Variable, Word
from prelit_abi.artefact import END, GROUP, POLL, REPORT, WORD
from prelit_llvm.builder import Block, Module, constant

_MISS = 1  # no object lies at this address
_STACK_WORDS = 384  # with the rest of the frame, under one page
_LONG_NANOSECONDS = 10_000
_SIGNAL_NANOSECONDS = 50_000_000
#: A vector of long items takes up to three times as long as one of them alone, so two threads
#: may finish this many sooner without it.
_MOST_SINGLE_ITEMS = 4
_DESCRIPTOR_GET = 54  # Py_tp_descr_get
_SIZES_AND_BACKEND = r.NDRANGE, r.WORKGROUP, r.BACKEND


def build(module: Module) -> None:
    _report(Code(module, "report", 3))
    _poll(Code(module, "poll_launch", 1))
    _attempt(Code(module, "attempt", 2))
    _launch(Code(module, "launch", 4))
    _call(Code(module, "call", 4))


def _call(code: Code) -> None:
    """call(kernel, values, count, names), as the vectorcall entry that stands for `__call__`.

    The method itself runs if no plan holds, or if the class has been given another.
    """
    owner, values, count, names = code.parameters
    fields, slow = owner + OBJECT_HEADER, code.b.new_block("slow")
    convention, plans = fields[r.OWNER_CONVENTION], fields[r.OWNER_PLANS]
    method = code.call("_PyType_Lookup", fields[-1], convention[r.CONVENTION_NAME])
    code.require((method == convention[r.CONVENTION_METHOD]) & (plans != 0), slow)
    positionals = count & (1 << 63) - 1  # the top bit is a flag
    given, none = _given(code, values, positionals, names), code.address("_Py_NoneStruct")
    for register in _SIZES_AND_BACKEND:
        given[~register] = none
    with code.count(0, given[~r.KEYWORDS]) as number:
        name = items_of(names)[number]
        # By identity. An equal name matches no plan, and the method then reads it.
        for position, register in enumerate(_SIZES_AND_BACKEND):
            with code.when(name == convention[r.CONVENTION_KEYWORDS + position]):
                given[~register] = values[positionals + number]
                given[~r.KEYWORDS] -= 1
    code.call("Py_IncRef", plans)  # another thread may replace them meanwhile
    result = _first_that_holds(code, plans, given)
    code.call("Py_DecRef", plans)
    code.require(result != _MISS, slow)
    code.leave(result)

    code.b.start(slow)
    bound = _special_method(code, owner, convention[r.CONVENTION_NAME])
    with code.when(bound == 0):
        code.leave(0)
    result = code.call("PyObject_Vectorcall", bound, values, count, names)
    code.call("Py_DecRef", bound)
    code.leave(result)


def _special_method(code: Code, owner: Word, name: Word) -> Word:
    """Bind it as Python does, from the class alone, or return 0 with an exception set."""
    cls = (owner + OBJECT_HEADER)[-1]
    method, bound = code.call("_PyType_Lookup", cls, name), Variable(code, 0)
    with code.when(method == 0):
        code.call("PyErr_SetObject", code.address("PyExc_AttributeError")[0], name)
    with code.when(method != 0):
        code.call("Py_IncRef", method)
        bound.set(method)
        bind = code.call("PyType_GetSlot", (method + OBJECT_HEADER)[-1], _DESCRIPTOR_GET)
        with code.when(bind != 0):
            bound.set(code.call(bind, method, owner, cls))
            code.call("Py_DecRef", method)
    return bound.get()


def _launch(code: Code) -> None:
    """launch(plans, ndrange, workgroup, backend, /, *arguments, **keywords), as a built-in.

    If no plan holds it returns `plans`, which no function can.
    """
    _, values, count, names = code.parameters
    plans, own = values[0], 1 + len(_SIZES_AND_BACKEND)
    given = _given(code, values + own * WORD, count - own, names)
    for position, register in enumerate(_SIZES_AND_BACKEND, 1):
        given[~register] = values[position]
    result = _first_that_holds(code, plans, given)
    with code.when(result != _MISS):
        code.leave(result)
    code.call("Py_IncRef", plans)
    code.leave(plans)


def _given(code: Code, values: Word, positionals: Word, names: Word) -> Word:
    given = code.stack(len(GIVEN))
    given[~r.VALUES], given[~r.POSITIONALS], given[~r.NAMES] = values, positionals, names
    given[~r.KEYWORDS] = 0
    with code.when(names != 0):
        given[~r.KEYWORDS] = length_of(names)
    return given


def _first_that_holds(code: Code, plans: Word, given: Word) -> Word:
    result, done = Variable(code, _MISS), code.b.new_block("done")
    with code.count(0, length_of(plans)) as number:
        result.set(code.call("attempt", items_of(plans)[number], given))
        code.require(result.get() == _MISS, done)
    code.b.enter(done)
    return result.get()


def _attempt(code: Code) -> None:
    """Run one plan. Return _MISS if a guard fails, else what the launch returns or raises."""
    items, given = items_of(code.parameters[0]), code.parameters[1]
    table = items[0] + BYTES_DATA
    size = (
        table[r.PLAN_SPARE] + table[r.PLAN_BUFFER] + table[r.PLAN_LENGTH] * 2 + len(GIVEN)
    ) * WORD
    is_large, memory = size > _STACK_WORDS * WORD, Variable(code, code.stack(_STACK_WORDS))
    with code.when(is_large):  # a thread's stack may be small
        memory.set(code.call("PyMem_RawMalloc", size))
        with code.when(memory.get() == 0):
            code.leave(code.call("PyErr_NoMemory"))
    buffer = memory.get() + table[r.PLAN_SPARE] * WORD
    held = buffer + table[r.PLAN_BUFFER] * WORD
    held_count, result = Variable(code, 0), Variable(code, _MISS)
    miss = code.b.new_block("miss")

    def hold(value: Word) -> Word:
        held[held_count.get()] = value
        held_count.set(held_count.get() + 1)
        return value

    Instructions(code, buffer, held + table[r.PLAN_LENGTH] * WORD, hold, miss).run(table, given)
    result.set(_run(code, table, buffer, items[1], _size_groups(code, table, buffer, miss)))
    code.b.enter(miss)
    with code.count(0, held_count.get()) as number:
        code.call("Py_DecRef", held[number])
    with code.when(is_large):
        code.call("PyMem_RawFree", memory.get())
    with code.when(result.get() == _MISS):
        result.set(code.select(clear_failed_lookup(code), _MISS, 0))
    code.leave(result.get())


def _size_groups(code: Code, table: Word, buffer: Word, miss: Block) -> Word:
    """Check the sizes, fill in the groups' size and count on each axis, and count the groups.

    Bad sizes are a miss, and Python then says what is wrong with them.
    """
    rank = table[r.PLAN_RANK]
    sizes, counts = buffer + rank * WORD, buffer + rank * 2 * WORD
    items, in_group, groups = Variable(code, 1), Variable(code, 1), Variable(code, 1)
    with code.count(0, rank) as axis:
        code.require(buffer[axis] >= 0, miss)
        _multiply_within(code, items, code.most(buffer[axis], 1), MAXIMUM_ITEMS, miss)
    share = code.most(items.get() // table[r.PLAN_WANTED_GROUPS], 1)
    wanted = code.most(share, table[r.PLAN_LEAST_AUTOMATIC])
    room = Variable(code, _power_of_two(code, code.least(wanted, table[r.PLAN_LARGEST_AUTOMATIC])))
    width = Variable(code, room.get())  # of the last axis
    with code.when(table[r.PLAN_SPREAD_WIDTH] != 0):
        with code.when(items.get() <= width.get()):
            width.set(code.select(items.get() <= _MOST_SINGLE_ITEMS, 1, table[r.PLAN_SPREAD_WIDTH]))
        room.set(code.least(room.get(), _power_of_two(code, share)))
    with code.count(0, rank) as step:
        axis = rank - step - 1
        with code.when(table[r.PLAN_AUTOMATIC] != 0):
            limit = code.select(step == 0, width.get(), code.most(room.get(), 1))
            sizes[axis] = code.least(_power_of_two(code, code.most(buffer[axis], 1)), limit)
            with code.when((step == 0) & (axis > 0) & (table[r.PLAN_TILE_WIDTH] != 0)):
                left = room.get() >> _logarithm(code, code.most(buffer[axis - 1], 1))
                sizes[axis] = code.least(sizes[axis], code.most(table[r.PLAN_TILE_WIDTH], left))
            room.set(room.get() >> _logarithm(code, sizes[axis]))
        code.require(sizes[axis] > 0, miss)
        _multiply_within(code, in_group, sizes[axis], table[r.PLAN_LARGEST_GROUP], miss)
        counts[axis] = (buffer[axis] + sizes[axis] - 1) // sizes[axis]
        groups.set(groups.get() * counts[axis])
    return groups.get()


def _multiply_within(
    code: Code, product: Variable, factor: Word, limit: Word | int, miss: Block
) -> None:
    code.require(factor.high_product(product.get()) == 0, miss)
    product.set(product.get() * factor)
    code.require((product.get() >= 0) & (product.get() <= limit), miss)


def _power_of_two(code: Code, number: Word) -> Word:
    """The least power of two that is at least `number`."""
    return code.word(1) << _logarithm(code, number)


def _logarithm(code: Code, number: Word) -> Word:
    """To base two, rounded up."""
    zeros = code.word(code.b.intrinsic("ctlz", (number - 1).value, constant("i1", 0)))
    return code.word(64) - zeros


def _run(code: Code, table: Word, buffer: Word, callback: Word, groups: Word) -> Word:
    job, worker = code.stack(r.JOB_WORDS), code.stack(r.WORKER_WORDS)
    for field in range(r.JOB_STOP, r.JOB_WORDS):
        job[field] = 0
    job[r.JOB_TABLE], job[r.JOB_BUFFER], job[r.JOB_CALLBACK] = table, buffer, callback
    worker[POLL], worker[REPORT] = code.address("poll_launch"), code.address("report")
    worker[GROUP], worker[END] = 0, groups
    worker[r.WORKER_JOB], worker[r.WORKER_IS_CALLER] = job, 1
    with code.when(table[r.PLAN_ENTRY] == 0):
        _submit(code, table[r.PLAN_POOL], buffer, worker)
    with code.when((table[r.PLAN_ENTRY] != 0) & (groups > 0)):
        code.call(table[r.PLAN_ENTRY], buffer, worker)
    with code.when(job[r.JOB_PARTS] != 0):
        code.call(table[r.PLAN_POOL][r.POOL_FINISH], worker)
    with code.when(job[r.JOB_THREAD_STATE] != 0):
        code.call("PyEval_RestoreThread", job[r.JOB_THREAD_STATE])
    with code.when(job[r.JOB_RESULT] == 0):
        job[r.JOB_RESULT] = code.address("_Py_NoneStruct")
        code.call("Py_IncRef", job[r.JOB_RESULT])
    with code.when(job[r.JOB_STOP] != 0):
        code.call("Py_DecRef", job[r.JOB_RESULT])
        job[r.JOB_RESULT] = 0
        code.call("PyErr_Restore", *(job[r.JOB_ERROR + n] for n in range(3)))
    return job[r.JOB_RESULT]


def _submit(code: Code, replay: Word, buffer: Word, worker: Word) -> None:
    """Repeat the driver calls of a device's last launch if they still serve, else ask Python."""
    in_python, done = code.b.new_block("in_python"), code.b.new_block("done")
    code.require(replay != 0, in_python)
    code.require(replay[r.REPLAY_GATE][0] == replay[r.REPLAY_EPOCH], in_python)
    last = replay[r.REPLAY_BUFFER]
    with code.count(0, replay[r.REPLAY_BUFFER_WORDS]) as word:
        is_data = word >= replay[r.REPLAY_GEOMETRY_WORDS]
        code.require(is_data | (last[word] == buffer[word]), in_python)
        last[word] = buffer[word]
    with code.count(0, replay[r.REPLAY_COUNT]) as number:
        call = replay + (number * r.CALL_WORDS + r.REPLAY_CALLS) * WORD
        status = code.call(*(call[word] for word in range(r.CALL_WORDS))).low_half()
        replay[r.REPLAY_STATUS] = status
        code.require(status == 0, in_python)
    code.b.jump(done)
    code.b.start(in_python)
    code.call("report", worker, r.SUBMIT, buffer)
    code.b.enter(done)


def _report(code: Code) -> None:
    """report(worker, number, address): act on a message, from any thread.

    The first exception stops the launch, which raises it.
    """
    worker, *message = code.parameters
    job = worker[r.WORKER_JOB]
    state = code.call("PyGILState_Ensure")
    with code.when(job[r.JOB_STOP] == 0):
        result = _answer(code, job, *message)
        with code.when(result == 0):
            with code.when(job.update(r.JOB_STOP, "xchg", 1) == 0):
                code.call("PyErr_Fetch", *(job + (r.JOB_ERROR + n) * WORD for n in range(3)))
            code.call("PyErr_Clear")
        code.call("Py_DecRef", job.update(r.JOB_RESULT, "xchg", result))
    code.call("PyGILState_Release", state)
    code.leave()


def _answer(code: Code, job: Word, number: Word, address: Word) -> Word:
    """Call the plan's callback, unless the message is a result that needs no Python."""
    table, arguments = job[r.JOB_TABLE], code.stack(2)
    result, done = Variable(code, 0), code.b.new_block("done")
    with code.when(number == table[r.PLAN_RESULT_MESSAGE]):
        result.set(_box(code, table, address))
        code.b.jump(done)
    for position, word in enumerate((number, address)):
        arguments[position] = code.call("PyLong_FromLongLong", word)
    result.set(code.call("PyObject_Vectorcall", job[r.JOB_CALLBACK], arguments, 2, 0))
    for position in range(2):
        code.call("Py_DecRef", arguments[position])
    code.b.enter(done)
    return result.get()


def _box(code: Code, table: Word, address: Word) -> Word:
    """Make the object for the number at `address`, or return 0 with an exception set."""
    cls, result = table[r.PLAN_RESULT_CLASS], Variable(code, table[r.PLAN_RESULT_IF_FALSE])
    done = code.b.new_block("done")
    with code.when(cls == 0):
        with code.when(table[r.PLAN_RESULT_IF_TRUE] != result.get()):  # None sends no word
            is_true = (address[0] & 0xFF) != 0
            result.set(code.select(is_true, table[r.PLAN_RESULT_IF_TRUE], result.get()))
        code.call("Py_IncRef", result.get())
        code.b.jump(done)
    with code.when(cls == code.address("PyLong_Type")):
        result.set(code.call("PyLong_FromLongLong", address[0]))
        code.b.jump(done)
    result.set(code.call("PyType_GenericAlloc", cls, 0))
    code.require(result.get() != 0, done)
    (result.get() + OBJECT_HEADER)[0] = address[0]
    code.b.enter(done)
    return result.get()


def _poll(code: Code) -> None:
    """poll(worker): return whether to stop. On the calling thread, do what a long launch needs."""
    (worker,) = code.parameters
    job = worker[r.WORKER_JOB]
    pool = job[r.JOB_TABLE][r.PLAN_POOL]
    done = code.b.new_block("done")
    code.require(worker[r.WORKER_IS_CALLER] != 0, done)
    now = code.clock(pool)
    with code.when(job[r.JOB_STARTED] == 0):
        job[r.JOB_STARTED] = job[r.JOB_CHECKED] = now
    elapsed = now - job[r.JOB_STARTED]
    # Once the threads exist, it is enough that the rest would be long at the pace so far.
    times_as_much = code.least((worker[END] - worker[GROUP]) // (worker[GROUP] + 1), 1 << 16)
    factor = code.select(pool[r.POOL_STARTED] > 1, code.most(times_as_much, 1), 1)
    code.require(code.least(elapsed, _LONG_NANOSECONDS) * factor >= _LONG_NANOSECONDS, done)
    with code.when(job[r.JOB_THREAD_STATE] == 0):
        job[r.JOB_THREAD_STATE] = code.call("PyEval_SaveThread")
    can_share = (job[r.JOB_PARTS] == 0) & (worker[GROUP] + 1 < worker[END])
    with code.when(can_share & (pool[r.POOL_THREADS] > 1)):
        with code.when(pool[r.POOL_STARTED] < pool[r.POOL_THREADS]):
            code.call("report", worker, r.START_POOL, 0)
        with code.when(pool[r.POOL_STARTED] > 1):
            code.call(pool[r.POOL_SHARE], worker)
    with code.when(now - job[r.JOB_CHECKED] >= _SIGNAL_NANOSECONDS):
        job[r.JOB_CHECKED] = now
        with code.when(code.call("PyThread_get_thread_ident") == pool[r.POOL_MAIN_THREAD]):
            code.call("report", worker, r.CHECK_SIGNALS, 0)
    code.b.enter(done)
    code.leave(job.read(r.JOB_STOP))
