/*
 * Records what the tree's threads wait for. A thread is asked only after it has run. Processes that
 * are new, or that keep going to sleep, are also sampled at random moments between the ticks.
 */
#ifndef RUNCHART_RECORD_WAITS_WAITS_H
#define RUNCHART_RECORD_WAITS_WAITS_H

#include "record/tree/tree.h"

struct waits;

/* Also writes FACT_WAITS. NULL, which the rest accept, if waits cannot be recorded. */
struct waits *waits_open(struct tree *tree);
void waits_close(struct waits *waits);

void waits_follow(struct waits *waits, enum process_event event, struct process *process);

/* The sampler has read a process, whose CPU clock had been standing still until `still_ns`. */
void waits_note_reading(struct waits *waits, struct process *process, int64_t clock_ns,
                        bool stopped, int64_t still_ns);

/* After a tick's readings. */
void waits_tick(struct waits *waits);

/* Closes the waits that last until the end of the recording. */
void waits_stop(struct waits *waits);

/* The time that its threads have queued for a CPU, and how often they got one; or UNKNOWN. */
int64_t waits_queued_ns(const struct process *process);
int64_t waits_wakeups(const struct process *process);

#endif
