#include "cli/options/input.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parse.h"
#include "base/text.h"
#include "cli/terminal/progress.h"
#include "transform/crop.h"
#include "transform/merge/merge.h"

#define ALSO_AN_INPUT "%s is also an input; choose another name for the output"

#define FIELD(name) offsetof(struct input_settings, name)

const struct cli_option input_options[] = {
    {"from", 0, OPTION_TEXT, FIELD(from), "TIME", "leave out what comes before this time"},
    {"to", 0, OPTION_TEXT, FIELD(to), "TIME", "leave out what comes after this time"},
    {"format", 0, OPTION_TEXT, FIELD(import.format), "NAME", "read the input as this format"},
    {"run", 0, OPTION_INT, FIELD(import.run), "N", "which build of several, from 1 (the last)",
     .flags = OPTION_ABOVE_ZERO},
    {"columns", 0, OPTION_TEXT, FIELD(import.columns), "A,B,C", "the columns of a GPU log"},
    {"interval", 0, OPTION_DURATION, FIELD(import.interval_ns), "TIME",
     "the time between the polls of a GPU log without times", .flags = OPTION_ABOVE_ZERO},
    {"gpus", 0, OPTION_INT, FIELD(import.gpus), "N",
     "how many GPUs take turns in a log without their names", .flags = OPTION_ABOVE_ZERO},
    {"dates", 0, OPTION_TEXT, FIELD(import.dates), "dmy|mdy", "how to read 01/02/2024"},
    {"decimal", 0, OPTION_TEXT, FIELD(import.decimal), "point|comma",
     "the decimal mark, for numbers such as 1,234"},
    {"max-size", 0, OPTION_SIZE, FIELD(import.limits.size_bytes), "SIZE",
     "limit on an input's size after decompression (8GiB)", .flags = OPTION_ABOVE_ZERO},
    {"max-ratio", 0, OPTION_INT, FIELD(import.limits.ratio), "N",
     "limit on how many times its size a large input unpacks to (500)", .flags = OPTION_ABOVE_ZERO},
    {"max-line", 0, OPTION_SIZE, FIELD(import.limits.line_bytes), "SIZE",
     "limit on a line's length (16MiB)", .flags = OPTION_ABOVE_ZERO},
    {"max-items", 0, OPTION_INT, FIELD(import.limits.items), "N",
     "limit on tasks, events and files (50000000)", .flags = OPTION_ABOVE_ZERO},
    {"max-depth", 0, OPTION_INT, FIELD(import.limits.depth), "N",
     "limit on the depth of JSON, XML and folders (256)", .flags = OPTION_ABOVE_ZERO},
    {"max-nesting", 0, OPTION_INT, FIELD(import.limits.nesting), "N",
     "limit on layers of archives and compression (8)", .flags = OPTION_ABOVE_ZERO},
    {0},
};

/* Whether the file is one of the logs of a build or boot that was read from the folder. */
static bool is_log_in(const char *file, const char *folder)
{
    static const char *const logs[] = {"*.log",  "*.log.?z",     "do_*", "build_stats",
                                       "header", "kernel_pacct", "dmesg"};
    char *path = realpath(file, NULL);
    bool is_log = false, inside = false;

    for (size_t i = 0; path && i < COUNT_OF(logs); i++)
        is_log |= fnmatch(logs[i], text_base_name(path), 0) == 0;
    for (char *slash; is_log && !inside && (slash = strrchr(path, '/'));) {
        *slash = '\0';
        inside = file_is_same(path, folder);
    }
    free(path);
    return inside;
}

/* The output may also be inside a folder that was named. */
static int check_found_files(const char *output, struct imported *found)
{
    int status = input_check_output(output, found->names.items, found->names.count);

    for (size_t i = 0; output && status == STATUS_OK && i < found->names.count; i++)
        if (is_log_in(output, found->names.items[i]))
            status = cli_fail(ALSO_AN_INPUT, output);
    if (status != STATUS_OK)
        imported_free(found);
    return status;
}

int input_load_each(const struct command *command, const struct input_settings *settings,
                    char *const *paths, size_t count, struct imported *out)
{
    struct import_settings import = settings->import;
    struct progress progress;
    struct error err;

    *out = (struct imported){0};
    if (count == 0)
        return cli_usage_error(command, "name a recording or another input, or - for stdin");
    if (input_check_output(settings->output, paths, count) != STATUS_OK)
        return STATUS_BAD_INPUT;
    if (progress_begin(&progress)) {
        import.progress = progress_show;
        import.progress_context = &progress;
    }
    int rc = import_paths((const char *const *)paths, count, &import, out, &err);
    progress_end(&progress);
    return rc < 0 ? cli_fail("%s", err.message) : check_found_files(settings->output, out);
}

