#include "record/python/target.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/parse.h"
#include "base/units.h"
#include "record/os/procfs.h"

/* Longer than this between samples, the recorder itself was stopped. */
#define HELD_UP_NS (3 * NS_PER_S)
/* From this much growth on, it is worth asking which of several threads caused it. */
#define NOTABLE_GROWTH_BYTES (256 * KIB)

enum {
    STRETCH_PERIODS = 25,
    LATE_PERIODS = 3,
    /* After this many rounds in which no thread ran, the process's CPU clock speaks for all. */
    IDLE_ROUNDS = 20,
    MOST_KEPT_FILES = 192,
};

struct sampled_thread {
    struct os_thread os;
    pid_t own_id;
    struct thread_clock clock;
    int64_t faults;
    struct python_stack stack;
    struct awaits awaits;
    struct thread_timeline timeline;
    struct python_sample sample; /* the latest, which has a stack once `is_placed` */
    bool is_placed;
    bool wait_is_unnamed;         /* so it is asked for again, though the thread has not run */
    struct named_wait named_wait; /* the last that the main thread named */
    uint32_t named_stack;

    /* In this round. */
    bool is_listed, is_sampled, has_run;
    int64_t ready_ns; /* on a core, or queued for one */
};

static struct python_output *output_of(const struct target *target)
{
    return &target->reader.shared->output;
}

static struct sampled_thread *add_thread(struct target *target, pid_t own_id)
{
    struct sampled_thread *thread = calloc(1, sizeof(*thread));
    pid_t tid = target->own_pid == target->pid
                    ? own_id
                    : os_thread_find(target->files->proc, target->pid, own_id);

    /* After a fork, the first releases of 3.11 keep the id that the thread had in the parent. */
    if (!thread || (!os_thread_open(target->files, target->pid, tid, &thread->os) &&
                    !(target->forked && target->threads.count == 0 &&
                      os_thread_open(target->files, target->pid, target->pid, &thread->os)))) {
        free(thread);
        return NULL;
    }
    if (!ARRAY_RESERVE(&target->threads, target->threads.count + 1) ||
        !map_put(&target->thread_by_own_id, (uint64_t)own_id, target->threads.count)) {
        os_thread_close(target->files, &thread->os);
        free(thread);
        return NULL;
    }
    target->threads.items[target->threads.count++] = thread;
    thread->own_id = own_id;
    thread->clock = (struct thread_clock){UNKNOWN, UNKNOWN, UNKNOWN};
    return thread;
}

static void remove_thread(struct target *target, size_t index)
{
    struct sampled_thread *thread = target->threads.items[index];
    struct sampled_thread *last = target->threads.items[--target->threads.count];

    target->threads.items[index] = last;
    *map_find(&target->thread_by_own_id, (uint64_t)last->own_id) = index;
    map_remove(&target->thread_by_own_id, (uint64_t)thread->own_id);
    thread_timeline_flush(&thread->timeline, output_of(target));
    os_thread_close(target->files, &thread->os);
    stack_free(&thread->stack);
    free(thread);
}

/* A short wait is over before it has a name, and is then taken to be like the last at that line. */
static struct named_wait ask_for_wait(struct target *target, struct sampled_thread *thread)
{
    struct named_wait wait = wait_query_ask(target->query, target->pid, thread->os.tid,
                                            thread->clock.runs, &target->reader.shared->names);

    if (wait.kind != WAIT_UNKNOWN &&
        os_thread_clock(target->files, &thread->os).runs == thread->clock.runs) {
        thread->named_wait = wait;
        thread->named_stack = thread->stack.id;
        thread->wait_is_unnamed = wait.is_provisional && !thread->wait_is_unnamed;
        return wait;
    }
    thread->wait_is_unnamed =
        thread->os.call.layout && (wait.is_pending || !thread->wait_is_unnamed);
    return thread->named_stack == thread->stack.id ? thread->named_wait
                                                   : (struct named_wait){WAIT_UNKNOWN};
}

static void name_wait(struct target *target, struct sampled_thread *thread, uint64_t gil)
{
    const struct call *call = &thread->os.call;
    enum call_type type = call->layout ? call->layout->type : CALL_UNLISTED;
    struct python_sample *sample = &thread->sample;
    struct named_wait cause = {type == CALL_FUTEX ? WAIT_THREAD : WAIT_TIMER};

    if (type == CALL_FUTEX && call->arguments[0] - gil < (uint64_t)target->reader.layout.gil_size) {
        sample->wait = WAIT_THREAD_LOCK;
        sample->flags |= PYTHON_SAMPLE_GIL;
        return;
    }
    if (type != CALL_FUTEX && type != CALL_SLEEP && type != CALL_CLOCK_SLEEP)
        cause = ask_for_wait(target, thread);
    sample->wait = cause.kind;
    sample->on = cause.on;
    thread->awaits =
        asyncio_read(&target->asyncio, &target->reader, &thread->stack, cause.kind == WAIT_TIMER);
    if (thread->awaits.count == 0)
        return;
    sample->flags |= PYTHON_SAMPLE_AWAIT;
    /* The tasks know better than the loop's descriptors, among which may be an idle connection. */
    if (thread->awaits.asleep) {
        sample->wait = WAIT_TIMER;
        sample->on = NULL;
    } else if (cause.kind == WAIT_TIMER) {
        sample->wait = WAIT_THREAD;
    }
}

