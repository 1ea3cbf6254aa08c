#include <string.h>

#include "cli/options/input.h"
#include "report/text/summary/summary.h"

struct summary_settings {
    bool json, tasks, markdown;
    struct input_settings input;
};

static const struct cli_option options[] = {
    {"json", 0, OPTION_FLAG, offsetof(struct summary_settings, json), NULL,
     "print one JSON object, for scripts"},
    {"tasks", 0, OPTION_FLAG, offsetof(struct summary_settings, tasks), NULL,
     "with --json, list every task"},
    {"markdown", 0, OPTION_FLAG, offsetof(struct summary_settings, markdown), NULL,
     "print Markdown, for a pull request or a ticket"},
    {.type = OPTION_GROUP,
     .offset = offsetof(struct summary_settings, input),
     .group = input_options},
    {0},
};

extern const struct command summary_command;

static int print(const struct summary *summary, const struct summary_settings *settings,
                 struct error *err)
{
    struct summary_style style = {cli_width(stdout), cli_wants_colour(stdout), NULL};
    struct json_writer json = {.out = stdout, .indent_depth = 2};

    if (settings->json)
        return summary_write_json(&json, NULL, summary, settings->tasks, err);
    if (settings->markdown)
        return summary_print_markdown(stdout, summary, err);
    return summary_print_text(stdout, summary, &style, err);
}

static int run_summary(int argc, char **argv)
{
    struct summary_settings settings = {0};
    struct summary *summary = NULL;
    struct run *run = NULL;
    struct error err;
    int status, count = options_parse(&summary_command, argc, argv, &settings, &status);

    if (count < 0)
        return status;
    if (settings.json && settings.markdown)
        return cli_usage_error(&summary_command, "give either --json or --markdown, not both");
    if (settings.tasks && !settings.json)
        return cli_usage_error(&summary_command, "--tasks needs --json");
    status = input_load(&summary_command, &settings.input, argv, (size_t)count, &run);
    if (status != STATUS_OK)
        return status;
    int rc = summary_build(run, &summary, &err);
    if (rc == 0 && count == 1 && strcmp(argv[0], "-") != 0)
        summary->input_name = argv[0];
    if (rc < 0 || print(summary, &settings, &err) < 0)
        status = cli_fail("%s", err.message);
    summary_free(summary);
    run_free(run);
    return cli_finish_output(status);
}

const struct command summary_command = {
    .name = "summary",
    .order = 20,
    .summary = "say what a run cost, and what held it back",
    .usage = "INPUT... [--json [--tasks] | --markdown]",
    .about = "Prints a run's totals, its findings, and the programs and tasks that cost most.\n"
             "An INPUT is a recording, or any log, trace or profile that runchart imports;\n"
             "- is standard input. Several make one run.",
    .examples = "# Read a recording again\n"
                "runchart summary make.runchart\n"
                "# Only the stretch from 10 s to 2 minutes\n"
                "runchart summary make.runchart --from 10 --to 2m\n"
                "# List the processes that failed\n"
                "runchart summary make.runchart --json --tasks | jq '.tasks[] | select(.failed)'\n"
                "# Put a ninja build on a CI job's page\n"
                "runchart summary build/.ninja_log --markdown >> \"$GITHUB_STEP_SUMMARY\"",
    .options = options,
    .run = run_summary,
};
