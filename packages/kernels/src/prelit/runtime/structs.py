"""The instructions and structures that Python and the shared launch code both know."""

import sys

from prelit_abi import END

#: Launch code, pools and trampolines are found by this number, not by the compiler's identity.
#: Raise it whenever one of them changes; a test checks that.
LAUNCHER_VERSION = 23

#: The most work-items in a range, and in a work-group.
MAXIMUM_ITEMS, MAXIMUM_WORKGROUP = 1 << 56, 1 << 16
MAXIMUM_THREADS = 1024

#: Whether this Python is built to run without the GIL, even if it has one at present.
IS_FREE_THREADED = "t" in getattr(sys, "abiflags", "") or "free-threading" in sys.version
#: The name of the shared code that is its launcher.
LAUNCHER = "launch-free-threaded" if IS_FREE_THREADED else "launch"
#: The size of an object's header, in the usual build of CPython and in that one.
OBJECT_HEADERS = {False: 16, True: 32}

# This CPython's layout, in bytes. Native code must not use it, as any Python may compile that.
OBJECT_HEADER = object.__basicsize__
TUPLE_ITEMS = tuple.__basicsize__
BYTES_DATA = bytes.__basicsize__ - 1
FUNCTION_CODE, FUNCTION_DEFAULTS, FUNCTION_KEYWORD_DEFAULTS = (
    OBJECT_HEADER + x for x in (32, 40, 48)
)
CELL_CONTENTS = OBJECT_HEADER
#: On CPython 3.11, a dict's `ma_version_tag`, which every change to it raises.
DICT_VERSION = OBJECT_HEADER + 8
#: The size of a `PyCriticalSection`.
CRITICAL_SECTION_WORDS = 2
#: The word of a class, after the object's header, that holds its `__basicsize__`.
TYPE_SIZE = 2

#: An instruction is an opcode, a source, and operands a to e. A source, and b where it is passed
#: to a, is an object's address, or if negative the register ~source. The first registers hold what
#: the launch was given, and instruction n leaves its result in register `len(GIVEN) + n`.
INSTRUCTION_WORDS = 7
#: VALUES is the address of the positional arguments, which the values of NAMES follow. KEYWORDS
#: counts those names that are not the launch's own.
GIVEN = VALUES, POSITIONALS, NAMES, KEYWORDS, NDRANGE, WORKGROUP, BACKEND = range(-1, -8, -1)
OPCODES = range(16)
(
    LOAD,  # the word at source + a
    KEYWORD,  # the value of the keyword argument whose name is source
    BORROW,  # a(source, b), a borrowed reference, which the launch then holds
    FETCH,  # a(source, b), a new reference, or null if it finds nothing
    EXPECT,  # source is a
    EXPECT_ALIAS,  # source is the source a, if b; else it is not
    EXPECT_TYPE,  # source is an object of exactly the class a
    EXPECT_WORD,  # the word at source + a is b
    EXPECT_CALL,  # a(source, b) is c
    EXPECT_EQUAL,  # source == a
    EXPECT_ENVIRONMENT,  # the environment table from the address source up to a holds
    PUT,  # buffer[a] = source
    PUT_WORD,  # buffer[a] = the word at source + b
    PUT_INTEGER,  # buffer[a] = int(source), if it fits
    PUT_ARRAY,  # from buffer[a]: dtype b, rank c, flags d; last stride e, or else not -e
    PUT_NUMBERS,  # from buffer[a]: a tuple's items, of the class b; c words each, or if 0 ints
) = OPCODES
#: Without the GIL, a borrowed reference may die at once. The launcher for such a Python has a twin
#: of each look-up that BORROW calls, which gives a new reference.
OWNING_LOOKUPS = {
    f"own_{name}": name
    for name in (
        *("PyDict_GetItem", "PyDict_GetItemWithError", "_PyType_Lookup"),
        *("PyFunction_GetClosure", "PyFunction_GetDefaults", "PyFunction_GetKwDefaults"),
    )
}
#: So many bits above the flags that an array must have are those that it must not.
CLEAR_FLAGS_SHIFT = 32
#: Where an instruction has its source, and its operands a to e.
SOURCE, OPERANDS = 1, 2

