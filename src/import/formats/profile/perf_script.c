/*
 * The output of `perf script`. A sample is a line of the form
 *
 *     NAME PID[/TID] [CPU] SECONDS: PERIOD EVENT: ...
 *
 * of which any part may be missing, and then its frames, innermost first. Without call graphs the
 * one frame ends that line.
 */
#include <ctype.h>
#include <string.h>

#include "base/clock.h"
#include "base/parse.h"
#include "base/text.h"
#include "import/formats/profile/profiles.h"
#include "import/text/lines.h"

#define DIGITS "0123456789"
#define BLANKS " \t"

enum {
    MOST_WORDS = 16
};

struct word {
    const char *text;
    size_t length;
};

struct header {
    struct word program, event;
    int64_t pid, time_ns, period;
    const char *rest;
};

static size_t split_words(const char *line, struct word *words)
{
    size_t count = 0;

    for (; count < MOST_WORDS; line += words[count++].length) {
        line += strspn(line, BLANKS);
        words[count] = (struct word){line, strcspn(line, BLANKS "\n")};
        if (words[count].length == 0)
            break;
    }
    return count;
}

static bool word_number(struct word word, int64_t *out)
{
    return strspn(word.text, DIGITS) == word.length && scan_int(&word.text, out);
}

static bool word_pid(struct word word, int64_t *out)
{
    return strspn(word.text, DIGITS "-/") == word.length && scan_int(&word.text, out);
}

static bool word_is_cpu(struct word word)
{
    return word.text[0] == '[' && word.text[word.length - 1] == ']' &&
           strspn(word.text + 1, DIGITS "-") == word.length - 2;
}

static bool word_time(struct word word, int64_t *time_ns)
{
    size_t whole = strspn(word.text, DIGITS);
    int64_t seconds, scale = NS_PER_S;

    if (whole == 0 || (word.text[whole] != '.' && word.text[whole] != ',') ||
        whole + 2 + strspn(word.text + whole + 1, DIGITS) != word.length ||
        word.text[word.length - 1] != ':' || !scan_int(&word.text, &seconds) ||
        seconds > TIME_LIMIT_NS / NS_PER_S)
        return false;
    *time_ns = seconds * NS_PER_S;
    while (*++word.text != ':')
        *time_ns += (*word.text - '0') * (scale /= 10);
    return true;
}

static bool word_is_event(struct word word)
{
    return word.length > 1 && word.text[word.length - 1] == ':';
}

/* Reads backwards from words[end], as a program's name may hold blanks and digits. */
static void parse_owner(const struct word *words, size_t end, struct header *header)
{
    if (end > 0 && word_is_cpu(words[end - 1]))
        end--;
    if (end > 0 && word_pid(words[end - 1], &header->pid))
        end--;
    if (end > 0)
        header->program = (struct word){
            words[0].text, (size_t)(words[end - 1].text - words[0].text) + words[end - 1].length};
}

static void take_event(struct word word, struct header *header)
{
    header->event = (struct word){word.text, word.length - 1};
    header->rest = word.text + word.length;
}

static bool parse_header(const char *line, struct header *header)
{
    struct word words[MOST_WORDS];
    size_t count = split_words(line, words);
    int64_t pid;

    *header = (struct header){{"", 0}, {"", 0}, UNKNOWN, UNKNOWN, UNKNOWN, ""};
    for (size_t i = 0; i < count; i++) {
        if (!word_time(words[i], &header->time_ns))
            continue;
        parse_owner(words, i, header);
        header->rest = words[i].text + words[i].length;
        /* An address can be all digits too: a period comes before the event, or ends the line. */
        if (++i < count && (i + 1 == count || word_is_event(words[i + 1])) &&
            word_number(words[i], &header->period)) {
            header->rest = words[i].text + words[i].length;
            i++;
        }
        if (i < count && word_is_event(words[i]))
            take_event(words[i], header);
        return true;
    }
    for (size_t i = 2; i < count; i++) {
        if (!word_is_event(words[i]))
            continue;
        bool has_period = i > 2 && (word_pid(words[i - 2], &pid) || word_is_cpu(words[i - 2])) &&
                          word_number(words[i - 1], &header->period);
        parse_owner(words, i - has_period, header);
        take_event(words[i], header);
        if (known(header->pid))
            return true;
    }
    return false;
}

/* What follows a frame's address, or NULL if the text does not begin with one. */
static const char *after_address(const char *text)
{
    text += strspn(text, BLANKS);
    size_t length = strspn(text, DIGITS "abcdefABCDEF");

    return length > 0 && length <= 16 && strchr(BLANKS "\n", text[length]) ? text + length : NULL;
}

static bool is_whole_frame(const char *text)
{
    size_t length = strcspn(text, "\n");

    while (length > 0 && isblank((unsigned char)text[length - 1]))
        length--;
    return after_address(text) && text[length - 1] == ')';
}

