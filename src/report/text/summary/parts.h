/* What the text and Markdown summaries both say. All texts are raw bytes. */
#ifndef RUNCHART_REPORT_TEXT_SUMMARY_PARTS_H
#define RUNCHART_REPORT_TEXT_SUMMARY_PARTS_H

#include "analyze/summary/summary.h"
#include "base/json_writer.h"
#include "report/text/table.h"

/* The command line, or what the source calls itself, or its format. */
const char *summary_title(const struct summary *summary);

/* "exit 0", "killed by SIGINT", "incomplete"; or nothing. Returns whether it is bad news. */
bool summary_say_status(struct buffer *out, const struct summary *summary);

/* A line of the headline figures, which appends nothing where the run has no such figure. */
struct summary_figure {
    const char *label;
    void (*say)(struct buffer *out, const struct summary *summary);
};

extern const struct summary_figure summary_figures[]; /* ends with a zeroed one */

/* Sentences on how the run was measured, and on what is estimated; or nothing. */
void summary_say_method(struct buffer *out, const struct summary *summary);

/* A table, which gets no rows where the run has nothing for it. */
struct summary_table {
    void (*fill)(struct table *table, const struct summary *summary, size_t rows);
    bool pairs_with_next; /* the two may stand side by side */
};

extern const struct summary_table summary_tables[]; /* ends with a zeroed one */

/* Writes the JSON keys on the path, the findings and the failure. Zero or -ENOMEM. */
int summary_write_causes(struct json_writer *json, const struct summary *summary, bool with_path);

/* The table of what the path waited for, and the line on other numbers of cores. */
void summary_fill_waited_for(struct table *table, const struct summary *summary, size_t rows);
void summary_say_scaling(struct buffer *out, const struct summary *summary);

/* The profile's figure, its table of functions, and its JSON key. */
void summary_say_profile(struct buffer *out, const struct summary *summary);
void summary_fill_functions(struct table *table, const struct summary *summary, size_t rows);
void summary_write_profile(struct json_writer *json, const struct summary *summary);

/* The table of the processes on GPUs, and its JSON key. */
void summary_fill_gpu_processes(struct table *table, const struct summary *summary, size_t rows);
void summary_write_gpu_processes(struct json_writer *json, const struct summary *summary);

/* The tables of a trace, and its keys in the JSON. */
void summary_fill_steps(struct table *table, const struct summary *summary, size_t rows);
void summary_fill_loops(struct table *table, const struct summary *summary, size_t rows);
void summary_fill_kernels(struct table *table, const struct summary *summary, size_t rows);
void summary_fill_sources(struct table *table, const struct summary *summary, size_t rows);
void summary_fill_headers(struct table *table, const struct summary *summary, size_t rows);
void summary_fill_templates(struct table *table, const struct summary *summary, size_t rows);
void summary_write_traces(struct json_writer *json, const struct summary *summary);
void summary_write_gpu_time(struct json_writer *json, const struct gpu_time *time);

/* The small charts over time, with their axis. Zero or -ENOMEM. */
int summary_append_strips(struct buffer *out, const struct summary *summary, size_t width,
                          bool colour);

/* The width of the labels before figures and strips, with the space after them. */
enum {
    SUMMARY_LABEL_WIDTH = 9
};

void summary_fill_phases(struct table *table, const struct summary *summary, size_t rows);

#endif
