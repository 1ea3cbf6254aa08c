#include <string.h>
#include <strings.h>

#include "analyze/series/catalogue.h"
#include "analyze/series/curve.h"
#include "cli/options/input.h"
#include "report/text/metrics.h"

struct metrics_settings {
    text_list series;
    bool raw, processes, json;
    const char *hold, *suite;
    struct input_settings input;
};

#define AT(field) offsetof(struct metrics_settings, field)

static const struct cli_option options[] = {
    {"series", 0, OPTION_TEXT_LIST, AT(series), "NAME",
     "only this series, such as Gpu, Gpu1 or memory; may be repeated"},
    {"raw", 0, OPTION_FLAG, AT(raw), NULL, "print every value instead of statistics"},
    {"hold", 0, OPTION_TEXT, AT(hold), "forward|backward",
     "a reading lasts until the next (default), or since the last"},
    {"processes", 0, OPTION_FLAG, AT(processes), NULL, "include the series of single processes"},
    {"fuchsia-2025", 0, OPTION_FLAG, AT(input.import.fuchsia_2025), NULL,
     "reproduce Fuchsia's GPU metric of 2025, on its scale of 0 to 1"},
    {"json", 0, OPTION_FLAG, AT(json), NULL, "print a list of {label, unit, values}"},
    {"fuchsiaperf", 0, OPTION_TEXT, AT(suite), "SUITE",
     "print a fuchsiaperf.json file for this test suite"},
    {.type = OPTION_GROUP, .offset = AT(input), .group = input_options},
    {0},
};

extern const struct command metrics_command;

static int check_settings(const struct metrics_settings *settings)
{
    bool is_backward = settings->hold && strcmp(settings->hold, "backward") == 0;
    const struct input_settings *input = &settings->input;

    if (settings->json && settings->suite)
        return cli_usage_error(&metrics_command, "give either --json or --fuchsiaperf, not both");
    if (settings->suite && !*settings->suite)
        return cli_usage_error(&metrics_command, "--fuchsiaperf needs the name of a test suite");
    if (input->import.fuchsia_2025 && (is_backward || input->from || input->to))
        return cli_usage_error(&metrics_command,
                               "--fuchsia-2025 takes the whole trace and holds readings forward, "
                               "so it does not go with --hold backward, --from or --to");
    return STATUS_OK;
}

static bool is_utilization(enum metric metric)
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
           (is_utilization(metric) &&
            (is_raw_label(name, entry->label) || is_raw_label(name, metric_info(metric)->label)));
}

static bool is_wanted(const struct catalogue_entry *entry, const struct metrics_settings *settings)
{
    bool is_code = entry->series->about.unit == UNIT_CODE;

    ARRAY_EACH(name, &settings->series)
        if (answers_to(entry, *name))
            return !is_code || settings->raw;
    return settings->series.count == 0 && !is_code;
}

static bool is_in_table(const char *name)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if (strcasecmp(name, metric_info(metric)->name) == 0 ||
            strcasecmp(name, metric_info(metric)->label) == 0)
            return true;
    return strcasecmp(name, "GpuUtilization") == 0 || strcasecmp(name, "CpuUtilization") == 0;
}

/* A series that runchart knows and this run lacks is an empty result; any other is a mistake. */
static int check_name(const struct catalogue *catalogue, const char *name, bool raw)
{
    struct buffer labels = {0};

    ARRAY_EACH(entry, &catalogue->entries) {
        if (!answers_to(entry, name))
            continue;
        if (entry->series->about.unit == UNIT_CODE && !raw)
            return cli_fail("%s holds codes, which have no statistics: add --raw", name);
        return STATUS_OK;
    }
    if (is_in_table(name)) {
        cli_note("the input has no series %s", name);
        return STATUS_OK;
    }
    for (size_t i = 0; i < MIN(catalogue->entries.count, 60); i++)
        buffer_printf(&labels, "%s%s", i ? ", " : "", catalogue->entries.items[i].label);
    cli_fail("no series is called '%s'; the input has %s", name,
             labels.size ? buffer_text(&labels) : "none");
    buffer_free(&labels);
    return STATUS_BAD_INPUT;
}

static enum hold hold_of(const struct series *series, const struct metrics_settings *settings)
{
    if (series->flags & SERIES_UNTIMED)
        return HOLD_NONE;
    /* A counter's rate belongs to the step between its two readings, and to no other. */
    return series->kind == METRIC_GAUGE && settings->hold && strcmp(settings->hold, "backward") == 0
               ? HOLD_BACKWARD
               : HOLD_FORWARD;
}

