#include "record/os/procfs.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parse.h"
#include "base/units.h"

struct path {
    char text[64];
};

static struct path path_of(pid_t pid, const char *file)
{
    struct path path;

    snprintf(path.text, sizeof(path.text), "%d/%s", pid, file);
    return path;
}

bool procfs_shows_own_namespace(void)
{
    char self[32] = "";
    int64_t pid;

    return readlink("/proc/self", self, sizeof(self) - 1) > 0 && parse_int(self, &pid) &&
           pid == getpid();
}

ssize_t procfs_read(int proc, pid_t pid, const char *file, char *text, size_t capacity)
{
    return file_read_small(proc, path_of(pid, file).text, text, capacity);
}

int64_t procfs_ticks_to_ns(int64_t ticks)
{
    return CLAMP(ticks, 0, INT64_C(1) << 37) * (NS_PER_S / sysconf(_SC_CLK_TCK));
}

/* Some fields are unsigned and may pass INT64_MAX; none of those is needed exactly. */
static size_t scan_fields(const char *at, int64_t *fields, size_t count)
{
    size_t found = 0;

    for (; found < count && *at == ' '; found++) {
        if (!scan_int(&at, &fields[found])) {
            fields[found] = INT64_MAX;
            scan_skip_words(&at, 1);
        }
    }
    return found;
}

/* Bounded, so that it can be multiplied by a page size. */
static int64_t fault_count(int64_t minor, int64_t major)
{
    return CLAMP(minor, 0, INT64_C(1) << 44) + CLAMP(major, 0, INT64_C(1) << 44);
}

bool procfs_parse_stat(const char *text, struct proc_stat *out)
{
    /* Numbered as in proc(5). */
    enum {
        PARENT = 4,
        FLAGS = 9,
        FAULTS,
        CHILD_FAULTS,
        MAJOR_FAULTS,
        CHILD_MAJOR_FAULTS,
        USER,
        SYSTEM,
        CHILD_USER,
        CHILD_SYSTEM,
        THREADS = 20,
        START = 22,
        VIRTUAL,
        RSS,
        STACK = 28,
        WAIT_CHANNEL = 35,
        ENVIRONMENT_START = 50,
        ENVIRONMENT_END,
        EXIT_CODE,
    };
    int64_t field[EXIT_CODE + 1] = {0};

    /* The name may hold anything, brackets and newlines too, but nothing after it has a ')'. */
    const char *open = strchr(text, '('), *close = strrchr(text, ')');
    if (!open || !close || close < open || close[1] != ' ' || !close[2])
        return false;
    size_t last = PARENT - 1 + scan_fields(close + 3, field + PARENT, EXIT_CODE + 1 - PARENT);
    if (last < RSS)
        return false;

    snprintf(out->name, sizeof(out->name), "%.*s", (int)(close - open - 1), open + 1);
    out->state = close[2];
    out->parent = (pid_t)field[PARENT];
    out->flags = field[FLAGS];
    out->threads = field[THREADS];
    out->start_ticks = field[START];
    out->cpu_ns = procfs_ticks_to_ns(field[USER]) + procfs_ticks_to_ns(field[SYSTEM]);
    out->reaped_cpu_ns =
        procfs_ticks_to_ns(field[CHILD_USER]) + procfs_ticks_to_ns(field[CHILD_SYSTEM]);
    out->system_ns = procfs_ticks_to_ns(field[SYSTEM]);
    out->reaped_system_ns = procfs_ticks_to_ns(field[CHILD_SYSTEM]);
    out->faults = fault_count(field[FAULTS], field[MAJOR_FAULTS]);
    out->reaped_faults = fault_count(field[CHILD_FAULTS], field[CHILD_MAJOR_FAULTS]);
    out->has_reaped = field[CHILD_FAULTS] > 0 || out->reaped_cpu_ns > 0;
    out->virtual_bytes = field[VIRTUAL];
    out->rss_bytes = CLAMP(field[RSS], 0, INT64_C(1) << 40) * sysconf(_SC_PAGESIZE);
    out->stack_start = field[STACK];
    out->environment_start = field[ENVIRONMENT_START];
    out->environment_end = field[ENVIRONMENT_END];
    /* Without permission the status reads as 0, and so does the wait channel of a zombie. */
    bool shown = last >= EXIT_CODE && (field[EXIT_CODE] != 0 || field[WAIT_CHANNEL] != 0);
    out->wait_status = shown ? field[EXIT_CODE] : UNKNOWN;
    return true;
}

