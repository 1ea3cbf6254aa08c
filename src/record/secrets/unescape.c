#include "record/secrets/unescape.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"

static const struct {
    const char *prefix;
    char byte; /* 0 if two hexadecimal digits follow */
} escapes[] = {
    {"%"}, {"\\u00"}, {"\\x"}, {"&quot;", '"'}, {"&#34;", '"'}, {"&#39;", '\''}, {"&amp;", '&'},
};

/* Returns the length of the escape at the start of the text, or 0 if it is none of a mark. */
static size_t read_escape(struct span text, char *byte)
{
    for (size_t i = 0; is_one_of(*text.at, "%\\&") && i < COUNT_OF(escapes); i++) {
        if (!span_starts_with(text, escapes[i].prefix))
            continue;
        size_t length = strlen(escapes[i].prefix);
        const char *digits = text.at + length;

        *byte = escapes[i].byte;
        if (*byte)
            return length;
        if (text.end - digits < 2 || skip_over(digits, digits + 2, HEX_DIGITS) != digits + 2)
            return 0;
        *byte = (char)strtol((char[]){digits[0], digits[1], '\0'}, NULL, 16);
        return ispunct((unsigned char)*byte) || *byte == ' ' ? length + 2 : 0;
    }
    return 0;
}

bool unescape(struct span escaped, struct unescaped *out, bool *failed)
{
    struct span rest = escaped;
    size_t count = 0, room = span_length(escaped) + 1;
    char byte;

    while (rest.at < rest.end && read_escape(rest, &byte) == 0)
        rest.at++;
    if (rest.at == rest.end)
        return false;
    /* One block: the sources, and then the text. */
    out->sources = malloc(room * (sizeof(*out->sources) + 1));
    *failed |= !out->sources;
    if (!out->sources)
        return false;
    char *text = (char *)(out->sources + room);
    for (rest = escaped; rest.at < rest.end; count++) {
        size_t length = read_escape(rest, &byte);

        out->sources[count] = rest.at;
        text[count] = (char)(length ? byte : *rest.at);
        rest.at += MAX(length, 1);
    }
    out->sources[count] = escaped.end;
    out->text = (struct span){text, text + count};
    return true;
}

void unescaped_free(struct unescaped *unescaped)
{
    free((void *)unescaped->sources);
}

struct span unescaped_source(const struct unescaped *unescaped, struct span part)
{
    return (struct span){unescaped->sources[part.at - unescaped->text.at],
                         unescaped->sources[part.end - unescaped->text.at]};
}
