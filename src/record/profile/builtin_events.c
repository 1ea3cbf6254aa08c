#include "record/profile/builtin_events.h"

#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"

enum {
    /* A ring holds this many samples at least, and is drained when a quarter of them are due. */
    RING_SAMPLES = 32,
    /* This many threads ending within a window call for the finer period. */
    CHURN_EXITS = 5,
    FINER = 8,
};

#define CHURN_WINDOW_NS NS_PER_S
#define FINEST_PERIOD_NS NS_PER_MS
#define LONGEST_PAUSE_NS (50 * NS_PER_MS)
#define LEAST_RING_BYTES (64 * KIB)

static int open_event(const struct events *events, const struct event_target *target, pid_t thread,
                      int cpu)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = (uint64_t)target->period_ns,
        .disabled = 1,
        .enable_on_exec = target->from_exec,
        .inherit = events->is_inherited,
        .exclude_kernel = !events->sees_kernel,
        .exclude_hv = 1,
        .exclude_idle = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        /* PERF_FORMAT_LOST, which headers before Linux 6.0 lack. */
        .read_format = events->counts_lost ? 1U << 4 : 0,
    };

    events_describe_samples(&attr, events);
    return perf_ring_open_event(&attr, thread, cpu);
}

/* Asks for everything, and then for less until the kernel agrees. */
static int open_best_event(struct events *events, const struct event_target *target, pid_t thread,
                           int cpu)
{
    for (;;) {
        int fd = open_event(events, target, thread, cpu);
        if (events->fds.count > 0)
            return fd;
        if ((fd == -EACCES || fd == -EPERM) && events->sees_kernel)
            events->sees_kernel = false;
        else if (fd == -EINVAL && events->counts_lost)
            events->counts_lost = false;
        else
            return fd;
    }
}

static int explain_refusal(int code, const struct event_target *target, struct error *err)
{
    int64_t paranoid = 0, most_allowed = target->threads ? 2 : 0;
    bool denied = code == -EACCES || code == -EPERM;

    file_read_int(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", &paranoid);
    if (denied && paranoid > most_allowed && geteuid() != 0)
        return error_set(err, code,
                         "kernel.perf_event_paranoid is %" PRId64 "; run as root, or run `sudo "
                         "sysctl kernel.perf_event_paranoid=%" PRId64 "`",
                         paranoid, most_allowed);
    return error_set(err, code, "perf_event_open: %s; %s", strerror(-code),
                     denied
                         ? "the process must be your own, and a container needs --cap-add PERFMON"
                     : code == -EMFILE ? "raise `ulimit -n`, as each thread takes one for each CPU"
                                       : "this kernel has no perf events, but --profile=pprof "
                                         "needs none");
}

static int open_cpu(struct events *events, const struct event_target *target, int cpu,
                    size_t ring_bytes, struct error *err)
{
    int ring_fd = -1;

    for (size_t i = 0; i < (target->threads ? target->thread_count : 1); i++) {
        int fd = open_best_event(events, target, target->threads ? target->threads[i] : -1, cpu);
        uint64_t id = 0;
        /* The thread has ended, or the CPU is offline. */
        if (fd == -ESRCH || fd == -ENODEV)
            continue;
        if (fd < 0)
            return explain_refusal(fd, target, err);
        if (!ARRAY_PUSH(&events->fds, fd)) {
            close(fd);
            return error_no_memory(err);
        }
        ioctl(fd, PERF_EVENT_IOC_ID, &id);
        if (!map_put(&events->own_ids, id, 1) ||
            (ring_fd < 0 && !ARRAY_PUSH(&events->rings, (struct perf_ring){0})))
            return error_no_memory(err);
        if (ring_fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd) < 0)
            return error_system(err, "cannot share a perf event's ring");
        if (ring_fd < 0 && perf_ring_map(&events->rings.items[events->rings.count - 1], fd,
                                         ring_bytes, ring_bytes, err) < 0)
            return -ENOSPC;
        ring_fd = ring_fd < 0 ? fd : ring_fd;
    }
    return 0;
}

/*
 * The kernel swaps the events of a parent and a child that have the same ones, and the period of
 * an event cannot be changed once it has left with a child. One that is not inherited prevents it.
 */