#: An *environment table* has a plan's guards on objects that do not come with the launch. It is
#: a sequence of records. Each is these words, and then as many more as its length says.
RECORD_KIND, RECORD_LENGTH, RECORD_SUBJECT, RECORD_MEMO, RECORD_HEADER = range(5)
RECORD_KINDS = range(5)
(
    SECTION,  # records, which hold unchecked while the counter at the subject is the same as before
    WORDS,  # pairs of an address and the word that lies there
    ITEMS,  # pairs of a key and its value in the subject, a dict; or 0 if that lacks the key
    NEIGHBOURS,  # the same, for keys that follow one another in a dict of CPython 3.11
    PLACES,  # what to watch: pairs of a dict and a key's hash, or of a function and 0
) = RECORD_KINDS

#: One for the process; see `native.environment`.
WATCH_SYMBOL = "prelit.watch"
(
    WATCH_EPOCH,  # counts the changes to watched places
    WATCH_CODE_SETTER,  # on CPython 3.11, its own setter of `__code__`
    WATCH_FILTER,  # the address of the Bloom filter, once there is a watcher
    WATCH_WORDS,
) = range(4)
FILTER_WORDS = 1 << 14

#: The words of a kernel or function, after the object's header.
OWNER_ENTRY, OWNER_CONVENTION, OWNER_PLANS = range(3)
#: One for kernels and one for functions: the name "__call__", the method that the native entry
#: stands for, the name "_plans", and those of the launch's own keywords, or 0 for any it lacks.
CONVENTION_NAME, CONVENTION_METHOD, CONVENTION_PLANS, CONVENTION_KEYWORDS = range(4)

#: The items of a plan, which is a tuple. It keeps alive the objects whose addresses its table
#: holds. Plans with an equal shape serve the same launches, until something is rebound.
TABLE, CALLBACK, KEPT, SHAPE = range(4)
#: A plan's table is these words, then the instructions.
(
    PLAN_ENTRY,  # the kernel's native code, or 0 in a device's plan
    PLAN_POOL,
    PLAN_RANK,
    PLAN_AUTOMATIC,  # whether the launcher sizes the groups, within the next three
    PLAN_LEAST_AUTOMATIC,
    PLAN_WANTED_GROUPS,
    PLAN_LARGEST_AUTOMATIC,
    PLAN_TILE_WIDTH,  # if not 0, an automatic group's last axis has no more, if others have room
    PLAN_SPREAD_WIDTH,  # if not 0, a small range is split into rows, and at this width
    PLAN_LARGEST_GROUP,
    PLAN_SPARE,  # the words before the buffer
    PLAN_BUFFER,  # the words in it
    PLAN_LENGTH,  # the number of instructions
    PLAN_RELEASES_GIL,  # whether to do so at once, and not when a poll shows the launch to be long
    PLAN_RESULT_MESSAGE,  # the message that returns a single number or None, which needs no Python
    PLAN_RESULT_CLASS,  # its class; `object` if it is one; or 0 if its truth picks one of these:
    PLAN_RESULT_IF_FALSE,
    PLAN_RESULT_IF_TRUE,
    PLAN_HEADER,
) = range(19)
#: In a free-threaded Python, PLAN_RELEASES_GIL may be this. Launches that are given handles then
#: exclude one another, as the GIL would have them do.
TAKES_TURNS = -1
#: The callback takes (number, address). Numbers from 0 are the kernel's messages.
CHECK_SIGNALS, START_POOL, SUBMIT, NO_MESSAGE = -1, -2, -3, -4

#: One for each thread in a launch. A kernel knows the words up to END.
WORKER_LAUNCH, WORKER_IS_CALLER, WORKER_WORDS = range(END + 1, END + 4)
#: One that may run the turns of a parallel loop also has its thread's number in the pool, and the
#: limit of that thread's stack, or 0.
WORKER_NUMBER, WORKER_STACK_LIMIT, POOL_WORKER_WORDS = range(WORKER_WORDS, WORKER_WORDS + 3)

#: One for each launch, on the caller's stack.
(
    LAUNCH_TABLE,
    LAUNCH_BUFFER,
    LAUNCH_CALLBACK,
    LAUNCH_STOP,
    LAUNCH_RESULT,  # what the callback last returned
    LAUNCH_ERROR,  # three words: what it raised
    _,
    _,
    LAUNCH_STARTED,  # the clock at the first poll
    LAUNCH_FIRST_GROUP,  # the caller's group at that time
    LAUNCH_CHECKED,  # the clock when signals were last checked
    LAUNCH_THREAD_STATE,  # non-zero while the caller has released the GIL
    LAUNCH_PARTS,  # how many parts the range is in, once it is shared
    LAUNCH_THREADS,  # during a parallel loop, how many threads it may use; else 0
    LAUNCH_WORDS,
) = range(15)

