#include "record/marks/phase_pattern.h"

#include <string.h>

#include "base/buffer.h"

static void spell_digits(struct buffer *out, const char *text)
{
    bool in_set = false;

    for (const char *at = text; *at; at++) {
        if (at[0] == '\\' && at[1] == 'd') {
            buffer_puts(out, in_set ? "0-9" : "[0-9]");
            at++;
            continue;
        }
        const char *class_end = in_set && at[0] == '[' && at[1] == ':' ? strstr(at, ":]") : NULL;
        size_t length = class_end                           ? (size_t)(class_end + 2 - at)
                        : !in_set && at[0] == '\\' && at[1] ? 2
                                                            : 1;
        if (length == 1 && (*at == '[' || *at == ']'))
            in_set = *at == '[';
        buffer_append(out, at, length);
        at += length - 1;
    }
}

int phase_pattern_compile(regex_t *pattern, const char *text, struct error *err)
{
    struct buffer spelled = {0};
    char reason[128];

    spell_digits(&spelled, text);
    int code = spelled.failed ? REG_ESPACE : regcomp(pattern, buffer_text(&spelled), REG_EXTENDED);
    buffer_free(&spelled);
    if (code == 0)
        return 0;
    regerror(code, NULL, reason, sizeof(reason));
    return error_set(err, -EINVAL, "--phase-pattern '%s' is not a regular expression: %s", text,
                     reason);
}

/* The name of the phase that the line begins, or NULL. */
static const char *match_line(const regex_t *pattern, char *line)
{
    regmatch_t groups[2];

    /* Asking for no groups is several times faster, and most lines do not match. */
    if (regexec(pattern, line, 0, NULL, 0) != 0 || regexec(pattern, line, 2, groups, 0) != 0)
        return NULL;
    if (groups[1].rm_eo > groups[1].rm_so) {
        line[groups[1].rm_eo] = '\0';
        line += groups[1].rm_so;
    }
    line += strspn(line, " \t");
    for (size_t size = strlen(line); size > 0 && strchr(" \t", line[size - 1]); size--)
        line[size - 1] = '\0';
    return line;
}

void phase_pattern_scan(const regex_t *pattern, struct line_scanner *scanner, const char *bytes,
                        size_t size, void (*found)(void *context, const char *name), void *context)
{
    for (const char *at = bytes; at < bytes + size; at++) {
        if (*at == '\n' || *at == '\r') {
            scanner->line[scanner->size] = '\0';
            const char *name = scanner->size > 0 ? match_line(pattern, scanner->line) : NULL;
            if (name)
                found(context, name);
            scanner->size = 0;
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
}
