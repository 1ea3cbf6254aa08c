/* Asks the kernel's sock_diag, which needs no privilege but sees one network namespace only. */
#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "base/parse.h"
#include "base/text.h"
#include "record/waits/sockets.h"

/* The kernel's TCP states, which it uses for the other protocols too. */
enum {
    STATE_ESTABLISHED = 1,
    STATE_SYN_SENT = 2,
    STATE_SYN_RECEIVED = 3,
    STATE_TIME_WAIT = 6,
    STATE_CLOSED = 7,
    STATE_LISTENING = 10,
};

enum {
    MOST_KNOWN = 16384
};

struct reply {
    const void *message;
    size_t size; /* with the attributes that follow the message */
};

void sockets_init(struct sockets *sockets, int proc)
{
    *sockets = (struct sockets){.proc = proc, .netlink = -1};
}

void sockets_free(struct sockets *sockets)
{
    file_close(&sockets->netlink);
    map_free(&sockets->index_by_inode);
    ARRAY_FREE(&sockets->known);
    buffer_free(&sockets->text);
}

/* The kernel has replied by the time that send returns, so this never waits. */
static bool ask(struct sockets *sockets, const void *request, size_t size, bool all,
                void (*take)(void *context, struct reply reply), void *context)
{
    union {
        struct nlmsghdr header;
        char bytes[16384];
    } packet;

    if (sockets->netlink < 0)
        sockets->netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    packet.header = (struct nlmsghdr){NLMSG_LENGTH(size), SOCK_DIAG_BY_FAMILY,
                                      NLM_F_REQUEST | (all ? NLM_F_DUMP : 0), ++sockets->sequence};
    memcpy(packet.bytes + NLMSG_HDRLEN, request, size);
    if (send(sockets->netlink, &packet, packet.header.nlmsg_len, MSG_DONTWAIT) < 0)
        return false;
    for (ssize_t left;
         (left = recv(sockets->netlink, &packet, sizeof(packet), MSG_DONTWAIT)) > 0;) {
        for (struct nlmsghdr *at = &packet.header; NLMSG_OK(at, left); at = NLMSG_NEXT(at, left)) {
            if (at->nlmsg_seq != sockets->sequence)
                continue;
            if (at->nlmsg_type != SOCK_DIAG_BY_FAMILY)
                return at->nlmsg_type == NLMSG_DONE;
            take(context, (struct reply){NLMSG_DATA(at), at->nlmsg_len - NLMSG_HDRLEN});
            if (!all)
                return true;
        }
    }
    return false;
}

/* Copies at most `capacity` bytes of an attribute, and returns how many. */
static size_t attribute(struct reply reply, size_t message_size, int type, void *out,
                        size_t capacity)
{
    const struct rtattr *at = (const void *)((const char *)reply.message + message_size);

    for (int left = (int)(reply.size - message_size); RTA_OK(at, left); at = RTA_NEXT(at, left)) {
        if (at->rta_type == type) {
            size_t size = MIN(RTA_PAYLOAD(at), capacity);
            memcpy(out, RTA_DATA(at), size);
            return size;
        }
    }
    return 0;
}

static void inet_text(int family, const void *address, uint16_t port, char text[SOCKET_NAME_BYTES])
{
    char host[INET6_ADDRSTRLEN] = "";
    struct in6_addr six;

    if (family == AF_INET6) {
        memcpy(&six, address, sizeof(six));
        if (IN6_IS_ADDR_V4MAPPED(&six)) {
            family = AF_INET;
            address = &six.s6_addr[12];
        }
    }
    inet_ntop(family, address, host, sizeof(host));
    snprintf(text, SOCKET_NAME_BYTES, family == AF_INET6 ? "[%s]:%u" : "%s:%u", host, ntohs(port));
}

static void unix_text(const char *path, size_t size, char text[SOCKET_NAME_BYTES])
{
    bool abstract = size > 0 && path[0] == '\0';

    snprintf(text, SOCKET_NAME_BYTES, "%s%.*s", abstract ? "@" : "", (int)(size - abstract),
             path + abstract);
}

void socket_address_text(const struct sockaddr_storage *address, size_t size,
                         char text[SOCKET_NAME_BYTES])
{
    const struct sockaddr_in *four = (const void *)address;
    const struct sockaddr_in6 *six = (const void *)address;
    const struct sockaddr_un *local = (const void *)address;

    if (address->ss_family == AF_INET)
        inet_text(AF_INET, &four->sin_addr, four->sin_port, text);
    else if (address->ss_family == AF_INET6)
        inet_text(AF_INET6, &six->sin6_addr, six->sin6_port, text);
    else if (address->ss_family == AF_UNIX && size > sizeof(sa_family_t))
        unix_text(local->sun_path, MIN(size - sizeof(sa_family_t), sizeof(local->sun_path)), text);
}

static enum socket_state state_of(int state)
{
    if (state == STATE_SYN_SENT)
        return SOCKET_CONNECTING;
    if (state == STATE_LISTENING)
        return SOCKET_LISTENING;
    return state == STATE_CLOSED ? SOCKET_UNCONNECTED : SOCKET_CONNECTED;
}