static void anchor_events(struct events *events, const struct event_target *target)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .disabled = 1,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1};

    for (size_t i = 0; target->threads && i < target->thread_count; i++) {
        int fd = perf_ring_open_event(&attr, target->threads[i], -1);
        if (fd >= 0 && !ARRAY_PUSH(&events->fds, fd))
            close(fd);
    }
}

static void control_all(const struct events *events, unsigned long request, void *argument)
{
    ARRAY_EACH(fd, &events->fds)
        ioctl(*fd, request, argument);
}

int events_open(struct events *events, const struct event_target *target, struct error *err)
{
    int cpus = (int)sysconf(_SC_NPROCESSORS_CONF), rc = -ENOSPC;

    /* Locked memory is limited for all the rings together, so they shrink together. */
    for (size_t bytes = cpus <= 16 ? 2 * MIB : MIB; rc == -ENOSPC && bytes >= LEAST_RING_BYTES;
         bytes /= 2) {
        events_close(events);
        *events = (struct events){
            .stack_bytes = CLAMP(bytes / RING_SAMPLES, 8 * KIB,
                                 target->period_ns < FINEST_PERIOD_NS ? 16 * KIB : 32 * KIB),
            .sees_kernel = true,
            .is_inherited = target->threads != NULL,
            .counts_lost = true,
            .period_ns = target->period_ns,
            .offered_period_ns = target->period_ns,
        };
        rc = 0;
        for (int cpu = 0; rc == 0 && cpu < cpus; cpu++)
            rc = open_cpu(events, target, cpu, bytes, err);
    }
    if (rc == 0 && events->fds.count == 0)
        return target->threads && target->threads[0] != 0
                   ? error_set(err, -ESRCH, "the process has ended")
                   : explain_refusal(-ENODEV, target, err);
    if (rc == 0)
        anchor_events(events, target);
    if (rc == 0 && !target->from_exec)
        control_all(events, PERF_EVENT_IOC_ENABLE, NULL);
    return rc;
}

/*
 * A thread's first sample comes after a whole period, so one that lives for less would never be
 * seen. While many threads end, new ones inherit a finer period, and only some of their samples
 * are kept.
 */
static void adapt_period(struct events *events, int64_t now_ns)
{
    int64_t wanted_ns = events->offered_period_ns;

    if (events->window_exits >= CHURN_EXITS)
        wanted_ns = MIN(events->period_ns, MAX(events->period_ns / FINER, FINEST_PERIOD_NS));
    else if (now_ns - events->window_start_ns >= CHURN_WINDOW_NS)
        wanted_ns = events->period_ns;
    if (now_ns - events->window_start_ns >= CHURN_WINDOW_NS) {
        events->window_start_ns = now_ns;
        events->window_exits = 0;
    }
    if (wanted_ns != events->offered_period_ns)
        control_all(events, PERF_EVENT_IOC_PERIOD, &wanted_ns);
    events->offered_period_ns = wanted_ns;
}

int64_t events_drain(struct events *events, report_list *out)
{
    events->taken = out;
    events->shortest_period_ns = events->period_ns;
    ARRAY_EACH(ring, &events->rings)
        perf_ring_drain(ring, events_take_record, events);
    if (events->is_inherited)
        adapt_period(events, clock_now_ns());

    int64_t room = (int64_t)(events->rings.items[0].size / events->stack_bytes);
    return MIN(MIN(events->shortest_period_ns, events->offered_period_ns) * room / 4,
               LONGEST_PAUSE_NS);
}

void events_stop(struct events *events, report_list *out)
{
    int64_t lost_count = 0;

    control_all(events, PERF_EVENT_IOC_DISABLE, NULL);
    events_drain(events, out);
    /* A ring tells of a loss only with its next record, which may never have come. */
    ARRAY_EACH(fd, &events->fds) {
        int64_t values[2];
        if (events->counts_lost && read(*fd, values, sizeof(values)) == sizeof(values))
            lost_count += values[1];
    }
    events->lost_count = MAX(events->lost_count, lost_count);
}

void events_close(struct events *events)
{
    ARRAY_EACH(ring, &events->rings)
        perf_ring_unmap(ring);
    ARRAY_EACH(fd, &events->fds)
        close(*fd);
    ARRAY_FREE(&events->rings);
    ARRAY_FREE(&events->fds);
    map_free(&events->own_ids);
}
