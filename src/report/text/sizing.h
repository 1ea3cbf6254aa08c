/* The sizing as the summary and the trend show it. */
#ifndef RUNCHART_REPORT_TEXT_SIZING_H
#define RUNCHART_REPORT_TEXT_SIZING_H

#include "analyze/summary/sizing.h"
#include "base/buffer.h"
#include "base/json_writer.h"

/* Each appends nothing if no amount is known. */
void sizing_append_text(struct buffer *out, const struct sizing *sizing, size_t width, bool colour);
void sizing_append_markdown(struct buffer *out, const struct sizing *sizing);

/* Writes the key `sizing`. Zero or -ENOMEM. */
int sizing_write_json(struct json_writer *json, const struct sizing *sizing);

#endif
