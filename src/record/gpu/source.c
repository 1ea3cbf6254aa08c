#include "record/gpu/source.h"

#include "base/clock.h"
#include "record/gpu/feed.h"
#include "record/gpu/track.h"
#include "record/tree/tree.h"

/* A process list takes milliseconds, under a lock that the workload's own calls need. */
#define LISTING_PAUSE_NS (950 * NS_PER_MS)

struct gpu_recording {
    struct session *session;
    struct gpu_monitor *monitor;
    ARRAY(struct gpu_track) tracks; /* by the GPU's id */
    struct gpu_use use;
    struct gpu_feed feed;
    ARRAY(pid_t) pids;
    int64_t next_listing_ns;
};

static void open_track(struct gpu_recording *recording, const struct gpu *gpu, uint32_t parent)
{
    struct gpu_track *track = &recording->tracks.items[gpu->id];

    if (track->id == NO_ID && gpu->identified)
        gpu_track_open(track, recording->session, gpu, parent);
}

static void take_reading(void *context, const struct gpu *gpu)
{
    struct gpu_recording *recording = context;
    struct session *session = recording->session;

    while (recording->tracks.count <= gpu->id)
        if (!ARRAY_PUSH(&recording->tracks, gpu_track_blank()))
            return;
    open_track(recording, gpu->card ? gpu->card : gpu, session->host_track);
    if (gpu->card)
        open_track(recording, gpu, recording->tracks.items[gpu->card->id].id);

    struct gpu_track *track = &recording->tracks.items[gpu->id];
    gpu_track_write(track, session, gpu);
    if (gpu_use_take(&recording->use, gpu))
        writer_fact(session->out, track->id, FACT_GPU_IN_USE, "1");
    if (gpu_monitor_answered(recording->monitor))
        gpu_use_write(&recording->use);
    if (gpu->identified)
        gpu_feed_send(&recording->feed, gpu, &recording->use);
}

static void take_trouble(void *context, const char *sentence)
{
    const struct gpu_recording *recording = context;

    session_warn(recording->session, "%s", sentence);
}

static void gpu_close(void *state)
{
    struct gpu_recording *recording = state;

    gpu_monitor_close(recording->monitor);
    gpu_feed_close(&recording->feed);
    gpu_use_free(&recording->use);
    ARRAY_FREE(&recording->tracks);
    ARRAY_FREE(&recording->pids);
    free(recording);
}

static int gpu_open(struct session *session, void **state, struct error *err)
{
    struct gpu_recording *recording = calloc(1, sizeof(*recording));

    if (!recording)
        return error_no_memory(err);
    recording->session = session;
    gpu_use_init(&recording->use, session);
    gpu_feed_open(&recording->feed, session);

    struct gpu_listener listener = {take_reading, take_trouble, recording};
    if (gpu_monitor_open(&session->loop, listener, &recording->monitor, err) < 0) {
        session_warn(session, "GPUs are not recorded: %s.", err->message);
        gpu_close(recording);
        return 0;
    }
    *state = recording;
    return 0;
}

static struct gpu_question ask_for_processes(struct gpu_recording *recording)
{
    size_t count;
    struct process *const *processes = tree_processes(recording->session->tree, &count);

    if (!ARRAY_RESERVE(&recording->pids, count))
        return (struct gpu_question){0};
    for (size_t i = 0; i < count; i++)
        recording->pids.items[i] = processes[i]->pid;
    return (struct gpu_question){true, recording->pids.items, count};
}

static void gpu_tick(void *state, int64_t now_ns)
{
    struct gpu_recording *recording = state;
    struct gpu_question question = {0};

    if (!gpu_monitor_alive(recording->monitor))
        return;
    gpu_use_write(&recording->use);
    if (now_ns >= recording->next_listing_ns) {
        /* More often at first, so that a short run gets its share too. */
        int64_t pause_ns = (now_ns - recording->session->start_ns) / 2;

        recording->next_listing_ns = now_ns + MIN(pause_ns, LISTING_PAUSE_NS);
        question = ask_for_processes(recording);
    }
    gpu_monitor_ask(recording->monitor, &question);
}

static void gpu_process(void *state, enum process_event event, struct process *process)
{
    struct gpu_recording *recording = state;

    if (event == PROCESS_ENDED)
        gpu_use_forget(&recording->use, process->pid);
}

static void gpu_stop(void *state)
{
    struct gpu_recording *recording = state;
    struct session *session = recording->session;

    /* One more reading takes the energy counters to the end of the run. */
    if (gpu_monitor_alive(recording->monitor)) {
        gpu_monitor_ask(recording->monitor, &(struct gpu_question){0});
        gpu_monitor_end_run(recording->monitor);
    }
    gpu_use_write(&recording->use);
    ARRAY_EACH(track, &recording->tracks)
        gpu_track_close_gap(track, session, session->end_ns);
    if (gpu_use_unattributable(&recording->use))
        writer_warn(session->out, "GPU use is not attributable to the recorded processes: the "
                                  "driver lists pids of another PID namespace.");
}

const struct source gpu_source = {.name = "gpu",
                                  .open = gpu_open,
                                  .tick = gpu_tick,
                                  .process = gpu_process,
                                  .stop = gpu_stop,
                                  .close = gpu_close};
