#include "analyze/trace/idle.h"

#include <string.h>

#include "base/clock.h"

#define TINY_KERNEL_NS (100 * NS_PER_US)
#define LAUNCH_GAP_NS (500 * NS_PER_US) /* the most that launching one operator takes */
#define BULK_COPY_NS (20 * NS_PER_US)   /* a shorter one carries a number or two */
#define BLOCKED_NS (50 * NS_PER_US)     /* a call that takes longer has waited for something */
#define LONG_CALL_NS NS_PER_MS

enum {
    MOST_LOADER_LEVELS = 64
};

struct walk {
    const struct training *training;
    const struct task *tasks;
    const struct gpu_window *window;
    gpu_moment_visitor *visit;
    void *context;
    struct thread_spans main, launching;
    uint32_t main_track, launching_track;
    int64_t now_ns;
    uint32_t previous;         /* the work that ended last */
    uint32_t collective, copy; /* the last to end, which fill the time between compute kernels */
    /* Had the latest blocking call not waited, the CPU would be this much further. */
    int64_t lost_lead_ns;
    uint32_t blocking_call;
};

static void emit(struct walk *walk, int64_t end_ns, enum idle_cause cause, uint32_t task,
                 uint32_t blamed)
{
    struct gpu_moment moment = {MAX(walk->now_ns, walk->window->start_ns),
                                MIN(end_ns, walk->window->end_ns), cause, task, blamed};

    if (moment.start_ns < moment.end_ns)
        walk->visit(walk->context, &moment);
    walk->now_ns = MAX(walk->now_ns, end_ns);
}

static int64_t length_of(const struct walk *walk, uint32_t id)
{
    return task_duration_ns(&walk->tasks[id]);
}

/* Fills, and copies within the GPU, are its own work. */
static bool is_bulk_host_copy(const struct task *task)
{
    return task->kind == TASK_GPU_COPY && task_duration_ns(task) >= BULK_COPY_NS &&
           !strstr(task->name, "Memset") && !strstr(task->name, "DtoD") &&
           !strstr(task->name, "PtoP");
}

static uint32_t outermost_loader(const struct walk *walk, uint32_t id)
{
    for (int level = 0; level < MOST_LOADER_LEVELS &&
                        span_role(&walk->training->spans, walk->tasks[id].parent) == SPAN_LOADER;
         level++)
        id = walk->tasks[id].parent;
    return id;
}

/* A backward pass is launched by a thread of its own, which has no spans until it is called. */
static uint32_t cpu_span_at(struct walk *walk, int64_t time_ns, int64_t *until_ns)
{
    uint32_t id = walk->launching_track == walk->main_track
                      ? NO_ID
                      : thread_span_at(&walk->launching, time_ns, until_ns);

    return id != NO_ID ? id : thread_span_at(&walk->main, time_ns, until_ns);
}

static void note_blocking_call(struct walk *walk)
{
    int64_t ignored_ns = 0;
    uint32_t id = cpu_span_at(walk, walk->now_ns - 1, &ignored_ns);
    enum span_role role = span_role(&walk->training->spans, id);

    if ((role == SPAN_SYNC_CALL || role == SPAN_COPY_CALL) &&
        walk->now_ns - walk->tasks[id].start_ns >= BLOCKED_NS) {
        walk->lost_lead_ns = walk->now_ns - walk->tasks[id].start_ns;
        walk->blocking_call = id;
    }
}

/* Emits the time for which one span of the CPU and one cause hold. */
static void explain_moment(struct walk *walk, int64_t end_ns, uint32_t next, bool follows_tiny)
{
    uint32_t id = cpu_span_at(walk, walk->now_ns, &end_ns);
    enum span_role role = span_role(&walk->training->spans, id);
    bool feeds_copy = role == SPAN_COPY_CALL && next != NO_ID &&
                      is_bulk_host_copy(&walk->tasks[next]) &&
                      walk->tasks[id].end_ns >= walk->tasks[next].start_ns;
    int64_t start_ns = walk->now_ns;

    if (role == SPAN_LOADER)
        emit(walk, end_ns, IDLE_LOADER, id, outermost_loader(walk, id));
    else if (feeds_copy)
        emit(walk, end_ns, IDLE_COPY, id, next);
    else if (role == SPAN_SYNC_CALL || (role == SPAN_COPY_CALL && id == walk->blocking_call))
        emit(walk, end_ns, IDLE_SYNC, id, id);
    else if (role >= SPAN_COPY_CALL && length_of(walk, id) >= LONG_CALL_NS)
        emit(walk, end_ns, IDLE_LONG_CALL, id, id);
    else if (walk->lost_lead_ns > 0)
        emit(walk, start_ns + MIN(end_ns - start_ns, walk->lost_lead_ns), IDLE_SYNC, id,
             walk->blocking_call);
    else if (follows_tiny)
        emit(walk, end_ns, IDLE_TINY_KERNELS, id, walk->previous);
    else
        emit(walk, end_ns, IDLE_HOST, id, id);
    walk->lost_lead_ns = MAX(walk->lost_lead_ns - (walk->now_ns - start_ns), 0);
}

