/*
 * For --phase-pattern: a process that copies the command's output to where it was going, and
 * reports matching lines. It needs nothing from the recorder, and outlives it if need be.
 */
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"
#include "model/message.h"
#include "record/marks/phase_pattern.h"
#include "record/os/helper.h"
#include "record/session/session.h"

/* The relay's descriptors. 1 and 2 are the real outputs. */
enum {
    CONTROL_FD = 0,
    FIRST_INPUT_FD = 3
};
enum {
    CHUNK_BYTES = 65536,
    SEND_TIMEOUT_MS = 200,
    MOST_FLUSH_BYTES = 2 << 20
};

struct relay {
    struct session *session;
    regex_t pattern;
    const char *socket_path;
    int inputs[2]; /* the second is -1 where both streams go to one place, and share the first */
    int control;
    struct helper helper;
    bool flushed;
};

struct copier {
    const struct relay *relay;
    struct pollfd fds[3]; /* the two inputs, then the control socket */
    struct line_scanner scanners[2];
    int64_t read_ns;
    char datagram[MESSAGE_DATAGRAM_BYTES];
    size_t datagram_size;
};

static void send_phases(struct copier *copier)
{
    if (copier->datagram_size > 0 && copier->relay->socket_path)
        message_send(copier->relay->socket_path, copier->datagram, copier->datagram_size,
                     SEND_TIMEOUT_MS);
    copier->datagram_size = 0;
}

static void add_phase(void *context, const char *name)
{
    struct copier *copier = context;
    struct message message = {MESSAGE_PHASE, copier->read_ns, NAN, name};

    if (sizeof(copier->datagram) - copier->datagram_size < 2 * MESSAGE_NAME_BYTES)
        send_phases(copier);
    copier->datagram_size += message_format(&message, copier->datagram + copier->datagram_size,
                                            sizeof(copier->datagram) - copier->datagram_size);
}

/* The output may have been made non-blocking by another process that shares it. */
static bool pass_through(int fd, const char *bytes, size_t size)
{
    while (size > 0) {
        ssize_t written = write(fd, bytes, size);
        if (written < 0 && errno != EAGAIN && errno != EINTR)
            return false;
        if (written < 0)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        bytes += MAX(written, 0);
        size -= (size_t)MAX(written, 0);
    }
    return true;
}

/* Returns how much it copied. Closing the input passes a broken pipe on to the command. */
static size_t copy_chunk(struct copier *copier, int stream)
{
    static char chunk[CHUNK_BYTES];
    int *input = &copier->fds[stream].fd;
    ssize_t size = *input >= 0 ? read(*input, chunk, sizeof(chunk)) : 0;

    copier->read_ns = clock_now_ns();
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return 0;
    bool open = size > 0 && pass_through(STDOUT_FILENO + stream, chunk, (size_t)size);
    phase_pattern_scan(&copier->relay->pattern, &copier->scanners[stream], open ? chunk : "\n",
                       open ? (size_t)size : 1, add_phase, copier);
    send_phases(copier);
    if (!open && *input >= 0) {
        file_close(input);
        close(STDOUT_FILENO + stream);
    }
    return open ? (size_t)size : 0;
}

/* What the command wrote before it ended must be out before the summary, and the shell's prompt. */
static void answer_recorder(struct copier *copier)
{
    char byte;

    if (read(CONTROL_FD, &byte, 1) != 1) {
        copier->fds[2].fd = -1;
        return;
    }
    for (int stream = 0; stream < 2; stream++)
        for (size_t total = 0, size = 1; size > 0 && total < MOST_FLUSH_BYTES; total += size)
            size = copy_chunk(copier, stream);
    file_write_all(CONTROL_FD, &byte, 1);
}

static void copy_window_size(int number UNUSED)
{
    int saved = errno;
    struct winsize size;

    for (int stream = 0; stream < 2; stream++)
        if (ioctl(STDOUT_FILENO + stream, TIOCGWINSZ, &size) == 0)
            ioctl(FIRST_INPUT_FD + stream, TIOCSWINSZ, &size);
    errno = saved;
}

