/* The page needs no script: it is the picture, with its tooltips, and a table of the runs. */
#include "report/trend_file.h"

#include <string.h>

#include "base/output.h"
#include "base/text.h"
#include "report/file.h"
#include "report/picture/trend.h"
#include "report/wording/measure.h"
#include "report/wording/sizing.h"
#include "report/wording/trend.h"

static const char head[] =
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<title>runchart trend</title>\n<style>\n"
    "body { font: 15px/1.45 system-ui, sans-serif; color: #1d2530; max-width: 1100px;"
    " margin: 0 auto; padding: 8px 16px }\n"
    "h1 { font-size: 20px } h2 { font-size: 16px } h1, p, li { overflow-wrap: anywhere }\n"
    "code { background: #eef1f5; padding: 0 3px } svg { width: 100%; height: auto }\n"
    "svg rect[fill-opacity=\"0\"]:hover { fill-opacity: 0.08 }\n"
    "div { overflow-x: auto } table { border-collapse: collapse; font-size: 13px }\n"
    "th, td { padding: 2px 8px; text-align: left; white-space: nowrap;"
    " border-top: 1px solid #e9ecf1 }\n"
    ".figure { text-align: right } .changed { font-weight: bold; background: #fcecd4 }\n"
    ".failed { color: #c62828 } tr:target { outline: 2px solid #4e94de }\n</style>\n";

struct page {
    const struct trend *trend;
    struct buffer out, text;
};

/* Appends the pending text, with what stands between backticks as code, and then the markup. */
static void put_sentences(struct page *page, const char *markup)
{
    bool is_code = false;

    buffer_text(&page->text);
    for (char *rest = page->text.data, *piece; (piece = strsep(&rest, "`")); is_code = !is_code) {
        buffer_puts(&page->out, is_code ? "<code>" : "");
        text_append_markup(&page->out, piece);
        buffer_puts(&page->out, is_code ? "</code>" : "");
    }
    buffer_puts(&page->out, markup);
    buffer_clear(&page->text);
}

static void put_opening(struct page *page, const limit_array *limits)
{
    const struct trend *trend = page->trend;

    buffer_printf(&page->out, "%s<h1>", head);
    say_trend_title(&page->text, trend);
    put_sentences(page, "</h1>\n");
    ARRAY_EACH(limit, limits) {
        buffer_puts(&page->out, limit->verdict == VERDICT_FAILED
                                    ? "<p class=\"failed\"><b>Failed</b> "
                                    : "<p><b>Passed</b> ");
        say_trend_verdict(&page->text, trend, limit);
        put_sentences(page, "</p>\n");
    }
    buffer_puts(&page->out,
                trend->changes.count == 0 ? "<p>" TREND_STEADY "</p>\n<ul>\n" : "<ul>\n");
    ARRAY_EACH(change, &trend->changes) {
        buffer_printf(&page->out, "<li><a href=\"#run-%zu\">Run %zu</a>: ", change->index + 1,
                      change->index + 1);
        buffer_printf(&page->text, "%s %s", change->text, change->reason);
        put_sentences(page, "</li>\n");
    }
    ARRAY_EACH(warning, &trend->warnings) {
        buffer_puts(&page->out, "<li><b>Warning:</b> ");
        text_append_markup(&page->out, *warning);
        buffer_puts(&page->out, "</li>\n");
    }
    buffer_puts(&page->out, "</ul>\n");
}

static int put_picture(struct page *page, struct error *err)
{
    char *svg = NULL;
    size_t size;
    FILE *stream = open_memstream(&svg, &size);
    int rc =
        stream ? trend_draw(page->trend, PICTURE_SVG, false, stream, err) : error_no_memory(err);
    const char *element = stream && fclose(stream) == 0 ? strstr(svg, "<svg") : NULL;

    page->out.failed |= !element;
    buffer_puts(&page->out, element ? element : "");
    free(svg);
    return rc;
}

static void put_sizing(struct page *page)
{
    const struct sizing *sizing = &page->trend->sizing;

    if (!sizing_is_known(sizing))
        return;
    buffer_puts(&page->out, "<h2>Sizing</h2>\n<p>");
    say_sizing(&page->text, sizing);
    put_sentences(page, "</p>\n");
    if (!known(sizing->of[RESOURCE_CPUS].amount))
        return;
    buffer_puts(&page->out, "<p>Slurm: <code>");
    say_slurm_options(&page->text, sizing);
    put_sentences(page, "</code><br>Kubernetes: <code>");
    say_kubernetes_fields(&page->text, sizing);
    put_sentences(page, "</code></p>\n");
}

static void put_cell(struct page *page, const char *classes, const char *text)
{
    buffer_printf(&page->out, "<td class=\"%s\">", classes);
    text_append_markup(&page->out, text);
}

static void put_run(struct page *page, size_t index, unsigned shown)
{
    const struct trend_run *run = &page->trend->runs.items[index];
    unsigned changed = 0;

    ARRAY_EACH(change, &page->trend->changes)
        changed |= (unsigned)(change->index == index) << change->measure;
    buffer_printf(&page->out, "<tr id=\"run-%zu\"%s><td class=\"figure\">%zu", index + 1,
                  run->status == RUN_OK ? "" : " class=\"failed\"", index + 1);
    put_cell(page, "", run->input);
    put_cell(page, "", trend_date(run).text);
    put_cell(page, "", trend_commit(run).text);
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        if (shown >> measure & 1)
            put_cell(page, changed >> measure & 1 ? "figure changed" : "figure",
                     measure_text(measure, run->figures[measure]).text);
    say_run_marks(&page->text, run);
    put_cell(page, "", buffer_text(&page->text));
    buffer_clear(&page->text);
    buffer_putc(&page->out, '\n');
}

static void put_runs(struct page *page)
{
    unsigned shown = 0;

    buffer_puts(&page->out, "<h2>Runs</h2>\n<div tabindex=\"0\"><table>\n"
                            "<tr><th>Run<th>Input<th>Start (UTC)<th>Commit");
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        if (!trend_shows(page->trend, measure))
            continue;
        shown |= 1u << measure;
        buffer_printf(&page->out, "<th class=\"figure\">%s", measure_info(measure)->title);
    }
    buffer_puts(&page->out, "<th>Notes\n");
    for (size_t index = 0; index < page->trend->runs.count; index++)
        put_run(page, index, shown);
    buffer_puts(&page->out, "</table></div>\n</html>\n");
}

static int write_page(const struct trend *trend, const limit_array *limits, FILE *out,
                      struct error *err)
{
    struct page page = {trend};

    put_opening(&page, limits);
    int rc = put_picture(&page, err);
    put_sizing(&page);
    put_runs(&page);
    if (rc == 0 && (page.out.failed || page.text.failed))
        rc = error_no_memory(err);
    fputs(buffer_text(&page.out), out);
    buffer_free(&page.out);
    buffer_free(&page.text);
    return rc;
}

int trend_file_write(const struct trend *trend, const limit_array *limits, const char *path,
                     struct error *err)
{
    struct report_format format = {0};
    struct output output = {0};
    int rc = report_format_of(path, &format, err);

    rc = rc < 0 ? rc : output_open(&output, path, 0666, err);
    if (rc == 0)
        rc = format.is_page ? write_page(trend, limits, output.stream, err)
                            : trend_draw(trend, format.picture, true, output.stream, err);
    rc = rc < 0 ? rc : output_commit(&output, err);
    output_discard(&output);
    return rc;
}
