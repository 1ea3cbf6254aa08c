#include "record/waits/threads.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/parse.h"

/* A thread that ran this lately is likely to run again, and is read first. */
#define BUSY_NS NS_PER_S

enum {
    MOST_READS = 192, /* at once, of the busy threads and again of the idle ones */
    RUNS_TO_KEEP_OPEN = 3,
};

static int by_tid(const void *left, const void *right)
{
    const struct thread *a = left, *b = right;

    return COMPARE(a->handle.tid, b->handle.tid);
}

static struct thread *find_among(const struct threads *threads, size_t count, pid_t tid)
{
    struct thread key = {.handle.tid = tid};

    return count ? bsearch(&key, threads->list.items, count, sizeof(key), by_tid) : NULL;
}

struct thread *threads_find(const struct threads *threads, pid_t tid)
{
    return find_among(threads, threads->list.count, tid);
}

static int open_file(const struct thread_files *files, pid_t pid, pid_t tid, const char *name)
{
    char path[64];

    snprintf(path, sizeof(path), "%d/task/%d/%s", pid, tid, name);
    return openat(files->proc, path, O_RDONLY | O_CLOEXEC);
}

static void close_files(struct thread *thread, struct thread_files *files)
{
    files->spare += thread->scheduling_fd >= 0;
    file_close(&thread->scheduling_fd);
    file_close(&thread->handle.call_fd);
    thread->runs = 0;
}

static bool read_scheduling(struct thread *thread, struct thread_files *files, pid_t pid,
                            struct scheduling *out)
{
    pid_t tid = thread->handle.tid;
    int fd = thread->scheduling_fd;
    char text[96];
    const char *at = text;
    int64_t values[3];

    if (fd < 0)
        fd = open_file(files, pid, tid, "schedstat");
    if (fd >= 0 && thread->scheduling_fd < 0 && thread->runs >= RUNS_TO_KEEP_OPEN &&
        files->spare > 0) {
        files->spare--;
        thread->scheduling_fd = fd;
        thread->handle.call_fd = open_file(files, pid, tid, "syscall");
    }
    bool found =
        fd >= 0 && file_reread(fd, text, sizeof(text)) > 0 && scan_ints(&at, values, 3) == 3;
    if (thread->scheduling_fd < 0)
        file_close(&fd);
    if (found)
        *out = (struct scheduling){values[0], values[1], values[2]};
    return found;
}

static void count_one(struct threads *threads, struct thread *thread, struct thread_files *files,
                      pid_t pid, int64_t now_ns)
{
    struct scheduling was = thread->counted, now = was;

    threads->uncounted -= !thread->counted_once;
    thread->counted_once = true;
    /* Without counters, or of a thread that has ended, the question itself has to tell. */
    if (!files->has_scheduling || !read_scheduling(thread, files, pid, &now)) {
        thread->ran = true;
        return;
    }
    if (now.cpu_ns == was.cpu_ns && now.wakeups == was.wakeups)
        return;
    threads->total.cpu_ns += MAX(now.cpu_ns - was.cpu_ns, 0);
    if (thread->predates)
        thread->sampled = was = now;
    thread->predates = false;
    threads->total.queued_ns += MAX(now.queued_ns - was.queued_ns, 0);
    threads->total.wakeups += MAX(now.wakeups - was.wakeups, 0);
    thread->counted = now;
    thread->ran = true;
    thread->ran_ns = now_ns;
    thread->runs++;
}

static void add(struct threads *threads, pid_t tid)
{
    struct thread thread = {.handle = thread_handle_of(tid),
                            .scheduling_fd = -1,
                            .predates = threads->predate,
                            .is_new = true,
                            .found = BLOCKED_NOTHING};

    thread.found.state = THREAD_RUNNING;
    if (threads->list.capacity == 0) {
        threads->list.items = malloc(sizeof(thread)); /* all that most processes need */
        if (!threads->list.items)
            return;
        threads->list.capacity = 1;
    }
    threads->uncounted += ARRAY_PUSH(&threads->list, thread);
}

