#include "record/waits/process_waits.h"

#include "record/waits/choice.h"
#include "record/waits/reader.h"

/* Besides the wait of the process, those of only so many of its threads are written. */
enum {
    MOST_WRITTEN = 256,
    MOST_WRITTEN_IDLE = 32
};

struct sample {
    struct tree *tree;
    struct process *process;
    struct interval interval;
    const struct thread *chosen;
    struct blocked wait;  /* of the process; borrows the texts of the chosen thread */
    struct change change; /* of that, if it is another than before */
};

static int64_t busy_between(struct scheduling from, struct scheduling to)
{
    return MAX(to.cpu_ns - from.cpu_ns, 0) + MAX(to.queued_ns - from.queued_ns, 0);
}

static struct interval interval_of(const struct thread *thread, struct interval whole)
{
    whole.busy_ns = busy_between(thread->sampled, thread->counted);
    /* The wake-ups of a thread's start say nothing about its first wait. */
    if (known(whole.wakeups))
        whole.wakeups = thread->is_new ? 0 : thread->counted.wakeups - thread->sampled.wakeups;
    return whole;
}

static bool is_written(const struct thread *thread, size_t index)
{
    bool idle = thread->found.kind == WAIT_THREAD || thread->found.kind == WAIT_TIMER ||
                thread->found.kind == WAIT_UNKNOWN;

    return thread->found.state == THREAD_BLOCKED && thread->found.kind != WAIT_STOPPED &&
           index < (idle ? MOST_WRITTEN_IDLE : MOST_WRITTEN);
}

/* The process's own changes are timed by all of its threads, so that they cannot overlap. */
static void update(const struct sample *sample, struct thread *thread, size_t index)
{
    struct stretch *stretch = &thread->stretch;
    bool chosen = thread == sample->chosen, written = chosen || is_written(thread, index);
    bool was_chosen = stretch->open && (stretch->wait.flags & WAIT_OF_PROCESS);
    const struct blocked *found = chosen ? &sample->wait : &thread->found;
    struct interval interval = interval_of(thread, sample->interval);
    bool same = stretch_matches(stretch, found);

    if (same && chosen == was_chosen) {
        stretch_extend(stretch, found, &interval);
        return;
    }
    struct change change =
        stretch_estimate_change(stretch, found->state == THREAD_BLOCKED, &interval);
    bool went_on = same || interval.busy_ns == 0;
    if (chosen && was_chosen) {
        change = sample->change;
    } else if (chosen) {
        change.start_ns = sample->change.start_ns;
        change.end_ns = went_on ? change.start_ns : MIN(change.end_ns, change.start_ns);
    } else if (was_chosen) {
        change.end_ns = MAX(sample->change.end_ns, stretch->wait.start_ns);
        change.start_ns = went_on ? change.end_ns : MAX(change.start_ns, change.end_ns);
    }
    stretch_close(stretch, sample->tree, sample->process, change.end_ns);
    if (!written)
        return;
    stretch_open(stretch, found, change.start_ns, &interval);
    stretch->wait.tid = thread->handle.tid;
    stretch->wait.flags |= chosen ? WAIT_OF_PROCESS : 0;
}

/* Returns whether every thread has been asked at least once. */
static bool ask_threads(struct process_waits *waits, struct blocked_reader *reader,
                        struct process *process)
{
    ARRAY_EACH(thread, &waits->threads.list) {
        if (waits->stopped && thread->found.state != THREAD_GONE) {
            blocked_clear(&thread->found);
            thread->found.state = THREAD_BLOCKED;
            thread->found.kind = WAIT_STOPPED;
        } else if (thread->ran || thread->found.kind == WAIT_STOPPED) {
            blocked_read(reader, process, &thread->handle, &thread->found);
        }
        thread->ran = false;
    }
    return waits->threads.uncounted == 0;
}

void process_waits_sample(struct process_waits *waits, struct blocked_reader *reader,
                          struct process *process, int64_t cpu_ns, int64_t now_ns)
{
    struct threads *threads = &waits->threads;
    struct scheduling counted = {cpu_ns, threads->total.queued_ns, threads->total.wakeups};
    const struct thread *before = threads_find(threads, waits->chosen_tid);
    int64_t elapsed_ns = now_ns - waits->still_ns;
    struct sample sample = {reader->tree, process, {waits->still_ns, now_ns}};

    /* With thousands of new threads, the sample takes several turns. */
    if (!ask_threads(waits, reader, process) && !before)
        return;
    sample.interval.wakeups = counted.wakeups > 0 ? 0 : UNKNOWN;
    sample.interval.busy_ns = MIN(busy_between(waits->sampled, counted), elapsed_ns);
    if (before)
        sample.interval.busy_ns =
            MAX(sample.interval.busy_ns, interval_of(before, sample.interval).busy_ns);
    sample.chosen = choose_wait(threads, process, now_ns, &sample.wait);
    sample.change = stretch_estimate_change(before ? &before->stretch : NULL, sample.chosen != NULL,
                                            &sample.interval);
    ARRAY_EACH(thread, &threads->list) {
        size_t index = (size_t)(thread - threads->list.items);
        if (index < MOST_WRITTEN || thread->stretch.open || thread == sample.chosen)
            update(&sample, thread, index);
        thread->sampled = thread->counted;
        thread->is_new = false;
    }
    waits->chosen_tid = sample.chosen ? sample.chosen->handle.tid : 0;
    waits->saturated = !sample.chosen && sample.interval.busy_ns >= elapsed_ns - elapsed_ns / 10;
    waits->sampled = counted;
    waits->still_ns = now_ns;
}

void process_waits_end(struct process_waits *waits, struct tree *tree, struct process *process,
                       int64_t cpu_ns, int64_t end_ns)
{
    struct scheduling last = {cpu_ns, waits->threads.total.queued_ns};
    int64_t busy_ns = known(cpu_ns) ? busy_between(waits->sampled, last) : 0;

    ARRAY_EACH(thread, &waits->threads.list) {
        bool chosen = thread->handle.tid == waits->chosen_tid;
        stretch_close(&thread->stretch, tree, process,
                      chosen ? MIN(MAX(end_ns - busy_ns, waits->still_ns), end_ns) : end_ns);
    }
}
