/* What is needed to read one CPython process. For the sampler's thread alone. */
#ifndef RUNCHART_RECORD_PYTHON_READER_H
#define RUNCHART_RECORD_PYTHON_READER_H

#include "record/python/layout.h"
#include "record/python/output.h"
#include "record/python/source_text.h"

/* What the readers of all processes have in common. */
struct reader_shared {
    struct remote remote; /* its pid says which process is being read */
    struct python_output output;
    struct source_files sources;
    struct pool names; /* of files and functions */
    struct buffer bytes, text;
};

struct reader {
    struct reader_shared *shared;
    struct layout layout;
    uint64_t runtime, code_type; /* the addresses of _PyRuntime and PyCode_Type */
    bool runs_argument;          /* python -c: the code in "<string>" is the user's */
    int32_t tid_in_pthread;      /* before 3.11: where libc keeps a thread's id; 0 until found */

    /* While it has only one interpreter, that is looked up only now and then. */
    uint64_t only_interpreter, only_gil;
    unsigned thread_reads;

    /* The code objects that have been read, for code.c. */
    struct map code_by_address;
    ARRAY(struct code *) codes;
    size_t code_bytes;
};

static inline struct remote *reader_remote(const struct reader *reader)
{
    return &reader->shared->remote;
}

static inline uint64_t reader_word(const struct reader *reader, uint64_t address, int64_t offset)
{
    return remote_word(reader_remote(reader), address, offset);
}

/* From 3.14, the low bits of a reference on a stack say how it is counted. */
static inline uint64_t reference_address(uint64_t reference)
{
    return reference & ~(uint64_t)3;
}

#endif
