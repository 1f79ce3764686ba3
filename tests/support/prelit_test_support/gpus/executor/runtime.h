/* Runs GPU code on the CPU: see __init__.py. One launch at a time. */
#include <stddef.h>
#include <stdint.h>

enum Memory { DEVICE = 1, LOCAL = 2, PRIVATE = 4, ARGUMENTS = 8, CONSTANT = 16 };
enum Fault { NO_FAULT, OUT_OF_BOUNDS, MISALIGNED, DIVERGED };

typedef struct {
    void (*start)(void *arguments);
    void *arguments;
    size_t argument_bytes;
    uint32_t groups[3], size[3];
    size_t local_bytes;
} Launch;

void *executor_allocate(size_t size);
/* Returns the size of what was freed, or 0 if this is no allocation. */
size_t executor_free(void *address);
int executor_is_allocated(const void *address, size_t size);
enum Fault executor_run(const Launch *launch);
const char *executor_message(void);
