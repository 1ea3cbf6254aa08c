#include "record/gpu/track.h"

#include <stdio.h>
#include <string.h>

#include "record/gpu/process_use.h"
#include "record/gpu/reader/server.h"

static const struct {
    enum gpu_value value;
    enum metric metric;
} gauges[] = {
    {GPU_UTILIZATION_PCT, METRIC_GPU_UTILIZATION},
    {GPU_MEMORY_USED_BYTES, METRIC_GPU_MEMORY},
    {GPU_MEMORY_ACTIVITY_PCT, METRIC_GPU_MEMORY_ACTIVITY},
    {GPU_POWER_W, METRIC_GPU_POWER},
    {GPU_TEMPERATURE_C, METRIC_GPU_TEMPERATURE},
    {GPU_CLOCK_MHZ, METRIC_GPU_CLOCK},
    {GPU_MEMORY_CLOCK_MHZ, METRIC_GPU_MEMORY_CLOCK},
    {GPU_FAN_PCT, METRIC_GPU_FAN},
    {GPU_PSTATE, METRIC_GPU_PSTATE},
    {GPU_THROTTLE_MASK, METRIC_GPU_THROTTLE},
};

struct gpu_track gpu_track_blank(void)
{
    struct gpu_track track = {.id = NO_ID, .counter_j = NAN};

    for (size_t i = 0; i < GPU_VALUE_COUNT; i++)
        track.series[i] = NO_ID;
    return track;
}

void gpu_track_open(struct gpu_track *track, struct session *session, const struct gpu *gpu,
                    uint32_t parent)
{
    const struct gpu_identity *identity = &gpu->identity;
    const char *const facts[][2] = {
        {FACT_GPU_UUID, identity->uuid},
        {FACT_GPU_BUS, identity->bus},
        {FACT_GPU_DRIVER, identity->driver},
        {FACT_GPU_SHARED_MEMORY, identity->shared_memory ? "1" : ""},
        {"note", identity->note},
    };

    track->id = writer_track(session->out, TRACK_GPU, parent, identity->name, gpu->index);
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (facts[i][1][0])
            writer_fact(session->out, track->id, facts[i][0], "%s", facts[i][1]);
    if (gpu->card)
        writer_fact(session->out, track->id, "mig_instance", "%d", gpu->instance);
    else if (!track->problem[0] && gpu->reading_ns - session->start_ns > GPU_DEADLINE_NS)
        writer_gap(session->out, &(struct gap){track->id, session->start_ns, gpu->reading_ns,
                                               UNKNOWN, "the driver was slow to start"});
}

void gpu_track_close_gap(struct gpu_track *track, struct session *session, int64_t end_ns)
{
    if (track->problem[0] && track->id != NO_ID && end_ns > track->problem_ns)
        writer_gap(session->out,
                   &(struct gap){track->id, track->problem_ns, end_ns, UNKNOWN, track->problem});
    track->problem[0] = '\0';
}

static void follow_problem(struct gpu_track *track, struct session *session, const struct gpu *gpu)
{
    const char *problem = gpu->reading.problem;

    if (strcmp(problem, track->problem) == 0)
        return;
    gpu_track_close_gap(track, session, gpu->reading_ns);
    snprintf(track->problem, sizeof(track->problem), "%s", problem);
    track->problem_ns = gpu->reading_ns;
    if (problem[0] && !track->warned && !gpu->card) {
        session_warn(session, "%s could not be read: %s.", gpu_label(gpu).text, problem);
        track->warned = true;
    }
}

static void write_limit(struct run_writer *out, uint32_t track, const char *key, double *written,
                        double value)
{
    if (!isnan(value) && value != *written) {
        writer_fact(out, track, key, "%.15g", value);
        *written = value;
    }
}

/* The counter runs on while it cannot be read, so only a fall loses energy. */
static void write_energy(struct gpu_track *track, struct session *session, const struct gpu *gpu)
{
    const struct series series = {track->id, METRIC_GPU_ENERGY};
    uint32_t *id = &track->series[GPU_ENERGY_J];
    double counter_j = gpu->reading.values[GPU_ENERGY_J];

    if (isnan(counter_j))
        return;
    if (counter_j < track->counter_j) {
        gpu_series_write(session->out, id, &series, track->counter_ns + 1, NAN);
        writer_warn(session->out,
                    "The energy counter of %s went backwards; that step is left out of its energy.",
                    gpu_label(gpu).text);
    } else if (!isnan(track->counter_j)) {
        track->total_j += counter_j - track->counter_j;
    }
    gpu_series_write(session->out, id, &series, gpu->reading_ns, track->total_j);
    track->counter_j = counter_j;
    track->counter_ns = gpu->reading_ns;
}

void gpu_track_write(struct gpu_track *track, struct session *session, const struct gpu *gpu)
{
    const double *values = gpu->reading.values;

    follow_problem(track, session, gpu);
    if (track->id == NO_ID)
        return;
    for (size_t i = 0; i < COUNT_OF(gauges); i++) {
        enum gpu_value value = gauges[i].value;
        bool derived = gpu->identity.derived_set & 1U << value;
        struct series series = {track->id, gauges[i].metric, derived ? SERIES_ESTIMATED : 0};

        gpu_series_write(session->out, &track->series[value], &series, gpu->reading_ns,
                         values[value]);
    }
    write_energy(track, session, gpu);
    write_limit(session->out, track->id, FACT_MEMORY_BYTES, &track->memory_total_bytes,
                values[GPU_MEMORY_TOTAL_BYTES]);
    write_limit(session->out, track->id, FACT_GPU_POWER_LIMIT_W, &track->power_limit_w,
                values[GPU_POWER_LIMIT_W]);
}
