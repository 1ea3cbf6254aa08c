/* A trend as text, Markdown and JSON. Write errors are the stream's: see ferror. */
#ifndef RUNCHART_REPORT_TEXT_TREND_TREND_H
#define RUNCHART_REPORT_TEXT_TREND_TREND_H

#include <stdio.h>

#include "analyze/trend/trend.h"
#include "report/text/document.h"

/* The trend is finished, its changes have their texts, and the limits are judged. */
int trend_print(FILE *out, const struct trend *trend, const limit_array *limits,
                struct document_style style, struct error *err);
int trend_write_json(FILE *out, const struct trend *trend, const limit_array *limits,
                     struct error *err);

#endif
