/* What the writers of the page's data share. web/data/run.js and web/types.d.ts are their other
 * half. */
#ifndef RUNCHART_REPORT_PAGE_PARTS_H
#define RUNCHART_REPORT_PAGE_PARTS_H

#include "analyze/python/profile.h"
#include "analyze/summary/summary.h"
#include "base/json_writer.h"
#include "report/layout/panels.h"
#include "report/page/block.h"
#include "report/page/packer.h"

struct page {
    const struct run *run;
    const struct summary *summary;
    FILE *out;
    struct packer packer;
    struct column commands;  /* by task; the packer's until it has filled the block "commands" */
    struct json_writer meta; /* inside the object that becomes the block "meta" */
    struct python_profile profile;
    struct text_table texts;
    struct map ranks;                   /* from a tree to its index among the summary's ranks */
    const struct table_column *columns; /* of the table that is being written */
    size_t column_count;
    bool many_hosts;
    bool failed; /* memory ran out */
};

/* Each writes its blocks, and its keys of `meta`. */
void page_put_overview(struct page *page);
void page_put_findings(struct page *page);
void page_put_figures(struct page *page);
void page_put_path(struct page *page);
void page_put_tables(struct page *page);
void page_put_charts(struct page *page);
void page_put_intervals(struct page *page);
void page_put_tasks(struct page *page);
void page_put_task_series(struct page *page);
void page_put_launches(struct page *page);
void page_put_profile(struct page *page);

/* Each starts a block that needs only the run, so that it is made while the summary is. */
void page_start_task_series(struct page *page);
void page_start_commands(struct page *page);

/* Each adds to the list of tables that page_put_tables writes. */
void page_put_path_table(struct page *page);
void page_put_trace_tables(struct page *page);
void page_put_python_tables(struct page *page);
void page_put_scaling_table(struct page *page);

/* Takes a block over. */
void page_put_block(struct page *page, const char *name, struct buffer *block);

/* Adds printable text to `meta`. NULL is an empty text. */
void page_text(struct page *page, const char *key, const char *text);
void page_textf(struct page *page, const char *key, const char *format, ...) PRINTF_LIKE(3, 4);

/* Adds a track's name to `meta`, with its host's if the run has several. */
void page_track_name(struct page *page, const char *key, uint32_t track);

/* Adds the index of the rank that a track belongs to, or -1 unless the run has several. */
void page_rank(struct page *page, const char *key, uint32_t track);

/* Ends an array of `meta`, and the object whose last value it is. */
static inline void page_end_list(struct page *page)
{
    json_end_array(&page->meta);
    json_end_object(&page->meta);
}

/* For array_sort_stable, with the page: orders tracks' ids by host, then by rank or index. */
int page_compare_tracks(const void *left, const void *right, void *context);

/* "compiler", "shell" and so on, or "other". */
const char *process_kind(const char *program);

#endif
