/* Serves the stops of traced threads. The run waits meanwhile, so work comes after the resume. */
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/capture/ptrace/tracee.h"
#include "record/capture/ptrace/tracer.h"
#include "record/os/procfs.h"

/* Above this many signals, or ended threads, in one window, the stops cost more than a few percent.
 */
#define BURST_WINDOW_NS (200 * NS_PER_MS)
enum {
    SIGNAL_BURST = 200,
    THREAD_BURST = 100
};
#define SMALL_PARENT_BYTES (8 << 20)

#define STOPPED_TRACING(why)                                                                  \
    "Stepped aside from %s, " why ": its use is in the totals, but details of it and of its " \
    "descendants may be missing."

static int count_in_burst(struct burst *burst, int more)
{
    int64_t now_ns = clock_now_ns();

    if (now_ns - burst->began_ns > BURST_WINDOW_NS)
        *burst = (struct burst){now_ns, 0};
    return burst->count += more;
}

static struct process *add_process(struct tracer *tracer, pid_t pid, pid_t parent_pid,
                                   bool shares_memory)
{
    struct process *parent = tree_find(tracer->tree, parent_pid);
    struct tracee *parent_tracee = tracer_find(tracer, parent_pid);
    struct process *process = tree_find(tracer->tree, pid);
    struct proc_status status = {.anonymous_bytes = UNKNOWN};
    int64_t now_ns = clock_now_ns();

    if (parent_tracee)
        parent_tracee->had_children = true;
    /* What a small parent passes on is not worth a reading: it can be found out later. */
    if (!shares_memory &&
        !(parent && known(parent->peak_rss_bytes) && parent->peak_rss_bytes < SMALL_PARENT_BYTES))
        procfs_status(tracer->proc, pid, &status);
    /* Where its parent is sampled for children, the sampler may have been quicker. */
    if (!process || !parent || process->parent != parent || parent->children_followed)
        process = tree_add(tracer->tree, &(struct process_start){pid, parent, now_ns, shares_memory,
                                                                 status.anonymous_bytes});
    if (process)
        process_follow(process, FOLLOW_WITH_CHILDREN);
    return process;
}

static void add_thread(struct tracer *tracer, pid_t pid)
{
    struct process *process = tree_find(tracer->tree, pid);

    if (process)
        process_note_thread(process);
}

/* Whoever made it is still stopped, so /proc shows the true parent. */
static struct tracee *meet_early(struct tracer *tracer, pid_t tid)
{
    struct proc_status status = {.group = tid};

    procfs_status(tracer->proc, tid, &status);
    map_put(&tracer->early, (uint64_t)tid, 1);
    if (status.group == tid)
        add_process(tracer, tid, status.parent, false);
    else
        add_thread(tracer, status.group);
    return tracer_remember(tracer, tid, status.group);
}

static void resume(struct tracer *tracer, struct tracee *tracee, int signal)
{
    const struct tracee *leader = tracer_find(tracer, tracee->pid);

    if (!tracer->closing && !tracee->leaving && !(leader && leader->leaving))
        ptrace(PTRACE_CONT, tracee->tid, 0, signal);
    else if (ptrace(PTRACE_DETACH, tracee->tid, 0, signal) == 0)
        tracer_forget(tracer, tracee->tid);
}

static void check_churn(struct tracer *tracer, struct tracee *creator)
{
    struct tracee *leader = tracer_find(tracer, creator->pid);
    struct process *process = tree_find(tracer->tree, creator->pid);

    if (!leader || !process || count_in_burst(&leader->thread_ends, 0) < THREAD_BURST)
        return;
    ptrace(PTRACE_SETOPTIONS, creator->tid, 0, PROCESS_OPTIONS);
    process_follow(process, FOLLOW_NOTHING);
    tracer_notice(tracer, process,
                  "Stopped following the new threads of %s, which starts hundreds a "
                  "second: a brief process that one of them starts may be missing, though "
                  "its use is in the totals.");
}

