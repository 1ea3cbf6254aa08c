/* From a descriptor to the kind of wait and the other party. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/parse.h"
#include "base/text.h"
#include "record/waits/reader.h"

static const struct {
    const char *prefix;
    enum descriptor_type type;
} types[] = {
    {"pipe:[", DESCRIPTOR_PIPE},
    {"socket:[", DESCRIPTOR_SOCKET},
    {"anon_inode:[eventfd]", DESCRIPTOR_EVENT},
    {"anon_inode:[io_uring]", DESCRIPTOR_EVENT},
    {"anon_inode:[eventpoll]", DESCRIPTOR_EPOLL},
    {"anon_inode:[timerfd]", DESCRIPTOR_TIMER},
    {"anon_inode:[signalfd]", DESCRIPTOR_SIGNAL},
    {"anon_inode:[pidfd]", DESCRIPTOR_PROCESS},
    {"pidfd:", DESCRIPTOR_PROCESS},
    {"/dev/pts/", DESCRIPTOR_TERMINAL},
    {"/dev/tty", DESCRIPTOR_TERMINAL},
    {"/dev/console", DESCRIPTOR_TERMINAL},
    {"/dev/nvidia", DESCRIPTOR_GPU},
    {"/dev/dri/", DESCRIPTOR_GPU},
    {"/dev/kfd", DESCRIPTOR_GPU},
    {"/dev/dxg", DESCRIPTOR_GPU},
};

bool descriptor_read(const struct question *question, int fd, struct descriptor *out)
{
    int proc = question->reader->proc;
    struct statx file;

    /* By way of the thread, since a process whose main thread has left shows no descriptors. */
    if (fd < 0 || !open_file_link(proc, question->call.tid, fd, out->link))
        return false;
    out->fd = fd;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        out->type = types[i].type;
        if (text_starts_with(out->link, types[i].prefix))
            return true;
    }
    out->type = DESCRIPTOR_OTHER;
    if (out->link[0] == '/' && open_file_stat(proc, question->call.tid, fd, &file) &&
        !S_ISCHR(file.stx_mode))
        out->type = S_ISFIFO(file.stx_mode) ? DESCRIPTOR_PIPE : DESCRIPTOR_FILE;
    return true;
}

/* Returns false, having set the kind, if the wait is for the process's own threads or children. */
static bool name_holder(const struct question *question, const struct wanted_file *wanted,
                        struct blocked *out)
{
    struct holder holder = holders_find(&question->reader->holders, question->process, wanted);

    out->object = hash_bytes(wanted->link, strlen(wanted->link));
    if (holder.also_asker && (holder.pid == 0 || question->process->first_child)) {
        /* Shared with children, it is a job server or a queue of results. */
        blocked_set(question, out, holder.pid ? WAIT_CHILD : WAIT_THREAD, NULL);
        out->child_may_wake = true;
        return false;
    }
    blocked_set_party(question, out, holder.pid);
    out->ask_again = holder.provisional;
    return true;
}

static void explain_pipe(const struct question *question, const struct descriptor *pipe,
                         bool writing, struct blocked *out)
{
    struct wanted_file wanted = {pipe->link, writing ? HOLDS_FOR_READING : HOLDS_FOR_WRITING};

    if (name_holder(question, &wanted, out))
        blocked_set(question, out, writing ? WAIT_PIPE_WRITE : WAIT_PIPE_READ,
                    pipe->link[0] == '/' ? pipe->link : NULL);
}

static enum wait_kind socket_kind(const struct socket_info *socket, bool writing,
                                  const struct blocked *party)
{
    if (socket->state == SOCKET_LISTENING)
        return WAIT_ACCEPT;
    if (socket->state == SOCKET_CONNECTING)
        return WAIT_CONNECT;
    if (socket->state == SOCKET_UNCONNECTED && !writing)
        return WAIT_ACCEPT;
    if (!socket->is_unix)
        return writing ? WAIT_SEND : WAIT_RECEIVE;
    if (socket->name[0] && party->other_task == NO_ID)
        return WAIT_SERVICE;
    return writing ? WAIT_PIPE_WRITE : WAIT_PIPE_READ;
}

