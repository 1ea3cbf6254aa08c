/* Code that a runtime compiled while it ran has names only if the runtime was asked for them. */
#ifndef RUNCHART_ANALYZE_FIGURES_JIT_H
#define RUNCHART_ANALYZE_FIGURES_JIT_H

#include "analyze/figures/profile.h"
#include "base/buffer.h"

/* Appends a sentence on how to get those names, if a notable part of the profile lacks them. */
void jit_advise(struct buffer *out, const struct profile *profile);

#endif