static int64_t rise(int64_t before, int64_t now)
{
    return known(before) && known(now) ? MAX(now - before, 0) : UNKNOWN;
}

/* Notes how long it has run since the last sample. False if it is still in the same wait. */
static bool read_clock(struct target *target, struct sampled_thread *thread, int64_t length_ns)
{
    struct thread_clock before = thread->clock, now = os_thread_clock(target->files, &thread->os);

    thread->clock = now;
    thread->sample.cpu_ns =
        known(before.cpu_ns) ? rise(before.cpu_ns, now.cpu_ns) : MIN(now.cpu_ns, length_ns);
    thread->ready_ns = known_sum(thread->sample.cpu_ns, rise(before.queued_ns, now.queued_ns));
    return !known(now.runs) || now.runs != before.runs || now.cpu_ns != before.cpu_ns ||
           thread->os.running;
}

static void sample_thread(struct target *target, struct sampled_thread *thread,
                          const struct python_thread *state, int64_t length_ns)
{
    struct python_sample *sample = &thread->sample;

    /* A thread has a state in each interpreter that it has entered: the first with frames counts.
     */
    if (!thread->is_listed)
        thread->has_run = read_clock(target, thread, length_ns);
    thread->is_listed = true;
    thread->wait_is_unnamed &= !thread->has_run;
    if (thread->is_sampled || (!thread->has_run && thread->is_placed && !thread->wait_is_unnamed)) {
        thread->is_sampled = true;
        return;
    }
    if (!os_thread_read_state(target->files, &thread->os))
        return;
    /* Where every attempt was torn, the thread is busy with short calls near where it was. */
    if (!stack_read(&target->reader, state, &thread->stack) && !thread->os.running) {
        thread->is_placed = false;
        return;
    }
    thread->is_sampled = thread->is_placed = thread->stack.levels.count > 0;
    thread->awaits.count = 0;
    *sample = (struct python_sample){
        .cpu_ns = sample->cpu_ns,
        .task = target->task,
        .stack = thread->stack.id,
        .tid = thread->os.tid,
        .flags = (uint8_t)((thread->os.running ? PYTHON_SAMPLE_RUNNING : 0) |
                           (thread->os.tid == target->pid ? PYTHON_SAMPLE_MAIN : 0))};
    if (thread->is_placed && !thread->os.running)
        name_wait(target, thread, state->gil);
}

static void sample_threads(struct target *target, int64_t length_ns)
{
    ARRAY_EACH(thread, &target->threads)
        (*thread)->is_listed = (*thread)->is_sampled = (*thread)->has_run = false;
    python_threads_read(&target->reader, &target->states);
    ARRAY_EACH(state, &target->states) {
        pid_t own_id = python_thread_tid(&target->reader, state, target->own_pid);
        const uint64_t *index = map_find(&target->thread_by_own_id, (uint64_t)own_id);
        struct sampled_thread *thread = index        ? target->threads.items[*index]
                                        : own_id > 0 ? add_thread(target, own_id)
                                                     : NULL;

        if (thread)
            sample_thread(target, thread, state, length_ns);
    }
    for (size_t i = target->threads.count; i-- > 0;)
        if (!target->threads.items[i]->is_listed)
            remove_thread(target, i);
}

/* A fork maps its parent's files anew as it touches them, which adds nothing. */
static int64_t read_resident_bytes(const struct target *target)
{
    char text[128];
    const char *at = text;
    int64_t pages[3]; /* in all, resident, and resident of files */
    ssize_t size = target->memory_fd >= 0
                       ? file_reread(target->memory_fd, text, sizeof(text))
                       : procfs_read(target->files->proc, target->pid, "statm", text, sizeof(text));

    if (size <= 0 || scan_ints(&at, pages, 3) != 3 || pages[0] == 0)
        return UNKNOWN;
    return (pages[1] - (target->forked ? pages[2] : 0)) * getpagesize();
}

/* The thread that touched the most new pages or, where that is not worth asking, ran the longest.
 */
static struct sampled_thread *growing_thread(struct target *target, int64_t growth_bytes)
{
    struct sampled_thread *chosen = NULL;
    int64_t most = INT64_MIN;
    size_t count = 0;

    ARRAY_EACH(thread, &target->threads)
        count += (*thread)->is_sampled && (*thread)->has_run;
    ARRAY_EACH(each, &target->threads) {
        struct sampled_thread *thread = *each;
        int64_t measure = thread->has_run ? known_or(thread->sample.cpu_ns, 0) : -1;

        if (!thread->is_sampled)
            continue;
        if (count > 1 && thread->has_run && growth_bytes >= NOTABLE_GROWTH_BYTES) {
            int64_t faults = os_thread_faults(target->files, &thread->os);
            measure = faults - thread->faults;
            thread->faults = faults;
        }
        if (measure > most) {
            most = measure;
            chosen = thread;
        }
    }
    return chosen;
}

