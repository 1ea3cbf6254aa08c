/* The two halves of pruning. Each appends rows, and notes the row of each task that it shows. */
#ifndef RUNCHART_TRANSFORM_PRUNE_PARTS_H
#define RUNCHART_TRANSFORM_PRUNE_PARTS_H

#include "transform/prune/prune.h"

/* In `row_of`, beside the indexes of rows. */
#define ROW_NOT_OFFERED NO_ID
#define ROW_NONE (NO_ID - 1)

struct pruning {
    const struct run *run;
    const struct prune_options *options;
    uint32_t *row_of; /* by task id */
    struct rows *rows;
};

/* Zero or -ENOMEM. */
int prune_tree(const struct pruning *pruning);
int prune_tracks(const struct pruning *pruning);

#endif
