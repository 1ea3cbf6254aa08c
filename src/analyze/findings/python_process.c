/* The findings about one interpreter's own time: imports, the GIL and checkpoints. */
#include "analyze/findings/python_time.h"

/* Saves that are closer together than this are one. */
#define BETWEEN_CHECKPOINTS_NS (50 * NS_PER_MS)
#define MOST_OF_A_RUN 0.75

enum {
    MOST_GIL_FINDINGS = 2,
    MANY_STARTS = 5,
};

/* Adds the finding and explains its time, if that is worth it. Frees the time in any case. */
static int conclude(const struct evidence *evidence, bool ok, const struct finding *finding,
                    struct python_time *time, finding_array *out)
{
    int rc = ok ? 0 : -ENOMEM;

    if (ok && worth_advising(evidence, finding)) {
        python_time_explain(evidence, time);
        rc = findings_add(out, *finding);
    }
    ARRAY_FREE(&time->spans);
    return rc;
}

static int find_imports(const struct evidence *evidence, bool only_unused, finding_array *out)
{
    struct python_filter filter = {.activities = ACTIVITY_IMPORT,
                                   .only_main_thread = true,
                                   .skipped_modules =
                                       only_unused ? evidence->python->loads_used : NULL};
    struct python_time time = {0};
    bool ok = python_time_add(evidence, &filter, true, &time);
    struct finding finding = python_time_finding(&time, FINDING_IMPORTS);

    finding.python.only_unused = only_unused;
    if (!only_unused && finding.step_count < MANY_STARTS &&
        (double)finding.cost_ns < MOST_OF_A_RUN * (double)evidence->totals->duration_ns)
        finding.saving_ns = 0;
    filter.task = finding.step_count == 1 ? &finding.tasks.ids[0] : NULL;
    ok = ok && python_top_line(evidence, &filter, &finding.line);
    return conclude(evidence, ok, &finding, &time, out);
}

/* A program must import what it uses. That is a fault only if it does little else, or often. */
int find_slow_imports(const struct evidence *evidence, finding_array *out)
{
    size_t before = out->count;
    int rc = has_python(evidence) ? find_imports(evidence, false, out) : 0;

    return rc == 0 && has_python(evidence) && out->count == before
               ? find_imports(evidence, true, out)
               : rc;
}

/* Imports take one core, so those that are no fault must not be found as a serial stretch. */
int excuse_imports(const struct evidence *evidence, finding_array *out UNUSED)
{
    struct python_filter filter = {
        .activities = ACTIVITY_IMPORT, .states = PYTHON_RUNNING, .only_main_thread = true};
    struct python_time time = {0};
    bool ok = !has_python(evidence) || python_time_add(evidence, &filter, true, &time);

    if (intervals_unite(&time.spans) > 0)
        python_time_explain(evidence, &time);
    ARRAY_FREE(&time.spans);
    return ok ? 0 : -ENOMEM;
}

/* Memory that grows while libraries load will stop when they have. The user's module may not. */
int excuse_growth_in_imports(const struct evidence *evidence, finding_array *out)
{
    const struct run *run = evidence->run;

    if (!has_python(evidence))
        return 0;
    bool *is_users = calloc(run->python_lines.count + 1, sizeof(*is_users)), ok = is_users != NULL;
    for (size_t i = 0; ok && i < run->python_lines.count; i++)
        is_users[i] = !(run->python_lines.items[i].flags & PYTHON_LINE_LIBRARY);
    for (size_t i = out->count; ok && i-- > 0;) {
        const struct finding *finding = &out->items[i];
        struct python_filter filter = {finding->start_ns,
                                       finding->end_ns,
                                       .activities = ACTIVITY_IMPORT,
                                       .among = finding->tasks.ids,
                                       .among_count = finding->tasks.count,
                                       .skipped_modules = is_users};
        struct python_time time = {0};

        if (finding->kind != FINDING_MEMORY_GROWTH)
            continue;
        ok = python_time_add(evidence, &filter, false, &time);
        if (intervals_unite(&time.spans) > (finding->end_ns - finding->start_ns) / 2)
            out->items[i] = out->items[--out->count];
        ARRAY_FREE(&time.spans);
    }
    free(is_users);
    return ok ? 0 : -ENOMEM;
}

int find_checkpoints(const struct evidence *evidence, finding_array *out)
{
    struct python_filter filter = {.activities = ACTIVITY_CHECKPOINT, .only_main_thread = true};
    struct python_time time = {0};

    if (!has_python(evidence))
        return 0;
    bool ok = python_time_add(evidence, &filter, true, &time);
    struct finding finding = python_time_finding(&time, FINDING_CHECKPOINTS);
    ARRAY_EACH(span, &time.spans)
        finding.python.count +=
            span == time.spans.items || span->start_ns - span[-1].end_ns > BETWEEN_CHECKPOINTS_NS;
    ok = ok && python_top_line(evidence, &filter, &finding.line);
    return conclude(evidence, ok, &finding, &time, out);
}

static int find_gil_queue(const struct evidence *evidence, uint32_t task, int64_t waited_ns,
                          finding_array *out)
{
    struct python_filter filter = {.task = &task, .states = PYTHON_STATE(PYTHON_GIL)};
    struct python_time time = {0};
    bool ok = python_time_add(evidence, &filter, true, &time);
    struct finding finding = python_time_finding(&time, FINDING_GIL);
    struct python_time whole = {0};

    ok = ok && python_time_add(evidence, &filter, false, &whole);
    finding.python.threads = (double)waited_ns / (double)MAX(intervals_unite(&whole.spans), 1);
    ARRAY_FREE(&whole.spans);
    /* Those that queued could have run beside the one that had it, on the cores that were free. */
    double cores = fmin(finding.python.threads + 1, scaling_own_cores(evidence->timeline));
    double used = curve_stats(&evidence->timeline->cores, finding.start_ns, finding.end_ns).mean;
    finding.saving_ns = (int64_t)((double)finding.cost_ns * fmax(1 - fmax(used, 1) / cores, 0));
    filter = (struct python_filter){finding.start_ns, finding.end_ns, &task, PYTHON_RUNNING};
    ok = ok && python_top_line(evidence, &filter, &finding.line);
    return conclude(evidence, ok, &finding, &time, out);
}

int find_gil_queues(const struct evidence *evidence, finding_array *out)
{
    struct python_filter filter = {.states = PYTHON_STATE(PYTHON_GIL)};
    struct python_time time = {0};

    if (!has_python(evidence) || !worth_naming(evidence, evidence->python->gil_wait_ns))
        return 0;
    int rc = python_time_add(evidence, &filter, false, &time) ? 0 : -ENOMEM;
    ARRAY_FREE(&time.spans);
    for (size_t i = 0; rc == 0 && i < MIN(time.tasks.count, MOST_GIL_FINDINGS); i++)
        rc = find_gil_queue(evidence, time.tasks.ids[i], time.tasks.values[i], out);
    return rc;
}
