/* What the files behind memory.h call of each other. */
#ifndef RUNCHART_RECORD_MEMORY_INTERNAL_H
#define RUNCHART_RECORD_MEMORY_INTERNAL_H

#include "record/memory/memory.h"

/* As memory_read, with a `stat` of its own. Releases a process that is gone. */
void memory_read_again(struct memory *memory, struct process *process, int64_t clock_ns);

/* The program's memory is gone. Its base stays, since its last high-water mark may yet be told. */
void memory_drop_footprint(struct memory *memory, const struct process *process);

struct memory_sums {
    struct memory_sample sample;
    int64_t rss_bytes;
    int64_t held_bytes; /* anonymous: what each had at the last sample and now, so also between */
};

/* The tree as the footprints have it now. */
struct memory_level memory_sum_level(const struct memory *memory);

/* The same as the next sample, for the caller to add. A spike since the last is added before it. */
struct memory_sums memory_sum_up(struct memory *memory, int64_t time_ns, bool is_tick);

/* What a process had at the last sample and has now, and what it had at its high-water mark. */
int64_t memory_held_share(const struct footprint *footprint);
int64_t memory_share_at_high_water(const struct footprint *footprint);

/*
 * Adds the tree as it was when one process was at its high-water mark, and the others held
 * `others_bytes`. `is_anonymous` says that the mark is known not to consist of mapped pages.
 */
void memory_add_spike(struct memory *memory, struct process *process,
                      const struct footprint *footprint, int64_t others_bytes, int64_t time_ns,
                      bool is_anonymous);

#endif
