/* Follows what each process has mapped, and turns its samples into stacks of names. */
#ifndef RUNCHART_RECORD_PROFILE_BUILTIN_STACKS_H
#define RUNCHART_RECORD_PROFILE_BUILTIN_STACKS_H

#include "model/writer.h"
#include "record/profile/builtin_events.h"

struct named_sample {
    int64_t time_ns;
    pid_t pid;
    uint32_t stack;
    char program[16]; /* as the kernel has it */
};

typedef ARRAY(struct named_sample) named_list;

/* For one thread, which must be the only one that adds frames to the writer. */
struct namer {
    struct run_writer *out;
    named_list named; /* for the caller to empty */
    int64_t sample_count, cut_count;

    struct symbols symbols;
    ARRAY(struct sampled_process *) processes;
    struct map index_by_pid;
    struct symbol_table kernel;
    bool has_read_kernel;
    size_t postponed_words;
};

void namer_init(struct namer *namer, struct run_writer *out);

/* Reads what a process that is already running has mapped. */
void namer_adopt(struct namer *namer, pid_t pid);

/* Reports must come in the order of their times. */
void namer_take(struct namer *namer, const struct report *report);

/* Names the samples that were waiting for a JIT map, and frees all but `named`. */
void namer_finish(struct namer *namer);

#endif
