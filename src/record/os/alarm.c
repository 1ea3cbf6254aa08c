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

static void interrupt(int number UNUSED)
{
}

static bool make_timer(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMAX};
    sigset_t only;

    event._sigev_un._tid = gettid();
    sigemptyset(&only);
    sigaddset(&only, SIGRTMAX);
    return sigaction(SIGRTMAX, &(struct sigaction){.sa_handler = interrupt}, NULL) == 0 &&
           pthread_sigmask(SIG_UNBLOCK, &only, NULL) == 0 &&
           timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
}

/* It repeats, since the first signal may come just before the call begins. */
bool alarm_set(int64_t period_ns)
{
    struct timespec period = clock_to_timespec(period_ns);

    made = made || make_timer();
    return made && timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL) == 0;
}

void alarm_clear(void)
{
    timer_settime(timer, 0, &(struct itimerspec){{0}, {0}}, NULL);
}
#endif
