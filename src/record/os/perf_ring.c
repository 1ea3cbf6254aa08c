#include "record/os/perf_ring.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int perf_ring_open_event(struct perf_event_attr *attr, pid_t pid, int cpu)
{
    attr->size = sizeof(*attr);
    long fd = syscall(SYS_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

    return fd < 0 ? -errno : (int)fd;
}

int perf_ring_map(struct perf_ring *ring, int fd, size_t most_bytes, size_t least_bytes,
                  struct error *err)
{
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    size_t size = most_bytes > page_size ? most_bytes : page_size;
    void *mapped;

    *ring = (struct perf_ring){0};
    while ((mapped = mmap(NULL, page_size + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)) ==
           MAP_FAILED) {
        if ((errno != EPERM && errno != ENOMEM) || size <= least_bytes || size <= page_size)
            return error_system(err, "cannot map a perf event's ring (raise `ulimit -l` or "
                                     "kernel.perf_event_mlock_kb)");
        size /= 2;
    }
    /* A record's size is a 16-bit number. */
    *ring = (struct perf_ring){mapped, (char *)mapped + page_size, size, malloc(UINT16_MAX + 1)};
    if (!ring->wrapped) {
        perf_ring_unmap(ring);
        return error_no_memory(err);
    }
    return 0;
}

void perf_ring_unmap(struct perf_ring *ring)
{
    if (ring->page)
        munmap(ring->page, (size_t)(ring->data - (char *)ring->page) + ring->size);
    free(ring->wrapped);
    *ring = (struct perf_ring){0};
}

size_t perf_ring_drain(struct perf_ring *ring, perf_ring_visitor *visit, void *context)
{
    if (!ring->page)
        return 0;
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = ring->page->data_tail;
    size_t count = 0;

    while (tail != head) {
        size_t at = tail & (ring->size - 1), until_end = ring->size - at;
        const struct perf_event_header *record = (const void *)(ring->data + at);
        size_t size = record->size;

        if (size < sizeof(*record) || size > head - tail) {
            __atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
            break;
        }
        if (size > until_end) {
            memcpy(ring->wrapped, record, until_end);
            memcpy(ring->wrapped + until_end, ring->data, size - until_end);
            record = (const void *)ring->wrapped;
        }
        visit(record, context);
        tail += size;
        __atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
        count++;
    }
    return count;
}
