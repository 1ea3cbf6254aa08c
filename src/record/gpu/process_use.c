#include "record/gpu/process_use.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "record/gpu/reader/sysroot.h"
#include "record/tree/tree.h"

/* The kernel gives the first PID namespace a fixed number. */
#define HOST_NAMESPACE "pid:[4026531836]"

#define NO_SERIES ((struct gpu_use_series){NO_ID, NO_ID})

void gpu_series_write(struct run_writer *out, uint32_t *id, const struct series *series,
                      int64_t time_ns, double value)
{
    if (*id == NO_ID && !isnan(value))
        *id = writer_add_series(out, series);
    if (*id != NO_ID)
        writer_sample(out, *id, time_ns, value);
}

void gpu_use_init(struct gpu_use *use, struct session *session)
{
    char ours[64] = HOST_NAMESPACE;
    ssize_t length = readlink(sysroot_path("/proc/self/ns/pid").text, ours, sizeof(ours) - 1);

    if (length > 0)
        ours[length] = '\0';
    *use =
        (struct gpu_use){.session = session,
                         .in_container = strcmp(ours, HOST_NAMESPACE) != 0,
                         .has_device_files = access(sysroot_path("/dev/nvidiactl").text, F_OK) == 0,
                         .tree = NO_SERIES};
}

/* A pid of the host may happen to be that of an unrelated process in a container. */
static bool could_be_client(const struct gpu_use *use, const struct gpu *gpu, pid_t pid)
{
    if (!gpu->identity.foreign_pids || !use->in_container || !use->has_device_files)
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

static void match(struct gpu_use *use, struct gpu_listing *listing)
{
    const struct gpu *gpu = listing->gpu;

    listing->processes.count = 0;
    listing->has_foreign_pids = false;
    ARRAY_EACH(process, &gpu->processes) {
        pid_t pid = (pid_t)process->pid;

        if (!tree_find(use->session->tree, pid) || !could_be_client(use, gpu, pid))
            listing->has_foreign_pids |=
                gpu->identity.foreign_pids && (use->in_container || !exists_here(pid));
        else if (ARRAY_PUSH(&listing->processes, *process))
            use->ever_matched = true;
    }
    use->saw_foreign_pids |= listing->has_foreign_pids;
}

bool gpu_use_take(struct gpu_use *use, const struct gpu *gpu)
{
    while (use->listings.count <= gpu->id)
        if (!ARRAY_PUSH(&use->listings, (struct gpu_listing){0}))
            return false;

    struct gpu_listing *listing = &use->listings.items[gpu->id];
    bool was_used = listing->ever_used;
    if (gpu->reading.lists_processes || gpu->reading.removed) {
        listing->gpu = gpu;
        listing->current = true;
        match(use, listing);
        if (gpu->reading.removed)
            listing->processes.count = 0;
        listing->ever_used |= listing->processes.count > 0;
    } else if (gpu->reading.problem[0] && listing->current) {
        listing->current = false;
    } else {
        return false;
    }
    use->changed = true;
    use->listed_ns = MAX(use->listed_ns, gpu->reading_ns);
    return listing->ever_used && !was_used;
}

/* With a pid of 0, that of all recorded processes. One unknown part makes a sum unknown. */
static struct gpu_process use_of(const struct gpu_listing *listing, pid_t pid)
{
    struct gpu_process part = {pid};

    ARRAY_EACH(process, &listing->processes) {
        if (pid != 0 && process->pid != pid)
            continue;
        part.memory_bytes += listing->current ? process->memory_bytes : NAN;
        part.utilization_pct += listing->current ? process->utilization_pct : NAN;
    }
    return part;
}

static void write_series(struct gpu_use *use, struct gpu_use_series *series, pid_t pid,
                         uint32_t track)
{
    struct run_writer *out = use->session->out;
    double bytes = 0, percent = 0;

    ARRAY_EACH(listing, &use->listings) {
        struct gpu_process part = use_of(listing, pid);

        bytes += part.memory_bytes;
        if (isnan(part.utilization_pct) || part.utilization_pct > percent)
            percent = part.utilization_pct;
    }
    gpu_series_write(out, &series->memory_series, &(struct series){track, METRIC_GPU_MEMORY},
                     use->listed_ns, bytes);
    gpu_series_write(out, &series->utilization_series,
                     &(struct series){track, METRIC_GPU_UTILIZATION}, use->listed_ns,
                     percent > 100 ? 100 : percent);
}

static void follow_new_processes(struct gpu_use *use)
{
    ARRAY_EACH(listing, &use->listings)
        ARRAY_EACH(process, &listing->processes) {
            uint64_t *slot = map_ensure(&use->by_pid, (uint64_t)process->pid, 0);

            if (slot && *slot == 0 && ARRAY_PUSH(&use->processes, NO_SERIES))
                *slot = use->processes.count;
        }
}

void gpu_use_write(struct gpu_use *use)
{
    struct session *session = use->session;
    size_t position = 0;

    if (!use->changed || !use->ever_matched)
        return;
    use->changed = false;
    follow_new_processes(use);
    for (struct map_entry *entry; (entry = map_next(&use->by_pid, &position));) {
        struct process *process = tree_find(session->tree, (pid_t)entry->key);

        if (process && entry->value > 0)
            write_series(use, &use->processes.items[entry->value - 1], process->pid,
                         tree_track(session->tree, process));
    }
    write_series(use, &use->tree, 0, session->tree_track);
}

void gpu_use_forget(struct gpu_use *use, pid_t pid)
{
    if (!use->ever_matched)
        return;
    map_remove(&use->by_pid, (uint64_t)pid);
    ARRAY_EACH(listing, &use->listings) {
        gpu_process_array *processes = &listing->processes;

        for (size_t i = processes->count; i-- > 0;)
            if (processes->items[i].pid == pid)
                processes->items[i] = processes->items[--processes->count];
    }
}

static const struct gpu_listing *listing_of(const struct gpu_use *use, const struct gpu *gpu)
{
    static const struct gpu_listing none;

    return gpu->id < use->listings.count ? &use->listings.items[gpu->id] : &none;
}

double gpu_use_memory(const struct gpu_use *use, const struct gpu *gpu, pid_t pid)
{
    const struct gpu_listing *listing = listing_of(use, gpu);
    bool doubtful = gpu->identity.foreign_pids && !use->ever_matched &&
                    (use->in_container || listing->has_foreign_pids);

    return listing->current && !doubtful ? use_of(listing, pid).memory_bytes : NAN;
}

bool gpu_use_in_use(const struct gpu_use *use, const struct gpu *gpu)
{
    return listing_of(use, gpu)->processes.count > 0;
}

bool gpu_use_unattributable(const struct gpu_use *use)
{
    return use->saw_foreign_pids && !use->ever_matched;
}

void gpu_use_free(struct gpu_use *use)
{
    ARRAY_EACH(listing, &use->listings)
        ARRAY_FREE(&listing->processes);
    ARRAY_FREE(&use->listings);
    ARRAY_FREE(&use->processes);
    map_free(&use->by_pid);
}
