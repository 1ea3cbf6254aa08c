/*
 * The output of `perf script`: for each sample a line of its own (see perf_line.h), and then its
 * frames, innermost first. Without call graphs the one frame ends that line.
 */
#include <ctype.h>
#include <string.h>

#include "base/clock.h"
#include "base/parse.h"
#include "base/text.h"
#include "base/units.h"
#include "import/formats/profile/perf_line.h"
#include "import/formats/profile/profiles.h"

#define EXPECTED "a sample's first line, or an address and a function"

enum {
    FRAME_COLUMNS = 17, /* a tab or a blank, and an address */
    MOST_STRANGERS = 8, /* lines of other text before the first sample */
};

/* How much a sample's line says. All in a file say the same, so a line with less is damage. */
enum detail {
    DETAIL_NONE,
    DETAIL_OWNER,
    DETAIL_EVENT,
    DETAIL_TIME,
};

static enum detail detail_of(const struct perf_line *line)
{
    return known(line->time_ns) ? DETAIL_TIME : line->event.length ? DETAIL_EVENT : DETAIL_OWNER;
}

static bool has_sample_fields(const struct perf_line *line)
{
    return known(line->time_ns) + known(line->pid) + (line->event.length > 0) >= 2;
}

/* A column of a table can be as wide as an address, but is rarely as long and followed by a name.
 */
static bool has_sure_frame(const struct perf_line *line)
{
    struct perf_word address = line->address;

    if (address.length == 0 || line->frame.length == 0)
        return false;
    if (has_sample_fields(line))
        return true;
    return address.length >= 6 && !isdigit((unsigned char)line->frame.text[1]) &&
           (address.width == FRAME_COLUMNS + 1 || address.width == FRAME_COLUMNS ||
            strspn(address.text, "0123456789") < address.length);
}

static bool recognizes(const void *head, size_t size UNUSED)
{
    bool in_sample = false;
    int strangers = 0;

    for (const char *text = head; text && strangers < MOST_STRANGERS; text = strchr(text, '\n')) {
        text += strspn(text, "\n");
        if (*text == '#')
            continue;
        const char *frame = isblank((unsigned char)*text) ? perf_after_address(text) : NULL;
        if (frame && (in_sample || (*text == '\t' && frame - text == FRAME_COLUMNS)))
            return true;
        struct perf_line line = perf_line_parse(text);
        if (has_sure_frame(&line) || (line.time_decimals >= 6 && known(line.pid)))
            return true;
        in_sample = has_sample_fields(&line);
        strangers++;
    }
    return false;
}

struct script {
    struct stack_sink *sink;
    struct line_reader lines;
    enum detail detail; /* of the samples so far */
    bool has_modules, has_call_graphs, has_functions;
    bool after_frame;          /* the line before held one */
    int64_t first_ns, last_ns; /* apart from times of 0 */
    ARRAY(struct stack_sample) at_zero;
    struct buffer program, event, scratch;

    /* The sample being read. */
    bool in_sample, has_line;
    struct perf_line line; /* its texts are gone */
    uint32_t own_frame;    /* from that line, for when no others follow */
};

/* Cuts " (MODULE)" off the end. Both it and the function may hold parentheses. */
static char *cut_module(char *text)
{
    char *at = text + strlen(text), *last = at - 1;

    if (at == text || *last != ')')
        return NULL;
    for (int depth = 0; at-- > text;) {
        depth += (*at == ')') - (*at == '(');
        if (depth > 0)
            continue;
        if (at > text && !isblank((unsigned char)at[-1]))
            return NULL;
        char *module = at + 1;
        while (at > text && isblank((unsigned char)at[-1]))
            at--;
        *at = *last = '\0';
        return module;
    }
    return NULL;
}

/* `text` follows the address: "FUNCTION+0x1f (MODULE)". */
static uint32_t parse_frame(struct script *script, char *text)
{
    char *function = text + strspn(text, " \t");
    const char *module = cut_module(function);
    char *offset = strrchr(function, '+');

    script->has_modules |= module != NULL;
    if (offset && text_starts_with(offset, "+0x") && perf_after_address(offset + 3))
        *offset = '\0';
    if (module && (strcmp(module, "[unknown]") == 0 || strcmp(module, "inlined") == 0))
        module = NULL;
    if (*function && strcmp(function, "[unknown]") != 0)
        return writer_frame(script->sink->out, function, module);
    /* Whether the address is one in the process or in the file depends on perf's version. */
    buffer_clear(&script->scratch);
    buffer_printf(&script->scratch, module && *module == '[' ? "%s" : "[%s]",
                  module ? text_base_name(module) : "unknown");
    return writer_frame(script->sink->out, buffer_text(&script->scratch), module);
}