static void on_new_child(struct tracer *tracer, struct tracee *creator, int event)
{
    unsigned long message = 0;
    pid_t pid = creator->pid;
    siginfo_t stop;

    /* Killed meanwhile, it has moved on to its exit stop, whose message is no pid. */
    if (ptrace(PTRACE_GETEVENTMSG, creator->tid, 0, &message) < 0 ||
        ptrace(PTRACE_GETSIGINFO, creator->tid, 0, &stop) < 0 || stop.si_code >> 8 != event)
        return;
    pid_t child = (pid_t)message;
    bool thread =
        event == PTRACE_EVENT_CLONE && (syscall(SYS_tgkill, pid, child, 0) == 0 || errno == EPERM);
    if (thread)
        check_churn(tracer, creator);
    resume(tracer, creator, 0);

    if (map_find(&tracer->early, (uint64_t)child)) {
        struct process *process = tree_find(tracer->tree, child);
        map_remove(&tracer->early, (uint64_t)child);
        if (process)
            process_correct_sharing(process, event == PTRACE_EVENT_VFORK);
    } else if (child > 0 && tracer_remember(tracer, child, thread ? pid : child)) {
        if (thread)
            add_thread(tracer, pid);
        else
            add_process(tracer, child, pid, event == PTRACE_EVENT_VFORK);
    }
}

static void on_exec(struct tracer *tracer, struct tracee *tracee)
{
    struct process *process = tree_find(tracer->tree, tracee->pid);
    struct exec_stack *stack = &tracer->stack;
    unsigned long former = 0;
    siginfo_t taken;

    /* A thread that execs takes over the process's id, and its own vanishes without a word. */
    if (!process || process->threaded) {
        /* The kernel refuses requests under the new id until this stop has been collected. */
        waitid(P_PID, (id_t)tracee->tid, &taken, WSTOPPED | WNOHANG | __WALL);
        if (ptrace(PTRACE_GETEVENTMSG, tracee->tid, 0, &former) == 0 &&
            (pid_t)former != tracee->tid)
            tracer_forget(tracer, (pid_t)former);
        ptrace(PTRACE_SETOPTIONS, tracee->tid, 0, ALL_OPTIONS);
        tracee->peak_rss_bytes = tracee->file_rss_bytes = UNKNOWN;
    }
    exec_stack_read(stack, tracer->proc, tracee->tid);
    if (process)
        tree_exec(
            tracer->tree, process,
            &(struct process_exec){stack->name, stack->argv, stack->argv_size, false, UNKNOWN});

    enum untraceable_reason reason =
        untraceable_check(&tracer->programs, tracer->proc, tracee->tid, stack);
    if (reason == UNTRACEABLE_TRACER)
        tracer_stop_tracing(tracer, tracee, STOPPED_TRACING("which can trace processes itself"));
    else if (reason == UNTRACEABLE_SANITIZER)
        tracer_stop_tracing(tracer, tracee,
                            STOPPED_TRACING("whose sanitizer does not work when traced"));
    else if (reason == UNTRACEABLE_PRIVILEGED && tracee_repeat_exec(tracer->proc, tracee->tid))
        tracer_stop_tracing(tracer, tracee,
                            STOPPED_TRACING("which runs with privileges of its own"));
    else if (reason != UNTRACEABLE_NONE && process)
        tracer_notice(tracer, process,
                      "If %s is setuid, it ran without its privileges, since it could not "
                      "be started again untraced. --capture passive leaves it alone.");
    if (process && (reason == UNTRACEABLE_TRACER || reason == UNTRACEABLE_SANITIZER))
        tracer_start_passive(tracer);
    resume(tracer, tracee, 0);
}

/* The last moment at which the process has its memory, and its files in /proc are the user's. */
static void on_exit_stop(struct tracer *tracer, struct tracee *tracee)
{
    struct tracee *leader = tracer_find(tracer, tracee->pid);
    struct process *process = tree_find(tracer->tree, tracee->pid);
    struct proc_status status;

    if (process && leader && procfs_status(tracer->proc, tracee->tid, &status)) {
        leader->peak_rss_bytes = MAX(leader->peak_rss_bytes, status.peak_rss_bytes);
        leader->file_rss_bytes = status.file_bytes;
        if (tracee == leader) {
            tree_rename(tracer->tree, process, status.name);
            tree_reparent(tracer->tree, process, status.parent);
        }
        if (!process->threaded)
            tree_note_peak(tracer->tree, process, status.peak_rss_bytes, status.file_bytes);
    }
    if (process && tracee == leader && leader->had_children)
        procfs_io(tracer->proc, tracee->pid, true, &leader->own);
    ptrace(PTRACE_CONT, tracee->tid, 0, 0);
}