bool procfs_stat(int proc, pid_t pid, struct proc_stat *out)
{
    char text[1280];

    /* One that is being reaped shows no threads, and has lost its parent and its counters. */
    return procfs_read(proc, pid, "stat", text, sizeof(text)) > 0 && procfs_parse_stat(text, out) &&
           out->threads > 0;
}

static int64_t kibibytes(const char *text, const char *key)
{
    int64_t value;

    return scan_keyed_int(text, key, &value) ? CLAMP(value, 0, INT64_C(1) << 50) * KIB : UNKNOWN;
}

static void unescape_name(const char *text, char name[PROC_NAME_BYTES])
{
    size_t used = 0;

    if (strncmp(text, "Name:\t", 6) == 0) {
        for (const char *at = text + 6; *at && *at != '\n' && used + 1 < PROC_NAME_BYTES; at++) {
            bool escaped = *at == '\\' && (at[1] == 'n' || at[1] == '\\');
            at += escaped;
            name[used++] = escaped && *at == 'n' ? '\n' : *at;
        }
    }
    name[used] = '\0';
}

bool procfs_status(int proc, pid_t pid, struct proc_status *out)
{
    char text[8192];
    int64_t group = pid, parent = 0;

    if (procfs_read(proc, pid, "status", text, sizeof(text)) <= 0)
        return false;
    unescape_name(text, out->name);
    scan_keyed_int(text, "Tgid:", &group);
    scan_keyed_int(text, "PPid:", &parent);
    out->group = (pid_t)group;
    out->parent = (pid_t)parent;
    out->peak_rss_bytes = kibibytes(text, "VmHWM:");
    out->anonymous_bytes = kibibytes(text, "RssAnon:");
    out->file_bytes = known_sum(kibibytes(text, "RssFile:"), kibibytes(text, "RssShmem:"));
    if (!known(out->anonymous_bytes)) {
        /* Sandboxes give only the sum. */
        out->anonymous_bytes = kibibytes(text, "VmRSS:");
        out->file_bytes = known(out->anonymous_bytes) ? 0 : UNKNOWN;
    }
    return true;
}

bool procfs_name(int proc, pid_t pid, char name[PROC_NAME_BYTES])
{
    ssize_t length = procfs_read(proc, pid, "comm", name, PROC_NAME_BYTES);

    if (length > 0 && name[length - 1] == '\n')
        name[length - 1] = '\0';
    return length > 0;
}

bool procfs_waits_for_vfork(int proc, pid_t pid)
{
    char function[128];

    /* wait_for_vfork_done, or what that is inlined into: kernel_clone, and before 5.10 _do_fork. */
    return procfs_read(proc, pid, "wchan", function, sizeof(function)) > 0 &&
           (strstr(function, "fork") || strstr(function, "clone"));
}

bool procfs_rollup(int proc, pid_t pid, struct proc_rollup *out)
{
    char text[2048];

    if (procfs_read(proc, pid, "smaps_rollup", text, sizeof(text)) <= 0)
        return false;
    int64_t pss_bytes = kibibytes(text, "Pss:");
    out->private_bytes =
        known_sum(kibibytes(text, "Private_Clean:"), kibibytes(text, "Private_Dirty:"));
    out->anonymous_bytes = kibibytes(text, "Anonymous:");
    out->file_bytes = amount_less(kibibytes(text, "Rss:"), out->anonymous_bytes);
    /* Before Linux 5.3 the two kinds are not told apart. */
    out->anonymous_pss_bytes =
        known_or(kibibytes(text, "Pss_Anon:"), MIN(pss_bytes, out->anonymous_bytes));
    out->file_pss_bytes = amount_less(pss_bytes, out->anonymous_pss_bytes);
    return known(pss_bytes) && known(out->anonymous_bytes) && known(out->file_bytes);
}

