/* Loads the embedded BPF program, and hands over its events. */
#ifndef RUNCHART_RECORD_CAPTURE_BPF_PROBE_H
#define RUNCHART_RECORD_CAPTURE_BPF_PROBE_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"
#include "record/capture/bpf/events.h"

struct probe;

struct probe_options {
    bool whole_namespace; /* watch every process that the caller can see */
    /* The event lasts until this returns. Its times are on the kernel's own monotonic clock. */
    void (*on_event)(void *context, const struct event_head *event);
    void *context;
};

int probe_open(const struct probe_options *options, struct probe **out, struct error *err);
void probe_close(struct probe *probe);

/* Watches a process and whatever it forks from now on; or takes that back, if it never stirred. */
int probe_watch(struct probe *probe, pid_t pid, struct error *err);
void probe_forget(struct probe *probe, pid_t pid);

/* Readable only once the ring is filling up: drain it on a timer too. */
int probe_fd(const struct probe *probe);
void probe_drain(struct probe *probe);

/* The events that were lost since the last call. */
struct program_losses probe_take_losses(struct probe *probe);

#endif
