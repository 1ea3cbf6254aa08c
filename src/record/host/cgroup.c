#include "record/host/cgroup.h"

#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parse.h"
#include "record/os/wait_status.h"
#include "record/tree/tree.h"

#define SAMPLE_NS (450 * NS_PER_MS)
#define OOM_DEATH_NS (10 * NS_PER_S) /* the longest that a victim takes to give up its memory */
#define NO_MEMORY_LIMIT (INT64_C(1) << 62) /* v1 writes a number near 2^63 for none */

/* One controller's folder, as a path that is shortened to walk up to `mount_length`. */
struct place {
    char path[4096];
    size_t mount_length;
    bool v1;
};

struct cgroup {
    struct session *session;
    bool v1_memory;
    int cpu, memory, own_memory; /* folders: of the quota, of the memory limit, of the process */
    int64_t sampled_ns;
    int64_t oom_kills, oom_kills_rose_ns, oom_kills_explained;
    uint32_t series[METRIC_OOM_KILLS + 1];
    int64_t first[METRIC_OOM_KILLS + 1];
};

static bool lists_controller(const char *list, size_t length, const char *controller)
{
    for (const char *at = list; at < list + length; at += strcspn(at, ",:") + 1)
        if (strcspn(at, ",:") == strlen(controller) &&
            strncmp(at, controller, strlen(controller)) == 0)
            return true;
    return false;
}

/* Lines are "ID:CONTROLLERS:PATH". A controller is in v2, which lists none, unless v1 has it. */
static bool find_place(const char *lines, const char *sys_root, const char *controller,
                       struct place *place)
{
    bool found = false;

    for (const char *line = lines; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        const char *list = line + strcspn(line, ":\n");
        if (*list++ != ':')
            continue;
        size_t length = strcspn(list, ":\n");
        bool v1 = lists_controller(list, length, controller);
        if (list[length] != ':' || (!v1 && (length > 0 || found)))
            continue;
        const char *path = list + length + 1;
        snprintf(place->path, sizeof(place->path), "%s/fs/cgroup/%s", sys_root,
                 v1 ? controller : ".");
        place->mount_length = strlen(place->path);
        /* A path with ".." is outside the cgroup namespace, and not under the mount. */
        if (strncmp(path, "/..", 3) != 0)
            snprintf(place->path + place->mount_length, sizeof(place->path) - place->mount_length,
                     "%.*s", (int)strcspn(path, "\n"), path);
        place->v1 = v1;
        found = true;
    }
    return found;
}

static double read_quota(int folder, bool v1)
{
    int64_t numbers[2];
    char text[64];
    const char *at = text;

    bool read = v1 ? file_read_int(folder, "cpu.cfs_quota_us", &numbers[0]) &&
                         file_read_int(folder, "cpu.cfs_period_us", &numbers[1])
                   : file_read_small(folder, "cpu.max", text, sizeof(text)) > 0 &&
                         scan_ints(&at, numbers, 2) == 2;
    return read && numbers[0] > 0 && numbers[1] > 0 ? (double)numbers[0] / (double)numbers[1] : NAN;
}

static double read_memory_limit(int folder, bool v1)
{
    int64_t bytes;
    bool read = file_read_int(folder, v1 ? "memory.limit_in_bytes" : "memory.max", &bytes);

    return read && bytes >= 0 && bytes < NO_MEMORY_LIMIT ? (double)bytes : NAN;
}

/*
 * Returns the tightest limit, or NaN, and opens the folder that sets it, and the deepest one. In a
 * container the path may be the host's while the mount is the container's, so levels may be absent.
 */
