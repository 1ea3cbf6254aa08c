/* A run as a picture: a timeline or a flame graph, in SVG, PNG or PDF, from one cairo drawing. */
#ifndef RUNCHART_REPORT_PICTURE_H
#define RUNCHART_REPORT_PICTURE_H

#include "model/run.h"

enum picture_format {
    PICTURE_SVG,
    PICTURE_PNG,
    PICTURE_PDF,
};

/* Zeroed options give the default picture, except that min_duration_ns should be UNKNOWN. */
struct picture_options {
    enum picture_format format;
    int64_t min_duration_ns; /* hides shorter tasks; UNKNOWN: chosen to keep the picture legible */
    int64_t split;           /* the number of pictures; 0 and 1 both give one */
    bool no_prune;
    bool show_pid;
    bool show_all;          /* whole command lines, and every chart */
    bool flame;             /* a run with stack samples and no timeline gets a flame graph anyway */
    const char *crop_after; /* names with commas between them, or NULL */
    const char *const *annotate; /* each likewise */
    size_t annotate_count;
    const char *input_name; /* the title of a run that has none; or NULL */

    /* Each may be NULL. `allowed` is asked about every file before any is written. */
    bool (*allowed)(const char *path, void *context);
    void (*wrote)(const char *path, void *context);
    void (*warn)(const char *sentence, void *context);
    void *context;
};

/* From "svg", "png" or "pdf", in either case. */
bool picture_format_find(const char *name, enum picture_format *format);

/*
 * Writes the picture to `path` ("-" is standard output), or several to NAME.1.EXT, NAME.2.EXT and
 * so on. If any cannot be written, existing files stay as they were.
 */
int picture_write(const struct run *run, const struct picture_options *options, const char *path,
                  struct error *err);

#endif
