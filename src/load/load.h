/* From the user's inputs and options to one finished run. */
#ifndef RUNCHART_LOAD_LOAD_H
#define RUNCHART_LOAD_LOAD_H

#include "import/import.h"
#include "transform/merge/merge.h"

struct load_options {
    struct import_settings import;
    int64_t from_ns, to_ns; /* the window to crop to; either may be UNKNOWN */
    const char *output;     /* what the caller will write, which must not be an input; or NULL */
};

/*
 * Reads the paths, of which "-" is standard input, joins what they hold and crops it. The caller
 * frees *out, which is NULL after an error. Warnings are left in the run.
 */
int load_run(char *const *paths, size_t count, const struct load_options *options, struct run **out,
             struct error *err);

/* The same for the ranks of a job, even a single one, with corrections to their hosts' clocks. */
int load_job(char *const *paths, size_t count, const struct load_options *options,
             const struct merge_offset *offsets, size_t offset_count, struct run **out,
             struct error *err);

/* Applies the options' window, if they have one. */
int load_crop(struct run *run, const struct load_options *options, struct error *err);

/* Fails with -EINVAL if writing to `output` would replace one of the paths. */
int load_check_output(const char *output, char *const *paths, size_t count, struct error *err);

#endif