static bool recognizes(const void *head, size_t size UNUSED)
{
    struct header header;
    bool in_sample = false;
    int strangers = 0;

    for (const char *line = head; line && strangers < 8; line = strchr(line, '\n')) {
        line += strspn(line, "\n");
        if (*line == '#')
            continue;
        if (in_sample && isblank((unsigned char)*line) && after_address(line))
            return true;
        in_sample = parse_header(line, &header) && (known(header.pid) || header.event.length);
        if (in_sample && is_whole_frame(header.rest))
            return true;
        strangers += !in_sample || header.rest[strspn(header.rest, BLANKS)] != '\n';
    }
    return false;
}

struct script {
    struct stack_sink *sink;
    struct line_reader lines;
    bool in_sample, has_modules;
    int64_t pid;
    struct stack_sample sample;
    uint32_t own_frame; /* from the sample's line, for when no others follow */
    struct buffer program, scratch;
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
    char *function = text + strspn(text, BLANKS);
    const char *module = cut_module(function);
    char *offset = strrchr(function, '+');

    script->has_modules |= module != NULL;
    if (offset && text_starts_with(offset, "+0x") && after_address(offset + 3))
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

static int finish_sample(struct script *script, struct error *err)
{
    if (!script->in_sample)
        return 0;
    script->in_sample = false;
    script->sample.stack = script->sink->frames.count == 0 && script->own_frame != NO_ID
                               ? writer_stack(script->sink->out, NO_ID, script->own_frame)
                               : sink_take_stack(script->sink);
    return sink_write(script->sink, script->pid, script->sample, err);
}

static uint32_t find_event(struct script *script, const struct header *header)
{
    buffer_clear(&script->scratch);
    buffer_append(&script->scratch, header->event.text, header->event.length);
    const char *name = header->event.length ? buffer_text(&script->scratch) : "samples";
    bool is_time = known(header->period) &&
                   (text_starts_with(name, "cpu-clock") || text_starts_with(name, "task-clock"));

    return writer_event(script->sink->out, name, is_time ? "nanoseconds" : "count");
}

/* Lines that --show-lost-events and the like add. */
static void read_record(struct script *script, const struct header *header, const char *record)
{
    struct gap gap = {NO_ID, header->time_ns, header->time_ns, UNKNOWN, "lost stack samples"};

    if (text_starts_with(record, "PERF_RECORD_LOST lost ") &&
        scan_keyed_int(record, "PERF_RECORD_LOST lost", &gap.lost_count))
        writer_gap(script->sink->out, &gap);
}

static void begin_sample(struct script *script, const struct header *header)
{
    char *line = script->lines.text;
    const char *record = strstr(line, " PERF_RECORD_");

    if (record) {
        read_record(script, header, record + 1);
        return;
    }
    buffer_clear(&script->program);
    buffer_append(&script->program, header->program.text, header->program.length);
    script->in_sample = true;
    script->pid = header->pid;
    script->sample =
        sink_blank_sample(find_event(script, header), NO_ID, 1, known_or(header->period, 1));
    script->sample.time_ns = header->time_ns;
    script->sample.program = header->program.length ? buffer_text(&script->program) : NULL;
    script->own_frame = is_whole_frame(header->rest)
                            ? parse_frame(script, line + (after_address(header->rest) - line))
                            : NO_ID;
}

static int read_line(struct script *script, struct error *err)
{
    char *line = script->lines.text;
    const char *frame = after_address(line);
    bool may_be_frame = frame && script->in_sample && isblank((unsigned char)*line);
    struct header header;

    if (!*line || *line == '#')
        return 0;
    if (!script->lines.terminated && script->has_modules && !text_ends_with(line, ")")) {
        input_mark_cut(script->sink->in);
        return 0;
    }
    if (*line != '\t' && parse_header(line, &header) && (!may_be_frame || known(header.time_ns))) {
        int rc = finish_sample(script, err);
        begin_sample(script, &header);
        return rc;
    }
    if (!frame || !script->in_sample) {
        lines_skip(&script->lines, "a sample's first line, or an address and a function");
        /* The frames of a sample whose first line is damaged must not join the one before. */
        return isblank((unsigned char)*line) ? 0 : finish_sample(script, err);
    }
    /* perf's unwinder ends a stack that it cannot follow with this address. */
    if (text_starts_with(line + strspn(line, BLANKS), "ffffffffffffffff"))
        return 0;
    return sink_push(script->sink, parse_frame(script, line + (frame - line)), err);
}

int perf_script_read(struct stack_sink *sink, struct error *err)
{
    struct script script = {.sink = sink, .lines = lines_of(sink->in)};

    while (profile_next_line(&script.lines, err))
        script.lines.status = read_line(&script, err);
    if (script.lines.status == 0)
        script.lines.status = finish_sample(&script, err);
    buffer_free(&script.program);
    buffer_free(&script.scratch);
    return lines_close(&script.lines);
}

static int import(struct input *in, struct run_writer *out, struct error *err)
{
    return profile_import(perf_script_read, in, out, err);
}

const struct importer perf_script_importer = {"perf-script", recognizes, import};
