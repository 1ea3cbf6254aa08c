#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/options/input.h"
#include "export/export.h"

struct export_settings {
    const char *as, *output;
    struct export_options export;
    struct input_settings input;
};

static const struct cli_option options[] = {
    {"as", 0, OPTION_TEXT, offsetof(struct export_settings, as), "chrome|csv|sqlite|folded|pprof",
     "the format to write; by default, the one that FILE's name suggests"},
    {"output", 'o', OPTION_TEXT, offsetof(struct export_settings, output), "FILE",
     "where to write; - is standard output"},
    {"table", 0, OPTION_TEXT, offsetof(struct export_settings, export.table), "NAME",
     "for csv, which table (default tasks)"},
    {.type = OPTION_GROUP,
     .offset = offsetof(struct export_settings, input),
     .group = input_options},
    {0},
};

extern const struct command export_command;

static const struct exporter *exporter_by_suffix(const char *path)
{
    static const struct {
        const char *suffix;
        const struct exporter *exporter;
    } suffixes[] = {{".json", &chrome_exporter},   {".csv", &csv_exporter},
                    {".sqlite", &sqlite_exporter}, {".db", &sqlite_exporter},
                    {".folded", &folded_exporter}, {".pprof", &pprof_exporter},
                    {".pb.gz", &pprof_exporter}};

    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (text_ends_with(path, suffixes[i].suffix))
            return suffixes[i].exporter;
    return NULL;
}

static const char *complaint(const struct export_settings *settings,
                             const struct exporter *exporter)
{
    if (!exporter)
        return "say which format with --as chrome, csv, sqlite, folded or pprof";
    if (settings->export.table && exporter != &csv_exporter)
        return "--table is for --as csv";
    if (settings->input.import.event && exporter != &folded_exporter && exporter != &pprof_exporter)
        return "--event is for --as folded and --as pprof";
    if (exporter->binary && strcmp(settings->output, "-") == 0 && isatty(STDOUT_FILENO))
        return "this format is not text: give -o a file's name, or redirect the output";
    return NULL;
}

static int run_export(int argc, char **argv)
{
    struct export_settings settings = {0};
    struct run *run = NULL;
    struct error err;
    int status, count = options_parse(&export_command, argc, argv, &settings, &status);

    if (count < 0)
        return status;
    if (!settings.output)
        return cli_usage_error(&export_command, "say where to write with -o FILE, or -o -");
    const struct exporter *exporter =
        settings.as ? exporter_find(settings.as) : exporter_by_suffix(settings.output);
    const char *problem = complaint(&settings, exporter);
    if (problem)
        return cli_usage_error(&export_command, "%s", problem);
    settings.input.output = settings.output;
    status = input_load(&export_command, &settings.input, argv, (size_t)count, &run);
    if (status != STATUS_OK)
        return status;
    input_print_warnings(run);
    if (export_run(exporter, run, &settings.export, settings.output, &err) < 0)
        status = cli_fail("%s", err.message);
    run_free(run);
    return status;
}

const struct command export_command = {
    .name = "export",
    .order = 60,
    .summary = "write a run in another tool's format",
    .usage = "INPUT... --as chrome|csv|sqlite|folded|pprof -o FILE",
    .about = "chrome is a trace for Perfetto. sqlite has every table that `runchart sql`\n"
             "offers, and csv one of them. folded and pprof hold the stack samples.",
    .examples = "# Open a build at ui.perfetto.dev\n"
                "runchart export make.runchart --as chrome -o make.json\n"
                "# One row for each process, for a spreadsheet\n"
                "runchart export make.runchart --as csv -o tasks.csv\n"
                "# Every reading of CPU, memory and the GPUs\n"
                "runchart export train.runchart --as csv --table readings -o readings.csv",
    .options = options,
    .run = run_export,
};
