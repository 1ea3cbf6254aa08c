/* The processes on an NVIDIA card or MIG instance. */
#ifndef RUNCHART_RECORD_GPU_NVIDIA_NVML_PROCESSES_H
#define RUNCHART_RECORD_GPU_NVIDIA_NVML_PROCESSES_H

#include "base/array.h"
#include "record/gpu/nvidia/nvml_api.h"
#include "record/gpu/reader/reading.h"

/* Zeroed at first, and kept between calls. */
struct nv_processes {
    ARRAY(struct gpu_process) found;
    ARRAY(char) entries;
    ARRAY(struct nv_process_sample) samples;
    nv_u64 newest_sample_us;
};

/* Fills `found`, with each pid once. False if the driver gives no list, or only part of one. */
bool nv_processes_read(struct nv_processes *processes, const struct nv_api *api, nv_handle device);

/* Gives those in `found` their utilization, where it can be told. MIG has none to ask for. */
void nv_processes_add_utilization(struct nv_processes *processes, const struct nv_api *api,
                                  nv_handle device, bool card_is_idle);

#endif
