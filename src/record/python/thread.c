#include "record/python/thread.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parse.h"
#include "record/os/procfs.h"

enum {
    MOST_KEPT_FILES = 128,
    STAT_WORDS_BEFORE_FAULTS = 7,
};

struct thread_path {
    char text[64];
};

static struct thread_path path_of(pid_t pid, pid_t tid, const char *file)
{
    struct thread_path path;

    snprintf(path.text, sizeof(path.text), "%d/task/%d/%s", (int)pid, (int)tid, file);
    return path;
}

static int keep_open(struct proc_files *files, pid_t pid, pid_t tid, const char *file)
{
    int fd = files->kept_count < MOST_KEPT_FILES
                 ? openat(files->proc, path_of(pid, tid, file).text, O_RDONLY | O_CLOEXEC)
                 : -1;

    files->kept_count += fd >= 0;
    return fd;
}

static bool read_file(const struct proc_files *files, const struct os_thread *thread, int fd,
                      const char *file, char *text, size_t capacity)
{
    return (fd >= 0 ? file_reread(fd, text, capacity)
                    : file_read_small(files->proc, path_of(thread->pid, thread->tid, file).text,
                                      text, capacity)) > 0;
}

/* What follows the name in its `stat`, from the state on; or NULL. */
static const char *read_stat(const struct proc_files *files, const struct os_thread *thread,
                             char *text, size_t capacity)
{
    const char *name_end =
        read_file(files, thread, -1, "stat", text, capacity) ? strrchr(text, ')') : NULL;

    return name_end && name_end[1] == ' ' ? name_end + 2 : NULL;
}

bool os_thread_open(struct proc_files *files, pid_t pid, pid_t tid, struct os_thread *out)
{
    if (tid <= 0 || faccessat(files->proc, path_of(pid, tid, "").text, F_OK, 0) < 0)
        return false;
    *out = (struct os_thread){pid, tid, keep_open(files, pid, tid, "schedstat"), -1};
    out->call_fd = keep_open(files, pid, tid, "syscall");
    return true;
}

void os_thread_close(struct proc_files *files, struct os_thread *thread)
{
    files->kept_count -= (thread->clock_fd >= 0) + (thread->call_fd >= 0);
    file_close(&thread->clock_fd);
    file_close(&thread->call_fd);
}

struct thread_clock os_thread_clock(struct proc_files *files, struct os_thread *thread)
{
    char text[96];
    const char *at = text;
    int64_t fields[3];

    /* A kernel that keeps no such counts shows zeros. */
    if (read_file(files, thread, thread->clock_fd, "schedstat", text, sizeof(text)) &&
        scan_ints(&at, fields, 3) == 3 && fields[2] > 0)
        return (struct thread_clock){fields[0], fields[1], fields[2]};
    return (struct thread_clock){UNKNOWN, UNKNOWN, UNKNOWN};
}

bool os_thread_read_state(struct proc_files *files, struct os_thread *thread)
{
    char text[512];

    if (read_file(files, thread, thread->call_fd, "syscall", text, sizeof(text)) &&
        call_parse(text, &thread->call)) {
        thread->running = thread->call.layout->type == CALL_RUNNING;
        return true;
    }
    const char *state = read_stat(files, thread, text, sizeof(text));
    thread->call = (struct call){0};
    thread->running = state && *state == 'R';
    return state != NULL;
}

int64_t os_thread_faults(struct proc_files *files, const struct os_thread *thread)
{
    char text[512];
    const char *at = read_stat(files, thread, text, sizeof(text));
    int64_t faults = 0;

    if (at) {
        scan_skip_words(&at, STAT_WORDS_BEFORE_FAULTS);
        scan_int(&at, &faults);
    }
    return faults;
}

pid_t os_thread_own_id(int proc, pid_t pid, pid_t tid)
{
    struct buffer status = {0};
    const char *at = file_read_all(proc, path_of(pid, tid, "status").text, &status) == 0
                         ? strstr(buffer_text(&status), "\nNSpid:")
                         : NULL;
    int64_t id = tid;

    for (at = at ? at + strlen("\nNSpid:") : ""; *at == '\t';) {
        at++;
        scan_int(&at, &id);
    }
    buffer_free(&status);
    return (pid_t)id;
}

pid_t os_thread_find(int proc, pid_t pid, pid_t own_id)
{
    pid_array tids = {0};
    char folder[32];
    pid_t found = 0;

    snprintf(folder, sizeof(folder), "%d/task", (int)pid);
    procfs_list(proc, folder, &tids);
    /* The newest first, since that is what is usually looked for. */
    for (size_t i = tids.count; i-- > 0 && !found;)
        if (os_thread_own_id(proc, pid, tids.items[i]) == own_id)
            found = tids.items[i];
    ARRAY_FREE(&tids);
    return found;
}
