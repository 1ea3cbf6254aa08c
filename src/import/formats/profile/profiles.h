/* The profile formats. Each reads into a run of its own, or into a recording that is being made. */
#ifndef RUNCHART_IMPORT_FORMATS_PROFILE_PROFILES_H
#define RUNCHART_IMPORT_FORMATS_PROFILE_PROFILES_H

#include "import/formats/importer.h"
#include "import/text/lines.h"

extern const struct importer perf_script_importer, folded_importer, pprof_importer;
extern const struct importer gperftools_importer, macos_sample_importer, xctrace_importer;
extern const struct importer cprofile_importer, v8_importer, speedscope_importer, firefox_importer;
extern const struct importer perf_data_importer;

/* Fits a profiler's samples into the recording that was made beside them. */
struct profile_origin {
    /* May change the sample's time, task and program. `pid` may be UNKNOWN. */
    void (*place)(void *context, int64_t pid, struct stack_sample *sample);
    void *context;
};

/* Where a format's reader puts what it finds. */
struct stack_sink {
    struct input *in;
    struct run_writer *out;
    const struct profile_origin *origin; /* or NULL */
    ARRAY(uint32_t) frames;              /* of the stack being read, innermost first */
    struct pool texts;
};

typedef int profile_reader(struct stack_sink *sink, struct error *err);
profile_reader perf_script_read, folded_read, gperftools_read, macos_sample_read, xctrace_read;

/* Reads plain bytes into a recording. Errors begin with the name. */
int profile_read_into(profile_reader *reader, struct byte_source source, const char *name,
                      const struct profile_origin *origin, struct run_writer *out,
                      struct error *err);

/* The rest is for the readers. This one is an importer's `read`. */
int profile_import(profile_reader *reader, struct input *in, struct run_writer *out,
                   struct error *err);

/* Adds the caller of the frames so far. */
int sink_push(struct stack_sink *sink, uint32_t frame, struct error *err);

/* Turns the frames into a stack, and forgets them. No frames give one named "[unknown]". */
uint32_t sink_take_stack(struct stack_sink *sink);

/* The stack of a sample that was taken while no function ran. */
uint32_t sink_empty_stack(struct stack_sink *sink);

/* A copy that lasts until the reader returns. If memory runs out, the run will be refused. */
const char *sink_keep_bytes(struct stack_sink *sink, const char *bytes, size_t size);

/* A time in some unit as nanoseconds; UNKNOWN for NaN, and beyond what a run can hold. */
int64_t sink_time_ns(double time, double unit_ns);

/* The function that a name such as "train (job.py:21)" stands for. The text is changed. */
uint32_t sink_named_frame(struct stack_sink *sink, char *text);

/* A sample without a time, task or program, whose weight is `count` times `period`. */
struct stack_sample sink_blank_sample(uint32_t event, uint32_t stack, int64_t count,
                                      int64_t period);

/* Fails once the input is past its limit on items. */
int sink_write(struct stack_sink *sink, int64_t pid, struct stack_sample sample, struct error *err);

/* Warns of files whose functions could not be named, or may have been named wrongly. */
struct symbols;
void sink_warn_of_symbols(struct stack_sink *sink, const struct symbols *symbols);

/* As lines_next, less the colours and non-breaking spaces of text from a terminal or a web page. */
bool profile_next_line(struct line_reader *lines, struct error *err);

#endif
