/* When a machine first goes idle: where a boot's chart can end. */
#ifndef RUNCHART_ANALYZE_FIGURES_BOOT_END_H
#define RUNCHART_ANALYZE_FIGURES_BOOT_END_H

#include "analyze/figures/timeline.h"
#include "base/clock.h"

#define BOOT_END_IDLE_NS (3 * NS_PER_S)

/*
 * Finds the start of the first BOOT_END_IDLE_NS, from after_ns on, in which the CPUs (I/O wait
 * included) and each disk are under a quarter busy on average. UNKNOWN if there is none, or if CPU
 * use was not measured. Zero or -ENOMEM.
 */
int boot_end_find(const struct run *run, const struct timeline *timeline, int64_t after_ns,
                  int64_t *idle_ns);

#endif
