/* Decides which processes to sample, and when. */
#include "record/waits/waits.h"

#include <sys/resource.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parse.h"
#include "record/os/budget.h"
#include "record/tree/account.h"
#include "record/waits/process_waits.h"

/* Up to this age a process is sampled several times an interval; later, about once. */
#define YOUNG_NS (10 * NS_PER_S)
#define SHORTEST_GAP_NS (5 * NS_PER_MS)
#define LONGEST_TURN_NS (10 * NS_PER_MS)
#define FIRST_RETRY_NS (100 * NS_PER_MS)
#define LONGEST_RETRY_NS (30 * NS_PER_S)
#define KEEP_FILES_NS (2 * NS_PER_S)

enum {
    YOUNG_SAMPLES = 6, /* an interval */
    MOST_OPEN_THREADS = 128,
};

struct watched {
    struct process_waits waits;
    struct process *process;
    size_t place;       /* in the active list, plus one; or 0 */
    int64_t ran_ns;     /* when it was last found to have run */
    int64_t sampled_ns; /* or found unchanged */
    int64_t announce_ns, retry_ns, retry_gap_ns;
    bool due;          /* has run since its last sample */
    bool intermittent; /* is sampled between the ticks */
    bool seen;
};

struct waits {
    struct session *session;
    struct tree *tree;
    struct blocked_reader *reader;
    struct thread_files files;
    ARRAY(struct watched *) active; /* those for which something remains to be done */
    size_t next;                    /* where the next turn begins */
    struct budget at_ticks, between_ticks;
    int timer;
    int64_t timer_ns; /* when it goes off, or INT64_MAX */
    int64_t previous_tick_ns;
    int64_t started_ns; /* of the latest process */
    uint64_t draws;
};

static void release(void *state)
{
    struct watched *watched = state;

    threads_free(&watched->waits.threads, &(struct thread_files){0});
}

static const struct process_state_type watched_state = {sizeof(struct watched), release};

static struct watched *activate(struct waits *waits, struct process *process)
{
    struct watched *watched = process_ensure_state(process, &watched_state);

    if (watched && !watched->process) {
        watched->process = process;
        watched->announce_ns = watched->retry_ns = INT64_MAX;
    }
    if (watched && watched->place == 0 && ARRAY_PUSH(&waits->active, watched))
        watched->place = waits->active.count;
    return watched;
}

static void deactivate(struct waits *waits, struct watched *watched)
{
    if (watched->place == 0)
        return;
    struct watched *last = waits->active.items[--waits->active.count];
    waits->active.items[watched->place - 1] = last;
    last->place = watched->place;
    watched->place = 0;
    threads_close_files(&watched->waits.threads, &waits->files);
}

static int64_t interval_ns(const struct waits *waits)
{
    return waits->session->options->interval_ns;
}

static int64_t sample_time_ns(const struct waits *waits)
{
    return known_or(waits->session->end_ns, clock_now_ns());
}

/* At random, so that no program's own rhythm can keep step with the samples. */
static void set_timer(struct waits *waits, bool soon)
{
    int64_t mean_ns = MAX(interval_ns(waits) / (soon ? YOUNG_SAMPLES : 1), SHORTEST_GAP_NS);
    int64_t now_ns = clock_now_ns(), longest_ns = mean_ns * 7 / 4;

    if (waits->timer_ns <= now_ns + longest_ns)
        return;
    waits->timer_ns =
        now_ns + longest_ns - (int64_t)(hash_number(++waits->draws) % (uint64_t)(mean_ns * 3 / 2));
    timerfd_settime(waits->timer, TFD_TIMER_ABSTIME,
                    &(struct itimerspec){.it_value = clock_to_timespec(waits->timer_ns)}, NULL);
}

static void begin(const struct waits *waits, struct watched *watched, int64_t cpu_ns)
{
    int64_t start_ns = watched->process->start_ns;

    watched->seen = true;
    watched->waits.still_ns = MAX(start_ns, waits->session->start_ns);
    watched->waits.threads.predate = start_ns < waits->session->start_ns;
    watched->waits.sampled.cpu_ns = watched->waits.threads.predate ? cpu_ns : 0;
}

