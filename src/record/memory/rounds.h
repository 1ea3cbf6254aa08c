/* Decides when the PSS of the tree's processes is read, and takes in the readings. */
#ifndef RUNCHART_RECORD_MEMORY_ROUNDS_H
#define RUNCHART_RECORD_MEMORY_ROUNDS_H

#include "record/memory/pss_reader.h"
#include "record/memory/samples.h"
#include "record/os/budget.h"

struct rounds {
    struct tree *tree;
    struct pss_reader reader;
    struct budget routine, reserve;
    bool uses_reserve;                   /* the latest round does */
    struct memory_correction correction; /* likewise */
    int64_t due_ns;                      /* when the readings are stale even if nothing happened */
    bool changed;                        /* since the latest round began */
    bool spoiled;                        /* the latest round's readings are not of one moment */
    bool refused;                        /* the kernel has no PSS to give */
};

void rounds_init(struct rounds *rounds, struct tree *tree, int64_t now_ns);
void rounds_free(struct rounds *rounds);

/* Begins a round after a sample, if one is called for and can be afforded. */
void rounds_consider(struct rounds *rounds, const struct memory_sample *sample);

/* True, once, when a round had ended by that time. Never waits. */
bool rounds_collect(struct rounds *rounds, int64_t by_ns);

/* Gives the footprints the collected readings. False, changing nothing, if they do not add up. */
bool rounds_apply(struct rounds *rounds, int64_t tree_bytes);

#endif
