/* A report of lines and tables, for a terminal or in Markdown. Texts go in as raw bytes. */
#ifndef RUNCHART_REPORT_TEXT_DOCUMENT_H
#define RUNCHART_REPORT_TEXT_DOCUMENT_H

#include <stdio.h>

#include "report/text/table.h"

struct document_style {
    bool markdown;
    size_t width; /* in columns */
    bool colour;
};

struct document {
    struct document_style style;
    struct buffer out;
    struct buffer line; /* raw text on its way to `out` */
};

/* Prints the pending line as a paragraph, or with a label as an item of a list. */
void document_print_line(struct document *document, const char *label, const char *label_style);

/* The same for a line that has names between backticks. */
void document_print_sentences(struct document *document, const char *label,
                              const char *label_style);

/* After an empty line, unless it has no rows. Frees the table. */
void document_print_table(struct document *document, struct table *table);

/* Writes it out and releases it. Zero, or -ENOMEM with a message. */
int document_finish(struct document *document, FILE *out, struct error *err);

#endif