static int relay_main(void *context)
{
    static struct copier copier;
    sigset_t resize;

    copier.relay = context;
    for (int i = 0; i < 3; i++) {
        int fd = i == 2 ? CONTROL_FD : copier.relay->inputs[i] >= 0 ? FIRST_INPUT_FD + i : -1;
        copier.fds[i] = (struct pollfd){.fd = fd, .events = POLLIN};
        if (i < 2)
            fcntl(fd, F_SETFL, O_NONBLOCK);
        if (fd < 0)
            close(STDOUT_FILENO + i);
    }
    sigaction(SIGWINCH, &(struct sigaction){.sa_handler = copy_window_size}, NULL);
    sigemptyset(&resize);
    sigaddset(&resize, SIGWINCH);
    sigprocmask(SIG_UNBLOCK, &resize, NULL);

    while (copier.fds[0].fd >= 0 || copier.fds[1].fd >= 0) {
        if (poll(copier.fds, 3, -1) <= 0)
            continue;
        for (int stream = 0; stream < 2; stream++)
            if (copier.fds[stream].revents)
                copy_chunk(&copier, stream);
        if (copier.fds[2].revents)
            answer_recorder(&copier);
    }
    return 0;
}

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

static int open_channels(struct relay *relay)
{
    int *outputs = relay->session->output_fds;

    for (int stream = 0; stream < 2; stream++) {
        int real = STDOUT_FILENO + stream, ends[2] = {-1, -1};

        /* One that is closed on exec stands in for a stream that was closed, and stays so. */
        if (fcntl(real, F_GETFD) != 0)
            continue;
        /* Through two channels, the order of the two streams' lines would be lost. */
        if (stream == 1 && outputs[0] >= 0 && outputs_are_one()) {
            outputs[1] = fcntl(outputs[0], F_DUPFD_CLOEXEC, 3);
            return outputs[1];
        }
        int rc = isatty(real) ? open_terminal_like(real, ends) : helper_pipe(ends);
        relay->inputs[stream] = ends[0];
        outputs[stream] = ends[1];
        if (rc < 0)
            return -1;
    }
    return 0;
}

static int relay_open(struct session *session, void **state, struct error *err)
{
    int control[2];

    if (!session->options->phase_pattern)
        return 0;
    struct relay *relay = malloc(sizeof(*relay));
    if (!relay)
        return error_no_memory(err);
    *relay = (struct relay){session, .inputs = {-1, -1}, .control = -1};
    int rc = phase_pattern_compile(&relay->pattern, session->options->phase_pattern, err);
    if (rc < 0) {
        free(relay);
        return rc;
    }
    *state = relay;
    relay->socket_path = variables_get(&session->environment, MESSAGE_SOCKET_VARIABLE);
    if (open_channels(relay) < 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, control) < 0)
        return error_system(err, "cannot relay the command's output");
    relay->control = control[0];
    fcntl(relay->control, F_SETFD, FD_CLOEXEC);

    struct helper_spec spec = {
        .main = relay_main,
        .context = relay,
        .name = "output-relay",
        .fds = {control[1], STDOUT_FILENO, STDERR_FILENO, relay->inputs[0], relay->inputs[1]},
        .fd_count = 5,
        .shares_group = true,
        .outlives = true};
    rc = helper_start(&relay->helper, &spec, err);
    close(control[1]);
    return rc;
}

static void close_channels(struct relay *relay)
{
    for (int stream = 0; stream < 2; stream++) {
        file_close(&relay->inputs[stream]);
        file_close(&relay->session->output_fds[stream]);
    }
}

static int relay_attach(void *state, struct error *err UNUSED)
{
    close_channels(state);
    return 0;
}

static void on_flushed(void *context)
{
    ((struct relay *)context)->flushed = true;
}

static void relay_stop(void *state)
{
    struct relay *relay = state;
    struct loop *loop = &relay->session->loop;

    if (file_write_all(relay->control, "", 1) < 0 ||
        loop_watch(loop, relay->control, on_flushed, relay) < 0)
        return;
    /* A slow reader holds this up, as it would have held up the command. */
    while (!relay->flushed && !relay->session->interrupted)
        loop_wait(loop, INT64_MAX);
    loop_unwatch(loop, relay->control);
}

static void relay_close(void *state)
{
    struct relay *relay = state;

    close_channels(relay);
    file_close(&relay->control);
    helper_wait(&relay->helper, 0);
    helper_release(&relay->helper);
    regfree(&relay->pattern);
    free(relay);
}

const struct source relay_source = {
    .name = "phase pattern",
    .open = relay_open,
    .attach = relay_attach,
    .stop = relay_stop,
    .close = relay_close,
};
