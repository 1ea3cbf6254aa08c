/* Tells which programs would not work as they should with a tracer attached. */
#ifndef RUNCHART_RECORD_CAPTURE_PTRACE_UNTRACEABLE_H
#define RUNCHART_RECORD_CAPTURE_PTRACE_UNTRACEABLE_H

#include <sys/types.h>

#include "base/map.h"
#include "record/capture/ptrace/exec_stack.h"

enum untraceable_reason {
    UNTRACEABLE_NONE,
    UNTRACEABLE_TRACER,     /* cannot attach to children that are traced already */
    UNTRACEABLE_SANITIZER,  /* LeakSanitizer traces its own process */
    UNTRACEABLE_PRIVILEGED, /* the kernel withheld its setuid, setgid or file capabilities */
    UNTRACEABLE_UNREADABLE, /* may be run but not read, which hides whether it is any of these */
};

/* A zeroed one is empty. */
struct untraceable_cache {
    struct map reasons; /* by a hash of the file's identity */
};

/* For a process that is stopped at the end of its exec. */
enum untraceable_reason untraceable_check(struct untraceable_cache *cache, int proc, pid_t pid,
                                          const struct exec_stack *stack);

/* Whether the program is both privileged and unreadable, so that it could not be started again. */
bool untraceable_for_good(const char *program);
void untraceable_cache_free(struct untraceable_cache *cache);

#endif
