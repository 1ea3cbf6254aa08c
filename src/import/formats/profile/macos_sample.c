/*
 * The report of macOS's `sample`. Its call graph has a line for each thread, and under it, further
 * right, one for each call, with a count that includes the callees:
 *
 *     + 825 main  (in rg) + 41  [0x10384b549]
 */
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/parse.h"
#include "base/text.h"
#include "import/formats/profile/profiles.h"
#include "import/text/lines.h"

#define TITLE "Analysis of sampling "
#define GRAPH_TITLE "Call graph:"

struct open_call {
    size_t column;
    int64_t own_count; /* what its callees so far leave of its count */
    uint32_t stack;    /* NO_ID for a thread */
};

struct report {
    struct stack_sink *sink;
    struct line_reader lines;
    bool in_graph, has_graph;
    int64_t pid, period_ns;
    struct buffer program, scratch;
    ARRAY(struct open_call) calls;
};

static bool recognizes(const void *head, size_t size UNUSED)
{
    const char *title = strcasestr(head, TITLE), *graph = strcasestr(head, GRAPH_TITLE);

    return (title && (title == head || title[-1] == '\n') && strstr(title, "(pid ")) ||
           (graph && (graph == head || graph[-1] == '\n') && strstr(graph, " Thread_"));
}

/* "rg (pid 64751) every 1 millisecond" */
static void read_title(struct report *report, const char *text)
{
    const char *pid = strstr(text, " (pid "), *every = pid ? strcasestr(pid, " every ") : NULL;
    int64_t count = 1;

    if (!every)
        return;
    buffer_clear(&report->program);
    buffer_append(&report->program, text, (size_t)(pid - text));
    scan_keyed_int(pid, " (pid", &report->pid);
    every += strlen(" every ");
    scan_int(&every, &count);
    if (count > 0 && count < INT32_MAX)
        report->period_ns = count * (strcasestr(every, "micro") ? NS_PER_US : NS_PER_MS);
}

/* "NAME  (in MODULE) + 41  [0x1f]", or "???  (in MODULE)  load address 0x10 + 0x2a  [0x3a]". */
static uint32_t parse_frame(struct report *report, char *text)
{
    char *module = strstr(text, " (in "), *rest = module ? strstr(module, ") ") : NULL;
    char *end = module ? module : strstr(text, " [0x");

    if (module) {
        module += strlen(" (in ");
        rest = rest ? rest : strrchr(module, ')');
    }
    if (rest)
        *rest++ = '\0';
    for (; end && end > text && *end == ' '; end--)
        *end = '\0';
    const char *offset = rest ? strstr(rest, "+ 0x") : NULL;
    if (strcmp(text, "???") != 0 || !offset)
        return writer_frame(report->sink->out, text, module);
    buffer_clear(&report->scratch);
    buffer_printf(&report->scratch, "%s+%.*s", text_base_name(module),
                  (int)strcspn(offset + 2, " "), offset + 2);
    return writer_frame(report->sink->out, buffer_text(&report->scratch), module);
}

/* Writes the samples of the calls that start at the column or to its right. */
static int close_calls(struct report *report, size_t column, struct error *err)
{
    struct stack_sink *sink = report->sink;
    int rc = 0;

    while (rc == 0 && report->calls.count > 0 &&
           report->calls.items[report->calls.count - 1].column >= column) {
        struct open_call call = report->calls.items[--report->calls.count];
        if (call.own_count <= 0)
            continue;
        struct stack_sample sample = sink_blank_sample(
            writer_event(sink->out, "wall", report->period_ns ? "nanoseconds" : "count"),
            call.stack == NO_ID ? sink_take_stack(sink) : call.stack, call.own_count,
            MAX(report->period_ns, 1));
        sample.program = report->program.size ? buffer_text(&report->program) : NULL;
        rc = sink_write(sink, report->pid, sample, err);
    }
    return rc;
}

static int read_call(struct report *report, struct error *err)
{
    char *line = report->lines.text;
    struct open_call call = {strspn(line, " \t+|:!"), 0, NO_ID};
    const char *name = line + call.column;

    if (!report->lines.terminated || !scan_int(&name, &call.own_count) || call.own_count < 0 ||
        *name++ != ' ') {
        lines_skip(&report->lines, "a count and a function");
        return 0;
    }
    int rc = close_calls(report, call.column, err);
    if (report->calls.count > 0) {
        struct open_call *caller = &report->calls.items[report->calls.count - 1];
        caller->own_count = MAX(caller->own_count - call.own_count, 0);
        call.stack = writer_stack(report->sink->out, caller->stack,
                                  parse_frame(report, line + (name - line)));
    }
    if (rc == 0 && !ARRAY_PUSH(&report->calls, call))
        rc = error_no_memory(err);
    return rc;
}

static bool begins(const char *line, const char *title)
{
    return strncasecmp(line, title, strlen(title)) == 0;
}

static int read_line(struct report *report, struct error *err)
{
    const char *line = report->lines.text;

    if (report->in_graph &&
        (begins(line, "Total number in stack") || begins(line, "Sort by top of stack") ||
         begins(line, "Binary Images"))) {
        report->in_graph = false;
        return close_calls(report, 0, err);
    }
    if (report->in_graph)
        return *line ? read_call(report, err) : 0;
    if (begins(line, TITLE))
        read_title(report, line + strlen(TITLE));
    report->in_graph = begins(line, GRAPH_TITLE);
    report->has_graph |= report->in_graph;
    return 0;
}

int macos_sample_read(struct stack_sink *sink, struct error *err)
{
    struct report report = {.sink = sink, .lines = lines_of(sink->in), .pid = UNKNOWN};

    while (profile_next_line(&report.lines, err))
        report.lines.status = read_line(&report, err);
    /* The calls that are still open are left out: their counts may belong to lost callees. */
    if (report.in_graph)
        input_mark_cut(sink->in);
    if (!report.has_graph && report.lines.status == 0)
        lines_fail(&report.lines, err, "the report ends before \"" GRAPH_TITLE "\"");
    ARRAY_FREE(&report.calls);
    buffer_free(&report.program);
    buffer_free(&report.scratch);
    return lines_close(&report.lines);
}

static int import(struct input *in, struct run_writer *out, struct error *err)
{
    return profile_import(macos_sample_read, in, out, err);
}

const struct importer macos_sample_importer = {"macos-sample", recognizes, import};
