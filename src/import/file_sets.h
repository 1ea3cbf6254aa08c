/* Sorts the files of multi-file formats by folder, and picks the folders that become runs. */
#ifndef RUNCHART_IMPORT_FILE_SETS_H
#define RUNCHART_IMPORT_FILE_SETS_H

#include "import/recognize.h"

/* A zeroed one is empty. */
struct file_sets {
    ARRAY(struct file_set) sets;
    struct pool folders;
    struct map by_folder;
    bool ignores_folders; /* all files of a format are one set */
};

/* Whether the file's set is that of a folder above `folder`, as for a recipe's folder in a build.
 */
bool file_sets_lies_above(struct recognition file, const struct input *in, const char *folder);

int file_sets_add(struct file_sets *sets, struct recognition file, struct input *in,
                  struct error *err);

/* Gives the indexes of the format's sets that are to become runs: none, one, or all in order. */
int file_sets_choose(struct file_sets *sets, const struct importer *importer,
                     struct import_job *job, size_t *first, size_t *end, struct error *err);

/* Hands over a chosen set's run, unfinished, after an error too. */
int file_sets_finish(struct file_sets *sets, size_t index, struct run **out, struct error *err);
void file_sets_release(struct file_sets *sets);

#endif
