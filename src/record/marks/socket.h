/* The recorder's end of the socket that marks are sent to (model/message.h). */
#ifndef RUNCHART_RECORD_MARKS_SOCKET_H
#define RUNCHART_RECORD_MARKS_SOCKET_H

#include <sys/types.h>
#include <sys/un.h>

#include "base/buffer.h"
#include "model/message.h"

struct marks_socket {
    int fds[2]; /* that of the file, then the abstract one; each may be -1 */
    int file;   /* held open, so that marks_socket_find can learn the path; or -1 */
    char path[sizeof(((struct sockaddr_un *)0)->sun_path)];
    char datagram[MESSAGE_KEY_BYTES + MESSAGE_DATAGRAM_BYTES + 1];
};

#define MARKS_SOCKET_CLOSED ((struct marks_socket){.fds = {-1, -1}, .file = -1})

/* At `path`, or if that is NULL in a new private folder. Zero, or -1 with errno set. */
int marks_socket_open(struct marks_socket *socket, const char *path);

/* The next datagram's messages, each with its NUL, valid until the next call. NULL if none waits.
 */
const char *marks_socket_receive(struct marks_socket *socket, size_t *size);

/* Removes the file, and its folder if that was made for it. */
void marks_socket_close(struct marks_socket *socket);

/*
 * For a sender whose environment was emptied, as by sudo or `env -i`: appends the path of the
 * nearest recorder among its ancestors. False if there is none that it may look at.
 */
bool marks_socket_find(struct buffer *path);

#endif
