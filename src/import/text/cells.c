#include "import/text/cells.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/parse.h"
#include "base/text.h"

/* The bytes of a blank at the start of the text: also a no-break space, in UTF-8 or Latin-1. */
static size_t blank_size(const char *text)
{
    if (*text == ' ' || *text == '\t' || *text == '\xa0')
        return 1;
    if (*text == '\xc2')
        return text[1] == '\xa0' ? 2 : 0;
    return *text == '\xe2' && text_starts_with(text, "\xe2\x80\xaf") ? 3 : 0;
}

static void trim_end(const char *start, char *end)
{
    for (;;) {
        if (end > start && (end[-1] == ' ' || end[-1] == '\t'))
            end--;
        else if (end - start >= 2 && end[-2] == '\xc2' && end[-1] == '\xa0')
            end -= 2;
        else
            break;
    }
    *end = '\0';
}

/* Moves the quoted text over its opening quote. Returns what follows it, or NULL. */
static char *unquote(char *cell)
{
    char *to = cell, *from = cell + 1;

    for (; *from != '"' || from[1] == '"'; from++) {
        if (!*from)
            return NULL;
        from += *from == '"';
        *to++ = *from;
    }
    trim_end(cell, to);
    return from + 1;
}

static char *skip_blanks(char *text, char separator)
{
    while ((*text != separator || separator == ' ') && blank_size(text))
        text += blank_size(text);
    return text;
}

bool cells_split(struct cells *cells, const char *line, const char *separator)
{
    cells->texts.count = 0;
    buffer_clear(&cells->copy);
    buffer_append(&cells->copy, line, strlen(line) + 1);
    if (cells->copy.failed)
        return false;
    for (char *at = cells->copy.data; at;) {
        char *cell = skip_blanks(at, *separator);

        cell += cell[0] == '=' && cell[1] == '"'; /* how text is kept from Excel's guessing */
        char *rest = *cell == '"' ? unquote(cell) : cell;
        if (!rest)
            return false;
        char *end = *separator == ' ' ? strpbrk(rest, " \t") : strstr(rest, separator);
        at = end ? end + strlen(separator) : NULL;
        if (rest == cell)
            trim_end(cell, end ? end : cell + strlen(cell));
        if (!ARRAY_PUSH(&cells->texts, skip_blanks(cell, ' ')))
            return false;
    }
    while (cells->texts.count > 0 && !*cells->texts.items[cells->texts.count - 1])
        cells->texts.count--;
    return true;
}

void cells_release(struct cells *cells)
{
    ARRAY_FREE(&cells->texts);
    buffer_free(&cells->copy);
}

static bool is_missing(const char *text)
{
    static const char *const words[] = {"",
                                        "-",
                                        "--",
                                        "\xe2\x80\x93",
                                        "\xe2\x80\x94",
                                        "?",
                                        "n/a",
                                        "n.a.",
                                        "na",
                                        "inf",
                                        "infinity",
                                        "nan",
                                        "null",
                                        "none",
                                        "nil",
                                        "err!",
                                        "unknown",
                                        "\\n",
                                        "not supported",
                                        "unknown error",
                                        "not available",
                                        "missing"};

    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    /* A spreadsheet's errors are like #DIV/0!, and nvidia-smi's like [Unknown Error]. */
    return text[0] == '#' || (text[0] == '[' && text_ends_with(text, "]"));
}

static bool is_group(const char *text)
{
    return strspn(text, "0123456789") == 3;
}

/* Copies sign, digits, points and commas, without blanks or apostrophes between thousands. */
static const char *copy_digits(const char *text, char *digits, size_t capacity)
{
    size_t size = 0;

    for (; size + 1 < capacity; text++) {
        size_t gap = *text == '\'' ? 1 : blank_size(text);
        bool after_digit = size > 0 && isdigit((unsigned char)digits[size - 1]);
        bool in_exponent = size > 0 && (digits[size - 1] | 0x20) == 'e';

        if (gap && after_digit && is_group(text + gap))
            text += gap;
        if (!isdigit((unsigned char)*text) && *text != '.' && *text != ',' &&
            !((*text == '-' || *text == '+') && (size == 0 || in_exponent)) &&
            !((*text | 0x20) == 'e' && after_digit))
            break;
        digits[size++] = *text;
    }
    digits[size] = '\0';
    return text;
}

/* Which mark is the decimal one: 0 if there is none, and '?' if the digits do not tell. */
static char decimal_mark_of(const char *digits, char *proven)
{
    const char *first = strpbrk(digits, ".,"), *last = first;

    if (!first)
        return 0;
    for (const char *next; (next = strpbrk(last + 1, ".,"));)
        last = next;
    size_t lead = (size_t)(first - digits) - (*digits == '-' || *digits == '+');
    if (first == last && is_group(last + 1) && !last[4] && lead >= 1 && lead <= 3 &&
        first[-(ptrdiff_t)lead] != '0')
        return '?';
    if (first == last || *first != *last)
        return *proven = *last;
    *proven = *last == '.' ? ',' : '.';
    return 0;
}

enum cell_reading cell_read_number(const char *text, char mark, struct cell_number *out)
{
    char *to = out->digits;

    out->proven_mark = 0;
    out->unit = copy_digits(text + (*text == '\''), out->digits, sizeof(out->digits));
    while (blank_size(out->unit))
        out->unit += blank_size(out->unit);
    char decimal = decimal_mark_of(out->digits, &out->proven_mark);
    if (decimal == '?' && !mark)
        return CELL_AMBIGUOUS;
    if (decimal == '?')
        decimal = (char)(mark == 'd' ? *strpbrk(out->digits, ".,") : mark);

    for (const char *from = out->digits; *from; from++) {
        if (*from != '.' && *from != ',')
            *to++ = *from;
        else if (*from == decimal)
            *to++ = '.';
        else if (!is_group(from + 1))
            return CELL_OTHER;
    }
    *to = '\0';
    if (parse_double(out->digits, &out->value))
        return CELL_NUMBER;
    return is_missing(text) ? CELL_MISSING : CELL_OTHER;
}
