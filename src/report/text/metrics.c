#include "report/text/metrics.h"

#include <string.h>

#include "analyze/series/curve.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

struct metrics_series {
    const char *label, *unit;
    bool is_utilization; /* its values are labelled LABELUtilization */
    const point_array *points;
    enum hold hold;
};

void metrics_begin(struct metrics_printer *printer)
{
    printer->json = (struct json_writer){.out = printer->out, .indent_depth = 1};
    printer->table = (struct table){
        {"Series", "average", "min", "P5", "P25", "P50", "P75", "P95", "max", "readings"}};
    if (printer->as_json)
        json_begin_array(&printer->json, NULL);
}

/* Fuchsia's dashboards refuse a unit that they do not know. */
static const char *fuchsia_unit(const char *unit)
{
    static const char *const accepted[] = {"nanoseconds", "bytes", "bytes/second", "percent", "W"};

    for (size_t i = 0; i < COUNT_OF(accepted); i++)
        if (strcmp(unit, accepted[i]) == 0)
            return unit;
    return "count";
}

static int begin_result(struct metrics_printer *printer, const struct metrics_series *series,
                        const char *suffix)
{
    struct json_writer *json = &printer->json;
    struct buffer label = {0};

    buffer_printf(&label, "%s%s", series->label, suffix);
    json_begin_object(json, NULL);
    json_string(json, "label", buffer_text(&label));
    if (printer->suite)
        json_string(json, "test_suite", printer->suite);
    json_string(json, "unit", printer->suite ? fuchsia_unit(series->unit) : series->unit);
    json_begin_array(json, "values");
    int rc = label.failed ? -ENOMEM : 0;
    buffer_free(&label);
    return rc;
}

static void end_result(struct metrics_printer *printer)
{
    json_end_array(&printer->json);
    json_end_object(&printer->json);
}

static void print_raw_line(FILE *out, const struct metrics_series *series, const char *suffix,
                           struct point point)
{
    fprintf(out, "%s%s\t", series->label, suffix);
    if (series->hold != HOLD_NONE)
        fprintf(out, "%.15g", clock_seconds(point.time_ns));
    fprintf(out, "\t%.15g\t%s\n", point.value, series->unit);
}

static int print_raw(struct metrics_printer *printer, const struct metrics_series *series)
{
    const char *suffix = series->is_utilization ? "Utilization" : "";
    bool has_begun = false;
    int rc = 0;

    ARRAY_EACH(point, series->points) {
        if (!isfinite(point->value))
            continue;
        if (!has_begun && printer->as_json)
            rc = begin_result(printer, series, suffix);
        else if (!has_begun && printer->printed_count == 0)
            fputs("label\ttime_s\tvalue\tunit\n", printer->out);
        has_begun = true;
        if (printer->as_json)
            json_double(&printer->json, NULL, point->value);
        else
            print_raw_line(printer->out, series, suffix, *point);
    }
    if (has_begun && printer->as_json)
        end_result(printer);
    printer->printed_count += has_begun;
    return rc;
}

static void add_row(struct table *table, const struct metrics_series *series,
                    const struct distribution *distribution)
{
    static const enum statistic order[] = {STATISTIC_AVERAGE, STATISTIC_MIN, STATISTIC_P5,
                                           STATISTIC_P25,     STATISTIC_P50, STATISTIC_P75,
                                           STATISTIC_P95,     STATISTIC_MAX};
    static const char *const prefixes[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    bool is_bytes = text_starts_with(series->unit, "bytes");
    double divisor = 1;
    size_t prefix = 0;

    for (; is_bytes && distribution->values[STATISTIC_MAX] / divisor >= 10240 &&
           prefix + 1 < COUNT_OF(prefixes);
         prefix++)
        divisor *= 1024;
    if (is_bytes)
        table_cellf(table, "%s (%s%s)", series->label, prefixes[prefix],
                    strchr(series->unit, '/') ? "/s" : "");
    else
        table_cellf(table, *series->unit ? "%s (%s)" : "%s%s", series->label, series->unit);
    for (size_t i = 0; i < COUNT_OF(order); i++)
        table_cell(table, units_number(distribution->values[order[i]] / divisor).text);
    table_cell(table, units_count((int64_t)distribution->count).text);
}

static int print_series(struct metrics_printer *printer, const struct metrics_series *series)
{
    struct distribution distribution;

    if (printer->raw)
        return print_raw(printer, series);
    int rc = distribution_of(series->points, series->hold, &distribution);
    if (rc < 0 || distribution.count == 0)
        return rc;
    printer->printed_count++;
    printer->unweighted_count += !distribution.is_weighted;
    if (!printer->as_json) {
        add_row(&printer->table, series, &distribution);
        return 0;
    }
    for (enum statistic statistic = 0; rc == 0 && statistic < STATISTIC_COUNT; statistic++) {
        rc = begin_result(printer, series, statistic_name(statistic));
        json_double(&printer->json, NULL, distribution.values[statistic]);
        end_result(printer);
    }
    return rc;
}

int metrics_print(struct metrics_printer *printer, const struct run *run,
                  const struct catalogue *catalogue, const struct selection *selection)
{
    struct curve curve = {0};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < catalogue->entries.count; i++) {
        const struct catalogue_entry *entry = &catalogue->entries.items[i];
        const struct series *about = &entry->series->about;
        struct metrics_series series = {entry->label, catalogue_unit(about),
                                        metric_is_utilization(about->metric), &curve.points,
                                        selection_hold(selection, about)};

        if (!selection_has(selection, entry))
            continue;
        rc = curve_from_series(run, entry->series, &curve);
        rc = rc < 0 ? rc : print_series(printer, &series);
    }
    curve_free(&curve);
    return rc;
}

static int unpack_named(const struct run *run, const char *name, point_array *out)
{
    ARRAY_EACH(series, &run->series)
        if (series->about.metric == METRIC_CUSTOM && strcmp(series->about.name, name) == 0)
            return readings_unpack(&series->readings, out);
    return 0;
}

int metrics_print_fuchsia_2025(struct metrics_printer *printer, const struct run *run,
                               const char *values_name, const char *times_name, size_t *count)
{
    point_array values = {0}, times = {0};
    int rc = unpack_named(run, values_name, &values);

    if (rc == 0)
        rc = unpack_named(run, times_name, &times);
    *count = values.count = MIN(values.count, times.count);
    for (size_t i = 0; i < values.count; i++)
        values.items[i].time_ns = known_from_double(times.items[i].value);
    if (rc == 0)
        rc = print_series(printer,
                          &(struct metrics_series){"Gpu", "percent", true, &values, HOLD_FORWARD});
    ARRAY_FREE(&values);
    ARRAY_FREE(&times);
    return rc;
}

int metrics_end(struct metrics_printer *printer)
{
    struct buffer text = {0};

    if (printer->as_json)
        json_end_array(&printer->json);
    /* Every column was asked for, so the lines are as long as they need to be. */
    table_append_text(&text, &printer->table, table_width(&printer->table), printer->colour);
    fputs(buffer_text(&text), printer->out);
    int rc = text.failed ? -ENOMEM : 0;
    buffer_free(&text);
    table_free(&printer->table);
    return rc;
}
