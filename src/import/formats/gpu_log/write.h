/* Writes a GPU log whose rows have their GPUs and times. */
#ifndef RUNCHART_IMPORT_FORMATS_GPU_LOG_WRITE_H
#define RUNCHART_IMPORT_FORMATS_GPU_LOG_WRITE_H

#include "import/formats/gpu_log/log.h"

int gpu_log_write(const struct gpu_log *log, struct run_writer *out, struct error *err);

/* What is written for one GPU. */
struct gpu_output {
    const char *name;
    uint32_t host, track, series;
    bool has_rows, has_readings;
    double latest;
};

/* A reading at the row's time. It does not hold across a pause, and a left-out row has none. */
void gpu_log_write_reading(struct run_writer *out, uint32_t series, const struct logged_row *row,
                           double value);

/* Makes a task of each listed process, and gives each GPU the sums of its processes. */
int gpu_log_write_processes(const struct gpu_log *log, const struct gpu_output *outputs,
                            struct run_writer *out, struct error *err);

#endif
