#include "record/command/signals.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#ifndef RUNCHART_POSIX
#include <sys/prctl.h>
#include <sys/signalfd.h>
#endif

#include "base/file.h"

/* Time for a sender that signals process by process, as systemd does, to get to the witness. */
#define PASS_DELAY_NS (10 * NS_PER_MS)
/* Time for the other traced processes to take their own stop signals. */
#define STOP_DELAY_NS (20 * NS_PER_MS)
#define STOP_MEMORY_NS (5 * NS_PER_S)

static const int passed_signals[] = {SIGHUP,  SIGINT,   SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
                                     SIGALRM, SIGWINCH, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};

struct arrival {
    int number;
    pid_t sender; /* 0 for the kernel */
};

#ifdef RUNCHART_POSIX
static int arrival_pipe[2];
static pid_t recorder_pid;

static void on_signal(int number, siginfo_t *info, void *context UNUSED)
{
    struct arrival arrival = {number, info->si_pid};
    int saved = errno;

    if (getpid() == recorder_pid)
        file_write_all(arrival_pipe[1], &arrival, sizeof(arrival));
    errno = saved;
}

/* Only once the command is forked, which must not inherit the handlers in place of SIG_IGN. */
static void catch_signals(const sigset_t *set)
{
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};

    recorder_pid = getpid();
    for (int number = 1; number < 32; number++)
        if (sigismember(set, number) == 1)
            sigaction(number, &action, NULL);
    pthread_sigmask(SIG_UNBLOCK, set, NULL);
}

static int open_arrivals(const sigset_t *set UNUSED)
{
    if (helper_pipe(arrival_pipe) < 0)
        return -1;
    fcntl(arrival_pipe[0], F_SETFL, O_NONBLOCK);
    fcntl(arrival_pipe[1], F_SETFL, O_NONBLOCK);
    return arrival_pipe[0];
}

static bool next_arrival(int fd, struct arrival *arrival)
{
    return read(fd, arrival, sizeof(*arrival)) == sizeof(*arrival);
}
#else
static void catch_signals(const sigset_t *set UNUSED)
{
}

static int open_arrivals(const sigset_t *set)
{
    return signalfd(-1, set, SFD_NONBLOCK | SFD_CLOEXEC);
}

static bool next_arrival(int fd, struct arrival *arrival)
{
    struct signalfd_siginfo info;

    if (read(fd, &info, sizeof(info)) != sizeof(info))
        return false;
    *arrival = (struct arrival){(int)info.ssi_signo, (pid_t)info.ssi_pid};
    return true;
}
#endif

static sigset_t taken_signals(const struct session *session)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(passed_signals); i++)
        sigaddset(&set, passed_signals[i]);
    /* With no command of its own, Ctrl-Z is for the recorder. */
    if (session->options->target != RECORD_COMMAND)
        sigdelset(&set, SIGTSTP);
    return set;
}

