#include "cli/terminal/viewer.h"

#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

/* An opener that fails does so at once. One that lasts longer is the viewer itself. */
#define OPENER_WAIT_NS NS_PER_S
#define OPENER_POLL_NS (10 * NS_PER_MS)

extern char **environ; /* NOLINT(readability-redundant-declaration): only glibc declares it */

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

int viewer_open(const char *path, struct error *err)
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
