/*
 * The kernel's counters say how much of each slice a task computed and how long it was ready. Only
 * the blocked remainder rests on samples, or where there are none, on what else is known.
 */
#include "analyze/path/causes.h"

#include "analyze/path/surroundings.h"
#include "analyze/path/workers.h"

#define FULL_LOAD 0.93   /* the CPU clock moves in ticks, so a busy slice can fall short of 1 */
#define LEAST_SHARE 0.02 /* of a slice: less goes to its main cause */
#define BUSY_PART 0.8    /* of a cell, for others' work to take the place of a sleep */
#define BRIEF_NS (20 * NS_PER_MS)

struct explaining {
    const struct path_sources *sources;
    const struct run *run;
    struct activities *activities;
    struct surroundings around;
    struct workers_cells workers;
    struct path *path;
    int64_t now_ns; /* up to which the path is written */
    bool failed;
};

/* Extends the path to `end_ns`. */
static void emit(struct explaining *x, int64_t end_ns, uint32_t task, enum cause cause,
                 const struct thread_wait *wait)
{
    size_t number = wait ? (size_t)(wait - x->run->waits.items) + 1 : 0;
    struct path_segment segment = {x->now_ns, task, number < 1 << 28 ? (uint32_t)number : 0, cause};
    const struct path_segment *segments = x->path->segments.items;
    size_t count = x->path->segments.count;

    if (end_ns <= x->now_ns)
        return;
    x->path->by_cause_ns[cause] += end_ns - x->now_ns;
    x->now_ns = end_ns;
    if (count == 0 || segments[count - 1].task != task || segments[count - 1].cause != cause ||
        segments[count - 1].wait != segment.wait)
        x->failed |= !ARRAY_PUSH(&x->path->segments, segment);
}

static int64_t share_ns(int64_t from_ns, int64_t to_ns, double share)
{
    return share >= 1 ? to_ns : from_ns + (int64_t)((double)(to_ns - from_ns) * fmax(share, 0));
}

/* Writes the part of the time up to `end_ns` in which the task ran or was ready. */
static void emit_running(struct explaining *x, int64_t end_ns, uint32_t task,
                         const struct slice *slice)
{
    double load = slice_load(slice), whole = load >= FULL_LOAD ? load : 1;
    double cores = fmax(slice->cores, 0) / whole, ready = slice->ready / whole;
    int64_t start_ns = x->now_ns;

    if (load < LEAST_SHARE && slice->wait)
        return;
    if (ready < LEAST_SHARE)
        cores += ready;
    emit(x, share_ns(start_ns, end_ns, cores + 1e-6), task, CAUSE_CPU, NULL);
    emit(x, share_ns(start_ns, end_ns, load / whole), task, CAUSE_CPU_WAIT, NULL);
}

/* The task, or its nearest ancestor that was alive all the while; or NO_ID. */
static uint32_t alive_throughout(const struct run *run, uint32_t id, int64_t from_ns, int64_t to_ns)
{
    for (int level = 0; id != NO_ID && level < 16; level++, id = run->tasks.items[id].parent)
        if (run->tasks.items[id].start_ns <= from_ns && run->tasks.items[id].end_ns >= to_ns)
            return id;
    return NO_ID;
}

/* Gives the time up to `end_ns` to another task, as far as that one accounts for it. */
static void emit_other(struct explaining *x, int64_t end_ns, uint32_t other, bool with_waits)
{
    const struct task *task = &x->run->tasks.items[other];
    struct slice few[FEW_SLICES];

    if (task->start_ns > x->now_ns || task->end_ns <= x->now_ns)
        return;
    struct activity activity = activity_of(x->activities, x->run, other, few);
    x->failed |= !activity.slices;
    if (x->failed)
        return;
    const struct slice *slice = activity_at(activity, x->now_ns + (end_ns - x->now_ns) / 2);
    end_ns = MIN(end_ns, task->end_ns);
    emit_running(x, end_ns, other, slice);
    if (with_waits && wait_is_external(slice->wait))
        emit(x, end_ns, other, cause_of_wait(slice->wait), slice->wait);
}

