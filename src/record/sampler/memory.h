/*
 * The tree's memory, with shared pages counted once and with the peaks that fall between samples.
 * docs/figures.md explains the method and its limits.
 */
#ifndef RUNCHART_RECORD_MEMORY_H
#define RUNCHART_RECORD_MEMORY_H

#include "record/sampler/pss_reader.h"
#include "record/tree/tree.h"

/* One process's part. */
struct footprint {
    uint64_t generation; /* 0 until it is first read; changes with its program */
    int64_t anonymous_bytes, file_bytes, high_water_bytes; /* as last read */
    struct proc_rollup base; /* its last PSS reading, from which changes are carried */
    int64_t counted_bytes;   /* its share of anonymous memory at the last sample */
    bool spiked;             /* the high-water mark is new, and no sample saw it */
    bool shares_anonymous;   /* with a parent or child, since a fork */
};

/* CPU time that may be spent: it accrues at a fixed share of the time that passes. */
struct budget {
    int64_t balance_ns, updated_ns;
};

struct memory {
    struct tree *tree;
    uint32_t series, rss_series;
    int64_t anonymous_bytes; /* of the last sample, less the processes that have ended since */
    int64_t file_pss_bytes;  /* likewise */
    int64_t sampled_peak_bytes;
    int64_t written_ns, written_bytes; /* the series' last point */
    uint64_t generations;
    struct pss_reader reader;
    struct budget pss_budget, extra_budget;
    int64_t pss_due_ns; /* when the readings are stale even if nothing has happened */
    bool changed;       /* since the last round of PSS readings began */
    bool round_spoiled;
    bool pss_refused;
};

void memory_init(struct memory *memory, struct tree *tree);
void memory_free(struct memory *memory);

/* Reads the sizes of one process, which must have a `sampled`. */
void memory_read(struct memory *memory, struct process *process);

/* The process has no memory left, though its end may not have been reported yet. */
void memory_release(struct memory *memory, const struct process *process);

/* At each tick, after the reads: sums up, and writes the tree's series. */
void memory_sample(struct memory *memory, int64_t now_ns);

/* For tree_note_peak: counts a high-water mark that would otherwise vanish with the program. */
void memory_note_peak(struct memory *memory, struct process *process, int64_t peak_rss_bytes,
                      int64_t file_rss_bytes);
void memory_follow(struct memory *memory, enum process_event event, struct process *process);

/* The process's share of memory, and its resident size. UNKNOWN if it was never read. */
int64_t footprint_bytes(const struct footprint *footprint);
int64_t footprint_rss_bytes(const struct footprint *footprint);

#endif
