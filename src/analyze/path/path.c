#include "analyze/path/path.h"

#include "analyze/path/causes.h"
#include "analyze/path/traced.h"

const char *cause_name(enum cause cause)
{
    static const char *const names[CAUSE_COUNT] = {
        "cpu",  "cpu_wait", "gpu",   "disk",     "network", "service",
        "pipe", "lock",     "sleep", "terminal", "other",   "unknown",
    };

    return names[cause];
}

enum cause cause_of_wait(const struct thread_wait *wait)
{
    static const enum cause causes[WAIT_KIND_COUNT] = {
        [WAIT_UNKNOWN] = CAUSE_UNKNOWN,  [WAIT_OTHER] = CAUSE_OTHER,
        [WAIT_CHILD] = CAUSE_UNKNOWN,    [WAIT_PIPE_READ] = CAUSE_PIPE,
        [WAIT_PIPE_WRITE] = CAUSE_PIPE,  [WAIT_CONNECT] = CAUSE_NETWORK,
        [WAIT_RECEIVE] = CAUSE_NETWORK,  [WAIT_SEND] = CAUSE_NETWORK,
        [WAIT_ACCEPT] = CAUSE_NETWORK,   [WAIT_SERVICE] = CAUSE_SERVICE,
        [WAIT_FILE_SYNC] = CAUSE_DISK,   [WAIT_FILE_IO] = CAUSE_DISK,
        [WAIT_PAGE_IN] = CAUSE_DISK,     [WAIT_FILE_LOCK] = CAUSE_LOCK,
        [WAIT_THREAD_LOCK] = CAUSE_LOCK, [WAIT_THREAD] = CAUSE_OTHER,
        [WAIT_TIMER] = CAUSE_SLEEP,      [WAIT_TERMINAL] = CAUSE_TERMINAL,
        [WAIT_STOPPED] = CAUSE_OTHER,    [WAIT_GPU] = CAUSE_GPU,
    };

    return causes[wait->kind];
}

static bool has_path(const struct path_sources *sources)
{
    bool is_of_machine =
        sources->timeline->is_machine && sources->totals->main_kind == TASK_PROCESS;

    return sources->totals->duration_ns > 0 && sources->run->tasks.count > 0 && !is_of_machine;
}

int path_find(const struct path_sources *sources, struct path *out)
{
    struct activities activities = {0};
    struct chain chain = {0};
    const struct training_loop *loop = training_critical_loop(sources->training);
    bool is_trace = sources->totals->main_kind == TASK_SPAN;

    *out = (struct path){sources->run};
    if (!has_path(sources))
        return 0;
    if (is_trace && loop && loop->gpu) {
        out->is_inferred = sources->training->loops.count > 1;
        return path_follow_gpu(sources->training, loop, out);
    }
    int rc = chain_walk(sources, &activities, &chain);
    if (rc == 0)
        rc = causes_explain(sources, &activities, &chain, out);
    out->is_inferred = chain.is_inferred || sources->run->tree_outcomes.count > 1;
    ARRAY_FREE(&chain.links);
    activities_free(&activities);
    return rc == 0 && is_trace ? path_take_stated(out) : rc;
}

void path_free(struct path *path)
{
    ARRAY_FREE(&path->segments);
}

size_t path_index_at(const struct path *path, int64_t time_ns)
{
    size_t low = 0, high = path->segments.count;

    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (path->segments.items[middle].start_ns <= time_ns)
            low = middle;
        else
            high = middle;
    }
    return low;
}

void path_causes_between(const struct path *path, int64_t from_ns, int64_t to_ns,
                         int64_t by_cause_ns[CAUSE_COUNT])
{
    memset(by_cause_ns, 0, CAUSE_COUNT * sizeof(*by_cause_ns));
    for (size_t i = path_index_at(path, from_ns); i < path->segments.count; i++) {
        const struct path_segment *segment = &path->segments.items[i];
        if (segment->start_ns >= to_ns)
            break;
        by_cause_ns[segment->cause] +=
            MAX(MIN(path_end_ns(path, segment), to_ns) - MAX(segment->start_ns, from_ns), 0);
    }
}
