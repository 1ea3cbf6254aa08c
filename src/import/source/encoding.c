#include "import/source/encoding.h"

#include <string.h>

enum {
    SNIFF_BYTES = 32
};

struct encoding {
    const char *name; /* iconv's */
    size_t unit_bytes;
    const char *mark;
    size_t mark_bytes;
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

static const struct encoding *encoding_of(const char *bytes, size_t size)
{
    static const struct encoding marked[] = {
        {"UTF-8", 1, "\xef\xbb\xbf", 3},    {"UTF-32LE", 4, "\xff\xfe\0\0", 4},
        {"UTF-32BE", 4, "\0\0\xfe\xff", 4}, {"UTF-16LE", 2, "\xff\xfe", 2},
        {"UTF-16BE", 2, "\xfe\xff", 2},
    };
    static const struct encoding little = {"UTF-16LE", 2}, big = {"UTF-16BE", 2},
                                 utf8 = {"UTF-8", 1};

    for (const struct encoding *each = marked; each < marked + COUNT_OF(marked); each++)
        if (size >= each->mark_bytes && memcmp(bytes, each->mark, each->mark_bytes) == 0)
            return each;
    if (looks_like_utf16(bytes, size, false))
        return &little;
    return looks_like_utf16(bytes, size, true) ? &big : &utf8;
}

static int open_converter(const struct encoding *encoding, iconv_t *converter, struct error *err)
{
    *converter = iconv_open("UTF-8", encoding->name);
    if ((intptr_t)*converter == -1)
        return error_system(err, "the C library cannot convert its %s", encoding->name);
    return 0;
}

/* Appends the whole characters among the bytes, and returns how many bytes they took. */
static size_t convert(iconv_t converter, size_t unit_bytes, const char *bytes, size_t size,
                      struct buffer *out)
{
    char *from = (char *)bytes;
    size_t left = size;

    while (buffer_reserve(out, 2 * left)) {
        char *to = out->data + out->size;
        size_t room = 2 * left;
        bool invalid = iconv(converter, &from, &left, &to, &room) == (size_t)-1 && errno == EILSEQ;

        out->size = (size_t)(to - out->data);
        if (!invalid)
            break;
        buffer_puts(out, "\uFFFD");
        from += unit_bytes;
        left -= unit_bytes;
    }
    return size - left;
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
        input_skip(text->original, convert(text->converter, text->encoding->unit_bytes, raw,
                                           (size_t)got, &text->pending));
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
    text->encoding = encoding_of(head, (size_t)size);
    input_skip(in, text->encoding->mark_bytes);
    if (text->encoding->unit_bytes == 1)
        return 0;
    int rc = open_converter(text->encoding, &text->converter, err);
    if (rc == 0) {
        text->decoded = input_through(in, (struct byte_source){read_decoded, text});
        text->in = &text->decoded;
    }
    return rc;
}

void text_input_release(struct text_input *text)
{
    if (text->in == &text->decoded)
        iconv_close(text->converter);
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

int encoding_text_head(const char *bytes, size_t size, struct buffer *out, struct error *err)
{
    const struct encoding *encoding = encoding_of(bytes, size);
    size_t kept = 0;
    char previous = 0;

    bytes += encoding->mark_bytes;
    size -= encoding->mark_bytes;
    if (encoding->unit_bytes == 1) {
        buffer_append(out, bytes, size);
    } else {
        iconv_t converter;
        int rc = open_converter(encoding, &converter, err);

        if (rc < 0)
            return rc;
        convert(converter, encoding->unit_bytes, bytes, size, out);
        iconv_close(converter);
    }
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
    return out->failed ? error_no_memory(err) : 0;
}
