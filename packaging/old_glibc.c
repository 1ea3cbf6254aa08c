/*
 * The portable program's own copies of two functions that its libraries would otherwise take from
 * glibc 2.35 and 2.36, so that it also runs on 2.34, as in RHEL 9.
 */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/random.h>

/* NOLINTNEXTLINE(readability-redundant-declaration): older headers lack it */
void arc4random_buf(void *buf, size_t size);

/* Like glibc's, it cannot fail: expat seeds its hash tables with it. */
void arc4random_buf(void *buf, size_t size)
{
    for (char *at = buf, *end = at + size; at < end;) {
        ssize_t got = getrandom(at, (size_t)(end - at), 0);

        if (got < 0 && errno != EINTR)
            abort();
        at += got < 0 ? 0 : got;
    }
}

/* For cairo, whose coordinates are far from overflowing. */
double hypot(double x, double y)
{
    return sqrt(x * x + y * y);
}