/* The folder's link count tells the number of threads, for less than a listing costs. */
static void add_new(struct threads *threads, struct thread_files *files, pid_t pid)
{
    size_t had = threads->list.count;
    struct stat folder;
    char path[32];

    snprintf(path, sizeof(path), "%d/task", pid);
    if (fstatat(files->proc, path, &folder, 0) < 0 ||
        (folder.st_nlink == had + 2 && !threads->list_stale))
        return;
    threads->list_stale = false;
    if (had == 0 && folder.st_nlink == 3) {
        add(threads, pid);
        return;
    }
    files->tids.count = 0;
    procfs_list(files->proc, path, &files->tids);
    ARRAY_EACH(tid, &files->tids)
        if (!find_among(threads, had, *tid))
            add(threads, *tid);
    if (threads->list.count > had)
        ARRAY_SORT(&threads->list, by_tid);
}

static bool is_busy(const struct thread *thread, int64_t now_ns)
{
    return thread->found.state == THREAD_RUNNING ||
           (thread->runs > 1 && now_ns - thread->ran_ns < BUSY_NS);
}

/* Of a list that is not empty. */
static struct thread *next_in_turn(struct threads *threads, size_t *next)
{
    if (*next >= threads->list.count)
        *next = 0;
    return &threads->list.items[(*next)++];
}

bool threads_count(struct threads *threads, struct thread_files *files, pid_t pid, int64_t cpu_ns,
                   int64_t now_ns)
{
    size_t reads = 0, passed = 0;

    add_new(threads, files, pid);
    threads->predate = false;
    size_t count = threads->list.count;
    for (; passed < count && reads < MOST_READS; passed++) {
        struct thread *thread = next_in_turn(threads, &threads->next_busy);
        if (is_busy(thread, now_ns) || count == 1) {
            count_one(threads, thread, files, pid, now_ns);
            reads++;
        }
    }
    /* The process's clock is the sum of its threads': once that adds up, no other has run. */
    for (reads = 0; cpu_ns - threads->total.cpu_ns > threads->unseen_cpu_ns;) {
        if (threads->idle_read++ >= count) {
            threads->unseen_cpu_ns = cpu_ns - threads->total.cpu_ns;
            break;
        }
        struct thread *thread = next_in_turn(threads, &threads->next_idle);
        if (is_busy(thread, now_ns) || count == 1)
            continue;
        count_one(threads, thread, files, pid, now_ns);
        if (++reads == MOST_READS)
            return false;
    }
    threads->idle_read = 0;
    threads->unseen_cpu_ns = CLAMP(cpu_ns - threads->total.cpu_ns, 0, threads->unseen_cpu_ns);
    return passed == count;
}

void threads_count_last(struct threads *threads, struct thread_files *files, pid_t pid)
{
    struct thread *thread = threads_find(threads, pid);

    if (thread)
        count_one(threads, thread, files, pid, thread->ran_ns);
}

static void release(struct thread *thread, struct thread_files *files)
{
    close_files(thread, files);
    blocked_clear(&thread->found);
    stretch_free(&thread->stretch);
}

void threads_drop_ended(struct threads *threads, struct thread_files *files, pid_t pid)
{
    size_t kept = 0;

    ARRAY_EACH(thread, &threads->list) {
        /* The kernel lists a main thread that has left for as long as the process lives. */
        if (thread->found.state == THREAD_GONE && thread->handle.tid != pid)
            release(thread, files);
        else if (&threads->list.items[kept++] != thread)
            threads->list.items[kept - 1] = *thread;
    }
    threads->list_stale |= kept < threads->list.count;
    threads->list.count = kept;
}

void threads_close_files(struct threads *threads, struct thread_files *files)
{
    ARRAY_EACH(thread, &threads->list)
        close_files(thread, files);
}

void threads_free(struct threads *threads, struct thread_files *files)
{
    ARRAY_EACH(thread, &threads->list)
        release(thread, files);
    ARRAY_FREE(&threads->list);
}