static bool read_io(int proc, pid_t pid, const char *file, struct usage *out)
{
    char text[512];

    return procfs_read(proc, pid, file, text, sizeof(text)) > 0 &&
           scan_keyed_int(text, "read_bytes:", &out->read_bytes) &&
           scan_keyed_int(text, "write_bytes:", &out->write_bytes);
}

static bool thread_io(int proc, pid_t pid, pid_t thread, struct usage *out)
{
    char file[32];

    snprintf(file, sizeof(file), "task/%d/io", thread);
    return read_io(proc, pid, file, out);
}

bool procfs_io(int proc, pid_t pid, bool main_thread, struct usage *out)
{
    return main_thread ? thread_io(proc, pid, pid, out) : read_io(proc, pid, "io", out);
}

bool procfs_living_io(int proc, pid_t pid, struct usage *out)
{
    struct usage sum = USAGE_UNKNOWN, one = USAGE_UNKNOWN;
    pid_array threads = {0};

    procfs_list(proc, path_of(pid, "task").text, &threads);
    ARRAY_EACH(thread, &threads)
        if (thread_io(proc, pid, *thread, &one))
            sum = usage_sum(sum, one);
    ARRAY_FREE(&threads);
    if (!known(sum.read_bytes))
        return false;
    out->read_bytes = sum.read_bytes;
    out->write_bytes = sum.write_bytes;
    return true;
}

bool procfs_arguments(int proc, pid_t pid, size_t limit, struct buffer *out)
{
    buffer_clear(out);
    if (!buffer_reserve(out, limit))
        return false;
    ssize_t length = procfs_read(proc, pid, "cmdline", out->data, limit + 1);
    out->size = length > 0 ? (size_t)length : 0;
    return length > 0;
}

bool procfs_list(int proc, const char *folder, pid_array *out)
{
    int fd = openat(proc, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd >= 0 ? fdopendir(fd) : NULL;
    bool stored = true;
    int64_t number;

    if (!listing) {
        file_close(&fd);
        return false;
    }
    for (struct dirent *entry; stored && (entry = readdir(listing));)
        if (parse_int(entry->d_name, &number))
            stored = ARRAY_PUSH(out, (pid_t)number);
    closedir(listing);
    return stored;
}

static bool thread_children(int proc, pid_t pid, pid_t thread, struct buffer *text, pid_array *out)
{
    char file[40];
    int64_t child;

    snprintf(file, sizeof(file), "task/%d/children", thread);
    if (file_read_all(proc, path_of(pid, file).text, text) < 0)
        return false;
    for (const char *at = buffer_text(text); scan_int(&at, &child);)
        if (!ARRAY_PUSH(out, (pid_t)child))
            return false;
    return true;
}

bool procfs_children(int proc, pid_t pid, bool threaded, pid_array *out)
{
    struct buffer text = {0};
    pid_array threads = {0};
    bool found = thread_children(proc, pid, pid, &text, out);

    if (threaded)
        procfs_list(proc, path_of(pid, "task").text, &threads);
    ARRAY_EACH(thread, &threads)
        if (*thread != pid)
            thread_children(proc, pid, *thread, &text, out);
    ARRAY_FREE(&threads);
    buffer_free(&text);
    return found;
}

int64_t process_cpu_ns(pid_t pid UNUSED)
{
#ifdef RUNCHART_POSIX
    return UNKNOWN;
#else
    /* The id that clock_getcpuclockid gives, without the system call with which it checks it. */
    int64_t cpu_ns = clock_read_ns((clockid_t)(~(unsigned)pid << 3 | 2));

    return cpu_ns < 0 ? UNKNOWN : cpu_ns;
#endif
}
