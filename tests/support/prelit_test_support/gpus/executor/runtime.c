/* Each thread of a group is a fiber, which runs until it has to wait for others. */
#undef _FORTIFY_SOURCE /* it forbids longjmp between stacks */
#include "runtime.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { MOST_THREADS = 1024, LANES = 32, STACK_BYTES = 1 << 20, GAP = 256, JUNK = 0xA5 };
enum State { READY, AT_BARRIER, AT_EXCHANGE, DONE };

typedef struct {
    char *start;
    size_t size;
} Range;

typedef struct {
    jmp_buf resume;
    char *stack;
    enum State state;
    void *site; /* the instruction at which it waits */
    uint32_t mask;
    uint64_t offer, offers[LANES];
} Thread;

static Thread threads[MOST_THREADS], *current;
static jmp_buf scheduler;
static const Launch *launch;
static uint32_t group[3];
static Range local, *allocations, *constants;
static size_t allocation_count, constant_count;
static enum Fault fault;
static char message[256];

/* Memory */

static int holds(Range range, const void *address, size_t size) {
    size_t offset = (uintptr_t)address - (uintptr_t)range.start;
    return offset <= range.size && size <= range.size - offset;
}

static int any_holds(Range *ranges, size_t count, const void *address, size_t size) {
    while (count--)
        if (holds(ranges[count], address, size)) return 1;
    return 0;
}

static void append(Range **ranges, size_t *count, Range range) {
    *ranges = realloc(*ranges, (*count + 1) * sizeof range);
    (*ranges)[(*count)++] = range;
}

void *executor_allocate(size_t size) {
    void *start;
    if (posix_memalign(&start, GAP, size + GAP)) return NULL;
    append(&allocations, &allocation_count, (Range){memset(start, JUNK, size), size});
    return start;
}

size_t executor_free(void *address) {
    for (Range *each = allocations; each < allocations + allocation_count; each++)
        if (each->start == address) {
            size_t size = each->size;
            *each = allocations[--allocation_count];
            free(address);
            return size;
        }
    return 0;
}

int executor_is_allocated(const void *address, size_t size) {
    return any_holds(allocations, allocation_count, address, size);
}

/* Fibers */

static void suspend(enum State state, void *site) {
    current->state = state;
    current->site = site;
    if (!_setjmp(current->resume)) _longjmp(scheduler, 1);
}

static void serve(void) {
    for (;;) {
        launch->start(launch->arguments);
        suspend(DONE, NULL);
    }
}

static void resume(Thread *thread, int is_fresh) {
    current = thread;
    if (_setjmp(scheduler)) return;
    if (!is_fresh) _longjmp(thread->resume, 1);
    static ucontext_t context;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    if (!thread->stack) thread->stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0);
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = thread->stack, .ss_size = STACK_BYTES};
    makecontext(&context, serve, 0);
    setcontext(&context);
}

static void report(enum Fault kind, const Thread *thread, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int used = sprintf(message, "thread %d of group (%u, %u, %u) ", (int)(thread - threads),
                       group[0], group[1], group[2]);
    vsnprintf(message + used, sizeof message - used, format, arguments);
    va_end(arguments);
    fault = kind;
}

/* Returns whether all the lanes that the thread names wait with it, and if so lets them go on. */
static int exchange(int number, int count) {
    Thread *thread = &threads[number], *warp = thread - number % LANES;
    uint64_t offers[LANES];
    memset(offers, JUNK, sizeof offers);
    for (int lane = 0; lane < LANES; lane++) {
        Thread *other = warp + lane;
        if (!(thread->mask >> lane & 1)) continue;
        if (other >= threads + count || other->state != AT_EXCHANGE) return 0;
        if (other->site != thread->site || other->mask != thread->mask) return 0;
        offers[lane] = other->offer;
    }
    for (int lane = 0; lane < LANES; lane++)
        if (thread->mask >> lane & 1) {
            memcpy(warp[lane].offers, offers, sizeof offers);
            warp[lane].state = READY;
        }
    return thread->state == READY;
}

