/* The monitor's end of the stream to one back end's helper process. Nothing here waits. */
#ifndef RUNCHART_RECORD_GPU_READER_LINK_H
#define RUNCHART_RECORD_GPU_READER_LINK_H

#include "base/buffer.h"
#include "record/gpu/reader/server.h"
#include "record/os/helper.h"

/* Must stay at one address while it is open. */
struct gpu_link {
    const struct gpu_backend *backend;
    struct helper helper;
    int stream;
    struct buffer inbox, outbox;
    size_t taken; /* bytes of the inbox */
};

int gpu_link_open(struct gpu_link *link, const struct gpu_backend *backend, struct error *err);

/* Drops the request if the helper has not read the one before. */
void gpu_link_ask(struct gpu_link *link, uint64_t round, const struct gpu_question *question);

/* Reads what has come. False once the helper has ended; what it sent can still be taken. */
bool gpu_link_receive(struct gpu_link *link);
bool gpu_link_take(struct gpu_link *link, struct gpu_report *report);

/* Ends the helper and closes the stream. Harmless the second time. */
void gpu_link_disconnect(struct gpu_link *link);
void gpu_link_close(struct gpu_link *link);

#endif
