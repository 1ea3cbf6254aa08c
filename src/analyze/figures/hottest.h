/* A profile's hottest functions, and who calls them. */
#ifndef RUNCHART_ANALYZE_FIGURES_HOTTEST_H
#define RUNCHART_ANALYZE_FIGURES_HOTTEST_H

#include "analyze/figures/profile.h"
#include "base/buffer.h"

enum {
    HOTTEST_FUNCTIONS = 10,
    HOTTEST_CALLERS = 3,
    HOTTEST_OUTSIDE = 4,
};

struct hot_caller {
    uint32_t frame;
    int64_t weight; /* of the function's own, under this caller */
};

struct hot_function {
    const struct profile_function *function;
    struct hot_caller callers[HOTTEST_CALLERS]; /* largest first; a call of itself is looked past */
    size_t caller_count;
};

struct hottest {
    struct hot_function functions[HOTTEST_FUNCTIONS];
    size_t count;
    const struct profile_function *outside[HOTTEST_OUTSIDE]; /* what is no function, by weight */
    size_t outside_count;
};

/* `profile` is that of profile_whole, and must outlive the result. Zero or -ENOMEM. */
int hottest_find(const struct run *run, const struct profile *profile, struct hottest *out);

/* False for the names under which profilers put time outside any function, such as "(idle)". */
bool hottest_is_function(const char *name);

/* Appends the function's name, and where that says little, as "<lambda>" does, its file's too. */
void hottest_append_name(struct buffer *out, const char *function, const char *module);

#endif