static uint32_t find_event(struct script *script)
{
    const char *name = script->event.size ? buffer_text(&script->event) : "samples";
    bool is_time = known(script->line.period) &&
                   (text_starts_with(name, "cpu-clock") || text_starts_with(name, "task-clock") ||
                    text_starts_with(name, "offcpu-time"));

    return writer_event(script->sink->out, name, is_time ? "nanoseconds" : "count");
}

static int write_sample(struct script *script, uint32_t stack, struct error *err)
{
    const struct perf_line *line = &script->line;
    struct stack_sample sample =
        sink_blank_sample(find_event(script), stack, 1, known_or(line->period, 1));

    sample.time_ns = line->time_ns;
    sample.program = script->program.size ? buffer_text(&script->program) : NULL;
    if (sample.time_ns == 0 && !script->sink->origin) {
        sample.program = sample.program
                             ? sink_keep_bytes(script->sink, sample.program, script->program.size)
                             : NULL;
        return ARRAY_PUSH(&script->at_zero, sample) ? job_count(script->sink->in->job, 1, err)
                                                    : error_no_memory(err);
    }
    script->first_ns = MIN(known_or(script->first_ns, sample.time_ns), sample.time_ns);
    if (sample.time_ns < TIME_LIMIT_NS)
        script->last_ns = MAX(script->last_ns, sample.time_ns);
    return sink_write(script->sink, line->pid, sample, err);
}

/* With --reltime the first sample is at 0. Long before all others, 0 is a time that was lost. */
static int write_samples_at_zero(struct script *script, struct error *err)
{
    bool is_lost = known(script->last_ns) &&
                   script->first_ns > MAX(script->last_ns - script->first_ns, NS_PER_S);
    int rc = job_count(script->sink->in->job, -(int64_t)script->at_zero.count, err);

    for (size_t i = 0; rc == 0 && i < script->at_zero.count; i++) {
        script->at_zero.items[i].time_ns = is_lost ? UNKNOWN : 0;
        rc = sink_write(script->sink, UNKNOWN, script->at_zero.items[i], err);
    }
    if (is_lost && script->at_zero.count > 0)
        job_warn(script->sink->in->job,
                 "Left out the impossible time, 0, of %s of the samples in %s.",
                 units_count((int64_t)script->at_zero.count).text, script->sink->in->name);
    return rc;
}

static int finish_sample(struct script *script, struct error *err)
{
    struct stack_sink *sink = script->sink;
    bool has_stack = sink->frames.count > 0, has_frame = has_stack || script->own_frame != NO_ID;

    if (!script->in_sample)
        return 0;
    script->in_sample = false;
    /* Any text could be a program's name, until a frame or an earlier sample bears it out. */
    if (!has_frame && !known(script->line.time_ns) &&
        (!known(script->line.pid) || script->detail == DETAIL_NONE)) {
        lines_skip(&script->lines, EXPECTED);
        return 0;
    }
    script->detail = script->has_line ? detail_of(&script->line) : DETAIL_NONE;
    script->has_call_graphs |= has_stack;
    script->has_functions |= has_frame;
    return write_sample(script,
                        has_stack || !has_frame ? sink_take_stack(sink)
                                                : writer_stack(sink->out, NO_ID, script->own_frame),
                        err);
}

/* Lines that --show-lost-events and the like add. */
static void read_record(struct script *script, int64_t time_ns, const char *record)
{
    struct gap gap = {NO_ID, time_ns, time_ns, UNKNOWN, "lost stack samples"};

    if (text_starts_with(record, "PERF_RECORD_LOST lost ") &&
        scan_keyed_int(record, "PERF_RECORD_LOST lost", &gap.lost_count))
        writer_gap(script->sink->out, &gap);
}

static void begin_sample(struct script *script, const struct perf_line *line)
{
    char *text = script->lines.text;

    buffer_clear(&script->program);
    buffer_append(&script->program, line->program.text, line->program.length);
    buffer_clear(&script->event);
    buffer_append(&script->event, line->event.text, line->event.length);
    script->in_sample = script->has_line = true;
    script->line = *line;
    script->own_frame = NO_ID;
    /* Before a call graph the name is not padded, and any address on the line is the data's. */
    if (line->address.length == 0 || (script->has_call_graphs && *text != ' '))
        return;
    char *frame = text + (line->address.text - text) + line->address.length;
    frame[line->frame.length] = '\0';
    script->own_frame = parse_frame(script, frame);
    script->after_frame = true;
}

