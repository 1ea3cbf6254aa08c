#include "record/marks/phase_pattern.h"

#include <ctype.h>
#include <string.h>

#include "base/buffer.h"
#include "base/clock.h"

/* Time for a line that is written in pieces to be finished, since all of it may be the name. */
#define UNFINISHED_LINE_NS (200 * NS_PER_MS)

/* The length of the bracket expression at `at`, or of all the rest if it is not closed. */
static size_t set_length(const char *at)
{
    const char *end = at + 1 + (at[1] == '^');

    for (end += *end == ']'; *end && *end != ']'; end++) {
        const char *class_end = end[0] == '[' && end[1] == ':' ? strstr(end, ":]") : NULL;
        end = class_end ? class_end + 1 : end;
    }
    return (size_t)(end - at) + (*end == ']');
}

/*
 * Spells \d out, and escapes a bracket that closes nothing. Returns whether a filter is worth
 * having: whether the pattern repeats something, may begin anywhere, and can be put in a group.
 */
static bool spell_out(struct buffer *out, const char *text)
{
    bool repeats = false, is_anchored = *text == '^', refers_back = false;
    const char *set_end = text;
    int depth = 0;

    for (const char *at = text; *at; at++) {
        bool in_set = at < set_end;

        if (at[0] == '\\' && at[1] == 'd') {
            buffer_puts(out, in_set ? "0-9" : "[0-9]");
            at++;
            continue;
        }
        if (!in_set && at[0] == '\\' && at[1]) {
            refers_back |= isdigit((unsigned char)at[1]) != 0;
            buffer_putc(out, *at++);
        } else if (!in_set) {
            set_end = *at == '[' ? at + set_length(at) : at;
            repeats |= strchr("*+{", *at) != NULL;
            is_anchored &= *at != '|' || depth > 0;
            if (*at == ')' && depth == 0)
                buffer_putc(out, '\\');
            depth += (*at == '(') - (*at == ')' && depth > 0);
        }
        buffer_putc(out, *at);
    }
    return repeats && !is_anchored && !refers_back;
}

int phase_pattern_compile(struct phase_pattern *pattern, const char *text, struct error *err)
{
    struct buffer spelled = {0}, filter = {0};
    bool wants_filter = spell_out(&spelled, text);
    char reason[128];

    buffer_printf(&filter, "^.*(%s)", buffer_text(&spelled));
    int code = spelled.failed || filter.failed
                   ? REG_ESPACE
                   : regcomp(&pattern->whole, buffer_text(&spelled), REG_EXTENDED);
    pattern->has_filter =
        code == 0 && wants_filter &&
        regcomp(&pattern->filter, buffer_text(&filter), REG_EXTENDED | REG_NOSUB) == 0;
    buffer_free(&spelled);
    buffer_free(&filter);
    if (code == 0)
        return 0;
    regerror(code, NULL, reason, sizeof(reason));
    return error_set(err, -EINVAL, "--phase-pattern '%s' is not a regular expression: %s", text,
                     reason);
}

void phase_pattern_free(struct phase_pattern *pattern)
{
    regfree(&pattern->whole);
    if (pattern->has_filter)
        regfree(&pattern->filter);
}

static bool matches(struct line_scanner *scanner, regmatch_t groups[2])
{
    const struct phase_pattern *pattern = scanner->pattern;

    scanner->line[scanner->size] = '\0';
    scanner->tried_size = scanner->size;
    /* Asking for no groups is several times faster, and most lines do not match. */
    return scanner->size > 0 &&
           regexec(pattern->has_filter ? &pattern->filter : &pattern->whole, scanner->line, 0, NULL,
                   0) == 0 &&
           regexec(&pattern->whole, scanner->line, 2, groups, 0) == 0;
}

static void report(struct line_scanner *scanner, int64_t now_ns)
{
    regmatch_t groups[2];
    char *name = scanner->line;

    if (scanner->is_reported || !matches(scanner, groups))
        return;
    if (groups[1].rm_eo > groups[1].rm_so) {
        name[groups[1].rm_eo] = '\0';
        name += groups[1].rm_so;
    }
    name += strspn(name, " \t");
    for (size_t size = strlen(name); size > 0 && strchr(" \t", name[size - 1]); size--)
        name[size - 1] = '\0';
    scanner->found(scanner->context, name, scanner->matched_ns ? scanner->matched_ns : now_ns);
    scanner->is_reported = true;
}

static void try_unfinished_line(struct line_scanner *scanner, int64_t now_ns)
{
    regmatch_t groups[2];

    if (scanner->is_reported || scanner->size == scanner->tried_size)
        return;
    if (!matches(scanner, groups)) {
        scanner->matched_ns = 0;
        return;
    }
    if (scanner->matched_ns == 0)
        scanner->matched_ns = now_ns;
    /* "Epoch 1" may yet become "Epoch 10", and a $ may cease to match. */
    scanner->may_grow =
        (size_t)groups[0].rm_eo == scanner->size && scanner->size < PHASE_LINE_BYTES &&
        (groups[1].rm_eo <= groups[1].rm_so || groups[1].rm_eo == groups[0].rm_eo ||
         regexec(&scanner->pattern->whole, scanner->line, 0, NULL, REG_NOTEOL) != 0);
}

void line_scanner_read(struct line_scanner *scanner, const char *bytes, size_t size, int64_t now_ns)
{
    for (const char *at = bytes; at < bytes + size; at++) {
        if (*at == '\n' || *at == '\r') {
            report(scanner, now_ns);
            scanner->size = scanner->tried_size = 0;
            scanner->matched_ns = 0;
            scanner->is_reported = false;
            scanner->state = SCAN_TEXT;
        } else if (scanner->state == SCAN_ESCAPE) {
            scanner->state = *at == '[' || *at == '(' ? SCAN_SEQUENCE : SCAN_TEXT;
        } else if (scanner->state == SCAN_SEQUENCE) {
            scanner->state = *at >= '@' && *at <= '~' ? SCAN_TEXT : SCAN_SEQUENCE;
        } else if (*at == '\x1b') {
            scanner->state = SCAN_ESCAPE;
        } else if (*at != '\0' && scanner->size < PHASE_LINE_BYTES) {
            scanner->line[scanner->size++] = *at;
        }
    }
    try_unfinished_line(scanner, now_ns);
}

int64_t line_scanner_serve(struct line_scanner *scanner, int64_t now_ns)
{
    if (scanner->is_reported || scanner->matched_ns == 0 || scanner->may_grow)
        return INT64_MAX;
    if (now_ns < scanner->matched_ns + UNFINISHED_LINE_NS)
        return scanner->matched_ns + UNFINISHED_LINE_NS;
    report(scanner, now_ns);
    return INT64_MAX;
}
