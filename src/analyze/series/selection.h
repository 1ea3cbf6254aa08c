/* Which of a run's series `runchart metrics` shows, and how their readings are held. */
#ifndef RUNCHART_ANALYZE_SERIES_SELECTION_H
#define RUNCHART_ANALYZE_SERIES_SELECTION_H

#include "analyze/series/catalogue.h"
#include "analyze/series/distribution.h"

struct selection {
    const char *const *names; /* as the user gave them; without any, every series of numbers */
    size_t name_count;
    bool allows_codes;   /* a series of codes, which has no statistics, may be named */
    bool holds_backward; /* a gauge's reading lasts since the one before it */
};

/*
 * Zero if the name selects something. -ENOENT for a series that runchart knows and this run lacks,
 * which is an empty result, and -EINVAL for a mistake. Both have a message.
 */
int selection_check_name(const struct selection *selection, const struct catalogue *catalogue,
                         const char *name, struct error *err);

bool selection_has(const struct selection *selection, const struct catalogue_entry *entry);
enum hold selection_hold(const struct selection *selection, const struct series *series);

/* Whether the metric's raw values are labelled LABELUtilization. */
bool metric_is_utilization(enum metric metric);

#endif
