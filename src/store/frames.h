/* The file as a sequence of checksummed, compressed frames. Private to the store. */
#ifndef RUNCHART_STORE_FRAMES_H
#define RUNCHART_STORE_FRAMES_H

#include <zstd.h>

#include "store/format.h"
#include "store/store.h"

struct frame_writer {
    int fd, spare_fd; /* the second gets the same bytes, unless it is -1 */
    int failure;      /* of a write to the first */
    ZSTD_CCtx *zstd;
    struct buffer frame;
    uint16_t sequence;
};

/* These return zero or a negative errno. Opening writes the file's header. */
int frame_writer_open(struct frame_writer *writer, int fd);
void frame_writer_add_spare(struct frame_writer *writer, int fd);
int frame_write(struct frame_writer *writer, enum frame_type type, const void *data, size_t size);
void frame_writer_close(struct frame_writer *writer);

struct frame_reader {
    struct byte_source source;
    ZSTD_DCtx *zstd;
    struct buffer window; /* bytes read from the source, of which `used` are done with */
    size_t used;
    struct buffer data; /* the latest frame, unpacked */
    uint16_t sequence;
    bool in_segment, at_end;
    bool lost; /* something was skipped; the caller clears it */
};

int frame_reader_open(struct frame_reader *reader, struct byte_source source, struct error *err);

/* The next intact frame's type, with its contents in `data`; 0 at the end; or a negative errno. */
int frame_read(struct frame_reader *reader, struct error *err);
void frame_reader_close(struct frame_reader *reader);

#endif