static bool stops_jobs(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

static bool ends_recording(int number)
{
    struct sigaction action;

    /* nohup asks to outlive the terminal; a script's `&` ignores INT without meaning it. */
    if (number == SIGHUP)
        return sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN;
    return number == SIGINT || number == SIGTERM || number == SIGQUIT;
}

static void note(struct signals *signals, struct arrival arrival)
{
    int number = arrival.number;

    if (number == SIGCHLD) {
        signals->child_changed = true;
        return;
    }
    if (arrival.sender != 0 && arrival.sender == signals->witness.helper.pid)
        return;
    int64_t now_ns = clock_now_ns();
    if (signals->command == 0 && ends_recording(number))
        signals->session->interrupted = true;
    if (stops_jobs(number))
        signals->stop_asked_ns = now_ns;
    /* As in the kernel, a stop and a continue cancel whichever is still pending. */
    for (int other = 1; other < 32; other++)
        if ((number == SIGCONT && stops_jobs(other)) || (stops_jobs(number) && other == SIGCONT))
            signals->due_ns[other] = 0;
    if (signals->due_ns[number] == 0)
        signals->due_ns[number] = now_ns + PASS_DELAY_NS;
    signals->from_terminal[number] = arrival.sender == 0;
}

static void read_arrival(void *context)
{
    struct signals *signals = context;
    struct arrival arrival;

    if (next_arrival(signals->fd, &arrival))
        note(signals, arrival);
}

static void read_all_arrivals(struct signals *signals)
{
    for (struct arrival arrival; next_arrival(signals->fd, &arrival);)
        note(signals, arrival);
}

int signals_open(struct signals *signals, struct session *session, struct error *err)
{
    sigset_t set = taken_signals(session);

    *signals = (struct signals){
        .session = session, .fd = open_arrivals(&set), .witness.fd = -1, .terminal = -1};
    if (signals->fd < 0)
        return error_system(err, "cannot take over the signals");
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    return loop_watch(&session->loop, signals->fd, read_arrival, signals) < 0 ? error_no_memory(err)
                                                                              : 0;
}

/* Only the leader of a job has it to lend, and not if the rest of a pipeline may need it. */
static int open_terminal_to_lend(void)
{
    struct stat file;

    for (int fd = 0; fd < 3; fd++)
        if (fstat(fd, &file) == 0 && S_ISFIFO(file.st_mode))
            return -1;
    return getpgrp() == getpid() ? open("/dev/tty", O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
}

/*
 * Alone, the command would have led the job, so making a group of its own, as timeout(1) does,
 * would not have put it in the background.
 */
static void lend_terminal(struct signals *signals, int64_t now_ns)
{
    pid_t command = signals->command;

    if (signals->terminal < 0 || command == 0 || now_ns < signals->lend_due_ns)
        return;
    signals->lend_due_ns = now_ns + STOP_DELAY_NS;
    if (getpgid(command) != command || tcgetpgrp(signals->terminal) != getpgrp() ||
        tcsetpgrp(signals->terminal, command) < 0)
        return;
    signals->borrower = command;
    /* It may have tried to read already, and been stopped for it. */
    kill(-command, SIGCONT);
    signals->session->stop_signal = 0;
    signals->due_ns[SIGCONT] = 0;
    witness_saw(&signals->witness, SIGCONT);
}

void signals_follow(struct signals *signals, pid_t command)
{
    sigset_t set = taken_signals(signals->session);

    signals->command = command;
    signals->terminal = open_terminal_to_lend();
    witness_start(&signals->witness, signals->session->options->command);
    catch_signals(&set);
}

static void pass_on(struct signals *signals, int number)
{
    bool to_group = witness_saw(&signals->witness, number) ||
                    (signals->witness.fd < 0 && signals->from_terminal[number]);

    /*
     * One that came while the witness answered has been counted with this one there too. And a stop
     * or a continue that came meanwhile has erased its opposite there, so it must do so here.
     */
    if (to_group || stops_jobs(number) || number == SIGCONT)
        read_all_arrivals(signals);
    if (signals->due_ns[number] == 0)
        return;
    signals->due_ns[number] = 0;
    if (signals->command == 0)
        return;
    pid_t group = getpgid(signals->command);
    /* A command that made a group of its own would, alone, have led the group that was meant. */
    if (to_group && group == signals->command && getpgrp() == getpid())
        kill(-group, number);
    else if (!to_group || group != getpgrp())
        kill(signals->command, number);
}

static void act_by_default(int number)
{
    struct sigaction plain = {.sa_handler = SIG_DFL}, saved_action;
    sigset_t only, saved_mask;

    sigemptyset(&only);
    sigaddset(&only, number);
    bool replaced = sigaction(number, &plain, &saved_action) == 0;
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &only, &saved_mask);
    pthread_sigmask(SIG_SETMASK, &saved_mask, NULL);
    if (replaced)
        sigaction(number, &saved_action, NULL);
}

/* The shell waits for the recorder, so that must stop for the job to count as stopped. */
static void follow_stop(struct signals *signals, int64_t now_ns)
{
    int number = signals->session->stop_signal;
    bool asked = signals->stop_asked_ns != 0 && now_ns - signals->stop_asked_ns < STOP_MEMORY_NS;

    /* A shell's `suspend`: the terminal is dead until the shell above takes it back. */
    asked |= number == SIGSTOP && signals->terminal >= 0 &&
             tcgetpgrp(signals->terminal) == signals->command;

    /* A plain SIGSTOP from outside is for the command only: its children need their tracer. */
    if (signals->command == 0 || number == 0 || (number == SIGSTOP && !asked) ||
        signals->due_ns[SIGCONT] != 0) {
        signals->stop_due_ns = 0;
    } else if (signals->stop_due_ns == 0) {
        signals->stop_due_ns = now_ns + STOP_DELAY_NS;
    } else if (now_ns >= signals->stop_due_ns) {
        witness_guard(&signals->witness, signals->command);
        read_all_arrivals(signals);
        if (signals->due_ns[SIGCONT] == 0)
            act_by_default(number);
        witness_guard(&signals->witness, 0);
        signals->session->stop_signal = 0;
        signals->stop_due_ns = signals->stop_asked_ns = signals->lend_due_ns = 0;
    }
}

int64_t signals_serve(struct signals *signals, int64_t now_ns)
{
    int64_t next_ns = INT64_MAX;

    lend_terminal(signals, now_ns);

    for (size_t i = 0; i < COUNT_OF(passed_signals); i++) {
        int number = passed_signals[i];
        if (signals->due_ns[number] != 0 && signals->due_ns[number] <= now_ns)
            pass_on(signals, number);
    }
    follow_stop(signals, now_ns);
    for (size_t i = 0; i < COUNT_OF(passed_signals); i++)
        if (signals->due_ns[passed_signals[i]] != 0)
            next_ns = MIN(next_ns, signals->due_ns[passed_signals[i]]);
    return signals->stop_due_ns != 0 ? MIN(next_ns, signals->stop_due_ns) : next_ns;
}

void signals_close(struct signals *signals, const sigset_t *mask)
{
    sigset_t restored = *mask;

    if (!signals->session || signals->fd < 0)
        return;
    if (signals->borrower != 0 && tcgetpgrp(signals->terminal) == signals->borrower)
        tcsetpgrp(signals->terminal, getpgrp());
    file_close(&signals->terminal);
    witness_stop(&signals->witness);
    read_all_arrivals(signals);
    loop_unwatch(&signals->session->loop, signals->fd);
    file_close(&signals->fd);
    sigaddset(&restored, SIGPIPE);
    sigaddset(&restored, SIGXFSZ);
#ifdef RUNCHART_POSIX
    for (size_t i = 0; i < COUNT_OF(passed_signals); i++)
        signal(passed_signals[i], SIG_DFL);
#endif
    pthread_sigmask(SIG_SETMASK, &restored, NULL);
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
