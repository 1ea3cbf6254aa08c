/* What a format of `runchart export` implements. The list of them is in export/export.c. */
#ifndef RUNCHART_EXPORT_FORMATS_EXPORTER_H
#define RUNCHART_EXPORT_FORMATS_EXPORTER_H

#include <stdio.h>

#include "model/run.h"

struct export_options {
    const char *table; /* for CSV: which one; NULL for `tasks` */
};

/* Exactly one of the two writing functions is set. The caller checks and closes the file. */
struct exporter {
    const char *name;
    bool binary; /* not for a terminal */
    int (*write_stream)(const struct run *run, const struct export_options *options, FILE *out,
                        struct error *err);
    /* For a library that opens the file itself. It exists and is empty. */
    int (*write_file)(const struct run *run, const struct export_options *options, const char *path,
                      struct error *err);
};

extern const struct exporter chrome_exporter, csv_exporter, sqlite_exporter;
extern const struct exporter folded_exporter, pprof_exporter;

#endif
