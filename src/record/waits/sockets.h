/* From a socket's inode to its addresses and its other end. Names are never resolved. */
#ifndef RUNCHART_RECORD_WAITS_SOCKETS_H
#define RUNCHART_RECORD_WAITS_SOCKETS_H

#include <linux/inet_diag.h>
#include <sys/socket.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/map.h"

enum {
    SOCKET_NAME_BYTES = 112
};

enum socket_state {
    SOCKET_CONNECTED,
    SOCKET_CONNECTING,
    SOCKET_LISTENING,
    SOCKET_UNCONNECTED
};

struct socket_info {
    enum socket_state state;
    bool is_unix;
    char protocol[24];            /* the kernel's name for it */
    char name[SOCKET_NAME_BYTES]; /* of the other end; of this one if there is none; or "" */
    uint64_t peer_inode;          /* of the other end or its listener on this machine, or 0 */
};

struct sockets {
    int proc;
    int netlink; /* or -1 */
    uint32_t sequence;
    unsigned listed; /* the protocols that were listed since the owner last cleared this */
    struct map index_by_inode;
    ARRAY(struct inet_diag_msg) known;
    struct buffer text;
};

void sockets_init(struct sockets *sockets, int proc);
void sockets_free(struct sockets *sockets);

/* Whether sock_diag answers here, as tried on a socket of the caller's own. */
bool sockets_can_ask_kernel(void);

/* False if it is neither TCP, UDP nor Unix, or was not found; `protocol` is set even then. */
bool sockets_describe(struct sockets *sockets, pid_t pid, int fd, uint64_t inode,
                      struct socket_info *out);

/* "10.0.0.1:80", "[::1]:80", a path, or "@name". Leaves the text alone for another family. */
void socket_address_text(const struct sockaddr_storage *address, size_t size,
                         char text[SOCKET_NAME_BYTES]);

#endif
