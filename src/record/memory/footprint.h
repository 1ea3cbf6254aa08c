/*
 * One process's part of the tree's memory: its last reading of PSS, carried forward by what is
 * cheap to read. Its resident sizes show what it allocates. Its page faults bound what they hide,
 * since a page that it copies or holds only for a moment costs a fault too.
 */
#ifndef RUNCHART_RECORD_MEMORY_FOOTPRINT_H
#define RUNCHART_RECORD_MEMORY_FOOTPRINT_H

#include "base/units.h"
#include "record/memory/repeats.h"
#include "record/os/procfs.h"
#include "record/tree/tree.h"

/* What is too small to take an extra sample for, or to upset the shares of the others. */
#define SMALL_BYTES (8 * MIB)

/* What a compiler has just in its own code. */
#define FEW_MAPPED_BYTES (32 * MIB)

enum page_kind {
    PAGES_ANONYMOUS,
    PAGES_MAPPED, /* files, and shared memory of every sort */
    PAGE_KINDS
};

/* Of the program that it runs now. */
struct footprint {
    uint64_t generation; /* 0 until it is first read; changes with its program */
    int64_t anonymous_bytes, file_bytes, high_water_bytes; /* as last read */
    struct proc_rollup base; /* its last PSS reading, from which changes are carried */
    int64_t counted_bytes;   /* its share of anonymous memory at the last sample */
    bool shares_anonymous;   /* with a parent or child, since a fork */
    bool has_forked;         /* since the last sample */
    bool outlived_fork;      /* likewise: a child that shared its pages is gone again */

    int64_t orphaned_bytes; /* from a parent that is gone: its own, or its siblings' too */
    int64_t copyable_bytes; /* at most this much was shared through a fork, since its base */
    /* Faults that added nothing to its size, as bytes of pages that they may have copied. */
    int64_t copied_bytes;             /* since its base */
    int64_t copied_since_round_bytes; /* since the latest round began */
    int64_t copied_since_sample_bytes;

    struct repeats repeats;
    int64_t repeats_read_bytes; /* its `file_bytes` when those were read */

    bool spiked;              /* the high-water mark is new, and no sample saw it */
    int64_t spike_file_bytes; /* how much of the mark is taken to have been mapped files */
};

/* Of its whole life. */
struct process_memory {
    struct footprint footprint;
    bool was_read;
    int64_t clock_ns;              /* its CPU clock at the last reading */
    int64_t faults, reaped_faults; /* likewise */
    int64_t unseen_faults;         /* of the children that it reaped, less what was seen of them */
    int64_t credited_faults;       /* what has been taken off its parent's unseen_faults */
};

/* What the readings of all processes showed since the last sample. */
struct memory_changes {
    int64_t grown_bytes, dropped_bytes; /* of resident sizes; copies count as growth */
    int64_t passing_bytes; /* at most this much came and went in processes that live on */
    int64_t ended_bytes;   /* and this much in programs that have ended */
    bool ended_may_be_workers;
    int64_t touched_bytes; /* pages that came in which may be shared, or may have been */
};

/* NULL if memory ran out. */
struct process_memory *process_memory_ensure(struct process *process);

/* NULL for a NULL process, or one that has not been read. */
struct process_memory *process_memory_of(const struct process *process);
struct footprint *footprint_of(const struct process *process);

/* Before its first PSS reading, what a process has from its parent counts as the parent's. */
struct footprint footprint_first(const struct tree *tree, const struct process *process,
                                 int64_t anonymous_bytes);

/* Takes in new sizes, and the bytes of one page for each fault since the last ones. */
void footprint_update(struct footprint *footprint, const struct proc_status *status,
                      int64_t faulted_bytes, struct memory_changes *changes);

/* Takes in a PSS reading from the latest round. */
void footprint_rebase(struct footprint *footprint, const struct proc_rollup *rollup);

/* Whether a high-water mark is higher than the last by more than the kernel's counters wander. */
bool footprint_high_water_is_new(const struct footprint *footprint, int64_t high_water_bytes);

/* Its share of anonymous memory at a size: pages that are new since its base are its own. */
int64_t footprint_anonymous_share(const struct footprint *footprint, int64_t anonymous_bytes);

/* What it adds to the tree's memory for certain, and at most how much more. */
int64_t footprint_certain(const struct footprint *footprint, enum page_kind kind);
int64_t footprint_possible(const struct footprint *footprint, enum page_kind kind);

/* Its share of mapped pages, if those that are new since its base are its own or its repeats. */
int64_t footprint_mapped_share(const struct footprint *footprint);

/*
 * Pages that it shared stay when it ends. Hands what it can of its share to a relative, and adds to
 * `left` what else may stay.
 */
void footprint_hand_over(const struct process *process, int64_t left[PAGE_KINDS]);

#endif
