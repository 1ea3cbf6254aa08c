/*
 * Each function gets the position of a token, and returns the one after it, or NULL to give up. The
 * last byte is always a "}", which ends any run of digits or spaces without a check of the
 * position.
 */
#include "import/text/json_items.h"

#include <ctype.h>
#include <string.h>

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

enum {
    DEEPEST = 64 /* which bounds the recursion */
};

struct scanner {
    struct json_reader *reader;
    const char *end;
    size_t most_depth;
    struct json_unescaper *unescaper;
};

static inline const char *skip_spaces(const char *at)
{
    while ((unsigned char)*at <= ' ' && (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r'))
        at++;
    return at;
}

static inline bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static inline const char *skip_digits(const char *at)
{
    if (!is_digit(*at))
        return NULL;
    while (is_digit(*++at))
        continue;
    return at;
}

static inline const char *skip_number(const char *at)
{
    at += *at == '-';
    at = *at == '0' ? at + 1 : skip_digits(at);
    if (at && *at == '.')
        at = skip_digits(at + 1);
    if (at && (*at | 0x20) == 'e')
        at = skip_digits(at + 1 + (at[1] == '-' || at[1] == '+'));
    return at;
}

static const char *skip_literal(const char *at)
{
    const char *word = *at == 't' ? "true" : *at == 'f' ? "false" : "null";

    while (*word && *at == *word)
        at++, word++;
    return *word ? NULL : at;
}

/* The first quote, backslash or control character, or else the last byte. */
static inline const char *find_special(const char *at, const char *end)
{
    for (; end - at > 8; at += 8) {
        uint64_t word = little_endian_load(at);
        /* Flipping one bit makes a quote the byte just above the control characters. */
        uint64_t low = (word ^ EACH_BYTE(0x02)) - EACH_BYTE(0x21);
        uint64_t backslash = (word ^ EACH_BYTE('\\')) - EACH_BYTE(1);
        uint64_t found = (low | backslash) & ~word & EACH_BYTE(0x80);

        if (found)
            return at + __builtin_ctzll(found) / 8;
    }
    while (at + 1 < end && *at != '"' && *at != '\\' && (unsigned char)*at >= ' ')
        at++;
    return at;
}

/* From the first special byte of a text on. */
static const char *skip_escapes(const char *at, const char *end)
{
    while (*at == '\\') {
        int digits = at[1] == 'u' ? 4 : 0;

        if (!at[1] || !strchr("\"\\/bfnrtu", at[1]))
            return NULL;
        for (at += 2; digits > 0; digits--)
            if (!isxdigit((unsigned char)*at++))
                return NULL;
        at = find_special(at, end);
    }
    return *at == '"' ? at + 1 : NULL;
}

static inline bool emit(struct scanner *scanner, enum json_token token, const char *start,
                        const char *end, size_t depth)
{
    struct json_text text = {start, (size_t)(end - start)};

    return scanner->reader->on_token(scanner->reader, token, text, depth) == 0;
}

static inline bool wants_to_skip(struct scanner *scanner)
{
    bool skip = scanner->reader->skip;

    scanner->reader->skip = false;
    return skip;
}

static const char *read_escaped(struct scanner *scanner, const char *at, enum json_token token,
                                size_t depth, bool silent)
{
    const char *end = skip_escapes(find_special(at + 1, scanner->end), scanner->end);
    struct json_text text = {at, end ? (size_t)(end - at) : 0};

    if (!end || silent)
        return end;
    return json_unescape(&scanner->unescaper, &text) &&
                   emit(scanner, token, text.bytes, text.bytes + text.size, depth)
               ? end
               : NULL;
}

static inline const char *read_text(struct scanner *scanner, const char *at, enum json_token token,
                                    size_t depth, bool silent)
{
    const char *end = find_special(at + 1, scanner->end);

    if (*end != '"')
        return read_escaped(scanner, at, token, depth, silent);
    return silent || emit(scanner, token, at + 1, end, depth) ? end + 1 : NULL;
}

static const char *read_container(struct scanner *scanner, const char *at, size_t depth,
                                  bool silent);

/* Gives up on a container that takes the last byte, since the one around it cannot end then. */
static inline const char *read_value(struct scanner *scanner, const char *at, size_t depth,
                                     bool silent)
{
    if (*at == '"')
        return read_text(scanner, at, JSON_STRING, depth, silent);
    if (*at == '{' || *at == '[') {
        at = read_container(scanner, at, depth, silent);
        return at == scanner->end ? NULL : at;
    }
    bool is_number = is_digit(*at) || *at == '-';
    const char *end = is_number ? skip_number(at) : skip_literal(at);

    return end && (silent || emit(scanner, is_number ? JSON_NUMBER : JSON_LITERAL, at, end, depth))
               ? end
               : NULL;
}

static const char *read_container(struct scanner *scanner, const char *at, size_t depth,
                                  bool silent)
{
    bool is_object = *at == '{';
    char closing = is_object ? '}' : ']';

    if (depth >= scanner->most_depth ||
        (!silent && !emit(scanner, is_object ? JSON_OBJECT : JSON_ARRAY, at, at, depth)))
        return NULL;
    silent |= wants_to_skip(scanner);
    at = skip_spaces(at + 1);
    for (bool goes_on = *at != closing; goes_on;) {
        if (is_object) {
            at = *at == '"' ? read_text(scanner, at, JSON_KEY, depth + 1, silent) : NULL;
            if (!at || *(at = skip_spaces(at)) != ':')
                return NULL;
            at = skip_spaces(at + 1);
        }
        at = read_value(scanner, at, depth + 1, silent | wants_to_skip(scanner));
        if (!at)
            return NULL;
        at = skip_spaces(at);
        goes_on = *at == ',';
        if (goes_on)
            at = skip_spaces(at + 1);
    }
    return *at == closing && (silent || emit(scanner, JSON_END, at, at, depth)) ? at + 1 : NULL;
}

size_t json_read_items(const char *bytes, size_t size, size_t most_depth,
                       struct json_reader *reader)
{
    while (size > 0 && bytes[size - 1] != '}')
        size--;
    struct scanner scanner = {reader, bytes + size, MIN(most_depth, DEEPEST)};
    const char *done = bytes;

    while (done < scanner.end) {
        const char *at = skip_spaces(done);

        if (*at != ',' || *(at = skip_spaces(at + 1)) != '{' ||
            !(at = read_container(&scanner, at, 0, false)))
            break;
        done = at;
    }
    json_unescaper_free(scanner.unescaper);
    return (size_t)(done - bytes);
}
