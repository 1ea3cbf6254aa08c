#include "record/capture/passive_feed.h"

#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/unknown.h"
#include "record/capture/kernel_clock.h"
#include "record/os/perf_ring.h"

#define RING_MOST_BYTES (256 * 1024)
#define RING_LEAST_BYTES (16 * 1024)
#define LARGEST_RECORD_BYTES 128
#define READ_LOST_COUNT (1U << 4) /* PERF_FORMAT_LOST, which older headers lack */

/* The ring belongs to an event on the recorder itself, so it outlives any followed thread. */
struct cpu_ring {
    int cpu, fd;
    struct perf_ring ring;
};

struct feed {
    ARRAY(struct cpu_ring) rings;
    ARRAY(struct pollfd) followers;
    ARRAY(struct feed_event) events;
    size_t taken_count; /* the events after these wait for the next call */
    int epoll_fd;
    bool counts_lost, lost;
    size_t drained_bytes;
    int64_t clock_offset_ns, newest_ns;
    int64_t unreported_lost_count; /* of the followers that are closed, less what was reported */
    struct feed_loss loss;
};

struct task_record {
    struct perf_event_header header;
    uint32_t pid, parent_pid, tid, parent_tid;
};

struct name_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    char name[];
};

static struct perf_event_attr quiet_event(void)
{
    return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1,
                                    .sample_type = PERF_SAMPLE_TIME,
                                    .sample_id_all = 1,
                                    .use_clockid = 1,
                                    .clockid = CLOCK_MONOTONIC,
                                    .watermark = 1,
                                    .wakeup_watermark = 1};
}

static int explain_refusal(int code, struct error *err)
{
    int64_t level;

    if (code == -EACCES &&
        file_read_int(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", &level) && level > 2)
        return error_set(err, code,
                         "perf events are refused: kernel.perf_event_paranoid is %d, above 2",
                         (int)level);
    errno = -code;
    return error_system(err, "the perf_event_open system call is refused");
}

static int open_ring(struct feed *feed, int cpu, struct error *err)
{
    struct perf_event_attr attr = quiet_event();
    int fd = perf_ring_open_event(&attr, 0, cpu);

    if (fd == -ENODEV) /* an offline CPU */
        return 0;
    if (fd < 0)
        return explain_refusal(fd, err);
    if (!ARRAY_PUSH(&feed->rings, (struct cpu_ring){.cpu = cpu, .fd = fd})) {
        close(fd);
        return error_no_memory(err);
    }
    struct perf_ring *ring = &feed->rings.items[feed->rings.count - 1].ring;
    int rc = perf_ring_map(ring, fd, RING_MOST_BYTES, RING_LEAST_BYTES, err);
    if (rc == 0 &&
        epoll_ctl(feed->epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) != 0)
        rc = error_system(err, "cannot wait for a perf event");
    return rc;
}

int feed_open(struct feed **out, struct error *err)
{
    struct feed *feed = calloc(1, sizeof(*feed));
    long cpu_count = sysconf(_SC_NPROCESSORS_CONF);

    if (!feed)
        return error_no_memory(err);
    feed->counts_lost = true;
    feed->clock_offset_ns = kernel_clock_offset_ns();
    feed->epoll_fd = epoll_create1(EPOLL_CLOEXEC);

    int rc = feed->epoll_fd < 0 ? error_system(err, "cannot wait for perf events") : 0;
    for (int cpu = 0; cpu < cpu_count && rc == 0; cpu++)
        rc = open_ring(feed, cpu, err);
    if (rc == 0 && feed->rings.count == 0)
        rc = explain_refusal(-ENODEV, err);
    if (rc < 0) {
        feed_close(feed);
        return rc;
    }
    *out = feed;
    return 0;
}

void feed_close(struct feed *feed)
{
    if (!feed)
        return;
    ARRAY_EACH(follower, &feed->followers)
        close(follower->fd);
    ARRAY_EACH(ring, &feed->rings) {
        perf_ring_unmap(&ring->ring);
        close(ring->fd);
    }
    file_close(&feed->epoll_fd);
    ARRAY_FREE(&feed->followers);
    ARRAY_FREE(&feed->rings);
    ARRAY_FREE(&feed->events);
    free(feed);
}

static int open_follower(struct feed *feed, pid_t tid, int cpu)
{
    struct perf_event_attr attr = quiet_event();

    attr.inherit = attr.task = attr.comm = attr.comm_exec = 1;
    attr.read_format = feed->counts_lost ? READ_LOST_COUNT : 0;
    int fd = perf_ring_open_event(&attr, tid, cpu);
    if (fd != -EINVAL || !feed->counts_lost)
        return fd;
    feed->counts_lost = false;
    attr.read_format = 0;
    return perf_ring_open_event(&attr, tid, cpu);
}

int feed_follow(struct feed *feed, pid_t tid, struct error *err)
{
    if (!ARRAY_RESERVE(&feed->followers, feed->followers.count + feed->rings.count))
        return error_no_memory(err);
    ARRAY_EACH(ring, &feed->rings) {
        int fd = open_follower(feed, tid, ring->cpu);

        if (fd < 0) {
            errno = -fd;
            return error_system(err, "cannot open a perf event on process %d", (int)tid);
        }
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0) {
            int rc = error_system(err, "cannot connect a perf event to its ring");

            close(fd);
            return rc;
        }
        feed->followers.items[feed->followers.count++] = (struct pollfd){.fd = fd};
    }
    return 0;
}

static int64_t read_lost_count(int fd)
{
    struct {
        uint64_t value, lost;
    } counts;

    return read(fd, &counts, sizeof(counts)) == sizeof(counts) ? (int64_t)counts.lost : 0;
}

void feed_prune(struct feed *feed)
{
    size_t kept = 0;

    if (poll(feed->followers.items, feed->followers.count, 0) <= 0)
        return;
    ARRAY_EACH(follower, &feed->followers) {
        if (follower->revents & POLLHUP) {
            feed->unreported_lost_count += read_lost_count(follower->fd);
            close(follower->fd);
        } else {
            feed->followers.items[kept++] = *follower;
        }
    }
    feed->followers.count = kept;
}

size_t feed_descriptor_count(const struct feed *feed)
{
    return feed->followers.count + feed->rings.count;
}

int feed_fd(const struct feed *feed)
{
    return feed->epoll_fd;
}

static void note_loss(struct feed *feed, int64_t since_ns)
{
    feed->loss.start_ns = feed->lost ? MIN(feed->loss.start_ns, since_ns) : since_ns;
    feed->loss.end_ns = clock_now_ns();
    feed->lost = true;
}

static void read_record(const struct perf_event_header *record, void *context)
{
    struct feed *feed = context;
    struct feed_event event = {0};

    feed->drained_bytes += record->size;
    if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
        const struct task_record *task = (const void *)record;

        event.kind = record->type == PERF_RECORD_FORK ? FEED_BIRTH : FEED_EXIT;
        event.pid = (pid_t)task->pid;
        event.tid = (pid_t)task->tid;
        event.parent_pid = (pid_t)task->parent_pid;
    } else if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC)) {
        const struct name_record *renamed = (const void *)record;

        event.kind = FEED_EXEC;
        event.pid = (pid_t)renamed->pid;
        event.tid = (pid_t)renamed->tid;
        memcpy(event.name, renamed->name, strnlen(renamed->name, sizeof(event.name) - 1));
    } else {
        return;
    }
    memcpy(&event.time_ns, (const char *)record + record->size - sizeof(int64_t), sizeof(int64_t));
    feed->newest_ns = event.time_ns += feed->clock_offset_ns;
    if (!ARRAY_PUSH(&feed->events, event))
        note_loss(feed, event.time_ns);
}

