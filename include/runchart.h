/*
 * librunchart: marks, phases and counters for runchart's timeline, and recording from inside.
 *
 * Any thread may call any function, also in a child after fork, but not in a signal handler. Names
 * are copied, and cut at 1024 bytes; NULL counts as "". errno is left as it was.
 */
#ifndef RUNCHART_H
#define RUNCHART_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RUNCHART_API __attribute__((visibility("default")))

/*
 * These four go to the `runchart record` that the program runs under, and to the recording that it
 * has started itself. They never wait for a recorder. Without one they return at once.
 */
RUNCHART_API void runchart_mark(const char *name);

/*
 * Each thread's phases are its own. runchart_phase_end ends the latest phase that no such call has
 * ended yet, which then encloses those begun since. A phase that gets no such call lasts until the
 * next one begins.
 */
RUNCHART_API void runchart_phase(const char *name);
RUNCHART_API void runchart_phase_end(void);

/* A reading of a series of the program's own, which holds until the next. NaN means unknown. */
RUNCHART_API void runchart_counter(const char *name, double value);

/* Nonzero if anything listens: for skipping work that only a counter needs. */
RUNCHART_API int runchart_is_recording(void);

/* Set `size` to sizeof(struct runchart_options), and what is not wanted to zero. */
struct runchart_options {
    size_t size;
    const char *path;    /* as `record -o` takes it; NULL for a default name */
    int64_t interval_ns; /* 0 for 100 ms */
    const char *program; /* NULL: $RUNCHART_PROGRAM, the one installed with the library, or PATH */
};

/*
 * Starts recording this process and its descendants, and returns when that has begun. The recorder
 * is a separate process, and not a child, so the file is complete even if this one crashes.
 * `options` may be NULL. Returns zero or a negative errno: -EALREADY if one is running.
 */
RUNCHART_API int runchart_start(const struct runchart_options *options);

/*
 * Ends the recording, and returns when the file is complete, or with -ETIMEDOUT after 10 s. -ESRCH
 * if this process has not started one; a forked child cannot end its parent's.
 */
RUNCHART_API int runchart_stop(void);

/* Describes the calling thread's last failure. Never NULL. */
RUNCHART_API const char *runchart_error(void);

/* The library's version, such as "0.1.0". */
RUNCHART_API const char *runchart_version(void);

#ifdef __cplusplus
}
#endif

#endif
