/*
 * The `passive` tier, which needs no privilege and touches no process. It looks for new pids, often
 * while the run starts processes and seldom while it does not, and holds a pidfd for each to hear
 * of its end. The sampler goes on searching too, and finds what has slipped past.
 */
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/file.h"
#include "record/capture/capture.h"
#include "record/capture/passive/exec_notice.h"
#include "record/capture/passive/watcher.h"

/* The recorder drains before it reaps any child, which is too often for a pass over the tree. */
#define TREE_PASS_PAUSE_NS (50 * NS_PER_MS)
#define TREE_PASS_PAUSE_EACH_NS NS_PER_MS

#define HELD_UP_NS (2 * NS_PER_MS)

enum {
    EVENTS_AT_ONCE = 64,
    SPARE_DESCRIPTORS = 48 /* beside half of the rest, for the other parts of the recorder */
};

/* The data of the epoll events that are not of a pidfd. */
enum {
    TIMER_EVENT = -1,
    NOTICE_EVENT = -2
};

struct passive_tier {
    struct session *session;
    struct watcher watcher;
    struct new_pids pids;
    struct pace pace;
    int timer_fd, notice_fd;
    bool hears_notices;
    int64_t look_due_ns, tree_pass_due_ns;
};

static int listen_to(struct passive_tier *tier, int operation, int fd, int data)
{
    return epoll_ctl(tier->watcher.epoll_fd, operation, fd,
                     &(struct epoll_event){.events = EPOLLIN, .data.fd = data});
}

/* They come in the order in which the processes ended, so a child before the parent that reaped it.
 */
static void take_events(struct passive_tier *tier)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    int64_t clocks_ns[EVENTS_AT_ONCE];

    for (int count = EVENTS_AT_ONCE; count == EVENTS_AT_ONCE;) {
        count = epoll_wait(tier->watcher.epoll_fd, events, EVENTS_AT_ONCE, 0);
        /* Before anything else, since their parents are about to reap them. */
        for (int i = 0; i < count; i++) {
            clocks_ns[i] = events[i].data.fd > 0 ? process_cpu_ns(events[i].data.fd) : UNKNOWN;
            tier->watcher.look.on_notice |= events[i].data.fd == NOTICE_EVENT;
        }
        for (int i = 0; i < count; i++)
            if (events[i].data.fd > 0)
                watcher_end(&tier->watcher, events[i].data.fd, clocks_ns[i]);
    }
    if (tier->watcher.look.on_notice)
        exec_notice_clear(tier->notice_fd);
}

static void plan_next_look(struct passive_tier *tier, int64_t now_ns)
{
    bool heeds = tier->notice_fd >= 0 && pace_heeds_notices(&tier->pace);

    if (heeds != tier->hears_notices) {
        exec_notice_clear(tier->notice_fd);
        if (listen_to(tier, heeds ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, tier->notice_fd, NOTICE_EVENT) ==
            0)
            tier->hears_notices = heeds;
    }
    tier->look_due_ns = now_ns + pace_pause_ns(&tier->pace, now_ns, tier->notice_fd >= 0);
    timerfd_settime(tier->timer_fd, TFD_TIMER_ABSTIME,
                    &(struct itimerspec){.it_value = clock_to_timespec(tier->look_due_ns)}, NULL);
}

static void look(void *state)
{
    struct passive_tier *tier = state;
    struct watcher *watcher = &tier->watcher;

    watcher->look = (struct look_result){.began_ns = clock_now_ns()};
    if (watcher->look.began_ns - tier->look_due_ns > HELD_UP_NS)
        watcher->look.late_ns = watcher->look.began_ns - tier->look_due_ns;
    if (tier->tree_pass_due_ns == 0) {
        watcher_follow_sampler(watcher);
        tier->tree_pass_due_ns = watcher->look.began_ns;
    }
    take_events(tier);
    new_pids_look(&tier->pids, watcher_meet, watcher);
    watcher_read_active(watcher);
    if (watcher->look.on_notice)
        watcher_find_exec(watcher);
    watcher->look.ended_ns = clock_now_ns();
    pace_note_look(&tier->pace, &watcher->look);
    plan_next_look(tier, watcher->look.ended_ns);
}

static void drain(void *state)
{
    struct passive_tier *tier = state;

    look(tier);
    if (tier->watcher.look.ended_ns < tier->tree_pass_due_ns)
        return;
    watcher_follow_sampler(&tier->watcher);
    tier->tree_pass_due_ns = clock_now_ns() + TREE_PASS_PAUSE_NS +
                             (int64_t)tree_count(tier->watcher.tree) * TREE_PASS_PAUSE_EACH_NS;
}

static void close_tier(void *state)
{
    struct passive_tier *tier = state;

    watcher_let_go(&tier->watcher);
    loop_unwatch(&tier->session->loop, tier->watcher.epoll_fd);
    new_pids_close(&tier->pids);
    file_close(&tier->watcher.epoll_fd);
    file_close(&tier->timer_fd);
    file_close(&tier->notice_fd);
    free(tier);
}

/* A command has been forked by now, and keeps the limit that it was given. */
static size_t make_room_for_pidfds(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return 0;
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        limit.rlim_cur = limit.rlim_max;
    return limit.rlim_cur > SPARE_DESCRIPTORS ? (limit.rlim_cur - SPARE_DESCRIPTORS) / 2 : 0;
}

static int begin(struct passive_tier *tier, struct error *err)
{
    struct watcher *watcher = &tier->watcher;
    int rc = new_pids_open(&tier->pids, tree_proc(watcher->tree), err);

    if (rc < 0)
        return rc;
    watcher->first_session = tier->session->pid > 0 ? getsid(tier->session->pid) : -1;
    watcher->pidfd_limit = make_room_for_pidfds();
    watcher->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (watcher->epoll_fd < 0)
        return error_system(err, "epoll_create1 failed");
    tier->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (tier->timer_fd < 0 || listen_to(tier, EPOLL_CTL_ADD, tier->timer_fd, TIMER_EVENT) < 0)
        return error_system(err, "timerfd_create failed");
    if (loop_watch(&tier->session->loop, watcher->epoll_fd, look, tier) < 0)
        return error_no_memory(err);
    tier->notice_fd = watcher->pidfd_limit > 0 ? exec_notice_open() : -1;
    tier->pace = pace_start(clock_now_ns());
    capture_ask_for_prompt_turns();
    plan_next_look(tier, clock_now_ns());
    return 0;
}

static int open_tier(struct session *session, void **state, struct error *err)
{
    if (tree_proc(session->tree) < 0 || !tree_proc_is_real(session->tree))
        return error_set(err, -ENOENT, "/proc does not show this namespace's processes");
    struct passive_tier *tier = malloc(sizeof(*tier));
    if (!tier)
        return error_no_memory(err);
    *tier = (struct passive_tier){.session = session,
                                  .watcher = {.tree = session->tree, .epoll_fd = -1},
                                  .timer_fd = -1,
                                  .notice_fd = -1};
    int rc = begin(tier, err);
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
    .drain = drain,
    .close = close_tier,
};
