/*
 * The builtin profiler. One thread empties the kernel's rings, and another unwinds and names, which
 * can take a second for a large library. The main thread only gives each sample its task.
 */
#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/parse.h"
#include "base/text.h"
#include "base/units.h"
#include "record/profile/builtin_stacks.h"
#include "record/profile/profiler.h"
#include "record/tree/tree.h"

#define MOST_QUEUED_BYTES (256 * MIB)

/* How long a sample waits for the capture tier to report its process. */
#define TASK_PATIENCE_NS NS_PER_S

struct builtin {
    struct run_writer *out;
    uint32_t event;
    struct events events;
    struct namer namer;
    pthread_t drainer, unwinder;
    int thread_count;
    named_list waiting; /* the main thread's */
    int64_t lost_count; /* the drainer's */

    pthread_mutex_t lock; /* for what follows */
    pthread_cond_t stop_asked, work_given;
    bool is_stopping, is_drained;
    report_list queued;
    size_t queued_bytes;
    named_list named;
};

static int by_time(const void *a, const void *b, void *context UNUSED)
{
    return COMPARE((*(struct report *const *)a)->time_ns, (*(struct report *const *)b)->time_ns);
}

/*
 * Hands over, in order, the reports from before the drain began, and the first `held` ones. A later
 * one may follow a mapping that reached another CPU's ring just after that was drained.
 */
static int64_t hand_over(struct builtin *builtin, report_list *reports, size_t held,
                         int64_t until_ns)
{
    int64_t dropped = 0;
    size_t kept = 0;

    for (size_t i = 0; i < held; i++)
        until_ns = MAX(until_ns, reports->items[i]->time_ns);
    array_sort_stable(reports->items, reports->count, sizeof(*reports->items), by_time, NULL);
    pthread_mutex_lock(&builtin->lock);
    ARRAY_EACH(report, reports) {
        bool has_room =
            builtin->queued_bytes < MOST_QUEUED_BYTES || (*report)->kind != REPORT_SAMPLE;
        if ((*report)->time_ns > until_ns) {
            reports->items[kept++] = *report;
        } else if (has_room && ARRAY_PUSH(&builtin->queued, *report)) {
            builtin->queued_bytes += (*report)->size;
        } else {
            free(*report);
            dropped++;
        }
    }
    reports->count = kept;
    if (builtin->queued.count > 0)
        pthread_cond_signal(&builtin->work_given);
    pthread_mutex_unlock(&builtin->lock);
    return dropped;
}

static bool pause_unless_stopping(struct builtin *builtin, int64_t pause_ns)
{
    struct timespec deadline = clock_to_timespec(clock_now_ns() + pause_ns);

    pthread_mutex_lock(&builtin->lock);
    if (!builtin->is_stopping)
        pthread_cond_timedwait(&builtin->stop_asked, &builtin->lock, &deadline);
    bool goes_on = !builtin->is_stopping;
    pthread_mutex_unlock(&builtin->lock);
    return goes_on;
}

/* It goes by the clock, since waiting on the rings would wake it at every exit in the tree. */
static void *drain(void *context)
{
    struct builtin *builtin = context;
    report_list reports = {0};
    int64_t pause_ns = 0, previous_ns = clock_now_ns(), dropped = 0;

    for (bool goes_on = true; goes_on;) {
        goes_on = pause_unless_stopping(builtin, pause_ns);
        int64_t now_ns = clock_now_ns();
        size_t held = reports.count;
        if (goes_on)
            pause_ns = events_drain(&builtin->events, &reports);
        else
            events_stop(&builtin->events, &reports);
        dropped += hand_over(builtin, &reports, held, goes_on ? now_ns : INT64_MAX);

        int64_t newly_lost = builtin->events.lost_count + dropped - builtin->lost_count;
        if (newly_lost > 0)
            writer_gap(builtin->out,
                       &(struct gap){NO_ID, previous_ns, now_ns, newly_lost, "lost stack samples"});
        builtin->lost_count += newly_lost;
        previous_ns = now_ns;
    }
    ARRAY_FREE(&reports);
    return NULL;
}

