/* runchart report: a run as a page or a picture. */
#include <string.h>
#include <unistd.h>

#include "cli/options/input.h"
#include "cli/terminal/viewer.h"
#include "report/file.h"
#include "report/page/page.h"

extern const struct command report_command;

struct settings {
    const char *output;
    const char *format;
    bool open;
    text_list annotate;
    struct picture_options picture;
    struct input_settings input;
};

#define SETTING(field) offsetof(struct settings, field)

static const struct cli_option options[] = {
    {"output", 'o', OPTION_TEXT, SETTING(output), "FILE",
     "where to write: .html, .svg, .png or .pdf; - is standard output"},
    {"output-format", 'f', OPTION_TEXT, SETTING(format), "html|svg|png|pdf",
     "what to write, where FILE's name does not say"},
    {"open", 0, OPTION_FLAG, SETTING(open), NULL, "open the result in a browser or viewer"},
    {"min-duration", 'm', OPTION_DURATION, SETTING(picture.min_duration_ns), "TIME",
     "pictures: hide tasks that are shorter"},
    {"no-prune", 'n', OPTION_FLAG, SETTING(picture.no_prune), NULL,
     "pictures: keep brief, idle and repeated tasks"},
    {"split", 's', OPTION_INT, SETTING(picture.split), "N",
     "pictures: write N, with equal shares of the tasks", .flags = OPTION_ABOVE_ZERO},
    {"show-pid", 0, OPTION_FLAG, SETTING(picture.show_pid), NULL,
     "pictures: show each process's pid"},
    {"show-all", 0, OPTION_FLAG, SETTING(picture.show_all), NULL,
     "pictures: show whole commands, and every chart"},
    {"crop-after", 0, OPTION_TEXT, SETTING(picture.crop_after), "NAME",
     "pictures: end at the first idle moment after NAME starts"},
    {"annotate", 0, OPTION_TEXT_LIST, SETTING(annotate), "NAME",
     "pictures: mark where NAME starts; may be repeated"},
    {"flame", 0, OPTION_FLAG, SETTING(picture.flame), NULL,
     "pictures: draw the flame graph instead of the timeline"},
    {.type = OPTION_GROUP, .offset = SETTING(input), .group = input_options},
    {0},
};

struct job {
    const struct settings *settings;
    char **inputs;
    size_t input_count;
    size_t written_count;
};

static bool is_standard_stream(const char *path)
{
    return strcmp(path, "-") == 0;
}

/* The folders above an input are no business of the report's readers. */
static const char *short_name(const char *path)
{
    const char *name = path;

    for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
        if (slash[1] && slash[1] != '/')
            name = slash + 1;
    return name;
}

static bool may_write(const char *path, void *context)
{
    const struct job *job = context;
    struct error err;

    if (load_check_output(path, job->inputs, job->input_count, &err) == 0)
        return true;
    cli_fail("%s", err.message);
    return false;
}

/* Of several pictures, only the first is opened. */
static void announce(const char *path, void *context)
{
    struct job *job = context;
    struct error err;

    if (is_standard_stream(path))
        return;
    cli_note("wrote %s", path);
    if (job->written_count++ == 0 && job->settings->open && viewer_open(path, &err) != 0)
        cli_warn("%s", err.message);
}

static void warn(const char *sentence, UNUSED void *context)
{
    cli_warn("%s", sentence);
}

static int choose_format(struct settings *settings, struct report_format *format)
{
    const char **input_format = &settings->input.import.format;
    struct report_format named;
    struct error err;

    /* pybootchartgui's --format names the picture's, and no input format has such a name. */
    if (*input_format && report_format_find(*input_format, &named)) {
        settings->format = *input_format;
        *input_format = NULL;
    }
    if (!settings->output)
        return cli_usage_error(&report_command, "say where to write, for example: -o run.%s",
                               settings->format ? settings->format : "html");

    bool is_named = report_format_of(settings->output, &named, &err) == 0;
    if (settings->format || is_standard_stream(settings->output))
        report_format_find(settings->format ? settings->format : "html", format);
    else if (is_named)
        *format = named;
    else
        return cli_fail("%s", err.message);
    if (is_named && (named.is_page != format->is_page || named.picture != format->picture))
        return cli_fail("%s is not a name for a file in %s format", settings->output,
                        settings->format);
    return STATUS_OK;
}

static int check_settings(const struct settings *settings, struct report_format format)
{
    const struct picture_options *picture = &settings->picture;

    if (is_standard_stream(settings->output) && settings->open)
        return cli_usage_error(&report_command, "--open needs a file, not standard output");
    if (is_standard_stream(settings->output) && isatty(STDOUT_FILENO))
        return cli_fail("a report cannot be read on a terminal; redirect it, or name a file");
    if (format.is_page && (known(picture->min_duration_ns) || picture->split > 1 ||
                           picture->crop_after || settings->annotate.count > 0))
        cli_warn("--min-duration, --split, --crop-after and --annotate only apply to pictures; "
                 "the page has every task, and --from and --to crop it");
    return STATUS_OK;
}

static int write_report(const struct run *run, struct report_format format, struct job *job)
{
    const struct settings *settings = job->settings;
    struct picture_options picture = settings->picture;
    struct error err;

    picture.format = format.picture;
    picture.input_name = is_standard_stream(job->inputs[0]) ? NULL : short_name(job->inputs[0]);
    picture.annotate = settings->annotate.items;
    picture.annotate_count = settings->annotate.count;
    picture.allowed = may_write;
    picture.wrote = announce;
    picture.warn = warn;
    picture.context = job;

    int rc = format.is_page ? page_write(run, picture.input_name, settings->output, &err)
                            : picture_write(run, &picture, settings->output, &err);
    if (rc != 0)
        return cli_fail("%s", err.message);
    if (format.is_page)
        announce(settings->output, job);
    return STATUS_OK;
}

static int report(struct settings *settings, char **inputs, size_t count)
{
    struct job job = {settings, inputs, count};
    struct report_format format = {0};
    struct run *run = NULL;
    int status = choose_format(settings, &format);

    if (status == STATUS_OK)
        status = check_settings(settings, format);
    settings->input.output = settings->output;
    if (status == STATUS_OK)
        status = input_load(&report_command, &settings->input, inputs, count, &run);
    if (status == STATUS_OK) {
        input_print_warnings(run);
        status = write_report(run, format, &job);
    }
    run_free(run);
    return status;
}

static int run_report(int argc, char **argv)
{
    struct settings settings = {.picture.min_duration_ns = UNKNOWN};
    int status;
    int count = options_parse(&report_command, argc, argv, &settings, &status);

    if (count >= 0)
        status = report(&settings, argv, (size_t)count);
    ARRAY_FREE(&settings.annotate);
    return status;
}

const struct command report_command = {
    .name = "report",
    .order = 30,
    .summary = "show a run as an interactive page or a picture",
    .usage = "INPUT... -o FILE.html|svg|png|pdf [OPTION...]",
    .about = "The page is one file that works offline. It holds every task with its full command,\n"
             "so look before you pass it on. A picture is pruned until it is legible.\n",
    .examples = "# Explore a recording in the browser\n"
                "runchart report make.runchart -o make.html --open\n"
                "# A picture of a boot, for a ticket\n"
                "runchart report bootchart.tgz -o boot.png --annotate sshd\n"
                "# A flame graph of ten seconds of a profiled run\n"
                "runchart report train.runchart --from 30 --to 40 --flame -o flame.svg\n",
    .options = options,
    .run = run_report,
};
