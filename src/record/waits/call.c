#include "record/waits/call.h"

#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/parse.h"
#include "base/unknown.h"

#define CALL(name, ...)                \
    {                                  \
        SYS_##name, #name, __VA_ARGS__ \
    }

static const struct call_layout layouts[] = {
    CALL(futex, CALL_FUTEX, .time_format = TIME_TIMESPEC, .time = 3),
    CALL(read, CALL_READ),
    CALL(readv, CALL_READ),
    CALL(pread64, CALL_READ),
    CALL(preadv, CALL_READ),
    CALL(preadv2, CALL_READ),
    CALL(recvfrom, CALL_READ),
    CALL(recvmsg, CALL_READ),
    CALL(recvmmsg, CALL_READ, .time_format = TIME_TIMESPEC, .time = 4),
    CALL(accept4, CALL_READ),
    CALL(getdents64, CALL_READ),
    CALL(readahead, CALL_READ),
    CALL(write, CALL_WRITE),
    CALL(writev, CALL_WRITE),
    CALL(pwrite64, CALL_WRITE),
    CALL(pwritev, CALL_WRITE),
    CALL(pwritev2, CALL_WRITE),
    CALL(sendto, CALL_WRITE),
    CALL(sendmsg, CALL_WRITE),
    CALL(sendmmsg, CALL_WRITE),
    CALL(vmsplice, CALL_WRITE),
    CALL(ftruncate, CALL_WRITE),
    CALL(fallocate, CALL_WRITE),
    CALL(sendfile, CALL_COPY, .object = 1, .detail = 0),
    CALL(splice, CALL_COPY, .detail = 2),
    CALL(tee, CALL_COPY, .detail = 1),
    CALL(copy_file_range, CALL_COPY, .detail = 2),
    CALL(fsync, CALL_SYNC),
    CALL(fdatasync, CALL_SYNC),
    CALL(syncfs, CALL_SYNC),
    CALL(sync, CALL_SYNC_ALL),
    CALL(msync, CALL_SYNC_ALL),
    CALL(ioctl, CALL_CONTROL),
    CALL(flock, CALL_FLOCK),
    CALL(fcntl, CALL_FCNTL),
    CALL(connect, CALL_CONNECT),
    CALL(openat, CALL_OPEN, .object = 1, .detail = 2),
    CALL(unlinkat, CALL_PATH, .object = 1),
    CALL(mkdirat, CALL_PATH, .object = 1),
    CALL(renameat2, CALL_PATH, .object = 1),
    CALL(linkat, CALL_PATH, .object = 1),
    CALL(readlinkat, CALL_PATH, .object = 1),
    CALL(faccessat, CALL_PATH, .object = 1),
    CALL(statx, CALL_PATH, .object = 1),
    CALL(truncate, CALL_PATH),
    CALL(execve, CALL_PATH),
    CALL(ppoll, CALL_POLL, .time_format = TIME_TIMESPEC, .time = 2),
    CALL(pselect6, CALL_SELECT, .time_format = TIME_TIMESPEC, .time = 4),
    CALL(epoll_pwait, CALL_EPOLL, .time_format = TIME_MILLISECONDS, .time = 3),
    CALL(nanosleep, CALL_SLEEP, .time_format = TIME_TIMESPEC, .time = 0),
    CALL(clock_nanosleep, CALL_CLOCK_SLEEP, .time_format = TIME_TIMESPEC, .time = 2),
    CALL(wait4, CALL_WAIT_PID),
    CALL(waitid, CALL_WAIT_ID),
    CALL(clone, CALL_FORK),
    CALL(rt_sigsuspend, CALL_SIGNAL),
    CALL(rt_sigtimedwait, CALL_SIGNAL, .time_format = TIME_TIMESPEC, .time = 2),
    CALL(restart_syscall, CALL_RESTART),
    CALL(io_getevents, CALL_OTHER, .time_format = TIME_TIMESPEC, .time = 4),
    CALL(mq_timedreceive, CALL_OTHER),
    CALL(mq_timedsend, CALL_OTHER),
    CALL(getrandom, CALL_OTHER),
    CALL(close, CALL_OTHER),
    CALL(mmap, CALL_OTHER),
    CALL(munmap, CALL_OTHER),
    CALL(mprotect, CALL_OTHER),
    CALL(madvise, CALL_OTHER),
    CALL(exit_group, CALL_RUNNING), /* which says nothing of how it waited before */
#ifdef SYS_poll                     /* The calls that arm64 and later architectures do without. */
    CALL(poll, CALL_POLL, .time_format = TIME_MILLISECONDS, .time = 2),
    CALL(select, CALL_SELECT, .time_format = TIME_TIMEVAL, .time = 4),
    CALL(epoll_wait, CALL_EPOLL, .time_format = TIME_MILLISECONDS, .time = 3),
    CALL(pause, CALL_SIGNAL),
    CALL(vfork, CALL_FORK),
    CALL(open, CALL_OPEN, .detail = 1),
    CALL(unlink, CALL_PATH),
    CALL(rename, CALL_PATH),
    CALL(mkdir, CALL_PATH),
    CALL(rmdir, CALL_PATH),
    CALL(stat, CALL_PATH),
    CALL(lstat, CALL_PATH),
    CALL(access, CALL_PATH),
#endif
#ifdef __LP64__
    CALL(accept, CALL_READ),
    CALL(newfstatat, CALL_PATH, .object = 1),
    CALL(semop, CALL_OTHER),
    CALL(semtimedop, CALL_OTHER, .time_format = TIME_TIMESPEC, .time = 3),
    CALL(msgrcv, CALL_OTHER),
    CALL(msgsnd, CALL_OTHER),
#endif
#ifdef SYS_renameat
    CALL(renameat, CALL_PATH, .object = 1),
#endif
#ifdef SYS_sync_file_range
    CALL(sync_file_range, CALL_SYNC),
#endif
    /* Newer than some headers. From 424 on, a call has one number on all architectures. */
    {426, "io_uring_enter", CALL_OTHER},
    {435, "clone3", CALL_FORK},
    {437, "openat2", CALL_PATH, .object = 1},
    {441, "epoll_pwait2", CALL_EPOLL, .time_format = TIME_TIMESPEC, .time = 3},
};

