/* runchart trend: where the figures of many runs changed level, and why. */
#include <string.h>

#include "cli/options/input.h"
#include "load/run_list.h"
#include "report/file.h"
#include "report/text/trend/trend.h"
#include "report/trend_file.h"
#include "report/wording/trend.h"

enum {
    CAUSES_KEPT = 10
};

struct settings {
    text_list limits;
    bool json, markdown;
    struct input_settings input;
};

/* The comparison of the runs around a change, which serves all figures that changed there. */
struct surroundings {
    size_t indices[SIDE_COUNT][TREND_COMPARED_RUNS], counts[SIDE_COUNT];
    struct comparison *comparison;
};

extern const struct command trend_command;

static int add_run(void *trend, const char *name, const struct run *run, struct error *err)
{
    int rc = trend_add(trend, name, run, err);

    return rc < 0 ? error_prefix(err, rc, "%s", name) : 0;
}

static void leave_out(void *trend, const char *why)
{
    trend_warn(trend, "Left out %s.", why);
}

static int compare_around(const struct trend *trend, struct run_list *list,
                          struct surroundings *around, struct error *err)
{
    struct comparison *comparison = around->comparison = comparison_new();
    int rc = 0;

    if (!comparison)
        return error_no_memory(err);
    comparison->side_names[SIDE_BASE] = "the earlier runs";
    comparison->side_names[SIDE_NEW] = "the later runs";
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        for (size_t i = 0; rc == 0 && i < around->counts[side]; i++) {
            const struct trend_run *chosen = &trend->runs.items[around->indices[side][i]];
            const struct run *run = NULL;

            rc = run_list_reread(list, chosen->number, &run, err);
            rc = rc < 0 ? rc : comparison_add(comparison, side, chosen->input, run, err);
        }
    }
    return rc < 0 ? rc : comparison_finish(comparison, CAUSES_KEPT, err);
}

static int explain_changes(struct trend *trend, struct run_list *list, struct error *err)
{
    struct surroundings around = {0};
    struct buffer text = {0};
    int rc = 0;

    ARRAY_EACH(change, &trend->changes) {
        struct surroundings wanted = {.comparison = around.comparison};

        for (enum side side = 0; side < SIDE_COUNT; side++)
            wanted.counts[side] = trend_typical_runs(trend, change, side, wanted.indices[side]);
        if (memcmp(&wanted, &around, sizeof(wanted)) != 0) {
            comparison_free(around.comparison);
            around = wanted;
            if ((rc = compare_around(trend, list, &around, err)) < 0)
                break;
        }
        say_trend_change(&text, trend, change);
        change->text = trend_keep(trend, buffer_text(&text));
        buffer_clear(&text);
        say_trend_reason(&text, change, around.comparison);
        change->reason = trend_keep(trend, buffer_text(&text));
        buffer_clear(&text);
    }
    if (rc == 0 && (text.failed || trend->failed))
        rc = error_no_memory(err);
    comparison_free(around.comparison);
    buffer_free(&text);
    return rc;
}

static int analyze(struct trend *trend, char **paths, size_t count, const limit_array *limits,
                   struct loading *loading)
{
    struct run_list_visitor visitor = {add_run, leave_out, trend};
    struct run_list *list = NULL;
    struct error *err = &loading->err;
    int rc = run_list_read(paths, count, &loading->options, &visitor, &list, err);

    rc = rc < 0 ? rc : trend_finish(trend, limits, err);
    ARRAY_EACH(limit, limits)
        rc = rc < 0 ? rc : trend_judge(trend, limit, err);
    rc = rc < 0 ? rc : explain_changes(trend, list, err);
    run_list_free(list);
    return rc;
}

static int show(const struct settings *settings, const struct trend *trend,
                const limit_array *limits)
{
    struct document_style style = {settings->markdown, cli_width(stdout), cli_wants_colour(stdout)};
    const char *output = settings->input.output;
    struct error err;
    int rc = output ? trend_file_write(trend, limits, output, &err) : 0;

    if (rc == 0 && output)
        cli_note("wrote %s", output);
    if (rc == 0)
        rc = settings->json ? trend_write_json(stdout, trend, limits, &err)
                            : trend_print(stdout, trend, limits, style, &err);
    if (rc < 0)
        return cli_fail("%s", err.message);
    return cli_finish_output(limits_count_failed(limits) ? STATUS_LIMIT_FAILED : STATUS_OK);
}

static int check_settings(const struct settings *settings, limit_array *limits)
{
    struct error err;

    if (settings->json && settings->markdown)
        return cli_usage_error(&trend_command, "choose --json or --markdown, not both");
    if (limits_parse(settings->limits.items, settings->limits.count, limits, &err) < 0)
        return cli_usage_error(&trend_command, "%s", err.message);
    if (settings->input.output && report_file_check(settings->input.output, &err) < 0)
        return cli_fail("%s", err.message);
    return STATUS_OK;
}

static int follow(const struct settings *settings, char **paths, size_t count)
{
    struct trend *trend = trend_new();
    limit_array limits = {0};
    struct loading loading;

    if (!trend)
        return cli_fail("out of memory");
    int status = check_settings(settings, &limits);
    if (status == STATUS_OK)
        status = input_begin(&trend_command, &settings->input, count, &loading);
    if (status == STATUS_OK)
        status = input_end(&loading, analyze(trend, paths, count, &limits, &loading));
    if (status == STATUS_OK)
        status = show(settings, trend, &limits);
    ARRAY_FREE(&limits);
    trend_free(trend);
    return status;
}

static int run_trend(int argc, char **argv)
{
    struct settings settings = {0};
    int status, count = options_parse(&trend_command, argc, argv, &settings, &status);

    if (count >= 0)
        status = follow(&settings, argv, (size_t)count);
    ARRAY_FREE(&settings.limits);
    return status;
}

#define FIELD(name) offsetof(struct settings, name)

static const struct cli_option options[] = {
    {"fail-if", 0, OPTION_TEXT_LIST, FIELD(limits), "LIMIT",
     "exit with 1 if the latest change passes this limit; may be repeated"},
    {"json", 0, OPTION_FLAG, FIELD(json), NULL, "print JSON"},
    {"markdown", 0, OPTION_FLAG, FIELD(markdown), NULL, "print Markdown, for a job's page"},
    {"output", 'o', OPTION_TEXT, FIELD(input.output), "FILE",
     "also write a page or picture: .html, .svg, .png or .pdf"},
    {.type = OPTION_GROUP, .offset = FIELD(input), .group = input_options},
    {0},
};

const struct command trend_command = {
    .name = "trend",
    .order = 55,
    .summary = "find where many runs of a job changed level, and why",
    .usage = "INPUT... [--fail-if LIMIT]... [--json | --markdown] [-o FILE]",
    .about = "Orders the runs by their own start times, finds where a figure changed its level,\n"
             "and compares the runs before with those after. An INPUT is one run, or a folder\n"
             "or archive of them. Failed and cut runs, outliers and a change of machine are\n"
             "marked, and are not taken for changes.\n"
             "\n"
             "A limit is written as for compare, and applies to its figure's latest change.",
    .examples = "# when did the nightly build get slower?\n"
                "runchart trend nightly/\n"
                "# a chart of it\n"
                "runchart trend nightly/ -o trend.html\n"
                "# fail if CPU time last changed by rising more than a tenth\n"
                "runchart trend nightly/ --fail-if 'cpu>10%' --markdown",
    .options = options,
    .run = run_trend,
};