static bool stops_processes(int signal)
{
    return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

static void on_signal(struct tracer *tracer, struct tracee *tracee, int signal)
{
    struct tracee *leader = tracer_find(tracer, tracee->pid);

    if (!stops_processes(signal) && signal != SIGCONT)
        tracee_resume_wait(tracee->tid);
    /* Each SIGCHLD comes with a child's several stops, so they are no storm of their own. */
    if (signal != SIGCHLD && leader && !leader->leaving &&
        count_in_burst(&leader->signals, 1) > SIGNAL_BURST) {
        tracer_stop_tracing(tracer, leader,
                            STOPPED_TRACING("which takes over a thousand signals a second"));
        tracer_start_passive(tracer);
    }
    resume(tracer, tracee, signal);
}

static void on_stop(struct tracer *tracer, pid_t tid, int code)
{
    int event = code >> 8, signal = code & 0xff;
    struct tracee *tracee = tracer_find(tracer, tid);

    /* After an exec by another thread, the id may be that of a first thread that was let go. */
    if (!tracee)
        tracee = event == PTRACE_EVENT_EXEC ? tracer_remember(tracer, tid, tid)
                                            : meet_early(tracer, tid);
    if (!tracee) {
        ptrace(PTRACE_DETACH, tid, 0, event ? 0 : signal);
        return;
    }
    bool job_stopped = event == PTRACE_EVENT_STOP && stops_processes(signal);
    if (tracee->pid == tracer->session->pid && event == PTRACE_EVENT_STOP)
        tracer->session->stop_signal = job_stopped ? signal : 0;

    if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK || event == PTRACE_EVENT_CLONE) {
        on_new_child(tracer, tracee, event);
    } else if (event == PTRACE_EVENT_EXEC) {
        on_exec(tracer, tracee);
    } else if (event == PTRACE_EVENT_EXIT) {
        on_exit_stop(tracer, tracee);
    } else if (event == 0) {
        on_signal(tracer, tracee, signal);
    } else if (job_stopped && !tracer->closing) {
        ptrace(PTRACE_LISTEN, tid, 0, 0);
    } else {
        if (tracer->closing && !job_stopped)
            tracee_resume_wait(tid);
        resume(tracer, tracee, 0);
    }
}

static void on_zombie(struct tracer *tracer, struct tracee *tracee, const siginfo_t *info)
{
    struct process *process =
        tracee->tid == tracee->pid ? tree_find(tracer->tree, tracee->pid) : NULL;
    struct tracee *leader = tracer_find(tracer, tracee->pid);
    struct process_end end = PROCESS_END_UNKNOWN;
    struct rusage usage;

    end.time_ns = clock_now_ns();
    end.own.cpu_ns = process ? process_cpu_ns(tracee->pid) : UNKNOWN;
    if (wait4(tracee->tid, NULL, __WALL | WNOHANG, process ? &usage : NULL) > 0 && process) {
        end.inclusive = usage_from_rusage(&usage);
        if (tracee->pid == tracer->session->pid && tracer->session->max_rss_bytes == 0)
            tracer->session->max_rss_bytes = rusage_max_rss_bytes(&usage);
    }
    if (process) {
        end.wait_status = child_wait_status(info);
        end.peak_rss_bytes = tracee->peak_rss_bytes;
        end.file_rss_bytes = tracee->file_rss_bytes;
        if (tracee->had_children && !process->threaded && known(tracee->peak_rss_bytes)) {
            end.own.read_bytes = tracee->own.read_bytes;
            end.own.write_bytes = tracee->own.write_bytes;
        }
        tree_end(tracer->tree, process, &end);
    } else if (leader) {
        count_in_burst(&leader->thread_ends, 1);
    }
    tracer_forget(tracer, tracee->tid);
}

bool tracer_child_changed(void *state, const siginfo_t *info)
{
    struct tracer *tracer = state;
    struct tracee *tracee = tracer_find(tracer, info->si_pid);

    if (info->si_code == CLD_TRAPPED)
        on_stop(tracer, info->si_pid, info->si_status);
    else if (tracee && info->si_code != CLD_STOPPED && info->si_code != CLD_CONTINUED)
        on_zombie(tracer, tracee, info);
    else
        return false;
    return true;
}
