#include "base/text.h"

#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

/* One character, or the escape that stands for it. */
struct glyph {
    char text[12];
    size_t consumed; /* bytes of the source */
    size_t width;
    bool escaped;
};

/* Controls, line separators, direction overrides, and the two characters that XML forbids. */
static bool is_control(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character <= 0x9f) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069) || character == 0xfffe ||
           character == 0xffff;
}

size_t utf8_decode(const char *bytes, size_t size, uint32_t *character)
{
    utf8proc_int32_t decoded;
    utf8proc_ssize_t length =
        utf8proc_iterate((const utf8proc_uint8_t *)bytes, (utf8proc_ssize_t)size, &decoded);

    if (length <= 0)
        return 0;
    *character = (uint32_t)decoded;
    return (size_t)length;
}

void utf8_append(struct buffer *out, uint32_t character)
{
    utf8proc_uint8_t bytes[4];

    buffer_append(out, bytes, (size_t)utf8proc_encode_char((utf8proc_int32_t)character, bytes));
}

static struct glyph next_glyph(const char *text)
{
    struct glyph glyph = {0};
    uint32_t character;

    /* The closing NUL is no continuation byte, so decoding stops at it. */
    glyph.consumed = utf8_decode(text, 4, &character);
    if (glyph.consumed > 0 && !is_control(character)) {
        memcpy(glyph.text, text, glyph.consumed);
        glyph.width = (size_t)utf8proc_charwidth((utf8proc_int32_t)character);
        return glyph;
    }
    if (*text == '\n' || *text == '\t')
        snprintf(glyph.text, sizeof(glyph.text), "\\%c", *text == '\n' ? 'n' : 't');
    else
        snprintf(glyph.text, sizeof(glyph.text), "\\x%02x", (unsigned char)*text);
    glyph.consumed = 1;
    glyph.width = strlen(glyph.text);
    glyph.escaped = true;
    return glyph;
}

/* The length of the printable ASCII at the start that is not in `special`: nearly all text. */
static size_t plain_length(const char *text, const char *special)
{
    size_t length = 0, limit = *special ? strcspn(text, special) : SIZE_MAX;

    while (length < limit && text[length] >= ' ' && text[length] < 0x7f)
        length++;
    return length;
}

/* Appends the glyphs, writing each character in `special` through the format `as`. */
static void append_escaped(struct buffer *out, const char *text, const char *special,
                           const char *as)
{
    size_t plain = plain_length(text, special);

    buffer_append(out, text, plain);
    for (text += plain; *text;) {
        struct glyph glyph = next_glyph(text);
        if (!glyph.escaped && strchr(special, *text))
            buffer_printf(out, as, *text);
        else
            buffer_puts(out, glyph.text);
        text += glyph.consumed;
    }
}

void text_append_plain(struct buffer *out, const char *text)
{
    append_escaped(out, text, "", "%c");
}

void text_append_markup(struct buffer *out, const char *text)
{
    append_escaped(out, text, "<>&\"'", "&#%d;");
}

void text_append_markdown(struct buffer *out, const char *text)
{
    append_escaped(out, text, "\\`*_[]<>|&~#$!@", "\\%c");
}

void text_append_shell_word(struct buffer *out, const char *text)
{
    bool bare = *text != '\0', printable = true;

    for (const char *at = text; bare && *at; at++)
        bare = ((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z') || (*at >= '+' && *at <= ':') ||
               strchr("_=@%", *at);
    for (const char *at = text + plain_length(text, ""); *at;) {
        struct glyph glyph = next_glyph(at);
        printable &= !glyph.escaped;
        at += glyph.consumed;
    }
    if (bare) {
        buffer_puts(out, text);
        return;
    }
    buffer_puts(out, printable ? "'" : "$'");
    if (printable)
        append_escaped(out, text, "'", "'\\%c'");
    else
        append_escaped(out, text, "'\\", "\\%c");
    buffer_putc(out, '\'');
}

void text_append_command(struct buffer *out, const char *argv, size_t size)
{
    for (size_t at = 0; at < size; at += strlen(argv + at) + 1) {
        if (at > 0)
            buffer_putc(out, ' ');
        text_append_shell_word(out, argv + at);
    }
}

size_t text_width(const char *text)
{
    size_t width = plain_length(text, "");

    for (text += width; *text;) {
        struct glyph glyph = next_glyph(text);
        width += glyph.width;
        text += glyph.consumed;
    }
    return width;
}

size_t text_append_fitted(struct buffer *out, const char *text, size_t max_width)
{
    size_t total = text_width(text);

    if (total <= max_width) {
        text_append_plain(out, text);
        return total;
    }
    if (max_width == 0)
        return 0;

    /* The end of a path or command usually tells it apart, so the end gets the larger share. */
    size_t head = (max_width - 1) * 2 / 5, tail_from = total - (max_width - 1 - head);
    size_t position = 0, written = 1;
    bool cut = false;
    while (*text) {
        struct glyph glyph = next_glyph(text);
        if (position + glyph.width <= head || position >= tail_from) {
            buffer_puts(out, glyph.text);
            written += glyph.width;
        } else if (!cut) {
            buffer_puts(out, "…");
            cut = true;
        }
        position += glyph.width;
        text += glyph.consumed;
    }
    return written;
}

bool text_starts_with(const char *text, const char *prefix)
{
    /* It is asked of every task, and mostly the first letter tells. */
    return !*prefix || (*text == *prefix && strncmp(text, prefix, strlen(prefix)) == 0);
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);

    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

const char *text_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}
