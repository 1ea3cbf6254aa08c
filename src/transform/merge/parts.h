/* What the files of the merge share. */
#ifndef RUNCHART_TRANSFORM_MERGE_PARTS_H
#define RUNCHART_TRANSFORM_MERGE_PARTS_H

#include "transform/merge/merge.h"

/* An input, placed on the joined timeline. */
struct merge_part {
    const char *name;
    const struct run *run;
    size_t position;  /* among the inputs */
    int64_t rank;     /* of its first tree, or UNKNOWN */
    int64_t shift_ns; /* added to its times */
    uint32_t tree;    /* the joined run's track for what has no other */
    uint32_t *tracks; /* the joined run's id for each of its tracks */
};

/* One recorded command of the joined run. */
struct merge_tree {
    const struct merge_part *part;
    uint32_t source;        /* its track in the part, or NO_ID if the part has none */
    struct outcome outcome; /* with the joined run's times and track */
};

struct merger {
    struct run_writer *out;
    ARRAY(struct merge_part) parts;
    ARRAY(struct merge_tree) trees;
    bool incomplete;
    bool failed; /* memory ran out */

    struct pool keys;
    struct map shared_tracks;   /* by what identifies the device */
    struct map hosts_by_name;   /* how many machines have the name */
    struct map hosts_by_kernel; /* the first name seen with a boot id */
};

/* Hosts, disks and GPUs belong to no one rank. */
static inline bool merge_is_shared(enum track_kind kind)
{
    return kind == TRACK_HOST || kind == TRACK_DISK || kind == TRACK_GPU;
}

static inline int64_t merge_time(const struct merge_part *part, int64_t time_ns)
{
    return known(time_ns) ? known_sum(time_ns, part->shift_ns) : UNKNOWN;
}

/* The map's value for the bytes in `key`, which it frees. NULL, and `failed`, without memory. */
uint64_t *merge_slot(struct merger *merger, struct map *map, struct buffer *key, uint64_t initial);

/* Copies all of a part but its series, and fills its `tree` and `tracks`. */
void merge_copy_part(struct merger *merger, struct merge_part *part);

/* Copies the series of all parts. */
void merge_copy_series(struct merger *merger);

/* Writes the outcome and facts of the whole, and says what is missing from it. */
void merge_write_totals(struct merger *merger, int64_t wall_clock_ns);

/* Whether a warning is about ranks that an earlier merge lacked, and this one may have. */
bool merge_is_stale_warning(const char *sentence);

#endif
