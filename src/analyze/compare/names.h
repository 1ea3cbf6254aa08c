/* Takes out of a name what changes from run to run although the work does not. */
#ifndef RUNCHART_ANALYZE_COMPARE_NAMES_H
#define RUNCHART_ANALYZE_COMPARE_NAMES_H

#include "base/buffer.h"

/* Appends the bytes, with "." for each mention of the folder, which may be NULL. */
void name_append_relative(struct buffer *out, const char *bytes, size_t size, const char *folder);

/*
 * Appends the bytes with * for temporary files and folders, hashes, and the numbers in `pids`:
 * "ccX3fk2a.s" becomes "cc*.s".
 */
void name_append_steady(struct buffer *out, const char *bytes, size_t size, const int64_t *pids,
                        size_t pid_count);

/* Appends the text with * for each number that stands alone: "sleep 2.5", but not "part2.c". */
void name_append_unnumbered(struct buffer *out, const char *text);

/*
 * Appends a line of output with * for what it measures: every number but a whole one that comes
 * first. "Epoch 2 loss=0.31" becomes "Epoch 2 loss=*".
 */
void name_append_unmeasured(struct buffer *out, const char *text);

/*
 * The length of the recipe's name in a BitBake folder name, "NAME-VERSION-REVISION", whose first
 * `size` bytes are given; or `size` if it is not of that form.
 */
size_t name_recipe_length(const char *folder, size_t size);

#endif