static int print_catalogue(struct metrics_printer *printer, const struct run *run,
                           const struct catalogue *catalogue,
                           const struct metrics_settings *settings)
{
    struct curve curve = {0};
    bool has_gpu = false;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < catalogue->entries.count; i++) {
        const struct catalogue_entry *entry = &catalogue->entries.items[i];
        const struct series *about = &entry->series->about;
        struct metrics_series series = {entry->label, catalogue_unit(about),
                                        is_utilization(about->metric), &curve.points,
                                        hold_of(about, settings)};
        has_gpu |= about->metric == METRIC_GPU_UTILIZATION;
        if (!is_wanted(entry, settings))
            continue;
        rc = curve_from_series(run, entry->series, &curve);
        if (rc == 0)
            rc = metrics_print(printer, &series);
    }
    curve_free(&curve);
    /* Most commands use no GPU, so for a recording that goes without saying. */
    if (settings->series.count == 0 && printer->printed_count == 0)
        cli_note("the input has no GPU utilization counter, and no other series");
    else if (settings->series.count == 0 && !has_gpu && run_find_track(run, TRACK_TREE, 0) == NO_ID)
        cli_note("the input has no GPU utilization counter");
    return rc;
}

static int unpack_named(const struct run *run, const char *name, point_array *out)
{
    ARRAY_EACH(series, &run->series)
        if (series->about.metric == METRIC_CUSTOM && strcmp(series->about.name, name) == 0)
            return readings_unpack(&series->readings, out);
    return 0;
}

static int print_fuchsia_2025(struct metrics_printer *printer, const struct run *run)
{
    point_array values = {0}, times = {0};
    int rc = unpack_named(run, FUCHSIA_2025_VALUES, &values);

    if (rc == 0)
        rc = unpack_named(run, FUCHSIA_2025_TIMES, &times);
    values.count = MIN(values.count, times.count);
    for (size_t i = 0; i < values.count; i++)
        values.items[i].time_ns = known_from_double(times.items[i].value);
    if (rc == 0)
        rc = metrics_print(printer,
                           &(struct metrics_series){"Gpu", "percent", true, &values, HOLD_FORWARD});
    if (values.count == 0)
        cli_note("the input has no counter named 'GPU Utilization' in the category 'magma'");
    ARRAY_FREE(&values);
    ARRAY_FREE(&times);
    return rc;
}

static int print(const struct run *run, const struct catalogue *catalogue,
                 const struct metrics_settings *settings)
{
    struct metrics_printer printer = {stdout, settings->raw, settings->json || settings->suite,
                                      settings->suite, cli_wants_colour(stdout)};

    input_print_warnings(run);
    metrics_begin(&printer);
    int rc = settings->input.import.fuchsia_2025
                 ? print_fuchsia_2025(&printer, run)
                 : print_catalogue(&printer, run, catalogue, settings);
    if (metrics_end(&printer) < 0 || rc < 0)
        return cli_fail("out of memory");
    if (printer.unweighted_count > 0)
        cli_warn("%zu of %zu series have one reading or no times, so their average is the plain "
                 "mean, not weighted by time",
                 printer.unweighted_count, printer.printed_count);
    return STATUS_OK;
}

static int run_metrics(int argc, char **argv)
{
    struct metrics_settings settings = {0};
    struct catalogue catalogue = {0};
    struct run *run = NULL;
    int status, count = options_parse(&metrics_command, argc, argv, &settings, &status);

    if (count >= 0)
        status = check_settings(&settings);
    if (count >= 0 && status == STATUS_OK)
        status = input_load(&metrics_command, &settings.input, argv, (size_t)count, &run);
    if (run && catalogue_build(run, settings.processes, &catalogue) < 0)
        status = cli_fail("out of memory");
    for (size_t i = 0; run && status == STATUS_OK && i < settings.series.count; i++)
        status = check_name(&catalogue, settings.series.items[i], settings.raw);
    if (run && status == STATUS_OK)
        status = print(run, &catalogue, &settings);
    catalogue_free(&catalogue);
    run_free(run);
    ARRAY_FREE(&settings.series);
    return cli_finish_output(status);
}

const struct command metrics_command = {
    .name = "metrics",
    .order = 40,
    .summary = "print percentiles and averages of GPU utilization and other series",
    .usage = "INPUT... [--series NAME] [--raw] [--json | --fuchsiaperf SUITE]",
    .about = "Gives P5, P25, P50, P75, P95, the minimum, the maximum and the average of each\n"
             "series of a recording or import. Only the average is weighted by time. Running\n"
             "totals, such as CPU time and bytes written, are taken as rates.",
    .examples = "# Every series of a recording\n"
                "runchart metrics train.runchart\n"
                "# GPU utilization after the first minute, for a script\n"
                "runchart metrics gpu.csv --series Gpu --from 1m --json\n"
                "# Results for Fuchsia's dashboards\n"
                "runchart metrics trace.fxt --fuchsiaperf my.suite > gpu.fuchsiaperf.json",
    .options = options,
    .run = run_metrics,
};
