/* Lays the summary out for a terminal. */
#include "report/text/summary/summary.h"

#include <string.h>

#include "base/text.h"
#include "report/text/sizing.h"
#include "report/text/summary/parts.h"
#include "report/wording/finding.h"
#include "report/wording/opening.h"

enum {
    ROWS = 5,
    MOST_FINDINGS = 6,
    MOST_WARNINGS = 8,
    NARROWEST = 24,
    WIDEST = 132,
    NARROWEST_HALF = 48,
    PAIR_GAP = 4,
};

struct page {
    struct buffer out, scratch;
    const struct summary *summary;
    struct opening opening;
    size_t width;
    bool colour;
};

static void append_styled(struct page *page, const char *style, const char *text, size_t width)
{
    style_append(&page->out, page->colour, style);
    buffer_puts(&page->out, text);
    style_append(&page->out, page->colour, STYLE_RESET);
    buffer_printf(&page->out, "%*s", (int)(width - MIN(width, text_width(text))), "");
}

static void append_heading(struct page *page)
{
    struct buffer *out = &page->out;
    bool is_bad = summary_say_status(&page->scratch, page->summary);
    const char *status = buffer_text(&page->scratch);
    size_t status_width = *status ? text_width(status) + 2 : 0;
    bool shares_line = status_width <= page->width / 2;

    style_append(out, page->colour, STYLE_BOLD);
    text_append_fitted(out, summary_title(page->summary),
                       page->width - (shares_line ? status_width : 0));
    style_append(out, page->colour, STYLE_RESET);
    if (*status) {
        buffer_puts(out, shares_line ? "  " : "\n");
        style_append(out, page->colour, is_bad ? STYLE_RED : STYLE_GREEN);
        text_append_fitted(out, status, page->width);
        style_append(out, page->colour, STYLE_RESET);
    }
    buffer_putc(out, '\n');
}

static void append_opening(struct page *page)
{
    static const char *const styles[OPENING_LINES] = {STYLE_RED, STYLE_BOLD, STYLE_BOLD,
                                                      STYLE_YELLOW, STYLE_GREEN};
    size_t size = page->out.size;

    for (enum opening_line line = 0; line < OPENING_LINES; line++) {
        if (page->opening.lines[line].size == 0)
            continue;
        append_styled(page, styles[line], opening_label(line), SUMMARY_LABEL_WIDTH);
        paragraph_append(&page->out, buffer_text(&page->opening.lines[line]), SUMMARY_LABEL_WIDTH,
                         page->width);
    }
    if (page->out.size > size)
        buffer_putc(&page->out, '\n');
}

static void append_figures(struct page *page)
{
    for (const struct summary_figure *figure = summary_figures; figure->label; figure++) {
        buffer_clear(&page->scratch);
        figure->say(&page->scratch, page->summary);
        if (page->scratch.size == 0)
            continue;
        append_styled(page, STYLE_DIM, figure->label, SUMMARY_LABEL_WIDTH);
        paragraph_append(&page->out, buffer_text(&page->scratch), SUMMARY_LABEL_WIDTH, page->width);
    }
}

static void append_rest(struct page *page, size_t count, size_t shown, size_t indent)
{
    if (count <= shown)
        return;
    buffer_clear(&page->scratch);
    buffer_printf(&page->scratch, "(%zu more with --json)", count - shown);
    buffer_printf(&page->out, "%*s", (int)indent, "");
    paragraph_append(&page->out, buffer_text(&page->scratch), indent, page->width);
}

static void append_finding(struct page *page, const struct finding *finding, size_t indent)
{
    bool is_cramped = indent > page->width / 3;
    struct finding_words words = {0};

    finding_words_make(&words, page->summary, finding);
    if (finding_matters(finding, page->summary->totals.duration_ns)) {
        buffer_printf(&words.text, " %s", buffer_text(&words.advice));
        finding_say_saving(&words.text, page->summary, finding);
    }
    buffer_puts(&page->out, "  ");
    append_styled(page, finding->kind == FINDING_KILLED ? STYLE_RED : STYLE_YELLOW,
                  finding_topic(finding->kind), is_cramped ? 0 : indent - 2);
    buffer_puts(&page->out, is_cramped ? "\n    " : "");
    paragraph_append(&page->out, buffer_text(&words.text), is_cramped ? 4 : indent, page->width);
    page->out.failed |= words.text.failed;
    finding_words_free(&words);
}

static void append_findings(struct page *page)
{
    const finding_array *findings = &page->summary->findings;
    const struct finding *told = page->opening.finding;
    size_t shown = MIN(findings->count, MOST_FINDINGS), indent = 0;

    for (size_t i = 0; i < shown; i++)
        if (&findings->items[i] != told)
            indent = MAX(indent, strlen(finding_topic(findings->items[i].kind)) + 4);
    if (indent == 0)
        return;
    buffer_putc(&page->out, '\n');
    append_styled(page, STYLE_BOLD, told ? "More findings" : "Findings", 0);
    buffer_putc(&page->out, '\n');
    for (size_t i = 0; i < shown; i++)
        if (&findings->items[i] != told)
            append_finding(page, &findings->items[i], indent);
    append_rest(page, findings->count, shown, 2);
}

static void append_table(struct page *page, const struct table *table)
{
    if (table->cell_count > 0)
        buffer_putc(&page->out, '\n');
    table_append_text(&page->out, table, page->width, page->colour);
}