static const struct blocked *chosen_wait(const struct watched *watched)
{
    const struct thread *thread = threads_find(&watched->waits.threads, watched->waits.chosen_tid);

    return thread ? &thread->found : NULL;
}

static void plan_retry(struct watched *watched, bool ran, int64_t now_ns)
{
    const struct blocked *wait = chosen_wait(watched);

    watched->retry_gap_ns =
        ran ? FIRST_RETRY_NS
            : CLAMP(watched->retry_gap_ns * 3 / 2, FIRST_RETRY_NS, LONGEST_RETRY_NS);
    watched->retry_ns = wait && wait->ask_again ? now_ns + watched->retry_gap_ns : INT64_MAX;
}

/* With `counters_only`, the threads are left to be asked at a random moment. */
static void sample(struct waits *waits, struct watched *watched, bool counters_only)
{
    struct process *process = watched->process;
    struct process_waits *own = &watched->waits;
    int64_t cpu_ns = process_cpu_ns(process->pid), now_ns = sample_time_ns(waits);

    if (!known(cpu_ns)) {
        watched->due = watched->intermittent = false;
        return;
    }
    bool ran = !watched->seen || cpu_ns != own->sampled.cpu_ns;
    if (!watched->seen)
        begin(waits, watched, cpu_ns);
    now_ns = MAX(now_ns, own->still_ns);
    if (ran || watched->due) {
        bool whole = threads_count(&own->threads, &waits->files, process->pid, cpu_ns, now_ns);
        if (counters_only)
            return;
        process_waits_sample(own, waits->reader, process, cpu_ns, now_ns);
        threads_drop_ended(&own->threads, &waits->files, process->pid);
        plan_retry(watched, ran, now_ns);
        watched->due = !whole;
        watched->announce_ns = now_ns;
    } else if (own->chosen_tid != 0) {
        own->still_ns = now_ns;
    }
    watched->sampled_ns = now_ns;
    watched->ran_ns = ran ? now_ns : watched->ran_ns;
    bool is_new = now_ns - process->start_ns < interval_ns(waits);
    watched->intermittent = !own->stopped && now_ns - watched->ran_ns < interval_ns(waits) &&
                            (is_new || !own->saturated);
}

static bool is_young(const struct watched *watched, int64_t now_ns)
{
    return now_ns - watched->process->start_ns < YOUNG_NS;
}

/* Gives each active process its turn, for as long as the budget lasts. */
static void take_turns(struct waits *waits, struct budget *budget,
                       bool (*serve)(struct waits *waits, struct watched *watched, int64_t now_ns))
{
    int64_t allowed_ns = MIN(budget_balance_ns(budget, clock_now_ns()), LONGEST_TURN_NS),
            spent_ns = 0;
    int64_t began_ns = budget_clock_ns(), now_ns = sample_time_ns(waits);
    /* Where processes keep starting, the next may come and go before a tick. */
    bool young = now_ns - waits->started_ns < 2 * interval_ns(waits), any = young;

    for (size_t left = waits->active.count; left > 0 && spent_ns < allowed_ns; left--)
        if (serve(waits, waits->active.items[waits->next++ % waits->active.count], now_ns))
            spent_ns = budget_clock_ns() - began_ns;
    budget->balance_ns -= spent_ns;
    ARRAY_EACH(watched, &waits->active) {
        any |= (*watched)->intermittent;
        young |= (*watched)->intermittent && is_young(*watched, now_ns);
    }
    if (any)
        set_timer(waits, young && budget_balance_ns(&waits->between_ticks, clock_now_ns()) > 0);
}

static bool serve_between_ticks(struct waits *waits, struct watched *watched, int64_t now_ns)
{
    if (!watched->intermittent ||
        (!is_young(watched, now_ns) && now_ns - watched->sampled_ns < interval_ns(waits) / 2))
        return false;
    sample(waits, watched, false);
    return true;
}

