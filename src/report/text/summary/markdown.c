/* The summary for a pull request or a ticket. */
#include "report/text/summary/summary.h"

#include <string.h>

#include "base/text.h"
#include "report/text/markdown.h"
#include "report/text/sizing.h"
#include "report/text/summary/parts.h"
#include "report/wording/finding.h"
#include "report/wording/opening.h"

enum {
    ROWS = 10,
    STRIP_WIDTH = 80,
};

static void append_opening(struct buffer *out, struct buffer *scratch,
                           const struct summary *summary)
{
    struct opening opening;

    out->failed |= opening_make(summary, &opening) < 0;
    for (enum opening_line line = 0; line < OPENING_LINES; line++) {
        if (opening.lines[line].size == 0)
            continue;
        buffer_printf(out, "**%s:** ", opening_label(line));
        markdown_append_sentence(out, scratch, buffer_text(&opening.lines[line]));
        buffer_puts(out, "\n\n");
    }
    opening_free(&opening);
    buffer_clear(scratch);
}

static void append_head(struct buffer *out, struct buffer *scratch, const struct summary *summary)
{
    buffer_puts(out, "### ");
    markdown_append_code(out, summary_title(summary));
    buffer_puts(out, "\n\n");
    append_opening(out, scratch, summary);
    summary_say_status(scratch, summary);
    if (scratch->size > 0)
        buffer_printf(out, "- **Status:** %s\n", buffer_text(scratch));
    for (const struct summary_figure *figure = summary_figures; figure->label; figure++) {
        buffer_clear(scratch);
        figure->say(scratch, summary);
        if (scratch->size == 0)
            continue;
        buffer_printf(out, "- **%s:** ", figure->label);
        text_append_markdown(out, buffer_text(scratch));
        buffer_putc(out, '\n');
    }
    buffer_clear(scratch);
    out->failed |= summary_append_strips(scratch, summary, STRIP_WIDTH, false) < 0;
    if (scratch->size > 0)
        buffer_printf(out, "\n```text%s```\n", buffer_text(scratch));
}

static void append_findings(struct buffer *out, struct buffer *scratch,
                            const struct summary *summary)
{
    struct finding_words words = {0};

    buffer_puts(out, summary->findings.count > 0 ? "\n#### Findings\n\n" : "");
    ARRAY_EACH(finding, &summary->findings) {
        finding_words_make(&words, summary, finding);
        buffer_printf(&words.text, " %s", buffer_text(&words.advice));
        finding_say_saving(&words.text, summary, finding);
        buffer_printf(out, "- **%s:** ", finding_topic(finding->kind));
        markdown_append_sentence(out, scratch, buffer_text(&words.text));
        buffer_putc(out, '\n');
    }
    out->failed |= words.text.failed;
    finding_words_free(&words);
}

static void append_body(struct buffer *out, struct buffer *scratch, const struct summary *summary)
{
    append_findings(out, scratch, summary);
    for (const struct summary_table *entry = summary_tables; entry->fill; entry++) {
        struct table table = {0};
        entry->fill(&table, summary, ROWS);
        buffer_puts(out, table.cell_count > 0 ? "\n" : "");
        table_append_markdown(out, &table);
        table_free(&table);
    }
}

static void append_notes(struct buffer *out, struct buffer *scratch, const struct summary *summary)
{
    buffer_puts(out, summary->warnings.count > 0 ? "\n" : "");
    ARRAY_EACH(sentence, &summary->warnings) {
        buffer_puts(out, "- **Warning:** ");
        text_append_markdown(out, *sentence);
        buffer_putc(out, '\n');
    }
    buffer_clear(scratch);
    summary_say_method(scratch, summary);
    if (scratch->size > 0) {
        buffer_putc(out, '\n');
        text_append_markdown(out, buffer_text(scratch));
        buffer_putc(out, '\n');
    }
}

int summary_print_markdown(FILE *out, const struct summary *summary, struct error *err)
{
    struct buffer text = {0}, scratch = {0};

    append_head(&text, &scratch, summary);
    append_body(&text, &scratch, summary);
    sizing_append_markdown(&text, &summary->sizing);
    append_notes(&text, &scratch, summary);
    bool failed = text.failed || scratch.failed;
    if (!failed)
        fputs(buffer_text(&text), out);
    buffer_free(&text);
    buffer_free(&scratch);
    return failed ? error_no_memory(err) : 0;
}
