#include "report/text/document.h"

#include <string.h>

#include "base/text.h"
#include "report/text/markdown.h"

static void print(struct document *document, const char *label, const char *label_style,
                  bool has_names)
{
    struct document_style style = document->style;
    struct buffer *out = &document->out, scratch = {0};

    if (style.markdown) {
        if (label)
            buffer_printf(out, "- **%s** ", label);
        if (has_names)
            markdown_append_sentence(out, &scratch, buffer_text(&document->line));
        else
            text_append_markdown(out, buffer_text(&document->line));
        buffer_putc(out, '\n');
    } else {
        style_append(out, style.colour && label, label_style);
        buffer_printf(out, "%s%s", label ? label : "", label ? " " : "");
        style_append(out, style.colour && label, STYLE_RESET);
        paragraph_append(out, buffer_text(&document->line), label ? strlen(label) + 1 : 0,
                         style.width);
    }
    out->failed |= document->line.failed || scratch.failed;
    buffer_clear(&document->line);
    buffer_free(&scratch);
}

void document_print_line(struct document *document, const char *label, const char *label_style)
{
    print(document, label, label_style, false);
}

void document_print_sentences(struct document *document, const char *label, const char *label_style)
{
    print(document, label, label_style, true);
}

void document_print_table(struct document *document, struct table *table)
{
    if (table->cell_count > 0)
        buffer_putc(&document->out, '\n');
    if (document->style.markdown)
        table_append_markdown(&document->out, table);
    else
        table_append_text(&document->out, table, document->style.width, document->style.colour);
    table_free(table);
}

int document_finish(struct document *document, FILE *out, struct error *err)
{
    bool failed = document->out.failed;

    if (!failed)
        fputs(buffer_text(&document->out), out);
    buffer_free(&document->out);
    buffer_free(&document->line);
    return failed ? error_no_memory(err) : 0;
}