static const struct workers_cell *workers_now(struct explaining *x, int64_t *end_ns)
{
    if (!x->workers.cells)
        x->failed |= workers_build(x->run, &x->workers) < 0;
    if (x->failed)
        return NULL;
    size_t index = workers_index(&x->workers, x->now_ns);
    *end_ns = MIN(*end_ns, x->workers.start_ns + (int64_t)(index + 1) * x->workers.cell_ns);
    return &x->workers.cells[index];
}

static bool is_colleague(const struct run *run, uint32_t task, uint32_t other)
{
    return other != NO_ID && other != task &&
           run->tasks.items[other].track == run->tasks.items[task].track;
}

/* A sleep is not what the run waits for while other work that it needs goes on. */
static void emit_sleep(struct explaining *x, int64_t end_ns, uint32_t task,
                       const struct thread_wait *wait)
{
    while (!x->failed && x->now_ns < end_ns) {
        int64_t cell_end_ns = end_ns;
        const struct workers_cell *cell = workers_now(x, &cell_end_ns);
        double slept = (double)(cell_end_ns - x->now_ns) / (double)MAX(x->workers.cell_ns, 1);
        /* Work that only takes turns with the sleep leaves room for it in the cell. */
        if (cell && is_colleague(x->run, task, cell->lasting.task) &&
            cell->lasting.total_part >= fmax(BUSY_PART, 1 - slept / 2)) {
            emit_other(x, cell_end_ns, cell->lasting.task, true);
            uint32_t above = alive_throughout(x->run, cell->lasting.task, x->now_ns, cell_end_ns);
            if (above != NO_ID && above != task)
                emit(x, cell_end_ns, above, CAUSE_CPU, NULL);
        }
        emit(x, cell_end_ns, task, CAUSE_SLEEP, wait);
    }
}

static void emit_wait(struct explaining *x, int64_t end_ns, uint32_t task,
                      const struct thread_wait *wait)
{
    enum cause cause = cause_of_wait(wait);

    if (cause == CAUSE_SLEEP) {
        emit_sleep(x, end_ns, task, wait);
        return;
    }
    /* A server within the run is waited for as any other task while it computes. */
    while (!x->failed && x->now_ns < end_ns && cause == CAUSE_NETWORK &&
           wait->other_task != NO_ID && wait->other_task != task) {
        int64_t cell_end_ns = end_ns;
        workers_now(x, &cell_end_ns);
        emit_other(x, cell_end_ns, wait->other_task, false);
        emit(x, cell_end_ns, task, cause, wait);
    }
    emit(x, end_ns, task, cause, wait);
}

/* The last resort for blocked time: the rest of the run's CPU, a wait nearby, or the state. */
static void emit_remainder(struct explaining *x, int64_t end_ns, uint32_t task,
                           const struct slice *slice)
{
    int64_t middle_ns = x->now_ns + (end_ns - x->now_ns) / 2;
    double own = fmin(slice_load(slice), 1);
    double others = surroundings_cores(&x->around, middle_ns) - fmax(slice->cores, 0);
    bool may_be_ready = slice->state == 'R' || (!slice->state && !slice->is_seen) ||
                        (slice->wait && slice->wait->kind == WAIT_CHILD);

    /* These are its children that were too short to see, or a partner that it takes turns with. */
    if (others > LEAST_SHARE && own < 1 && slice->state != 'R')
        emit(x, share_ns(x->now_ns, end_ns, others / (1 - own)), task, CAUSE_CPU, NULL);
    if (wait_is_external(slice->own_wait))
        emit_wait(x, end_ns, task, slice->own_wait);
    else if (may_be_ready && (slice->state == 'R' || surroundings_crowded(&x->around, middle_ns)))
        emit(x, end_ns, task, CAUSE_CPU_WAIT, NULL);
    else if (slice->wait && slice->wait->kind != WAIT_UNKNOWN)
        emit(x, end_ns, task, cause_of_wait(slice->wait), slice->wait);
    else
        emit(x, end_ns, task, slice->state == 'D' ? CAUSE_DISK : CAUSE_UNKNOWN, NULL);
}

