#include "record/marks/relay_process.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "model/message.h"

#define FOLLOW_INTERVAL_NS (10 * NS_PER_MS)

enum {
    CHUNK_BYTES = 65536,
    SEND_TIMEOUT_MS = 200,
    MOST_FLUSH_BYTES = 2 << 20
};

struct copier {
    const struct relay_plan *plan;
    enum relay_input inputs[2]; /* RELAY_NOTHING once one has ended */
    bool has_recorder;
    struct line_scanner scanners[2];
    char datagram[MESSAGE_DATAGRAM_BYTES];
    size_t datagram_size;
    int64_t unsent_count, lost_count;
};

static void append_message(struct copier *copier, struct message message)
{
    copier->datagram_size += message_format(&message, copier->datagram + copier->datagram_size,
                                            sizeof(copier->datagram) - copier->datagram_size);
}

/* What does not get through is counted, and the count goes with the next that does. */
static void send_phases(struct copier *copier)
{
    const char *path = copier->plan->socket_path;

    if (copier->lost_count > 0)
        append_message(copier,
                       (struct message){MESSAGE_LOST, clock_now_ns(), (double)copier->lost_count});
    if (copier->datagram_size == 0)
        return;
    bool sent = path && message_send(path, copier->datagram, copier->datagram_size,
                                     copier->lost_count > 0 ? 0 : SEND_TIMEOUT_MS) == 0;
    copier->lost_count = sent ? 0 : copier->lost_count + copier->unsent_count;
    copier->datagram_size = 0;
    copier->unsent_count = 0;
}

static void add_phase(void *context, const char *name, int64_t time_ns)
{
    struct copier *copier = context;

    if (sizeof(copier->datagram) - copier->datagram_size < 2 * MESSAGE_BYTES)
        send_phases(copier);
    append_message(copier, (struct message){MESSAGE_PHASE, time_ns, NAN, name});
    copier->unsent_count++;
}

static void tell_recorder(struct relay_report report)
{
    file_write_all(RELAY_CONTROL_FD, &report, sizeof(report));
}

/* Closing the input passes a broken pipe on to the command. */
static void end_stream(struct copier *copier, int stream, int error)
{
    line_scanner_read(&copier->scanners[stream], "\n", 1, clock_now_ns());
    send_phases(copier);
    copier->inputs[stream] = RELAY_NOTHING;
    close(RELAY_FIRST_INPUT_FD + stream);
    close(STDOUT_FILENO + stream);
    tell_recorder((struct relay_report){RELAY_STREAM_ENDED, stream, error});
}

/* Returns an errno, or 0. Another process that shares the output may have made it non-blocking. */
static int pass_through(int fd, const char *bytes, size_t size)
{
    while (size > 0) {
        ssize_t written = write(fd, bytes, size);
        if (written < 0 && errno != EAGAIN && errno != EINTR)
            return errno;
        if (written < 0)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        bytes += MAX(written, 0);
        size -= (size_t)MAX(written, 0);
    }
    return 0;
}

/* Returns how much it read. */
static size_t take_chunk(struct copier *copier, int stream)
{
    static char chunk[CHUNK_BYTES];
    enum relay_input input = copier->inputs[stream];

    if (input == RELAY_NOTHING)
        return 0;
    ssize_t size = read(RELAY_FIRST_INPUT_FD + stream, chunk, sizeof(chunk));
    int64_t now_ns = clock_now_ns();
    if (size < 0 ? errno == EAGAIN || errno == EINTR : size == 0 && input == RELAY_FOLLOW)
        return 0;
    size = MAX(size, 0);
    int error = input == RELAY_COPY ? pass_through(STDOUT_FILENO + stream, chunk, (size_t)size) : 0;
    line_scanner_read(&copier->scanners[stream], chunk, (size_t)size, now_ns);
    if (size == 0 || error != 0)
        end_stream(copier, stream, error);
    return (size_t)size;
}

