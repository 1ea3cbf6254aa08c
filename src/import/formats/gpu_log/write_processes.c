/* Turns the lists of pmon and --query-compute-apps into tasks, and into their GPUs' readings. */
#include "import/formats/gpu_log/write.h"

enum use_kind {
    USE_UTILIZATION,
    USE_MEMORY,
    USE_COUNT,
};

static const enum metric metrics[USE_COUNT] = {METRIC_GPU_UTILIZATION, METRIC_GPU_MEMORY};
static const enum gpu_field fields[USE_COUNT] = {FIELD_UTILIZATION, FIELD_MEMORY_USED};

/* A GPU or a process, while the polls go by. */
struct user {
    uint32_t track, series[USE_COUNT];
    uint32_t poll; /* the latest that lists it, or NO_ID */
    double use[USE_COUNT];
    bool has_utilization; /* of a GPU: some process has a number for it */

    /* Of a process. */
    uint32_t task;
    struct task about;
};

struct writing {
    const struct gpu_log *log;
    const struct gpu_output *outputs;
    struct run_writer *out;
    ARRAY(struct user) users; /* the GPUs first */
    struct map user_by_pid;
    id_array listed, listed_before; /* the users in this poll, and in the one before */
};

static struct user new_user(uint32_t track)
{
    return (struct user){track, {NO_ID, NO_ID}, NO_ID, .task = NO_ID};
}

/* A pid that comes back after a poll without it is taken as another process. */
static uint32_t find_process(struct writing *writing, const struct logged_process *process,
                             uint32_t poll_before)
{
    uint32_t host = writing->outputs[process->gpu].host;
    uint64_t key = map_pair_key(host, (uint32_t)process->pid);
    uint32_t id = (uint32_t)map_get(&writing->user_by_pid, key, NO_ID);
    struct user user = new_user(NO_ID);

    if (id != NO_ID && writing->users.items[id].poll >= poll_before)
        return id;
    user.about = task_blank(TASK_PROCESS);
    user.about.name = process->program ? process->program : "[unknown]";
    user.about.pid = process->pid;
    user.about.track = host;
    user.about.flags = TASK_ESTIMATED;
    user.about.start_ns = user.about.end_ns = writing->log->rows.items[process->poll].time_ns;
    user.task = writer_add_task(writing->out, &user.about);
    user.track = writer_add_track(writing->out, &(struct track){TRACK_PROCESS, host, user.task,
                                                                user.about.name, process->pid});
    id = (uint32_t)writing->users.count;
    return map_put(&writing->user_by_pid, key, id) && ARRAY_PUSH(&writing->users, user) ? id
                                                                                        : NO_ID;
}

/* A process on several GPUs has the utilization of its busiest, as in a recording. */
static bool add_use(struct writing *writing, uint32_t id, uint32_t poll, const double *use)
{
    struct user *user = &writing->users.items[id];
    double *percent = &user->use[USE_UTILIZATION];

    if (user->poll != poll) {
        user->poll = poll;
        *percent = user->use[USE_MEMORY] = 0;
        if (!ARRAY_PUSH(&writing->listed, id))
            return false;
    }
    if (isnan(use[USE_UTILIZATION]) || isnan(*percent))
        *percent = NAN;
    else if (user->task == NO_ID)
        *percent = fmin(*percent + use[USE_UTILIZATION], 100);
    else
        *percent = fmax(*percent, use[USE_UTILIZATION]);
    user->use[USE_MEMORY] += use[USE_MEMORY];
    return true;
}

static bool add_process(struct writing *writing, const struct logged_process *process,
                        uint32_t poll_before)
{
    double use[USE_COUNT] = {process->utilization_pct, process->memory_bytes};

    if (!known(process->pid))
        return add_use(writing, process->gpu, process->poll, (double[USE_COUNT]){0});
    /* Where the driver counts at all, it gives no number for a process that ran no kernel. */
    if (process->lacks_utilization && writing->users.items[process->gpu].has_utilization)
        use[USE_UTILIZATION] = 0;
    uint32_t id = find_process(writing, process, poll_before);

    return id != NO_ID && add_use(writing, process->gpu, process->poll, use) &&
           add_use(writing, id, process->poll, use);
}

