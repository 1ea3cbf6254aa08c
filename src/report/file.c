#include "report/file.h"

#include <spawn.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "report/page/page.h"

/* An opener that fails does so at once. One that lasts longer is the viewer itself. */
#define OPENER_WAIT_NS NS_PER_S
#define OPENER_POLL_NS (10 * NS_PER_MS)

extern char **environ; /* NOLINT(readability-redundant-declaration): only glibc declares it */

bool report_format_find(const char *name, struct report_format *format)
{
    *format = (struct report_format){!strcasecmp(name, "html") || !strcasecmp(name, "htm")};
    return format->is_page || picture_format_find(name, &format->picture);
}

int report_format_of(const char *path, struct report_format *format, struct error *err)
{
    const char *dot = strrchr(text_base_name(path), '.');

    if (dot && report_format_find(dot + 1, format))
        return 0;
    return error_set(err, -EINVAL,
                     "cannot tell what to write to %s: end it in .html, .svg, .png or .pdf", path);
}

int report_file_check(const char *path, struct error *err)
{
    struct report_format format;
    struct buffer folder = {0};
    struct stat status;
    int rc = report_format_of(path, &format, err);

    buffer_append(&folder, path, (size_t)(text_base_name(path) - path));
    buffer_putc(&folder, '.');
    if (rc == 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        rc = error_set(err, -EISDIR, "cannot write %s: it is a folder", path);
    if (rc == 0 && access(buffer_text(&folder), W_OK) != 0)
        rc = error_system(err, "cannot write %s", path);
    buffer_free(&folder);
    return rc;
}

int report_file_write(const struct run *run, const char *path, struct error *err)
{
    struct report_format format;
    int rc = report_format_of(path, &format, err);

    if (rc != 0)
        return rc;
    if (format.is_page)
        return page_write(run, NULL, path, err);

    struct picture_options options = {.format = format.picture, .min_duration_ns = UNKNOWN};
    return picture_write(run, &options, path, err);
}

static char *find_opener(void)
{
    const char *browser = getenv("BROWSER");
    char *program = browser && *browser ? file_find_program(browser) : NULL;

#ifdef __APPLE__
    return program ? program : file_find_program("open");
#else
    return program ? program : file_find_program("xdg-open");
#endif
}

static int await_opener(pid_t pid, const char *program, struct error *err)
{
    int status = 0;

    for (int64_t waited_ns = 0; waited_ns < OPENER_WAIT_NS; waited_ns += OPENER_POLL_NS) {
        struct timespec pause = clock_to_timespec(OPENER_POLL_NS);

        if (waitpid(pid, &status, WNOHANG) != 0)
            break;
        nanosleep(&pause, NULL);
    }
    return status == 0 ? 0 : error_set(err, -EIO, "%s failed", program);
}

/* The viewer gets none of runchart's streams, or a pipe would stay open for as long as it does. */
static int start_opener(char *program, char *file, struct error *err)
{
    posix_spawn_file_actions_t actions;
    pid_t pid;
    int code = posix_spawn_file_actions_init(&actions);

    if (code != 0)
        return error_no_memory(err);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO && code == 0; fd++)
        code = posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    if (code == 0)
        code = posix_spawn(&pid, program, &actions, NULL, (char *[]){program, file, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (code != 0)
        return error_set(err, -code, "cannot start %s: %s", program, strerror(code));
    return await_opener(pid, program, err);
}

int report_file_open(const char *path, struct error *err)
{
    char *program = find_opener();
    char *file = realpath(path, NULL); /* so that it cannot pass for an option */
    int rc;

    if (!file)
        rc = error_system(err, "cannot find it");
    else if (!program)
        rc = error_set(err, -ENOENT, "there is no program to open it with; set BROWSER to one");
    else
        rc = start_opener(program, file, err);
    free(program);
    free(file);
    return rc == 0 ? 0 : error_prefix(err, rc, "cannot open %s", path);
}
