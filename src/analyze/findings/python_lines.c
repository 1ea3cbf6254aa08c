/* Gives the findings that are not about Python in particular the line at which they happened. */
#include "analyze/findings/python_time.h"

/* A line is named if it has this much of a finding's time, or of the peak. */
#define LEAST_SHARE 0.25

#define STATES_OF_DISK \
    (PYTHON_STATE(WAIT_FILE_SYNC) | PYTHON_STATE(WAIT_FILE_IO) | PYTHON_STATE(WAIT_PAGE_IN))
#define STATES_OF_NETWORK                                                                \
    (PYTHON_STATE(WAIT_CONNECT) | PYTHON_STATE(WAIT_RECEIVE) | PYTHON_STATE(WAIT_SEND) | \
     PYTHON_STATE(WAIT_ACCEPT))
#define ANY_STATE UINT32_MAX

/* What its threads were doing in the time of each kind of finding; 0 where no line is to blame. */
static const uint32_t states_by_kind[FINDING_KIND_COUNT] = {
    [FINDING_TIMEOUT] = ANY_STATE,
    [FINDING_NETWORK] = STATES_OF_NETWORK,
    [FINDING_SERVICE] = PYTHON_STATE(WAIT_SERVICE),
    [FINDING_LOCK] = PYTHON_STATE(WAIT_FILE_LOCK) | PYTHON_STATE(WAIT_THREAD),
    [FINDING_SYNC] = STATES_OF_DISK,
    [FINDING_DISK] = STATES_OF_DISK,
    [FINDING_SLEEP] = PYTHON_STATE(WAIT_TIMER) | PYTHON_STATE(WAIT_THREAD),
    [FINDING_PIPE] = PYTHON_STATE(WAIT_PIPE_READ) | PYTHON_STATE(WAIT_PIPE_WRITE),
    [FINDING_TERMINAL] = PYTHON_STATE(WAIT_TERMINAL),
    [FINDING_PARALLEL_FLAG] = PYTHON_RUNNING,
    [FINDING_LOOP] = PYTHON_RUNNING,
    [FINDING_PIPELINE] = PYTHON_RUNNING,
    [FINDING_LATE_START] = PYTHON_RUNNING,
    [FINDING_UNEVEN_WORKERS] = PYTHON_RUNNING,
    [FINDING_SERIAL] = PYTHON_RUNNING,
    [FINDING_IDLE] = ANY_STATE & ~PYTHON_RUNNING,
    [FINDING_STRAGGLER] = ANY_STATE,
    [FINDING_REPEATED] = PYTHON_RUNNING,
    [FINDING_TINY_IO] = PYTHON_RUNNING,
    [FINDING_PAGE_FAULTS] = PYTHON_RUNNING,
    [FINDING_KERNEL] = PYTHON_RUNNING,
};

/* Whether the finding adds up like steps, and does not single out its first task. */
static bool is_about_all_its_tasks(const struct finding *finding)
{
    static const bool singles_out[FINDING_KIND_COUNT] = {
        [FINDING_TIMEOUT] = true,    [FINDING_LOCK] = true,           [FINDING_PIPELINE] = true,
        [FINDING_LATE_START] = true, [FINDING_UNEVEN_WORKERS] = true, [FINDING_STRAGGLER] = true};

    return finding->step_count > 1 && !singles_out[finding->kind];
}

static bool is_sampled(const struct run *run, uint32_t task)
{
    size_t count;

    return task == NO_ID || python_task_samples(run, &task, &count);
}

static bool has_unsampled_task(const struct run *run, const struct python_filter *filter)
{
    for (size_t i = 0; i < filter->among_count; i++)
        if (!is_sampled(run, filter->among[i]))
            return true;
    return false;
}

