/* Reads another process's memory, without stopping it. Nothing that is read can be trusted. */
#ifndef RUNCHART_RECORD_PYTHON_REMOTE_H
#define RUNCHART_RECORD_PYTHON_REMOTE_H

#include <stdint.h>
#include <string.h>
#include <sys/types.h>

#include "base/array.h"

enum {
    WORD_BYTES = 8,
    SNAPSHOT_RANGES = 2,
    SNAPSHOT_BYTES = 32 * 1024,
};

struct range {
    uint64_t address;
    size_t size;
};

/* One serves any number of processes, one after the other. */
struct remote {
    /* Copies the ranges to `out`, end to end, as far as it can. Returns the bytes, or -errno. */
    ssize_t (*copy)(const struct remote *remote, const struct range *ranges, size_t count,
                    void *out);
    pid_t pid;
    bool refused; /* a read has failed for lack of permission; for the caller to reset */
    struct range held[SNAPSHOT_RANGES];
    unsigned char snapshot[SNAPSHOT_BYTES];
};

/* The `copy` for a live process. */
ssize_t remote_copy_process(const struct remote *remote, const struct range *ranges, size_t count,
                            void *out);

bool remote_read(struct remote *remote, uint64_t address, void *out, size_t size);

/* The word at an offset, which may be negative, from an address; 0 if either leads nowhere. */
uint64_t remote_word(struct remote *remote, uint64_t address, int64_t offset);

/* Copies the ranges as nearly at once as can be. Reads within them then get those bytes. */
void remote_take_snapshot(struct remote *remote, const struct range ranges[SNAPSHOT_RANGES]);
void remote_drop_snapshot(struct remote *remote);

/* Fields of a struct that has been copied. An absent one, whose offset is negative, is 0. */
static inline uint64_t word_at(const unsigned char *copy, int32_t offset)
{
    uint64_t word = 0;

    if (offset >= 0)
        memcpy(&word, copy + offset, sizeof(word));
    return word;
}

static inline int32_t int_at(const unsigned char *copy, int32_t offset)
{
    int32_t number = 0;

    if (offset >= 0)
        memcpy(&number, copy + offset, sizeof(number));
    return number;
}

#endif
