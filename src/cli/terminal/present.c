#include "cli/terminal/present.h"

#include <string.h>

#include "base/units.h"
#include "cli/terminal/terminal.h"
#include "record/command/closing.h"
#include "record/restore.h"
#include "report/file.h"
#include "report/text/summary/summary.h"
#include "store/store.h"

struct presentation {
    const struct record_result *result;
    const char *report;
    bool quiet;
    struct run *run;
    bool wrote_report;
};

/* Each is its level as a byte, the text and a NUL. */
static struct buffer unsaid;

static void say_now(enum say_level level, const char *text)
{
    if (level == SAY_WARNING)
        cli_warn("%s", text);
    else
        cli_note("%s", text);
}

void present_message(enum say_level level, const char *text)
{
    if (unsaid.size == 0 && closing_can_print()) {
        say_now(level, text);
        return;
    }
    buffer_putc(&unsaid, (char)level);
    buffer_append(&unsaid, text, strlen(text) + 1);
}

static int print_summary(const struct run *run, const char *path, struct error *err)
{
    struct summary_style style = {cli_width(stderr), cli_wants_colour(stderr), path};
    struct summary *summary = NULL;
    char *text = NULL;
    size_t size = 0;

    /* In one write, so that the summaries of several ranks do not mix. */
    FILE *memory = open_memstream(&text, &size);
    int rc = memory ? summary_build(run, &summary, err) : error_no_memory(err);
    if (rc == 0) {
        fputc('\n', memory);
        rc = summary_print_text(memory, summary, &style, err);
    }
    if (memory && fclose(memory) == 0 && rc == 0)
        fwrite(text, 1, size, stderr);
    summary_free(summary);
    free(text);
    return rc;
}

static void print_totals(const struct outcome *outcome)
{
    cli_note("%s elapsed, %s of CPU, peak memory %s",
             units_duration(outcome->end_ns - outcome->start_ns).text,
             units_duration(outcome->cpu_ns).text,
             units_bytes(known_to_double(outcome->peak_memory_bytes)).text);
}

static void write_report(void *context)
{
    struct presentation *shown = context;
    struct error err;

    if (shown->result->readable && (shown->report || !shown->quiet) &&
        store_load(shown->result->path, &shown->run, &err) < 0)
        present_message(SAY_WARNING, err.message);
    if (!shown->report)
        return;
    error_describe(&err, "%s was not written, since the recording cannot be read back",
                   shown->report);
    shown->wrote_report = shown->run && restore_folder_of(shown->report, &err) == 0 &&
                          report_file_write(shown->run, shown->report, &err) == 0;
    if (!shown->wrote_report)
        present_message(SAY_WARNING, err.message);
}

static void print(void *context)
{
    const struct presentation *shown = context;
    struct error err;

    for (size_t at = 0; at < unsaid.size && !unsaid.failed; at += strlen(unsaid.data + at + 1) + 2)
        say_now((enum say_level)unsaid.data[at], unsaid.data + at + 1);
    if (shown->quiet)
        return;
    if (!shown->run)
        print_totals(&shown->result->outcome);
    else if (print_summary(shown->run, shown->result->path, &err) < 0)
        cli_warn("%s", err.message);
    if (shown->wrote_report)
        cli_note("wrote %s", shown->report);
}

void present_recording(const struct record_result *result, const char *report, bool quiet)
{
    struct presentation shown = {result, report, quiet};

    if (quiet && !report && unsaid.size == 0)
        return;
    int killer = closing_run(&(struct closing){write_report, print, &shown});
    run_free(shown.run);
    buffer_free(&unsaid);
    if (killer == 0 || !closing_can_print())
        return;
    cli_warn("making the %s was ended by signal %d (%s), perhaps for lack of memory; the recording "
             "is in %s",
             report ? "report" : "summary", killer, strsignal(killer), result->path);
    if (!quiet)
        print_totals(&result->outcome);
}