#: One for the process.
(
    POOL_THREADS,  # how many may work on a launch, the caller included
    POOL_STARTED,  # how many exist, the caller included
    POOL_MAIN_THREAD,
    POOL_CLOCK,  # Python's finest clock, whose name depends on the version
    POOL_LIMIT_KEY,  # Python's key to each thread's own limit for parallel loops, or 0
    POOL_SHARE,  # the pool's functions, once it is loaded
    POOL_FINISH,
    POOL_HELPERS,  # the address of the helpers' records
    POOL_DONE,  # a lock, released by a helper that is the last thread to leave a launch
    POOL_CALLER,  # the worker of the launch that has the pool, if any
    POOL_BUSY,  # how many threads have been called to that launch and have not left it
    POOL_UNCLAIMED,  # the start of a bitmap of the parts that have groups left
) = range(12)
POOL_WORDS = POOL_UNCLAIMED + MAXIMUM_THREADS // 64

#: One for each thread of the pool, a cache line long; the first stands for the caller. From NEXT
#: up to END are the groups of its part that no thread has claimed.
HELPER_POOL, HELPER_LOCK, HELPER_SIGNAL, HELPER_NEXT, HELPER_END = range(5)
HELPER_WORDS = 8

#: One for each entry that native code can call; see `trampolines`.
ENTRY_SYMBOL = "prelit.entry"
(
    ENTRY_KERNEL,
    ENTRY_LAUNCH,
    ENTRY_REPORT,  # report(frame, number, address), which is Python's
    ENTRY_RESULT_MESSAGE,  # the one message that is not reported
    ENTRY_BUFFER,  # the launch's buffer lies from here on
) = range(5)

#: One for a device's plan, at PLAN_POOL: see `prelit.device.replay`.
(
    REPLAY_GATE,  # the address of a word
    REPLAY_EPOCH,  # what that must hold
    REPLAY_THREAD,  # the address of a word that holds 0, or the only thread that may repeat calls
    REPLAY_ACQUIRE,  # the methods of the queue's lock
    REPLAY_RELEASE,
    REPLAY_FALSE,  # Python's, which the first of those takes, and returns if the lock is taken
    REPLAY_READERS,  # a dict, and the item that each launch puts into it
    REPLAY_TAG,
    REPLAY_READER,
    REPLAY_BUFFER,  # a copy of the launch's buffer, which the steps and the calls refer to
    REPLAY_BUFFER_WORDS,
    REPLAY_PADDING,  # a group's width is rounded up to a multiple of this
    REPLAY_GROUP_LIMIT,
    REPLAY_STEPS,  # their address, and their number
    REPLAY_STEP_COUNT,
    REPLAY_CALLS,
    REPLAY_CALL_COUNT,
    REPLAY_LIMITS,  # from here on: the most for each of the counts, and for each of the sizes
) = range(18)
#: Three words each, for the hardware's axes. The last has the counts again, in 32 bits each.
REPLAY_COUNTS, REPLAY_SIZES, REPLAY_ITEMS, REPLAY_NARROW_COUNTS, REPLAY_WORDS = range(23, 38, 3)
#: A step is its kind, an address, and operands a and b.
STEP_WORDS = 4
(
    STEP_SAME,  # the word at the address must be a
    STEP_NARROW,  # store the float64 at the address as a float32 at a
    STEP_LOOK_UP,  # store at a the word of the table b for the buffer that the address lies in
) = range(3)
#: Bit n of CALL_STORED says that argument n is read from its address. A call that is not checked
#: runs even after another has failed.
CALL_FUNCTION, CALL_IS_CHECKED, CALL_STORED, CALL_ARGUMENTS = range(4)
CALL_WORDS = CALL_ARGUMENTS + 11


#: The data of a ufunc's inner loop: NumPy's function that clears the floating-point flags, the
#: number of versions, and from there on those objects.
UFUNC_CLEAR_FLAGS, UFUNC_VERSION_COUNT, UFUNC_VERSIONS = range(3)
