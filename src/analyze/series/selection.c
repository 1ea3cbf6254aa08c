#include "analyze/series/selection.h"

#include <string.h>
#include <strings.h>

enum {
    MOST_LISTED_BYTES = 900 /* of labels, in one message */
};

bool metric_is_utilization(enum metric metric)
{
    return metric == METRIC_GPU_UTILIZATION || metric == METRIC_HOST_CPU_BUSY;
}

static bool is_raw_label(const char *name, const char *label)
{
    size_t length = strlen(label);

    return strncasecmp(name, label, length) == 0 && strcasecmp(name + length, "Utilization") == 0;
}

/* The label of the raw values names the series too: Gpu1Utilization, or GpuUtilization for all. */
static bool answers_to(const struct catalogue_entry *entry, const char *name)
{
    enum metric metric = entry->series->about.metric;

    return catalogue_matches(entry, name) ||
           (metric_is_utilization(metric) &&
            (is_raw_label(name, entry->label) || is_raw_label(name, metric_info(metric)->label)));
}

bool selection_has(const struct selection *selection, const struct catalogue_entry *entry)
{
    bool is_code = entry->series->about.unit == UNIT_CODE;

    for (size_t i = 0; i < selection->name_count; i++)
        if (answers_to(entry, selection->names[i]))
            return !is_code || selection->allows_codes;
    return selection->name_count == 0 && !is_code;
}

static bool is_in_table(const char *name)
{
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (strcasecmp(name, metric_info(metric)->name) == 0 ||
            strcasecmp(name, metric_info(metric)->label) == 0)
            return true;
    return strcasecmp(name, "GpuUtilization") == 0 || strcasecmp(name, "CpuUtilization") == 0;
}

int selection_check_name(const struct selection *selection, const struct catalogue *catalogue,
                         const char *name, struct error *err)
{
    struct buffer labels = {0};

    ARRAY_EACH(entry, &catalogue->entries) {
        if (!answers_to(entry, name))
            continue;
        if (entry->series->about.unit == UNIT_CODE && !selection->allows_codes)
            return error_set(err, -EINVAL, "%s holds codes, which have no statistics: add --raw",
                             name);
        return 0;
    }
    if (is_in_table(name))
        return error_set(err, -ENOENT, "the input has no series %s", name);
    for (size_t i = 0; i < catalogue->entries.count && labels.size < MOST_LISTED_BYTES; i++)
        buffer_printf(&labels, "%s%s", i ? ", " : "", catalogue->entries.items[i].label);
    error_describe(err, "no series is called '%s'; the input has %s", name,
                   labels.size ? buffer_text(&labels) : "none");
    buffer_free(&labels);
    return -EINVAL;
}

enum hold selection_hold(const struct selection *selection, const struct series *series)
{
    if (series->flags & SERIES_UNTIMED)
        return HOLD_NONE;
    /* A counter's rate belongs to the step between its two readings, and to no other. */
    return series->kind == METRIC_GAUGE && selection->holds_backward ? HOLD_BACKWARD : HOLD_FORWARD;
}
