/* A run as one HTML file that works offline. docs/page.md describes it. */
#ifndef RUNCHART_REPORT_PAGE_H
#define RUNCHART_REPORT_PAGE_H

#include "model/run.h"

/*
 * Writes the page to `path` ("-" is standard output). On failure an existing file is unchanged.
 * `input_name`, which may be NULL, is the title of a run that has none.
 */
int page_write(const struct run *run, const char *input_name, const char *path, struct error *err);

#endif
