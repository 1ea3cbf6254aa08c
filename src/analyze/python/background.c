#include "analyze/python/background.h"

/* How long its process's first thread waited as the line did: at that line, and at others. */
struct first_thread {
    int64_t here_ns, elsewhere_ns;
};

static struct first_thread first_thread_of(const struct run *run,
                                           const struct python_stack_meaning *meanings,
                                           const struct python_line_total *total)
{
    struct python_filter filter = {total->start_ns, total->end_ns,
                                   .states = PYTHON_STATE(total->state), .only_main_thread = true};
    uint32_t line = (uint32_t)(total->line - run->python_lines.items);
    struct first_thread found = {0};
    size_t count;
    const struct python_sample *samples = python_task_samples(run, &total->task, &count);

    for (size_t i = 0; i < count; i++) {
        int64_t *sum =
            meanings[samples[i].stack].shown == line ? &found.here_ns : &found.elsewhere_ns;

        *sum = known_sum(*sum, python_filtered_ns(meanings, &filter, &samples[i]));
    }
    return found;
}

bool python_line_is_background(const struct path *path, const struct python_stack_meaning *meanings,
                               const struct python_line_total *total)
{
    enum cause cause = python_state_cause(total->state);
    int64_t length_ns = total->end_ns - total->start_ns, by_cause_ns[CAUSE_COUNT];

    if (path->segments.count == 0 || (cause != CAUSE_SLEEP && cause != CAUSE_NETWORK &&
                                      cause != CAUSE_SERVICE && cause != CAUSE_TERMINAL))
        return false;
    struct first_thread first = first_thread_of(path->run, meanings, total);
    if (first.here_ns > 0 && cause != CAUSE_SLEEP)
        return false;
    path_causes_between(path, total->start_ns, total->end_ns, by_cause_ns);
    return by_cause_ns[cause] < MIN(total->wall_ns, length_ns) / 3 ||
           (first.here_ns == 0 && first.elsewhere_ns > by_cause_ns[cause] / 2);
}
