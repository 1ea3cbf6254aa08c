#include "model/metric.h"

#include <string.h>

#include "base/array.h"

#define METRIC_ROW(constant, name, label, title, unit, kind, help) \
    {name, label, title, UNIT_##unit, METRIC_##kind, help},
static const struct metric_info metrics[] = {METRIC_TABLE(METRIC_ROW)};

static const char *const unit_names[] = {
    [UNIT_NONE] = "",         [UNIT_COUNT] = "count",     [UNIT_NANOSECONDS] = "nanoseconds",
    [UNIT_BYTES] = "bytes",   [UNIT_PERCENT] = "percent", [UNIT_CORES] = "cores",
    [UNIT_WATTS] = "W",       [UNIT_JOULES] = "J",        [UNIT_CELSIUS] = "celsius",
    [UNIT_MEGAHERTZ] = "MHz", [UNIT_CODE] = "code",
};

const struct metric_info *metric_info(enum metric metric)
{
    return &metrics[metric];
}

bool metric_find(const char *name, enum metric *metric)
{
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        if (*metrics[i].name == *name && strcmp(metrics[i].name, name) == 0) {
            *metric = (enum metric)i;
            return true;
        }
    }
    return false;
}

const char *unit_name(enum unit unit)
{
    return unit_names[unit];
}

enum unit unit_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(unit_names); i++)
        if (*unit_names[i] == *name && strcmp(unit_names[i], name) == 0)
            return (enum unit)i;
    return UNIT_NONE;
}