static int compare_events(const void *a, const void *b)
{
    const struct feed_event *first = a, *second = b;

    return first->time_ns != second->time_ns ? COMPARE(first->time_ns, second->time_ns)
                                             : COMPARE(first->kind, second->kind);
}

/* The kernel only announces a loss with a later record, which may never come: a full ring tells. */
static void drain_rings(struct feed *feed)
{
    struct epoll_event ready[64];

    /* Asking is what resets a ring's readiness. */
    while (epoll_wait(feed->epoll_fd, ready, COUNT_OF(ready), 0) == COUNT_OF(ready))
        continue;
    ARRAY_EACH(ring, &feed->rings) {
        feed->drained_bytes = 0;
        perf_ring_drain(&ring->ring, read_record, feed);
        if (feed->drained_bytes + LARGEST_RECORD_BYTES > ring->ring.size)
            note_loss(feed, feed->newest_ns);
    }
}

/*
 * An event newer than the start of a round may have a cause in a ring that was drained too early
 * for it, so it waits for the next round.
 */
const struct feed_event *feed_take(struct feed *feed, size_t *count)
{
    struct feed_event *events = feed->events.items;

    feed->events.count -= feed->taken_count;
    if (feed->events.count > 0)
        memmove(events, events + feed->taken_count, feed->events.count * sizeof(*events));

    size_t waited_count = feed->events.count;
    int64_t round_ns = clock_now_ns();
    drain_rings(feed);
    ARRAY_SORT(&feed->events, compare_events);
    *count = feed->events.count;
    while (*count > waited_count && feed->events.items[*count - 1].time_ns > round_ns)
        --*count;
    feed->taken_count = *count;
    return feed->events.items;
}

bool feed_has_waiting(const struct feed *feed)
{
    return feed->events.count > feed->taken_count;
}

bool feed_take_loss(struct feed *feed, struct feed_loss *loss)
{
    if (!feed->lost)
        return false;
    feed->lost = false;
    *loss = feed->loss;
    loss->count = UNKNOWN;
    if (!feed->counts_lost)
        return true;
    loss->count = feed->unreported_lost_count;
    ARRAY_EACH(follower, &feed->followers)
        loss->count += read_lost_count(follower->fd);
    feed->unreported_lost_count -= loss->count;
    return loss->count > 0;
}