/* The task was blocked on its own children, threads or partners, or on nobody knows what. */
static void emit_idle(struct explaining *x, int64_t end_ns, uint32_t task,
                      const struct slice *slice)
{
    bool is_brief = end_ns - x->now_ns < BRIEF_NS || slice->state == 'R' || slice->state == 'D';

    while (!x->failed && x->now_ns < end_ns) {
        int64_t cell_end_ns = end_ns;
        const struct workers_cell *cell = is_brief ? NULL : workers_now(x, &cell_end_ns);
        if (cell && is_colleague(x->run, task, cell->any.task))
            emit_other(x, cell_end_ns, cell->any.task, true);
        emit_remainder(x, cell_end_ns, task, slice);
    }
}

static void emit_blocked(struct explaining *x, int64_t end_ns, uint32_t task,
                         const struct slice *slice)
{
    bool is_unsampled = !slice->wait && !slice->state;
    const struct thread_wait *wait = slice->wait;

    if (x->now_ns >= end_ns)
        return;
    if (!wait && task_duration_ns(&x->run->tasks.items[task]) <= 3 * x->around.interval_ns)
        wait = surroundings_usual_wait(&x->around, task);
    if (wait_is_external(wait))
        emit_wait(x, end_ns, task, wait);
    else if (steps_program(x->sources->steps, task)->role == ROLE_SLEEP)
        emit_sleep(x, end_ns, task, NULL);
    else if (is_unsampled && known(x->run->tasks.items[task].cpu_ns) &&
             surroundings_crowded(&x->around, x->now_ns))
        emit(x, end_ns, task, CAUSE_CPU_WAIT, NULL);
    else
        emit_idle(x, end_ns, task, slice);
}

static void explain_process(struct explaining *x, int64_t end_ns, uint32_t task)
{
    struct slice few[FEW_SLICES];
    struct activity activity = activity_of(x->activities, x->run, task, few);

    x->failed |= !activity.slices;
    while (!x->failed && x->now_ns < end_ns) {
        const struct slice *slice = activity_at(activity, x->now_ns);
        int64_t slice_end_ns = slice->end_ns > x->now_ns ? MIN(slice->end_ns, end_ns) : end_ns;
        /* A process that waits for a GPU mostly spins, so only the GPU's own load shows it. */
        double gpu_share = surroundings_gpu_share(&x->around, x->now_ns, slice_end_ns);
        emit(x, share_ns(x->now_ns, slice_end_ns, gpu_share), task, CAUSE_GPU, NULL);
        emit_running(x, slice_end_ns, task, slice);
        emit_blocked(x, slice_end_ns, task, slice);
    }
}

/* A span or a build step may compute or wait, and only its CPU time tells which. */
static void explain_imported(struct explaining *x, int64_t end_ns, uint32_t id)
{
    const struct task *task = id == NO_ID ? NULL : &x->run->tasks.items[id];
    double cores = task && known(task->cpu_ns)
                       ? (double)task->cpu_ns / (double)MAX(task_duration_ns(task), 1)
                       : 0;

    emit(x, share_ns(x->now_ns, end_ns, cores >= FULL_LOAD ? 1 : cores), id, CAUSE_CPU, NULL);
    emit(x, end_ns, id, CAUSE_UNKNOWN, NULL);
}

int causes_explain(const struct path_sources *sources, struct activities *activities,
                   const struct chain *chain, struct path *out)
{
    const struct run *run = sources->run;
    struct explaining x = {sources, run, activities, .path = out, .now_ns = run->outcome.start_ns};

    x.failed = surroundings_read(sources, &x.around) < 0;
    for (size_t i = chain->links.count; !x.failed && i-- > 0;) {
        uint32_t task = chain->links.items[i].task;
        int64_t end_ns = i > 0 ? chain->links.items[i - 1].start_ns : run->outcome.end_ns;
        if (task != NO_ID && run->tasks.items[task].kind == TASK_PROCESS)
            explain_process(&x, end_ns, task);
        else
            explain_imported(&x, end_ns, task);
    }
    surroundings_free(&x.around);
    free(x.workers.cells);
    return x.failed ? -ENOMEM : 0;
}
