#include "record/command/signals.h"

#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#ifndef RUNCHART_POSIX
#include <sys/prctl.h>
#endif

#include "base/file.h"
#include "record/tree/tree.h"

/* Time for a sender that signals process by process, as systemd does, to get to the watcher. */
#define PASS_DELAY_NS (10 * NS_PER_MS)
/* Time for the other traced processes to take their own stop signals. */
#define STOP_DELAY_NS (20 * NS_PER_MS)
#define STOP_MEMORY_NS (5 * NS_PER_S)

static sigset_t taken_signals(const struct session *session)
{
    sigset_t set;

    sigfillset(&set);
    /* With no command of its own, Ctrl-Z is for the recorder. */
    if (session->options->target != RECORD_COMMAND)
        sigdelset(&set, SIGTSTP);
    return set;
}

static bool stops_jobs(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

/* The kernel delivers each of these, where it makes one of several others that are pending. */
static bool is_real_time(int number UNUSED)
{
#ifdef SIGRTMIN
    return number >= SIGRTMIN;
#else
    return false;
#endif
}

static bool ends_recording(int number)
{
    struct sigaction action;

    /* nohup asks to outlive the terminal; a script's `&` ignores INT without meaning it. */
    if (number == SIGHUP)
        return sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN;
    return number == SIGINT || number == SIGTERM || number == SIGQUIT || number == SIGABRT ||
           number == SIGXCPU;
}

/* Whether it comes of the recorder's own children, writes, limits, timers or helper. */
static bool is_recorders_own(const struct signals *signals, const struct arrival *arrival)
{
    bool was_sent = arrival->code == SI_USER || arrival->code == SI_QUEUE || arrival->code < 0;

    if (arrival->number == SIGCHLD || arrival->number == SIGXCPU)
        return !was_sent;
    if (arrival->number == SIGPIPE || arrival->number == SIGXFSZ)
        return !was_sent || arrival->sender == getpid();
    return arrival->code == SI_TIMER ||
           (arrival->sender != 0 && arrival->sender == signals->watcher.helper.pid);
}

static bool is_waiting(const struct signals *signals, int number)
{
    ARRAY_EACH(entry, &signals->waiting)
        if (entry->arrival.number == number && entry->due_ns != 0)
            return true;
    return false;
}

static void call_off(struct signals *signals, int number)
{
    ARRAY_EACH(entry, &signals->waiting)
        if (entry->arrival.number == number)
            entry->due_ns = 0;
}

static void note(struct signals *signals, struct arrival arrival)
{
    int number = arrival.number;

    signals->child_changed |= number == SIGCHLD;
    if (is_recorders_own(signals, &arrival))
        return;
    int64_t now_ns = clock_now_ns();
    if (signals->command == 0 && ends_recording(number))
        signals->session->interrupted = true;
    /* As in the kernel, a stop and a continue cancel whichever is still pending. */
    if (stops_jobs(number)) {
        signals->stop_asked_ns = now_ns;
        call_off(signals, SIGCONT);
    } else if (number == SIGCONT) {
        call_off(signals, SIGTSTP);
        call_off(signals, SIGTTIN);
        call_off(signals, SIGTTOU);
    }
    if ((is_real_time(number) || !is_waiting(signals, number)) &&
        !ARRAY_PUSH(&signals->waiting, (struct waiting_signal){arrival, now_ns + PASS_DELAY_NS}) &&
        signals->command != 0)
        kill(signals->command, number);
}

static void read_arrival(void *context)
{
    struct signals *signals = context;
    struct arrival arrival;

    if (arrivals_next(signals->fd, &arrival))
        note(signals, arrival);
}

static void read_all_arrivals(struct signals *signals)
{
    for (struct arrival arrival; arrivals_next(signals->fd, &arrival);)
        note(signals, arrival);
}

int signals_open(struct signals *signals, struct session *session, struct error *err)
{
    sigset_t set = taken_signals(session);

    *signals = (struct signals){
        .session = session, .fd = arrivals_open(&set), .watcher.fd = -1, .terminal.fd = -1};
    if (signals->fd < 0)
        return error_system(err, "cannot take over the signals");
    return loop_watch(&session->loop, signals->fd, read_arrival, signals) < 0 ? error_no_memory(err)
                                                                              : 0;
}

void signals_follow(struct signals *signals, pid_t command)
{
    sigset_t set = taken_signals(signals->session);

    signals->command = command;
    signals->terminal = terminal_open();
    group_watcher_start(&signals->watcher, signals->session->options->command);
    arrivals_begin(&set);
}

static void send_like(pid_t pid, const struct arrival *arrival)
{
#ifdef SIGRTMIN
    if (arrival->code == SI_QUEUE && sigqueue(pid, arrival->number, arrival->value) == 0)
        return;
#endif
    kill(pid, arrival->number);
}

static void pass_on(struct signals *signals, size_t index)
{
    struct arrival arrival = signals->waiting.items[index].arrival;
    int number = arrival.number;
    bool to_group = group_watcher_saw(&signals->watcher, number) ||
                    (signals->watcher.fd < 0 && arrival.sender == 0);

    /*
     * One that came while the watcher answered has been counted with this one there too. And a stop
     * or a continue that came meanwhile has erased its opposite there, so it must do so here.
     */
    if (to_group || stops_jobs(number) || number == SIGCONT)
        read_all_arrivals(signals);
    bool called_off = signals->waiting.items[index].due_ns == 0;
    signals->waiting.items[index].due_ns = 0;
    if (called_off || signals->command == 0)
        return;
    pid_t group = getpgid(signals->command);
    /* A command that made a group of its own would, alone, have led the group that was meant. */
    if (to_group && group == signals->command && getpgrp() == getpid())
        kill(-group, number);
    else if (!to_group || group != getpgrp())
        send_like(signals->command, &arrival);
}

static void pass_on_due(struct signals *signals, int64_t now_ns)
{
    size_t done = 0;

    for (; done < signals->waiting.count && signals->waiting.items[done].due_ns <= now_ns; done++)
        if (signals->waiting.items[done].due_ns != 0)
            pass_on(signals, done);
    if (done == 0)
        return;
    signals->waiting.count -= done;
    memmove(signals->waiting.items, signals->waiting.items + done,
            signals->waiting.count * sizeof(*signals->waiting.items));
}

static void lend_terminal(struct signals *signals, int64_t now_ns)
{
    if (signals->command == 0 || now_ns < signals->lend_due_ns)
        return;
    signals->lend_due_ns = now_ns + STOP_DELAY_NS;
    if (!terminal_lend(&signals->terminal, signals->command))
        return;
    /* It may have tried to read already, and been stopped for it. One that stopped itself stays so.
     */
    if (signals->session->stop_signal == SIGSTOP || signals->session->stop_signal == SIGTSTP)
        return;
    kill(-signals->command, SIGCONT);
    signals->session->stop_signal = 0;
    call_off(signals, SIGCONT);
    group_watcher_saw(&signals->watcher, SIGCONT);
}

/*
 * A SIGSTOP that the job was not asked for is the command's own, or aimed at it alone. The recorder
 * does not follow it where nothing would wake the recorder again, or its tracees would wait for it,
 * unless a shell would otherwise be left without its terminal.
 */
static bool should_stop_too(const struct signals *signals, int64_t now_ns)
{
    const struct session *session = signals->session;

    if (session->stop_signal != SIGSTOP ||
        (signals->stop_asked_ns != 0 && now_ns - signals->stop_asked_ns < STOP_MEMORY_NS) ||
        terminal_is_held(&signals->terminal, signals->command))
        return true;
    return signals->watcher.fd >= 0 && tree_proc(session->tree) >= 0 &&
           (tree_count(session->tree) <= 1 || strcmp(session->capture, "ptrace") != 0);
}

/* The shell waits for the recorder, so that must stop for the job to count as stopped. */
static void follow_stop(struct signals *signals, int64_t now_ns)
{
    int number = signals->session->stop_signal;

    if (signals->command == 0 || number == 0 || is_waiting(signals, SIGCONT) ||
        !should_stop_too(signals, now_ns)) {
        signals->stop_due_ns = 0;
    } else if (signals->stop_due_ns == 0) {
        signals->stop_due_ns = now_ns + STOP_DELAY_NS;
    } else if (now_ns >= signals->stop_due_ns && signals->waiting.count == 0) {
        group_watcher_guard(&signals->watcher, signals->command);
        read_all_arrivals(signals);
        if (!is_waiting(signals, SIGCONT))
            act_by_default(number);
        group_watcher_guard(&signals->watcher, 0);
        signals->session->stop_signal = 0;
        signals->stop_due_ns = signals->stop_asked_ns = signals->lend_due_ns = 0;
    }
}

int64_t signals_serve(struct signals *signals, int64_t now_ns)
{
    lend_terminal(signals, now_ns);
    pass_on_due(signals, now_ns);
    follow_stop(signals, now_ns);
    if (signals->waiting.count > 0)
        return signals->waiting.items[0].due_ns;
    return signals->stop_due_ns != 0 ? signals->stop_due_ns : INT64_MAX;
}

void signals_close(struct signals *signals)
{
    if (!signals->session || signals->fd < 0)
        return;
    sigset_t set = taken_signals(signals->session);

    pthread_sigmask(SIG_BLOCK, &set, NULL);
    terminal_close(&signals->terminal);
    group_watcher_stop(&signals->watcher);
    read_all_arrivals(signals);
    loop_unwatch(&signals->session->loop, signals->fd);
    file_close(&signals->fd);
    ARRAY_FREE(&signals->waiting);
}

void signals_die(int number)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
#ifndef RUNCHART_POSIX
    /* A crash collector on a pipe takes dumps whatever the limit is. */
    prctl(PR_SET_DUMPABLE, 0);
#endif
    act_by_default(number);
}
