/*
 * The `passive` tier: perf events announce every process without stopping it. They carry only
 * parents, times and names, so the rest is read from /proc in a race with the process itself.
 */
#include <stdio.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/file.h"
#include "record/capture/capture.h"
#include "record/capture/claim.h"
#include "record/capture/passive_end.h"
#include "record/capture/passive_feed.h"

/* An exec is announced before its arguments are in place. */
#define RETRY_NS (300 * NS_PER_US)

/* After this many wake-ups in a row for threads alone, the recorder takes events in batches. */
#define IDLE_WAKEUP_LIMIT 16
#define REST_NS (2 * NS_PER_MS)

/* Marks a process that has left the feed: a birth with its pid is then another's. */
static const struct process_state_type exit_announced = {0};

struct __attribute__((may_alias)) member {
    int32_t thread_count;
    int32_t pidfd; /* or -1 */
};

struct passive_tier {
    struct session *session;
    struct feed *feed;
    struct map members;  /* from a pid to a struct member, in the value's place */
    struct map threads;  /* from a tid to its pid */
    ARRAY(pid_t) unread; /* their arguments are still to be read */
    int timer_fd;
    size_t pidfd_count, descriptor_limit;
    unsigned idle_wakeups;
    bool pidfds_tell_status, resting, claiming;
};

static struct member *find_member(const struct passive_tier *tier, pid_t pid)
{
    return (struct member *)map_find(&tier->members, pid);
}

static bool can_spare_descriptors(const struct passive_tier *tier)
{
    return tier->pidfd_count + feed_descriptor_count(tier->feed) < tier->descriptor_limit;
}

static void remove_member(struct passive_tier *tier, pid_t pid)
{
    struct member *member = find_member(tier, pid);

    if (member && member->pidfd >= 0) {
        close(member->pidfd);
        tier->pidfd_count--;
    }
    map_remove(&tier->members, pid);
}

static struct member *add_member(struct passive_tier *tier, pid_t pid)
{
    remove_member(tier, pid);
    struct member *member = (struct member *)map_ensure(&tier->members, pid, 0);

    if (!member)
        return NULL;
    member->pidfd = tier->pidfds_tell_status && can_spare_descriptors(tier) ? open_pidfd(pid) : -1;
    tier->pidfd_count += member->pidfd >= 0;
    return member;
}

static void add_thread(struct passive_tier *tier, pid_t pid, pid_t tid)
{
    struct member *member = find_member(tier, pid);

    if (member && map_get(&tier->threads, tid, 0) != (uint64_t)pid &&
        map_put(&tier->threads, tid, pid))
        member->thread_count++;
}

static void add_process(struct passive_tier *tier, const struct feed_event *event)
{
    struct tree *tree = tier->session->tree;
    struct process *process = tree_find(tree, event->pid);
    struct process_start start = {.pid = event->pid,
                                  .parent = tree_find(tree, event->parent_pid),
                                  .time_ns = event->time_ns,
                                  .inherited_bytes = UNKNOWN};

    if (process && find_member(tier, event->pid)) /* announced twice */
        return;
    if (!process || process_state(process, &exit_announced))
        process = tree_add(tree, &start);
    map_remove(&tier->threads, event->tid);
    if (process && add_member(tier, event->pid))
        claim_set(process, true);
}

static void on_birth(struct passive_tier *tier, const struct feed_event *event)
{
    if (event->pid == event->tid)
        add_process(tier, event);
    add_thread(tier, event->pid, event->tid);
}

static void on_exec(struct passive_tier *tier, const struct feed_event *event)
{
    struct process *process = tree_find(tier->session->tree, event->pid);
    struct member *member = find_member(tier, event->pid);

    if (!process || !member)
        return;
    /* Whichever thread did it is now the only one, and has the process's number. */
    member->thread_count = 1;
    map_put(&tier->threads, event->pid, event->pid);
    tree_exec(tier->session->tree, process,
              &(struct process_exec){.name = event->name, .old_peak_rss_bytes = UNKNOWN});
    (void)ARRAY_PUSH(&tier->unread, event->pid);
}

