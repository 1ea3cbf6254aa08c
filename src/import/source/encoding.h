/* Text as Windows and editors save it, turned into plain UTF-8. */
#ifndef RUNCHART_IMPORT_SOURCE_ENCODING_H
#define RUNCHART_IMPORT_SOURCE_ENCODING_H

#include <iconv.h>

#include "import/source/input.h"

struct text_input {
    struct input *in; /* what to read: the original, or `decoded` */
    struct input decoded, *original;
    const struct encoding *encoding;
    iconv_t converter; /* if `in` is `decoded` */
    struct buffer pending;
    size_t pending_taken;
};

/* Skips a byte-order mark, and decodes UTF-16 and UTF-32. *text must not move until released. */
int text_input_open(struct text_input *text, struct input *in, struct error *err);
void text_input_release(struct text_input *text);

/* Drops colour codes, and turns no-break spaces and NULs into blanks. Returns the new size. */
size_t encoding_clean(char *text, size_t size);

/* The first bytes of a file as recognizers of text get them: see struct importer. */
int encoding_text_head(const char *bytes, size_t size, struct buffer *out, struct error *err);

#endif
