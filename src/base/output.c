#include "base/output.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/temporary.h"
#include "base/text.h"

static void forget_temporary(struct output *output)
{
    temporary_forget(output->temporary);
    free(output->temporary);
    output->temporary = NULL;
}

static int open_temporary(struct output *output, mode_t mode)
{
    struct buffer name = {0};
    int folder_length = (int)(text_base_name(output->path) - output->path);

    buffer_printf(&name, "%.*s.runchart-%ld-%llx.tmp", folder_length, output->path, (long)getpid(),
                  (long long)clock_now_ns());
    char *temporary = buffer_take(&name);
    temporary_remember(temporary);
    int fd = temporary ? open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode) : -1;
    output->temporary = temporary;
    if (fd < 0)
        forget_temporary(output);
    return fd;
}

int output_open(struct output *output, const char *path, mode_t mode, struct error *err)
{
    struct stat status;
    bool standard = strcmp(path, "-") == 0, exists = !standard && stat(path, &status) == 0;
    bool replacing = exists && S_ISREG(status.st_mode);
    int fd = -1;

    *output = (struct output){0};
    output->path = replacing ? realpath(path, NULL) : strdup(standard ? "standard output" : path);
    if (!output->path)
        return error_system(err, "cannot write %s", path);

    if (standard)
        fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    else if (!exists)
        fd = open_temporary(output, mode);
    else if (!replacing)
        fd = open(path, O_WRONLY | O_CLOEXEC);
    else if (access(path, W_OK) == 0)
        fd = open_temporary(output, mode & status.st_mode);

    output->stream = fd >= 0 ? fdopen(fd, "w") : NULL;
    if (output->stream)
        return 0;
    int rc = error_system(err, "cannot write %s", path);
    if (fd >= 0)
        close(fd);
    output_discard(output);
    return rc;
}

int output_commit(struct output *output, struct error *err)
{
    bool failed = fflush(output->stream) != 0 || ferror(output->stream);
    int rc = failed ? error_system(err, "cannot write %s", output->path) : 0;

    if (fclose(output->stream) != 0 && rc == 0)
        rc = error_system(err, "cannot write %s", output->path);
    output->stream = NULL;
    if (rc == 0 && output->temporary && rename(output->temporary, output->path) < 0)
        rc = error_system(err, "cannot write %s", output->path);
    if (rc == 0)
        forget_temporary(output);
    output_discard(output);
    return rc;
}

void output_discard(struct output *output)
{
    if (output->stream)
        fclose(output->stream);
    if (output->temporary)
        unlink(output->temporary);
    forget_temporary(output);
    free(output->path);
    *output = (struct output){0};
}
