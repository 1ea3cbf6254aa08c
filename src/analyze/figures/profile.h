/* Stack samples added up: by function, and as the call tree that a flame graph draws. */
#ifndef RUNCHART_ANALYZE_FIGURES_PROFILE_H
#define RUNCHART_ANALYZE_FIGURES_PROFILE_H

#include "model/run.h"

/* Which samples count. Start from profile_whole or profile_between. */
struct profile_filter {
    uint32_t event;
    int64_t from_ns, to_ns; /* both included */
    bool takes_untimed;     /* whether a sample without a time counts */
    uint32_t task;          /* only this task's samples, or NO_ID for all */
    bool with_descendants;  /* and those of the tasks under it */
};

/* The first event's samples in the run's span, and those that have no time. */
struct profile_filter profile_whole(const struct run *run);

/* The first event's samples that are known to lie in a stretch. */
struct profile_filter profile_between(int64_t from_ns, int64_t to_ns);

/* Whether the sample is of the filter's event and time, whatever its task. */
bool profile_takes(const struct profile_filter *filter, const struct stack_sample *sample);

/* Whether the first event's weights are in "nanoseconds", say, or "bytes". */
bool profile_has_unit(const struct run *run, const char *unit);

/* `count` is in samples and `weight` in the event's unit. Shares are shares of weight. */
struct profile_amount {
    int64_t count, weight;
};

struct call_node {
    const char *name;    /* the function's; a program's node has the program's */
    const char *module;  /* or NULL */
    const char *program; /* NULL unless the tree is by program and the samples name one */
    uint32_t frame;      /* NO_ID for a program's node */
    uint32_t parent;     /* an index into the nodes, or NO_ID */
    uint32_t end;        /* the index that follows its last descendant */
    uint32_t depth;      /* 0 for a root */
    int64_t offset;      /* the weight that lies to its left in a flame graph */
    struct profile_amount self, inclusive;
};

/* Each node is followed by its descendants, and siblings are in the order of their names. */
struct call_tree {
    ARRAY(struct call_node) nodes;
    struct profile_amount total;
    uint32_t levels;      /* the greatest depth, plus one */
    size_t program_count; /* of nodes that stand for a program */
};

/* `by_program` puts each program's stacks under a root of its name. Zero or -ENOMEM. */
int call_tree_build(const struct run *run, struct profile_filter filter, bool by_program,
                    struct call_tree *out);
void call_tree_free(struct call_tree *tree);

struct profile_function {
    const char *name;
    const char *module;   /* or NULL */
    const char *program;  /* the one in which it has the most inclusive weight, or NULL */
    size_t program_count; /* how many it was seen in */
    uint32_t frame;
    struct profile_amount self, inclusive; /* a recursive call counts once */
    int64_t calls;                         /* from an event named "calls", or UNKNOWN */
};

struct profile {
    ARRAY(struct profile_function) functions; /* by self weight, then inclusive, largest first */
    struct profile_amount total;
};

/* Every function on a stack that counts. Texts are the run's. Zero or -ENOMEM. */
int profile_functions(const struct run *run, struct profile_filter filter, struct profile *out);
void profile_free(struct profile *profile);

/* UNKNOWN in a profile that was not made by sampling, and so has only weights. */
static inline int64_t profile_count(struct profile_amount part, struct profile_amount total)
{
    return total.count == 0 && total.weight > 0 ? UNKNOWN : part.count;
}

/* From 0 to 100; NaN if the total is nothing. */
static inline double profile_percent(struct profile_amount part, struct profile_amount total)
{
    return total.weight > 0 ? 100.0 * (double)part.weight / (double)total.weight : NAN;
}

#endif