/* Leaves `out` alone unless such samples cover much of the time of the finding's first step. */
static bool find_top_line(const struct evidence *evidence, const struct finding *finding,
                          uint32_t states, bool only_main_thread, struct line_evidence *out)
{
    uint32_t task = finding_task(finding);
    struct python_filter filter = {finding->start_ns, finding->end_ns, task == NO_ID ? NULL : &task,
                                   states, .only_main_thread = only_main_thread};
    struct python_time time = {0};

    if (is_about_all_its_tasks(finding)) {
        filter.task = NULL;
        filter.among = finding->tasks.ids;
        filter.among_count = finding->tasks.count;
    }
    if (finding->kind == FINDING_STRAGGLER)
        filter.not_these = ACTIVITY_COLLECTIVE | ACTIVITY_IMPORT;
    bool ok = python_time_add(evidence, &filter, false, &time);
    int64_t seen_ns = intervals_unite(&time.spans);
    int64_t own_ns =
        MIN(finding->cost_ns / MAX(finding->step_count, 1), finding->end_ns - finding->start_ns);

    ARRAY_FREE(&time.spans);
    if (!ok || seen_ns < own_ns / 2 || !is_sampled(evidence->run, task))
        return ok;
    ok = python_top_line(evidence, &filter, out);
    /* The share is of the finding's time, some of which other programs than Python had. */
    if (seen_ns < finding->cost_ns && has_unsampled_task(evidence->run, &filter))
        out->share *= (double)seen_ns / (double)finding->cost_ns;
    return ok;
}

static bool is_worth_naming(const struct line_evidence *line)
{
    return line->line && line->share >= LEAST_SHARE && !(line->line->flags & PYTHON_LINE_LIBRARY);
}

/*
 * A wait of the first thread comes before those beside it, which may be a heartbeat's. A thread
 * that waits for another is blamed only if nothing else fits.
 */
static bool name_time_line(const struct evidence *evidence, struct finding *finding)
{
    uint32_t states = states_by_kind[finding->kind];
    uint32_t telling = states & ~(PYTHON_STATE(WAIT_THREAD) | PYTHON_STATE(PYTHON_GIL));
    struct line_evidence line = {0};
    bool ok = states == PYTHON_RUNNING || find_top_line(evidence, finding, telling, true, &line);

    if (ok && !line.line)
        ok = find_top_line(evidence, finding, telling, false, &line);
    if (ok && !line.line && telling != states)
        ok = find_top_line(evidence, finding, states, false, &line);
    if (is_worth_naming(&line))
        finding->line = line;
    return ok;
}

static bool name_memory_line(const struct evidence *evidence, struct finding *finding)
{
    uint32_t task = finding_task(finding);
    python_memory_lines lines = {0};
    bool ok = task == NO_ID ||
              python_memory_at_peak(evidence->run, evidence->python->meanings, &task, &lines) == 0;

    if (lines.count > 0 && !(lines.items[0].line->flags & PYTHON_LINE_LIBRARY) &&
        (double)lines.items[0].bytes >=
            LEAST_SHARE * (double)known_or(evidence->run->tasks.items[task].peak_rss_bytes, 0))
        finding->line = (struct line_evidence){lines.items[0].line, .bytes = lines.items[0].bytes};
    ARRAY_FREE(&lines);
    return ok;
}

/* The loop that should have fed a GPU is in a first thread, whoever used the CPU meanwhile. */
int name_line_of_idle_gpu(const struct evidence *evidence, const interval_array *stalls,
                          struct finding *finding)
{
    struct python_filter filter = {
        .not_these = ACTIVITY_LOADER_WORKER, .only_main_thread = true, .within = stalls};
    struct line_evidence line;

    if (!has_python(evidence))
        return 0;
    if (!python_top_line(evidence, &filter, &line))
        return -ENOMEM;
    if (is_worth_naming(&line))
        finding->line = line;
    return 0;
}

int name_python_lines(const struct evidence *evidence, finding_array *out)
{
    bool ok = true;

    for (size_t i = 0; ok && has_python(evidence) && i < out->count; i++) {
        struct finding *finding = &out->items[i];
        uint32_t task = finding_task(finding);

        if (states_by_kind[finding->kind] && !finding->line.line)
            ok = name_time_line(evidence, finding);
        else if (finding->kind == FINDING_MEMORY_GROWTH || finding->kind == FINDING_MEMORY_PEAK ||
                 (finding->kind == FINDING_KILLED && task != NO_ID &&
                  (evidence->run->tasks.items[task].flags & TASK_OOM_KILLED)))
            ok = name_memory_line(evidence, finding);
    }
    return ok ? 0 : -ENOMEM;
}
