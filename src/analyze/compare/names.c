#include "analyze/compare/names.h"

#include <ctype.h>
#include <string.h>

#include "base/array.h"

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || (unsigned char)byte >= 0x80;
}

static bool is_name_byte(char byte)
{
    return is_word_byte(byte) || byte == '.' || byte == '-' || byte == '+';
}

static bool has_prefix(const char *at, const char *end, const char *prefix)
{
    return (size_t)(end - at) >= strlen(prefix) && memcmp(at, prefix, strlen(prefix)) == 0;
}

static size_t count_kind(const char *word, size_t size, int (*is_kind)(int))
{
    size_t count = 0;

    for (size_t i = 0; i < size; i++)
        count += is_kind((unsigned char)word[i]) != 0;
    return count;
}

void name_append_relative(struct buffer *out, const char *bytes, size_t size, const char *folder)
{
    size_t length = folder ? strlen(folder) : 0;
    const char *end = bytes + size;

    for (const char *at = bytes;
         length > 1 && (at = memmem(at, (size_t)(end - at), folder, length));) {
        at += length;
        if (at < end && is_name_byte(*at))
            continue;
        buffer_append(out, bytes, (size_t)(at - bytes) - length);
        buffer_putc(out, '.');
        bytes = at;
    }
    buffer_append(out, bytes, (size_t)(end - bytes));
}

/* The length of what mkstemp's callers put before their random letters, or 0. */
static size_t temporary_prefix(const char *word, size_t size)
{
    static const struct {
        const char *prefix;
        size_t random_letters;
    } makers[] = {{"cc", 6}, {"tmp", 6}, {"tmp", 8}, {"rustc", 6}};

    for (size_t i = 0; i < COUNT_OF(makers); i++)
        if (size == strlen(makers[i].prefix) + makers[i].random_letters &&
            has_prefix(word, word + size, makers[i].prefix))
            return strlen(makers[i].prefix);
    return 0;
}

static bool is_pid(const char *word, size_t size, const int64_t *pids, size_t pid_count)
{
    int64_t number = 0;

    if (size > 10 || count_kind(word, size, isdigit) < size)
        return false;
    for (size_t i = 0; i < size; i++)
        number = number * 10 + (word[i] - '0');
    for (size_t i = 0; i < pid_count; i++)
        if (pids[i] == number)
            return true;
    return false;
}

/* Hashes and time stamps anywhere; and in a temporary folder, anything that looks drawn by lot. */
static bool is_random(const char *word, size_t size, bool in_temporary)
{
    size_t digits = count_kind(word, size, isdigit), capitals = count_kind(word, size, isupper);

    if (count_kind(word, size, isxdigit) == size && digits > 0 && size >= (digits < size ? 6 : 9))
        return true;
    return in_temporary && (digits == size ? size >= 3 : size >= 6 && digits + capitals > 0);
}

/* The length of the system's temporary folder, with its slash, if the text starts with one. */
static size_t temporary_root(const char *at, const char *end)
{
    static const char *const roots[] = {"/tmp/", "/dev/shm/", "/T/"};

    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (has_prefix(at, end, roots[i]))
            return strlen(roots[i]);
    return 0;
}

static const char *skip(const char *at, const char *end, bool (*is_part)(char))
{
    while (at < end && is_part(*at))
        at++;
    return at;
}

void name_append_steady(struct buffer *out, const char *bytes, size_t size, const int64_t *pids,
                        size_t pid_count)
{
    const char *at = bytes, *end = bytes + size;
    const char *temporary_end = bytes; /* of the name of a temporary file, while inside one */

    while (at < end) {
        size_t root = temporary_root(at, end);
        size_t length = (size_t)(skip(at, end, is_word_byte) - at);
        size_t prefix = temporary_prefix(at, length);

        if (root > 0) {
            buffer_append(out, at, root);
            at += root;
            temporary_end = skip(at, end, is_name_byte);
            if (temporary_end > at && has_prefix(temporary_end, end, "/")) {
                buffer_putc(out, '*');
                at = temporary_end;
            }
            continue;
        }
        if (has_prefix(at, end, "tmp.") && skip(at + 4, end, is_word_byte) - at == 14) {
            prefix = 4; /* mktemp's own pattern */
            length = 14;
        }
        if (length == 0) {
            buffer_putc(out, *at++);
        } else if (prefix > 0 || is_pid(at, length, pids, pid_count) ||
                   is_random(at, length, at < temporary_end)) {
            buffer_append(out, at, prefix);
            buffer_putc(out, '*');
        } else {
            buffer_append(out, at, length);
        }
        at += length;
    }
}

void name_append_unnumbered(struct buffer *out, const char *text)
{
    for (const char *at = text, *end = text + strlen(text); at < end;) {
        size_t length = MAX((size_t)(skip(at, end, is_name_byte) - at), 1);

        if (isdigit((unsigned char)at[*at == '.']) && strspn(at, "0123456789.") == length)
            buffer_putc(out, '*');
        else
            buffer_append(out, at, length);
        at += length;
    }
}

void name_append_unmeasured(struct buffer *out, const char *text)
{
    bool is_first = true;

    for (const char *at = text, *end = text + strlen(text); at < end;) {
        size_t whole = strspn(at, "0123456789"), length = whole;

        if (whole == 0)
            length = MAX((size_t)(skip(at, end, is_word_byte) - at), 1);
        else if (at[whole] == '.' && isdigit((unsigned char)at[whole + 1]))
            length += 1 + strspn(at + whole + 1, "0123456789");
        if (whole == 0 || (is_first && length == whole))
            buffer_append(out, at, length);
        else
            buffer_putc(out, '*');
        is_first &= whole == 0;
        at += length;
    }
}

size_t name_recipe_length(const char *folder, size_t size)
{
    size_t revision = size, last_dash = size;

    while (revision > 0 && folder[revision - 1] != '-')
        revision--;
    /* A name may hold dashes and so may a version, but a version nearly always starts with a digit.
     */
    for (size_t at = revision > 2 ? revision - 2 : 0; at > 0; at--) {
        if (folder[at] != '-')
            continue;
        if (isdigit((unsigned char)folder[at + 1]))
            return at;
        last_dash = last_dash == size ? at : last_dash;
    }
    return last_dash;
}
