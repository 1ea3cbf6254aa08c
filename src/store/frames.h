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
    int64_t offset; /* of the next frame */
};

/* These return zero or a negative errno. Opening writes the file's header. */
int frame_writer_open(struct frame_writer *writer, int fd);
void frame_writer_add_spare(struct frame_writer *writer, int fd);
int frame_write(struct frame_writer *writer, enum frame_type type, const void *data, size_t size);
void frame_writer_close(struct frame_writer *writer);

/* One that is zeroed but for its source is at the start of a file. */
struct frame_reader {
    struct byte_source source;
    struct buffer window; /* bytes read from the source, of which `used` are done with */
    size_t used;
    struct byte_reader payload; /* of the latest frame */
    uint16_t sequence;
    bool has_header, in_segment, at_end;
    bool may_grow; /* the source may have more later, so half a frame is no damage yet */
    bool has_jumped, reads_digests;
    bool has_skipped; /* bytes, in the search for the next intact frame */
    bool lost;        /* something was skipped; the caller clears it */
};

/*
 * The type of the next intact frame that begins a segment, continues an unbroken one or ends the
 * file; 0 if there is none; or a negative errno.
 */
int frame_read(struct frame_reader *reader, struct error *err);

/* Says that the source now goes on elsewhere in the file, at a segment or at a digest. */
void frame_reader_jump(struct frame_reader *reader, bool to_digest);
void frame_reader_close(struct frame_reader *reader);

/* Whether the bytes are an intact frame of that type and size. */
bool frame_is(const unsigned char *frame, enum frame_type type, size_t payload_size);

/* A part of a file. Reading it moves `offset`, but not the descriptor's own. */
struct file_range {
    int fd;
    int64_t offset, end;
};

struct byte_source file_range_as_source(struct file_range *range);

#endif
