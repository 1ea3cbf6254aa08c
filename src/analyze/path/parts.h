/* The path's segments added up, with like steps together. */
#ifndef RUNCHART_ANALYZE_PATH_PARTS_H
#define RUNCHART_ANALYZE_PATH_PARTS_H

#include "analyze/path/path.h"

struct path_part {
    uint64_t key;
    int64_t duration_ns;
    int64_t start_ns, end_ns; /* of its first segment and its last */
    int64_t step_count;
    struct top_tasks tasks;         /* the steps' leaders, by their time in it */
    enum cause cause;               /* of most of it */
    const struct thread_wait *wait; /* one for the object that took most of it; or NULL */
    int64_t wait_ns;                /* the time of that object */
    int64_t object_count;
};

typedef ARRAY(struct path_part) path_part_array;

/* Says which part a segment belongs to. False leaves it out. */
typedef bool path_key(const struct path_segment *segment, const void *context, uint64_t *key);

/* The parts, largest first. Zero or -ENOMEM; the caller frees the array in either case. */
int path_add_up(const struct path *path, const struct steps *steps, path_key *key_of,
                const void *context, path_part_array *out);

/* The key of the part that path_waited_for puts a segment in. */
uint64_t path_waited_for_key(const struct path *path, const struct steps *steps,
                             const struct path_segment *segment);

/* The TOP_COUNT largest parts by like step, with each thing that they waited for apart. */
int path_waited_for(const struct path *path, const struct steps *steps, path_part_array *out);

#endif
