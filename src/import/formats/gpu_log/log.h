/*
 * A GPU log as it is read. Which GPU and which time a row is of can depend on later rows, so they
 * are held, packed, and written at the end.
 */
#ifndef RUNCHART_IMPORT_FORMATS_GPU_LOG_LOG_H
#define RUNCHART_IMPORT_FORMATS_GPU_LOG_LOG_H

#include "base/clock.h"
#include "import/text/dates.h"
#include "import/text/lines.h"

/* In 2001. No log is older, so an earlier time is elapsed, or from a clock that was not set. */
#define GPU_LOG_EARLIEST_NS (1000000000 * NS_PER_S)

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
    FIELD_PROGRAM,
    FIELD_COUNT,
    FIELD_IGNORED = FIELD_COUNT,
};

struct gpu_row {
    uint32_t present; /* a bit for each reading that the log has, even as NaN */
    double readings[FIELD_READING_COUNT];
    const char *texts[FIELD_COUNT]; /* NULL where there is none */
    int64_t index, pid;
    bool has_date;
    struct date date;
    int64_t elapsed_ns;
};

struct logged_gpu {
    int64_t index;
    const char *host, *uuid, *bus, *driver;
};

/* A GPU's row; or, in a list of processes, a whole poll. */
struct logged_row {
    int64_t time_ns; /* becomes the resolved time, or from 0; UNKNOWN if the row is left out */
    int64_t other_order_ns, elapsed_ns;
    const char *name;
    uint32_t gpu;
    bool begins_block; /* a header or a date came before it */
    bool ends_stretch; /* a pause or a jump of the clock comes after it */
    bool follows_pause;
};

/* One process on one GPU in one poll. */
struct logged_process {
    int64_t pid; /* UNKNOWN in a row which says that the GPU has none */
    const char *program, *gpu_name;
    double utilization_pct, memory_bytes;
    uint32_t poll, gpu;
    bool lacks_utilization; /* its cell has no number, not even an impossible one */
};

struct gpu_log {
    struct line_reader lines;
    struct pool texts;
    ARRAY(struct logged_gpu) gpus;
    struct map gpu_by_identity;
    ARRAY(struct logged_row) rows;
    struct readings readings[FIELD_READING_COUNT]; /* with row numbers for times */
    int64_t impossible_count, impossible_utilization_count, first_impossible_line;

    /* A log has either GPUs' rows or lists of processes. Of both, the former are kept. */
    bool lists_processes, left_out_processes;
    ARRAY(struct logged_process) processes;
    struct map poll_by_process; /* the latest of each GPU and pid */
    uint32_t process_fields;    /* a bit for each reading that the lists have */

    bool identified, next_begins_block;
    bool is_monitor; /* dmon or pmon */
    bool times_are_numbers, ignore_times;
    struct date first_date;
    bool any_seconds, any_fraction;
    int64_t ambiguous_line; /* the first whose date could be in either order */

    /* Known at the end. */
    bool untimed, times_are_elapsed;
    int64_t wall_clock_ns; /* the Unix time of the rows' time 0, or UNKNOWN */
};

struct gpu_row gpu_row_blank(void);

static inline void gpu_row_set(struct gpu_row *row, enum gpu_field field, double value)
{
    row->present |= 1U << field;
    row->readings[field] = value;
}

/* These leave out impossible readings. A failure becomes the status of `lines`. */
void gpu_log_add(struct gpu_log *log, struct gpu_row *row, struct error *err);
void gpu_log_add_process(struct gpu_log *log, struct gpu_row *row, struct error *err);

/* Begins a list of processes, which may stay empty. Only the row's time is used. */
void gpu_log_add_poll(struct gpu_log *log, const struct gpu_row *row, struct error *err);

/* Closes `lines`, writes the log unless that had failed, and frees it. */
int gpu_log_close(struct gpu_log *log, struct run_writer *out, struct error *err);

/* Gives each row its GPU and its time. */
int gpu_log_resolve_rows(struct gpu_log *log, struct run_writer *out, struct error *err);

/* The last step of that: undoes jumps, marks pauses, and takes impossible times away. */
int gpu_log_examine_clock(struct gpu_log *log, struct run_writer *out, struct error *err);

#endif
