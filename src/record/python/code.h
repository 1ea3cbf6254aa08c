/* Code objects: from a frame's code and position to a file, a function and a line. */
#ifndef RUNCHART_RECORD_PYTHON_CODE_H
#define RUNCHART_RECORD_PYTHON_CODE_H

#include "record/python/reader.h"

/* A frame, as it was copied. */
struct raw_frame {
    uint64_t address, previous, code;
    int64_t position;   /* an index before 3.11, and then an address */
    int32_t copy_index; /* of the thread's own copy of the bytecode */
    uint8_t owner;
};

/* Where a frame is. The texts last as long as the reader's shared part. */
struct place {
    const char *file, *function;
    uint32_t line; /* in the recording; NO_ID for a frame that Python itself would not show */
    bool in_library;
};

/* False if the address cannot be read. */
bool raw_frame_read(struct reader *reader, uint64_t address, struct raw_frame *out);

/* False if the frame makes no sense, as when it changed while it was read. */
bool raw_frame_locate(struct reader *reader, const struct raw_frame *frame, struct place *out);

/* Frees the code objects that the reader has kept. It can be used again. */
void code_forget_all(struct reader *reader);
void reader_shared_free(struct reader_shared *shared);

#endif
