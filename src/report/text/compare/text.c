/* A comparison for people: the verdict, the totals, then the causes of each change. */
#include "report/text/compare/compare.h"
#include "report/text/document.h"
#include "report/wording/measure.h"
#include "report/wording/wall_change.h"

/* A cause smaller than this share of the largest of its measure is left out. */
#define SMALLEST_SHARE 0.02

enum {
    BRIEF_ROWS = 3
};

struct printer {
    const struct compare_view *view;
    const struct comparison *comparison;
    struct document document;
};

static struct quantity format_p_value(double p_value)
{
    struct quantity result = {"p < 0.001"};

    if (p_value >= 0.001)
        snprintf(result.text, sizeof(result.text), "p = %.2g", p_value);
    return result;
}

static void print_heading(struct printer *printer)
{
    const struct compare_view *view = printer->view;
    size_t failed = limits_count_failed(view->limits);

    if (view->markdown && view->limits->count == 0)
        buffer_puts(&printer->document.out, "### runchart comparison\n\n");
    else if (view->markdown)
        buffer_printf(&printer->document.out, "### runchart comparison: %s\n\n",
                      failed ? "failed" : "passed");
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        size_t runs = printer->comparison->run_counts[side];

        buffer_printf(&printer->document.line, "%s (%zu run%s)", view->paths[side], runs,
                      runs > 1 ? "s" : "");
        document_print_line(&printer->document,
                            side == SIDE_BASE || view->markdown ? side_name(side) : "NEW ",
                            STYLE_BOLD);
    }
}

static void print_wall_change(struct printer *printer)
{
    say_wall_change(&printer->document.line, printer->comparison);
    if (printer->document.line.size == 0)
        return;
    buffer_putc(&printer->document.out, '\n');
    document_print_sentences(&printer->document, NULL, "");
}

static void add_change_cells(struct table *table, enum measure measure, const struct change *change)
{
    table_cell(table, measure_text(measure, change->sides[SIDE_BASE].centre).text);
    table_cell(table, measure_text(measure, change->sides[SIDE_NEW].centre).text);
    table_cell(table, change_amount_text(measure, change).text);
}

static bool has_repeats(const struct comparison *comparison)
{
    return comparison->run_counts[SIDE_BASE] > 1 || comparison->run_counts[SIDE_NEW] > 1;
}

static void print_totals(struct printer *printer)
{
    struct table table = {.titles = {"Totals", "BASE", "NEW", "Change", "%", "Noise"}};

    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        const struct change *change = &printer->comparison->totals[measure];
        double p_value = change_p_value(change);

        if (isnan(change->sides[SIDE_BASE].centre) && isnan(change->sides[SIDE_NEW].centre))
            continue;
        table_cell(&table, measure_info(measure)->title);
        add_change_cells(&table, measure, change);
        table_cell(&table, change_percent_text(change).text);
        if (isnan(p_value) || change_amount(change) == 0)
            table_cell(&table, "");
        else
            table_cell(&table, p_value < NOISE_SIGNIFICANCE ? "beyond" : "within");
    }
    document_print_table(&printer->document, &table);
    if (has_repeats(printer->comparison))
        return;
    buffer_putc(&printer->document.out, '\n');
    buffer_puts(&printer->document.line,
                "With one run a side, noise is unknown. Give folders of repeats to measure it.");
    document_print_line(&printer->document, NULL, "");
}

static void print_limit(struct printer *printer, const struct limit *limit)
{
    const struct change *change = &printer->comparison->totals[limit->measure];
    struct quantity percent = change_percent_text(change);
    struct buffer *line = &printer->document.line;
    bool failed = limit->verdict == VERDICT_FAILED;

    buffer_printf(line, "%s: the change is %s", limit->text,
                  change_amount_text(limit->measure, change).text);
    if (*percent.text)
        buffer_printf(line, " (%s)", percent.text);
    if (limit->verdict == VERDICT_WITHIN_NOISE)
        buffer_printf(line, ", past the limit but within the noise (%s); more runs would tell",
                      format_p_value(limit->p_value).text);
    else if (failed && isnan(limit->p_value))
        buffer_puts(line, ", and noise is unknown");
    else if (failed)
        buffer_printf(line, ", beyond the noise (%s)", format_p_value(limit->p_value).text);
    buffer_putc(line, '.');
    document_print_line(&printer->document, failed ? "FAILED" : "passed",
                        failed                             ? STYLE_BOLD STYLE_RED
                        : limit->verdict == VERDICT_PASSED ? STYLE_GREEN
                                                           : STYLE_YELLOW);
}

static void print_notes(struct printer *printer)
{
    if (printer->comparison->warnings.count > 0)
        buffer_putc(&printer->document.out, '\n');
    ARRAY_EACH(warning, &printer->comparison->warnings) {
        buffer_puts(&printer->document.line, *warning);
        document_print_line(&printer->document, "warning:", STYLE_YELLOW);
    }
    if (printer->view->limits->count > 0)
        buffer_putc(&printer->document.out, '\n');
    ARRAY_EACH(limit, printer->view->limits)
        print_limit(printer, limit);
}

static double largest_cause(const struct comparison *comparison, enum measure measure)
{
    double largest = 0;

    for (enum contributor_kind kind = 0; kind < CONTRIBUTOR_KIND_COUNT; kind++)
        if (comparison->causes[measure][kind].count > 0)
            largest = fmax(largest, contributor_size(&comparison->causes[measure][kind].items[0]));
    return largest;
}

