/* Turns what each sample finds of one thread into stretches, and writes them. */
#ifndef RUNCHART_RECORD_PYTHON_TIMELINE_H
#define RUNCHART_RECORD_PYTHON_TIMELINE_H

#include "record/python/asyncio.h"

/* A zeroed one is empty. */
struct thread_timeline {
    struct python_sample open; /* the stretch so far, unless it has no length */
    struct awaits awaits;      /* the stacks that share it, if there are any */
    int64_t same_since_ns;     /* a thread that stays as it is gets ever longer stretches */
    int64_t unplaced_cpu_ns;   /* used, but not yet given to a sample that found it running */
};

/*
 * Adds a sample, whose `cpu_ns` is all that the thread used since the one before. A stretch is
 * written when it has lasted `longest_ns`, or when the next sample differs.
 */
void thread_timeline_add(struct thread_timeline *timeline, struct python_output *output,
                         struct python_sample sample, const struct awaits *awaits,
                         int64_t longest_ns);
void thread_timeline_flush(struct thread_timeline *timeline, struct python_output *output);

/* The thread is still in the wait of the open stretch, whose name may be known only now. */
void thread_timeline_name_wait(struct thread_timeline *timeline,
                               const struct python_sample *sample);

#endif
