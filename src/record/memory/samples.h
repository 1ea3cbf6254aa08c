/*
 * Writes the samples of the tree's memory, and keeps its peak and the peak's bounds. A sample that
 * is in doubt is held back for a moment, so that the next round of PSS readings can correct it.
 */
#ifndef RUNCHART_RECORD_MEMORY_SAMPLES_H
#define RUNCHART_RECORD_MEMORY_SAMPLES_H

#include "record/memory/footprint.h"

/* Of each kind of page, the tree holds `certain` and at most `possible` more. */
struct memory_level {
    int64_t certain[PAGE_KINDS], possible[PAGE_KINDS];
    int64_t likely[PAGE_KINDS]; /* the part of `possible` that is counted */
};

struct memory_sample {
    int64_t time_ns;
    struct memory_level level;
    struct memory_changes changes;
    bool is_spike; /* reconstructed: it lay between two samples */
    bool is_tick;
};

/* What a round showed of the pages that were in doubt when it began. */
struct memory_correction {
    int64_t began_ns;
    int64_t doubted[PAGE_KINDS];
    int64_t found[PAGE_KINDS];
    int64_t unread[PAGE_KINDS];    /* still in doubt, since their process could not be read */
    int64_t remaining[PAGE_KINDS]; /* those, and what has come into doubt since it began */
};

struct memory_margin {
    uint32_t series; /* NO_ID until it is first more than 0 */
    int64_t bytes;
};

struct memory_samples {
    struct tree *tree;
    uint32_t series;
    struct memory_margin below, above;
    ARRAY(struct memory_sample) held;
    int64_t latest_ns, latest_bytes; /* of the last sample, held or not */
    int64_t written_bytes, written_most_bytes;
    int64_t most_since_tick_bytes;
    struct memory_changes last_tick;
    int64_t sampled_peak_bytes;
};

static inline int64_t memory_sum(const int64_t bytes[PAGE_KINDS])
{
    return bytes[PAGES_ANONYMOUS] + bytes[PAGES_MAPPED];
}

static inline int64_t memory_level_bytes(const struct memory_level *level)
{
    return memory_sum(level->certain) + memory_sum(level->likely);
}

void memory_samples_init(struct memory_samples *samples, struct tree *tree);
void memory_samples_free(struct memory_samples *samples);

void memory_samples_add(struct memory_samples *samples, const struct memory_sample *sample);
void memory_samples_correct(struct memory_samples *samples, const struct memory_correction *round);

/* Writes those that are held from before a time as they stand. */
void memory_samples_write_until(struct memory_samples *samples, int64_t time_ns);

#endif
