#include "report/text/markdown.h"

#include <string.h>

#include "base/text.h"

/* As code, which also keeps a URL from becoming a link. A backtick would end that, so it can't. */
void markdown_append_code(struct buffer *out, const char *text)
{
    if (!*text || strchr(text, '`')) {
        text_append_markdown(out, text);
        return;
    }
    buffer_putc(out, '`');
    text_append_plain(out, text);
    buffer_putc(out, '`');
}

void markdown_append_sentence(struct buffer *out, struct buffer *scratch, const char *text)
{
    for (bool is_code = false; *text; is_code = !is_code) {
        size_t length = strcspn(text, "`");
        buffer_clear(scratch);
        buffer_append(scratch, text, length);
        /* Two pieces of code in a row would read as one with a longer fence. */
        if (is_code && out->size > 0 && out->data[out->size - 1] == '`')
            buffer_putc(out, ' ');
        (is_code ? markdown_append_code : text_append_markdown)(out, buffer_text(scratch));
        text += length + (text[length] == '`');
    }
}
