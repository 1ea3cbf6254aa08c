/* What the exports of stack samples share. */
#ifndef RUNCHART_EXPORT_FORMATS_STACKS_H
#define RUNCHART_EXPORT_FORMATS_STACKS_H

#include "analyze/figures/profile.h"
#include "export/formats/exporter.h"

/* The call tree, by program, of the event that the options name. Fails if it has no samples. */
int stacks_choose(const struct run *run, const struct export_options *options, uint32_t *event,
                  struct call_tree *tree, struct error *err);

#endif