static void move_samples(named_list *to, named_list *from, struct run_writer *out)
{
    ARRAY_EACH(sample, from)
        if (!ARRAY_PUSH(to, *sample))
            out->out_of_memory = true;
    from->count = 0;
}

static void *unwind(void *context)
{
    struct builtin *builtin = context;

    pthread_mutex_lock(&builtin->lock);
    while (builtin->queued.count > 0 || !builtin->is_drained) {
        if (builtin->queued.count == 0) {
            pthread_cond_wait(&builtin->work_given, &builtin->lock);
            continue;
        }
        report_list batch = builtin->queued;
        builtin->queued = (report_list){0};
        builtin->queued_bytes = 0;
        pthread_mutex_unlock(&builtin->lock);
        ARRAY_EACH(report, &batch) {
            namer_take(&builtin->namer, *report);
            free(*report);
        }
        ARRAY_FREE(&batch);
        pthread_mutex_lock(&builtin->lock);
        move_samples(&builtin->named, &builtin->namer.named, builtin->out);
    }
    pthread_mutex_unlock(&builtin->lock);
    return NULL;
}

static int start_threads(struct builtin *builtin, struct error *err)
{
    pthread_condattr_t monotonic;
    sigset_t all, saved;

    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&builtin->stop_asked, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_cond_init(&builtin->work_given, NULL);
    pthread_mutex_init(&builtin->lock, NULL);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    errno = pthread_create(&builtin->unwinder, NULL, unwind, builtin);
    builtin->thread_count = errno == 0;
    if (builtin->thread_count == 1 &&
        (errno = pthread_create(&builtin->drainer, NULL, drain, builtin)) == 0)
        builtin->thread_count++;
    int rc = builtin->thread_count == 2 ? 0 : error_system(err, "cannot start a thread");
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    return rc;
}

static void end_thread(struct builtin *builtin, pthread_t thread, bool *flag, pthread_cond_t *bell)
{
    pthread_mutex_lock(&builtin->lock);
    *flag = true;
    pthread_cond_signal(bell);
    pthread_mutex_unlock(&builtin->lock);
    pthread_join(thread, NULL);
    builtin->thread_count--;
}

static void end_threads(struct builtin *builtin)
{
    if (builtin->thread_count == 2)
        end_thread(builtin, builtin->drainer, &builtin->is_stopping, &builtin->stop_asked);
    if (builtin->thread_count == 1)
        end_thread(builtin, builtin->unwinder, &builtin->is_drained, &builtin->work_given);
}

static struct event_target target_of(const struct profiling *profiling, const pid_t *threads,
                                     size_t count)
{
    return (struct event_target){profiling->options->target == RECORD_SYSTEM ? NULL : threads,
                                 count, profiling->options->target == RECORD_COMMAND,
                                 NS_PER_S / profiling->rate_hz};
}

static int probe(struct profiling *profiling, struct error *err)
{
    const pid_t self = 0;
    struct event_target target = target_of(profiling, &self, 1);
    struct events events = {0};

    target.from_exec = true;
    int rc = profiling->named ? 0 : events_open(&events, &target, err);
    events_close(&events);
    return rc;
}

typedef ARRAY(pid_t) thread_list;

static bool list_threads(pid_t pid, thread_list *threads)
{
    char path[32];
    bool fine = true;
    int64_t tid;

    snprintf(path, sizeof(path), "/proc/%d/task", pid);
    DIR *folder = opendir(path);
    if (!folder)
        return ARRAY_PUSH(threads, pid);
    for (const struct dirent *entry; fine && (entry = readdir(folder));)
        fine = !parse_int(entry->d_name, &tid) || ARRAY_PUSH(threads, (pid_t)tid);
    closedir(folder);
    return fine && (threads->count > 0 || ARRAY_PUSH(threads, pid));
}