static const struct call_layout running = {.type = CALL_RUNNING}, none = {.type = CALL_NONE},
                                unlisted = {.type = CALL_UNLISTED};

const struct call_layout *call_layout(long number)
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].number == number)
            return &layouts[i];
    return number < 0 ? &none : &unlisted;
}

bool call_parse(const char *text, struct call *call)
{
    int64_t number;
    char *end;

    call->number = -1;
    call->layout = &running;
    if (!scan_int(&text, &number))
        return strncmp(text, "running", 7) == 0;
    call->layout = call_layout((long)number);
    if (number < 0)
        return true;
    for (size_t i = 0; i < COUNT_OF(call->arguments); i++, text = end)
        call->arguments[i] = strtoull(text, &end, 16);
    uint64_t stack = strtoull(text, &end, 16);
    /* Only a 32-bit program has its stack so low. */
    if (sizeof(long) == 8 && stack <= UINT32_MAX)
        call->layout = &unlisted;
    else
        call->number = (long)number;
    return end != text;
}

static ssize_t copy_some(const struct call *call, uint64_t address, void *bytes, size_t size)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    struct iovec here = {bytes, size}, there = {(void *)(uintptr_t)address, size};

    return address ? process_vm_readv(call->tid, &here, 1, &there, 1, 0) : -1;
}

bool call_copy(const struct call *call, uint64_t address, void *bytes, size_t size)
{
    return copy_some(call, address, bytes, size) == (ssize_t)size;
}

bool call_copy_text(const struct call *call, uint64_t address, char *text, size_t capacity)
{
    enum {
        SMALLEST_PAGE = 4096
    };

    /* Page by page, so as not to touch one that the text does not reach. */
    for (size_t used = 0, size; used < capacity; used += size) {
        size = MIN(capacity - used, SMALLEST_PAGE - (address + used) % SMALLEST_PAGE);
        if (!call_copy(call, address + used, text + used, size))
            return false;
        if (memchr(text + used, '\0', size))
            return true;
    }
    return false;
}

int64_t call_time_ns(const struct call *call)
{
    enum time_format format = call->layout->time_format;
    uint64_t argument = call->arguments[call->layout->time];
    int64_t unit_ns = format == TIME_TIMEVAL ? NS_PER_US : 1;
    long time[2];

    if (format == TIME_MILLISECONDS)
        return (int)argument < 0 ? UNKNOWN : (int)argument * NS_PER_MS;
    if (format == TIME_NONE || !call_copy(call, argument, time, sizeof(time)))
        return UNKNOWN;
    /* Centuries are how programs say "for ever". */
    if (time[0] < 0 || time[0] > INT64_C(1) << 32 || time[1] < 0 || time[1] > NS_PER_S)
        return UNKNOWN;
    return time[0] * NS_PER_S + time[1] * unit_ns;
}
