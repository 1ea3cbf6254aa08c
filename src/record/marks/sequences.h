/*
 * Puts the phases that senders begin into the recording's sequences (model/records.h).
 *
 * Sequence 0 is shared by `runchart mark`, --phase-pattern and the main threads of programs, so
 * that a phase lasts until the next whoever begins that. Programs that run side by side would cut
 * each other's phases, so each but the first gets a sequence of its own.
 */
#ifndef RUNCHART_RECORD_MARKS_SEQUENCES_H
#define RUNCHART_RECORD_MARKS_SEQUENCES_H

#include "model/message.h"
#include "record/session/session.h"

/* A zeroed one has no phase under way. */
struct sequences {
    pid_t sharer;       /* the program whose phases are in sequence 0, or 0 */
    struct map senders; /* by pid: 1 if its main thread has a sequence of its own, else 0 */
    struct map open;    /* the sequences other than 0 that have a phase under way */
};

/* For a message of kind MESSAGE_OPEN or MESSAGE_CLOSE: sets where its mark belongs. */
void sequences_place(struct sequences *sequences, const struct message *message, struct mark *mark);

bool sequences_has_sender(const struct sequences *sequences, pid_t pid);

/* Ends what the process has left under way in sequences of its own. */
void sequences_end_process(struct sequences *sequences, const struct session *session, pid_t pid,
                           int64_t time_ns);
void sequences_free(struct sequences *sequences);

#endif
