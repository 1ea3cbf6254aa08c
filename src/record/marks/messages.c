/* Takes marks, phases and counters from the recorded programs (model/message.h). */
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

#include "model/message.h"
#include "record/session/session.h"

enum {
    MOST_COUNTERS = 10000,
    DATAGRAMS_AT_ONCE = 64,
    DATAGRAMS_AT_THE_END = 100000
};

struct inbox {
    struct session *session;
    int fd;
    struct sockaddr_un address;
    char folder[sizeof(((struct sockaddr_un *)0)->sun_path)]; /* if it is the recorder's own */
    bool bound;
    struct map counters; /* series, by metric, or by a hash of the name */
    struct buffer masked;
    char datagram[MESSAGE_DATAGRAM_BYTES + 1];
};

static void take_reading(struct inbox *inbox, const struct message *message, int64_t time_ns)
{
    struct series series = {.track = inbox->session->tree_track, .name = message->name};
    struct run_writer *out = inbox->session->out;

    if (message->kind == MESSAGE_METRIC && !metric_find(message->name, &series.metric))
        return;
    uint64_t key = series.metric != METRIC_CUSTOM
                       ? series.metric
                       : hash_bytes(message->name, strlen(message->name));
    if (!map_find(&inbox->counters, key)) {
        if (inbox->counters.count == MOST_COUNTERS)
            return;
        map_put(&inbox->counters, key, writer_add_series(out, &series));
        if (inbox->counters.count == MOST_COUNTERS)
            writer_warn(out, "Only the first %d counters were kept.", MOST_COUNTERS);
    }
    writer_sample(out, (uint32_t)map_get(&inbox->counters, key, NO_ID), time_ns, message->value);
}

static void take_fact(struct run_writer *out, char *text)
{
    char *value = strchr(text, '=');

    if (value) {
        *value = '\0';
        writer_fact(out, NO_ID, text, "%s", value + 1);
    }
}

static void take(struct inbox *inbox, const struct message *message)
{
    static const enum mark_kind marks[] = {[MESSAGE_MARK] = MARK_INSTANT,
                                           [MESSAGE_PHASE] = MARK_PHASE,
                                           [MESSAGE_PHASE_END] = MARK_PHASE_END};
    struct session *session = inbox->session;
    int64_t now_ns = known_or(session->end_ns, clock_now_ns());
    /* A sender in another time namespace has another clock. */
    bool plausible = message->time_ns >= session->start_ns - NS_PER_S && message->time_ns <= now_ns;
    int64_t time_ns = plausible ? MAX(message->time_ns, session->start_ns) : now_ns;

    if (message->kind <= MESSAGE_PHASE_END)
        writer_mark(session->out, &(struct mark){marks[message->kind], time_ns, session->tree_track,
                                                 message->name});
    else if (message->kind == MESSAGE_FACT)
        take_fact(session->out, (char *)message->name);
    else if (message->kind == MESSAGE_LOST)
        writer_gap(session->out,
                   &(struct gap){session->tree_track, time_ns, time_ns,
                                 known_from_double(message->value),
                                 "marks and counters came faster than they were read"});
    else
        take_reading(inbox, message, time_ns);
}

static void receive(struct inbox *inbox, int most)
{
    for (int i = 0; i < most; i++) {
        ssize_t size = recv(inbox->fd, inbox->datagram, MESSAGE_DATAGRAM_BYTES, MSG_DONTWAIT);
        if (size < 0)
            return;
        inbox->datagram[size] = '\0';
        for (const char *at = inbox->datagram, *next; at < inbox->datagram + size; at = next) {
            struct message message;
            next = at + strlen(at) + 1;
            if (!message_parse(at, &message))
                continue;
            message.name = session_mask(inbox->session, message.name, &inbox->masked);
            take(inbox, &message);
        }
    }
}

static void on_readable(void *context)
{
    receive(context, DATAGRAMS_AT_ONCE);
}

static int choose_path(struct inbox *inbox)
{
    const char *places[] = {getenv("XDG_RUNTIME_DIR"), getenv("TMPDIR"), "/tmp", "/dev/shm"};
    const char *given = inbox->session->options->socket_path;
    char *path = inbox->address.sun_path;
    int room = sizeof(inbox->address.sun_path);

    errno = ENAMETOOLONG;
    if (given)
        return snprintf(path, (size_t)room, "%s", given) < room ? 0 : -1;
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (places[i] && places[i][0] == '/' &&
            snprintf(inbox->folder, (size_t)room, "%s/runchart-XXXXXX", places[i]) < room - 8 &&
            mkdtemp(inbox->folder))
            return snprintf(path, (size_t)room, "%s/marks", inbox->folder) < 0 ? -1 : 0;
    inbox->folder[0] = '\0';
    return -1;
}

static int inbox_open(struct session *session, void **state, struct error *err)
{
    struct inbox *inbox = calloc(1, sizeof(*inbox));

    if (!inbox)
        return error_no_memory(err);
    *state = inbox;
    inbox->session = session;
    inbox->fd = -1;
    inbox->address.sun_family = AF_UNIX;
    if (session->options->target != RECORD_COMMAND && !session->options->socket_path)
        return 0;

    inbox->fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    inbox->bound = inbox->fd >= 0 && fcntl(inbox->fd, F_SETFD, FD_CLOEXEC) == 0 &&
                   choose_path(inbox) == 0 &&
                   bind(inbox->fd, (struct sockaddr *)&inbox->address, sizeof(inbox->address)) == 0;
    if (!inbox->bound && session->options->socket_path)
        return error_system(err, "cannot listen on %s", session->options->socket_path);
    if (!inbox->bound) {
        writer_warn(session->out, "Marks and phases could not be taken: %s.", strerror(errno));
        return 0;
    }
    if (loop_watch(&session->loop, inbox->fd, on_readable, inbox) < 0 ||
        variables_set(&session->environment, MESSAGE_SOCKET_VARIABLE, inbox->address.sun_path) < 0)
        return error_no_memory(err);
    return 0;
}

static void inbox_stop(void *state)
{
    struct inbox *inbox = state;

    if (inbox->bound)
        receive(inbox, DATAGRAMS_AT_THE_END);
}

static void inbox_close(void *state)
{
    struct inbox *inbox = state;

    if (inbox->bound) {
        loop_unwatch(&inbox->session->loop, inbox->fd);
        unlink(inbox->address.sun_path);
    }
    if (inbox->folder[0])
        rmdir(inbox->folder);
    file_close(&inbox->fd);
    buffer_free(&inbox->masked);
    map_free(&inbox->counters);
    free(inbox);
}

const struct source messages_source = {
    .name = "marks",
    .open = inbox_open,
    .stop = inbox_stop,
    .close = inbox_close,
};
