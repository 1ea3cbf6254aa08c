/* A run in the formats of other tools. */
#ifndef RUNCHART_EXPORT_EXPORT_H
#define RUNCHART_EXPORT_EXPORT_H

#include "export/formats/exporter.h"

/* NULL if there is none of that name. */
const struct exporter *exporter_find(const char *name);

/* Writes the file whole or not at all. "-" is standard output. */
int export_run(const struct exporter *exporter, const struct run *run,
               const struct export_options *options, const char *path, struct error *err);

#endif
