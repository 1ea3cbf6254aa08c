/* Preloaded: once the file in CLOCK_STEP_FILE exists, the wall clock is an hour ahead. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *now)
{
    const char *file = getenv("CLOCK_STEP_FILE");
    int rc = (int)syscall(SYS_clock_gettime, clock, now);

    if (rc == 0 && clock == CLOCK_REALTIME && file && access(file, F_OK) == 0)
        now->tv_sec += 3600;
    return rc;
}
