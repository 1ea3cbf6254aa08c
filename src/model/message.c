#include "model/message.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/parse.h"

static const char *const kind_names[MESSAGE_KIND_COUNT] = {
    "mark", "phase", "end", "counter", "metric", "fact", "lost",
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
    char value[48] = "nan";

    if (isfinite(message->value))
        format_value(message->value, value, sizeof(value));
    int length =
        snprintf(out, capacity, "%s %" PRId64 " %s %.*s", kind_names[message->kind],
                 message->time_ns, value, MESSAGE_NAME_BYTES, message->name ? message->name : "");
    return length >= 0 && (size_t)length < capacity ? (size_t)length + 1 : 0;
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
    return true;
}

int message_send(const char *socket_path, const char *datagram, size_t size, int timeout_ms)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct timeval timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000};

    if (strlen(socket_path) >= sizeof(address.sun_path))
        return -ENAMETOOLONG;
    memcpy(address.sun_path, socket_path, strlen(socket_path));
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    if (fd < 0)
        return -errno;
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
    int rc = sendto(fd, datagram, size, timeout_ms > 0 ? 0 : MSG_DONTWAIT,
                    (const struct sockaddr *)&address, sizeof(address)) < 0
                 ? -errno
                 : 0;
    close(fd);
    return rc;
}
