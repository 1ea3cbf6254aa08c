/* The findings about worker processes' time: a loop that waits for its data, and new workers. */
#include "analyze/findings/python_time.h"

enum {
    LEAST_GENERATIONS = 3
};

/* A process that multiprocessing started. */
struct worker_life {
    uint32_t task, parent;
    int64_t start_ns, ready_ns, end_ns;
    bool loads_data;
};

typedef ARRAY(struct worker_life) worker_array;

/* It is ready when it makes a batch, runs the user's job, or waits for one. */
static bool shows_ready(const struct python_sample *sample,
                        const struct python_stack_meaning *meaning)
{
    if (!(meaning->activities & ACTIVITY_WORKER) || (meaning->activities & ACTIVITY_WORKER_SETUP))
        return false;
    if (meaning->own == NO_ID && !(sample->flags & PYTHON_SAMPLE_RUNNING))
        return !(meaning->activities & ACTIVITY_IMPORT);
    return meaning->activities & ACTIVITY_LOADER_WORKER
               ? meaning->activities & ACTIVITY_LOADER_FETCH
               : meaning->own != NO_ID;
}

/* A fork server's children are its client's. */
static uint32_t starter_of(const struct run *run, uint32_t id)
{
    static const char server[] = "multiprocessing.forkserver";
    uint32_t parent = run->tasks.items[id].parent;
    const struct task *task = parent == NO_ID ? NULL : &run->tasks.items[parent];

    return task && task->argv && memmem(task->argv, task->argv_size, server, strlen(server))
               ? task->parent
               : parent;
}

static int by_parent_and_start(const void *left, const void *right)
{
    const struct worker_life *a = left, *b = right;

    return a->parent != b->parent ? COMPARE(a->parent, b->parent)
                                  : COMPARE(a->start_ns, b->start_ns);
}

static bool list_workers(const struct evidence *evidence, worker_array *workers)
{
    const struct run *run = evidence->run;

    for (size_t first = 0, count; first < run->python_samples.count; first += count) {
        uint32_t id = run->python_samples.items[first].task;
        const struct python_sample *samples = python_task_samples(run, &id, &count);
        const struct task *task = &run->tasks.items[id];
        struct worker_life life = {id, starter_of(run, id), task->start_ns, UNKNOWN, task->end_ns};
        unsigned activities = 0;

        for (size_t i = 0; i < count; i++) {
            const struct python_stack_meaning *meaning =
                &evidence->python->meanings[samples[i].stack];

            activities |= meaning->activities;
            if (!known(life.ready_ns) && shows_ready(&samples[i], meaning))
                life.ready_ns = samples[i].start_ns;
        }
        life.ready_ns = known_or(life.ready_ns, life.start_ns);
        life.loads_data = activities & ACTIVITY_LOADER_WORKER;
        if ((activities & ACTIVITY_WORKER) && life.parent != NO_ID && !ARRAY_PUSH(workers, life))
            return false;
    }
    ARRAY_SORT(workers, by_parent_and_start);
    return true;
}

/* A generation begins when all of the one before has ended. The first has to be started anyway. */
static int find_restarts_of(const struct evidence *evidence, const struct worker_life *workers,
                            size_t count, finding_array *out)
{
    struct python_filter filter = {.task = &workers->parent,
                                   .activities = ACTIVITY_WORKER_START,
                                   .to_ns = evidence->run->outcome.end_ns,
                                   .only_main_thread = true};
    struct python_evidence found = {.loads_data = workers->loads_data};
    struct python_time time = {0}, idle = {0};
    int64_t ended_ns = INT64_MIN;
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++) {
        found.count += workers[i].start_ns >= ended_ns;
        filter.from_ns = found.count == 1 ? workers[i].end_ns : filter.from_ns;
        ended_ns = MAX(ended_ns, workers[i].end_ns);
        ok = found.count == 1 ||
             ARRAY_PUSH(&time.spans, (struct interval){workers[i].start_ns, workers[i].ready_ns});
    }
    found.threads = (double)count / (double)found.count;
    /* A worker's start costs nothing while its parent has other work. */
    ok = ok &&
         python_time_add(evidence,
                         &(struct python_filter){.task = filter.task,
                                                 .states = ~PYTHON_RUNNING,
                                                 .only_main_thread = true},
                         false, &idle) &&
         python_time_keep_within(&time, &idle) && python_time_add(evidence, &filter, false, &time);
    struct finding finding = python_time_finding(&time, FINDING_WORKER_STARTS);
    finding.python = found;
    finding_put_first(&finding, workers->parent);
    finding.step_count = 1;
    if (ok && found.count >= LEAST_GENERATIONS && worth_advising(evidence, &finding)) {
        python_time_explain(evidence, &time);
        ok = python_top_line(evidence, &filter, &finding.line) && findings_add(out, finding) == 0;
    }
    ARRAY_FREE(&time.spans);
    ARRAY_FREE(&idle.spans);
    return ok ? 0 : -ENOMEM;
}

