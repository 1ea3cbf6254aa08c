/* Which of a moment's rows are listed, and in what order. */
#ifndef RUNCHART_REPORT_LIVE_LISTING_H
#define RUNCHART_REPORT_LIVE_LISTING_H

#include "analyze/moment/moment.h"
#include "base/buffer.h"

/* All but the first give a flat list, with the largest first. */
enum order {
    ORDER_TREE,
    ORDER_CPU,
    ORDER_MEMORY,
    ORDER_GPU,
    ORDER_WAIT,
    ORDER_COUNT,
};

struct entry {
    const struct row *row;
    size_t depth;
    bool is_folded;
    double size; /* by which it is sorted */
};

/* A zeroed one lists the whole tree. */
struct listing {
    enum order order;
    struct buffer search; /* in a tree, the matches are listed with their ancestors */
    struct map folded;    /* has the tasks whose descendants are hidden */
    ARRAY(struct entry) entries;
};

/* Replaces the entries. False if memory ran out. */
bool listing_fill(struct listing *listing, const struct moment *moment);

/* The task's entry, or else that of its nearest ancestor that has one; or NULL. */
const struct entry *listing_find(const struct listing *listing, const struct moment *moment,
                                 uint32_t task);
void listing_free(struct listing *listing);

#endif
