#include "record/gpu/feed.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/parse.h"
#include "base/text.h"
#include "base/units.h"

#define MAX_UNSENT_BYTES MIB

void gpu_feed_open(struct gpu_feed *feed, const struct session *session)
{
    const char *text = getenv("RUNCHART_GPU_FEED");
    int64_t fd;

    *feed = (struct gpu_feed){.stream = -1};
    if (session->options->target == RECORD_PID && text && parse_int(text, &fd) && fd > 2 &&
        fd <= INT_MAX && fcntl((int)fd, F_SETFD, FD_CLOEXEC) == 0)
        feed->stream = (int)fd;
}

static void append_line(struct buffer *out, const struct gpu *gpu, const struct gpu_use *use)
{
    const double *values = gpu->reading.values;
    const char *texts[] = {gpu->identity.uuid, gpu->identity.bus, gpu->identity.name};

    buffer_printf(out, "%" PRId64 "\t%d\t%d\t%g\t%.0f\t%.0f\t%g\t%d", gpu->reading_ns, gpu->index,
                  gpu->instance, values[GPU_UTILIZATION_PCT], values[GPU_MEMORY_USED_BYTES],
                  gpu_use_memory(use, gpu, use->session->pid), values[GPU_POWER_W],
                  gpu_use_in_use(use, gpu));
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        buffer_putc(out, '\t');
        text_append_plain(out, texts[i]);
    }
    buffer_putc(out, '\n');
}

void gpu_feed_send(struct gpu_feed *feed, const struct gpu *gpu, const struct gpu_use *use)
{
    struct buffer *unsent = &feed->unsent;

    if (feed->stream < 0)
        return;
    if (unsent->size < MAX_UNSENT_BYTES)
        append_line(unsent, gpu, use);
    ssize_t sent = send(feed->stream, unsent->data, unsent->size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent > 0) {
        unsent->size -= (size_t)sent;
        memmove(unsent->data, unsent->data + sent, unsent->size);
    }
}

void gpu_feed_close(struct gpu_feed *feed)
{
    file_close(&feed->stream);
    buffer_free(&feed->unsent);
}