/* Appends the text's first line, if it has one, without the newline. Returns the rest. */
static const char *move_line(struct buffer *out, const char *text)
{
    size_t length = strcspn(text, "\n");

    buffer_append(out, text, length);
    return text + length + (text[length] == '\n');
}

static void append_side_by_side(struct page *page, const struct table tables[2])
{
    struct buffer left = {0}, right = {0};
    size_t room = page->width - PAIR_GAP, right_width = MIN(table_width(&tables[1]), room / 2);
    size_t left_width = table_append_text(&left, &tables[0], room - right_width, page->colour);

    table_append_text(&right, &tables[1], room - left_width, page->colour);
    buffer_putc(&page->out, '\n');
    for (const char *a = buffer_text(&left), *b = buffer_text(&right); *a || *b;) {
        size_t padding = PAIR_GAP + (*a ? 0 : left_width);
        a = move_line(&page->out, a);
        buffer_printf(&page->out, "%*s", *b ? (int)padding : 0, "");
        b = move_line(&page->out, b);
        buffer_putc(&page->out, '\n');
    }
    page->out.failed |= left.failed || right.failed;
    buffer_free(&left);
    buffer_free(&right);
}

static bool fit_side_by_side(const struct page *page, const struct table tables[2])
{
    size_t wanted = table_width(&tables[0]) + PAIR_GAP + table_width(&tables[1]);

    /* A little shortening is a fair price for six lines. */
    return tables[0].cell_count > 0 && tables[1].cell_count > 0 &&
           wanted <= page->width + (page->width >= 2 * NARROWEST_HALF ? page->width / 8 : 0);
}

static void append_tables(struct page *page)
{
    for (const struct summary_table *entry = summary_tables; entry->fill; entry++) {
        struct table tables[2] = {0};
        entry->fill(&tables[0], page->summary, ROWS);
        if (entry->pairs_with_next)
            (++entry)->fill(&tables[1], page->summary, ROWS);
        if (fit_side_by_side(page, tables)) {
            append_side_by_side(page, tables);
        } else {
            append_table(page, &tables[0]);
            append_table(page, &tables[1]);
        }
        table_free(&tables[0]);
        table_free(&tables[1]);
    }
}

static void append_small_print(struct page *page, bool more_follows)
{
    const struct summary *summary = page->summary;
    struct buffer *out = &page->out;

    buffer_clear(&page->scratch);
    summary_say_method(&page->scratch, summary);
    if (page->scratch.size > 0 || summary->warnings.count > 0 || more_follows ||
        sizing_is_known(&summary->sizing))
        buffer_putc(out, '\n');
    sizing_append_text(out, &summary->sizing, page->width, page->colour);
    if (page->scratch.size > 0) {
        style_append(out, page->colour, STYLE_DIM);
        paragraph_append(out, buffer_text(&page->scratch), 0, page->width);
        style_append(out, page->colour, STYLE_RESET);
    }
    for (size_t i = 0; i < MIN(summary->warnings.count, MOST_WARNINGS); i++) {
        append_styled(page, STYLE_YELLOW, "Warning", SUMMARY_LABEL_WIDTH);
        paragraph_append(out, summary->warnings.items[i], SUMMARY_LABEL_WIDTH, page->width);
    }
    append_rest(page, summary->warnings.count, MOST_WARNINGS, SUMMARY_LABEL_WIDTH);
}

/* A command is there to be copied, so it is never wrapped or shortened. */
static void append_next_steps(struct page *page, const char *path)
{
    const char *profile_view = run_fact(page->summary->run, NO_ID, "profile_view");
    struct buffer *out = &page->out;

    if (path) {
        append_styled(page, STYLE_DIM, "Next", SUMMARY_LABEL_WIDTH);
        buffer_printf(out, "runchart report %s", path[0] == '-' ? "./" : "");
        text_append_shell_word(out, path);
        buffer_puts(out, " -o run.html\n");
    }
    if (profile_view) {
        append_styled(page, STYLE_DIM, path ? "" : "Next", SUMMARY_LABEL_WIDTH);
        text_append_plain(out, profile_view);
        buffer_putc(out, '\n');
    }
}

/* Empty cells leave spaces at the end of a line. */
static void print_trimmed(FILE *out, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\n"), kept = length;
        while (kept > 0 && text[kept - 1] == ' ')
            kept--;
        fwrite(text, 1, kept, out);
        text += length;
        if (*text)
            fputc(*text++, out);
    }
}

int summary_print_text(FILE *out, const struct summary *summary, const struct summary_style *style,
                       struct error *err)
{
    struct page page = {.summary = summary,
                        .width = CLAMP(style->width, NARROWEST, WIDEST),
                        .colour = style->colour};
    bool failed = opening_make(summary, &page.opening) < 0;

    append_heading(&page);
    append_opening(&page);
    append_figures(&page);
    failed |= summary_append_strips(&page.out, summary, page.width, page.colour) < 0;
    append_findings(&page);
    append_tables(&page);
    append_small_print(&page, style->path != NULL);
    append_next_steps(&page, style->path);
    failed |= page.out.failed || page.scratch.failed;
    if (!failed)
        print_trimmed(out, buffer_text(&page.out));
    opening_free(&page.opening);
    buffer_free(&page.out);
    buffer_free(&page.scratch);
    return failed ? error_no_memory(err) : 0;
}
