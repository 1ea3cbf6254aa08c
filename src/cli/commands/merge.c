#include <string.h>

#include "base/parse.h"
#include "base/units.h"
#include "cli/options/input.h"
#include "load/join.h"

struct settings {
    const char *output;
    text_list offsets;
    bool quiet;
    struct input_settings input;
};

struct offsets {
    ARRAY(struct merge_offset) list;
    struct pool hosts;
};

extern const struct command merge_command;

static int parse_offsets(const text_list *texts, struct offsets *offsets)
{
    ARRAY_EACH(text, texts) {
        const char *equals = strrchr(*text, '='), *time = equals ? equals + 1 : "";
        struct merge_offset offset;

        if (!parse_duration(time + (*time == '-' || *time == '+'), &offset.by_ns))
            return cli_usage_error(
                &merge_command, "--offset needs HOST=TIME, such as node2=-1.5s, not '%s'", *text);
        offset.by_ns *= *time == '-' ? -1 : 1;
        offset.host = pool_add(&offsets->hosts, *text, (size_t)(equals - *text));
        if (!offset.host || !ARRAY_PUSH(&offsets->list, offset))
            return cli_fail("out of memory");
    }
    return STATUS_OK;
}

static void print_result(const struct run *run, const char *path)
{
    size_t hosts = 0, trees = run->tree_outcomes.count;

    ARRAY_EACH(track, &run->tracks)
        hosts += track->kind == TRACK_HOST;
    cli_note("merged %s run%s from %zu host%s into %s", units_count((int64_t)trees).text,
             trees == 1 ? "" : "s", hosts, hosts == 1 ? "" : "s", path);
}

static int merge(struct settings *settings, char **paths, size_t count)
{
    struct offsets offsets = {0};
    struct loading loading;
    struct run *run = NULL;
    struct error err;
    int status = parse_offsets(&settings->offsets, &offsets);

    settings->input.output = settings->output;
    if (status == STATUS_OK)
        status = input_begin(&merge_command, &settings->input, count, &loading);
    if (status == STATUS_OK)
        status = input_end(&loading, load_job(paths, count, &loading.options, offsets.list.items,
                                              offsets.list.count, &run, &loading.err));
    if (status == STATUS_OK && join_save(run, settings->output, &err) < 0)
        status = cli_fail("%s", err.message);
    if (status == STATUS_OK) {
        input_print_warnings(run);
        if (!settings->quiet)
            print_result(run, settings->output);
    }
    run_free(run);
    ARRAY_FREE(&offsets.list);
    pool_free(&offsets.hosts);
    return status;
}

static int run_merge(int argc, char **argv)
{
    struct settings settings = {0};
    int status, count = options_parse(&merge_command, argc, argv, &settings, &status);

    if (count >= 0 && !settings.output)
        status = cli_usage_error(&merge_command, "name the merged file with -o FILE");
    else if (count >= 0)
        status = merge(&settings, argv, (size_t)count);
    ARRAY_FREE(&settings.offsets);
    return status;
}

#define FIELD(name) offsetof(struct settings, name)

static const struct cli_option options[] = {
    {"output", 'o', OPTION_TEXT, FIELD(output), "FILE", "the recording to write"},
    {"offset", 0, OPTION_TEXT_LIST, FIELD(offsets), "HOST=TIME",
     "add this to a host's clock; may be negative, and repeated"},
    {"quiet", 'q', OPTION_FLAG, FIELD(quiet), NULL, "print only warnings"},
    {.type = OPTION_GROUP, .offset = FIELD(input), .group = input_options},
    {0},
};

const struct command merge_command = {
    .name = "merge",
    .order = 80,
    .summary = "join the recordings of a job's ranks into one",
    .usage = "INPUT... -o FILE [--offset HOST=TIME]...",
    .about = "Puts recordings on one timeline by their wall clocks. A host or GPU that several\n"
             "ranks share counts once. A rank that is cut off or missing is reported, and the\n"
             "rest are used.",
    .examples = "# record each rank of an MPI job\n"
                "mpirun -n 64 runchart record -q -o 'job-%h-%r.runchart' -- ./app\n"
                "# join them; the clock of node7 is 1.5 s ahead\n"
                "runchart merge job-*.runchart -o job.runchart --offset node7=-1.5s",
    .options = options,
    .run = run_merge,
};
