/*
 * Spends three quarters of its CPU time in `heavy` and a quarter in `light`, both under `work`.
 *
 *     hot_split MILLISECONDS [STATUS [MODE]]
 *
 * MODE is `thread` (in a second thread), `fork` (after a forked child has exited), `deep` (under
 * 256 KiB of stack), `signal` (in a signal handler) or `fixed` (MILLISECONDS is an amount of work,
 * so that the time that it takes shows a profiler's cost).
 */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))

double heavy(double budget_ms);
double light(double budget_ms);
void work(void);

static volatile uint64_t sink;
static double total_ms;
static int is_fixed;

static double used_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static inline __attribute__((always_inline)) double spin(double budget_ms, uint64_t factor)
{
    double start_ms = used_ms(), spent_ms = 0;

    while (spent_ms < budget_ms) {
        uint64_t value = sink;
        /* A busy kernel switches tasks as the clock is read, between the ticks that gperftools
         * samples at. So it is read seldom until the end is near. */
        int rounds = is_fixed || budget_ms - spent_ms < 40 ? 100000 : 10000000;
        for (int i = 0; i < rounds; i++)
            value = (value ^ value >> 7) * factor + 1;
        sink = value;
        spent_ms = is_fixed ? spent_ms + 0.2 : used_ms() - start_ms;
    }
    return spent_ms;
}

SEPARATE double heavy(double budget_ms)
{
    return spin(budget_ms, 6364136223846793005U);
}

SEPARATE double light(double budget_ms)
{
    return spin(budget_ms, 2862933555777941757U);
}

SEPARATE void work(void)
{
    sink += (uint64_t)heavy(total_ms * 0.75);
    sink += (uint64_t)light(total_ms * 0.25);
}

static void *work_in_thread(void *unused)
{
    work();
    sink++;
    return unused;
}

static void work_in_handler(int number)
{
    work(); /* NOLINT(bugprone-signal-handler): it is raised, so nothing is interrupted */
    sink += (uint64_t)number;
}

static SEPARATE void work_deeply(void)
{
    volatile char ballast[256 * 1024];

    for (size_t i = 0; i < sizeof(ballast); i += 512)
        ballast[i] = 1;
    work();
    sink += (uint64_t)ballast[0];
}

int main(int argc, char **argv)
{
    const char *mode = argc > 3 ? argv[3] : "";
    pthread_t thread;

    total_ms = argc > 1 ? strtod(argv[1], NULL) : 1000;
    is_fixed = strcmp(mode, "fixed") == 0;
    if (strcmp(mode, "fork") == 0) {
        if (fork() == 0)
            exit(0);
        wait(NULL);
    }
    if (strcmp(mode, "thread") == 0) {
        pthread_create(&thread, NULL, work_in_thread, NULL);
        pthread_join(thread, NULL);
    } else if (strcmp(mode, "signal") == 0) {
        signal(SIGUSR1, work_in_handler);
        raise(SIGUSR1);
    } else if (strcmp(mode, "deep") == 0) {
        work_deeply();
    } else {
        work();
    }
    return argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
}