static void explain_gap(struct walk *walk, int64_t end_ns, uint32_t next)
{
    uint32_t call = training_launch(walk->training, next);
    bool follows_tiny = walk->previous != NO_ID && end_ns < walk->now_ns + LAUNCH_GAP_NS &&
                        length_of(walk, walk->previous) < TINY_KERNEL_NS;

    walk->now_ns = MAX(walk->now_ns, MIN(walk->window->start_ns, end_ns));
    if (walk->now_ns >= end_ns)
        return;
    /* What was queued in time waits for the GPU's own reasons, whatever the CPU does. */
    if (call != NO_ID && walk->tasks[call].end_ns <= walk->now_ns) {
        emit(walk, end_ns, follows_tiny ? IDLE_TINY_KERNELS : IDLE_HOST, NO_ID,
             follows_tiny ? walk->previous : NO_ID);
        return;
    }
    uint32_t track = call == NO_ID ? walk->main_track : walk->tasks[call].track;

    if (track != walk->launching_track)
        walk->launching = trace_spans_of_thread(&walk->training->spans, track);
    walk->launching_track = track;
    if (walk->previous != NO_ID)
        note_blocking_call(walk);
    while (walk->now_ns < MIN(end_ns, walk->window->end_ns))
        explain_moment(walk, end_ns, next, follows_tiny);
}

static void fill_with(struct walk *walk, uint32_t id, enum idle_cause cause, int64_t end_ns)
{
    if (id == NO_ID || walk->tasks[id].end_ns <= walk->now_ns)
        return;
    emit(walk, MIN(walk->tasks[id].end_ns, end_ns), cause, id, id);
    walk->previous = id;
}

static void advance(struct walk *walk, int64_t end_ns, uint32_t next)
{
    fill_with(walk, walk->collective, IDLE_NOT, end_ns);
    fill_with(walk, walk->copy, IDLE_COPY, end_ns);
    explain_gap(walk, end_ns, next);
}

static void keep_later(const struct walk *walk, uint32_t *kept, uint32_t id)
{
    if (*kept == NO_ID || walk->tasks[id].end_ns > walk->tasks[*kept].end_ns)
        *kept = id;
}

void idle_walk(const struct training *training, const struct training_loop *loop,
               const struct gpu_window *window, gpu_moment_visitor *visit, void *context)
{
    struct walk walk = {training,
                        training->spans.run->tasks.items,
                        window,
                        visit,
                        context,
                        .main = trace_spans_of_thread(&training->spans, loop->thread),
                        .main_track = loop->thread,
                        .launching_track = loop->thread,
                        .now_ns = -2 * TIME_LIMIT_NS,
                        .previous = NO_ID,
                        .collective = NO_ID,
                        .copy = NO_ID,
                        .blocking_call = NO_ID};

    for (size_t i = 0; loop->gpu && i < loop->gpu->work.count && walk.now_ns < window->end_ns;
         i++) {
        uint32_t id = loop->gpu->work.items[i];
        const struct task *task = &walk.tasks[id];

        if (task->flags & TASK_NOT_WORK)
            continue;
        advance(&walk, task->start_ns, id);
        if (kernel_communicates(task))
            keep_later(&walk, &walk.collective, id);
        else if (is_bulk_host_copy(task))
            keep_later(&walk, &walk.copy, id);
        else
            fill_with(&walk, id, IDLE_NOT, task->end_ns);
    }
    advance(&walk, window->end_ns, NO_ID);
}

static void add_moment(void *by_cause_ns, const struct gpu_moment *moment)
{
    if (moment->cause != IDLE_NOT)
        ((int64_t *)by_cause_ns)[moment->cause] += moment->end_ns - moment->start_ns;
}

void idle_add_up(const struct training *training, const struct training_loop *loop,
                 int64_t by_cause_ns[IDLE_CAUSE_COUNT])
{
    memset(by_cause_ns, 0, IDLE_CAUSE_COUNT * sizeof(*by_cause_ns));
    idle_walk(training, loop, &loop->whole, add_moment, by_cause_ns);
}
