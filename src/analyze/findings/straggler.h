/* The finding that names the rank which the others waited for. docs/clusters.md has the rules. */
#ifndef RUNCHART_ANALYZE_FINDINGS_STRAGGLER_H
#define RUNCHART_ANALYZE_FINDINGS_STRAGGLER_H

#include "analyze/findings/findings.h"

/* Adds at most one finding, and none for a run that is not a merge. Zero or -ENOMEM. */
int straggler_find(const struct evidence *evidence, finding_array *out);

#endif