struct unix_socket {
    uint32_t inode, peer;
    int state;
    char name[SOCKET_NAME_BYTES];
    uint32_t queued_client; /* if set, only the listener that has yet to accept it is taken */
};

static void take_unix(void *context, struct reply reply)
{
    const struct unix_diag_msg *message = reply.message;
    struct unix_socket *out = context;
    uint32_t clients[256];
    char path[SOCKET_NAME_BYTES - 2];
    size_t count = attribute(reply, sizeof(*message), UNIX_DIAG_ICONS, clients, sizeof(clients)) /
                   sizeof(clients[0]);
    bool wanted = out->queued_client == 0;

    for (size_t i = 0; i < count; i++)
        wanted |= clients[i] == out->queued_client;
    if (!wanted)
        return;
    out->inode = message->udiag_ino;
    out->state = message->udiag_state;
    attribute(reply, sizeof(*message), UNIX_DIAG_PEER, &out->peer, sizeof(out->peer));
    unix_text(path, attribute(reply, sizeof(*message), UNIX_DIAG_NAME, path, sizeof(path)),
              out->name);
}

/* With an inode of 0, goes through the listeners. */
static bool ask_unix(struct sockets *sockets, uint32_t inode, struct unix_socket *out)
{
    struct unix_diag_req request = {
        .sdiag_family = AF_UNIX,
        .udiag_states = 1 << STATE_LISTENING,
        .udiag_ino = inode,
        .udiag_show = UDIAG_SHOW_NAME | (inode ? UDIAG_SHOW_PEER : UDIAG_SHOW_ICONS),
        .udiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE},
    };

    return ask(sockets, &request, sizeof(request), inode == 0, take_unix, out);
}

bool sockets_can_ask_kernel(void)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockets sockets;
    struct stat own;

    sockets_init(&sockets, -1);
    bool answered =
        fstat(fd, &own) == 0 && ask_unix(&sockets, (uint32_t)own.st_ino, &(struct unix_socket){0});
    sockets_free(&sockets);
    file_close(&fd);
    return answered;
}

static bool describe_unix(struct sockets *sockets, uint32_t inode, struct socket_info *out)
{
    struct unix_socket own = {0}, peer = {0};

    if (!ask_unix(sockets, inode, &own))
        return false;
    out->state = own.peer ? SOCKET_CONNECTED : state_of(own.state);
    if (out->state == SOCKET_CONNECTED) {
        peer.queued_client = own.peer ? 0 : inode;
        ask_unix(sockets, own.peer, &peer);
    }
    out->peer_inode = peer.inode;
    memcpy(out->name, peer.name[0] ? peer.name : own.name, sizeof(out->name));
    return true;
}

static void remember(struct sockets *sockets, const struct inet_diag_msg *message)
{
    uint64_t *index = map_find(&sockets->index_by_inode, message->idiag_inode);

    if (index)
        sockets->known.items[*index] = *message;
    else if (message->idiag_inode != 0 && ARRAY_PUSH(&sockets->known, *message))
        map_put(&sockets->index_by_inode, message->idiag_inode, sockets->known.count - 1);
}

static void take_listed(void *context, struct reply reply)
{
    remember(context, reply.message);
}

/* "0100007F:1F90": each word of the address as it lies in memory, and the port as a number. */
static const char *scan_address(const char *at, size_t words, uint32_t *address, uint16_t *port)
{
    char word[9] = "", *end;

    at += strspn(at, " ");
    if (strspn(at, "0123456789ABCDEF") != 8 * words || at[8 * words] != ':')
        return "";
    for (size_t i = 0; i < words; i++, at += 8)
        address[i] = (uint32_t)strtoul(memcpy(word, at, 8), NULL, 16);
    *port = htons((uint16_t)strtoul(at + 1, &end, 16));
    return end;
}

/* Slower than sock_diag, but it follows the process into its namespace. */
static void list_from_proc(struct sockets *sockets, pid_t pid, int family, int protocol)
{
    size_t words = family == AF_INET6 ? 4 : 1;
    char path[40], *end;
    int64_t inode;

    snprintf(path, sizeof(path), "%d/net/%s%s", pid, protocol == IPPROTO_TCP ? "tcp" : "udp",
             family == AF_INET6 ? "6" : "");
    if (file_read_all(sockets->proc, path, &sockets->text) < 0)
        return;
    for (const char *line = buffer_text(&sockets->text); (line = strchr(line, '\n')) && *++line;) {
        struct inet_diag_msg message = {.idiag_family = (uint8_t)family};
        const char *at = line;
        scan_skip_words(&at, 1);
        at = scan_address(at, words, message.id.idiag_src, &message.id.idiag_sport);
        at = scan_address(at, words, message.id.idiag_dst, &message.id.idiag_dport);
        message.idiag_state = (uint8_t)strtoul(at, &end, 16);
        at = end;
        scan_skip_words(&at, 5);
        message.idiag_inode = scan_int(&at, &inode) ? (uint32_t)inode : 0;
        remember(sockets, &message);
    }
}