static void on_timer(void *context)
{
    struct waits *waits = context;
    uint64_t expirations;

    if (read(waits->timer, &expirations, sizeof(expirations)) < 0)
        return;
    if (waits->session->catch_up)
        waits->session->catch_up(waits->session->catch_up_context);
    waits->timer_ns = INT64_MAX;
    take_turns(waits, &waits->between_ticks, serve_between_ticks);
}

/* Whether the other party may have changed, although the thread that waits for it has not run. */
static bool must_ask_again(const struct waits *waits, const struct watched *watched, int64_t now_ns)
{
    const struct blocked *wait = chosen_wait(watched);

    return wait && (now_ns >= watched->retry_ns ||
                    (wait->other_pid != 0 && !tree_find(waits->tree, wait->other_pid)));
}

static bool serve_at_tick(struct waits *waits, struct watched *watched, int64_t now_ns)
{
    if (must_ask_again(waits, watched, now_ns)) {
        threads_find(&watched->waits.threads, watched->waits.chosen_tid)->ran = true;
        if (!watched->due)
            watched->waits.still_ns = MAX(watched->waits.still_ns, waits->previous_tick_ns);
        watched->due = true;
    }
    if (!watched->due && !watched->intermittent)
        return false;
    sample(waits, watched,
           watched->intermittent && watched->seen && !known(waits->session->end_ns) &&
               now_ns - watched->sampled_ns < interval_ns(waits) * 7 / 4);
    return true;
}

static bool has_more_to_do(const struct watched *watched, int64_t now_ns)
{
    const struct blocked *wait = chosen_wait(watched);

    return watched->due || watched->intermittent || watched->announce_ns != INT64_MAX ||
           watched->retry_ns != INT64_MAX || now_ns - watched->ran_ns < KEEP_FILES_NS ||
           (wait && wait->other_pid != 0 && wait->kind != WAIT_CHILD);
}

static void announce(struct waits *waits, struct watched *watched, int64_t now_ns)
{
    watched->announce_ns = INT64_MAX;
    ARRAY_EACH(thread, &watched->waits.threads.list) {
        int64_t next_ns = stretch_announce(&thread->stretch, waits->tree, watched->process, now_ns);
        watched->announce_ns = MIN(watched->announce_ns, next_ns);
    }
}

void waits_tick(struct waits *waits)
{
    if (!waits)
        return;
    int64_t now_ns = sample_time_ns(waits);
    take_turns(waits, &waits->at_ticks, serve_at_tick);
    for (size_t i = waits->active.count; i-- > 0;) {
        struct watched *watched = waits->active.items[i];
        if (now_ns >= watched->announce_ns)
            announce(waits, watched, now_ns);
        if (!has_more_to_do(watched, now_ns))
            deactivate(waits, watched);
    }
    waits->previous_tick_ns = now_ns;
}

void waits_note_reading(struct waits *waits, struct process *process, int64_t clock_ns,
                        bool stopped, int64_t still_ns)
{
    struct watched *watched = waits ? process_state(process, &watched_state) : NULL;

    if (!waits || (watched && watched->seen && clock_ns == watched->waits.sampled.cpu_ns &&
                   stopped == watched->waits.stopped))
        return;
    if (!(watched = activate(waits, process)))
        return;
    if (!watched->due && watched->waits.chosen_tid != 0)
        watched->waits.still_ns = MAX(watched->waits.still_ns, still_ns);
    watched->waits.stopped = stopped;
    watched->intermittent &= !stopped;
    watched->due = true;
}

static void end(struct waits *waits, struct watched *watched)
{
    struct process *process = watched->process;
    struct threads *threads = &watched->waits.threads;
    int64_t cpu_ns = account_own_usage(process).cpu_ns;

    /* Its zombie may still tell how long it queued at the last. */
    if (threads->list.count == 1)
        threads_count_last(threads, &waits->files, process->pid);
    process_waits_end(&watched->waits, waits->tree, process, cpu_ns, process->end_ns);
    deactivate(waits, watched);
}

