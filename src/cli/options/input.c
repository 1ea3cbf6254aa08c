#include "cli/options/input.h"

#include "base/parse.h"

#define FIELD(name) offsetof(struct input_settings, name)

const struct cli_option input_options[] = {
    {"from", 0, OPTION_TEXT, FIELD(from), "TIME", "leave out what comes before this time"},
    {"to", 0, OPTION_TEXT, FIELD(to), "TIME", "leave out what comes after this time"},
    {"format", 0, OPTION_TEXT, FIELD(import.format), "NAME", "read the input as this format"},
    {"run", 0, OPTION_INT, FIELD(import.run), "N", "which build of several, from 1 (the last)",
     .flags = OPTION_ABOVE_ZERO},
    {"event", 0, OPTION_TEXT, FIELD(import.event), "NAME", "which sample type of a profile"},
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

int input_begin(const struct command *command, const struct input_settings *settings, size_t count,
                struct loading *loading)
{
    struct load_options *options = &loading->options;

    *options = (struct load_options){settings->import, .output = settings->output};
    if (parse_time(command, "from", settings->from, &options->from_ns) != STATUS_OK ||
        parse_time(command, "to", settings->to, &options->to_ns) != STATUS_OK)
        return STATUS_BAD_INPUT;
    if (count == 0)
        return cli_usage_error(command, "name a recording or another input, or - for stdin");
    if (progress_begin(&loading->progress)) {
        options->import.progress = progress_show;
        options->import.progress_context = &loading->progress;
    }
    return STATUS_OK;
}

int input_end(struct loading *loading, int rc)
{
    progress_end(&loading->progress);
    return rc < 0 ? cli_fail("%s", loading->err.message) : STATUS_OK;
}

int input_load(const struct command *command, const struct input_settings *settings,
               char *const *paths, size_t count, struct run **out)
{
    struct loading loading;

    *out = NULL;
    if (input_begin(command, settings, count, &loading) != STATUS_OK)
        return STATUS_BAD_INPUT;
    return input_end(&loading, load_run(paths, count, &loading.options, out, &loading.err));
}

void input_print_warnings(const struct run *run)
{
    ARRAY_EACH(sentence, &run->warnings)
        cli_warn("%s", *sentence);
}
