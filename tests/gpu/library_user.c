/* Uses librunchart as its arguments say, one step each, and prints what start and stop return. */
#include <errno.h>
#include <pthread.h>
#include <runchart.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    THREADS = 4,
    FORKS = 20,
};

static void *send_burst(void *count)
{
    for (long i = 0; i < *(const long *)count; i++)
        runchart_counter("burst", (double)i);
    return NULL;
}

/* Forks while other threads are inside the library. */
static void send_from_threads_and_children(long count, int forks)
{
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, send_burst, &count);
    for (int i = 0; i < forks; i++) {
        if (fork() == 0) {
            runchart_mark("child");
            exit(runchart_stop() == -ESRCH ? 0 : 1);
        }
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    /* This would never end if the recorder were a child. */
    for (int status; wait(&status) > 0;)
        if (status != 0)
            exit(1);
}

static double seconds(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void time_burst(long count)
{
    double start = seconds(CLOCK_MONOTONIC);

    send_burst(&count);
    printf("%.1f\n", (seconds(CLOCK_MONOTONIC) - start) * 1e9 / (double)count);
}

static void spin(double cpu_s)
{
    double end = seconds(CLOCK_PROCESS_CPUTIME_ID) + cpu_s;

    while (seconds(CLOCK_PROCESS_CPUTIME_ID) < end)
        continue;
}

static void report(int rc)
{
    printf("%d %s\n", rc, rc < 0 ? runchart_error() : "");
}

static void *mark_phases(void *name)
{
    pthread_setname_np(pthread_self(), name);
    runchart_phase("first");
    runchart_phase("second");
    return NULL;
}

static void run_thread(const char *name)
{
    pthread_t thread;

    pthread_create(&thread, NULL, mark_phases, (void *)name);
    pthread_join(thread, NULL);
}

static void take_step(const char *step, const char *value)
{
    if (strcmp(step, "start") == 0)
        report(runchart_start(&(struct runchart_options){sizeof(struct runchart_options), value,
                                                         .interval_ns = 20000000}));
    else if (strcmp(step, "stop") == 0)
        report(runchart_stop());
    else if (strcmp(step, "recording") == 0)
        printf("%d\n", runchart_is_recording());
    else if (strcmp(step, "mark") == 0)
        runchart_mark(value);
    else if (strcmp(step, "phase") == 0)
        runchart_phase(value);
    else if (strcmp(step, "end") == 0)
        runchart_phase_end();
    else if (strcmp(step, "counter") == 0)
        runchart_counter("loss", atof(value));
    else if (strcmp(step, "burst") == 0)
        time_burst(atol(value));
    else if (strcmp(step, "threads") == 0)
        send_from_threads_and_children(atol(value), FORKS);
    else if (strcmp(step, "only-threads") == 0)
        send_from_threads_and_children(atol(value), 0);
    else if (strcmp(step, "thread") == 0)
        run_thread(value);
    else if (strcmp(step, "spin") == 0)
        spin(atof(value));
    else if (strcmp(step, "crash") == 0)
        raise(SIGKILL);
    else
        exit(2);
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (int i = 1; i < argc; i++) {
        char *value = argv[i] + strcspn(argv[i], "=");

        if (*value)
            *value++ = '\0';
        take_step(argv[i], value);
    }
    return 0;
}