static void write_use(struct writing *writing, struct user *user, const struct logged_row *poll)
{
    const struct gpu_log *log = writing->log;

    for (int kind = 0; kind < USE_COUNT; kind++) {
        struct series about = {user->track, metrics[kind], log->untimed ? SERIES_UNTIMED : 0};

        if (user->series[kind] == NO_ID && log->process_fields & 1U << fields[kind] &&
            !isnan(user->use[kind]))
            user->series[kind] = writer_add_series(writing->out, &about);
        gpu_log_write_reading(writing->out, user->series[kind], poll, user->use[kind]);
    }
}

/* A process ended by the first poll that lacks it, but when is unknown across a pause. */
static void end_process(struct writing *writing, struct user *user, const struct logged_row *poll)
{
    const struct logged_row *last = &writing->log->rows.items[user->poll];

    user->about.end_ns = (poll && !last->ends_stretch ? poll : last)->time_ns;
    user->about.flags |= poll ? TASK_FINISHED : 0;
    writer_update_task(writing->out, user->task, &user->about);
}

static void finish_poll(struct writing *writing, uint32_t index)
{
    const struct logged_row *poll = &writing->log->rows.items[index];
    id_array before = writing->listed_before;

    ARRAY_EACH(id, &before)
        if (writing->users.items[*id].task != NO_ID && writing->users.items[*id].poll != index)
            end_process(writing, &writing->users.items[*id], poll);
    ARRAY_EACH(id, &writing->listed)
        write_use(writing, &writing->users.items[*id], poll);
    writing->listed_before = writing->listed;
    writing->listed = before;
    writing->listed.count = 0;
}

static bool write_polls(struct writing *writing)
{
    const struct gpu_log *log = writing->log;
    const struct logged_process *process = log->processes.items;
    const struct logged_process *end = process + log->processes.count;
    uint32_t before = 0;
    bool fine = true;

    for (uint32_t poll = 0; fine && poll < log->rows.count; poll++) {
        bool is_kept = known(log->rows.items[poll].time_ns);

        for (; fine && process < end && process->poll == poll; process++)
            fine = !is_kept || add_process(writing, process, before);
        if (!is_kept)
            continue;
        /* pmon has a row for an idle GPU, which other lists leave out. */
        for (uint32_t gpu = 0; fine && !log->is_monitor && gpu < log->gpus.count; gpu++)
            fine = add_use(writing, gpu, poll, (double[USE_COUNT]){0});
        finish_poll(writing, poll);
        before = poll;
    }
    ARRAY_EACH(id, &writing->listed_before)
        if (writing->users.items[*id].task != NO_ID)
            end_process(writing, &writing->users.items[*id], NULL);
    return fine;
}

int gpu_log_write_processes(const struct gpu_log *log, const struct gpu_output *outputs,
                            struct run_writer *out, struct error *err)
{
    struct writing writing = {log, outputs, out};
    /* Every poll gives a reading of every GPU. */
    int rc = job_count(log->lines.in->job, (int64_t)(log->rows.count * log->gpus.count), err);
    bool fine = rc == 0 && log->gpus.count > 0;

    for (size_t gpu = 0; fine && gpu < log->gpus.count; gpu++)
        fine = ARRAY_PUSH(&writing.users, new_user(outputs[gpu].track));
    for (size_t i = 0; fine && i < log->processes.count; i++)
        writing.users.items[log->processes.items[i].gpu].has_utilization |=
            !isnan(log->processes.items[i].utilization_pct);
    fine = fine && write_polls(&writing);
    writer_fact(out, NO_ID, FACT_WHOLE_SYSTEM, "1");
    writer_warn(out, log->identified
                         ? "The log lists processes, so a GPU's figures are the sums of theirs."
                         : "The log lists processes and names no GPU, so their figures are added "
                           "up as one GPU's.");
    ARRAY_FREE(&writing.users);
    ARRAY_FREE(&writing.listed);
    ARRAY_FREE(&writing.listed_before);
    map_free(&writing.user_by_pid);
    return rc < 0 || fine ? rc : error_no_memory(err);
}
