/* What runs in a back end's helper process, and what passes between it and a monitor. */
#ifndef RUNCHART_RECORD_GPU_READER_SERVER_H
#define RUNCHART_RECORD_GPU_READER_SERVER_H

#include "base/clock.h"
#include "record/gpu/reader/backend.h"

/* A GPU that takes longer than this to answer is hung. */
#define GPU_DEADLINE_NS (2 * NS_PER_S)

/* Asks for a reading of every card. The pids follow it. */
struct gpu_request {
    uint64_t round; /* counts from 1 */
    uint32_t wants_processes;
    uint32_t pid_count;
};

enum gpu_report_kind {
    GPU_REPORT_LOADED, /* there is a driver, which is now being opened */
    GPU_REPORT_OPENED, /* always comes before the rest */
    GPU_REPORT_IDENTITY,
    GPU_REPORT_PROCESS,
    GPU_REPORT_READING,
};

struct gpu_report {
    enum gpu_report_kind kind;
    int card, instance;
    uint64_t round;
    int64_t time_ns;
    union {
        struct {
            int result; /* of the back end's `open` */
            char reason[256];
        } opened;
        struct gpu_identity identity;
        struct gpu_process process;
        struct gpu_reading reading;
    };
};

/* Takes over a newly forked process, and serves requests until the stream ends. */
_Noreturn void gpu_serve(const struct gpu_backend *backend, int stream);

#endif
