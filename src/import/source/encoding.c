#include "import/source/encoding.h"

#include <string.h>

#include "base/text.h"

enum {
    SNIFF_BYTES = 32,
    REPLACEMENT_CHARACTER = 0xfffd
};

/* Without a mark, UTF-16 shows in ASCII text as a NUL beside every character. */
static bool looks_like_utf16(const char *bytes, size_t size, bool big_endian)
{
    size = MIN(size, SNIFF_BYTES) & ~(size_t)1;
    for (size_t i = 0; i < size; i += 2)
        if (bytes[i + !big_endian] != 0 || bytes[i + big_endian] == 0)
            return false;
    return size >= 4;
}

static struct encoding detect(const char *bytes, size_t size)
{
    static const struct {
        const char *mark;
        struct encoding encoding;
    } marks[] = {
        {"\xef\xbb\xbf", {1, false, 3}}, {"\xff\xfe\0\0", {4, false, 4}},
        {"\0\0\xfe\xff", {4, true, 4}},  {"\xff\xfe", {2, false, 2}},
        {"\xfe\xff", {2, true, 2}},
    };

    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        size_t length = marks[i].encoding.mark_bytes;
        if (size >= length && memcmp(bytes, marks[i].mark, length) == 0)
            return marks[i].encoding;
    }
    if (looks_like_utf16(bytes, size, false) || looks_like_utf16(bytes, size, true))
        return (struct encoding){2, bytes[0] == 0, 0};
    return (struct encoding){1, false, 0};
}

static uint32_t unit_at(struct encoding encoding, const char *bytes)
{
    uint32_t unit = 0;

    for (size_t i = 0; i < encoding.unit_bytes; i++)
        unit = unit << 8 | (uint8_t)bytes[encoding.big_endian ? i : encoding.unit_bytes - 1 - i];
    return unit;
}

/* Appends the whole characters among the bytes, and returns how many bytes they took. */
static size_t decode(struct encoding encoding, const char *bytes, size_t size, struct buffer *out)
{
    size_t at = 0;

    for (; size - at >= encoding.unit_bytes; at += encoding.unit_bytes) {
        uint32_t character = unit_at(encoding, bytes + at);

        if (encoding.unit_bytes == 2 && character >> 10 == 0xd800 >> 10) {
            if (size - at < 4)
                break;
            uint32_t low = unit_at(encoding, bytes + at + 2);
            if (low >> 10 == 0xdc00 >> 10) {
                character = 0x10000 + ((character & 0x3ff) << 10 | (low & 0x3ff));
                at += 2;
            }
        }
        bool valid = character <= 0x10ffff && character >> 11 != 0xd800 >> 11;
        utf8_append(out, valid ? character : REPLACEMENT_CHARACTER);
    }
    return at;
}

static ssize_t read_decoded(void *context, void *bytes, size_t size, struct error *err)
{
    struct text_input *text = context;

    if (text->pending_taken == text->pending.size) {
        const char *raw;
        ssize_t got = input_peek(text->original, 4, &raw, err);
        if (got <= 0)
            return got;
        buffer_clear(&text->pending);
        text->pending_taken = 0;
        input_skip(text->original, decode(text->encoding, raw, (size_t)got, &text->pending));
        if (text->pending.failed)
            return error_no_memory(err);
        if (text->pending.size == 0) {
            /* PowerShell and `echo >>` can leave one byte of a line ending. */
            if (raw[0] != '\n')
                input_mark_cut(text->original);
            return 0;
        }
    }
    size = MIN(size, text->pending.size - text->pending_taken);
    memcpy(bytes, text->pending.data + text->pending_taken, size);
    text->pending_taken += size;
    return (ssize_t)size;
}

int text_input_open(struct text_input *text, struct input *in, struct error *err)
{
    const char *head;
    ssize_t size = input_peek(in, SNIFF_BYTES, &head, err);

    *text = (struct text_input){.in = in, .original = in};
    if (size < 0)
        return (int)size;
    text->encoding = detect(head, (size_t)size);
    input_skip(in, text->encoding.mark_bytes);
    if (text->encoding.unit_bytes > 1) {
        text->decoded = input_through(in, (struct byte_source){read_decoded, text});
        text->in = &text->decoded;
    }
    return 0;
}

void text_input_release(struct text_input *text)
{
    input_release(&text->decoded);
    buffer_free(&text->pending);
}

size_t encoding_clean(char *text, size_t size)
{
    size_t kept = 0;

    for (size_t i = 0; i < size; i++) {
        if (text[i] == '\033' && i + 1 < size && text[i + 1] == '[') {
            for (i += 2; i < size && text[i] >= '0' && text[i] <= '?';)
                i++;
        } else if (text[i] == '\xc2' && i + 1 < size && text[i + 1] == '\xa0') {
            text[kept++] = ' ';
            i++;
        } else {
            text[kept++] = (char)(text[i] ? text[i] : ' ');
        }
    }
    return kept;
}

void encoding_text_head(const char *bytes, size_t size, struct buffer *out)
{
    struct encoding encoding = detect(bytes, size);
    size_t kept = 0;
    char previous = 0;

    bytes += encoding.mark_bytes;
    size -= encoding.mark_bytes;
    if (encoding.unit_bytes == 1)
        buffer_append(out, bytes, size);
    else
        decode(encoding, bytes, size, out);

    for (size_t i = 0; i < out->size; i++) {
        char byte = out->data[i];
        bool ends_line = byte == '\r' || byte == '\n';

        if (ends_line && kept > 0 && previous != '\r')
            out->data[kept++] = '\n';
        else if (!ends_line && byte)
            out->data[kept++] = byte;
        previous = byte;
    }
    out->size = encoding_clean(out->data, kept);
}
