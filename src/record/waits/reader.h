/* The parts of blocked_read. Each fills in a struct blocked that starts as WAIT_UNKNOWN. */
#ifndef RUNCHART_RECORD_WAITS_READER_H
#define RUNCHART_RECORD_WAITS_READER_H

#include "record/waits/blocked.h"
#include "record/waits/call.h"
#include "record/waits/holders.h"
#include "record/waits/sockets.h"

struct blocked_reader {
    struct tree *tree;
    int proc;
    bool calls_hidden;
    struct holders holders;
    struct sockets sockets;
    struct buffer text;
};

/* One thread's call, while it is being explained. */
struct question {
    struct blocked_reader *reader;
    struct process *process;
    struct call call;
};

/* Sets the kind, and `on` to a masked copy of the text, which may be NULL. */
void blocked_set(const struct question *question, struct blocked *out, enum wait_kind kind,
                 const char *on);

/* Names the other party, be it in the run or outside. */
void blocked_set_party(const struct question *question, struct blocked *out, pid_t pid);

/* From the thread's state and the kernel function that it sleeps in, where its call says nothing.
 */
void kernel_state_explain(const struct question *question, struct blocked *out);

/* The thread's state as a letter of proc(5), or 0 if it is gone. */
char kernel_state_letter(int proc, pid_t pid, pid_t tid);

enum descriptor_type {
    DESCRIPTOR_FILE,
    DESCRIPTOR_PIPE,
    DESCRIPTOR_SOCKET,
    DESCRIPTOR_TERMINAL,
    DESCRIPTOR_GPU,
    DESCRIPTOR_PROCESS,
    DESCRIPTOR_TIMER,
    DESCRIPTOR_SIGNAL,
    DESCRIPTOR_EVENT,
    DESCRIPTOR_EPOLL,
    DESCRIPTOR_OTHER,
};

struct descriptor {
    int fd;
    enum descriptor_type type;
    char link[LINK_BYTES];
};

bool descriptor_read(const struct question *question, int fd, struct descriptor *out);

/* The wait of a thread that reads or writes it. WAIT_THREAD if only its own process can end that.
 */
void descriptor_explain(const struct question *question, const struct descriptor *descriptor,
                        bool writing, struct blocked *out);
void descriptor_explain_lock(const struct question *question, const struct descriptor *descriptor,
                             struct blocked *out);

/* Turns a sleep into a wait for a file lock, where the thread seems to poll for one. */
void polled_lock_explain(const struct question *question, struct thread_handle *thread,
                         struct blocked *out);

/* For poll, select and epoll: the likeliest of the things that they watch. */
void event_loop_explain(const struct question *question, struct blocked *out);

#endif
