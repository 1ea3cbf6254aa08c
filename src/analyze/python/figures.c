#include "analyze/python/figures.h"

#include <string.h>

#include "analyze/python/imports.h"
#include "base/text.h"

static int64_t gil_wait_ns(const struct run *run)
{
    int64_t total_ns = 0, hidden_ns = 0, named_ns = 0;

    ARRAY_EACH(sample, &run->python_samples) {
        int64_t *sum = sample->flags & PYTHON_SAMPLE_GIL ? &total_ns
                       : sample->wait == WAIT_UNKNOWN    ? &hidden_ns
                                                         : &named_ns;

        if (!(sample->flags & PYTHON_SAMPLE_RUNNING))
            *sum = known_sum(*sum, sample->end_ns - sample->start_ns);
    }
    return hidden_ns > 0 && total_ns == 0 && named_ns == 0 ? UNKNOWN : total_ns;
}

static bool takes_a_lock(const struct python_line_total *total)
{
    const char *source = total->line->source;

    return total->state == WAIT_THREAD && !total->callee && source &&
           (text_starts_with(source, "with ") || strstr(source, ".acquire("));
}

static bool waits_for_own(const struct python_line_total *total)
{
    return total->state == WAIT_CHILD || total->state == WAIT_THREAD;
}

/* `by_cause_ns` is what the critical path was doing in the line's time. */
static enum cause cause_behind(const struct python_line_total *total, const int64_t *by_cause_ns)
{
    enum cause found = total->cause;

    if (takes_a_lock(total))
        return CAUSE_LOCK;
    if (!waits_for_own(total))
        return by_cause_ns[CAUSE_GPU] > total->wall_ns / 2 && total->state >= PYTHON_ON_CPU
                   ? CAUSE_GPU
                   : found;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (by_cause_ns[cause] > by_cause_ns[found])
            found = cause;
    return found;
}

/*
 * A line that waits for a child or for another thread has the cause of what it waited for. One
 * that waits for a GPU spins, and so only seems to compute.
 */
static int look_through_waits(const struct path *path, struct python_figures *figures)
{
    const struct run *run = path->run;
    int64_t(*times)[CAUSE_COUNT] = calloc(run->python_lines.count + 1, sizeof(*times));
    int64_t by_cause_ns[CAUSE_COUNT];

    if (!times)
        return -ENOMEM;
    ARRAY_EACH(sample, &run->python_samples) {
        uint32_t line = python_sample_line(figures->meanings, sample);
        int state = python_sample_state(sample);
        bool may_spin = state == PYTHON_ON_CPU && path->by_cause_ns[CAUSE_GPU] > 0 &&
                        !(figures->meanings[sample->stack].activities & ACTIVITY_LOADER_WORKER);

        if (line == NO_ID || !(may_spin || state == WAIT_CHILD || state == WAIT_THREAD))
            continue;
        path_causes_between(path, sample->start_ns, sample->end_ns, by_cause_ns);
        for (size_t cause = 0; cause < CAUSE_COUNT; cause++)
            times[line][cause] = known_sum(times[line][cause], by_cause_ns[cause]);
    }
    ARRAY_EACH(total, &figures->time.lines)
        total->cause = cause_behind(total, times[total->line - run->python_lines.items]);
    free(times);
    return 0;
}

int python_figures_compute(const struct path *path, struct python_figures *out)
{
    const struct run *run = path->run;

    *out = (struct python_figures){0};
    if (run->python_samples.count == 0)
        return 0;
    out->meanings = python_stack_meanings(run);
    out->gil_wait_ns = gil_wait_ns(run);
    if (!out->meanings ||
        python_lines_total(run, out->meanings, &(struct python_filter){0}, &out->time) < 0 ||
        python_memory_at_peak(run, out->meanings, NULL, &out->memory) < 0 ||
        look_through_waits(path, out) < 0)
        return -ENOMEM;
    return python_imports_total(run, out);
}

void python_figures_free(struct python_figures *figures)
{
    free(figures->meanings);
    free(figures->loads_used);
    python_lines_free(&figures->time);
    ARRAY_FREE(&figures->memory);
    ARRAY_FREE(&figures->imports);
    pool_free(&figures->texts);
}

void python_append_callee(struct buffer *out, const struct python_line_total *total, bool whole)
{
    bool imports = total->activities & ACTIVITY_IMPORT;

    if (!total->callee)
        return;
    buffer_puts(out, imports ? "import " : "");
    python_append_module(out, total->callee, whole && !imports);
    if (!imports)
        buffer_printf(out, ".%s", total->callee->function);
}
