/*
 * GPU readings as they arrive, for the Python tracker, which must answer in the middle of a run. It
 * names an inherited stream socket in RUNCHART_GPU_FEED, and gets one line for each reading:
 *
 *   TIME_NS INDEX INSTANCE UTILIZATION_PCT USED_BYTES OWN_BYTES POWER_W IN_USE UUID BUS NAME
 *
 * Tabs part the cells, and an unknown number is "nan". OWN_BYTES are the followed process's, and
 * IN_USE is 1 while a process of its tree is on the GPU.
 */
#ifndef RUNCHART_RECORD_GPU_FEED_H
#define RUNCHART_RECORD_GPU_FEED_H

#include "base/buffer.h"
#include "record/gpu/process_use.h"

struct gpu_feed {
    int stream; /* -1 if nobody listens */
    struct buffer unsent;
};

void gpu_feed_open(struct gpu_feed *feed, const struct session *session);

/* Never waits: it drops the reading if the listener is far behind. */
void gpu_feed_send(struct gpu_feed *feed, const struct gpu *gpu, const struct gpu_use *use);
void gpu_feed_close(struct gpu_feed *feed);

#endif