static double walk_up(struct place *place, double (*read_limit)(int folder, bool v1), int *limiting,
                      int *deepest)
{
    double tightest = NAN;

    for (;;) {
        int folder = open(place->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        double limit = folder >= 0 ? read_limit(folder, place->v1) : NAN;

        if (folder >= 0 && deepest && *deepest < 0)
            *deepest = fcntl(folder, F_DUPFD_CLOEXEC, 3);
        if (!isnan(limit) && !(limit >= tightest)) {
            tightest = limit;
            file_close(limiting);
            *limiting = folder;
        } else {
            file_close(&folder);
        }
        char *slash = strrchr(place->path + place->mount_length, '/');
        if (!slash)
            return tightest;
        *slash = '\0';
    }
}

static double affinity_cpus(pid_t pid)
{
    cpu_set_t sets[8];

    return sched_getaffinity(pid, sizeof(sets), sets) == 0 ? CPU_COUNT_S(sizeof(sets), sets) : NAN;
}

static struct cgroup_limits locate(struct cgroup *cgroup, const char *proc_root,
                                   const char *sys_root, pid_t pid)
{
    struct cgroup_limits limits = {NAN, NAN, UNKNOWN};
    char path[4096], lines[8192];
    struct place place;

    cgroup->cpu = cgroup->memory = cgroup->own_memory = -1;
    snprintf(path, sizeof(path), pid ? "%s/%d/cgroup" : "%s/self/cgroup", proc_root, pid);
    file_read_small(AT_FDCWD, path, lines, sizeof(lines));
    if (find_place(lines, sys_root, "cpu", &place))
        limits.cpu_quota = walk_up(&place, read_quota, &cgroup->cpu, NULL);
    if (find_place(lines, sys_root, "memory", &place)) {
        limits.memory_limit_bytes = known_from_double(
            walk_up(&place, read_memory_limit, &cgroup->memory, &cgroup->own_memory));
        cgroup->v1_memory = place.v1;
    }
    limits.cpu_limit = fmin(limits.cpu_quota, affinity_cpus(pid));
    return limits;
}

static void close_folders(struct cgroup *cgroup)
{
    file_close(&cgroup->cpu);
    file_close(&cgroup->memory);
    file_close(&cgroup->own_memory);
}

struct cgroup_limits cgroup_read_limits(const char *proc_root, const char *sys_root, pid_t pid)
{
    struct cgroup cgroup;
    struct cgroup_limits limits = locate(&cgroup, proc_root, sys_root, pid);

    close_folders(&cgroup);
    return limits;
}

/* Without a memory cgroup of its own there is still the whole machine's count. */
static int64_t read_oom_kills(const struct cgroup *cgroup)
{
    const char *file = cgroup->v1_memory ? "memory.oom_control" : "memory.events";
    char text[16384];
    int64_t count = UNKNOWN;

    if (file_read_small(cgroup->own_memory, file, text, sizeof(text)) <= 0)
        file_read_small(tree_proc(cgroup->session->tree), "vmstat", text, sizeof(text));
    scan_keyed_int(text, "oom_kill ", &count);
    return count;
}

static void put(struct cgroup *cgroup, enum metric metric, int64_t time_ns, int64_t value)
{
    struct session *session = cgroup->session;

    if (cgroup->series[metric] == NO_ID && known(value)) {
        cgroup->series[metric] = writer_series(session->out, session->tree_track, metric);
        cgroup->first[metric] = metric_info(metric)->kind == METRIC_COUNTER ? value : 0;
    }
    writer_sample(session->out, cgroup->series[metric], time_ns,
                  known_to_double(amount_less(value, cgroup->first[metric])));
}

static void sample_throttling(struct cgroup *cgroup, int64_t now_ns)
{
    int64_t periods = UNKNOWN, throttled = UNKNOWN, time = UNKNOWN;
    char text[1024];

    file_read_small(cgroup->cpu, "cpu.stat", text, sizeof(text));
    scan_keyed_int(text, "nr_periods ", &periods);
    scan_keyed_int(text, "nr_throttled ", &throttled);
    if (scan_keyed_int(text, "throttled_usec ", &time))
        time = CLAMP(time, 0, INT64_MAX / NS_PER_US) * NS_PER_US;
    else
        scan_keyed_int(text, "throttled_time ", &time);
    put(cgroup, METRIC_CGROUP_PERIODS, now_ns, periods);
    put(cgroup, METRIC_CGROUP_THROTTLED_PERIODS, now_ns, throttled);
    put(cgroup, METRIC_CGROUP_THROTTLED_TIME, now_ns, time);
}

static void cgroup_tick(void *state, int64_t now_ns)
{
    struct cgroup *cgroup = state;
    int64_t bytes = UNKNOWN;

    if (cgroup->cpu >= 0)
        sample_throttling(cgroup, now_ns);
    if (now_ns - cgroup->sampled_ns < SAMPLE_NS && !known(cgroup->session->end_ns))
        return;
    cgroup->sampled_ns = now_ns;
    if (cgroup->memory >= 0)
        file_read_int(cgroup->memory,
                      cgroup->v1_memory ? "memory.usage_in_bytes" : "memory.current", &bytes);
    put(cgroup, METRIC_CGROUP_MEMORY, now_ns, bytes);

    int64_t kills = read_oom_kills(cgroup);
    put(cgroup, METRIC_OOM_KILLS, now_ns, kills);
    /* A kill that no death here has explained for a while was of somebody else's process. */
    if (kills != cgroup->oom_kills)
        cgroup->oom_kills_rose_ns = now_ns;
    else if (now_ns - cgroup->oom_kills_rose_ns > OOM_DEATH_NS)
        cgroup->oom_kills_explained = MAX(cgroup->oom_kills_explained, kills);
    cgroup->oom_kills = kills;
}

static void cgroup_process(void *state, enum process_event event, struct process *process)
{
    struct cgroup *cgroup = state;

    if (event == PROCESS_ENDED && wait_status_decode(process->wait_status).signal == SIGKILL &&
        known(cgroup->oom_kills_explained) &&
        read_oom_kills(cgroup) > cgroup->oom_kills_explained) {
        cgroup->oom_kills_explained++;
        process_note_oom_kill(process);
    }
}

static int cgroup_open(struct session *session, void **state, struct error *err)
{
    const struct record_options *options = session->options;
    struct cgroup *cgroup = calloc(1, sizeof(*cgroup));

    if (!cgroup)
        return error_no_memory(err);
    *state = cgroup;
    cgroup->session = session;
    cgroup->sampled_ns = -SAMPLE_NS;
    for (size_t metric = 0; metric < COUNT_OF(cgroup->series); metric++)
        cgroup->series[metric] = NO_ID;

    /* The whole system is not bound by the recorder's own limits. */
    struct cgroup_limits limits =
        locate(cgroup, options->proc_root, options->sys_root, session->pid);
    if (options->target == RECORD_SYSTEM) {
        close_folders(cgroup);
        limits = (struct cgroup_limits){NAN, NAN, UNKNOWN};
    }
    if (!isnan(limits.cpu_quota))
        writer_fact(session->out, session->tree_track, FACT_CPU_QUOTA, "%g", limits.cpu_quota);
    if (!isnan(limits.cpu_limit))
        writer_fact(session->out, session->tree_track, FACT_CPU_LIMIT, "%g", limits.cpu_limit);
    if (known(limits.memory_limit_bytes))
        writer_fact(session->out, session->tree_track, FACT_MEMORY_LIMIT_BYTES, "%" PRId64,
                    limits.memory_limit_bytes);
    cgroup->oom_kills = cgroup->oom_kills_explained = read_oom_kills(cgroup);
    return 0;
}

static void cgroup_close(void *state)
{
    close_folders(state);
    free(state);
}

const struct source cgroup_source = {
    .name = "cgroup",
    .open = cgroup_open,
    .tick = cgroup_tick,
    .process = cgroup_process,
    .close = cgroup_close,
};