/* Lets go on all who may, and returns whether any did. */
static int release(int count) {
    int released = 0, waiting = -1;
    for (int n = 0; n < count; n++)
        if (threads[n].state == AT_EXCHANGE) released |= exchange(n, count);
    if (released) return 1;
    for (int n = 0; n < count; n++) {
        if (threads[n].state == AT_EXCHANGE) {
            report(DIVERGED, &threads[n], "waits at a shuffle or ballot that its lanes do not reach");
            return 0;
        }
        if (threads[n].state == AT_BARRIER) waiting = n;
    }
    if (waiting < 0) return 0;
    for (int n = 0; n < count; n++) {
        if (threads[n].site != threads[waiting].site) {
            report(DIVERGED, &threads[n], "does not reach the barrier of thread %d", waiting);
            return 0;
        }
        threads[n].state = READY;
    }
    return 1;
}

enum Fault executor_run(const Launch *launched) {
    static int started; /* the fibers that wait in `serve` */
    const uint32_t *groups = launched->groups;
    int count = launched->size[0] * launched->size[1] * launched->size[2];
    launch = launched;
    fault = NO_FAULT;
    local = (Range){aligned_alloc(GAP, (launch->local_bytes / GAP + 1) * GAP), launch->local_bytes};
    /* Groups and threads run backwards, since no order is promised. */
    for (uint64_t left = (uint64_t)groups[0] * groups[1] * groups[2]; !fault && left--;) {
        group[0] = left % groups[0];
        group[1] = left / groups[0] % groups[1];
        group[2] = left / groups[0] / groups[1];
        memset(local.start, JUNK, local.size);
        for (int n = 0; n < count; n++) threads[n].state = READY;
        do {
            for (int n = count; !fault && n--;)
                if (threads[n].state == READY) resume(&threads[n], n >= started);
            if (count > started) started = count;
        } while (!fault && release(count));
    }
    if (fault) started = 0;
    free(local.start);
    return fault;
}

const char *executor_message(void) { return message; }

/* What the code under test calls */

void executor_add_constant(void *start, size_t size) {
    if (!any_holds(constants, constant_count, start, size))
        append(&constants, &constant_count, (Range){start, size});
}

void executor_check(const void *address, size_t size, size_t alignment, int memories) {
    Range stack = {current->stack, STACK_BYTES};
    Range arguments = {launch->arguments, launch->argument_bytes};
    if ((uintptr_t)address % alignment)
        report(MISALIGNED, current, "accesses %p, which is not aligned to %zu", address, alignment);
    else if (!((memories & ARGUMENTS && holds(arguments, address, size)) ||
               (memories & PRIVATE && holds(stack, address, size)) ||
               (memories & LOCAL && holds(local, address, size)) ||
               (memories & DEVICE && executor_is_allocated(address, size)) ||
               (memories & CONSTANT && any_holds(constants, constant_count, address, size))))
        report(OUT_OF_BOUNDS, current, "accesses %zu bytes at %p, outside its memory", size, address);
    if (fault) _longjmp(scheduler, 1);
}

void executor_unreachable(void) {
    report(DIVERGED, current, "runs into `unreachable`");
    _longjmp(scheduler, 1);
}

void *executor_local_memory(void) { return local.start; }

uint32_t executor_position(int which, int axis) {
    const uint32_t *size = launch->size;
    uint32_t number = current - threads;
    uint32_t thread[3] = {number % size[0], number / size[0] % size[1], number / size[0] / size[1]};
    uint32_t warp[3] = {number % LANES, number / LANES, LANES};
    const uint32_t *answers[] = {thread, group, size, launch->groups, warp};
    return answers[which][axis];
}

void executor_barrier(void) { suspend(AT_BARRIER, __builtin_return_address(0)); }

static void offer(uint32_t mask, uint64_t value, void *site) {
    current->mask = mask;
    current->offer = value;
    suspend(AT_EXCHANGE, site);
}

uint64_t executor_shuffle(uint32_t mask, uint64_t value, uint32_t lane) {
    offer(mask, value, __builtin_return_address(0));
    return current->offers[lane % LANES];
}

uint32_t executor_ballot(uint32_t mask, uint32_t vote) {
    uint32_t votes = 0;
    offer(mask, vote, __builtin_return_address(0));
    for (int lane = 0; lane < LANES; lane++) votes |= (uint32_t)(current->offers[lane] == 1) << lane;
    return votes;
}
