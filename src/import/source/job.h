/* What all the files of one import share: its settings, limits and warnings. */
#ifndef RUNCHART_IMPORT_SOURCE_JOB_H
#define RUNCHART_IMPORT_SOURCE_JOB_H

#include "import/source/settings.h"

struct import_job {
    struct import_settings settings; /* with every limit filled in */
    int64_t stored_bytes;            /* read so far of the current path, before decompression */
    int64_t items;                   /* counted by importers, or held by finished runs */
    const struct run *filling;       /* the run that is being written, or NULL */
    bool cut;                        /* some data of the current path is missing */
    size_t choice_count;             /* of the runs that settings.run chose from, or 0 */
    ARRAY(char *) warnings;
    size_t warnings_left_out;

    /* Optional. Hears of the bytes that come out of any file, archive or compression. */
    int (*on_bytes)(void *context, const void *bytes, size_t size, struct error *err);
    void *on_bytes_context;
};

void job_init(struct import_job *job, const struct import_settings *settings);
void job_release(struct import_job *job);

/* A whole sentence, which goes into the run unless there are very many. */
void job_warn(struct import_job *job, const char *format, ...) PRINTF_LIKE(2, 3);
void job_write_warnings(struct import_job *job, struct run_writer *out);

/* Counts what an importer keeps in memory of its own. What is in the run counts by itself. */
int job_count(struct import_job *job, int64_t more_items, struct error *err);
int64_t job_items_of(const struct run *run);

/* Each returns -EFBIG, with a message that names the option, if the value is past its limit. */
int job_check_size(const struct import_job *job, int64_t size_bytes, struct error *err);
int job_check_stated_size(const struct import_job *job, int64_t size_bytes, struct error *err);
int job_check_line(const struct import_job *job, size_t size, struct error *err);
int job_check_depth(const struct import_job *job, size_t depth, struct error *err);

/*
 * Which of a source's `count` runs to read, from 0. If there are several, a warning lists them,
 * with what `describe` appends for each.
 */
int job_choose_run(struct import_job *job, size_t count,
                   void (*describe)(const void *context, size_t index, struct buffer *out),
                   const void *context, size_t *index, struct error *err);

#endif
