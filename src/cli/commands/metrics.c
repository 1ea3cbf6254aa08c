#include <string.h>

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

static bool holds_backward(const struct metrics_settings *settings)
{
    return settings->hold && strcmp(settings->hold, "backward") == 0;
}

static int check_settings(const struct metrics_settings *settings)
{
    const struct input_settings *input = &settings->input;

    if (settings->json && settings->suite)
        return cli_usage_error(&metrics_command, "give either --json or --fuchsiaperf, not both");
    if (settings->suite && !*settings->suite)
        return cli_usage_error(&metrics_command, "--fuchsiaperf needs the name of a test suite");
    if (input->import.fuchsia_2025 && (holds_backward(settings) || input->from || input->to))
        return cli_usage_error(&metrics_command,
                               "--fuchsia-2025 takes the whole trace and holds readings forward, "
                               "so it does not go with --hold backward, --from or --to");
    return STATUS_OK;
}

static int check_names(const struct selection *selection, const struct catalogue *catalogue)
{
    for (size_t i = 0; i < selection->name_count; i++) {
        struct error err;
        int rc = selection_check_name(selection, catalogue, selection->names[i], &err);

        if (rc == -ENOENT)
            cli_note("%s", err.message);
        else if (rc < 0)
            return cli_fail("%s", err.message);
    }
    return STATUS_OK;
}

static void note_missing_gpu(const struct run *run, const struct catalogue *catalogue,
                             size_t printed_count)
{
    bool has_gpu = false;

    ARRAY_EACH(entry, &catalogue->entries)
        has_gpu |= entry->series->about.metric == METRIC_GPU_UTILIZATION;
    /* Most commands use no GPU, so for a recording that goes without saying. */
    if (printed_count == 0)
        cli_note("the input has no GPU utilization counter, and no other series");
    else if (!has_gpu && run_find_track(run, TRACK_TREE, 0) == NO_ID)
        cli_note("the input has no GPU utilization counter");
}

static int print(const struct run *run, const struct catalogue *catalogue,
                 const struct metrics_settings *settings)
{
    struct selection selection = {settings->series.items, settings->series.count, settings->raw,
                                  holds_backward(settings)};
    struct metrics_printer printer = {stdout, settings->raw, settings->json || settings->suite,
                                      settings->suite, cli_wants_colour(stdout)};
    size_t count;
    int rc;

    if (check_names(&selection, catalogue) != STATUS_OK)
        return STATUS_BAD_INPUT;
    input_print_warnings(run);
    metrics_begin(&printer);
    if (settings->input.import.fuchsia_2025) {
        rc = metrics_print_fuchsia_2025(&printer, run, FUCHSIA_2025_VALUES, FUCHSIA_2025_TIMES,
                                        &count);
        if (count == 0)
            cli_note("the input has no counter named 'GPU Utilization' in the category 'magma'");
    } else {
        rc = metrics_print(&printer, run, catalogue, &selection);
        if (selection.name_count == 0)
            note_missing_gpu(run, catalogue, printer.printed_count);
    }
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
