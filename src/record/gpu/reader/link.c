#include "record/gpu/reader/link.h"

#include <string.h>
#include <sys/socket.h>

#include "base/file.h"

#define HELPER_STREAM 3

/* It exits when its stream ends. A kill would read as a failure to whoever records the recorder. */
#define EXIT_GRACE_NS (200 * NS_PER_MS)

static int serve(void *context)
{
    const struct gpu_link *link = context;

    gpu_serve(link->backend, HELPER_STREAM);
}

int gpu_link_open(struct gpu_link *link, const struct gpu_backend *backend, struct error *err)
{
    int ends[2];

    *link = (struct gpu_link){.backend = backend, .stream = -1};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        return error_system(err, "cannot make a socket for the GPU reader");
    link->stream = ends[0];
    fcntl(link->stream, F_SETFD, FD_CLOEXEC);
    fcntl(link->stream, F_SETFL, O_NONBLOCK);

    /* Its standard streams lead nowhere: the toolkit's stub library prints a banner. */
    struct helper_spec spec = {.main = serve,
                               .context = link,
                               .name = "runchart-gpu",
                               .fds = {-1, -1, -1, [HELPER_STREAM] = ends[1]},
                               .fd_count = HELPER_STREAM + 1};
    int rc = helper_start(&link->helper, &spec, err);
    file_close(&ends[1]);
    if (rc < 0)
        file_close(&link->stream);
    return rc;
}

static void drop_front(struct buffer *buffer, size_t size)
{
    if (size == 0)
        return;
    buffer->size -= size;
    memmove(buffer->data, buffer->data + size, buffer->size);
}

void gpu_link_ask(struct gpu_link *link, uint64_t round, const struct gpu_question *question)
{
    struct gpu_request request = {round, question->wants_processes,
                                  question->wants_processes ? (uint32_t)question->pid_count : 0};
    size_t pids_size = request.pid_count * sizeof(pid_t);

    if (link->outbox.size == 0 && buffer_reserve(&link->outbox, sizeof(request) + pids_size)) {
        buffer_append(&link->outbox, &request, sizeof(request));
        buffer_append(&link->outbox, question->pids, pids_size);
    }
    ssize_t sent = send(link->stream, link->outbox.data, link->outbox.size, MSG_NOSIGNAL);
    drop_front(&link->outbox, (size_t)MAX(sent, 0));
}

bool gpu_link_receive(struct gpu_link *link)
{
    struct buffer *inbox = &link->inbox;

    drop_front(inbox, link->taken);
    link->taken = 0;
    while (buffer_reserve(inbox, 32 * sizeof(struct gpu_report))) {
        size_t room = inbox->capacity - inbox->size - 1;
        ssize_t length = recv(link->stream, inbox->data + inbox->size, room, 0);

        if (length <= 0)
            return length < 0 && (errno == EAGAIN || errno == EINTR);
        inbox->size += (size_t)length;
        if ((size_t)length < room)
            return true;
    }
    return false;
}

bool gpu_link_take(struct gpu_link *link, struct gpu_report *report)
{
    if (link->inbox.size - link->taken < sizeof(*report))
        return false;
    memcpy(report, link->inbox.data + link->taken, sizeof(*report));
    link->taken += sizeof(*report);
    return true;
}

void gpu_link_disconnect(struct gpu_link *link)
{
    file_close(&link->stream);
    helper_stop(&link->helper, 0, EXIT_GRACE_NS);
}

void gpu_link_close(struct gpu_link *link)
{
    gpu_link_disconnect(link);
    buffer_free(&link->inbox);
    buffer_free(&link->outbox);
}
