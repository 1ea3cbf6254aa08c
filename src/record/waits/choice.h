/* Chooses the one wait, among those of its threads, that a process as a whole waits for. */
#ifndef RUNCHART_RECORD_WAITS_CHOICE_H
#define RUNCHART_RECORD_WAITS_CHOICE_H

#include "record/waits/threads.h"

/*
 * Returns the thread, or NULL if one is running or none is left. *wait is what that thread's wait
 * means for the process, and borrows its texts.
 */
const struct thread *choose_wait(const struct threads *threads, const struct process *process,
                                 int64_t now_ns, struct blocked *wait);

#endif
