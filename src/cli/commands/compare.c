#include <string.h>

#include "cli/options/input.h"
#include "load/repeats.h"
#include "report/text/compare/compare.h"

enum {
    DEFAULT_TOP = 10
};

struct settings {
    text_list limits, by;
    int64_t top;
    bool json, markdown;
    struct input_settings input;
};

extern const struct command compare_command;

static int parse_limits(const struct settings *settings, limit_array *limits)
{
    struct error err;

    if (limits_parse(settings->limits.items, settings->limits.count, limits, &err) < 0)
        return cli_usage_error(&compare_command, "%s", err.message);
    return STATUS_OK;
}

static int parse_explained(const struct settings *settings, unsigned *explained)
{
    ARRAY_EACH(name, &settings->by) {
        enum measure measure;

        if (!measure_find(*name, strlen(*name), &measure))
            return cli_usage_error(&compare_command, "--by needs %s, not '%s'", MEASURE_NAMES,
                                   *name);
        *explained |= 1u << measure;
    }
    return STATUS_OK;
}

static int add_side(struct comparison *comparison, enum side side, const char *path,
                    const struct input_settings *input)
{
    struct imported repeats;
    struct loading loading;
    struct error err;
    int status = input_begin(&compare_command, input, 1, &loading);

    if (status != STATUS_OK)
        return status;
    status = input_end(&loading, load_repeats(path, &loading.options, &repeats, &loading.err));
    for (size_t i = 0; i < repeats.runs.count && status == STATUS_OK; i++)
        if (comparison_add(comparison, side, repeats.names.items[i], repeats.runs.items[i], &err) <
            0)
            status = cli_fail("%s: %s", repeats.names.items[i], err.message);
    imported_free(&repeats);
    return status;
}

static int judge_and_print(const struct settings *settings, struct comparison *comparison,
                           limit_array *limits, const struct compare_view *view)
{
    struct error err;

    if (comparison_finish(comparison, (size_t)known_or(settings->top, DEFAULT_TOP), &err) < 0)
        return cli_fail("%s", err.message);
    ARRAY_EACH(limit, limits)
        if (limit_judge(limit, comparison, &err) < 0)
            return cli_fail("%s", err.message);
    if (settings->json)
        compare_write_json(stdout, view);
    else if (compare_print(stdout, view, &err) < 0)
        return cli_fail("%s", err.message);
    return cli_finish_output(limits_count_failed(limits) ? STATUS_LIMIT_FAILED : STATUS_OK);
}

static int compare(const struct settings *settings, char **paths)
{
    struct comparison *comparison = comparison_new();
    limit_array limits = {0};
    struct compare_view view = {
        .comparison = comparison,
        .limits = &limits,
        .paths = {paths[SIDE_BASE], paths[SIDE_NEW]},
        .every_cause = known(settings->top),
        .markdown = settings->markdown,
        .width = cli_width(stdout),
        .colour = cli_wants_colour(stdout),
    };
    int status = comparison ? parse_limits(settings, &limits) : cli_fail("out of memory");

    if (status == STATUS_OK)
        status = parse_explained(settings, &view.explained);
    for (enum side side = 0; side < SIDE_COUNT && status == STATUS_OK; side++)
        status = add_side(comparison, side, paths[side], &settings->input);
    if (status == STATUS_OK)
        status = judge_and_print(settings, comparison, &limits, &view);
    comparison_free(comparison);
    ARRAY_FREE(&limits);
    return status;
}

static int check_usage(const struct settings *settings, int count, char **paths)
{
    if (count != 2)
        return cli_usage_error(&compare_command,
                               "name two inputs, BASE and NEW; for repeats, name two folders");
    if (settings->json && settings->markdown)
        return cli_usage_error(&compare_command, "choose --json or --markdown, not both");
    if (strcmp(paths[0], "-") == 0 && strcmp(paths[1], "-") == 0)
        return cli_usage_error(&compare_command, "only one side can be read from stdin");
    return STATUS_OK;
}

static int run_compare(int argc, char **argv)
{
    struct settings settings = {.top = UNKNOWN};
    int status, count = options_parse(&compare_command, argc, argv, &settings, &status);

    if (count >= 0 && (status = check_usage(&settings, count, argv)) == STATUS_OK)
        status = compare(&settings, argv);
    ARRAY_FREE(&settings.limits);
    ARRAY_FREE(&settings.by);
    return status;
}

#define FIELD(name) offsetof(struct settings, name)

static const struct cli_option options[] = {
    {"fail-if", 0, OPTION_TEXT_LIST, FIELD(limits), "LIMIT",
     "exit with 1 if the change passes this limit; may be repeated"},
    {"by", 0, OPTION_TEXT_LIST, FIELD(by), "METRIC",
     "show what changed this metric (those that changed most); may be repeated"},
    {"top", 0, OPTION_INT, FIELD(top), "N",
     "list N causes of each kind, however small; 0 lists all"},
    {"json", 0, OPTION_FLAG, FIELD(json), NULL, "print JSON"},
    {"markdown", 0, OPTION_FLAG, FIELD(markdown), NULL, "print Markdown, for a pull request"},
    {.type = OPTION_GROUP, .offset = FIELD(input), .group = input_options},
    {0},
};

const struct command compare_command = {
    .name = "compare",
    .order = 50,
    .summary = "show what changed between two runs, and what caused it",
    .usage = "BASE NEW [--fail-if LIMIT]... [--json | --markdown]",
    .about = "Shows how the totals changed from BASE to NEW, then the programs, tasks, phases\n"
             "and functions behind the change. Each side is an input, or a folder of repeats.\n"
             "\n"
             "A limit is on the change: 'wall>5s', 'cpu>10%', 'memory>200MiB' or\n"
             "'gpu-util<-10%'. The metrics are wall, cpu, memory, read, write, tasks, gpu-util,\n"
             "gpu-memory, energy and samples. With repeats, a limit fails only if the change\n"
             "is also beyond the noise. A limit on a metric that a side lacks is an error.",
    .examples = "# what made the build slower?\n"
                "runchart compare before.runchart after.runchart\n"
                "# stop a regression in CI, with five runs in each folder\n"
                "runchart compare main/ branch/ --fail-if 'cpu>10%' --markdown\n"
                "# every task of two Yocto builds, by wall time\n"
                "runchart compare buildstats/20240105 buildstats/20240212 --by wall --top 0",
    .options = options,
    .run = run_compare,
};
