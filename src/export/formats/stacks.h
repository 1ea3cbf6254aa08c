/* What the exports of stack samples share. */
#ifndef RUNCHART_EXPORT_FORMATS_STACKS_H
#define RUNCHART_EXPORT_FORMATS_STACKS_H

#include "analyze/figures/profile.h"
#include "export/formats/exporter.h"

/* The call tree, by program, of the run's first event. Fails if it has no samples. */
int stacks_gather(const struct run *run, struct call_tree *tree, struct error *err);

#endif