static int attach(struct profiling *profiling, struct error *err)
{
    struct builtin *builtin = profiling->state;
    struct session *session = profiling->session;
    size_t count;
    struct process *const *processes = tree_processes(session->tree, &count);
    thread_list threads = {0};
    bool listed = list_threads(session->pid, &threads);

    count = profiling->options->target == RECORD_PID ? count : 0;
    for (size_t i = 0; listed && i < count; i++)
        listed = processes[i]->pid == session->pid || list_threads(processes[i]->pid, &threads);
    struct event_target target = target_of(profiling, threads.items, threads.count);
    int rc = listed ? events_open(&builtin->events, &target, err) : error_no_memory(err);

    ARRAY_FREE(&threads);
    if (rc < 0)
        return rc;
    builtin->out = session->out;
    /* perf's spelling for a count that leaves out the kernel. */
    builtin->event = writer_event(
        session->out, builtin->events.sees_kernel ? "cpu-clock" : "cpu-clock:u", "nanoseconds");
    namer_init(&builtin->namer, session->out);
    for (size_t i = 0; i < count; i++)
        namer_adopt(&builtin->namer, processes[i]->pid);
    return start_threads(builtin, err);
}

/* Writes the samples whose process is known, and those from before `patient_from_ns`. */
static void write_samples(struct profiling *profiling, int64_t patient_from_ns)
{
    struct builtin *builtin = profiling->state;
    size_t kept = 0;

    ARRAY_EACH(named, &builtin->waiting) {
        struct owner owner = {.task = NO_ID};
        if (!owners_find(&profiling->owners, profiling->session->tree, named->pid, named->time_ns,
                         &owner) &&
            named->time_ns >= patient_from_ns) {
            builtin->waiting.items[kept++] = *named;
            continue;
        }
        /* The task has the whole name, unless that belongs to a program that it ran later. */
        const char *program = named->program;
        if (owner.program && text_starts_with(owner.program, program))
            program = owner.program;
        writer_stack_sample(builtin->out,
                            &(struct stack_sample){named->time_ns, 1, builtin->events.period_ns,
                                                   named->stack, builtin->event, owner.task,
                                                   *program ? program : NULL});
        profiling->sample_count++;
    }
    builtin->waiting.count = kept;
}

static int tick(struct profiling *profiling, int64_t now_ns, struct error *err UNUSED)
{
    struct builtin *builtin = profiling->state;

    pthread_mutex_lock(&builtin->lock);
    move_samples(&builtin->waiting, &builtin->named, builtin->out);
    pthread_mutex_unlock(&builtin->lock);
    write_samples(profiling, now_ns - TASK_PATIENCE_NS);
    return 0;
}

static int stop(struct profiling *profiling, struct error *err UNUSED)
{
    end_threads(profiling->state);
    return 0;
}

static int read_rest(struct profiling *profiling, struct error *err UNUSED)
{
    struct builtin *builtin = profiling->state;
    struct namer *namer = &builtin->namer;

    namer_finish(namer);
    move_samples(&builtin->waiting, &builtin->named, builtin->out);
    move_samples(&builtin->waiting, &namer->named, builtin->out);
    write_samples(profiling, INT64_MAX);
    if (builtin->lost_count > 0)
        session_warn(profiling->session,
                     "%s stack samples were lost, because the recorder fell behind. A lower "
                     "--profile-rate helps.",
                     units_count(builtin->lost_count).text);
    if (namer->cut_count > namer->sample_count / 10)
        session_warn(profiling->session,
                     "%s of %s stacks were deeper than the %s that are copied. They lack their "
                     "outer callers, and lie under [truncated].",
                     units_count(namer->cut_count).text, units_count(namer->sample_count).text,
                     units_bytes((double)builtin->events.stack_bytes).text);
    return 0;
}

static void close_builtin(struct profiling *profiling)
{
    struct builtin *builtin = profiling->state;

    end_threads(builtin);
    events_close(&builtin->events);
    namer_finish(&builtin->namer);
    ARRAY_FREE(&builtin->namer.named);
    ARRAY_FREE(&builtin->named);
    ARRAY_FREE(&builtin->waiting);
    ARRAY_FREE(&builtin->queued);
}

const struct profiler builtin_profiler = {
    .name = "builtin",
    .summary = "native and JIT code in the whole tree; needs nothing installed",
    .reaches = RECORD_SYSTEM,
    .usual_rate_hz = 99,
    .state_size = sizeof(struct builtin),
    .probe = probe,
    .attach = attach,
    .tick = tick,
    .stop = stop,
    .read = read_rest,
    .close = close_builtin,
};
