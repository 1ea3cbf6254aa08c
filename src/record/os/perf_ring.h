/* The ring buffer of one perf event: opening the event, mapping its ring, and draining it. */
#ifndef RUNCHART_RECORD_OS_PERF_RING_H
#define RUNCHART_RECORD_OS_PERF_RING_H

#include <linux/perf_event.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/error.h"

/* A zeroed one is unmapped. */
struct perf_ring {
    struct perf_event_mmap_page *page;
    char *data;
    size_t size;   /* of the data, in bytes */
    char *wrapped; /* room for a record that runs over the ring's end */
};

/* perf_event_open, close-on-exec. Sets attr->size. Returns a descriptor or a negative errno. */
int perf_ring_open_event(struct perf_event_attr *attr, pid_t pid, int cpu);

/*
 * Maps the ring of `fd`, which stays the caller's. Sizes are powers of two. It tries `most_bytes`,
 * and halves that down to `least_bytes` while the user's limit on locked memory refuses it.
 */
int perf_ring_map(struct perf_ring *ring, int fd, size_t most_bytes, size_t least_bytes,
                  struct error *err);
void perf_ring_unmap(struct perf_ring *ring);

/* A record is in one piece, aligned to eight bytes, and lasts until the call returns. */
typedef void perf_ring_visitor(const struct perf_event_header *record, void *context);

/* Visits and frees the records that are there now, oldest first. Returns their number. */
size_t perf_ring_drain(struct perf_ring *ring, perf_ring_visitor *visit, void *context);

#endif
