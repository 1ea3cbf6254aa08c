/*
 * Reads the input as a recording, and again as the contents of one intact frame, which gets a
 * fuzzer past the compression. Whatever opens must also summarize.
 */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "analyze/summary/summary.h"
#include "base/file.h"
#include "store/frames.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static ssize_t read_bytes(void *context, void *bytes, size_t size, struct error *err UNUSED)
{
    struct byte_reader *in = context;

    size = MIN(size, (size_t)(in->end - in->at));
    if (size > 0)
        memcpy(bytes, in->at, size);
    in->at += size;
    return (ssize_t)size;
}

static void read_recording(const void *bytes, size_t size)
{
    struct byte_reader in = byte_reader_of(bytes, size);
    struct summary *summary = NULL;
    struct run *run = run_new();

    if (run && store_read((struct byte_source){read_bytes, &in}, &run->writer, NULL) == 0 &&
        run_finish(run, NULL) == 0)
        summary_build(run, &summary, NULL);
    summary_free(summary);
    run_free(run);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct frame_writer frames;
    static FILE *file;
    struct buffer framed = {0};

    if (store_recognizes(data, size)) {
        read_recording(data, size);
        return 0;
    }
    if (!file && (!(file = tmpfile()) || frame_writer_open(&frames, fileno(file)) < 0))
        abort();
    frames.sequence = 0;
    if (ftruncate(frames.fd, FILE_HEADER_BYTES) < 0 || lseek(frames.fd, 0, SEEK_END) < 0 ||
        frame_write(&frames, FRAME_SEGMENT, data, size) < 0 ||
        file_reread_all(frames.fd, &framed) < 0)
        abort();
    read_recording(framed.data, framed.size);
    buffer_free(&framed);
    return 0;
}
