/* Takes marks, phases and counters from the recorded programs (model/message.h). */
#include <string.h>

#include "base/clock.h"
#include "record/marks/sequences.h"
#include "record/marks/socket.h"
#include "record/tree/tree.h"

enum {
    MOST_COUNTERS = 10000,
    DATAGRAMS_AT_ONCE = 64,
    DATAGRAMS_AT_THE_END = 100000
};

struct inbox {
    struct session *session;
    struct marks_socket socket;
    struct map counters; /* series, by metric, or by a hash of the name */
    struct sequences sequences;
    int64_t latest_ns; /* of a thread's phase */
    struct buffer masked, masked_thread;
};

static void take_reading(struct inbox *inbox, const struct message *message, int64_t time_ns)
{
    struct run_writer *out = inbox->session->out;
    enum metric metric = METRIC_CUSTOM;

    if (message->kind == MESSAGE_METRIC && !metric_find(message->name, &metric))
        return;
    struct series series = {inbox->session->tree_track, metric, .name = message->name};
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

static void take_phase(struct inbox *inbox, const struct message *message, int64_t time_ns)
{
    struct session *session = inbox->session;
    struct mark mark = {message->kind == MESSAGE_OPEN ? MARK_PHASE : MARK_PHASE_END, time_ns,
                        session->tree_track, message->name};

    if (*message->thread)
        mark.thread = session_mask(session, message->thread, &inbox->masked_thread);
    inbox->latest_ns = MAX(inbox->latest_ns, time_ns);
    sequences_place(&inbox->sequences, message, &mark);
    writer_mark(session->out, &mark);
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
    else if (message->kind >= MESSAGE_OPEN)
        take_phase(inbox, message, time_ns);
    else if (message->kind == MESSAGE_FACT)
        take_fact(session->out, (char *)message->name);
    else if (message->kind == MESSAGE_LOST)
        writer_gap(session->out,
                   &(struct gap){session->tree_track, time_ns, time_ns,
                                 known_from_double(message->value),
                                 "marks and counters came faster than they were read"});
    else
        take_reading(inbox, message, time_ns);
    if (session->on_phase && (message->kind == MESSAGE_PHASE || message->kind == MESSAGE_PHASE_END))
        session->on_phase(session->phase_context, time_ns);
}

static void receive(struct inbox *inbox, int most)
{
    for (int i = 0; i < most; i++) {
        size_t size;
        const char *datagram = marks_socket_receive(&inbox->socket, &size);
        if (!datagram)
            return;
        for (const char *at = datagram, *next; at < datagram + size; at = next) {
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

static int inbox_open(struct session *session, void **state, struct error *err)
{
    const char *given = session->options->socket_path;

    if (session->options->target != RECORD_COMMAND && !given)
        return 0;
    struct inbox *inbox = calloc(1, sizeof(*inbox));
    if (!inbox)
        return error_no_memory(err);
    *state = inbox;
    inbox->session = session;
    inbox->socket = MARKS_SOCKET_CLOSED;
    if (marks_socket_open(&inbox->socket, given) < 0) {
        if (given)
            return error_system(err, "cannot listen on %s", given);
        writer_warn(session->out, "Marks and phases could not be taken: %s.", strerror(errno));
        return 0;
    }
    for (size_t i = 0; i < COUNT_OF(inbox->socket.fds); i++)
        if (inbox->socket.fds[i] >= 0 &&
            loop_watch(&session->loop, inbox->socket.fds[i], on_readable, inbox) < 0)
            return error_no_memory(err);
    return variables_set(&session->environment, MESSAGE_SOCKET_VARIABLE, inbox->socket.path) < 0
               ? error_no_memory(err)
               : 0;
}

static void inbox_process(void *state, enum process_event event, struct process *process)
{
    struct inbox *inbox = state;

    if (event != PROCESS_ENDED || !sequences_has_sender(&inbox->sequences, process->pid))
        return;
    /* What it sent last may still be waiting. The sampler only estimates when it ended. */
    receive(inbox, DATAGRAMS_AT_ONCE);
    sequences_end_process(&inbox->sequences, inbox->session, process->pid,
                          MAX(process->end_ns, inbox->latest_ns));
}

static void inbox_stop(void *state)
{
    receive(state, DATAGRAMS_AT_THE_END);
}

static void inbox_close(void *state)
{
    struct inbox *inbox = state;

    for (size_t i = 0; i < COUNT_OF(inbox->socket.fds); i++)
        loop_unwatch(&inbox->session->loop, inbox->socket.fds[i]);
    marks_socket_close(&inbox->socket);
    sequences_free(&inbox->sequences);
    buffer_free(&inbox->masked);
    buffer_free(&inbox->masked_thread);
    map_free(&inbox->counters);
    free(inbox);
}

const struct source messages_source = {
    .name = "marks",
    .open = inbox_open,
    .process = inbox_process,
    .stop = inbox_stop,
    .close = inbox_close,
};
