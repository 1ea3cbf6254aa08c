/*
 * What a recorded program tells its recorder, through the Unix datagram socket that is named in
 * RUNCHART_SOCKET. A datagram holds one or more messages, each the text "KIND TIME VALUE NAME" and
 * a NUL: TIME is CLOCK_MONOTONIC in nanoseconds, VALUE a decimal number or "nan", NAME the rest.
 * For "open" and "close", "PID SEQUENCE OUTER LENGTH THREAD " comes before NAME, where LENGTH is
 * that of THREAD. A recorder ignores kinds that it does not know.
 *
 * The socket's folder is private, and the job may remove it or hide it behind a mount. So on Linux,
 * where the socket's own name begins with MESSAGE_KEY_PREFIX, there is a second way: the abstract
 * socket that has the folder's name takes datagrams that begin with the socket's name and a NUL.
 */
#ifndef RUNCHART_MODEL_MESSAGE_H
#define RUNCHART_MODEL_MESSAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

#define MESSAGE_SOCKET_VARIABLE "RUNCHART_SOCKET"
#define MESSAGE_KEY_PREFIX "marks-"

enum {
    MESSAGE_DATAGRAM_BYTES = 32768,
    MESSAGE_NAME_BYTES = 1024,
    MESSAGE_THREAD_BYTES = 64,
    MESSAGE_BYTES = MESSAGE_NAME_BYTES + 256, /* the most that one takes */
    MESSAGE_KEY_BYTES = 24
};

enum message_kind {
    MESSAGE_MARK,      /* "mark" */
    MESSAGE_PHASE,     /* "phase" */
    MESSAGE_PHASE_END, /* "end" */
    MESSAGE_COUNTER,   /* "counter": a reading of the program's own gauge NAME */
    MESSAGE_METRIC,    /* "metric": a reading of the table's metric NAME, for the whole tree */
    MESSAGE_FACT,      /* "fact": NAME is KEY=TEXT, about the run */
    MESSAGE_LOST,      /* "lost": the sender had to drop VALUE messages */
    MESSAGE_OPEN,      /* "open": begins a phase of one thread's */
    MESSAGE_CLOSE,     /* "close" */
    MESSAGE_KIND_COUNT,
};

struct message {
    enum message_kind kind;
    int64_t time_ns;
    double value;
    const char *name;

    /* A phase ends the one before it in its sequence. The main thread's first sequence is 0. */
    int64_t pid, sequence;
    int64_t outer_sequence; /* whose present phase encloses it, or -1 */
    char thread[MESSAGE_THREAD_BYTES + 1];
};

/*
 * Writes the message and its NUL, with the name cut to MESSAGE_NAME_BYTES. Returns their size, or 0
 * if they do not fit. Allocates nothing, and ignores the caller's locale.
 */
size_t message_format(const struct message *message, char *out, size_t capacity);

/* Reads one NUL-terminated message. The name points into the text. */
bool message_parse(const char *text, struct message *message);

/* Sends a datagram, waiting at most timeout_ms for room. Zero or a negative errno. */
int message_send(const char *socket_path, const char *datagram, size_t size, int timeout_ms);

/* What an error of message_send means, as the end of a sentence. */
const char *message_explain(int rc);

/* The address of the second way to a socket. Returns its size, or 0 if it has none. */
socklen_t message_abstract_address(const char *socket_path, struct sockaddr_un *address);

#endif
