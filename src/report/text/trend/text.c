/* A trend for people: the changes and their reasons, each figure over time, then what was odd. */
#include "report/text/trend/trend.h"

#include "report/text/sizing.h"
#include "report/wording/measure.h"
#include "report/wording/trend.h"

enum {
    MOST_CHANGES = 20, /* the latest; likewise the next two */
    MOST_MARKED = 8,
    MOST_WARNINGS = 8,
    MOST_BARS = 50,
    OTHER_COLUMNS = 42,
};

static void print_skipped(struct document *document, size_t count, size_t most, const char *what)
{
    if (count <= most)
        return;
    buffer_printf(&document->line, "(%zu earlier %s with --json)", count - most, what);
    document_print_line(document, NULL, "");
}

static void print_changes(struct document *document, const struct trend *trend)
{
    size_t count = trend->changes.count;

    buffer_putc(&document->out, '\n');
    if (count == 0) {
        buffer_puts(&document->line, TREND_STEADY);
        document_print_line(document, NULL, "");
    }
    print_skipped(document, count, MOST_CHANGES, "changes");
    for (size_t i = count - MIN(count, MOST_CHANGES); i < count; i++) {
        const struct trend_change *change = &trend->changes.items[i];

        buffer_printf(&document->line, "%s %s", change->text, change->reason);
        document->line.size -= !*change->reason && document->line.size > 0;
        document_print_sentences(document, "Change", STYLE_BOLD);
    }
}

/* The mean of those runs from `first` to `end` that count; NaN if none does. */
static double bar_value(const struct trend *trend, enum measure measure, size_t first, size_t end)
{
    double sum = 0, count = 0;

    for (const struct trend_run *run = trend->runs.items + first; run < trend->runs.items + end;
         run++) {
        if (!trend_run_counts(run, measure))
            continue;
        sum += run->figures[measure];
        count++;
    }
    return count > 0 ? sum / count : NAN;
}

/* The scale spans the levels and a little more, so that neither noise nor an outlier fills it. */
static void append_bars(struct buffer *out, const struct trend *trend, enum measure measure,
                        size_t bar_count)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    size_t count = trend->runs.count;
    double low = INFINITY, high = 0;

    ARRAY_EACH(level, &trend->levels[measure]) {
        low = fmin(low, 0.85 * level->mean);
        high = fmax(high, 1.15 * level->mean + measure_info(measure)->trifle);
    }
    for (size_t bar = 0; bar < bar_count; bar++) {
        double value =
            bar_value(trend, measure, count * bar / bar_count, count * (bar + 1) / bar_count);

        buffer_puts(out, isnan(value)
                             ? "·"
                             : bars[(size_t)fmin(fmax(8 * (value - low) / (high - low), 0), 7)]);
    }
}

static void print_figures(struct document *document, const struct trend *trend)
{
    size_t width = document->style.markdown ? SIZE_MAX : document->style.width;
    size_t bar_count = MIN(MIN(trend->runs.count, MOST_BARS), width - MIN(width, OTHER_COLUMNS));
    struct table table = {.titles = {"Level", "first", "latest", "runs"}};

    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        const level_array *levels = &trend->levels[measure];

        if (levels->count == 0 || !trend_shows(trend, measure))
            continue;
        table_cell(&table, measure_info(measure)->title);
        table_cell(&table, measure_text(measure, levels->items[0].mean).text);
        table_cell(&table, measure_text(measure, levels->items[levels->count - 1].mean).text);
        append_bars(&table.cells, trend, measure, bar_count);
        table_cell(&table, "");
    }
    document_print_table(document, &table);
}

static bool is_marked(const struct trend_run *run)
{
    return run->status != RUN_OK || run->is_new_machine || run->outliers;
}

/* Outliers are the first to go, since they say least. */
static void print_marked_runs(struct document *document, const struct trend *trend)
{
    size_t marked = 0, serious = 0, shown = 0;

    ARRAY_EACH(run, &trend->runs) {
        marked += is_marked(run);
        serious += run->status != RUN_OK || run->is_new_machine;
    }
    size_t spare = MOST_MARKED - MIN(serious, MOST_MARKED), outliers = marked - serious;

    buffer_puts(&document->out, marked > 0 ? "\n" : "");
    ARRAY_EACH(run, &trend->runs) {
        bool is_serious = run->status != RUN_OK || run->is_new_machine;

        if (!is_marked(run) || (is_serious ? serious-- > MOST_MARKED : outliers-- > spare))
            continue;
        buffer_printf(&document->line, "%zu, `%s`: ", (size_t)(run - trend->runs.items) + 1,
                      run->input);
        say_run_marks(&document->line, run);
        buffer_putc(&document->line, '.');
        document_print_sentences(document, "Run", STYLE_YELLOW);
        shown++;
    }
    buffer_puts(&document->out, marked > shown && document->style.markdown ? "\n" : "");
    print_skipped(document, marked, shown, "marked runs");
}

static void print_notes(struct document *document, const struct trend *trend,
                        const limit_array *limits)
{
    size_t count = trend->warnings.count;

    buffer_puts(&document->out, count > 0 ? "\n" : "");
    print_skipped(document, count, MOST_WARNINGS, "warnings");
    for (size_t i = count - MIN(count, MOST_WARNINGS); i < count; i++) {
        buffer_puts(&document->line, trend->warnings.items[i]);
        document_print_line(document, "warning:", STYLE_YELLOW);
    }
    buffer_puts(&document->out, limits->count > 0 ? "\n" : "");
    ARRAY_EACH(limit, limits) {
        bool failed = limit->verdict == VERDICT_FAILED;

        say_trend_verdict(&document->line, trend, limit);
        document_print_line(document, failed ? "FAILED" : "passed",
                            failed ? STYLE_BOLD STYLE_RED : STYLE_GREEN);
    }
}

int trend_print(FILE *out, const struct trend *trend, const limit_array *limits,
                struct document_style style, struct error *err)
{
    struct document document = {style};

    if (style.markdown)
        buffer_printf(&document.out, "### runchart trend%s\n\n",
                      limits->count == 0            ? ""
                      : limits_count_failed(limits) ? ": failed"
                                                    : ": passed");
    say_trend_title(&document.line, trend);
    document_print_sentences(&document, NULL, "");
    /* A reader of a page starts at its top, and a reader of a terminal at its bottom. */
    if (style.markdown)
        print_notes(&document, trend, limits);
    print_changes(&document, trend);
    print_figures(&document, trend);
    print_marked_runs(&document, trend);
    if (style.markdown) {
        sizing_append_markdown(&document.out, &trend->sizing);
    } else {
        buffer_puts(&document.out, sizing_is_known(&trend->sizing) ? "\n" : "");
        sizing_append_text(&document.out, &trend->sizing, style.width, style.colour);
        print_notes(&document, trend, limits);
    }
    return document_finish(&document, out, err);
}
