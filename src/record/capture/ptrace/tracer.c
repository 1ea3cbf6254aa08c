#include "record/capture/ptrace/tracer.h"

#include <string.h>

enum {
    MOST_NOTICES = 12
};

struct tracee *tracer_find(const struct tracer *tracer, pid_t tid)
{
    return (struct tracee *)(uintptr_t)map_get(&tracer->tracees, (uint64_t)tid, 0);
}

void tracer_forget(struct tracer *tracer, pid_t tid)
{
    free(tracer_find(tracer, tid));
    map_remove(&tracer->tracees, (uint64_t)tid);
}

struct tracee *tracer_remember(struct tracer *tracer, pid_t tid, pid_t pid)
{
    struct tracee *tracee = malloc(sizeof(*tracee));

    tracer_forget(tracer, tid);
    if (!tracee || !map_put(&tracer->tracees, (uint64_t)tid, map_pointer_key(tracee))) {
        tracer->session->out->out_of_memory = true;
        free(tracee);
        return NULL;
    }
    *tracee = (struct tracee){tid, pid, .peak_rss_bytes = UNKNOWN, .file_rss_bytes = UNKNOWN,
                              .own = USAGE_UNKNOWN};
    return tracee;
}

void tracer_notice(struct tracer *tracer, const struct process *process, const char *format)
{
    const char *name = process->invocation ? process->invocation->name : "a process";
    uint64_t key = hash_bytes(name, strlen(name)) ^ map_pointer_key(format);

    if (tracer->notices.count < MOST_NOTICES && !map_find(&tracer->notices, key) &&
        map_put(&tracer->notices, key, 1))
        writer_warn(tracer->session->out, format, name);
}

void tracer_start_passive(struct tracer *tracer)
{
    if (!tracer->passive_tried)
        passive_capture.open(tracer->session, &tracer->passive, NULL);
    tracer->passive_tried = true;
}

void tracer_stop_tracing(struct tracer *tracer, struct tracee *leader, const char *format)
{
    struct process *process = tree_find(tracer->tree, leader->pid);

    leader->leaving = true;
    if (!process)
        return;
    process_follow(process, FOLLOW_NOTHING);
    tracer_notice(tracer, process, format);
}