int find_worker_restarts(const struct evidence *evidence, finding_array *out)
{
    worker_array workers = {0};
    size_t before = out->count;
    int rc = !has_python(evidence) || list_workers(evidence, &workers) ? 0 : -ENOMEM;

    for (size_t first = 0, next = 0; rc == 0 && first < workers.count; first = next) {
        while (next < workers.count && workers.items[next].parent == workers.items[first].parent)
            next++;
        if (next - first >= LEAST_GENERATIONS)
            rc = find_restarts_of(evidence, &workers.items[first], next - first, out);
    }
    ARRAY_FREE(&workers);
    return rc < 0 ? rc : keep_costliest(out, before, 1);
}

/* With workers, a wait counts while one of them makes a batch; the rest is their start. */
static bool loader_time(const struct evidence *evidence, const struct python_filter *waiting,
                        const struct python_filter *making, struct python_time *time,
                        double *makers)
{
    struct python_time made = {0};
    struct python_filter filter = *waiting;
    int64_t summed_ns = 0;
    bool ok = python_time_add(evidence, &filter, false, time);
    uint32_t task = time->tasks.ids[0];

    /* Each rank has a loop of its own: the one that waited longest speaks for them. */
    if (ok && time->task_count > 1) {
        filter.task = &task;
        time->spans.count = time->tasks.count = 0;
        time->task_count = 0;
        ok = python_time_add(evidence, &filter, false, time);
    }
    ok = ok && python_time_add(evidence, making, false, &made);
    ARRAY_EACH(span, &made.spans)
        summed_ns = known_sum(summed_ns, span->end_ns - span->start_ns);
    *makers = (double)summed_ns / (double)MAX(intervals_unite(&made.spans), 1);
    ok = ok && python_time_keep_within(time, &made);
    ARRAY_FREE(&made.spans);
    return ok;
}

static int find_loader(const struct evidence *evidence, bool has_workers, finding_array *out)
{
    struct python_filter making = {.activities = ACTIVITY_LOADER_FETCH, .only_main_thread = true};
    struct python_filter waiting = {.activities = ACTIVITY_LOADER_WAIT, .only_main_thread = true};
    struct python_time time = {0};
    double makers;

    if (!has_workers) {
        making.not_these = ACTIVITY_LOADER_WORKER;
        waiting = making;
    }
    bool ok = loader_time(evidence, &waiting, &making, &time, &makers);
    struct finding finding = python_time_finding(&time, FINDING_DATA_LOADER);
    finding.python.threads = has_workers ? makers : 0;
    if (ok && worth_advising(evidence, &finding)) {
        python_time_explain(evidence, &time);
        waiting.task = &finding.tasks.ids[0];
        ok = python_top_line(evidence, &making, &finding.line) &&
             (!has_workers || python_top_line(evidence, &waiting, &finding.python.loop)) &&
             findings_add(out, finding) == 0;
    }
    ARRAY_FREE(&time.spans);
    return ok ? 0 : -ENOMEM;
}

int find_loader_waits(const struct evidence *evidence, finding_array *out)
{
    int rc = has_python(evidence) ? find_loader(evidence, true, out) : 0;

    return rc == 0 && has_python(evidence) ? find_loader(evidence, false, out) : rc;
}