void waits_follow(struct waits *waits, enum process_event event, struct process *process)
{
    struct watched *watched = waits ? process_state(process, &watched_state) : NULL;

    if (event == PROCESS_ENDED && watched)
        end(waits, watched);
    if (event == PROCESS_ENDED || !waits || process->start_ns < waits->session->start_ns ||
        !(watched = activate(waits, process)))
        return;
    ARRAY_EACH(thread, &watched->waits.threads.list)
        thread->handle.refused = false;
    watched->intermittent = true;
    waits->started_ns = MAX(waits->started_ns, process->start_ns);
    set_timer(waits, true);
    /* With a child, a wait for a signal means something else. */
    struct watched *parent =
        process->parent ? process_state(process->parent, &watched_state) : NULL;
    const struct blocked *wait = parent ? chosen_wait(parent) : NULL;
    if (event == PROCESS_STARTED && wait && wait->child_may_wake)
        activate(waits, process->parent)->retry_ns = 0;
}

void waits_stop(struct waits *waits)
{
    if (!waits)
        return;
    TREE_EACH(process, waits->tree) {
        struct watched *watched = process_state(process, &watched_state);
        if (watched)
            process_waits_end(&watched->waits, waits->tree, process, UNKNOWN,
                              waits->session->end_ns);
    }
}

static const struct scheduling *scheduling_of(const struct process *process)
{
    const struct watched *watched = process_state(process, &watched_state);

    return watched && watched->waits.threads.total.cpu_ns > 0 ? &watched->waits.threads.total
                                                              : NULL;
}

/* Whole microseconds take fewer bytes. */
int64_t waits_queued_ns(const struct process *process)
{
    const struct scheduling *total = scheduling_of(process);

    return total ? total->queued_ns - total->queued_ns % NS_PER_US : UNKNOWN;
}

int64_t waits_wakeups(const struct process *process)
{
    const struct scheduling *total = scheduling_of(process);

    return total ? total->wakeups : UNKNOWN;
}

/* A kernel that has the file but does not count gives zeros. */
static bool counts_scheduling(int proc)
{
    char text[96];
    const char *at = text;
    int64_t values[3];

    return file_read_small(proc, "self/schedstat", text, sizeof(text)) > 0 &&
           scan_ints(&at, values, 3) == 3 && values[2] > 0;
}

struct waits *waits_open(struct tree *tree)
{
    struct session *session = tree_session(tree);
    struct waits *waits = tree_proc_is_real(tree) ? calloc(1, sizeof(*waits)) : NULL;
    struct rlimit files = {0};

    if (!waits)
        return NULL;
    getrlimit(RLIMIT_NOFILE, &files);
    *waits = (struct waits){
        .session = session,
        .tree = tree,
        .reader = blocked_reader_new(tree),
        .files = {tree_proc(tree), counts_scheduling(tree_proc(tree)),
                  MIN(files.rlim_cur / 32, MOST_OPEN_THREADS)},
        .at_ticks = budget_new(500 * NS_PER_MS, 40, clock_now_ns()),
        .between_ticks = budget_new(120 * NS_PER_MS, 80, clock_now_ns()),
        .timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC),
        .timer_ns = INT64_MAX,
        .draws = (uint64_t)clock_now_ns(),
    };
    if (!waits->reader || waits->timer < 0 ||
        loop_watch(&session->loop, waits->timer, on_timer, waits) < 0) {
        writer_fact(session->out, NO_ID, FACT_WAITS, "the recorder ran out of memory or files");
        waits_close(waits);
        return NULL;
    }
    const char *obstacle = blocked_why_hidden();
    writer_fact(session->out, NO_ID, FACT_WAITS, "%s", obstacle ? obstacle : "1");
    return waits;
}

void waits_close(struct waits *waits)
{
    if (!waits)
        return;
    if (waits->timer >= 0)
        loop_unwatch(&waits->session->loop, waits->timer);
    file_close(&waits->timer);
    blocked_reader_free(waits->reader);
    ARRAY_FREE(&waits->files.tids);
    ARRAY_FREE(&waits->active);
    free(waits);
}