static void explain_socket(const struct question *question, const struct descriptor *descriptor,
                           bool writing, struct blocked *out)
{
    uint64_t inode = strtoull(descriptor->link + strlen("socket:["), NULL, 10);
    struct socket_info socket;
    char peer[32];

    if (!sockets_describe(&question->reader->sockets, question->call.tid, descriptor->fd, inode,
                          &socket)) {
        if (text_starts_with(socket.protocol, "TCP"))
            blocked_set(question, out, writing ? WAIT_SEND : WAIT_RECEIVE, NULL);
        else
            blocked_set(question, out, WAIT_OTHER, "socket");
        return;
    }
    snprintf(peer, sizeof(peer), "socket:[%llu]", (unsigned long long)socket.peer_inode);
    struct wanted_file wanted = {peer, HOLDS_OPEN, socket.name[0] ? socket.name : NULL};
    if (socket.peer_inode == 0 || name_holder(question, &wanted, out))
        blocked_set(question, out, socket_kind(&socket, writing, out), socket.name);
    out->object = inode;
}

static void explain_timer(const struct question *question, int fd, struct blocked *out)
{
    char text[512];
    int64_t seconds, nanoseconds;

    out->kind = WAIT_TIMER;
    if (!open_file_info(question->reader->proc, question->call.tid, fd, text, sizeof(text)))
        return;
    const char *at = strstr(text, "it_value: (");
    if (!at)
        return;
    at += strlen("it_value: (");
    if (!scan_int(&at, &seconds) || *at++ != ',' || !scan_int(&at, &nanoseconds))
        return;
    if (seconds == 0 && nanoseconds == 0)
        out->kind = WAIT_THREAD; /* it is not set */
    else if (seconds < INT32_MAX)
        out->deadline_ns = clock_now_ns() + seconds * NS_PER_S + nanoseconds;
}

static void explain_process(const struct question *question, int fd, struct blocked *out)
{
    out->kind = WAIT_CHILD;
    blocked_set_party(
        question, out,
        (pid_t)open_file_number(question->reader->proc, question->call.tid, fd, "Pid:"));
}

static bool syncs_each_write(const struct question *question, int fd)
{
    char text[128];
    const char *flags =
        open_file_info(question->reader->proc, question->call.tid, fd, text, sizeof(text))
            ? strstr(text, "flags:")
            : NULL;

    return flags && (strtoul(flags + strlen("flags:"), NULL, 8) & O_DSYNC);
}

void descriptor_explain(const struct question *question, const struct descriptor *descriptor,
                        bool writing, struct blocked *out)
{
    const char *link = descriptor->link;

    switch (descriptor->type) {
    case DESCRIPTOR_FILE:
        blocked_set(question, out,
                    writing && syncs_each_write(question, descriptor->fd) ? WAIT_FILE_SYNC
                                                                          : WAIT_FILE_IO,
                    link);
        break;
    case DESCRIPTOR_PIPE:
        explain_pipe(question, descriptor, writing, out);
        break;
    case DESCRIPTOR_SOCKET:
        explain_socket(question, descriptor, writing, out);
        break;
    case DESCRIPTOR_TERMINAL:
        blocked_set(question, out, WAIT_TERMINAL, link);
        break;
    case DESCRIPTOR_GPU:
        blocked_set(question, out, WAIT_GPU, link);
        break;
    case DESCRIPTOR_PROCESS:
        explain_process(question, descriptor->fd, out);
        break;
    case DESCRIPTOR_TIMER:
        explain_timer(question, descriptor->fd, out);
        break;
    case DESCRIPTOR_SIGNAL:
        blocked_set(question, out, WAIT_OTHER, "signal");
        out->child_may_wake = true;
        break;
    case DESCRIPTOR_EVENT:
    case DESCRIPTOR_EPOLL:
        out->kind = WAIT_THREAD;
        break;
    default:
        /* The other side of a terminal is how script, expect and the like hear from a child. */
        out->child_may_wake = text_ends_with(link, "/ptmx");
        blocked_set(question, out, WAIT_OTHER,
                    text_starts_with(link, "anon_inode:") ? strchr(link, ':') + 1 : link);
    }
}

void descriptor_explain_lock(const struct question *question, const struct descriptor *descriptor,
                             struct blocked *out)
{
    name_holder(question, &(struct wanted_file){descriptor->link, HOLDS_LOCK}, out);
    blocked_set(question, out, WAIT_FILE_LOCK, descriptor->link);
    /* A lock passes from one holder to the next without waking the rest of its queue for long. */
    out->ask_again |= out->other_task == NO_ID && !out->outsider;
}
