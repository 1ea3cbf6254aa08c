/* Which runs of a trend can be measured against each other, given where they ran. */
#ifndef RUNCHART_ANALYZE_TREND_MACHINES_H
#define RUNCHART_ANALYZE_TREND_MACHINES_H

#include "analyze/trend/trend.h"

/* "AMD EPYC 7763, 4 CPUs, 16 GiB": what is equal on like machines. */
void machine_describe(struct buffer *out, const struct summary *summary);

/* Gives the sorted runs their machine and pool, each numbered from 0. Zero or -ENOMEM. */
int machines_group(struct trend *trend);

/*
 * values[i] is a figure of the run indices[i], and all are of one pool. Scales them to what the
 * pool's busiest machine would have given. Zero or -ENOMEM.
 */
int machines_even_out(const struct trend *trend, const size_t *indices, double *values,
                      size_t count);

#endif
