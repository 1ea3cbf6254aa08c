/*
 * A GPU log as it is read. Which GPU and which time a row is of can depend on later rows, so they
 * are held, packed, and written at the end.
 */
#ifndef RUNCHART_IMPORT_FORMATS_GPU_LOG_LOG_H
#define RUNCHART_IMPORT_FORMATS_GPU_LOG_LOG_H

#include "base/clock.h"
#include "import/text/dates.h"
#include "import/text/lines.h"

enum gpu_field {
    /* Readings, in the units of the metric table. */
    FIELD_UTILIZATION,
    FIELD_MEMORY_ACTIVITY,
    FIELD_MEMORY_USED,
    FIELD_POWER,
    FIELD_ENERGY,
    FIELD_TEMPERATURE,
    FIELD_CLOCK,
    FIELD_MEMORY_CLOCK,
    FIELD_FAN,
    FIELD_PSTATE,
    FIELD_THROTTLE,
    FIELD_ALLOCATED,
    FIELD_RESERVED,
    FIELD_ENCODER,
    FIELD_DECODER,
    FIELD_MEMORY_TEMPERATURE,
    FIELD_MEMORY_FREE,
    FIELD_MEMORY_TOTAL,
    FIELD_POWER_LIMIT,
    FIELD_READING_COUNT,
    /* Texts. */
    FIELD_INDEX = FIELD_READING_COUNT,
    FIELD_UUID,
    FIELD_BUS,
    FIELD_HOST,
    FIELD_NAME,
    FIELD_DRIVER,
    FIELD_DATE,
    FIELD_TIME,
    FIELD_ELAPSED,
    FIELD_PID,
    FIELD_COUNT,
    FIELD_IGNORED = FIELD_COUNT,
};

struct gpu_row {
    uint32_t present; /* a bit for each reading that the log has, even as NaN */
    double readings[FIELD_READING_COUNT];
    const char *texts[FIELD_COUNT]; /* NULL where there is none */
    int64_t index;
    bool has_date;
    struct date date;
    int64_t elapsed_ns;
};

struct logged_gpu {
    int64_t index;
    const char *host, *uuid, *bus, *driver;
};

struct logged_row {
    int64_t time_ns, other_order_ns, elapsed_ns; /* the first becomes the resolved time */
    const char *name;
    uint32_t gpu;
    bool begins_block; /* a header or a date came before it */
};

struct gpu_log {
    struct line_reader lines;
    struct pool texts;
    ARRAY(struct logged_gpu) gpus;
    struct map gpu_by_identity;
    ARRAY(struct logged_row) rows;
    struct readings readings[FIELD_READING_COUNT]; /* with row numbers for times */

    bool identified, next_begins_block;
    bool is_dmon, times_are_numbers, ignore_times;
    struct date first_date;
    bool any_seconds, any_fraction;
    int64_t ambiguous_line; /* the first whose date could be in either order */

    /* Known at the end. */
    bool untimed;
    int64_t wall_clock_ns; /* of the first row */
};

struct gpu_row gpu_row_blank(void);

static inline void gpu_row_set(struct gpu_row *row, enum gpu_field field, double value)
{
    row->present |= 1U << field;
    row->readings[field] = value;
}

/* A failure becomes the status of `lines`. */
void gpu_log_add(struct gpu_log *log, const struct gpu_row *row, struct error *err);

/* Closes `lines`, writes the log unless that had failed, and frees it. */
int gpu_log_close(struct gpu_log *log, struct run_writer *out, struct error *err);

/* Gives each row its GPU and its time. */
int gpu_log_resolve_rows(struct gpu_log *log, struct run_writer *out, struct error *err);

#endif