/* What the command wrote before it ended must be out before the summary, and the shell's prompt. */
static void answer_recorder(struct copier *copier)
{
    char byte;

    copier->has_recorder = read(RELAY_CONTROL_FD, &byte, 1) == 1;
    for (int stream = 0; stream < 2; stream++) {
        for (size_t total = 0, size = 1; size > 0 && total < MOST_FLUSH_BYTES; total += size)
            size = take_chunk(copier, stream);
        line_scanner_read(&copier->scanners[stream], "\n", 1, clock_now_ns());
        if (!copier->has_recorder && copier->inputs[stream] == RELAY_FOLLOW)
            end_stream(copier, stream, 0);
    }
    send_phases(copier);
    tell_recorder((struct relay_report){RELAY_FLUSHED});
}

static void copy_window_size(int number UNUSED)
{
    int saved = errno;
    struct winsize size;

    for (int stream = 0; stream < 2; stream++)
        if (ioctl(STDOUT_FILENO + stream, TIOCGWINSZ, &size) == 0)
            ioctl(RELAY_FIRST_INPUT_FD + stream, TIOCSWINSZ, &size);
    errno = saved;
}

static void follow_window_size(void)
{
    sigset_t resize;

    sigaction(SIGWINCH, &(struct sigaction){.sa_handler = copy_window_size}, NULL);
    sigemptyset(&resize);
    sigaddset(&resize, SIGWINCH);
    sigprocmask(SIG_UNBLOCK, &resize, NULL);
}

static void serve(struct copier *copier)
{
    /* Each stream's input and output, then the recorder. */
    struct pollfd fds[5] = {[4] = {copier->has_recorder ? RELAY_CONTROL_FD : -1, POLLIN}};
    int64_t now_ns = clock_now_ns(), due_ns = INT64_MAX;

    for (int stream = 0; stream < 2; stream++) {
        bool copies = copier->inputs[stream] == RELAY_COPY;
        int64_t line_due_ns = line_scanner_serve(&copier->scanners[stream], now_ns);

        fds[stream] = (struct pollfd){copies ? RELAY_FIRST_INPUT_FD + stream : -1, POLLIN};
        fds[2 + stream] = (struct pollfd){copies ? STDOUT_FILENO + stream : -1, 0};
        due_ns = MIN(due_ns, line_due_ns);
        if (copier->inputs[stream] == RELAY_FOLLOW)
            due_ns = MIN(due_ns, take_chunk(copier, stream) ? now_ns : now_ns + FOLLOW_INTERVAL_NS);
    }
    send_phases(copier);
    int timeout_ms =
        due_ns == INT64_MAX ? -1 : (int)((due_ns - now_ns + NS_PER_MS - 1) / NS_PER_MS);
    if (poll(fds, COUNT_OF(fds), timeout_ms) <= 0)
        return;
    for (int stream = 0; stream < 2; stream++) {
        /* The reader has gone, so the command's very next write must fail, as it would alone. */
        if (fds[2 + stream].revents & (POLLERR | POLLHUP))
            end_stream(copier, stream, 0);
        else if (fds[stream].revents)
            take_chunk(copier, stream);
    }
    if (fds[4].revents)
        answer_recorder(copier);
}

int relay_process_main(void *plan)
{
    static struct copier copier;

    copier.plan = plan;
    copier.has_recorder = true;
    for (int stream = 0; stream < 2; stream++) {
        copier.inputs[stream] = copier.plan->inputs[stream];
        copier.scanners[stream] = (struct line_scanner){&copier.plan->pattern, add_phase, &copier};
        fcntl(RELAY_FIRST_INPUT_FD + stream, F_SETFL, O_NONBLOCK);
    }
    follow_window_size();
    while (copier.has_recorder || copier.inputs[0] != RELAY_NOTHING ||
           copier.inputs[1] != RELAY_NOTHING)
        serve(&copier);
    return 0;
}
