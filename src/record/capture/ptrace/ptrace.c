/*
 * The ptrace tier: stops each process at its fork, exec and exit, and at nothing else that can be
 * avoided. It is exact without privilege, but has side effects, which docs/capture.md lists.
 */
#include <sys/wait.h>
#include <unistd.h>

#include "record/capture/ptrace/tracer.h"
#include "record/os/procfs.h"

#define DETACH_WAIT_NS (200 * NS_PER_MS)

static void ptrace_drain(void *state)
{
    struct tracer *tracer = state;

    if (tracer->passive)
        passive_capture.drain(tracer->passive);
}

/* What still runs must not wait for a recorder that is busy with its summary. */
static void detach_all(struct tracer *tracer)
{
    int64_t deadline_ns = clock_now_ns() + DETACH_WAIT_NS;
    pid_array threads = {0};

    tracer->closing = true;
    for (bool first = true; tracer->tracees.count > 0 && clock_now_ns() < deadline_ns;
         first = false) {
        size_t position = 0;
        threads.count = 0;
        for (struct map_entry *entry; (entry = map_next(&tracer->tracees, &position));)
            if (!ARRAY_PUSH(&threads, (pid_t)entry->key))
                break;
        ARRAY_EACH(tid, &threads) {
            siginfo_t info = {0};
            if ((first && ptrace(PTRACE_INTERRUPT, *tid, 0, 0) < 0) ||
                waitid(P_PID, (id_t)*tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0)
                tracer_forget(tracer, *tid);
            else if (info.si_pid != 0)
                tracer_child_changed(tracer, &info);
        }
        if (tracer->tracees.count > 0)
            usleep(200);
    }
    ARRAY_FREE(&threads);
}

static void ptrace_close(void *state)
{
    struct tracer *tracer = state;
    size_t position = 0;

    detach_all(tracer);
    if (tracer->passive)
        passive_capture.close(tracer->passive);
    for (struct map_entry *entry; (entry = map_next(&tracer->tracees, &position));)
        free((void *)(uintptr_t)entry->value);
    map_free(&tracer->tracees);
    map_free(&tracer->early);
    map_free(&tracer->notices);
    untraceable_cache_free(&tracer->programs);
    exec_stack_free(&tracer->stack);
    free(tracer);
}

/* gVisor reports a tracee's stop as its end. The stop is left for the recorder to serve. */
static bool stops_are_reported_as_such(pid_t pid)
{
    siginfo_t info = {0};
    int rc = (int)ptrace(PTRACE_INTERRUPT, pid, 0, 0);

    while (rc == 0 && waitid(P_PID, (id_t)pid, &info, WEXITED | WSTOPPED | WNOWAIT | __WALL) < 0)
        rc = errno == EINTR ? 0 : -1;
    return rc == 0 && info.si_code == CLD_TRAPPED && info.si_status >> 8 == PTRACE_EVENT_STOP;
}

static int ptrace_open(struct session *session, void **state, struct error *err)
{
    struct process *command = tree_find(session->tree, session->pid);

    if (tree_proc(session->tree) < 0 || !command)
        return error_set(err, -ENOENT, "it needs this namespace's /proc");
    if (untraceable_for_good(session->options->command[0]))
        return error_set(err, -EPERM, "%s would lose its privileges", session->options->command[0]);
    struct tracer *tracer = malloc(sizeof(*tracer));
    if (!tracer)
        return error_no_memory(err);
    *tracer = (struct tracer){session, session->tree, tree_proc(session->tree)};

    /* Without PTRACE_O_EXITKILL, so that the command survives the recorder. */
    int rc = ptrace(PTRACE_SEIZE, session->pid, 0, ALL_OPTIONS) < 0
                 ? error_system(err, "ptrace is refused")
                 : 0;
    if (rc == 0 && !stops_are_reported_as_such(session->pid)) {
        ptrace(PTRACE_DETACH, session->pid, 0, 0);
        rc = error_set(err, -ENOTSUP,
                       "this kernel does not report the stops of a traced process as Linux does");
    }
    if (rc == 0 && !tracer_remember(tracer, session->pid, session->pid))
        rc = error_no_memory(err);
    if (rc < 0) {
        ptrace_close(tracer);
        return rc;
    }
    process_follow(command, FOLLOW_WITH_CHILDREN);
    capture_ask_for_prompt_turns();
    *state = tracer;
    return 0;
}

const struct capture ptrace_capture = {
    .name = "ptrace",
    .disturbs = true,
    .open = ptrace_open,
    .drain = ptrace_drain,
    .child_changed = tracer_child_changed,
    .close = ptrace_close,
};
