#include "record/gpu/process_use.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "record/gpu/sysroot.h"
#include "record/tree/tree.h"

/* The kernel gives the first PID namespace a fixed number. */
#define HOST_NAMESPACE "pid:[4026531836]"

#define SHARE_UNUSED ((struct gpu_share){NO_ID, NO_ID})

void gpu_series_write(struct run_writer *out, uint32_t *id, const struct series *series,
                      int64_t time_ns, double value)
{
    if (*id == NO_ID && !isnan(value))
        *id = writer_add_series(out, series);
    if (*id != NO_ID)
        writer_sample(out, *id, time_ns, value);
}

void gpu_shares_init(struct gpu_shares *shares, struct session *session)
{
    char ours[64] = HOST_NAMESPACE;
    ssize_t length = readlink(sysroot_path("/proc/self/ns/pid").text, ours, sizeof(ours) - 1);

    if (length > 0)
        ours[length] = '\0';
    *shares = (struct gpu_shares){.session = session,
                                  .in_container = strcmp(ours, HOST_NAMESPACE) != 0,
                                  .has_device_files =
                                      access(sysroot_path("/dev/nvidiactl").text, F_OK) == 0,
                                  .tree = SHARE_UNUSED};
}

/* A pid of the host may happen to be that of an unrelated process in a container. */
static bool could_be_client(const struct gpu_shares *shares, const struct gpu *gpu, pid_t pid)
{
    if (!gpu->identity.foreign_pids || !shares->in_container || !shares->has_device_files)
        return true;
    DIR *descriptors = opendir(sysroot_path("/proc/%d/fd", (int)pid).text);
    bool holds_device = sysroot_next_descriptor(descriptors, "/dev/nvidia") >= 0;
    sysroot_close(descriptors);
    return holds_device;
}

static bool exists_here(pid_t pid)
{
    return pid > 0 && (getpgid(pid) >= 0 || errno != ESRCH);
}

static void match(struct gpu_shares *shares, struct gpu_listing *listing)
{
    const struct gpu *gpu = listing->gpu;

    listing->processes.count = 0;
    listing->has_strangers = false;
    ARRAY_EACH(process, &gpu->processes) {
        pid_t pid = (pid_t)process->pid;

        if (!tree_find(shares->session->tree, pid) || !could_be_client(shares, gpu, pid))
            listing->has_strangers |=
                gpu->identity.foreign_pids && (shares->in_container || !exists_here(pid));
        else if (ARRAY_PUSH(&listing->processes, *process))
            shares->ever_matched = true;
    }
    shares->saw_strangers |= listing->has_strangers;
}

bool gpu_shares_take(struct gpu_shares *shares, const struct gpu *gpu)
{
    while (shares->listings.count <= gpu->id)
        if (!ARRAY_PUSH(&shares->listings, (struct gpu_listing){0}))
            return false;

    struct gpu_listing *listing = &shares->listings.items[gpu->id];
    bool was_used = listing->ever_used;
    if (gpu->reading.lists_processes || gpu->reading.removed) {
        listing->gpu = gpu;
        listing->current = true;
        match(shares, listing);
        if (gpu->reading.removed)
            listing->processes.count = 0;
        listing->ever_used |= listing->processes.count > 0;
    } else if (gpu->reading.problem[0] && listing->current) {
        listing->current = false;
    } else {
        return false;
    }
    shares->changed = true;
    shares->listed_ns = MAX(shares->listed_ns, gpu->reading_ns);
    return listing->ever_used && !was_used;
}

/* With a pid of 0, that of all recorded processes. One unknown part makes a sum unknown. */
static struct gpu_process use_of(const struct gpu_listing *listing, pid_t pid)
{
    struct gpu_process use = {pid};

    ARRAY_EACH(process, &listing->processes) {
        if (pid != 0 && process->pid != pid)
            continue;
        use.memory_bytes += listing->current ? process->memory_bytes : NAN;
        use.utilization_pct += listing->current ? process->utilization_pct : NAN;
    }
    return use;
}

static void write_share(struct gpu_shares *shares, struct gpu_share *share, pid_t pid,
                        uint32_t track)
{
    struct run_writer *out = shares->session->out;
    double bytes = 0, percent = 0;

    ARRAY_EACH(listing, &shares->listings) {
        struct gpu_process use = use_of(listing, pid);

        bytes += use.memory_bytes;
        if (isnan(use.utilization_pct) || use.utilization_pct > percent)
            percent = use.utilization_pct;
    }
    gpu_series_write(out, &share->memory_series, &(struct series){track, METRIC_GPU_MEMORY},
                     shares->listed_ns, bytes);
    gpu_series_write(out, &share->utilization_series,
                     &(struct series){track, METRIC_GPU_UTILIZATION}, shares->listed_ns,
                     percent > 100 ? 100 : percent);
}

static void follow_new_processes(struct gpu_shares *shares)
{
    ARRAY_EACH(listing, &shares->listings)
        ARRAY_EACH(process, &listing->processes) {
            uint64_t *slot = map_ensure(&shares->by_pid, (uint64_t)process->pid, 0);

            if (slot && *slot == 0 && ARRAY_PUSH(&shares->processes, SHARE_UNUSED))
                *slot = shares->processes.count;
        }
}

void gpu_shares_write(struct gpu_shares *shares)
{
    struct session *session = shares->session;
    size_t position = 0;

    if (!shares->changed || !shares->ever_matched)
        return;
    shares->changed = false;
    follow_new_processes(shares);
    for (struct map_entry *entry; (entry = map_next(&shares->by_pid, &position));) {
        struct process *process = tree_find(session->tree, (pid_t)entry->key);

        if (process && entry->value > 0)
            write_share(shares, &shares->processes.items[entry->value - 1], process->pid,
                        tree_track(session->tree, process));
    }
    write_share(shares, &shares->tree, 0, session->tree_track);
}

void gpu_shares_forget(struct gpu_shares *shares, pid_t pid)
{
    if (!shares->ever_matched)
        return;
    map_remove(&shares->by_pid, (uint64_t)pid);
    ARRAY_EACH(listing, &shares->listings) {
        gpu_process_array *processes = &listing->processes;

        for (size_t i = processes->count; i-- > 0;)
            if (processes->items[i].pid == pid)
                processes->items[i] = processes->items[--processes->count];
    }
}

static const struct gpu_listing *listing_of(const struct gpu_shares *shares, const struct gpu *gpu)
{
    static const struct gpu_listing none;

    return gpu->id < shares->listings.count ? &shares->listings.items[gpu->id] : &none;
}

double gpu_shares_memory(const struct gpu_shares *shares, const struct gpu *gpu, pid_t pid)
{
    const struct gpu_listing *listing = listing_of(shares, gpu);
    bool doubtful = gpu->identity.foreign_pids && !shares->ever_matched &&
                    (shares->in_container || listing->has_strangers);

    return listing->current && !doubtful ? use_of(listing, pid).memory_bytes : NAN;
}

bool gpu_shares_in_use(const struct gpu_shares *shares, const struct gpu *gpu)
{
    return listing_of(shares, gpu)->processes.count > 0;
}

bool gpu_shares_unattributable(const struct gpu_shares *shares)
{
    return shares->saw_strangers && !shares->ever_matched;
}

void gpu_shares_free(struct gpu_shares *shares)
{
    ARRAY_EACH(listing, &shares->listings)
        ARRAY_FREE(&listing->processes);
    ARRAY_FREE(&shares->listings);
    ARRAY_FREE(&shares->processes);
    map_free(&shares->by_pid);
}
