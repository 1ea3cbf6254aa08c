/* The usage that a DRM driver states in /proc/PID/fdinfo/FD for one client: one open of a GPU. */
#ifndef RUNCHART_RECORD_GPU_DRM_FDINFO_H
#define RUNCHART_RECORD_GPU_DRM_FDINFO_H

#include <stddef.h>

#include "base/unknown.h"

#define FDINFO_MAX_ENGINES 16

/* What the text does not give is UNKNOWN. */
struct fdinfo_engine {
    char name[32];
    int64_t busy_ns, busy_cycles, total_cycles, capacity;
};

struct fdinfo {
    char driver[32];
    char bus[32]; /* empty off the PCI bus */
    int64_t client_id;
    int64_t device_bytes, host_bytes; /* resident in the card's own memory, and in the host's */
    struct fdinfo_engine engines[FDINFO_MAX_ENGINES];
    size_t engine_count;
};

/* False if the text is not a DRM client's. */
bool fdinfo_parse(const char *text, struct fdinfo *out);

/* Shares of time, from 0 to 1, by engine name. Zeroed, it is empty. */
struct fdinfo_load {
    struct {
        char name[32];
        double busy;
    } engines[FDINFO_MAX_ENGINES];
    size_t count;
};

/*
 * Sets `load` to what the client did between two readings. A counter of `now` that has dipped is
 * raised to its earlier value, so that the same work is not counted again.
 */
void fdinfo_measure(const struct fdinfo *before, struct fdinfo *now, int64_t elapsed_ns,
                    struct fdinfo_load *load);

void fdinfo_load_add(struct fdinfo_load *sum, const struct fdinfo_load *part);

/* The busiest engine's percentage: engines run side by side. NaN if there are none. */
double fdinfo_load_percent(const struct fdinfo_load *load);

#endif
