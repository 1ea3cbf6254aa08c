/* gperftools' CPU profiler, which is a library inside each of the command's processes. */
#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/parse.h"
#include "record/profile/external.h"

#ifdef __APPLE__
#define PRELOAD_VARIABLE "DYLD_INSERT_LIBRARIES"
#define LIBRARY_NAMES "libprofiler.dylib", "/opt/homebrew/lib/libprofiler.dylib"
#else
#define PRELOAD_VARIABLE "LD_PRELOAD"
#define LIBRARY_NAMES "libprofiler.so.0", "libprofiler.so"
#endif

struct guard {
    char path[64]; /* or "" */
};

/* Runs in a fork, so that the library's constructors stay out of the recorder. */
static int print_library_path(void *context UNUSED)
{
    static const char *const names[] = {LIBRARY_NAMES};
    Dl_info found;

    unsetenv("CPUPROFILE");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        void *library = dlopen(names[i], RTLD_LAZY | RTLD_LOCAL);
        void *function = library ? dlsym(library, "ProfilerStart") : NULL;
        if (function && dladdr(function, &found))
            return file_write_all(STDOUT_FILENO, found.dli_fname, strlen(found.dli_fname)) < 0;
    }
    return 1;
}

static int probe(struct profiling *profiling, struct error *err)
{
    struct helper finder;
    char path[PATH_MAX] = "";
    int ends[2];

    if (helper_pipe(ends) < 0)
        return error_system(err, "cannot make a pipe");
    struct helper_spec spec = {.main = print_library_path, .fds = {-1, ends[1]}, .fd_count = 2};
    int rc = helper_start(&finder, &spec, err);

    close(ends[1]);
    if (rc == 0 && helper_stop(&finder, 0, 10 * NS_PER_S) &&
        read(ends[0], path, sizeof(path) - 1) > 0)
        profiling->program = realpath(path, NULL);
    close(ends[0]);
    if (rc == 0 && !profiling->program)
        return error_set(err, -ENOENT, "libprofiler was not found; %s",
                         profiling->profiler->remedy);
    if (rc == 0 && strpbrk(profiling->program, " :"))
        return error_set(err, -EINVAL, "%s cannot be preloaded from a path with a space or colon",
                         profiling->program);
    return rc;
}

/* Saves the library of preload/exec_guard.c. Leaves the path empty if no folder lets code run. */
static void write_guard(struct guard *guard)
{
#ifndef __APPLE__
    static const unsigned char guard_image[] = {
#include "exec_guard.inc"
    };
    static const char *const folders[] = {"/tmp", "/var/tmp", "/dev/shm"};

    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        snprintf(guard->path, sizeof(guard->path), "%s/runchart-guard-XXXXXX", folders[i]);
        int fd = mkstemp(guard->path);
        if (fd < 0)
            continue;
        bool written =
            file_write_all(fd, guard_image, sizeof(guard_image)) == 0 && fchmod(fd, 0555) == 0;
        close(fd);
        if (written && access(guard->path, X_OK) == 0)
            return;
        unlink(guard->path);
    }
#endif
    guard->path[0] = '\0';
}

/* A program that is linked with the library already gets the same copy. */
static int prepare(struct profiling *profiling, struct error *err)
{
    struct variables *environment = &profiling->session->environment;
    const char *preloaded = variables_get(environment, PRELOAD_VARIABLE);
    struct guard *guard = profiling->state;
    struct buffer libraries = {0}, output = {0};
    char *folder = realpath(profiling->output, NULL);

    if (!folder)
        return error_system(err, "cannot find %s", profiling->output);
    write_guard(guard);
    if (preloaded && *preloaded)
        buffer_printf(&libraries, "%s:", preloaded);
    buffer_printf(&libraries, "%s%s%s", profiling->program, *guard->path ? ":" : "", guard->path);
    buffer_printf(&output, "%s/cpu", folder);
    bool failed = libraries.failed || output.failed ||
                  variables_set(environment, PRELOAD_VARIABLE, buffer_text(&libraries)) < 0 ||
                  variables_set(environment, "CPUPROFILE", buffer_text(&output)) < 0 ||
                  variables_set(environment, "CPUPROFILE_FREQUENCY",
                                external_number(profiling->rate_hz, "").text) < 0;

    buffer_free(&libraries);
    buffer_free(&output);
    free(folder);
    return failed ? error_no_memory(err) : 0;
}

/* The first process writes "cpu" and the others "cpu_PID"; under MPI the rank comes between. */
static int64_t writer_pid(const struct profiling *profiling, const char *name)
{
    const char *suffix = strrchr(name, '_');
    int64_t pid;

    return suffix && parse_int(suffix + 1, &pid) ? pid : profiling->session->pid;
}

static void name_fullest(struct profiling *profiling, struct buffer *path)
{
    free(profiling->viewed);
    profiling->viewed = strdup(buffer_text(path));
}

static int read_folder(struct profiling *profiling, DIR *folder, struct error *err)
{
    struct buffer path = {0};
    struct stat status;
    int64_t most_samples = 0;
    int rc = 0, file_count = 0;

    for (const struct dirent *entry; (entry = readdir(folder));) {
        buffer_clear(&path);
        buffer_printf(&path, "%s/%s", profiling->output, entry->d_name);
        if (stat(buffer_text(&path), &status) < 0 || !S_ISREG(status.st_mode) || !status.st_size)
            continue;
        struct external_format format = {gperftools_read, false,
                                         writer_pid(profiling, entry->d_name)};
        int64_t before = profiling->sample_count;
        int file_rc = external_read_file(profiling, format, buffer_text(&path), err);
        rc = rc < 0 ? rc : file_rc;
        file_count++;
        if (profiling->sample_count - before > most_samples) {
            most_samples = profiling->sample_count - before;
            name_fullest(profiling, &path);
        }
    }
    buffer_free(&path);
    if (file_count == 0)
        return error_set(err, -ENODATA,
                         "no process wrote a profile. One that is linked statically, is killed or "
                         "ends by _exit writes none");
    return rc;
}

static int read_samples(struct profiling *profiling, struct error *err)
{
    DIR *folder = opendir(profiling->output);

    if (!folder)
        return error_system(err, "cannot open %s", profiling->output);
    int rc = read_folder(profiling, folder, err);
    closedir(folder);
    return rc;
}

/* Processes that the command left running would complain of a missing library at each exec. */
static void remove_guard(struct profiling *profiling)
{
    const struct guard *guard = profiling->state;

    if (guard->path[0] && !profiling->left_running)
        unlink(guard->path);
}

const struct profiler pprof_profiler = {
    .name = "pprof",
    .summary = "gperftools, preloaded into the command; needs no permission",
    .remedy = "install libgoogle-perftools4 (Debian, Ubuntu) or gperftools",
    .suffix = ".gperftools",
    .output = OUTPUT_FOLDER,
    .viewer = "pprof -top",
    .reaches = RECORD_COMMAND,
    .usual_rate_hz = 100,
    .state_size = sizeof(struct guard),
    .probe = probe,
    .prepare = prepare,
    .read = read_samples,
    .close = remove_guard,
};