static bool shares_network(const struct sockets *sockets, pid_t pid)
{
    struct stat ours, theirs;
    char path[32];

    snprintf(path, sizeof(path), "%d/ns/net", pid);
    return fstatat(sockets->proc, "self/ns/net", &ours, 0) < 0 ||
           fstatat(sockets->proc, path, &theirs, 0) < 0 || ours.st_ino == theirs.st_ino;
}

/* Walks the kernel's whole table, so what it finds is kept. */
static void list(struct sockets *sockets, pid_t pid, int family, int protocol)
{
    unsigned bit = 1u << ((family == AF_INET6) * 2 + (protocol == IPPROTO_TCP));
    struct inet_diag_req_v2 request = {
        (uint8_t)family, (uint8_t)protocol,
        .idiag_states = 0xfff & ~(1u << STATE_TIME_WAIT | 1u << STATE_SYN_RECEIVED)};

    if (sockets->listed & bit)
        return;
    if (!sockets->listed && sockets->known.count > MOST_KNOWN) {
        sockets->known.count = 0;
        map_clear(&sockets->index_by_inode);
    }
    sockets->listed |= bit;
    if (!shares_network(sockets, pid) ||
        !ask(sockets, &request, sizeof(request), true, take_listed, sockets))
        list_from_proc(sockets, pid, family, protocol);
}

static void take_tcp(void *context, struct reply reply)
{
    memcpy(context, reply.message, sizeof(struct inet_diag_msg));
}

/* The socket with these addresses, or else the listener at the first of them. */
static bool ask_tcp(struct sockets *sockets, uint8_t family, struct inet_diag_sockid id,
                    struct inet_diag_msg *out)
{
    id.idiag_cookie[0] = id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;
    struct inet_diag_req_v2 request = {family, IPPROTO_TCP, .id = id};

    *out = (struct inet_diag_msg){0};
    return ask(sockets, &request, sizeof(request), false, take_tcp, out);
}

static uint32_t local_peer(struct sockets *sockets, const struct inet_diag_msg *own,
                           const char *name)
{
    struct inet_diag_sockid id = {own->id.idiag_dport, own->id.idiag_sport};
    struct inet_diag_msg peer;

    /* For a remote address, the kernel would offer a local listener that has the same port. */
    if (!text_starts_with(name, "127.") &&
        memcmp(own->id.idiag_src, own->id.idiag_dst, sizeof(id.idiag_src)) != 0)
        return 0;
    memcpy(id.idiag_src, own->id.idiag_dst, sizeof(id.idiag_src));
    memcpy(id.idiag_dst, own->id.idiag_src, sizeof(id.idiag_dst));
    if (ask_tcp(sockets, own->idiag_family, id, &peer) && peer.idiag_inode == 0) {
        id.idiag_dport = 0; /* it has not been accepted yet */
        ask_tcp(sockets, own->idiag_family, id, &peer);
    }
    return peer.idiag_inode;
}

static bool describe_inet(struct sockets *sockets, pid_t pid, uint32_t inode,
                          struct socket_info *out)
{
    int family = text_ends_with(out->protocol, "v6") ? AF_INET6 : AF_INET;
    int protocol = text_starts_with(out->protocol, "TCP") ? IPPROTO_TCP : IPPROTO_UDP;
    const uint64_t *index = map_find(&sockets->index_by_inode, inode);
    struct inet_diag_msg now = {0};

    if (!index || sockets->known.items[*index].idiag_state == STATE_CLOSED)
        list(sockets, pid, family, protocol);
    if (!(index = map_find(&sockets->index_by_inode, inode)))
        return false;
    struct inet_diag_msg own = sockets->known.items[*index];
    bool fresh = protocol == IPPROTO_TCP && ask_tcp(sockets, own.idiag_family, own.id, &now) &&
                 now.idiag_inode == inode;
    if (fresh)
        own = now;
    else if (own.idiag_state == STATE_SYN_SENT)
        sockets->known.items[*index].idiag_state = STATE_CLOSED; /* to be listed again */
    out->state = state_of(own.idiag_state);
    if (out->state == SOCKET_LISTENING || out->state == SOCKET_UNCONNECTED) {
        inet_text(own.idiag_family, own.id.idiag_src, own.id.idiag_sport, out->name);
        return true;
    }
    inet_text(own.idiag_family, own.id.idiag_dst, own.id.idiag_dport, out->name);
    if (fresh)
        out->peer_inode = local_peer(sockets, &own, out->name);
    return true;
}

bool sockets_describe(struct sockets *sockets, pid_t pid, int fd, uint64_t inode,
                      struct socket_info *out)
{
    char path[64];

    *out = (struct socket_info){0};
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, fd);
    getxattr(path, "system.sockprotoname", out->protocol, sizeof(out->protocol) - 1);
    out->is_unix = text_starts_with(out->protocol, "UNIX");
    if (out->is_unix)
        return describe_unix(sockets, (uint32_t)inode, out);
    return (text_starts_with(out->protocol, "TCP") || text_starts_with(out->protocol, "UDP")) &&
           describe_inet(sockets, pid, (uint32_t)inode, out);
}
