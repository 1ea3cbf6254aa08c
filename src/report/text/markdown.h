/* Names and sentences in Markdown. They go in as raw bytes. */
#ifndef RUNCHART_REPORT_TEXT_MARKDOWN_H
#define RUNCHART_REPORT_TEXT_MARKDOWN_H

#include "base/buffer.h"

void markdown_append_code(struct buffer *out, const char *text);

/* Appends a sentence, with what stands between backticks as code. */
void markdown_append_sentence(struct buffer *out, struct buffer *scratch, const char *text);

#endif
