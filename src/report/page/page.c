/* Fills the page's template, and holds the helpers of its parts. */
#include "report/page/page.h"

#include <string.h>

#include "analyze/series/track_label.h"
#include "base/output.h"
#include "base/text.h"
#include "report/page/parts.h"

#define TITLE_SLOT "<!--title-->"
#define DATA_SLOT "<!--data-->"

/* Made from web/ by embed.cmake. */
extern const unsigned char page_template[];

void page_put_block(struct page *page, const char *name, struct buffer *block)
{
    packer_add(&page->packer, name, block);
}

void page_text(struct page *page, const char *key, const char *text)
{
    struct buffer plain = {0};

    text_append_plain(&plain, text ? text : "");
    json_string(&page->meta, key, buffer_text(&plain));
    page->failed |= plain.failed;
    buffer_free(&plain);
}

static void take_text(struct page *page, const char *key, struct buffer *text)
{
    page_text(page, key, buffer_text(text));
    page->failed |= text->failed;
    buffer_free(text);
}

void page_textf(struct page *page, const char *key, const char *format, ...)
{
    struct buffer text = {0};
    va_list args;

    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    take_text(page, key, &text);
}

void page_track_name(struct page *page, const char *key, uint32_t track)
{
    struct buffer name = {0};

    track_append_label(&name, page->run, track, page->many_hosts);
    take_text(page, key, &name);
}

void page_rank(struct page *page, const char *key, uint32_t track)
{
    const uint64_t *index =
        map_find(&page->ranks, run_enclosing_track(page->run, track, TRACK_TREE));

    json_int(&page->meta, key, index && page->ranks.count > 1 ? (int64_t)*index : -1);
}

int page_compare_tracks(const void *left, const void *right, void *context)
{
    const struct run *run = ((const struct page *)context)->run;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    if (a == NO_ID || b == NO_ID)
        return COMPARE(a != NO_ID, b != NO_ID);

    const struct track *first = &run->tracks.items[a], *second = &run->tracks.items[b];
    uint32_t host_a = run_enclosing_track(run, a, TRACK_HOST);
    uint32_t host_b = run_enclosing_track(run, b, TRACK_HOST);
    if (host_a != host_b)
        return COMPARE(host_a, host_b);
    if (first->kind != second->kind)
        return COMPARE(first->kind, second->kind);
    if (first->parent != second->parent)
        return COMPARE(first->parent, second->parent);
    return first->number != second->number ? COMPARE(first->number, second->number) : COMPARE(a, b);
}

static void put_data(struct page *page)
{
    struct buffer meta = {0}, texts = {0};

    page->meta.out = open_memstream(&meta.data, &meta.size);
    if (!page->meta.out) {
        page->failed = true;
        return;
    }
    for (size_t i = 0; i < page->summary->ranks.count; i++)
        page->failed |= !map_put(&page->ranks, page->summary->ranks.items[i].outcome.track, i);
    json_begin_object(&page->meta, NULL);
    page_put_overview(page);
    page_put_findings(page);
    page_put_figures(page);
    page_put_path(page);
    page_put_tables(page);
    page_put_charts(page);
    page_put_intervals(page);
    page_put_tasks(page);
    page_put_task_series(page);
    page_put_launches(page);
    page_put_profile(page);
    json_end_object(&page->meta);
    meta.failed = ferror(page->meta.out);
    meta.failed |= fclose(page->meta.out) != 0;
    page_put_block(page, "meta", &meta);

    block_put_texts(&texts, &page->texts);
    page_put_block(page, "texts", &texts);
    map_free(&page->ranks);
    page->failed |= packer_write(&page->packer, page->out) < 0;
}

static void fill_template(struct page *page, const char *input_name)
{
    const char *rest = (const char *)page_template;
    const char *title = run_fact(page->run, NO_ID, FACT_TITLE);
    struct buffer markup = {0};

    if (!title || !*title)
        title = input_name ? input_name : "Untitled run";
    text_append_markup(&markup, title);
    for (const char *slot; (slot = strstr(rest, "<!--"));) {
        fwrite(rest, 1, (size_t)(slot - rest), page->out);
        if (text_starts_with(slot, TITLE_SLOT))
            fputs(buffer_text(&markup), page->out);
        else if (text_starts_with(slot, DATA_SLOT))
            put_data(page);
        rest = slot + strcspn(slot, ">") + 1;
    }
    fputs(rest, page->out);
    page->failed |= markup.failed;
    buffer_free(&markup);
}

int page_write(const struct run *run, const char *input_name, const char *path, struct error *err)
{
    struct summary *summary = NULL;
    struct output output = {0};
    int rc = output_open(&output, path, 0666, err);

    if (rc < 0)
        return rc;
    struct page page = {run, .out = output.stream, .many_hosts = run_has_many_hosts(run)};

    packer_open(&page.packer);
    page_start_commands(&page);
    page_start_task_series(&page);
    rc = summary_build(run, &summary, err);
    if (rc == 0) {
        page.summary = summary;
        page.failed = python_profile_build(run, &page.profile) < 0;
        if (!page.failed)
            fill_template(&page, input_name);
        python_profile_free(&page.profile);
        rc = page.failed ? error_no_memory(err) : output_commit(&output, err);
    }
    packer_close(&page.packer);
    buffer_free(&page.commands.packed);
    output_discard(&output);
    summary_free(summary);
    return rc;
}
