/* The 19 columns that the usual nvidia-smi collector script writes. */
#ifndef RUNCHART_RECORD_GPU_CSV_H
#define RUNCHART_RECORD_GPU_CSV_H

#include <time.h>

#include "base/buffer.h"
#include "record/gpu/monitor.h"

/* What the rows of one tick share. */
struct gpu_csv_tick {
    time_t wall_clock;
    int64_t elapsed_ns;
    int decimals; /* of the elapsed seconds */
};

void gpu_csv_append_header(struct buffer *out);
void gpu_csv_append_row(struct buffer *out, const struct gpu_csv_tick *tick, const struct gpu *gpu,
                        const struct gpu_reading *reading);

#endif
