/*
 * The tree's memory, with shared pages counted once and with the peaks that fall between samples.
 * docs/figures.md explains the method and its limits.
 */
#ifndef RUNCHART_RECORD_MEMORY_MEMORY_H
#define RUNCHART_RECORD_MEMORY_MEMORY_H

#include "record/memory/rounds.h"
#include "record/memory/unseen.h"

/* Hears of a process's share when that changes other than by memory_read. */
typedef void memory_share_hook(struct tree *tree, struct process *process, int64_t time_ns,
                               int64_t bytes);

/* Only the files of this folder use the members. */
struct memory {
    struct tree *tree;
    memory_share_hook *on_share;
    uint32_t rss_series;
    uint64_t generations;
    struct rounds rounds;
    struct memory_samples samples;
    struct memory_changes changes;
    struct unseen unseen;
    struct budget extra_budget; /* for samples between the ticks */
    struct budget repeats_budget;

    struct memory_level level;      /* at the last sample */
    int64_t anonymous_bytes;        /* its sum of shares, less those that have ended since */
    int64_t left_bytes[PAGE_KINDS]; /* what those that ended since the last round may have left */
    double copy_ratio;              /* how many of the faults in doubt were last found to copy */
};

void memory_init(struct memory *memory, struct tree *tree, memory_share_hook *on_share,
                 int64_t now_ns);
void memory_free(struct memory *memory);

/* Reads the sizes of one process. `stat` and `clock_ns`, its CPU clock, have just been read. */
void memory_read(struct memory *memory, struct process *process, const struct proc_stat *stat,
                 int64_t clock_ns);

/* The process has no memory left, though its end may not have been reported yet. */
void memory_release(struct memory *memory, struct process *process);

/* At each tick, after the reads: sums up, and writes the tree's series. */
void memory_tick(struct memory *memory, int64_t now_ns);

/* Writes the samples that are held back. The last tick of a run does so itself. */
void memory_flush(struct memory *memory);

/* A phase began or ended a moment ago. Takes a sample, so that each phase has its own. */
void memory_note_phase(struct memory *memory, int64_t time_ns);

/* For tree_note_peak: counts a high-water mark that would otherwise vanish with the program. */
void memory_note_peak(struct memory *memory, struct process *process, int64_t peak_rss_bytes,
                      int64_t file_rss_bytes);
void memory_follow(struct memory *memory, enum process_event event, struct process *process);

/* The process's share of memory, and its resident size. UNKNOWN if it was never read. */
int64_t memory_share_bytes(const struct process *process);
int64_t memory_rss_bytes(const struct process *process);

#endif
