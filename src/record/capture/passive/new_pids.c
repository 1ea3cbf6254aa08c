#include "record/capture/passive/new_pids.h"

#include <pthread.h>
#include <string.h>

#include "base/file.h"
#include "base/parse.h"

/* How long a fork may be held up between taking its pid and showing its child. */
#define RETRY_NS (50 * NS_PER_MS)

/* A longer leap means that somebody set the last pid. The samples find what is left out. */
enum {
    MOST_AT_ONCE = 1 << 16
};

/* It is the last number in either file. 0 if it cannot be read. */
static pid_t read_last(int fd)
{
    char text[128];
    int64_t pid;

    if (file_reread(fd, text, sizeof(text)) <= 0)
        return 0;
    const char *space = strrchr(text, ' '), *at = space ? space : text;
    return scan_int(&at, &pid) && pid > 0 && pid < INT32_MAX ? (pid_t)pid : 0;
}

static void *do_nothing(void *argument)
{
    return argument;
}

static bool moves_with_a_new_thread(int fd)
{
    pid_t before = read_last(fd);
    pthread_t thread;

    return pthread_create(&thread, NULL, do_nothing, NULL) == 0 &&
           pthread_join(thread, NULL) == 0 && read_last(fd) != before;
}

int new_pids_open(struct new_pids *pids, int proc, struct error *err)
{
    /* Not every kernel has the first, and LXCFS serves the second from a cache. */
    static const char *const files[] = {"sys/kernel/ns_last_pid", "loadavg"};

    *pids = (struct new_pids){.proc = proc, .last_fd = -1, .looked_ns = clock_now_ns()};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        pids->last_fd = openat(proc, files[i], O_RDONLY | O_CLOEXEC);
        if (pids->last_fd >= 0 && moves_with_a_new_thread(pids->last_fd)) {
            pids->last = read_last(pids->last_fd);
            return 0;
        }
        file_close(&pids->last_fd);
    }
    return error_set(err, -ENOTSUP, "the last pid in /proc/loadavg does not move");
}

void new_pids_close(struct new_pids *pids)
{
    file_close(&pids->last_fd);
}

static void visit_range(struct new_pids *pids, struct new_pid pid, pid_t first, pid_t last,
                        new_pid_visitor *visit, void *context)
{
    last = (pid_t)MIN(last, (int64_t)first + MOST_AT_ONCE);
    for (pid.pid = first; pid.pid <= last; pid.pid++)
        if (!visit(context, &pid))
            pids->absent[pids->absent_count++ % NEW_PIDS_RETRIED] = pid;
}

void new_pids_look(struct new_pids *pids, new_pid_visitor *visit, void *context)
{
    int64_t now_ns = clock_now_ns(), pid_limit = 0;
    pid_t last = read_last(pids->last_fd), first = pids->last + 1;
    struct new_pid window = {.after_ns = pids->looked_ns, .before_ns = clock_now_ns()};

    for (size_t i = 0; i < NEW_PIDS_RETRIED; i++) {
        struct new_pid *absent = &pids->absent[(pids->absent_count + i) % NEW_PIDS_RETRIED];

        if (absent->pid && (visit(context, absent) || now_ns - absent->before_ns > RETRY_NS))
            absent->pid = 0;
    }
    if (last == 0)
        return;
    if (last < pids->last) {
        if (file_read_int(pids->proc, "sys/kernel/pid_max", &pid_limit))
            visit_range(pids, window, first, (pid_t)CLAMP(pid_limit - 1, 0, INT32_MAX - 1), visit,
                        context);
        first = 1;
    }
    visit_range(pids, window, MAX(first, last - MOST_AT_ONCE), last, visit, context);
    pids->last = last;
    pids->looked_ns = now_ns;
}
