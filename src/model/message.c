#include "model/message.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/parse.h"

static const char *const kind_names[MESSAGE_KIND_COUNT] = {
    "mark", "phase", "end", "counter", "metric", "fact", "lost", "open", "close",
};

/* The sender is a user's program, whose locale may write a comma for the decimal point. */
static void format_value(double value, char *out, size_t capacity)
{
    char local[48];
    size_t used = 0;

    snprintf(local, sizeof(local), "%.17g", value);
    for (const char *at = local; *at && used + 1 < capacity; at++) {
        if (strchr("0123456789+-e", *at))
            out[used++] = *at;
        else if (used > 0 && out[used - 1] != '.')
            out[used++] = '.';
    }
    out[used] = '\0';
}

size_t message_format(const struct message *message, char *out, size_t capacity)
{
    char value[48] = "nan", place[MESSAGE_THREAD_BYTES + 96] = "";

    if (isfinite(message->value))
        format_value(message->value, value, sizeof(value));
    if (message->kind >= MESSAGE_OPEN)
        snprintf(place, sizeof(place), "%" PRId64 " %" PRId64 " %" PRId64 " %zu %s ", message->pid,
                 message->sequence, message->outer_sequence, strlen(message->thread),
                 message->thread);
    int length = snprintf(out, capacity, "%s %" PRId64 " %s %s%.*s", kind_names[message->kind],
                          message->time_ns, value, place, MESSAGE_NAME_BYTES,
                          message->name ? message->name : "");
    return length >= 0 && (size_t)length < capacity ? (size_t)length + 1 : 0;
}

/* Takes what comes before the name off it. */
static bool parse_place(struct message *message)
{
    const char *at = message->name;
    int64_t length;

    if (!scan_int(&at, &message->pid) || !scan_int(&at, &message->sequence) ||
        !scan_int(&at, &message->outer_sequence) || !scan_int(&at, &length) || *at++ != ' ' ||
        message->pid < 1 || message->pid > INT32_MAX || length < 0 ||
        length > MESSAGE_THREAD_BYTES || strnlen(at, (size_t)length + 1) <= (size_t)length)
        return false;
    snprintf(message->thread, sizeof(message->thread), "%.*s", (int)length, at);
    message->name = at + length + 1;
    return true;
}

bool message_parse(const char *text, struct message *message)
{
    size_t length = strcspn(text, " "), kind = 0;
    char value[48];

    while (kind < MESSAGE_KIND_COUNT &&
           (strlen(kind_names[kind]) != length || strncmp(kind_names[kind], text, length) != 0))
        kind++;
    text += length;
    if (kind == MESSAGE_KIND_COUNT || !scan_int(&text, &message->time_ns) || *text++ != ' ')
        return false;

    length = strcspn(text, " ");
    snprintf(value, sizeof(value), "%.*s", (int)length, text);
    if (!parse_double(value, &message->value))
        message->value = NAN;
    message->kind = (enum message_kind)kind;
    message->name = text + length + (text[length] == ' ');
    return kind < MESSAGE_OPEN || parse_place(message);
}

socklen_t message_abstract_address(const char *socket_path, struct sockaddr_un *address)
{
    const char *slash = strrchr(socket_path, '/');

    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (!slash || strncmp(slash + 1, MESSAGE_KEY_PREFIX, strlen(MESSAGE_KEY_PREFIX)) != 0)
        return 0;
    size_t length = (size_t)(slash - socket_path);
    memcpy(address->sun_path + 1, socket_path, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

int message_send(const char *socket_path, const char *datagram, size_t size, int timeout_ms)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct timeval timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000};
    int flags = timeout_ms > 0 ? 0 : MSG_DONTWAIT;

    if (strlen(socket_path) >= sizeof(address.sun_path))
        return -ENAMETOOLONG;
    memcpy(address.sun_path, socket_path, strlen(socket_path));
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    if (fd < 0)
        return -errno;
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
    int rc =
        sendto(fd, datagram, size, flags, (const struct sockaddr *)&address, sizeof(address)) < 0
            ? -errno
            : 0;

    struct msghdr keyed = {.msg_name = &address, .msg_iovlen = 2};
    if ((rc == -EACCES || rc == -ENOENT || rc == -ENOTDIR) &&
        (keyed.msg_namelen = message_abstract_address(socket_path, &address)) > 0) {
        char *key = strrchr(socket_path, '/') + 1;
        struct iovec parts[] = {{key, strlen(key) + 1}, {(char *)datagram, size}};

        keyed.msg_iov = parts;
        rc = sendmsg(fd, &keyed, flags) >= 0 ? 0 : errno == ECONNREFUSED ? rc : -errno;
    }
    close(fd);
    return rc;
}

const char *message_explain(int rc)
{
    if (rc == -EAGAIN)
        return "the recorder is stopped or too busy";
    if (rc == -EACCES)
        return "this user may not reach the recorder";
    if (rc == -ENOENT || rc == -ECONNREFUSED)
        return "the recorder has ended, or cannot be reached from here";
    return strerror(-rc);
}