static void place_growth(struct target *target)
{
    int64_t resident_bytes = read_resident_bytes(target);
    int64_t growth_bytes = known(resident_bytes) && known(target->resident_bytes)
                               ? resident_bytes - target->resident_bytes
                               : 0;
    struct sampled_thread *thread = growth_bytes ? growing_thread(target, growth_bytes) : NULL;

    if (thread)
        thread->sample.memory_bytes = growth_bytes;
    target->resident_bytes = resident_bytes;
}

/*
 * On a busy machine the sampler tends to get a core just when the thread gives one up. So if a late
 * sample finds it changed, its own counters say how long it went on as before.
 */
static int64_t unchanged_ns(const struct sampled_thread *thread, int64_t length_ns,
                            int64_t period_ns)
{
    bool was_running = thread->timeline.open.flags & PYTHON_SAMPLE_RUNNING;

    if (length_ns < LATE_PERIODS * period_ns || !known(thread->ready_ns) ||
        was_running == thread->os.running)
        return 0;
    return CLAMP(was_running ? thread->ready_ns : length_ns - thread->ready_ns, 0,
                 length_ns - period_ns);
}

static void write_thread(struct target *target, struct sampled_thread *thread, int64_t from_ns,
                         int64_t to_ns, int64_t period_ns)
{
    struct thread_timeline *timeline = &thread->timeline;
    struct python_sample *sample = &thread->sample, before = timeline->open;

    if (!thread->has_run)
        thread_timeline_name_wait(timeline, sample);
    if (before.end_ns == from_ns && thread->has_run) {
        before.start_ns = from_ns;
        before.end_ns = from_ns += unchanged_ns(thread, to_ns - from_ns, period_ns);
        before.memory_bytes = 0;
        before.cpu_ns = before.flags & PYTHON_SAMPLE_RUNNING ? sample->cpu_ns : 0;
    }
    if (before.end_ns == from_ns && thread->has_run && before.end_ns > before.start_ns) {
        thread_timeline_add(timeline, output_of(target), before, &timeline->awaits, INT64_MAX);
        sample->cpu_ns = known(sample->cpu_ns) ? sample->cpu_ns - before.cpu_ns : UNKNOWN;
    }
    sample->start_ns = from_ns;
    sample->end_ns = to_ns;
    thread_timeline_add(timeline, output_of(target), *sample, &thread->awaits,
                        STRETCH_PERIODS * period_ns);
    sample->cpu_ns = sample->memory_bytes = 0;
}

void target_begin(struct target *target, int64_t from_ns)
{
    char path[32];

    snprintf(path, sizeof(path), "%d/statm", (int)target->pid);
    target->memory_fd = target->files->kept_count < MOST_KEPT_FILES
                            ? openat(target->files->proc, path, O_RDONLY | O_CLOEXEC)
                            : -1;
    target->files->kept_count += target->memory_fd >= 0;
    target->own_pid = os_thread_own_id(target->files->proc, target->pid, target->pid);
    target->resident_bytes = read_resident_bytes(target);
    target->sampled_ns = from_ns;
}

bool target_sample(struct target *target, int64_t now_ns, int64_t period_ns)
{
    bool held_up = now_ns - target->sampled_ns > HELD_UP_NS + LATE_PERIODS * period_ns;
    int64_t from_ns = held_up ? now_ns - period_ns : target->sampled_ns;
    int64_t cpu_ns = target->idle_rounds >= IDLE_ROUNDS - 1 ? process_cpu_ns(target->pid) : UNKNOWN;
    bool has_run = false;

    reader_remote(&target->reader)->pid = target->pid;
    if (!known(cpu_ns) || cpu_ns != target->cpu_ns)
        sample_threads(target, now_ns - from_ns);
    ARRAY_EACH(thread, &target->threads)
        has_run |= (*thread)->has_run;
    if (has_run)
        place_growth(target);
    ARRAY_EACH(thread, &target->threads)
        if ((*thread)->is_sampled)
            write_thread(target, *thread, from_ns, now_ns, period_ns);
    target->idle_rounds = has_run ? 0 : MIN(target->idle_rounds + 1, IDLE_ROUNDS);
    target->cpu_ns = has_run ? UNKNOWN : cpu_ns;
    target->sampled_ns = now_ns;
    return has_run;
}

void target_end(struct target *target)
{
    while (target->threads.count > 0)
        remove_thread(target, target->threads.count - 1);
    ARRAY_FREE(&target->threads);
    ARRAY_FREE(&target->states);
    map_free(&target->thread_by_own_id);
    code_forget_all(&target->reader);
    target->files->kept_count -= target->memory_fd >= 0;
    file_close(&target->memory_fd);
}
