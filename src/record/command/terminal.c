#include "record/command/terminal.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

/* Only the leader of a job has it to lend, and not if the rest of a pipeline may need it. */
static bool may_lend(void)
{
    struct stat file;

    for (int fd = 0; fd < 3; fd++)
        if (fstat(fd, &file) == 0 && S_ISFIFO(file.st_mode))
            return false;
    return getpgrp() == getpid();
}

struct terminal terminal_open(void)
{
    int fd = open("/dev/tty", O_RDWR | O_NOCTTY | O_CLOEXEC);

    return (struct terminal){.fd = fd, .may_lend = fd >= 0 && may_lend()};
}

bool terminal_lend(struct terminal *terminal, pid_t command)
{
    if (!terminal->may_lend || getpgid(command) != command ||
        tcgetpgrp(terminal->fd) != getpgrp() || tcsetpgrp(terminal->fd, command) < 0)
        return false;
    terminal->borrower = command;
    return true;
}

bool terminal_is_held(const struct terminal *terminal, pid_t command)
{
    pid_t holder = terminal->fd >= 0 ? tcgetpgrp(terminal->fd) : -1;

    return holder == getpgrp() || holder == command;
}

void terminal_close(struct terminal *terminal)
{
    if (terminal->borrower != 0 && tcgetpgrp(terminal->fd) == terminal->borrower)
        tcsetpgrp(terminal->fd, getpgrp());
    file_close(&terminal->fd);
}
