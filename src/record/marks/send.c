#include "record/marks/send.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "record/marks/socket.h"

enum {
    SEND_TIMEOUT_MS = 1000
};

int marks_send(enum message_kind kind, const char *name, struct error *err)
{
    struct message message = {kind, clock_now_ns(), NAN, name};
    const char *path = getenv(MESSAGE_SOCKET_VARIABLE);
    char datagram[MESSAGE_BYTES];
    struct buffer found = {0};
    int rc = 0;

    if (!path && marks_socket_find(&found))
        path = buffer_text(&found);
    if (path && *path)
        rc = message_send(path, datagram, message_format(&message, datagram, sizeof(datagram)),
                          SEND_TIMEOUT_MS);
    /* A recorder gives its socket's whole path, so anything else was never one's. */
    if (rc == -ENOENT && *path != '/')
        rc = 0;
    buffer_free(&found);
    return rc == 0 ? 0 : error_set(err, rc, "the mark was lost: %s", message_explain(rc));
}