static void add_cause(struct table *table, enum measure measure, const struct contributor *cause)
{
    if (cause->versions[SIDE_BASE])
        table_cellf(table, "%s (%s → %s)", cause->name, cause->versions[SIDE_BASE],
                    cause->versions[SIDE_NEW]);
    else
        table_cell(table, cause->name);
    add_change_cells(table, measure, &cause->change);
    if (cause->status == CONTRIBUTOR_APPEARED || cause->status == CONTRIBUTOR_WENT)
        table_cell(table, contributor_status_name(cause->status));
    else
        table_cell(table, change_percent_text(&cause->change).text);
}

static bool is_worth_a_row(const struct printer *printer, enum measure measure,
                           const struct contributor *cause)
{
    const struct change *total = &printer->comparison->totals[measure];

    if (printer->view->every_cause)
        return true;
    /* Noisy or not, whatever makes up much of the total's change is shown. */
    if (change_is_notable(total, measure) &&
        contributor_size(cause) >= fabs(change_amount(total)) / 3)
        return true;
    return contributor_size(cause) >=
               SMALLEST_SHARE * largest_cause(printer->comparison, measure) &&
           !(change_p_value(&cause->change) >= NOISE_SIGNIFICANCE);
}

static void print_causes(struct printer *printer, enum measure measure, bool briefly)
{
    static const char *const kinds[CONTRIBUTOR_KIND_COUNT] = {
        "program",  "task",   "recipe", "kind of task", "phase",
        "function", "kernel", "GPU",    "cause",        "Python line"};

    for (enum contributor_kind kind = 0; kind < CONTRIBUTOR_KIND_COUNT; kind++) {
        char title[64];
        struct table table = {.titles = {title, "BASE", "NEW", "Change", "%"}};
        size_t rows = 0;

        if (briefly && (kind == CONTRIBUTOR_PROGRAM || kind == CONTRIBUTOR_RECIPE ||
                        kind == CONTRIBUTOR_CATEGORY))
            continue;
        snprintf(title, sizeof(title), "%s by %s", measure_info(measure)->title, kinds[kind]);
        ARRAY_EACH(cause, &printer->comparison->causes[measure][kind])
            if (is_worth_a_row(printer, measure, cause) && !(briefly && ++rows > BRIEF_ROWS))
                add_cause(&table, measure, cause);
        document_print_table(&printer->document, &table);
    }
}

static unsigned measures_past_limits(const limit_array *limits)
{
    unsigned past = 0;

    ARRAY_EACH(limit, limits)
        if (limit->verdict != VERDICT_PASSED)
            past |= 1u << limit->measure;
    return past;
}

/* Those that failed a limit or clearly changed. Failing that, the first that has any causes. */
static unsigned measures_to_explain(const struct printer *printer)
{
    static const enum measure fallbacks[] = {MEASURE_CPU, MEASURE_WALL, MEASURE_PROFILE_BYTES,
                                             MEASURE_SAMPLES};
    const struct change *totals = printer->comparison->totals;
    unsigned chosen = 0;

    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        if (change_is_notable(&totals[measure], measure) &&
            largest_cause(printer->comparison, measure) > 0)
            chosen |= 1u << measure;
    if (chosen >> MEASURE_CPU & 1) {
        /* Where CPU time accounts for them, wall time and samples would only repeat its tables. */
        if (change_amount(&totals[MEASURE_CPU]) / change_amount(&totals[MEASURE_WALL]) > 0.5)
            chosen &= ~(1u << MEASURE_WALL);
        if (printer->comparison->causes[MEASURE_CPU][CONTRIBUTOR_FUNCTION].count > 0)
            chosen &= ~(1u << MEASURE_SAMPLES);
    }
    if ((chosen >> MEASURE_PROFILE_BYTES & 1) ||
        ((chosen >> MEASURE_WALL & 1) &&
         printer->comparison->causes[MEASURE_WALL][CONTRIBUTOR_FUNCTION].count > 0))
        chosen &= ~(1u << MEASURE_SAMPLES);
    chosen |= measures_past_limits(printer->view->limits);
    for (size_t i = 0; i < COUNT_OF(fallbacks) && !chosen; i++)
        if (largest_cause(printer->comparison, fallbacks[i]) > 0)
            chosen = 1u << fallbacks[i];
    return chosen;
}

int compare_print(FILE *out, const struct compare_view *view, struct error *err)
{
    struct printer printer = {
        view, view->comparison, {{view->markdown, view->width, view->colour}}};
    unsigned explained = view->explained ? view->explained : measures_to_explain(&printer);
    unsigned in_full =
        view->explained || view->every_cause ? explained : measures_past_limits(view->limits);

    if (!in_full)
        in_full = explained & -explained; /* the first */
    print_heading(&printer);
    print_wall_change(&printer);
    print_totals(&printer);
    /* A reader of a page starts at its top, and a reader of a terminal at its bottom. */
    if (view->markdown)
        print_notes(&printer);
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        if (explained >> measure & 1)
            print_causes(&printer, measure, !(in_full >> measure & 1));
    if (!view->markdown)
        print_notes(&printer);
    return document_finish(&printer.document, out, err);
}
