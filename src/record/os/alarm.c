#include "record/os/alarm.h"

#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"

#ifdef RUNCHART_POSIX
bool alarm_set(int64_t period_ns UNUSED)
{
    return false;
}

void alarm_clear(void)
{
}
#else
/* One for the process, made at its first use: by then the command has inherited its signal mask. */
static timer_t timer;
static bool made;

/* The signal may also come from outside, for the command. */
static volatile sig_atomic_t foreign_count;
static union sigval foreign_value;

static void interrupt(int number UNUSED, siginfo_t *info, void *context UNUSED)
{
    if (info->si_code != SI_TIMER) {
        foreign_count++;
        foreign_value = info->si_value;
    }
}

static bool make_timer(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMAX};
    struct sigaction action = {.sa_sigaction = interrupt, .sa_flags = SA_SIGINFO};

    event._sigev_un._tid = gettid();
    return sigaction(SIGRTMAX, &action, NULL) == 0 &&
           timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
}

static void change_mask(int how)
{
    sigset_t only;

    sigemptyset(&only);
    sigaddset(&only, SIGRTMAX);
    pthread_sigmask(how, &only, NULL);
}

/* It repeats, since the first signal may come just before the call begins. */
bool alarm_set(int64_t period_ns)
{
    struct timespec period = clock_to_timespec(period_ns);

    made = made || make_timer();
    if (!made || timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL) < 0)
        return false;
    change_mask(SIG_UNBLOCK);
    return true;
}

void alarm_clear(void)
{
    timer_settime(timer, 0, &(struct itimerspec){{0}, {0}}, NULL);
    change_mask(SIG_BLOCK);
    for (; foreign_count > 0; foreign_count--)
        sigqueue(getpid(), SIGRTMAX, foreign_value);
}
#endif
