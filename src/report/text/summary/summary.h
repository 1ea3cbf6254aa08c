/* The summary as text, Markdown and JSON. Write errors are the stream's: see ferror. */
#ifndef RUNCHART_REPORT_TEXT_SUMMARY_SUMMARY_H
#define RUNCHART_REPORT_TEXT_SUMMARY_SUMMARY_H

#include <stdio.h>

#include "analyze/summary/summary.h"
#include "base/json_writer.h"

struct summary_style {
    size_t width; /* in columns */
    bool colour;
    const char *path; /* of the input, for the commands that are suggested at the end; or NULL */
};

/* Each returns zero, or -ENOMEM with a message. */
int summary_print_text(FILE *out, const struct summary *summary, const struct summary_style *style,
                       struct error *err);
int summary_print_markdown(FILE *out, const struct summary *summary, struct error *err);

/* Writes the object of `summary --json` under `key`, which is NULL for the outermost value. */
int summary_write_json(struct json_writer *json, const char *key, const struct summary *summary,
                       bool with_tasks, struct error *err);

#endif