static void on_thread_exit(struct passive_tier *tier, const struct feed_event *event)
{
    struct member *member = find_member(tier, event->pid);
    bool counted = map_get(&tier->threads, event->tid, 0) == (uint64_t)event->pid;

    map_remove(&tier->threads, event->tid);
    if (!member || !counted || --member->thread_count > 0)
        return;

    struct tree *tree = tier->session->tree;
    struct process *process = tree_find(tree, event->pid);
    struct process_end end;
    if (process && passive_read_end(tree_proc(tree), process, member->pidfd, &end)) {
        end.time_ns = event->time_ns;
        tree_end(tree, process, &end);
    } else if (process) {
        /* The sampler takes it from here, and its children too unless it is ending. */
        process_ensure_state(process, &exit_announced);
        process->followed = false;
        process->children_followed = claim_is_too_late(tree, event->pid);
    }
    remove_member(tier, event->pid);
}

static void read_arguments(struct passive_tier *tier)
{
    size_t kept = 0;

    ARRAY_EACH(pid, &tier->unread) {
        struct process *process = tree_find(tier->session->tree, *pid);

        if (process && process->followed && !tree_read_exec(tier->session->tree, process) &&
            !claim_is_too_late(tier->session->tree, *pid))
            tier->unread.items[kept++] = *pid;
    }
    tier->unread.count = kept;
}

/* Returns whether there were events, and all were about threads. */
static bool read_events(struct passive_tier *tier)
{
    size_t count;
    const struct feed_event *events = feed_take(tier->feed, &count);
    bool about_process = false;

    for (size_t i = 0; i < count; i++) {
        if (events[i].kind == FEED_BIRTH)
            on_birth(tier, &events[i]);
        else if (events[i].kind == FEED_EXEC)
            on_exec(tier, &events[i]);
        else
            on_thread_exit(tier, &events[i]);
        about_process |= events[i].pid == events[i].tid;
    }
    read_arguments(tier);
    return count > 0 && !about_process;
}

static void wake_in(struct passive_tier *tier, int64_t delay_ns)
{
    timerfd_settime(tier->timer_fd, 0,
                    &(struct itimerspec){.it_value = clock_to_timespec(delay_ns)}, NULL);
}

static void on_ready(void *context)
{
    struct passive_tier *tier = context;
    struct loop *loop = &tier->session->loop;

    tier->idle_wakeups = read_events(tier) ? tier->idle_wakeups + 1 : 0;
    bool rest = tier->idle_wakeups > IDLE_WAKEUP_LIMIT;
    if (rest && !tier->resting)
        loop_unwatch(loop, feed_fd(tier->feed));
    if (!rest && tier->resting)
        rest = loop_watch(loop, feed_fd(tier->feed), on_ready, tier) < 0;
    tier->resting = rest;

    if (rest)
        wake_in(tier, REST_NS);
    else if (feed_has_waiting(tier->feed))
        wake_in(tier, 1);
    else if (tier->unread.count > 0)
        wake_in(tier, RETRY_NS);
}

static void on_timer(void *context)
{
    struct passive_tier *tier = context;
    uint64_t expirations;

    if (read(tier->timer_fd, &expirations, sizeof(expirations)) > 0)
        on_ready(tier);
}

/* Returns how many threads were new, or a negative errno. */
static int follow_new_threads(struct passive_tier *tier, pid_t pid, struct error *err)
{
    pid_array tids = {0};
    char folder[32];
    int count = 0;

    snprintf(folder, sizeof(folder), "%d/task", (int)pid);
    procfs_list(tree_proc(tier->session->tree), folder, &tids);
    for (size_t i = 0; i < tids.count && count >= 0; i++) {
        pid_t tid = tids.items[i];

        if (map_get(&tier->threads, tid, 0) == (uint64_t)pid)
            continue;
        int rc = can_spare_descriptors(tier)
                     ? feed_follow(tier->feed, tid, err)
                     : error_set(err, -EMFILE, "too few descriptors for the threads of process %d",
                                 (int)pid);
        if (rc == 0)
            add_thread(tier, pid, tid);
        if (rc != -ESRCH)
            count = rc < 0 ? rc : count + 1;
    }
    ARRAY_FREE(&tids);
    return count;
}