static int parse_time(const struct command *command, const char *option, const char *text,
                      int64_t *ns)
{
    *ns = UNKNOWN;
    if (text && !parse_duration(text, ns))
        return cli_usage_error(command,
                               "--%s needs a time into the run such as 90, 1.5s or 2m, not '%s'",
                               option, text);
    return STATUS_OK;
}

static bool follows(const struct outcome *later, const struct outcome *earlier)
{
    return known(later->wall_clock_ns) && known(earlier->wall_clock_ns) &&
           later->wall_clock_ns - earlier->wall_clock_ns >= earlier->end_ns;
}

/* GPU logs that name no machine and never overlap are one log, rotated: their GPUs are the same. */
static void link_rotated_logs(const struct imported *imported)
{
    ARRAY_EACH(run, &imported->runs) {
        if (strcmp(run_fact(*run, NO_ID, FACT_FORMAT), "nvidia-smi") != 0 ||
            *(*run)->tracks.items[0].name)
            return;
        for (struct run *const *other = imported->runs.items; other < run; other++)
            if (!follows(&(*run)->outcome, &(*other)->outcome) &&
                !follows(&(*other)->outcome, &(*run)->outcome))
                return;
    }
    ARRAY_EACH(run, &imported->runs)
        writer_fact(&(*run)->writer, run_find_track(*run, TRACK_HOST, 0), FACT_BOOT_ID,
                    "not stated");
}

/* The joined run takes the format of the first. */
static int join_runs(const struct imported *imported, struct run *joined, struct error *err)
{
    size_t count = imported->runs.count;
    struct merge_input *inputs = calloc(count, sizeof(*inputs));

    if (!inputs)
        return error_no_memory(err);
    link_rotated_logs(imported);
    for (size_t i = 0; i < count; i++)
        inputs[i] = (struct merge_input){imported->names.items[i], imported->runs.items[i]};
    int rc = merge_runs(&(struct merge_plan){inputs, count}, &joined->writer, err);
    free(inputs);
    writer_fact(&joined->writer, NO_ID, FACT_FORMAT, "%s",
                run_fact(imported->runs.items[0], NO_ID, FACT_FORMAT));
    return rc < 0 ? rc : run_finish(joined, err);
}

int input_join(struct imported *imported, struct run **out, struct error *err)
{
    int rc = 0;

    *out = NULL;
    if (imported->runs.count == 0) {
        rc = error_set(err, -EINVAL, "there is no input");
    } else if (imported->runs.count == 1) {
        *out = imported->runs.items[0];
        imported->runs.items[0] = NULL;
    } else {
        *out = run_new();
        rc = *out ? join_runs(imported, *out, err) : error_no_memory(err);
    }
    imported_free(imported);
    if (rc < 0) {
        run_free(*out);
        *out = NULL;
    }
    return rc;
}

static int parse_window(const struct command *command, const struct input_settings *settings,
                        int64_t *from_ns, int64_t *to_ns)
{
    int status = parse_time(command, "from", settings->from, from_ns);

    return status == STATUS_OK ? parse_time(command, "to", settings->to, to_ns) : status;
}

int input_crop(const struct command *command, const struct input_settings *settings,
               struct run *run)
{
    struct error err;
    int64_t from_ns, to_ns;

    if (parse_window(command, settings, &from_ns, &to_ns) != STATUS_OK)
        return STATUS_BAD_INPUT;
    if ((known(from_ns) || known(to_ns)) && run_crop(run, from_ns, to_ns, &err) < 0)
        return cli_fail("%s", err.message);
    return STATUS_OK;
}

int input_load(const struct command *command, const struct input_settings *settings,
               char *const *paths, size_t count, struct run **out)
{
    struct imported imported;
    struct error err;
    int64_t from_ns, to_ns;

    *out = NULL;
    /* A mistyped time should not have to wait for a long read. */
    if (parse_window(command, settings, &from_ns, &to_ns) != STATUS_OK ||
        input_load_each(command, settings, paths, count, &imported) != STATUS_OK)
        return STATUS_BAD_INPUT;
    if (input_join(&imported, out, &err) < 0)
        return cli_fail("%s", err.message);
    if (input_crop(command, settings, *out) == STATUS_OK)
        return STATUS_OK;
    run_free(*out);
    *out = NULL;
    return STATUS_BAD_INPUT;
}

void input_print_warnings(const struct run *run)
{
    ARRAY_EACH(sentence, &run->warnings)
        cli_warn("%s", *sentence);
}

int input_check_output(const char *output, char *const *paths, size_t count)
{
    for (size_t i = 0; output && strcmp(output, "-") != 0 && i < count; i++)
        if (file_is_same(output, strcmp(paths[i], "-") == 0 ? "/dev/stdin" : paths[i]))
            return cli_fail(ALSO_AN_INPUT, output);
    return STATUS_OK;
}
