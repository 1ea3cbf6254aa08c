#include "record/command/arrivals.h"

#include <pthread.h>
#include <unistd.h>
#ifndef RUNCHART_POSIX
#include <sys/signalfd.h>
#endif

#include "base/file.h"
#include "record/os/helper.h"

#ifdef RUNCHART_POSIX
static int arrival_pipe[2];
static pid_t recorder_pid;

static void on_signal(int number, siginfo_t *info, void *context UNUSED)
{
    struct arrival arrival = {number, info->si_pid, info->si_code, info->si_value};
    bool is_fault = number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE;
    int saved = errno;

    /* A fault of the recorder's own would come again for ever. */
    if (is_fault && info->si_code != SI_USER && info->si_code != SI_QUEUE)
        signal(number, SIG_DFL);
    else if (getpid() == recorder_pid)
        file_write_all(arrival_pipe[1], &arrival, sizeof(arrival));
    errno = saved;
}

int arrivals_open(const sigset_t *set)
{
    if (helper_pipe(arrival_pipe) < 0)
        return -1;
    fcntl(arrival_pipe[0], F_SETFL, O_NONBLOCK);
    fcntl(arrival_pipe[1], F_SETFL, O_NONBLOCK);
    pthread_sigmask(SIG_BLOCK, set, NULL);
    return arrival_pipe[0];
}

void arrivals_begin(const sigset_t *set)
{
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};

    recorder_pid = getpid();
    sigfillset(&action.sa_mask);
    for (int number = 1; number < NSIG; number++)
        if (sigismember(set, number) == 1)
            sigaction(number, &action, NULL);
    pthread_sigmask(SIG_UNBLOCK, set, NULL);
}

bool arrivals_next(int fd, struct arrival *arrival)
{
    return read(fd, arrival, sizeof(*arrival)) == sizeof(*arrival);
}
#else
/* A fault of the recorder's own still kills it: the kernel unblocks that signal. */
int arrivals_open(const sigset_t *set)
{
    int fd = signalfd(-1, set, SFD_NONBLOCK | SFD_CLOEXEC);

    if (fd >= 0)
        pthread_sigmask(SIG_BLOCK, set, NULL);
    return fd;
}

void arrivals_begin(const sigset_t *set UNUSED)
{
}

bool arrivals_next(int fd, struct arrival *arrival)
{
    struct signalfd_siginfo info;

    if (read(fd, &info, sizeof(info)) != sizeof(info))
        return false;
    *arrival = (struct arrival){(int)info.ssi_signo,
                                (pid_t)info.ssi_pid,
                                info.ssi_code,
                                /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
                                {.sival_ptr = (void *)(uintptr_t)info.ssi_ptr}};
    return true;
}
#endif

void act_by_default(int number)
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