/* A thread that is not followed yet may start another meanwhile, hence the rounds. */
static int follow(struct passive_tier *tier, pid_t pid, struct error *err)
{
    int rc = add_member(tier, pid) ? 1 : error_no_memory(err);

    for (int round = 0; round < 4 && rc > 0; round++)
        rc = follow_new_threads(tier, pid, err);
    if (rc >= 0 && find_member(tier, pid)->thread_count == 0)
        rc = error_set(err, -ESRCH, "process %d has ended", (int)pid);
    if (rc < 0)
        remove_member(tier, pid);
    return MIN(rc, 0);
}

static bool claim(void *context, struct process *process)
{
    struct passive_tier *tier = context;

    return find_member(tier, process->pid) || follow(tier, process->pid, NULL) == 0;
}

static int adopt(void *state, struct process *process, struct error *err)
{
    struct passive_tier *tier = state;
    int rc = find_member(tier, process->pid) ? 0 : follow(tier, process->pid, err);

    claim_set(process, rc == 0);
    return rc;
}

/* Any count of threads may now be wrong, so every process goes back to the sampler for a tick. */
static void start_afresh(struct passive_tier *tier)
{
    size_t position = 0;

    for (struct map_entry *entry; (entry = map_next(&tier->members, &position));) {
        struct process *process = tree_find(tier->session->tree, (pid_t)entry->key);

        if (process)
            claim_set(process, false);
        file_close(&((struct member *)&entry->value)->pidfd);
    }
    tier->pidfd_count = 0;
    map_clear(&tier->members);
    map_clear(&tier->threads);
}

static void drain(void *state)
{
    struct passive_tier *tier = state;
    struct feed_loss loss;

    on_ready(tier);
    feed_prune(tier->feed);
    if (feed_take_loss(tier->feed, &loss)) {
        claim_report_loss(tier->session, loss.start_ns, loss.end_ns, loss.count);
        start_afresh(tier);
        tier->claiming = true;
    } else if (tier->claiming) {
        tier->claiming = claim_step(tier->session->tree, claim, tier);
    }
}

static void close_tier(void *state)
{
    struct passive_tier *tier = state;

    start_afresh(tier);
    if (tier->feed)
        loop_unwatch(&tier->session->loop, feed_fd(tier->feed));
    loop_unwatch(&tier->session->loop, tier->timer_fd);
    feed_close(tier->feed);
    file_close(&tier->timer_fd);
    map_free(&tier->members);
    map_free(&tier->threads);
    ARRAY_FREE(&tier->unread);
    free(tier);
}

static int begin(struct passive_tier *tier, struct error *err)
{
    struct session *session = tier->session;

    if (loop_watch(&session->loop, feed_fd(tier->feed), on_ready, tier) < 0 ||
        loop_watch(&session->loop, tier->timer_fd, on_timer, tier) < 0)
        return error_no_memory(err);
    if (session->capture && strcmp(session->capture, "passive") != 0)
        return 0;
    if (session->options->target == RECORD_COMMAND)
        return adopt(tier, tree_find(session->tree, session->pid), err);
    int rc = follow(tier, session->pid, err);
    if (rc == 0)
        tier->claiming = claim_step(session->tree, claim, tier);
    return rc;
}

static int open_tier(struct session *session, void **state, struct error *err)
{
    struct rlimit descriptors = {.rlim_cur = 1024};

    if (session->options->target == RECORD_SYSTEM)
        return error_set(err, -ENOTSUP, "it follows one tree, not the whole machine");
    if (tree_proc(session->tree) < 0)
        return error_set(err, -ENOENT, "/proc does not show this namespace's processes");
    struct passive_tier *tier = calloc(1, sizeof(*tier));
    if (!tier)
        return error_no_memory(err);
    getrlimit(RLIMIT_NOFILE, &descriptors);
    tier->session = session;
    tier->descriptor_limit = descriptors.rlim_cur / 4;
    tier->pidfds_tell_status = pidfds_tell_status();
    tier->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);

    int rc =
        tier->timer_fd < 0 ? error_system(err, "cannot make a timer") : feed_open(&tier->feed, err);
    if (rc == 0)
        rc = begin(tier, err);
    if (rc < 0) {
        close_tier(tier);
        return rc;
    }
    *state = tier;
    return 0;
}

const struct capture passive_capture = {
    .name = "passive",
    .open = open_tier,
    .adopt = adopt,
    .drain = drain,
    .close = close_tier,
};
