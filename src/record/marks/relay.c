/* For --phase-pattern: leads the command's output past the relay, and keeps that running. */
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "model/message.h"
#include "record/marks/relay_process.h"
#include "record/os/helper.h"
#include "record/session/session.h"

#define AMPLE_ROOM_BYTES (1024 * MIB)

enum {
    MOST_STARTS = 10
};

struct relay {
    struct session *session;
    struct relay_plan plan;
    /* Kept open for a relay that has to be started again. -1 for a stream that it does not read. */
    int inputs[2], outputs[2];
    bool is_terminal[2];
    int control;
    struct helper helper;
    int start_count;
    bool flushed;
};

/* Like the real terminal, but leaving it to that to turn newlines into what it needs. */
static int open_terminal_like(int real, int ends[2])
{
    struct termios modes;
    struct winsize size;

    ends[0] = posix_openpt(O_RDWR | O_NOCTTY);
    if (ends[0] < 0 || fcntl(ends[0], F_SETFD, FD_CLOEXEC) < 0 || grantpt(ends[0]) < 0 ||
        unlockpt(ends[0]) < 0)
        return -1;
    ends[1] = open(ptsname(ends[0]), O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (ends[1] < 0 || tcgetattr(real, &modes) < 0)
        return -1;
    modes.c_oflag &= ~(tcflag_t)OPOST;
    if (ioctl(real, TIOCGWINSZ, &size) == 0)
        ioctl(ends[1], TIOCSWINSZ, &size);
    return tcsetattr(ends[1], TCSANOW, &modes);
}

static bool outputs_are_one(void)
{
    struct stat out, err;

    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
           out.st_dev == err.st_dev && out.st_ino == err.st_ino;
}

/* The command gets such an output as it is, and so the very errors that it would get alone. */
static bool takes_nothing(int fd, const struct stat *file)
{
    struct pollfd state = {.fd = fd};

    /* One that is closed on exec stands in for a stream that was closed. */
    return fcntl(fd, F_GETFD) != 0 || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY ||
           (poll(&state, 1, 0) > 0 && (state.revents & (POLLERR | POLLHUP))) ||
           (S_ISCHR(file->st_mode) && write(fd, "", 0) < 0);
}

/*
 * So it does a file that may run out of room, which the relay then only reads. That is not done for
 * every file, since other jobs may write to the same one. Returns the reading end, or -1.
 */
static int open_to_follow(int fd, const struct stat *file)
{
    struct statvfs disk;
    struct rlimit limit;
    char name[32];

    if (!S_ISREG(file->st_mode) || getrlimit(RLIMIT_FSIZE, &limit) < 0 || fstatvfs(fd, &disk) < 0 ||
        (limit.rlim_cur == RLIM_INFINITY &&
         (disk.f_blocks == 0 || (uint64_t)disk.f_bavail * disk.f_frsize >= AMPLE_ROOM_BYTES)))
        return -1;
    snprintf(name, sizeof(name), "/proc/self/fd/%d", fd);
    int input = open(name, O_RDONLY | O_CLOEXEC);
    lseek(input, fcntl(fd, F_GETFL) & O_APPEND ? file->st_size : lseek(fd, 0, SEEK_CUR), SEEK_SET);
    return input;
}

static int open_stream(struct relay *relay, int stream)
{
    int real = STDOUT_FILENO + stream, ends[2] = {-1, -1};
    int *given = relay->session->output_fds;
    struct stat file;

    if (fstat(real, &file) < 0 || takes_nothing(real, &file))
        return 0;
    /* Through two channels, the order of the two streams' lines would be lost. */
    if (stream == 1 && relay->inputs[0] >= 0 && outputs_are_one())
        return given[0] < 0 ? 0 : (given[1] = fcntl(given[0], F_DUPFD_CLOEXEC, 3));
    if ((relay->inputs[stream] = open_to_follow(real, &file)) >= 0) {
        relay->plan.inputs[stream] = RELAY_FOLLOW;
        return 0;
    }
    relay->is_terminal[stream] = isatty(real);
    int rc = relay->is_terminal[stream] ? open_terminal_like(real, ends) : helper_pipe(ends);
    relay->plan.inputs[stream] = RELAY_COPY;
    relay->inputs[stream] = ends[0];
    given[stream] = ends[1];
    return rc < 0 ? -1 : (relay->outputs[stream] = fcntl(real, F_DUPFD_CLOEXEC, 3));
}

static void close_stream(struct relay *relay, int stream)
{
    relay->plan.inputs[stream] = RELAY_NOTHING;
    file_close(&relay->inputs[stream]);
    file_close(&relay->outputs[stream]);
}

static void forget_process(struct relay *relay)
{
    loop_unwatch(&relay->session->loop, relay->control);
    file_close(&relay->control);
    helper_wait(&relay->helper, 0);
    helper_release(&relay->helper);
}

static void on_report(void *context);

static int start_process(struct relay *relay, struct error *err)
{
    int control[2];

    if (socketpair(AF_UNIX, SOCK_STREAM, 0, control) < 0)
        return error_system(err, "cannot relay the command's output");
    relay->control = control[0];
    fcntl(relay->control, F_SETFD, FD_CLOEXEC);
    struct helper_spec spec = {.main = relay_process_main,
                               .context = &relay->plan,
                               .name = "output-relay",
                               .fds = {control[1], relay->outputs[0], relay->outputs[1],
                                       relay->inputs[0], relay->inputs[1]},
                               .fd_count = 5,
                               .shares_group = true,
                               .outlives = true};
    int rc = helper_start(&relay->helper, &spec, err);
    close(control[1]);
    relay->start_count++;
    if (rc == 0 && loop_watch(&relay->session->loop, relay->control, on_report, relay) < 0)
        return error_no_memory(err);
    return rc;
}

/* The command's next write would otherwise kill it. */
static void replace_process(struct relay *relay)
{
    helper_stop(&relay->helper, 0, NS_PER_S);
    forget_process(relay);
    if (relay->start_count < MOST_STARTS && start_process(relay, NULL) == 0) {
        session_warn(relay->session, "The relay for --phase-pattern was killed, and was started "
                                     "again. Output that it was passing on just then is lost.");
        if (known(relay->session->end_ns))
            file_write_all(relay->control, "", 1);
        return;
    }
    session_warn(relay->session, "The relay for --phase-pattern was killed, so the command's "
                                 "output ends here.");
    relay->session->lost_output = relay->flushed = true;
    close_stream(relay, 0);
    close_stream(relay, 1);
}

static void on_report(void *context)
{
    struct relay *relay = context;
    struct relay_report report;

    if (read(relay->control, &report, sizeof(report)) != sizeof(report)) {
        replace_process(relay);
        return;
    }
    relay->flushed |= report.kind == RELAY_FLUSHED;
    if (report.kind != RELAY_STREAM_ENDED)
        return;
    close_stream(relay, report.stream);
    /* Alone too, what a reader or a terminal has not taken when it leaves is lost unnoticed. */
    if (report.error == 0 || report.error == EPIPE || relay->is_terminal[report.stream])
        return;
    session_warn(relay->session, "The command's standard %s could not be written: %s.",
                 report.stream == 0 ? "output" : "error", strerror(report.error));
    relay->session->lost_output = true;
}

static int relay_open(struct session *session, void **state, struct error *err)
{
    if (!session->options->phase_pattern)
        return 0;
    struct relay *relay = malloc(sizeof(*relay));
    if (!relay)
        return error_no_memory(err);
    *relay = (struct relay){session, .inputs = {-1, -1}, .outputs = {-1, -1}, .control = -1};
    int rc = phase_pattern_compile(&relay->plan.pattern, session->options->phase_pattern, err);
    if (rc < 0) {
        free(relay);
        return rc;
    }
    *state = relay;
    relay->plan.socket_path = variables_get(&session->environment, MESSAGE_SOCKET_VARIABLE);
    if (open_stream(relay, 0) < 0 || open_stream(relay, 1) < 0)
        return error_system(err, "cannot relay the command's output");
    return start_process(relay, err);
}

static int relay_attach(void *state, struct error *err UNUSED)
{
    struct session *session = ((struct relay *)state)->session;

    file_close(&session->output_fds[0]);
    file_close(&session->output_fds[1]);
    return 0;
}

static void relay_stop(void *state)
{
    struct relay *relay = state;

    file_write_all(relay->control, "", 1);
    /* A slow reader holds this up, as it would have held up the command. */
    while (!relay->flushed && !relay->session->interrupted)
        loop_wait(&relay->session->loop, INT64_MAX);
}

static void relay_close(void *state)
{
    struct relay *relay = state;

    relay_attach(relay, NULL);
    close_stream(relay, 0);
    close_stream(relay, 1);
    forget_process(relay);
    phase_pattern_free(&relay->plan.pattern);
    free(relay);
}

const struct source relay_source = {
    .name = "phase pattern",
    .open = relay_open,
    .attach = relay_attach,
    .stop = relay_stop,
    .close = relay_close,
};