static int add_frame(struct script *script, char *frame, struct error *err)
{
    char *text = script->lines.text;

    /* With `-F ip,sym` a sample's own line is empty. */
    if (!script->in_sample && script->detail == DETAIL_NONE) {
        struct perf_line empty = perf_line_parse("");
        begin_sample(script, &empty);
        script->has_line = false;
    }
    if (!script->in_sample) {
        lines_skip(&script->lines, EXPECTED);
        return 0;
    }
    script->after_frame = true;
    /* perf's unwinder ends a stack that it cannot follow with this address. */
    if (text_starts_with(text + strspn(text, " \t"), "ffffffffffffffff"))
        return 0;
    return sink_push(script->sink, parse_frame(script, frame), err);
}

/* For a line that begins with blanks and an address, as that of a program named "dd" does too. */
static bool is_frame(const struct script *script, const struct perf_line *line, size_t columns)
{
    const struct perf_line *own = &script->line;

    if (known(line->time_ns) || (line->program.length && line->address.length))
        return false;
    if (!script->in_sample || detail_of(own) == DETAIL_OWNER)
        return columns > FRAME_COLUMNS;
    return columns > FRAME_COLUMNS || script->own_frame == NO_ID ||
           detail_of(line) < detail_of(own);
}

/* What the fields srcline, srccode, insn and iregs put under a frame. */
static bool describes_frame(const char *text, const struct perf_line *line)
{
    return *text == '|' || text_starts_with(text, " insn:") || text_starts_with(text, " ilen:") ||
           text_starts_with(text, " ABI:") ||
           (strspn(text, " ") == 2 && !known(line->time_ns) && line->address.length == 0);
}

static int read_line(struct script *script, struct error *err)
{
    char *text = script->lines.text;
    const char *frame = isblank((unsigned char)*text) ? perf_after_address(text) : NULL;
    bool after_frame = script->after_frame;

    script->after_frame = false;
    if (!*text && !script->has_line)
        return finish_sample(script, err);
    if (!*text || *text == '#')
        return 0;
    if (!script->lines.terminated && script->has_modules && !text_ends_with(text, ")")) {
        input_mark_cut(script->sink->in);
        return 0;
    }
    if (frame && *text == '\t')
        return add_frame(script, text + (frame - text), err);
    struct perf_line line = perf_line_parse(text);
    if (after_frame && describes_frame(text, &line)) {
        script->after_frame = true;
        return 0;
    }
    if (frame && is_frame(script, &line, (size_t)(frame - text)))
        return add_frame(script, text + (frame - text), err);

    const char *record = strstr(text, "PERF_RECORD_");
    enum detail detail =
        script->in_sample && known(script->line.time_ns) ? DETAIL_TIME : script->detail;
    bool is_stray = !record && detail_of(&line) < detail;
    /* The frames of a sample whose first line is damaged must not join the one before. */
    int rc = is_stray && isblank((unsigned char)*text) ? 0 : finish_sample(script, err);

    if (record)
        read_record(script, line.time_ns, record);
    else if (is_stray)
        lines_skip(&script->lines, EXPECTED);
    else
        begin_sample(script, &line);
    return rc;
}

int perf_script_read(struct stack_sink *sink, struct error *err)
{
    struct script script = {
        .sink = sink, .lines = lines_of(sink->in), .first_ns = UNKNOWN, .last_ns = UNKNOWN};

    while (profile_next_line(&script.lines, err))
        script.lines.status = read_line(&script, err);
    if (script.lines.status == 0)
        script.lines.status = finish_sample(&script, err);
    if (script.lines.status == 0)
        script.lines.status = write_samples_at_zero(&script, err);
    if (script.detail != DETAIL_NONE && !script.has_functions)
        job_warn(sink->in->job,
                 "The samples in %s name no functions; `perf script -F +ip,+sym` prints them.",
                 sink->in->name);
    ARRAY_FREE(&script.at_zero);
    buffer_free(&script.program);
    buffer_free(&script.event);
    buffer_free(&script.scratch);
    return lines_close(&script.lines);
}

static int import(struct input *in, struct run_writer *out, struct error *err)
{
    return profile_import(perf_script_read, in, out, err);
}

const struct importer perf_script_importer = {"perf-script", recognizes, import};
