#include "record/command/children.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#ifndef RUNCHART_POSIX
#include <sys/prctl.h>
#endif

#include "record/os/alarm.h"
#include "record/os/helper.h"
#include "record/tree/discovery.h"

#define BURST_GAP_NS NS_PER_MS
#define BURST_NS (5 * NS_PER_MS)

static struct usage reaped_usage(void)
{
    struct rusage usage;

    getrusage(RUSAGE_CHILDREN, &usage);
    return usage_less(usage_from_rusage(&usage), helper_usage());
}

void children_init(struct children *children, struct session *session)
{
    *children = (struct children){
        .session = session, .before = reaped_usage(), .wait_status = UNKNOWN, .end_ns = UNKNOWN};
#ifndef RUNCHART_POSIX
    if (session->options->target == RECORD_COMMAND && prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        writer_warn(session->out, "The recorder may not adopt orphans here, so the totals may "
                                  "lack processes whose parent ended first.");
#endif
}

struct usage children_usage(const struct children *children)
{
    return usage_less(reaped_usage(), children->before);
}

/* An orphan that began and ended between two samples is still a process of the run. */
static struct process *find_zombie(struct children *children, pid_t pid)
{
    struct tree *tree = children->session->tree;
    struct process *process = tree_find(tree, pid);

#ifndef RUNCHART_POSIX
    if (!process && children->tier && strcmp(children->tier->name, "poll") == 0 &&
        !tree_ended_lately(tree, pid))
        process = discovery_add(tree, pid, children->session->start_ns);
#endif
    return process;
}

/* wait4's peak is that of the largest descendant, or of the recorder's fork before its exec. */
int64_t children_largest_rss(const struct children *children)
{
    int64_t bytes = children->session->max_rss_bytes;

    return bytes > children->launcher_bytes ? bytes : UNKNOWN;
}

static void reap(struct children *children, pid_t pid, bool command)
{
    struct process_end end = PROCESS_END_UNKNOWN;
    struct rusage usage;
    int status;

    end.time_ns = clock_now_ns();
    if (children->tier && children->tier->drain)
        children->tier->drain(children->tier_state);
    struct process *process = find_zombie(children, pid);
    end.own.cpu_ns = process_cpu_ns(pid);
    if (wait4(pid, &status, WNOHANG, &usage) <= 0)
        return;
    if (command)
        children->session->max_rss_bytes = rusage_max_rss_bytes(&usage);
    if (command || process) {
        children->session->reaped_system_ns +=
            usage.ru_stime.tv_sec * NS_PER_S + usage.ru_stime.tv_usec * NS_PER_US;
        children->session->reaped_faults += usage.ru_minflt + usage.ru_majflt;
    }
    if (!process)
        return;
    end.wait_status = status;
    end.inclusive = usage_from_rusage(&usage);
    tree_reparent(children->session->tree, process, getpid());
    if (command && (!known(end.own.cpu_ns) || process_end_is_childless(&end)))
        end.peak_rss_bytes = children_largest_rss(children);
    tree_end(children->session->tree, process, &end);
}

static bool has_exited(const siginfo_t *info)
{
    return info->si_code == CLD_EXITED || info->si_code == CLD_KILLED ||
           info->si_code == CLD_DUMPED;
}

static void handle(struct children *children, const siginfo_t *info)
{
    struct session *session = children->session;
    const struct capture *tier = children->tier;
    bool command = info->si_pid == session->pid && !known(children->wait_status) &&
                   session->options->target == RECORD_COMMAND;
    siginfo_t taken;

    if (command && has_exited(info)) {
        children->wait_status = child_wait_status(info);
        children->end_ns = clock_now_ns();
    }
    if (tier && tier->child_changed && tier->child_changed(children->tier_state, info))
        return;
    if (!has_exited(info)) {
        waitid(P_PID, (id_t)info->si_pid, &taken, WSTOPPED | WCONTINUED | WNOHANG);
        if (command)
            session->stop_signal = info->si_code == CLD_STOPPED ? info->si_status : 0;
    } else if (!helper_reap(info->si_pid)) {
        reap(children, info->si_pid, command);
    }
}

static bool serve_one(struct children *children, int flags)
{
    siginfo_t info = {0};

    if (waitid(P_ALL, 0, &info, WEXITED | WSTOPPED | WCONTINUED | WNOWAIT | flags) < 0 ||
        info.si_pid == 0)
        return false;
    handle(children, &info);
    return true;
}

/*
 * While a tracer's stops come thick and fast, waiting for them directly takes one system call each,
 * where the event loop takes four. Everything else waits meanwhile, so this lasts only a moment.
 */
static void serve_burst(struct children *children, int64_t now_ns, int64_t deadline_ns)
{
    bool dense = now_ns - children->served_ns < BURST_GAP_NS;

    if (!dense || !children->tier || !children->tier->child_changed ||
        known(children->wait_status) || deadline_ns - now_ns < BURST_NS || !alarm_set(BURST_NS))
        return;
    while (serve_one(children, 0) && !known(children->wait_status) &&
           clock_now_ns() - now_ns < BURST_NS)
        continue;
    alarm_clear();
}

bool children_serve(struct children *children, int64_t deadline_ns)
{
    bool more;

    serve_burst(children, clock_now_ns(), deadline_ns);
    do {
        more = serve_one(children, WNOHANG);
        children->served_ns = clock_now_ns();
    } while (more && children->served_ns < deadline_ns);
    return !more;
}
