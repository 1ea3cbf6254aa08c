/* perf's own file, which only perf can read: `perf script` is run on it. */
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "import/formats/profile/profiles.h"

#define MAGIC "PERFILE2"
#define SWAPPED_MAGIC "2ELIFREP" /* from a machine of the other byte order */

extern char **environ; /* NOLINT(readability-redundant-declaration): macOS declares it nowhere */

struct perf {
    pid_t pid;
    int data, printed;
    FILE *messages;
};

static bool recognizes(const void *head, size_t size)
{
    return size >= strlen(MAGIC) && (memcmp(head, MAGIC, strlen(MAGIC)) == 0 ||
                                     memcmp(head, SWAPPED_MAGIC, strlen(MAGIC)) == 0);
}

/* The input's own file, unless the bytes come from a pipe, an archive or decompression. */
static int open_original(const struct input *in)
{
    char head[sizeof(MAGIC)];
    struct stat about;

    if (stat(in->name, &about) < 0 || !S_ISREG(about.st_mode) || about.st_dev != in->file.device ||
        about.st_ino != in->file.inode)
        return -1;
    int fd = open(in->name, O_RDONLY | O_CLOEXEC);

    if (fd >= 0 &&
        (pread(fd, head, sizeof(head), 0) != sizeof(head) || !recognizes(head, sizeof(head))))
        file_close(&fd);
    return fd;
}

/* perf must be able to seek. The copy has no name, and goes when it is closed. */
static int open_copy(struct input *in, int *fd, struct error *err)
{
    FILE *copy = tmpfile();
    const char *bytes;
    ssize_t size;

    *fd = copy ? fcntl(fileno(copy), F_DUPFD_CLOEXEC, 0) : -1;
    int rc = *fd < 0 ? error_system(err, "cannot make a temporary copy for perf") : 0;
    if (copy)
        fclose(copy);
    while (rc == 0 && (size = input_peek(in, 1, &bytes, err)) != 0) {
        if (size < 0)
            return (int)size;
        if (file_write_all(*fd, bytes, (size_t)size) < 0)
            return error_system(err, "cannot make a temporary copy for perf");
        input_skip(in, (size_t)size);
    }
    return rc;
}

/* Returns zero or an errno. Without DEBUGINFOD_URLS, perf fetches nothing from the network. */
static int spawn(struct perf *perf, char *program, int output)
{
    char *argv[] = {program, "script",      "--input=/dev/stdin", "--force",
                    "--ns",  "--no-inline", "--show-lost-events", NULL};
    ARRAY(char *) variables = {0};
    posix_spawn_file_actions_t actions;
    bool fine = true;

    for (char **at = environ; *at; at++)
        fine &= text_starts_with(*at, "DEBUGINFOD_URLS=") || ARRAY_PUSH(&variables, *at);
    int code =
        fine && ARRAY_PUSH(&variables, NULL) ? posix_spawn_file_actions_init(&actions) : ENOMEM;

    if (code == 0) {
        posix_spawn_file_actions_adddup2(&actions, perf->data, STDIN_FILENO);
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&actions, fileno(perf->messages), STDERR_FILENO);
        code = posix_spawn(&perf->pid, program, &actions, NULL, argv, variables.items);
        posix_spawn_file_actions_destroy(&actions);
    }
    ARRAY_FREE(&variables);
    return code;
}

static int start(struct perf *perf, char *program, struct error *err)
{
    int ends[2];

    if (!(perf->messages = tmpfile()) || pipe(ends) < 0)
        return error_system(err, "cannot run perf");
    perf->printed = ends[0];
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    int code = spawn(perf, program, ends[1]);

    close(ends[1]);
    return code == 0 ? 0 : error_set(err, -EINVAL, "cannot run %s: %s", program, strerror(code));
}

static ssize_t read_printed(void *context, void *bytes, size_t size, struct error *err)
{
    const struct perf *perf = context;
    ssize_t got;

    do
        got = read(perf->printed, bytes, size);
    while (got < 0 && errno == EINTR);
    return got < 0 ? error_system(err, "cannot read from perf") : got;
}

/* After a reading that returned rc. What perf printed before it failed is kept. */
static int finish(struct perf *perf, struct input *printed, int rc, struct error *err)
{
    char said[400];
    int status = 0;

    if (rc < 0)
        kill(perf->pid, SIGKILL);
    while (waitpid(perf->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    if (rc < 0 || (status == 0 && printed->offset > 0))
        return rc;
    ssize_t size = file_reread(fileno(perf->messages), said, sizeof(said));

    while (size > 0 && said[size - 1] == '\n')
        size--;
    said[MAX(size, 0)] = '\0';
    for (char *at = said; (at = strchr(at, '\n'));)
        *at = ' ';
    if (printed->offset == 0)
        return error_set(err, -EINVAL, "`perf script` found no samples in it%s%s",
                         *said ? ": " : "", said);
    input_mark_cut(printed);
    job_warn(printed->job, "`perf script` failed on %s%s%s", printed->name, *said ? ": " : ".",
             said);
    return 0;
}

static int read_data(struct input *in, struct run_writer *out, struct error *err)
{
    struct perf perf = {.data = -1, .printed = -1};
    char *program = file_find_program("perf");

    if (!program)
        return error_set(err, -EINVAL,
                         "this is perf's own file, and perf is not installed to read it; install "
                         "it, or pass the output of `perf script` from where it was recorded");
    perf.data = open_original(in);
    int rc = perf.data < 0 ? open_copy(in, &perf.data, err) : 0;

    if (rc == 0 && (rc = start(&perf, program, err)) == 0) {
        struct input printed = input_through(in, (struct byte_source){read_printed, &perf});
        int64_t stored_bytes = in->job->stored_bytes;

        /* The text is no decompressed data, so the limit on their ratio is not for it. */
        in->job->stored_bytes = 0;
        rc = finish(&perf, &printed, profile_import(perf_script_read, &printed, out, err), err);
        in->job->stored_bytes = stored_bytes;
        input_release(&printed);
    }
    if (perf.messages)
        fclose(perf.messages);
    file_close(&perf.data);
    file_close(&perf.printed);
    free(program);
    return rc;
}

/* In a folder it is often beside its own text, or an older copy of itself. */
const struct importer perf_data_importer = {"perf-script", recognizes, read_data,
                                            IMPORTER_BINARY | IMPORTER_GUESSES};
