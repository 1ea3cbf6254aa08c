/* Tells which programs would not work as they should with a tracer attached. */
#ifndef RUNCHART_RECORD_CAPTURE_UNTRACEABLE_H
#define RUNCHART_RECORD_CAPTURE_UNTRACEABLE_H

#include <sys/types.h>

#include "base/map.h"
#include "record/capture/exec_stack.h"

enum aside_reason {
    ASIDE_NONE,
    ASIDE_TRACER,     /* cannot attach to children that are traced already */
    ASIDE_SANITIZER,  /* LeakSanitizer traces its own process */
    ASIDE_PRIVILEGED, /* the kernel withheld its setuid, setgid or file capabilities */
    ASIDE_UNREADABLE, /* may be run but not read, which hides whether it is any of these */
};

/* A zeroed one is empty. */
struct aside_cache {
    struct map reasons; /* by a hash of the file's identity */
};

/* For a process that is stopped at the end of its exec. */
enum aside_reason aside_check_process(struct aside_cache *cache, int proc, pid_t pid,
                                      const struct exec_stack *stack);

/* Whether the program is both privileged and unreadable, so that it could not be started again. */
bool aside_is_sealed(const char *program);
void aside_cache_free(struct aside_cache *cache);

#endif
