#include "analyze/figures/boot_end.h"

#define IDLE_PERCENT 25

typedef ARRAY(struct curve) curve_array;

/* In percent of all CPUs: the host's where that is known, or else the run's own. */
static int cpu_load(const struct run *run, const struct timeline *timeline, struct curve *load)
{
    uint32_t host = run_find_track(run, TRACK_HOST, 0);
    struct curve waiting = {0};
    int rc = curve_from_series(run, run_series(run, host, METRIC_HOST_CPU_BUSY), load);

    if (rc == 0 && load->points.count == 0 && timeline->cores_source == TIMELINE_TREE) {
        rc = curve_add(load, &timeline->cores);
        curve_scale(load, 100 / timeline->core_limit);
    }
    if (rc == 0)
        rc = curve_from_series(run, run_series(run, host, METRIC_HOST_CPU_IOWAIT), &waiting);
    if (rc == 0)
        rc = curve_add(load, &waiting);
    curve_free(&waiting);
    return rc;
}

static bool is_idle(const struct curve *cpu, const curve_array *disks, int64_t from_ns)
{
    if (!(curve_value_at(cpu, from_ns) < IDLE_PERCENT) ||
        !(curve_stats(cpu, from_ns, from_ns + BOOT_END_IDLE_NS).mean < IDLE_PERCENT))
        return false;
    ARRAY_EACH(disk, disks)
        if (curve_stats(disk, from_ns, from_ns + BOOT_END_IDLE_NS).mean >= IDLE_PERCENT)
            return false;
    return true;
}

int boot_end_find(const struct run *run, const struct timeline *timeline, int64_t after_ns,
                  int64_t *idle_ns)
{
    struct curve cpu = {0};
    curve_array disks = {0};
    int rc = cpu_load(run, timeline, &cpu);

    *idle_ns = UNKNOWN;
    ARRAY_EACH(series, &run->series)
        if (rc == 0 && series->about.metric == METRIC_DISK_BUSY)
            rc = ARRAY_PUSH(&disks, (struct curve){0})
                     ? curve_from_series(run, series, &disks.items[disks.count - 1])
                     : -ENOMEM;
    for (size_t i = curve_index_at(&cpu, after_ns); rc == 0 && i < cpu.points.count; i++) {
        int64_t from_ns = MAX(cpu.points.items[i].time_ns, after_ns);
        if (from_ns + BOOT_END_IDLE_NS <= run->outcome.end_ns && is_idle(&cpu, &disks, from_ns)) {
            *idle_ns = from_ns;
            break;
        }
    }
    ARRAY_EACH(disk, &disks)
        curve_free(disk);
    ARRAY_FREE(&disks);
    curve_free(&cpu);
    return rc;
}
