#include "report/layout/all_gpus.h"

struct all_gpus gpus_add_up(const gpu_totals_array *gpus)
{
    struct all_gpus all = {.peak_memory_bytes = UNKNOWN, .busy_ns = UNKNOWN, .energy_j = NAN};
    double utilization = 0;

    ARRAY_EACH(gpu, gpus) {
        if (gpu->is_instance)
            continue;
        if (!isnan(gpu->mean_utilization_pct)) {
            utilization += gpu->mean_utilization_pct;
            all.measured_count++;
        }
        if (!isnan(gpu->energy_j))
            all.energy_j = (isnan(all.energy_j) ? 0 : all.energy_j) + gpu->energy_j;
        all.energy_is_estimated |= gpu->energy_is_estimated;
        all.peak_memory_bytes = MAX(all.peak_memory_bytes, gpu->peak_memory_bytes);
        all.busy_ns = known_sum(all.busy_ns, gpu->busy_ns);
    }
    all.mean_utilization_pct =
        all.measured_count > 0 ? utilization / (double)all.measured_count : NAN;
    return all;
}
