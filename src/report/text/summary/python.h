/* What the summaries say of a run's Python. Each gives nothing, or null, for a run without any. */
#ifndef RUNCHART_REPORT_TEXT_SUMMARY_PYTHON_H
#define RUNCHART_REPORT_TEXT_SUMMARY_PYTHON_H

#include "analyze/summary/summary.h"
#include "base/json_writer.h"
#include "report/text/table.h"

void summary_fill_python_lines(struct table *table, const struct summary *summary, size_t rows);
void summary_fill_python_memory(struct table *table, const struct summary *summary, size_t rows);

/* The key `python`. False if memory ran out. */
bool summary_write_python(struct json_writer *json, const struct summary *summary);

#endif
