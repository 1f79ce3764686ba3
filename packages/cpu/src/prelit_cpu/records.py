"""The records that Python and the shared launch code both know, as word numbers."""

from prelit_compiler.specialisation import END

#: A plan is the tuple (table, callback, ...). Its table is these words, then the instructions.
PLAN_ENTRY, PLAN_RANK, PLAN_LANES, PLAN_AUTOMATIC, PLAN_BUFFER, PLAN_LENGTH, PLAN_POOL = range(7)
PLAN_HEADER = 7
#: The callback takes (number, address). Numbers from 0 are the kernel's messages.
CHECK_SIGNALS, START_POOL = -1, -2

#: One for each thread in a launch. A kernel knows the words up to END.
WORKER_JOB, WORKER_IS_CALLER, WORKER_WORDS = range(END + 1, END + 4)

#: One for each launch, on the caller's stack.
(
    JOB_TABLE,
    JOB_BUFFER,
    JOB_CALLBACK,
    JOB_STOP,
    JOB_RESULT,  # what the callback last returned
    JOB_ERROR,  # three words: what it raised
    _,
    _,
    JOB_STARTED,  # the clock at the first poll
    JOB_CHECKED,  # the clock when signals were last checked
    JOB_THREAD_STATE,  # non-zero while the caller has released the GIL
    JOB_IS_SHARED,
    JOB_NEXT,  # the groups that no thread has claimed, once it is shared
    JOB_END,
    JOB_WORDS,
) = range(15)

#: One for the process.
(
    POOL_THREADS,  # how many may work on a launch, the caller included
    POOL_STARTED,  # how many exist, the caller included
    POOL_MAIN_THREAD,
    POOL_SHARE,  # the pool's functions, once it is loaded
    POOL_FINISH,
    POOL_HELPERS,  # the address of the helpers' records
    POOL_DONE,  # a lock, released by the last helper to leave a closed job
    POOL_CALLER,  # the worker of the launch that has the pool, if any
    POOL_GATE,  # 1 while helpers may join, plus 2 for each that has
    POOL_WORDS,
) = range(10)

#: One for each thread of the pool, a cache line long.
HELPER_POOL, HELPER_LOCK, HELPER_SIGNAL = range(3)
HELPER_WORDS = 8
