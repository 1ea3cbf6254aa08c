#include "import/formats/profile/folded_survey.h"

#include <ctype.h>
#include <string.h>

#include "import/source/input.h"

enum {
    MOST_LINES = 200,
    SHORTEST_ADDRESS = 6, /* a frame of fewer digits is a table's cell */
};

static const char *before_any(const char *start, const char *end, const char *bytes)
{
    while (end > start && end[-1] && strchr(bytes, end[-1]))
        end--;
    return end;
}

static bool holds_any(const char *start, const char *end, const char *bytes)
{
    for (; *bytes; bytes++)
        if (memchr(start, *bytes, (size_t)(end - start)))
            return true;
    return false;
}

const char *folded_trim(const char *start, const char *end)
{
    return before_any(start, end, " \t\r\n");
}

const char *folded_find_count(const char *start, const char *end)
{
    const char *at = before_any(start, end, "0123456789.");
    const char *mark = at > start && (at[-1] == '+' || at[-1] == '-') ? at - 1 : at;

    if (at < end && mark > start && tolower((unsigned char)mark[-1]) == 'e')
        at = before_any(start, mark - 1, "0123456789.");
    return at < end && at > start && isblank((unsigned char)at[-1]) && isdigit((unsigned char)*at)
               ? at
               : NULL;
}

/* A date or a time of day, perhaps in brackets: how a line of a log begins. */
static bool begins_with_time(const char *at, const char *end)
{
    int separators = 0;

    for (at += *at == '['; at + 1 < end && isdigit((unsigned char)*at); at++)
        if (at[1] == ':' || at[1] == '-' || at[1] == '/')
            separators++, at++;
    return separators >= 2;
}

static bool could_be_frame(const char *start, const char *end, bool is_root)
{
    if (start == end || holds_any(start, end, "()<>[]{}"))
        return true;
    if (isblank((unsigned char)*start) || isblank((unsigned char)end[-1]) ||
        begins_with_time(start, end))
        return false;
    if (before_any(start, end, "0123456789.,-") == start)
        return !holds_any(start, end, ".,-") && (is_root || end - start >= SHORTEST_ADDRESS);
    /* Ruby has "name=" and C++ "operator==", but neither "name=1". */
    return !holds_any(start, before_any(start, end, "="), "=");
}

struct tally {
    size_t lines, counted, stacks, with_two_counts;
    size_t nested, like_code, otherwise_separated;
    size_t heading_cells, like_heading; /* of a first line without a count, and rows with as many */
};

static bool is_phrase(const char *start, const char *end)
{
    return holds_any(start, end, " ") && !holds_any(start, end, "(<[:`_");
}

/* A function's name has no tab, and commas only between its brackets. */
static bool has_other_separator(const char *start, const char *end)
{
    int depth = 0;

    for (const char *at = start; at < end; at++) {
        depth += holds_any(at, at + 1, "(<[{") - holds_any(at, at + 1, ")>]}");
        if (*at == '\t' || (*at == ',' && depth == 0 && at + 1 < end && at[1] != ' '))
            return true;
    }
    return false;
}

static void tally_stack(struct tally *tally, const char *start, const char *end, bool is_fraction)
{
    bool has_letter = false;
    size_t frames = 0, phrases = 0, depth = 0;

    if (strchr(",;=", end[-1]) || begins_with_time(start, end))
        return;
    for (const char *frame = start, *at = start; at <= end; at++) {
        if (at < end) {
            has_letter |= isalpha((unsigned char)*at) || (*at & 0x80);
            /* Rust's [u8; 4] has a semicolon and a blank. */
            depth += (*at == '[') - (*at == ']' && depth > 0);
            if (*at != ';' || (depth > 0 && at[1] == ' '))
                continue;
        }
        if ((frames > 0 && frame < at && isblank((unsigned char)*frame)) ||
            !could_be_frame(frame, at, frames == 0))
            return;
        frames++;
        phrases += is_phrase(frame, at);
        frame = at + 1;
    }
    bool has_blank = holds_any(start, end, " \t");
    bool like_code =
        has_blank
            ? end[-1] == ')' && holds_any(start, end, ":") && isdigit((unsigned char)end[-2])
            : end[-1] != ':' && holds_any(start, end, ":`(<[") && !holds_any(start, end, "{/");
    bool has_two_counts = folded_find_count(start, end) != NULL;
    if (!has_letter || (phrases == frames && (frames > 1 || !has_two_counts)) ||
        (phrases > 0 && is_fraction))
        return;
    tally->stacks++;
    tally->with_two_counts += has_two_counts;
    tally->nested += frames > 1;
    tally->like_code += like_code;
    tally->otherwise_separated += !has_two_counts && has_other_separator(start, end);
    tally->like_heading += frames == tally->heading_cells;
}

static void tally_line(struct tally *tally, const char *start, const char *end)
{
    const char *count = folded_find_count(start, end);

    if (count && folded_trim(start, count) == start)
        return; /* an empty stack */
    while (isblank((unsigned char)*start))
        start++;
    if (count)
        tally_stack(tally, start, folded_trim(start, count),
                    holds_any(count, end, ".") && !holds_any(count, end, "eE"));
    else if (tally->lines == 0)
        for (const char *at = start; at <= end; at++)
            tally->heading_cells += at == end || *at == ';';
    tally->lines++;
    tally->counted += count != NULL;
}

struct folded_survey folded_survey(const char *text, size_t size)
{
    struct tally tally = {0};
    const char *limit = text + size;

    for (const char *line = text, *next; line < limit && tally.lines < MOST_LINES; line = next) {
        for (next = line; next < limit && *next != '\n' && *next != '\r';)
            next++;
        /* A line that the head cuts says nothing, but one stack may be longer than the head. */
        if (next == limit && size >= IMPORT_HEAD_BYTES / 4 && tally.lines > 0)
            break;
        const char *end = folded_trim(line, next);
        next += next < limit;
        if (end > line && *line != '#')
            tally_line(&tally, line, end);
    }
    bool is_table = tally.heading_cells > 1 && tally.like_heading == tally.stacks;
    /* Without callers, "main 5" could as well be "apples 5". */
    bool is_flat = tally.stacks == tally.lines && 2 * tally.like_code > tally.lines;

    return (struct folded_survey){
        .is_folded = is_flat || (tally.nested > 0 && 2 * tally.stacks >= tally.lines &&
                                 2 * tally.stacks > tally.counted && !is_table),
        .has_other_separator = tally.nested == 0 && 2 * tally.otherwise_separated > tally.stacks,
        .has_two_counts = tally.stacks > 1 && tally.with_two_counts == tally.stacks};
}
