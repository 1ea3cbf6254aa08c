/* What is known of a GPU, whoever made it. These structs cross from the helper as plain bytes. */
#ifndef RUNCHART_RECORD_GPU_READER_READING_H
#define RUNCHART_RECORD_GPU_READER_READING_H

#include <stddef.h>

#include "base/unknown.h"

/* The `instance` of a whole card, as opposed to one of its MIG instances. */
#define GPU_WHOLE (-1)

enum gpu_value {
    GPU_UTILIZATION_PCT,
    GPU_MEMORY_ACTIVITY_PCT,
    GPU_MEMORY_TOTAL_BYTES,
    GPU_MEMORY_USED_BYTES,
    GPU_MEMORY_FREE_BYTES,
    GPU_POWER_W,
    GPU_POWER_LIMIT_W,     /* the one that is enforced */
    GPU_POWER_SET_LIMIT_W, /* the one that was set, which firmware may undercut */
    GPU_ENERGY_J,          /* the device's own running total */
    GPU_TEMPERATURE_C,
    GPU_CLOCK_MHZ,
    GPU_MEMORY_CLOCK_MHZ,
    GPU_FAN_PCT,
    GPU_PSTATE,
    GPU_THROTTLE_MASK,
    GPU_VALUE_COUNT,
};

/* Texts are empty when unknown. */
struct gpu_identity {
    char name[96];
    char uuid[96];
    char bus[32]; /* as nvidia-smi spells it: 00000000:0C:00.0 */
    char driver[80];
    char note[96];        /* what a reader of its figures should know */
    bool shared_memory;   /* its memory is the host's */
    bool foreign_pids;    /* the driver's pids may be those of another PID namespace */
    unsigned derived_set; /* bits, by enum gpu_value, of the values that are computed, not read */
};

struct gpu_reading {
    double values[GPU_VALUE_COUNT]; /* NaN when unknown */
    char problem[96];               /* why the whole GPU could not be read, or empty */
    bool lists_processes;           /* the driver's process list was read with it */
    bool removed;                   /* the MIG instance no longer exists */
};

/* One process's use of one GPU. */
struct gpu_process {
    int64_t pid;
    double memory_bytes;    /* or NaN */
    double utilization_pct; /* or NaN */
};

static inline struct gpu_reading gpu_reading_blank(void)
{
    struct gpu_reading reading = {0};

    for (size_t i = 0; i < GPU_VALUE_COUNT; i++)
        reading.values[i] = NAN;
    return reading;
}

#endif
